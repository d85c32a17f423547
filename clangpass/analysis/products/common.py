"""Finds the products that a thread's copies would have in common, and that a sum might fuse.

    out[i] = s * t + a[i] * b[i];

The original fuses `s * t`. In a twin that product would have four uses, so the compiler would fuse the other one, and
round differently. The remedy is to hide from it that the copies' `s` and `t` are equal: those are the *inputs* here.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

from clangpass.analysis.effects import Effects
from clangpass.analysis.products.constants import Factor, negated_factors
from clangpass.analysis.products.floats import Floats, multiplied_together, multiplies
from clangpass.analysis.varying.index_reads import IndexReads
from clangpass.analysis.varying.sources import Sources, Trace, index_of, is_in_memory, variables_in
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Function, Kernel, Kind, Node, Variable


@dataclass
class Inputs:
    parameters: list[Expr] = field(default_factory=list)
    """Reads of a built-in, of a parameter that never changes or of a member of one, in the order of the parameters."""
    others: list[Expr] = field(default_factory=list)
    factors: list[Factor] = field(default_factory=list)
    unfused: list[tree.Binary] = field(default_factory=list)
    """Products that the original makes in a branch, which a twin may not have."""
    bounds: set[Variable] = field(default_factory=set)
    """Parameters that may leave a loop with no turn, and so a factor at its first value."""

    def __bool__(self) -> bool:
        return bool(self.parameters or self.others or self.factors or self.unfused)


class CommonProducts:
    def __init__(
        self, kernel: Kernel, effects: Effects, reads: IndexReads, sources: Sources, *, is_helper: bool
    ) -> None:
        body = kernel.body
        self._function, self._body, self._reads, self._is_helper = kernel.function, body, reads, is_helper
        self._floats, self._sources, summary = Floats(body, effects, sources), sources, effects.of(body)
        self._changed = {*summary.assigned.values(), *summary.escaped}
        self._packs, self._effects = kernel.pack_parameters, effects
        self._spellings: dict[str, set[str]] = defaultdict(set)
        for node in body.walk_own():
            if isinstance(node, tree.Subscript) and is_in_memory(node):
                self._spellings[self._floats.spelling(node.base)].add(self._floats.spelling(node.index))
        self._varying = Trace(sources, self._indices)
        self._surely = {
            each: Trace(sources, self._indices, partial(self._is_distinct, is_alone=each)) for each in (False, True)
        }
        self._loads = Trace(sources, lambda node: [node] * is_in_memory(node), lambda node: not is_in_memory(node), 2)

    def inputs(self) -> Inputs:
        sums = [(node, terms) for node in self._body.walk_own() if (terms := self._terms(node))]
        leaves: dict[Expr, None] = {}
        visited: set[Expr] = set()
        for node, terms in sums:
            varying = self._varying.of(node)
            if common := [each for each in terms if not varying <= self._sure(each)]:
                leaves |= dict.fromkeys(
                    leaf for each in terms for leaf in self._floats.leaves(each, visited) if self._is_given(leaf)
                )
                of_integers = (each for each in common if not any(map(self._is_given, self._floats.leaves(each))))
                leaves |= dict.fromkeys(leaf for each in of_integers for leaf in self._floats.leaves(each))
        # Of two products the compiler fuses the one whose inputs came first, so the parameters keep their order.
        visited = set()
        everywhere = (
            (leaf for _, terms in sums for each in terms for leaf in self._floats.leaves(each, visited))
            if leaves
            else ()
        )
        leaves |= dict.fromkeys(each for each in everywhere if self._floats.is_float(each) and self._parameter(each))
        order = {each: place for place, each in enumerate(self._function.parameters)}
        parameters = {each: order[found] for each in leaves if (found := self._parameter(each))}
        parameters |= {
            each: -1 for each in leaves if isinstance(each, tree.Member) and isinstance(each.base, tree.Builtin)
        }
        negated, products = negated_factors(self._floats, self._body), {each for _, terms in sums for each in terms}
        return Inputs(
            sorted(parameters, key=parameters.__getitem__),
            [*(each for each in leaves if each not in parameters), *self._differences_beside_divisions()],
            [factor for node, factor in negated if self._is_helper or self._varying.of(node)],
            self._in_branches(products),
            self._bounds(products),
        )

    def _bounds(self, terms: set[Expr]) -> set[Variable]:
        """In a loop over copies, the compiler would split off the case in which `alpha * sum` is `alpha * 0`."""
        variables = Trace(self._sources, variables_in)
        loops = [each for each in self._body.walk_own() if isinstance(each, tree.Loop)]
        behind = {variable for each in terms if loops for variable in variables.of(each)}
        factors = {each for each in behind if self._floats.is_float(each)}
        return {
            each
            for loop in loops
            if loop.condition and not factors.isdisjoint(self._effects.of(loop).assigned.values())
            for each in variables.of(loop.condition)
            if each.type.is_wide_integer and self._is_fixed_parameter(each)
        }

    def _in_branches(self, terms: set[Expr]) -> list[tree.Binary]:
        """As in `sum += i < n ? a * x[i] : 0`."""
        choices = (each for each in self._body.walk_own() if isinstance(each, tree.Conditional))
        branches = (each for each in choices if self._floats.is_unknown(tree.operands(each)[0]))
        sides = (tree.unparenthesized(side) for each in branches for side in tree.operands(each)[1:])
        products = (each for each in sides if each in terms and isinstance(each, tree.Binary) and each.operator == "*")
        return [each for each in products if each.type.number and any(map(is_in_memory, each.walk()))]

    def _differences_beside_divisions(self) -> list[Expr]:
        """ptxas fuses nothing across a division or root, and the next copy's may come between a product and its sum."""
        nodes = list(self._body.walk_own())
        if not any(map(self._floats.divides, nodes)):
            return []
        differences = (each for each in nodes if isinstance(each, tree.Binary) and each.operator == "-")
        return [each for each in differences if self._terms(each) and self._varying.of(each)]

    def _terms(self, node: Node) -> list[Expr]:
        """What may be a product that it adds. A helper may multiply and add any argument."""
        if self._floats.is_sum(node):
            return [product for each in tree.operands(node) for product in self._floats.products(each)]
        if isinstance(node, tree.Call) and any(self._has_common_product(node, each) for each in node.callees):
            return [each for each in self._floats.arguments(node) if self._floats.is_float(each)]
        return []

    def _has_common_product(self, call: tree.Call, helper: Function) -> bool:
        if not multiplies(helper):
            return False
        varying, sure = self._varying.of(call), [self._sure(each) for each in call.arguments]
        factors = ([axes for place, axes in enumerate(sure) if place in each] for each in multiplied_together(helper))
        return any(each and not varying <= set().union(*each) for each in factors)

    def _sure(self, root: Node) -> frozenset[object]:
        """The indices by which the compiler can find no two threads' values alike."""
        return self._surely[len(self._loads.of(root)) == 1].of(root)

    def _is_distinct(self, node: Node, *, is_alone: bool) -> bool:
        """A load is not, if another copy may make it too. `is_alone` says that its value has no other load."""
        if not (isinstance(node, tree.Subscript) and is_in_memory(node)):
            return True
        is_in_window = is_alone and any(
            each.variable in self._floats.counted_by and each.variable in self._changed and not self._varying.of(each)
            for each in node.index.walk()
            if isinstance(each, tree.Name)
        )
        return len(self._spellings[self._floats.spelling(node.base)]) == 1 and not is_in_window

    def _indices(self, node: Node) -> Iterable[object]:
        """In a helper, an integer parameter may stand for any."""
        if isinstance(node, tree.Call | tree.GroupQuery):
            return [f"{name}.x" for name in self._reads.of_node(node) if name.endswith("Idx")]
        if self._is_helper and isinstance(node, tree.Name) and node.variable.is_parameter:
            return [node.variable] * node.type.is_wide_integer
        return filter(None, [index_of(node)])

    def _is_given(self, leaf: Expr) -> bool:
        return self._floats.is_float(leaf) or is_in_memory(leaf)

    def _parameter(self, leaf: Expr) -> Variable | None:
        while isinstance(leaf, tree.Member) and leaf.base and not leaf.is_arrow:
            leaf = leaf.base
        return leaf.variable if isinstance(leaf, tree.Name) and self._is_fixed_parameter(leaf.variable) else None

    def _is_fixed_parameter(self, variable: Variable) -> bool:
        is_value = variable not in self._packs and variable.type.kind is not Kind.REFERENCE
        return is_value and variable in self._function.parameters and variable not in self._changed
