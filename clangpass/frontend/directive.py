"""What a kernel's own text says about coarsening it.

    static_assert(true, "clangpass: off");        static_assert(true, "clangpass: block:4");

Unlike a pragma or an attribute, this draws no warning from any compiler. Unlike a comment, it works in a macro.
"""

from typing import Literal

from clangpass.frontend.tree import Kernel
from clangpass.records.variant import Variant
from clangpass.support.errors import UsageError

_PREFIX = "clangpass:"


def directive_of(kernel: Kernel) -> Variant | Literal["off"] | None:
    tokens = kernel.source.tokens(kernel.body.start, kernel.body.end)
    found: set[Variant | Literal["off"]] = set()
    for index, token in enumerate(tokens):
        if token.text != "static_assert" or [each.text for each in tokens[index + 1 : index + 4]] != ["(", "true", ","]:
            continue
        end = next(each.start for each in tokens[index:] if each.text == ")")
        message = "".join(each.text[1:-1] for each in kernel.source.tokens(tokens[index + 4].start, end)).strip()
        if message.startswith(_PREFIX):
            wish = message.removeprefix(_PREFIX).strip()
            position = kernel.source.position(token.start)
            try:
                found.add("off" if wish == "off" else Variant.parse(wish))
            except UsageError as error:
                raise UsageError(f"{position.file}:{position.line}: {error}") from None
            if len(found) > 1:
                raise UsageError(f"{position.file}:{position.line}: kernel '{kernel.name}' has two directives")
    return found.pop() if found else None
