"""The analyses of one kernel, each made when first asked for."""

import re
from functools import cached_property

from clangpass.analysis.addresses.affine import Affine
from clangpass.analysis.addresses.scope import Scope
from clangpass.analysis.effects import Effects
from clangpass.analysis.exchange import Exchange, find_exchange
from clangpass.analysis.helper_unit import HelperUnit
from clangpass.analysis.identities import Identities
from clangpass.analysis.initialisation import maybe_unset
from clangpass.analysis.products.common import CommonProducts, Inputs
from clangpass.analysis.varying.index_reads import IndexReads
from clangpass.analysis.varying.sources import Sources
from clangpass.analysis.varying.threads import Uniformity
from clangpass.analysis.workload.accesses import Survey
from clangpass.frontend import tree
from clangpass.frontend.cuda_calls import VOLATILE_LOAD, is_warp_operation
from clangpass.frontend.tree import Function, Kernel, Node, Variable
from clangpass.records.limits import Limits
from clangpass.records.refusals import Refusal
from clangpass.records.spread import Spread

_BARRIER_ASSEMBLY = re.compile(r"\bbar(rier)?(\.cta)?\.(sync|red)")
_WARP_ASSEMBLY = re.compile(r"\b(shfl|vote|match|redux|activemask|bar\.warp)\b")
_ASYNC_COPY = re.compile(r"cp\.async\.c[ag]")
_FIRST_WITH_ASYNC_COPIES = 80
_WARP_LIBRARIES = ("/cooperative_groups", "/cub/")


class Facts:
    """The tree hides some calls. What is missed here is found in PTX, and costs the twin."""

    def __init__(
        self,
        kernel: Kernel,
        reads: IndexReads,
        arguments: dict[Variable, Spread] | None = None,
        caller: "Facts | None" = None,
        call: tree.Call | None = None,
    ) -> None:
        """With a `caller`, `kernel` stands for a helper: at one `call`, or at any whose `arguments` spread so far."""
        self.kernel, self.reads, self.caller = kernel, reads, caller
        self._arguments = arguments or {}
        self._has_barrier: dict[Function, bool] = {}
        self._joint: dict[Node, bool] = {}
        self._helpers: dict[tree.Call, HelperUnit | None] = {}
        self._inside: dict[tree.Call, Facts] = {}
        self.effects: Effects = caller.effects if caller else Effects(kernel.source)
        self.identities: Identities = caller.identities if caller else Identities(kernel.source)
        self.scope: Scope = Scope(self.effects, kernel.function, (call, caller.scope) if caller and call else None)

    @property
    def of_kernel(self) -> "Facts":
        return self.caller.of_kernel if self.caller else self

    def helper(self, call: tree.Call) -> HelperUnit | None:
        if call not in self._helpers:
            self._helpers[call] = HelperUnit.of(self.kernel, call)
        return self._helpers[call]

    def inside(self, helper: HelperUnit) -> "Facts":
        if helper.call not in self._inside:
            self._inside[helper.call] = Facts(helper.unit, self.reads, caller=self, call=helper.call)
        return self._inside[helper.call]

    @cached_property
    def affine(self) -> Affine:
        """What it makes of a variable that depends on itself must not depend on which twin asked first."""
        affine = self.caller.affine if self.caller else Affine(self.reads)
        for assignments in self.scope.assignments.values():
            affine.of(assignments[0].target, self.scope)
        return affine

    @cached_property
    def _exchange(self) -> Exchange:
        return find_exchange(self.kernel, self.scope)

    @property
    def lane_exchange(self) -> Refusal | None:
        return self._exchange.refusal

    @property
    def limits(self) -> Limits:
        """Beyond them, its lanes may exchange data after all."""
        return self._exchange.limits

    @cached_property
    def survey(self) -> Survey:
        return Survey.of(self.kernel, self.reads, self.scope)

    @cached_property
    def uniformity(self) -> Uniformity:
        return Uniformity(self.kernel, self.scope, self.reads, self._arguments)

    @cached_property
    def own_inputs(self) -> Inputs:
        """Those of which each copy needs its own."""
        parts = (self.kernel, self.effects, self.reads, self.sources)
        return CommonProducts(*parts, is_helper=bool(self.caller)).inputs()

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.kernel.body.walk_own())

    @cached_property
    def maybe_unset(self) -> set[Variable]:
        return maybe_unset(self.kernel.body)

    @cached_property
    def shares_with_block(self) -> bool:
        """Whether it has a barrier or shared memory."""
        return any(map(self.shares_at, self.kernel.function.nodes_in_reach))

    def shares_at(self, node: Node) -> bool:
        return self.is_barrier(node) or (isinstance(node, tree.Variable | tree.Global) and node.is_shared)

    @cached_property
    def needs_lanes_together(self) -> bool:
        """Whether it has a warp operation, or volatile accesses that may count on lockstep."""
        if self.caller:
            return self.caller.needs_lanes_together
        return any(map(self.concerns_warp, self.kernel.function.nodes_in_reach))

    @property
    def cooperates(self) -> bool:
        return self.shares_with_block or self.needs_lanes_together

    @cached_property
    def copies_asynchronously(self) -> bool:
        if self.kernel.source.architecture < _FIRST_WITH_ASYNC_COPIES:
            return False
        nodes = self.kernel.function.nodes_in_reach
        names = (each.name for node in nodes if isinstance(node, tree.Call) for each in node.callees)
        by_library = any("memcpy_async" in name for name in names)
        return by_library or any(self._is_assembly(node, _ASYNC_COPY) for node in nodes)

    def is_barrier(self, node: Node) -> bool:
        return isinstance(node, tree.Barrier) or self._is_assembly(node, _BARRIER_ASSEMBLY)

    def leads_to_barrier(self, node: Node) -> bool:
        callees = node.callees if isinstance(node, tree.Call) else []
        for callee in (each for each in callees if each not in self._has_barrier):
            self._has_barrier[callee] = any(map(self.is_barrier, callee.nodes_in_reach))
        return self.is_barrier(node) or any(self._has_barrier[each] for each in callees)

    def is_joint(self, node: Node) -> bool:
        """Whether it must stand once for all copies, as a barrier or a declaration of shared memory does."""
        if node not in self._joint:
            is_own = (isinstance(node, Variable) and node.is_shared) or self.leads_to_barrier(node)
            self._joint[node] = is_own or any(map(self.is_joint, node.children))
        return self._joint[node]

    def concerns_warp(self, node: Node) -> bool:
        if isinstance(node, tree.Call) and not node.type.group:
            is_volatile = any(each.name == VOLATILE_LOAD for each in node.callees)
            return is_volatile or any(
                is_warp_operation(each) or self._is_in_warp_library(each) for each in node.callees
            )
        return (isinstance(node, tree.Expr) and node.type.is_volatile) or self._is_assembly(node, _WARP_ASSEMBLY)

    def _is_in_warp_library(self, function: Function) -> bool:
        source = self.kernel.source
        file = source.position(function.offset).spelled_file if source.in_toolkit(function.offset) else ""
        return any(name in file for name in _WARP_LIBRARIES)

    def _is_assembly(self, node: Node, pattern: re.Pattern[str]) -> bool:
        is_assembly = isinstance(node, tree.OtherStmt) and node.keyword == "asm"
        return is_assembly and bool(pattern.search(self.kernel.source.text, node.start, node.end))
