"""Which variables and statements are the same in all copies of a thread, so that one will do."""

from collections.abc import Sequence

from clangpass.analysis.facts import Facts
from clangpass.analysis.varying.sources import is_in_memory
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, Variable
from clangpass.records.mapping import Mapping


class Sharing:
    """Starts by assuming that every plain local is shared. The interleaver takes that back where it cannot hold."""

    def __init__(self, facts: Facts, mapping: Mapping) -> None:
        self._effects, self._reads, self._merged = facts.effects, facts.reads, mapping.merged
        self.count, self._scope = mapping.variant.copies, facts.scope
        self._indices: dict[Expr, frozenset[str]] = {}
        own, summary = facts.own_inputs, facts.effects.of(facts.kernel.body)
        self._own = {*own.parameters, *own.others, *(each.product for each in own.factors)}
        self._differing: set[Node] = set(self._own)
        changed = facts.scope.escaped | set(summary.assigned.values())
        self.per_copy: set[Variable] = {each for each in facts.kernel.function.parameters if each in changed}
        for node in (each for each in facts.kernel.body.walk() if isinstance(each, Variable) and not each.is_shared):
            declared = facts.effects.types.of(node)
            if node in facts.scope.escaped or not (declared.is_scalar or declared.kind is Kind.PLAIN_RECORD):
                self.per_copy.add(node)

    def varies(self, builtin: str) -> bool:
        return f"{builtin}.x" in self._merged or f"{builtin}.y" in self._merged

    def is_shared(self, node: Node) -> bool:
        """Whether running it once does what running it in each copy would."""
        # A load can be made once, though each copy then takes its value for its own.
        parts = node.children if node in self._own and is_in_memory(node) else [node]
        return self._effects.of(node).only_changes_variables and not any(map(self._differs, parts))

    def first_alike(self, place: Expr, copy: int) -> int:
        """The first copy in which the place is surely where it is in this one."""
        axes = frozenset().union(*map(self._indices_in, tree.operands(place) or [place]))
        return sum(each.step(copy) * each.period for index, each in self._merged.items() if index in axes)

    def _indices_in(self, node: Expr) -> frozenset[str]:
        """The merged ones on which a value may depend."""
        if node not in self._indices:
            self._indices[node] = frozenset(self._merged)  # for `int i = i`
            match node:
                case _ if not self._differs(node):
                    self._indices[node] = frozenset()
                case tree.Member(base=tree.Builtin(name=builtin)):
                    self._indices[node] = frozenset([f"{builtin}.{node.name}"])
                case tree.Name() if not node.variable.is_parameter and (found := self._scope.resolve(node)):
                    self._indices[node] = self._indices_in(found[0])
                case tree.Binary() | tree.Cast() | tree.Parenthesized() if not self._effects.of(node).loads:
                    self._indices[node] = frozenset().union(*map(self._indices_in, tree.operands(node)))
        return self._indices[node]

    def _differs(self, node: Node) -> bool:
        if self.count == 1:
            return False
        if node in self._differing:
            return True
        match node:
            case tree.Name():
                return node.variable in self.per_copy
            case tree.Member(base=tree.Builtin(name=builtin)):
                return f"{builtin}.{node.name}" in self._merged
        if (
            node in self.per_copy
            or any(map(self.varies, self._reads.of_node(node)))
            or any(map(self._differs, node.children))
        ):
            self._differing.add(node)
        return node in self._differing

    def run_per_copy(self, nodes: Sequence[Node]) -> None:
        """Notes that each copy runs these by itself, so that what they assign cannot be shared."""
        assigned = {each for node in nodes for each in self._effects.of(node).assigned.values()} - self.per_copy
        self.per_copy |= {
            each for each in assigned if not any(node.start <= each.name_offset < node.end for node in nodes)
        }
