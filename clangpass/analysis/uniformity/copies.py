"""Which variables and statements are the same in all copies of a thread, so that one will do."""

from clangpass.analysis.effects import Effects
from clangpass.analysis.index_reads import IndexReads
from clangpass.analysis.products.common import Inputs
from clangpass.analysis.sources import is_in_memory
from clangpass.frontend import tree
from clangpass.frontend.tree import Kernel, Kind, Node, Variable
from clangpass.records.variant import Variant


class Sharing:
    """Starts by assuming that every plain local is shared. The interleaver takes that back where it cannot hold."""

    def __init__(self, kernel: Kernel, variant: Variant, effects: Effects, reads: IndexReads, own: Inputs) -> None:
        self._own = {*own.parameters, *own.others, *(each.product for each in own.factors)}
        self._effects, self._reads = effects, reads
        self.variant = variant
        self._factors = {"threadIdx": variant.thread, "blockIdx": variant.block}
        summary = effects.of(kernel.body)
        escaped = {each for each in summary.escaped if not (each.type.is_const and effects.types.of(each).is_scalar)}
        changed = escaped | set(summary.assigned.values())
        self.per_copy: set[Variable] = {each for each in kernel.function.parameters if each in changed}
        for node in kernel.body.walk():
            if isinstance(node, Variable) and not node.is_shared and (node in escaped or not self._is_plain(node)):
                self.per_copy.add(node)

    def _is_plain(self, variable: Variable) -> bool:
        declared = self._effects.types.of(variable)
        return declared.is_scalar or declared.kind is Kind.PLAIN_RECORD

    def varies(self, builtin: str, axis: str | None = None) -> bool:
        factors = dict(zip("xy", self._factors.get(builtin, (1, 1)), strict=True))
        return any(factor > 1 and axis in (None, name) for name, factor in factors.items())

    def is_shared(self, node: Node) -> bool:
        """Whether running it once does what running it in each copy would."""
        # A load can be made once, though each copy then takes its value for its own.
        parts = node.children if node in self._own and is_in_memory(node) else [node]
        return self._effects.of(node).only_changes_variables and not any(map(self._differs, parts))

    def _differs(self, node: Node) -> bool:
        match node:
            case _ if node in self._own:
                return True
            case tree.Member(base=tree.Builtin(name=builtin)):
                return self.varies(builtin, node.name)
            case tree.Builtin():
                return self.varies(node.name)
            case tree.Name():
                return node.variable in self.per_copy
            case tree.Call() | tree.GroupQuery() if any(map(self.varies, self._reads.of_node(node))):
                return True
            case Variable() if node in self.per_copy:
                return True
        return any(self._differs(child) for child in node.children)

    def run_per_copy(self, nodes: list[Node]) -> None:
        """Notes that each copy runs these by itself, so that what they assign cannot be shared."""
        declared = {inner for node in nodes for inner in node.walk() if isinstance(inner, Variable)}
        for node in nodes:
            self.per_copy.update(set(self._effects.of(node).assigned.values()) - declared)
