"""Spells a plan's terms as one of the copies has them: `y[i] += threadIdx.x` becomes `y[i_2] += threadIdx_2.x`."""

import re
from collections.abc import Iterator
from functools import partial

from clangpass.frontend import tree
from clangpass.frontend.tree import BUILTINS, COMPARISONS, Expr, Kind, Node, Variable
from clangpass.transform.plan import terms
from clangpass.transform.plan.steps import Plan
from clangpass.transform.plan.terms import Each, Local, Term, Values, Written
from clangpass.transform.printing.clones import Redirects
from clangpass.transform.printing.code import Line
from clangpass.transform.printing.indices import Indices
from clangpass.transform.printing.own_inputs import OwnInputs
from clangpass.transform.printing.signature import Signature

_WORD = re.compile(r"[A-Za-z]\w*")


class Copier:
    def __init__(self, plan: Plan, signature: Signature, redirects: Redirects) -> None:
        self._plan, self._kernel, self._text = plan, plan.facts.kernel, signature.text
        self.names = names = signature.names.copy()
        self._indices, self._copies = Indices(plan.layout.mapping, names.copies), range(plan.sharing.count)
        self._locals: dict[object, str] = {}
        self.stand_ins: Values = {}
        self.stems: dict[Variable | str, str] = {}
        """For each variable and built-in that has one instance per copy."""
        self._edits: list[dict[int, tuple[int, str]]] = [{} for _ in self._copies]
        self._builtins = {node.name for node in self._kernel.body.walk() if isinstance(node, tree.Builtin)}
        for node in self._kernel.body.walk():
            self._rename(node)
        self._handed_on = names.fresh_stem("indices") if redirects.templates else None
        """The stem of what each copy hands to clones and lambdas."""
        own = OwnInputs(plan.facts.own_inputs, self._kernel.source, names)
        self._wraps = [own.wraps(self._indices.number(copy)) for copy in self._copies]
        self._own_declarations: list[str] = []
        for copy, edits in enumerate(self._edits):
            edits.update(redirects.edits(f"{self._handed_on}_{copy}"))
            self._own_declarations += own.declarations(copy, self._indices.number(copy), partial(self._plain, copy))
            edits.update(own.edits(copy))

    def _rename(self, node: Node) -> None:
        key: Variable | str
        if isinstance(node, tree.Builtin) and not self._plan.sharing.varies(node.name):
            for edits in self._edits:
                edits[node.start] = (node.end, self.names.builtins[node.name])
            return
        if isinstance(node, tree.Builtin):
            key, name, start = node.name, node.name, node.start
        elif isinstance(node, tree.Name) and node.variable in self._plan.sharing.per_copy:
            key, name, start = node.variable, node.variable.name, node.start
        elif isinstance(node, Variable) and node in self._plan.sharing.per_copy and node.name:
            key, name, start = node, node.name, node.name_offset
        else:
            return
        if key not in self.stems:
            self.stems[key] = self.names.fresh_stem(name)
        for copy, edits in enumerate(self._edits):
            edits[start] = (node.end if isinstance(key, str) else start + len(name), f"{self.stems[key]}_{copy}")

    def inputs(self) -> Iterator[str]:
        """Declares each copy's indices and parameters."""
        for builtin in (each for each in BUILTINS if each in self._builtins):
            kind, stem = "dim3" if builtin.endswith("Dim") else "uint3", self.stems.get(builtin)
            for copy in self._copies if stem else [0]:
                name = f"{stem}_{copy}" if stem else self.names.builtins[builtin]
                yield f"const ::{kind} {name} = {self._indices.of(builtin, copy)};"
        for copy in self._copies if self._handed_on else ():
            yield f"const ::clangpass::Indices {self._handed_on}_{copy}{{{', '.join(self._indices.all_of(copy))}}};"
        for each in self._kernel.function.parameters if not self._plan.facts.caller else ():
            for copy in self._copies if each in self.stems else ():
                # A respelt kernel's arrays are references into its arguments.
                kind = "auto" if self._kernel.respelling else f"decltype({each.name})"
                yield f"{kind} {self.stems[each]}_{copy} = {each.name};"
        yield from self._own_declarations

    def lines(self, written: Written) -> list[Line]:
        node, copy = written.node, written.copy
        standing = (
            (part, own[copy]) for part, own in self.stand_ins.items() if node.start <= part.start < part.end <= node.end
        )
        # Of those that start together, the longest counts.
        parts = sorted([*standing, *written.replaced], key=lambda each: each[0].end)
        replaced = {part.start: (part.end, self.spell(term)) for part, term in parts}
        return self._text.lines(node.start, node.end, self._edits[copy], self._wraps[copy], replaced)

    def stand_in(self, values: Values) -> None:
        self.stand_ins = {**self.stand_ins, **values}

    def spell(self, term: Term) -> str:
        match term:
            case Written():
                return self._text.joined(self.lines(term))
            case terms.OfCopy(local=local):
                return f"{self._name(local, local, is_stem=True)}_{term.copy}"
            case terms.Loaded(access=access) if access in self._plan.served:
                return self.spell(self._plan.served[access])
            case terms.Loaded(access=(node, copy)):
                return f"{self._name(node, Local('value', node), is_stem=True)}_{copy}"
            case Local():
                return self._name(term, term, is_stem=False)
            case terms.Syntax():
                return term.pattern.format(*map(self.spell, term.parts))
            case terms.Support():
                return f"::clangpass::{term.function}({', '.join(map(self.spell, term.arguments))})"
            case terms.Passes(condition=condition):
                return "!" * (not term.holds) + _as_bool(condition.node, self.spell(condition))
            case terms.Not(term=inner):
                return f"!({self.spell(inner)})" if isinstance(inner, terms.Joined) else f"!{self.spell(inner)}"
            case terms.Joined():
                return f" {term.operator} ".join(map(self.spell, term.parts))
            case terms.IfLive():
                return f"::clangpass::if_live({self.all_of(term.tests)}, [&] {{ return {self.spell(term.term)}; }})"
            case terms.Argument():
                return text if (text := self.spell(term.value)).startswith("{") else f"({text})"
        raise TypeError(f"a pass has left {type(term).__name__} in the plan")

    def all_of(self, tests: Each) -> str:
        return " && ".join(dict.fromkeys(map(self.spell, tests)))

    def _plain(self, copy: int, node: Expr) -> str:
        return self.spell(Written(node, copy))

    def _name(self, key: object, local: Local, *, is_stem: bool) -> str:
        if key not in self._locals:
            wanted = local.role
            if node := local.named_after:
                words = (token.text for token in self._text.between(node.start, node.end))
                wanted = f"{next(filter(_WORD.fullmatch, words), 'loaded')}_{wanted}"
            fresh = self.names.fresh_label if local.is_label else self.names.fresh_stem if is_stem else self.names.fresh
            self._locals[key] = fresh(wanted)
        return self._locals[key]


def _as_bool(condition: Node, text: str) -> str:
    """Converts as `if` does."""
    is_bool = isinstance(condition, tree.Binary) and condition.operator in (*COMPARISONS, "&&", "||")
    is_built_in = isinstance(condition, Expr) and condition.type.kind is Kind.NUMBER
    return f"({text})" if is_bool and is_built_in else f"(({text}) ? true : false)"
