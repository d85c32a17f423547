"""Names for generated variables that collide with none of a kernel's own."""

import re
from copy import copy
from itertools import count

from clangpass.frontend.tree import BUILTINS, Builtin, Kernel
from clangpass.records.variant import STRATEGIES


class Names:
    def __init__(self, kernel: Kernel) -> None:
        tokens = kernel.tokens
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
        self.logical = {each: self.fresh(each) for each in STRATEGIES}
        self.runs = self.fresh("runs")
        self.labels: set[str] = set()
        """They have the scope of the whole function, so copies of this object share them."""

    def copy(self) -> "Names":
        """For another scope, which may use the same fresh names."""
        other = copy(self)
        other._taken, other._taken_stems = set(self._taken), set(self._taken_stems)
        return other

    def fresh_label(self, wanted: str) -> str:
        names = (f"{wanted}{number}" for number in count(len(self.labels) + 1))
        self.labels.add(name := next(each for each in names if each not in self._taken and each not in self.labels))
        return name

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
