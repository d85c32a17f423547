"""Stand-ins for NVIDIA's libraries, which cannot run on the emulator. Each function does nothing, and succeeds."""

import re
import subprocess
from pathlib import Path

from clangpass.support.errors import UsageError
from ir_features.elf import ElfFile

_PREFIXES = {
    **{name: name for name in ("cublasLt", "cublas", "cudnn", "cufft", "curand", "cusolver", "cusparse", "nccl")},
    "nvidia-ml": "nvml",
    "cuda": "cu[A-Z]",
}


def write_stand_ins(program: Path, folder: Path) -> list[str]:
    """For those that the program needs, under their own file names, which it returns."""
    elf, written = ElfFile(program.read_bytes()), []
    wanted = [each.name for each in elf.symbols(".dynsym") if not each.is_defined]
    for library in elf.needed_libraries():
        if prefix := _PREFIXES.get(library.removeprefix("lib").partition(".so")[0]):
            functions = (each for each in wanted if re.match(prefix, each))
            source = "".join(f"long {each}(void) {{ return 0; }}\n" for each in functions)
            linking = f"-Wl,-soname,{library},--default-symver"
            command = ["gcc", "-shared", "-fPIC", linking, "-x", "c", "-", "-o", str(folder / library)]
            done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
            if done.returncode:
                raise UsageError(f"cannot build a stand-in for {library}: {done.stderr.strip()}")
            written.append(library)
    return written
