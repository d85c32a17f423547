"""Compiles a preprocessed file to PTX as nvcc would have without twins."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from itertools import takewhile
from pathlib import Path

from clangpass.pipeline.files import base_of, module_id_of
from clangpass.support.command_line import CommandLine, split_arguments
from clangpass.support.errors import UsageError
from clangpass.support.toolkit import environment_for

_OUTPUTS = ("--gen_c_file_name", "--stub_file_name", "--gen_device_file_name", "--module_id_file_name", "-o", "-olto")
_SETTING = re.compile(r"^#\$ (\w+)=(.*)$", re.MULTILINE)
_CICC = re.compile(r'^#\$ ("[^"]*cicc"|\S*cicc) .*$', re.MULTILINE)


def plain_ptx(nvcc: str, command: CommandLine, preprocessed: Path, content: bytes) -> str:
    """`content` is what `preprocessed` held before the twins went in."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {**environment_for(nvcc), "TMPDIR": folder}
        arguments = split_arguments(command.words)
        untimed = [
            word for each in arguments if not (each.option and each.option.long == "--time") for word in each.words
        ]
        dry = subprocess.run([nvcc, "--dryrun", *untimed], capture_output=True, env=environment, check=False)
        listed = os.fsdecode(dry.stderr)
        environment |= dict(_SETTING.findall(listed))
        lines = (
            shlex.split(each[0].replace("$CICC_PATH", environment.get("CICC_PATH", "")))[1:]
            for each in _CICC.finditer(listed)
        )
        words = next((each for each in lines if _input_of(each, base_of(preprocessed))), None)
        if words is None:
            raise UsageError("nvcc --dryrun does not show how the device code is compiled")
        own = {name: os.path.join(folder, name.lstrip("-")) for name in _OUTPUTS}
        source = Path(folder, preprocessed.name)
        source.write_bytes(content)
        words[_input_of(words, base_of(preprocessed))] = str(source)
        words = list(takewhile(">".__ne__, words))  # with --threads, the output is redirected
        words = [own.get(before, word) for before, word in zip(["", *words], words, strict=False)]
        # The names of what has internal linkage come from this file.
        if made := module_id_of(preprocessed):
            shutil.copyfile(made, own["--module_id_file_name"])
            words = [each for each in words if each != "--gen_module_id_file"]
        done = subprocess.run(words, capture_output=True, env=environment, check=False)
        if done.returncode:
            raise UsageError(f"the device code does not compile without twins: {os.fsdecode(done.stderr).strip()}")
        return Path(own["-o"]).read_text(encoding="latin-1")


def _input_of(words: list[str], base: str) -> int:
    """Its place, or 0."""
    return next(
        (place for place, word in enumerate(words) if word.endswith(".cpp1.ii") and base_of(Path(word)) == base), 0
    )
