"""Whether a function's head means the same under another name and with another first parameter."""

from collections.abc import Iterator

from clangpass.frontend.lexer import Token, closing_index

_LABELS = ("asm", "__asm", "__asm__")
_OF_THE_SYMBOL = ("weak", "constructor", "destructor")
# The arguments of others may be a symbol, as in `alias`, or a parameter's number, as in `nonnull`.
_HARMLESS_ARGUMENTS = (
    *("abi_tag", "address_space", "aligned", "annotate", "deprecated", "diagnose_if", "enable_if", "ext_vector_type"),
    *("nodiscard", "optimize", "pass_object_size", "vector_size", "visibility", "warning"),
)


def can_be_copied(head: list[Token]) -> bool:
    return not any(token.text in _LABELS for token in head) and not any(
        name in _OF_THE_SYMBOL or (has_arguments and name not in _HARMLESS_ARGUMENTS)
        for name, has_arguments in _attributes(head)
    )


def _attributes(tokens: list[Token]) -> Iterator[tuple[str, bool]]:
    """Those of every list, in either syntax, and whether each has arguments."""
    for start, token in enumerate(tokens[:-2]):
        is_gnu = token.text in ("__attribute__", "__attribute")
        if not is_gnu and not token.text == tokens[start + 1].text == "[":
            continue
        index = start + 1 + is_gnu
        end = closing_index(tokens, index)
        while (index := index + 1) < end:
            if tokens[index].kind == "word":
                has_arguments = tokens[index + 1].text == "("
                yield tokens[index].text.strip("_"), has_arguments
                index = closing_index(tokens, index + 1) if has_arguments else index
