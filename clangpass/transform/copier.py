"""Writes a piece of a kernel as one of the copies runs it: `y[i] += threadIdx.x` becomes `y[i_2] += threadIdx_2.x`."""

import bisect
import itertools
import re
from collections import ChainMap
from copy import deepcopy
from functools import partial

from clangpass.analysis.addresses.affine import Affine
from clangpass.analysis.addresses.scope import Scope
from clangpass.analysis.facts import Facts
from clangpass.analysis.uniformity.copies import Sharing
from clangpass.frontend import tree
from clangpass.frontend.tree import BUILTINS, Node, Variable
from clangpass.transform.clones import Redirects
from clangpass.transform.code import Line
from clangpass.transform.layout import Layout
from clangpass.transform.own_inputs import OwnInputs
from clangpass.transform.signature import Signature
from clangpass.transform.text import Edits


class Copier:
    def __init__(
        self,
        facts: Facts,
        signature: Signature,
        redirects: Redirects,
        sharing: Sharing,
        layout: Layout,
        call: tuple[tree.Call, Scope] | None = None,
    ) -> None:
        """`call` is where a helper is called."""
        kernel, count, text, names = facts.kernel, sharing.variant.copies, signature.text, signature.names
        self.facts, self.sharing, self.count, self.layout = facts, sharing, count, layout
        self.scope = Scope(facts.effects, kernel.function, call, sharing.is_shared)
        self.affine = Affine(facts.reads)
        self.names = names = deepcopy(names, {id(each): each for each in (*names.parameters, *names.template)})
        self._text = text
        self.stems: dict[Variable | str, str] = {}
        """For each variable and built-in that has one instance per copy."""
        self._edits: list[dict[int, tuple[int, str]]] = [{} for _ in range(count)]
        self._accounted: list[int] = []
        for node in kernel.body.walk():
            if isinstance(node, tree.Builtin):
                self._accounted.append(node.end)
                if sharing.varies(node.name):
                    self._rename(node.name, node.name, node.start, node.end)
                else:
                    for edits in self._edits:
                        edits[node.start] = (node.end, names.builtins[node.name])
            elif isinstance(node, tree.Name | Variable):
                variable = node if isinstance(node, Variable) else node.variable
                start = variable.name_offset if node is variable else node.start
                self._accounted.append(start + len(variable.name))
                if variable in sharing.per_copy and variable.name:
                    self._rename(variable, variable.name, start, start + len(variable.name))
        self.indices = names.fresh_stem("indices") if redirects.templates else None
        """The stem of what each copy hands to clones and lambdas."""
        for copy, edits in enumerate(self._edits):
            edits.update(redirects.edits(f"{self.indices}_{copy}"))
        own, numbers = (
            OwnInputs(facts.own_inputs, kernel.source, names),
            [f"{names.copies}.number({k})" for k in range(count)],
        )
        self._wraps = [own.wraps(number) for number in numbers]
        self.own_declarations: list[str] = []
        for copy, edits in enumerate(self._edits):
            self.own_declarations += own.declarations(copy, numbers[copy], partial(self.inline, copy=copy))
            edits.update(own.edits(copy))
        self._accounted.sort()
        self._body_start = kernel.body.start

    def _rename(self, key: Variable | str, name: str, start: int, end: int) -> None:
        if key not in self.stems:
            self.stems[key] = self.names.fresh_stem(name)
        for copy, edits in enumerate(self._edits):
            edits[start] = (end, f"{self.stems[key]}_{copy}")

    def substitute(self, node: Node, texts: list[str]) -> None:
        for edits, text in zip(self._edits, texts, strict=True):
            edits[node.start] = (node.end, text)

    def accounts_for(self, variables: set[Variable]) -> bool:
        """Whether the tree shows every mention of a variable. libclang hides some, as in attributes and pragmas."""
        watched = {*BUILTINS, *(variable.name for variable in variables)}
        renamed = {variable.name for variable in variables if variable in self.stems}
        tokens = self._text.tokens
        for before, token in itertools.pairwise(tokens):
            if token.kind == "directive" and renamed.intersection(re.findall(r"\w+", token.text)):
                return False
            if token.start > self._body_start and token.text in watched and before.text not in (".", "->"):
                index = bisect.bisect_left(self._accounted, token.end)
                if self._accounted[index : index + 1] != [token.end]:
                    return False
        return True

    def first_word(self, node: Node) -> str:
        """To name a variable after."""
        words = (token.text for token in self.facts.kernel.source.tokens(node.start, node.end))
        return next((word for word in words if re.fullmatch(r"[A-Za-z]\w*", word)), "loaded")

    def inline(self, node: Node, copy: int, edits: Edits | None = None) -> str:
        return self._text.inline(
            node.start, node.end, ChainMap(dict(edits or {}), self._edits[copy]), self._wraps[copy]
        )

    def operand(self, value: Node, copy: int, edits: Edits | None = None) -> str:
        """As one argument, whatever commas it has."""
        text = self.inline(value, copy, edits)
        return text if text.startswith("{") else f"({text})"

    def lines(self, start: int, end: int, copy: int, edits: Edits | None = None) -> list[Line]:
        return self._text.lines(start, end, ChainMap(dict(edits or {}), self._edits[copy]), self._wraps[copy])
