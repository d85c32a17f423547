"""Names for generated variables that collide with none of a kernel's own."""

import re

from clangpass.frontend.tree import BUILTINS, Builtin, Kernel


class Names:
    def __init__(self, kernel: Kernel) -> None:
        tokens = kernel.source.tokens(kernel.start, kernel.body.end)
        words = {token.text for token in tokens if token.kind == "word"}
        self._taken = words
        self._taken_stems = {re.sub(r"_[0-9]+$", "", word) for word in words if re.search(r"_[0-9]+$", word)}
        # Where the name of a built-in also means something else, ours must not hide that.
        reads = {node.end for node in kernel.body.walk() if isinstance(node, Builtin)}
        others = {token.text for token in tokens if token.end not in reads}
        self.builtins = {name: self.fresh(name) if name in others else name for name in BUILTINS}
        self.parameters = {each: each.name or self.fresh("unnamed") for each in kernel.function.parameters}
        self.template = {each: each.name or self.fresh("Unnamed") for each in kernel.template}
        self.shape = self.fresh("shape")
        self.copies = self.fresh("copies")
        self.indices = self.fresh("at")
        self.counter = self.fresh("copy")

    def fresh(self, wanted: str) -> str:
        name = _first_free(wanted, self._taken)
        self._taken.add(name)
        self._taken_stems.add(re.sub(r"_[0-9]+$", "", name))
        return name

    def fresh_stem(self, wanted: str) -> str:
        """A stem such that `stem_0`, `stem_1` and so on are all free."""
        stem = _first_free(wanted, self._taken_stems)
        self._taken_stems.add(stem)
        return stem


def _first_free(wanted: str, taken: set[str]) -> str:
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}{number}"
    return name
