"""Edits `cudafe1.stub.c`.

The host file knows nothing of the twins, so their stubs go, and each is registered under a handle of ours:

    __cudaRegisterEntry(module, (void (*)(...))twin, _Z4twin, (-1));    ->    ...(module, &states_0[0], _Z4twin, (-1));

nvcc's launch macro fetches the configuration with `__cudaPopCallConfiguration`, and a local of that name is the hook:

    __cudaLaunch(...);    ->    clangpass_hook::Pop __cudaPopCallConfiguration = {kernel_0, ...}; __cudaLaunch(...);
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from clangpass.frontend.lexer import Token, closing_index, tokenize
from clangpass.stubs import by_address
from clangpass.stubs.tables import Dispatch, c_string, table_name, tables, twin_handle
from runtime_hook import launch_code

_Edit = tuple[int, int, str]
_REGISTER = "__cudaRegisterEntry"
_LEGACY_STREAM = re.compile(r" cudaStreamIsCapturing\(")  # a per-thread default stream renames this function
_PROPERTIES_IN_12 = "cudaGetDeviceProperties_v2"
_RESERVED = re.compile("_[_A-Z]|cuda|CLANGPASS_")
_REFERENCED_KERNELS = re.compile(r"hostRefKernelArrayInternalLinkage\[\] = \{")


class UnknownStub(Exception):
    """nvcc does not document these files, and this one is not as we know them."""


def hook_launches(
    host_file: Path, stub_file: Path, twin_names: Collection[str], dispatches: Mapping[str, Dispatch], times_folder: str
) -> None:
    """`dispatches` are by the PTX entry of the original."""
    host = host_file.read_bytes().decode("latin-1")
    stub = stub_file.read_bytes().decode("latin-1")
    edited, addresses = _edit_stub(stub, twin_names, dispatches, _prelude(host, dispatches, times_folder))
    routed = host
    if any(dispatch.twins for dispatch in dispatches.values()) and (route := by_address.route(host)):
        routed, name = route
        edited += _ours(by_address.definition(name, addresses, list(dispatches.values())))
    stub_file.write_bytes(edited.encode("latin-1"))
    # With separate compilation, the device linker drops the kernels that no host file lists as referenced.
    entries = [entry for dispatch in dispatches.values() for entry in dispatch.twins.values()]
    listed = "".join(f"{byte:#x}," for entry in entries for byte in f"{entry}\0".encode("latin-1"))
    referencing = _REFERENCED_KERNELS.sub(lambda match: match[0] + listed, routed)
    if referencing != host:
        host_file.write_bytes(referencing.encode("latin-1"))


def _edit_stub(
    text: str, twin_names: Collection[str], dispatches: Mapping[str, Dispatch], prelude: str
) -> tuple[str, dict[int, str]]:
    """The new text, and an expression for the address of each hooked kernel."""
    tokens = tokenize(text)
    twin_pattern = re.compile("|".join([*map(re.escape, twin_names), "clangpass::Shape"]))
    items = list(_declarations(tokens))
    numbers = {entry: number for number, entry in enumerate(dispatches)}
    handles = {
        twin: twin_handle(numbers[entry], index)
        for entry, dispatch in dispatches.items()
        for index, twin in enumerate(dispatch.twins.values())
    }
    edits: list[_Edit] = []
    hooked: dict[str, int] = {}
    addresses: dict[int, str] = {}
    for call, (module, function, symbol, *_) in _calls(tokens, _REGISTER):
        entry = _spelling(symbol)
        if entry in handles:
            edits.append((function[0].start, function[-1].end, handles.pop(entry)))
        elif twin_pattern.search(entry):
            edits.append((call[0].start, call[-1].end, f"(void){_spelling(module)}"))
        elif entry in numbers:
            hooked[_spelling(function)] = numbers[entry]
            addresses[numbers[entry]] = text[function[0].start : function[-1].end]
    # A kernel that only device code launches has no stub, and neither have its twins.
    for entry in (entry for entry, number in numbers.items() if number in hooked.values()):
        if handles.keys() & dispatches[entry].twins.values():
            raise UnknownStub(f"the stub does not register the twins of {entry}")
    for item in items:
        if not any(token.text == _REGISTER for token in item):
            if twin_pattern.search(text, item[0].start, item[-1].end):
                edits.append((item[0].start, item[-1].end, ""))
            else:
                edits += _hook_calls(text, item, hooked)
    if items:
        edits.append((items[0][0].start, items[0][0].start, prelude))
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text, addresses


def _hook_calls(text: str, item: list[Token], hooked: Mapping[str, int]) -> Iterator[_Edit]:
    for call, (function, *_) in _calls(item, "__cudaLaunch"):
        number = hooked.get(_spelling(function).removeprefix("((char*)").removesuffix(")"))
        if number is not None:
            original = text[function[0].start : function[-1].end]
            hook = (
                "void* __twin_arguments[sizeof __args_arr / sizeof(void*) + 1];\n"
                "const clangpass_hook::Pop __cudaPopCallConfiguration = "
                f"{{{table_name(number)}, {original}, __args_arr, __args_idx, __twin_arguments}};\n"
            )
            yield call[0].start, call[0].start, hook


def _prelude(host: str, dispatches: Mapping[str, Dispatch], times_folder: str) -> str:
    macros = {"STREAM_SUFFIX": '""' if _LEGACY_STREAM.search(host) else '"_ptsz"'}
    is_tuning = any(each.tuned_as for each in dispatches.values())
    if is_tuning:
        macros["TUNING"] = c_string(os.path.abspath(times_folder))
        macros["DEVICE_PROPERTIES"] = _PROPERTIES_IN_12 if _PROPERTIES_IN_12 in host else "cudaGetDeviceProperties"
    code = "\n".join([launch_code(is_tuning=is_tuning), *(tables(*pair) for pair in enumerate(dispatches.values()))])
    return "".join(f"\n#define CLANGPASS_{name} {value}" for name, value in macros.items()) + _ours(code)


def _ours(code: str) -> str:
    """Macros from `-Xcompiler -D` reach this compile, and must not touch our names."""
    words = sorted({token.text for token in tokenize(code) if token.kind == "word" and not _RESERVED.match(token.text)})
    parts = [
        '\n# 1 "<clangpass>" 3',
        *(f'#pragma push_macro("{word}")\n#undef {word}' for word in words),
        code,
        *(f'#pragma pop_macro("{word}")' for word in words),
        '# 1 "cudafe1.stub.c"\n',
    ]
    return "\n".join(parts)


def _spelling(tokens: list[Token]) -> str:
    return "".join(token.text for token in tokens)


def _declarations(tokens: list[Token]) -> Iterator[list[Token]]:
    """The file's declarations and definitions, those in namespaces too."""
    start = index = 0
    while index < len(tokens):
        text = tokens[index].text
        opens_namespace = text == "{" and any(token.text == "namespace" for token in tokens[start:index])
        if opens_namespace or text == "}" or (index == start and tokens[index].kind == "directive"):
            start = index + 1
        elif text == "(":
            index = closing_index(tokens, index)
        elif text in ("{", ";"):
            index = closing_index(tokens, index) if text == "{" else index
            yield tokens[start : index + 1]
            start = index + 1
        index += 1


def _calls(tokens: list[Token], name: str) -> Iterator[tuple[list[Token], list[list[Token]]]]:
    """Each use of a macro, and its arguments."""
    for start, token in enumerate(tokens[:-1]):
        if token.text == name and tokens[start + 1].text == "(":
            end = closing_index(tokens, start + 1)
            arguments: list[list[Token]] = [[]]
            depth = 0
            for inner in tokens[start + 2 : end]:
                depth += (inner.text == "(") - (inner.text == ")")
                if inner.text == "," and depth == 0:
                    arguments.append([])
                else:
                    arguments[-1].append(inner)
            yield tokens[start : end + 1], arguments
