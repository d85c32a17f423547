"""Writes the heads of functions that take a kernel's or a helper's own parameters."""

import re
from collections.abc import Sequence
from contextlib import nullcontext

from clangpass.analysis.template_types import is_settled
from clangpass.frontend.lexer import attributes
from clangpass.frontend.tree import Call, Kernel, TemplateParameter, Variable
from clangpass.records.marks import CLASS_MARK
from clangpass.records.variant import NAME_MARK
from clangpass.transform.printing.code import Code, Line
from clangpass.transform.printing.names import Names
from clangpass.transform.printing.text import Text

INLINED = "static __device__ __forceinline__"
_RESTRICT = re.compile(r"\b__restrict(__)?\s+(?=(const\s+)?\w+\s*$)")
_ASKS_FOR_TYPE = re.compile("decltype|typeof")


class Signature:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self.text = Text(kernel.source, kernel.tokens, kernel.name)
        self.names = Names(kernel)
        arguments = [name + ("..." if each.is_pack else "") for each, name in self.names.template.items()]
        self.template_arguments = f"<{', '.join(arguments)}>" if arguments else ""
        types = [name for each, name in zip(kernel.template, arguments, strict=True) if each.is_type]
        self.eight_bytes_test = f"::clangpass::HasEightBytes<{', '.join(types)}>::value" if types else None
        if types and _takes_halves(kernel):
            types = [re.sub(r"^[^.]+", r"typename ::clangpass::AsNumber<\g<0>>::type", each) for each in types]
        self.numbers_test = f"::clangpass::AreNumbers<{', '.join(types)}>::value" if types else None

    def head(self, specifiers: str, name: str, leading: list[str], unrestricted: Sequence[Variable] = ()) -> list[Line]:
        """An `unrestricted` parameter comes under another name, and the body must begin with `restricted_again`."""
        template = [self.declare(each, name) for each, name in self.names.template.items()]
        parameters = [
            _RESTRICT.sub("", self.declare(each, self._given_name(each)))
            if each in unrestricted
            else self.declare(each, name)
            for each, name in self.names.parameters.items()
        ]
        lines = [f"template <{', '.join(template)}>"] if template else []
        lines += [f"{specifiers} {name}(", f"    {', '.join([*leading, *parameters])})"]
        return [Line(line, self._kernel.position) for line in lines]

    def restricted_pointers(self) -> list[Variable]:
        """The parameters that are spelled as `T* __restrict__ name`, where a reference can take their place."""
        if any(_ASKS_FOR_TYPE.search(token.text) for token in self.text.tokens):
            return []  # it could tell the reference from the parameter
        texts = {each: self.declare(each, name) for each, name in self.names.parameters.items()}
        words = re.findall(r"\w+", " ".join(texts.values()))
        # Inside the body, a parameter would hide a type of its name.
        if "auto" in words or any(words.count(each.name) > 1 for each in texts):
            return []
        return [each for each, text in texts.items() if _RESTRICT.search(text) and each.name]

    def restricted_again(self, parameter: Variable) -> str:
        """A reference, so that overloads and templates see the parameter's own type."""
        return f"{self.declare(parameter, f'&{parameter.name}')} = {self._given_name(parameter)};"

    def _given_name(self, parameter: Variable) -> str:
        return f"{parameter.name}{NAME_MARK}given"

    def declare(self, parameter: Variable | TemplateParameter, name: str) -> str:
        """The parameter as written, with this name and without a default."""
        offset, after = parameter.name_offset, parameter.name_offset + len(parameter.name)
        end = self._kernel.source.declarator_end(offset, max(parameter.end, offset))
        # Each copy has its own parameters. The check in PTX refuses a kernel that could tell.
        found = attributes(self.text.between(parameter.start, end))
        edits = {each[0].start: (each[-1].end, "") for word, each in found if word == "grid_constant"}
        if parameter.name:
            return self.text.inline(parameter.start, end, edits | {offset: (after, name)})
        return f"{self.text.inline(parameter.start, offset, edits)} {name}{self.text.inline(offset, end, {})}"

    def arguments(self, parameters: list[Variable] | None = None, form: str = "{}") -> list[str]:
        chosen = self._kernel.function.parameters if parameters is None else parameters
        packs = self._kernel.pack_parameters
        return [form.format(self.names.parameters[each]) + ("..." if each in packs else "") for each in chosen]

    def for_types(self, test: str | None) -> str:
        """What to put before a statement that is only for some instantiations.

        Under a system header's mark, every standard takes `if constexpr`.
        """
        return f"if constexpr ({test}) " if test else ""

    def add_for_numbers(self, code: Code, lines: list[Line], *, is_required: bool) -> None:
        """With a class for a type parameter they are skipped, and if they are required, the twin is disabled."""
        if self.numbers_test and is_required:
            code.add(f'if (!{self.numbers_test}) asm volatile("// {CLASS_MARK}");')
        with code.block(self.for_types(self.numbers_test).rstrip()) if self.numbers_test else nullcontext():
            code.extend(lines)


def _takes_halves(kernel: Kernel) -> bool:
    """Whether no operator or function of the user's own could turn out to be called on one."""
    has_open_call = any(isinstance(node, Call) and not is_settled(node) for node in kernel.body.walk())
    return not has_open_call and not kernel.source.has_own_operators
