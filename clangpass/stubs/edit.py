"""Edits `cudafe1.stub.c`.

The host file knows nothing of the twins, so their stubs go, and each is registered under a handle of ours:

    __cudaRegisterEntry(module, (void (*)(...))twin, _Z4twin, (-1));    ->    ...(module, &states_0[0], _Z4twin, (-1));

nvcc's launch macro fetches the configuration with `__cudaPopCallConfiguration`, and a local of that name is the hook:

    __cudaLaunch(...);    ->    clangpass_hook::Pop __cudaPopCallConfiguration = {kernel_0, ...}; __cudaLaunch(...);
"""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path

from clangpass.frontend.lexer import Token, closing_index, tokenize
from clangpass.records.variant import NAME_MARK, PLAIN_MARK
from clangpass.stubs import by_address
from clangpass.stubs.hooked import Hooked, c_string, hook_code, hook_macros, table_name, twin_handle
from clangpass.stubs.prebuilt import prebuilt_hook
from clangpass.stubs.stand_ins import LAUNCH

_Edit = tuple[int, int, str]
_REGISTER = "__cudaRegisterEntry"
_STUB = re.compile(r'\n#include "(.*\.cudafe1\.stub\.c)"')
_LEGACY_STREAM = re.compile(r" cudaStreamIsCapturing\(")  # a per-thread default stream renames this function
_NAMES = re.compile(r"""//.*|#.*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[0-9][\w.]*|(\w+)""")
_RESERVED = re.compile("_[_A-Z]|cuda|CLANGPASS_")
_REFERENCED_KERNELS = re.compile(r"hostRefKernelArrayInternalLinkage\[\] = \{")
_PAST_THE_STAND_IN = (
    f"__attribute__((unused)) constexpr auto {LAUNCH.replaces} = clangpass_hook::library::{LAUNCH.real};\n"
)
"""Older stubs launch the original by this function, whose stand-in would take it through the hook a second time."""


class UnknownStub(Exception):
    """nvcc does not document these files, and this one is not as we know them."""


def hook_launches(
    host_file: Path,
    host_command: Sequence[str],
    twin_names: Collection[str],
    kernels: Sequence[Hooked],
    times_folder: str,
) -> None:
    host = host_file.read_bytes().decode("latin-1")
    stub_file = host_file.parent / os.fsdecode(_STUB.findall(host)[-1].encode("latin-1"))
    stub = stub_file.read_bytes().decode("latin-1")
    macros = hook_macros(kernels, times_folder, is_per_thread=not _LEGACY_STREAM.search(host), host=host)
    prebuilt = None if any(each.is_tuned for each in kernels) else prebuilt_hook(host_command, host, macros)
    prelude = f"{macros}\n#define CLANGPASS_PREBUILT\n{prebuilt}" if prebuilt else macros
    replaced = by_address.to_replace(host)
    bypass = _PAST_THE_STAND_IN if LAUNCH.replaces in replaced else ""
    edited, addresses = _edit_stub(stub, twin_names, kernels, prelude + _ours(hook_code(kernels), stub_file), bypass)
    routed, definitions = by_address.route(host, replaced, addresses, kernels)
    edited += _ours(definitions, stub_file) if definitions else ""
    stub_file.write_bytes(edited.encode("latin-1"))
    # With separate compilation, the device linker drops the kernels that no host file lists as referenced.
    entries = [entry for each in kernels for entry in each.twins]
    listed = "".join(f"{byte:#x}," for entry in entries for byte in f"{entry}\0".encode("latin-1"))
    referencing = _REFERENCED_KERNELS.sub(lambda match: match[0] + listed, routed)
    if referencing != host:
        host_file.write_bytes(referencing.encode("latin-1"))


def _edit_stub(
    text: str, twin_names: Collection[str], kernels: Sequence[Hooked], prelude: str, bypass: str
) -> tuple[str, dict[int, str]]:
    """The new text, and an expression for the address of each hooked kernel."""
    tokens = tokenize(text)
    names_twin = _finder(twin_names)
    items = list(_declarations(tokens))
    numbers = {each.entry: number for number, each in enumerate(kernels)}
    handles = {
        twin: twin_handle(number, index) for number, each in enumerate(kernels) for index, twin in enumerate(each.twins)
    }
    edits: list[_Edit] = []
    hooked: dict[str, int] = {}
    addresses: dict[int, str] = {}
    for call, (module, function, symbol, *_) in _calls(tokens, _REGISTER):
        entry = _spelling(symbol)
        if entry in handles:
            edits.append((function[0].start, function[-1].end, handles.pop(entry)))
        elif names_twin(entry):
            edits.append((call[0].start, call[-1].end, f"(void){_spelling(module)}"))
        elif entry in numbers:
            hooked[_spelling(function)] = numbers[entry]
            addresses[numbers[entry]] = text[function[0].start : function[-1].end]
    # A kernel that only device code launches has no stub, and neither have its twins.
    for kernel in (kernels[number] for number in hooked.values()):
        if any(twin in handles for twin in kernel.twins):
            raise UnknownStub(f"the stub does not register the twins of {kernel.entry}")
    for item in items:
        if not any(token.text == _REGISTER for token in item):
            if names_twin(text[item[0].start : item[-1].end]):
                edits.append((item[0].start, item[-1].end, ""))
            else:
                edits += _hook_calls(text, item, hooked, bypass)
    if items:
        edits.append((items[0][0].start, items[0][0].start, prelude))
    parts, done = [], 0
    for start, end, replacement in sorted(edits):
        parts += [text[done:start], replacement]
        done = end
    return "".join([*parts, text[done:]]), addresses


def _finder(twin_names: Collection[str]) -> Callable[[str], bool]:
    """Tells whether a text has a twin's name, even inside a mangled one. Its time does not grow with the names."""
    shapes = {(name.index(NAME_MARK), len(name)) for name in twin_names}

    def names_twin(text: str) -> bool:
        marks = (each.start() for each in re.finditer(NAME_MARK, text))
        pieces = (text[mark - before : mark - before + length] for mark in marks for before, length in shapes)
        return "clangpass::Shape" in text or PLAIN_MARK in text or any(each in twin_names for each in pieces)

    return names_twin


def _hook_calls(text: str, item: list[Token], hooked: Mapping[str, int], bypass: str) -> Iterator[_Edit]:
    for call, (function, *_) in _calls(item, "__cudaLaunch"):
        number = hooked.get(_spelling(function).removeprefix("((char*)").removesuffix(")"))
        if number is not None:
            original = text[function[0].start : function[-1].end]
            hook = (
                "void* __twin_arguments[sizeof __args_arr / sizeof(void*) + 1];\n"
                "const clangpass_hook::Pop __cudaPopCallConfiguration = "
                f"{{{table_name(number)}, {original}, __args_arr, __args_idx, __twin_arguments}};\n"
            )
            yield call[0].start, call[0].start, hook + bypass


def _ours(code: str, stub_file: Path) -> str:
    """Macros from `-Xcompiler -D` reach this compile, and must not touch our names.

    It counts as part of the stub, which reports of coverage already have to leave out.
    """
    marker = f"\n# 1 {c_string(str(stub_file))} 3\n"
    words = sorted(word for word in set(_NAMES.findall(code)) if word and not _RESERVED.match(word))
    parts = [
        marker,
        *(f'#pragma push_macro("{word}")\n#undef {word}' for word in words),
        code,
        *(f'#pragma pop_macro("{word}")' for word in words),
        marker,  # GCC takes the stub's start for a system header, and does not warn there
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
