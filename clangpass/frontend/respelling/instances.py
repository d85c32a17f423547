"""Finds the instantiations that are worth respelling, appends their plain kernels to the file, and parses those."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clangpass.frontend.libclang import Cursor, Unit, integer_value, span
from clangpass.frontend.respelling.cursors import Unsupported, template_arguments
from clangpass.frontend.respelling.plain_kernel import PlainKernel, plain_kernel
from clangpass.frontend.respelling.records import BaseOffsets
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Kernel, Respelling
from clangpass.records.variant import NAME_MARK, PLAIN_MARK
from clangpass.support.switches import is_set
from ir_features.symbols import instance_number, lasting_name, without_lambda_numbers

MAX_INSTANCES = 500
_LAMBDA = re.compile(r"\(lambda at (?:[^()]*/)?([^/()]+:[0-9]+):[0-9]+\)")


@dataclass(frozen=True)
class Instance:
    written: Kernel
    function: Cursor
    signature: str
    namesakes: frozenset[str]

    @property
    def namespace(self) -> str:
        return f"{PLAIN_MARK}{instance_number(self.signature)}"


@dataclass(frozen=True)
class Respelt:
    namespace: Cursor
    respelling: Respelling


def instances_of(unit: Unit, kernel: Kernel, cursor: Cursor) -> list[Instance]:
    functions = unit.instantiations(cursor) if kernel.template else [cursor]
    signatures = [lasting_name(each.mangled_name) for each in functions]
    alike = defaultdict(set)
    for signature in signatures:
        alike[without_lambda_numbers(signature)].add(signature)
    return [
        Instance(kernel, function, signature, frozenset(alike[without_lambda_numbers(signature)]))
        for function, signature in zip(functions, signatures, strict=True)
        if signatures.count(signature) == 1
    ]


def respell(unit: Unit, instances: Sequence[Instance], standard: str) -> tuple[Unit, list[Respelt]]:
    """The unit that has the plain kernels, and their namespaces in it."""
    offsets: BaseOffsets = {}
    extended, found = unit, list[Respelt]()
    for _ in range(2):
        plain = list(_written(unit, instances[:MAX_INSTANCES], offsets))
        if not plain:
            return unit, []
        texts = (_text(unit.source, *each) for each in plain)
        source = Source("\n".join([unit.source.text, *texts]), unit.source.architecture, unit.source.head)
        extended, found, is_settled = Unit(source, standard), [], True
        namespaces = {each.spelling: each for each in extended.root.get_children() if PLAIN_MARK in each.spelling}
        for instance, kernel in plain:
            if (namespace := namespaces.get(instance.namespace)) is None:
                continue
            asked = (each for each in namespace.get_children() if each.spelling.startswith(f"offset{NAME_MARK}"))
            values = [-1 if (found_at := integer_value(each)) is None else found_at for each in asked]
            true = dict(zip(kernel.base_offsets, values, strict=False))
            offsets |= true
            is_settled &= true == kernel.base_offsets
            if (
                true == kernel.base_offsets
                and min(values, default=0) >= 0
                and not extended.first_error(*span(namespace))
            ):
                found.append(Respelt(namespace, _respelling(unit.source, instance, kernel)))
        if is_settled:
            break
    return extended, found


def _written(unit: Unit, instances: Sequence[Instance], offsets: BaseOffsets) -> Iterator[tuple[Instance, PlainKernel]]:
    for each in instances:
        written = each.written
        try:
            if kernel := plain_kernel(unit, each.function, offsets, is_needed=written.has_auto_parameter):
                yield each, kernel
        except Unsupported as error:
            written.not_respelt[each.signature] = str(error), unit.source.position(error.offset or written.name_offset)
        except RecursionError:
            written.not_respelt[each.signature] = "too many levels of expressions or calls", written.position
        except Exception as error:  # it must not cost the file's other kernels their twins
            if is_set("CLANGPASS_STRICT"):
                raise
            written.not_respelt[each.signature] = f"a fault in clangpass: {error!r}", written.position


def _text(source: Source, instance: Instance, kernel: PlainKernel) -> str:
    lines = [instance.written.position.marker(), f"namespace {instance.namespace} {{", *kernel.structs]
    for index, (derived, base) in enumerate(kernel.base_offsets):
        probe = f"object{NAME_MARK}{index}"
        offset = f"__is_base_of({base}, {derived}) ? (char*)({base}*)&{probe} - (char*)&{probe} : -1"
        lines.append(f"extern {derived} {probe}; const long offset{NAME_MARK}{index} = {offset};")
    lines += (f'static_assert({each}, "");' for each in kernel.premises)
    lines += [instance.written.position.marker(), f"{kernel.head} {{"]
    lines += [text for each in kernel.body for text in (source.position(each.offset).marker(), each.text)]
    return "\n".join([*lines, "}", "}", ""])


def _respelling(source: Source, instance: Instance, kernel: PlainKernel) -> Respelling:
    written, given = instance.written, template_arguments(instance.function)
    spelt = ("..." if each is None else str(each) if isinstance(each, int) else each.spelling for each in given)
    label = _LAMBDA.sub(r"lambda at \1", f"<{', '.join(spelt)}>") if written.template else ""
    start, end = kernel.first_lambda or (written.name_offset, written.body.end)
    if written.start <= start < written.body.end or "lambda at" not in label:
        start, end = written.name_offset, written.body.end
    return Respelling(
        written=written,
        signature=instance.signature,
        namesakes=instance.namesakes,
        label=label,
        position=source.position(start),
        last_line=source.position(end).line,
        structs=kernel.structs,
        packed=kernel.packed,
        unpacking=kernel.unpacking,
        arguments=kernel.arguments,
        layouts=kernel.layouts,
        closures=tuple((source.position(offset), names) for offset, names in kernel.closures),
        has_restrict=kernel.has_restrict,
    )
