"""A stand-in host compiler, given to nvcc as `-ccbin`.

nvcc calls it to preprocess for each architecture and, last, to compile the host code. At those calls it waits for the
worker to edit nvcc's files. It is a shell script because it runs many times.

Nothing is ever written to the pipe `alive`. It ends when the wrapper and the worker have, and so must the shim's wait.
Pipes are opened for reading and writing at once, which never blocks.
"""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clangpass.driver.ancestors import is_recorded
from clangpass.support.command_line import FLAG_VARIABLES, CommandLine, without
from clangpass.support.nvcc_options import Role

_SCRIPT = """#!/bin/sh
stage= previous= architectures= target=0
for word; do
  case $previous:$word in
    -o:*.cpp1.ii) stage=preprocessed file=$word ;;
    -o:*) ;;
    *.cudafe1.cpp) stage=host file=$word ;;
    *:-D__CUDA_ARCH_LIST__=*) architectures=${{word#*=}} ;;
    *:-D__CUDA_ARCH__=*) target=${{word#*=}} ;;
  esac
  previous=$word
done
[ -n "$stage" ] || exec {compiler} "$@"
[ $stage = host ] || {compiler} "$@" || exit
call={folder}/call.$$
printf '%s\\0' $stage "$target" "$architectures" "$file" {compiler} "$@" > "$call" && mkfifo "$call.reply" || exit
reply=
{{
  {{ read -r reply <&8; echo failed >&9; }} &
  echo $$ 1<> {folder}/calls && read -r reply <&9
  kill -9 $!
  wait $!
}} 9<> {folder}/alive 8< {folder}/alive 9<> "$call.reply" 2> /dev/null
[ "$reply" = done ] || exit 1
[ $stage = preprocessed ] || exec {compiler} "$@"
"""
_REDEFINED = re.compile(rb"nvcc warning : incompatible redefinition for option 'compiler-bindir'.*\n")
_OPTION_IN_TEXT = re.compile(r'(?<!\S)(-ccbin|--compiler-bindir)(=|\s+)("[^"]*"|\S)+')


@dataclass(frozen=True)
class Call:
    is_host_compile: bool
    target: int
    """The one of `architectures` that the file is for."""
    architectures: list[int]
    file: Path
    command: list[str]
    """The host compiler's."""
    reply_pipe: Path

    def answer(self, *, is_done: bool) -> None:
        self.reply_pipe.write_text("done\n" if is_done else "failed\n")
        self.reply_pipe.unlink()


class Shim:
    def __init__(self, folder: Path, command: CommandLine) -> None:
        self._folder, self._command = folder, command
        self._binaries = folder / "bin"
        self._binaries.mkdir()
        self._calls, self._alive = (_open_pipe(folder / name) for name in ("calls", "alive"))
        host = command.host_compiler
        is_folder = host is None or os.path.isdir(host)
        self._real_folder = (host or "") if is_folder else os.path.dirname(host or "")
        names = ["gcc", "g++"] if is_folder else [os.path.basename(host or "")]
        for name in names:
            compiler = shlex.quote(os.path.join(self._real_folder, name))
            script = self._binaries / name
            script.write_bytes(os.fsencode(_SCRIPT.format(compiler=compiler, folder=shlex.quote(str(folder)))))
            script.chmod(0o700)
        self._ccbin = self._binaries if is_folder else self._binaries / names[0]
        # A recorded command must not name our folder. nvcc's variables can, if it has no space: they have no quoting.
        self._is_unseen = is_recorded() and len(str(self._ccbin).split()) == 1

    def close(self) -> None:
        os.close(self._calls)
        os.close(self._alive)

    @property
    def words(self) -> list[str]:
        if self._is_unseen:
            return self._command.words
        return ["-ccbin", str(self._ccbin), *without(self._command.words, Role.HOST_COMPILER)]

    @property
    def environment(self) -> dict[str, str]:
        flags = {name: _OPTION_IN_TEXT.sub("", os.environ[name]) for name in FLAG_VARIABLES if name in os.environ}
        if self._is_unseen:
            flags[FLAG_VARIABLES[-1]] = f"{flags.get(FLAG_VARIABLES[-1], '')} -ccbin {self._ccbin}"
        return flags

    def calls(self) -> Iterator[Call]:
        with open(self._calls) as pipe:
            for line in pipe:
                request = self._folder / f"call.{line.strip()}"
                stage, target, architectures, file, *command = os.fsdecode(request.read_bytes()).split("\0")[:-1]
                numbers = [int(each) // 10 for each in re.findall("[0-9]+", architectures)]
                reply_pipe = request.with_name(f"{request.name}.reply")
                yield Call(stage == "host", int(target) // 10, numbers, Path(file), command, reply_pipe)

    def hide_in(self, output: bytes) -> bytes:
        """`nvcc -v` shows the host compiler, and CMake reads it there."""
        output = _REDEFINED.sub(b"", output) if self._is_unseen else output
        real = f'"{self._real_folder}"/' if self._real_folder else ""
        return output.replace(os.fsencode(f'"{self._binaries}"/'), os.fsencode(real))


def _open_pipe(path: Path) -> int:
    """For writing too, which keeps it from ending while this process or a fork of it lives."""
    os.mkfifo(path)
    return os.open(path, os.O_RDWR)
