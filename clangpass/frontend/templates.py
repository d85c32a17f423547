"""Reads a function template's parameters."""

from clangpass.frontend.libclang import Cursor, kind_of, span
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Function, TemplateParameter

_TEMPLATE_PARAMETERS = ("TEMPLATE_TYPE_PARAMETER", "TEMPLATE_NON_TYPE_PARAMETER", "TEMPLATE_TEMPLATE_PARAMETER")


def template_parameters(source: Source, function: Cursor) -> list[TemplateParameter]:
    children = function.get_children()
    return [_template_parameter(source, each) for each in children if kind_of(each) in _TEMPLATE_PARAMETERS]


def invented_parameters(source: Source, function: Function) -> list[TemplateParameter]:
    """Each `auto` parameter adds one, which clang does not list."""
    tokens = (
        token
        for each in function.parameters
        for token in source.tokens(each.start, source.declarator_end(each.start, each.end))
    )
    return [
        TemplateParameter(each.start, each.end, "", each.end, True, False) for each in tokens if each.text == "auto"
    ]


def _template_parameter(source: Source, cursor: Cursor) -> TemplateParameter:
    start, end = span(cursor)
    # clang starts `std::integral T` at `integral`.
    start = max(source.text.rfind(separator, 0, start) for separator in "<,") + 1
    name_offset = cursor.location.offset
    is_type = kind_of(cursor) == "TEMPLATE_TYPE_PARAMETER"
    if is_type and not cursor.spelling:
        # clang places an unnamed type parameter at its keyword.
        tokens = source.tokens(start, max(end, name_offset) + 8)
        name_offset = tokens[1].end if tokens[1].text == "..." else tokens[0].end
    end = source.declarator_end(name_offset, max(end, name_offset))
    return TemplateParameter(start, end, cursor.spelling, name_offset, is_type, is_pack(source, start, name_offset))


def is_pack(source: Source, start: int, name_offset: int) -> bool:
    before = source.tokens(start, name_offset)
    return bool(before) and before[-1].text == "..."
