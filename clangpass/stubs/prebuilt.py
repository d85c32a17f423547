"""The hook's code as assembly, compiled once. Compiling it anew would add a tenth to a small file's time.

It serves only where none of the host's flags could change what that code must be. Elsewhere its source is compiled.
"""

import os
import re
import subprocess
from collections.abc import Sequence

from clangpass.stubs.hooked import c_string
from clangpass.support.cache.keys import content_key, key_of
from clangpass.support.cache.store import HEADERS
from clangpass.support.toolkit import which
from runtime_hook import launch_code

_HARMLESS = re.compile(
    r"-[DUI].+|-W(?![apl],).*|-O[0-3s]?|-g[0-3]?|-std=.*|-c|-w|-m64|-pthread|-fopenmp|-fPI[CE]|-fvisibility.*"
)
_WITH_VALUE = ("-o", "-x", "-D", "-I", "-isystem")
_API = re.compile(r' "(.*)cuda_runtime_api\.h"')
_API_FILES = ("cuda_runtime_api.h", "driver_types.h", "vector_types.h")
_FLAGS = ["-S", "-O2", "-std=c++11", "-m64", "-fPIC", "-fno-exceptions", "-w", "-Dclangpass_hook=clangpass_prebuilt"]
_SOURCE = """#include <cuda_runtime_api.h>
extern "C" cudaError_t __cudaPopCallConfiguration(dim3*, dim3*, size_t*, void*);
{macros}
{code}
extern "C" bool clangpass_took_launch(void* kernel, const void* original, const void* launch, void* const* given,
                                      int count, void** arguments, cudaError_t* status) {{
  using namespace clangpass_hook;
  return took_launch(*(Kernel*)kernel, original, *(const Launch*)launch, given, count, arguments, *status);
}}
"""
_OF_THE_FILE = re.compile(r"^\t\.(file|globl)\t.*\n", re.MULTILINE)
_END = '\t.ident\t"GCC: '


def prebuilt_hook(host_command: Sequence[str], host: str, macros: str) -> str | None:
    """A top-level `asm` for the host file, whose text is `host`."""
    compiler, *words = host_command
    api = _API.search(host, host.rfind("\n", 0, host.find('cuda_runtime_api.h"')))
    if os.uname().machine != "x86_64" or not api or not _are_harmless(words):
        return None
    source = _SOURCE.format(macros=macros, code=launch_code(is_tuning=False))
    files = [which(compiler) or "", *(api[1] + name for name in _API_FILES)]
    key = key_of(source, _FLAGS, compiler, list(map(content_key, files)))
    if (text := HEADERS.get(key)) is None:
        command = [compiler, *_FLAGS, f"-I{api[1]}", "-x", "c++", "-", "-o", "-"]
        done = subprocess.run(command, input=source.encode(), capture_output=True, check=False)
        if done.returncode:
            return None
        HEADERS.put(key, text := _as_statement(os.fsdecode(done.stdout)).encode())
    return text.decode() or None


def _are_harmless(words: Sequence[str]) -> bool:
    remaining = iter(words)
    for word in remaining:
        if word in _WITH_VALUE:
            next(remaining, None)
        elif not (_HARMLESS.fullmatch(word) or word.endswith(".cudafe1.cpp")):
            return False
    return True


def _as_statement(assembly: str) -> str:
    """Its symbols become local, and its labels its own. Empty for any compiler but GCC."""
    code, end, _ = assembly.partition(_END)
    code = re.sub(r"(?<![\w.])\.L(?=[A-Z]*[0-9])", ".Lclangpass", _OF_THE_FILE.sub("", code))
    lines = [".pushsection .text", *code.splitlines(), ".popsection"]
    return "__asm__({});\n".format("\n".join(c_string(f"{line}\n") for line in lines)) if end else ""
