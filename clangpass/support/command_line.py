"""Reads an nvcc command line. The words themselves are passed on as they came."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clangpass.support.nvcc_options import OPTIONS, Option, Role

FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
MAX_OPTIONS_FILE_DEPTH = 15
OTHER_LAYOUT = re.compile(
    r"(?<![\w/-])-(?:f(?:short-enums|short-wchar|pack-struct|unsigned-char|no-signed-char)|mms-bitfields|mlong-double)"
)
"""Under these, sizes and constants are not as libclang folds them, and proofs of alignment would not hold."""
_BY_NAME = {name: option for option in OPTIONS for name in (option.long, option.short)}
_UNKNOWN = Option("", "")
_SETTINGS_SUFFIXES = (".toml", ".json", ".onnx")
_STANDARDS = ("c++11", "c++14", "c++17", "c++20")


class Unreadable(Exception):
    """nvcc will have its own message for it."""


class Argument(NamedTuple):
    words: tuple[str, ...]
    option: Option | None
    """None for an input file."""
    value: str = ""
    is_in_file: bool = False

    @property
    def role(self) -> Role:
        return self.option.role if self.option else Role.NONE


def split_arguments(words: Sequence[str], *, is_in_file: bool = False) -> Iterator[Argument]:
    remaining = iter(words)
    for word in remaining:
        name, equals, value = word.partition("=")
        option = _BY_NAME.get(name)
        if not word.startswith("-") or word == "-":
            yield Argument((word,), None, word, is_in_file)
        elif option and option.takes_value and not equals:
            following = next(remaining, None)
            yield Argument((word,) if following is None else (word, following), option, following or "", is_in_file)
        elif option:
            yield Argument((word,), option, value, is_in_file)
        elif (letter := _BY_NAME.get(word[:2])) and letter.takes_value:
            yield Argument((word,), letter, word[2:], is_in_file)
        else:
            yield Argument((word,), _UNKNOWN, "", is_in_file)


def without(words: Sequence[str], *roles: Role) -> list[str]:
    return [word for argument in split_arguments(words) if argument.role not in roles for word in argument.words]


def without_settings_files(words: Sequence[str]) -> list[str]:
    """We add them to depfiles, and so to make's `$^`. There they follow a source, which no option's value does."""
    pairs = zip(["-", *words], words, strict=False)
    return [word for before, word in pairs if "-" in (before[:1], word[:1]) or not word.endswith(_SETTINGS_SUFFIXES)]


class CommandLine:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        before, after = (_split_text(os.environ.get(variable, "")) for variable in FLAG_VARIABLES)
        self.arguments = list(_expand(split_arguments([*before, *words, *after]), depth=0))

    def values(self, role: Role) -> list[str]:
        return [argument.value for argument in self.arguments if argument.role is role]

    def last(self, role: Role) -> str | None:
        return next(reversed(self.values(role)), None)

    def value_of(self, name: str) -> str | None:
        """The option's last. Empty for a flag, and None if it is not given."""
        return next((each.value for each in reversed(self.arguments) if each.option is _BY_NAME[name]), None)

    @property
    def standard(self) -> str:
        return self.last(Role.STANDARD) or "c++17"

    @property
    def host_compiler(self) -> str | None:
        return self.last(Role.HOST_COMPILER) or os.environ.get("NVCC_CCBIN") or None

    @property
    def sources(self) -> list[str]:
        """The inputs that are compiled as CUDA."""
        inputs = [argument.value for argument in self.arguments if argument.option is None]
        language = self.last(Role.LANGUAGE)
        return [name for name in inputs if language == "cu" or (language is None and name.endswith(".cu"))]

    @property
    def compiles_cuda(self) -> bool:
        return bool(self.sources) and not self.values(Role.OTHER_JOB)

    @property
    def only_preprocesses(self) -> bool:
        return self.value_of("-E") is not None

    @property
    def lists_dependencies(self) -> bool:
        """Of CUDA sources, and does nothing else."""
        return bool(self.sources) and any(self.value_of(each) is not None for each in ("-M", "-MM"))

    @property
    def obstacle(self) -> str | None:
        """Why the kernels of this command must be left alone."""
        for argument in self.arguments:
            is_lto = argument.role in (Role.ARCHITECTURE, Role.CODE, Role.GENERATE_CODE) and "lto_" in argument.value
            if argument.role is Role.KEEPS_KERNELS or is_lto:
                return f"the build uses {' '.join(argument.words)}"
            if found := OTHER_LAYOUT.search(" ".join(argument.words)):
                return f"the build uses {found[0]}"
            if argument.role is Role.HOST_COMPILER and argument.is_in_file:
                return "an options file names the host compiler"
        if self.standard not in _STANDARDS:
            return f"the build uses -std={self.standard}"
        if obstacle := source_obstacle(self.sources):
            return obstacle
        if len({os.path.splitext(os.path.basename(name))[0] for name in self.sources}) < len(self.sources):
            return "two sources have the same name"
        return None

    @property
    def targets(self) -> list[str]:
        """The GPUs that the command names, such as `sm_90`, `compute_80` or `native`."""
        listed = self.values(Role.CODE) or self.values(Role.ARCHITECTURE)[-1:]
        listed += [re.sub(r"arch=\w+|code=", "", value) for value in self.values(Role.GENERATE_CODE)]
        return [name for text in listed for name in re.findall(r"[\w-]+", text)]

    def embedded(self, compiled: Sequence[int]) -> list[str]:
        """Its targets with nvcc's shorthands spelt out. `compiled` are the architectures that nvcc made of them."""
        codes = self.targets
        short = "" if self.values(Role.CODE) else self.last(Role.ARCHITECTURE) or ""
        if short.startswith("sm_"):
            codes.append(f"compute_{short[3:].rstrip('af')}")
        elif short and not short.startswith("compute_"):
            codes += [f"sm_{each}" for each in compiled] + [f"compute_{max(compiled)}"] * (short != "native")
        return codes

    @property
    def assembler_options(self) -> list[str]:
        """What nvcc would hand to ptxas that bears on registers."""
        words = []
        for argument in (each for each in self.arguments if each.option):
            if argument.option is _BY_NAME["-Xptxas"]:
                words += argument.value.replace(",", " ").split()
            elif argument.option is _BY_NAME["-maxrregcount"]:
                words.append(f"-maxrregcount={argument.value}")
            elif argument.option is _BY_NAME["-dc"] or (
                argument.option is _BY_NAME["-rdc"] and argument.value == "true"
            ):
                words.append("--compile-only")
        return words


def source_obstacle(sources: Sequence[str]) -> str | None:
    """A failed attempt is run again, and a pipe can be read only once."""
    are_regular = all(os.path.isfile(name) and not name.startswith("/dev/std") for name in sources)
    return None if are_regular else "a source is not a regular file"


def read_options(name: str, kind: str, depth: int) -> str:
    """`kind` is what the compiler calls such a file, and `depth` how many others lead to it."""
    if depth >= MAX_OPTIONS_FILE_DEPTH:
        raise Unreadable(f"{kind}s are nested too deeply")
    if not os.path.isfile(name):
        raise Unreadable(f"the {kind} {name} is not a regular file")
    try:
        with open(name, "rb") as file:
            return os.fsdecode(file.read())
    except OSError as error:
        raise Unreadable(str(error)) from None


def _expand(arguments: Iterator[Argument], depth: int) -> Iterator[Argument]:
    for argument in arguments:
        yield argument
        for name in argument.value.split(",") if argument.role is Role.OPTIONS_FILE else ():
            words = _split_text(read_options(name, "options file", depth))
            yield from _expand(split_arguments(words, is_in_file=True), depth + 1)


def _split_text(text: str) -> list[str]:
    if not text:
        return []
    import shlex  # kept out of every start-up

    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.quotes = True, "", '"'
    try:
        return list(lexer)
    except ValueError as error:
        raise Unreadable(f"cannot split the options: {error}") from None
