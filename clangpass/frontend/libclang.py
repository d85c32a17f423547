"""Parses a preprocessed file with libclang, and fills the gaps in its Python binding."""

import bisect
import ctypes
import os
import re
from collections import defaultdict
from functools import cached_property
from typing import Any

from clang import cindex

from clangpass.frontend import gcc_dialect, precompiled
from clangpass.frontend.lexer import closing_index
from clangpass.frontend.source import Source
from clangpass.frontend.tree import ParseError

Cursor = Any
ClangType = Any

# Plain C++ is closer to nvcc than clang's CUDA mode, which overloads on __host__ and __device__ and checks calls
# across them. The target supplies PTX's asm constraints. For SYCL, clang numbers all lambdas, as nvcc does.
_AS_NVCC = ["-x", "c++", "--target=nvptx64-nvidia-cuda", "-Xclang", "-fsycl-is-host"]
_AS_NVCC += ["-fclang-abi-compat=17"]  # nvcc mangles no constraints
# What clang compiles may count on those overloads.
_AS_CLANG = ["-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_90", "-nocudainc", "-nocudalib"]
_ARGUMENTS = ["-undef", "-nostdinc", "-w", "-ferror-limit=0", "-include", gcc_dialect.HEADER]
_LENIENCE = ["-fno-spell-checking", "-fexceptions", "-fcxx-exceptions", "-Wno-everything"]
_KEYWORDS = ["-D__noinline__=", "-D__inline_hint__=", "-D__nv_pure__="]
_CUDA_HEADER = re.compile(r"(crt/\w+|cuda_(fp|bf)[0-9]+|(vector|sm|device|math|texture|surface)_\w+|cuComplex)\.h(pp)?")
_LATE_ALIGNAS = re.compile(r"__attribute__\(\(shared\)\)\s+(alignas)\s*(?=\()")
_LAUNCH = re.compile(r"<<<(?:(?!<<<)[^;])*?>>>(?=\s*\()")
_LAMBDA_SPACES = re.compile(r"(?<=\])(?:\s*(?:\n# .*\n\s*)*__attribute__\(\((?:host|device)\)\))+(?=\s*[(<{#])")
_CLANG_BUILTIN = re.compile(r"__cuda_builtin_(\w+)_t \1;")
_C_HEADER = re.compile(r"/((math|mathcalls|std_abs|stdlib|stdio|assert)\.h|cmath)$")
MAX_BRACKETS = 256  # clang's own limit
_INSTANTIATED = ("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR", "DESTRUCTOR", "CONVERSION_FUNCTION", "VAR_DECL")
_DIALECT_BYTES = os.path.getsize(gcc_dialect.HEADER)
_INTEGER_RESULT = 1  # of CXEvalResultKind


class _Root:
    """The declarations of the text. After a precompiled header, libclang lists what it has instantiated too."""

    def __init__(self, cursor: Cursor, source: Source) -> None:
        self._cursor, self._source = cursor, source

    def get_children(self) -> list[Cursor]:
        children = self._cursor.get_children()
        return [each for each in children if not self.is_instantiation(each) and not _is_of_dialect(each)]

    def is_instantiation(self, cursor: Cursor) -> bool:
        if kind_of(cursor) not in _INSTANTIATED or template_of(cursor) is None:
            return False
        return not self._source.spelling(span(cursor)[0], cursor.location.offset).startswith("template<>")


class Unit:
    def __init__(self, source: Source, standard: str) -> None:
        self.source = source
        dialect = _AS_CLANG if source.clang_headers else _AS_NVCC
        arguments = [*dialect, *_ARGUMENTS, *_LENIENCE, *_KEYWORDS, f"-std={standard.replace('c++', 'gnu++')}"]
        text = (_with_plain_builtins if source.clang_headers else _without_late_alignas)(source)
        text, launches = _with_launches_as_calls(source, text)
        content = gcc_dialect.without_integer_packs(text).encode("latin-1")
        # In CUDA mode and C++20, Thrust after a precompiled header crashes libclang, and not silently.
        may_crash = source.clang_headers and "++2" in standard
        prefix_length = 0 if may_crash else source.runtime_header_end or 0
        self._unit, errors = precompiled.parse(content, prefix_length, arguments)
        self.root: Cursor = _Root(self._unit.cursor, source)
        self._errors = sorted([*errors, *((each, "") for each in launches)], key=lambda pair: pair[0])

    @property
    def is_too_deep(self) -> bool:
        """There the parser gives up on the rest of the file."""
        return any(message.startswith("bracket nesting level") for _, message in self._errors)

    def first_error(self, start: int, end: int) -> ParseError | None:
        index = bisect.bisect_left(self._errors, start, key=lambda pair: pair[0])
        if index < len(self._errors) and self._errors[index][0] < end:
            offset, message = self._errors[index]
            is_launch = "<<<" in self.source.text[max(offset - 2, 0) : offset + 3]
            return ParseError("it launches a kernel from the device" if is_launch else message, offset)
        return None

    def instantiations(self, template: Cursor) -> list[Cursor]:
        return self._instantiations.get(template.canonical.location.offset, [])

    @cached_property
    def _instantiations(self) -> dict[int, list[Cursor]]:
        found = defaultdict(list)
        for each in self._unit.cursor.get_children():
            template = template_of(each) if kind_of(each) in ("FUNCTION_DECL", "CXX_METHOD") else None
            if template is not None and self.root.is_instantiation(each) and each.is_definition():
                found[template.canonical.location.offset].append(each)
        return found

    def is_intrinsic(self, declaration: Cursor) -> bool:
        offset = declaration.location.offset
        file = self.source.position(offset).spelled_file
        if self.source.clang_headers and file.startswith(self.source.clang_headers):
            return True
        if self.source.toolkit and _CUDA_HEADER.fullmatch(file.removeprefix(self.source.toolkit)):
            return self.source.in_toolkit(offset)
        # Other libraries have headers of these names too, but `cuda_runtime.h` does not include them.
        return offset < (self.source.runtime_header_end or 0) and bool(_C_HEADER.search(file))


def _is_of_dialect(cursor: Cursor) -> bool:
    """Its offsets are not those of the text."""
    location = cursor.location
    return bool(location.offset < _DIALECT_BYTES and location.file and location.file.name == gcc_dialect.HEADER)


def _with_plain_builtins(source: Source) -> str:
    """clang's `threadIdx.x` calls a function, and nvcc's is a member. Offsets stay as they are."""
    return _CLANG_BUILTIN.sub(
        lambda match: f"struct {'dim3' if match[1].endswith('Dim') else 'uint3'} {match[1]};".ljust(len(match[0])),
        source.text,
        count=4,
    )


def _with_launches_as_calls(source: Source, text: str) -> tuple[str, list[int]]:
    """So that clang instantiates their kernels; and where the user's launches are. Offsets stay as they are."""
    launches = []

    def blank(match: re.Match[str]) -> str:
        if source.in_library(match.start()):
            return match[0]
        launches.extend([match.start()] * (match.re is _LAUNCH))
        return re.sub(r"[^\n]", " ", match[0])

    text = _LAUNCH.sub(blank, text)
    return text if source.clang_headers else _LAMBDA_SPACES.sub(blank, text), launches


def _without_late_alignas(source: Source) -> str:
    """nvcc takes `__shared__ alignas(16) float s[4]`, and clang does not. Offsets stay as they are."""
    parts, done = [], 0
    for match in _LATE_ALIGNAS.finditer(source.text):
        tokens = source.tokens(match.end(), source.text.find(";", match.end()))
        end = tokens[closing_index(tokens, 0)].end
        parts += [source.text[done : match.start(1)], re.sub(r"[^\n]", " ", source.text[match.start(1) : end])]
        done = end
    return "".join([*parts, source.text[done:]])


def kind_of(cursor: Cursor) -> str:
    """The binding raises on kinds that its library has but it does not list."""
    try:
        return str(cursor.kind.name)
    except ValueError:
        return "UNKNOWN_EXPR" if 100 <= cursor._kind_id < 200 else "UNKNOWN"


def type_kind_of(clang_type: ClangType) -> str:
    try:
        return str(clang_type.kind.name)
    except ValueError:
        return "UNKNOWN"


def is_expression(cursor: Cursor) -> bool:
    return bool(100 <= cursor._kind_id < 200 or kind_of(cursor) == "BUILTIN_BIT_CAST_EXPR" or cursor._kind_id == 280)


def is_statement(cursor: Cursor) -> bool:
    return bool(200 <= cursor._kind_id < 280)


def span(cursor: Cursor) -> tuple[int, int]:
    """Kept on the cursor, as the binding keeps its extent."""
    found: tuple[int, int] | None = vars(cursor).get("span")
    if found is None:
        found = cursor.span = cursor.extent.start.offset, cursor.extent.end.offset
    return found


def overloads(reference: Cursor) -> list[Cursor]:
    """What a using-declaration brings in is unexposed, but a reference at its place leads to the functions."""
    found: dict[int, list[Cursor]] = {}
    for each in _overloads(reference):
        at_place = cindex.Cursor.from_location(reference.translation_unit, each.location)
        is_used = kind_of(each) == "UNEXPOSED_DECL" and kind_of(at_place) == "OVERLOADED_DECL_REF"
        found[each.location.offset] = _overloads(at_place) if is_used else [each]
    return [each for group in found.values() for each in group]


def _overloads(reference: Cursor) -> list[Cursor]:
    library = cindex.conf.lib
    count = library.clang_getNumOverloadedDecls(reference)
    return [library.clang_getOverloadedDecl(reference, index) for index in range(count)]


def namespaces_of(scope: Cursor) -> list[str]:
    """Outermost first; an anonymous one is empty."""
    names = []
    while scope is not None and kind_of(scope) != "TRANSLATION_UNIT":
        if kind_of(scope) == "NAMESPACE":
            names.append("" if scope.is_anonymous() else scope.spelling)
        scope = scope.semantic_parent
    return names[::-1]


def template_of(declaration: Cursor) -> Cursor | None:
    return cindex.conf.lib.clang_getSpecializedCursorTemplate(declaration)


def initializer_of(variable: Cursor) -> Cursor | None:
    function = cindex.conf.lib.clang_Cursor_getVarDeclInitializer
    function.argtypes, function.restype = [cindex.Cursor], cindex.Cursor
    function.errcheck = cindex.Cursor.from_cursor_result
    return function(variable)


def integer_value(expression: Cursor) -> int | None:
    """Where clang can fold it."""
    library = cindex.conf.lib
    library.clang_Cursor_Evaluate.argtypes, library.clang_Cursor_Evaluate.restype = [cindex.Cursor], ctypes.c_void_p
    library.clang_EvalResult_getAsLongLong.restype = ctypes.c_longlong
    result = ctypes.c_void_p(library.clang_Cursor_Evaluate(expression))
    if not result:
        return None
    is_integer = library.clang_EvalResult_getKind(result) == _INTEGER_RESULT
    value = int(library.clang_EvalResult_getAsLongLong(result)) if is_integer else None
    library.clang_EvalResult_dispose(result)
    return value


def is_invalid(declaration: Cursor) -> bool:
    function = cindex.conf.lib.clang_isInvalidDeclaration
    function.argtypes, function.restype = [cindex.Cursor], ctypes.c_uint
    return bool(function(declaration))
