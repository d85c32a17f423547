"""Builds the timer, and libraries of kernels with every candidate as a twin."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ir_features.emulator.toolkit import find_toolkit
from training.kernels.compiler import compile_file
from training.kernels.generator.kernel import Array, GeneratedKernel
from training.kernels.generator.program import includes, scope
from training.measure.generated.plan import candidates_for

_TIMER = Path(__file__).with_name("timer") / "main.cu"
_PARAMETERS = "dim3 grid, dim3 block, cudaStream_t stream, const unsigned long long* words"
# A timer that waits for a core leaves the GPU idle.
_LOW_PRIORITY = ("nice", "-n", "15")


@dataclass(frozen=True)
class Builder:
    folder: Path

    @cached_property
    def _runtime_flags(self) -> list[str]:
        """The timer and the libraries share one runtime, and so their streams."""
        runtime = find_toolkit().runtime
        return ["-cudart=none", f"-L{runtime.parent}", f"-l:{runtime.name}", f"-Xlinker=-rpath,{runtime.parent}"]

    def timer(self) -> Path:
        """For the oldest architecture and as PTX, since only the timer can tell which GPU there is."""
        program = self.folder / "timer"
        flags = ["-O1", "-std=c++17", "-ldl", "-lpthread", *self._runtime_flags]
        compile_file(_TIMER, program, flags, {"CLANGPASS_DISABLE": "1"})
        return program

    def library(self, kernels: Sequence[GeneratedKernel], sm: int, *, fuses: bool = True) -> Path:
        """The kernels are all 1D or all 2D. Unless it `fuses` multiply-adds, twins must match to the last bit."""
        source = self.folder / f"{kernels[0].name}{'' if fuses else '-unfused'}.cu"
        source.write_text(_library_source(kernels))
        flags = [f"-arch=sm_{sm}", f"-fmad={str(fuses).lower()}", "-shared", "-Xcompiler=-fPIC,-fvisibility=hidden"]
        settings = {"CLANGPASS_FORCE": ";".join(candidates_for(kernels[0].is_2d)), "CLANGPASS_STRICT": "1"}
        compile_file(source, source.with_suffix(".so"), [*flags, *self._runtime_flags], settings, _LOW_PRIORITY)
        return source.with_suffix(".so")


def _library_source(kernels: Sequence[GeneratedKernel]) -> str:
    launchers = ", ".join(f"scope{position}::launch" for position in range(len(kernels)))
    return "\n".join(
        [
            *includes(kernels),
            *(scope(position, kernel, _launcher(kernel)) for position, kernel in enumerate(kernels)),
            'extern "C" __attribute__((visibility("default")))',
            f"void launch_kernel(unsigned position, {_PARAMETERS}) {{",
            f"  void (*const kernels[])({_PARAMETERS}) = {{{launchers}}};",
            "  kernels[position](grid, block, stream, words);",
            "}\n",
        ]
    )


def _launcher(kernel: GeneratedKernel) -> str:
    arguments = []
    for position, argument in enumerate(kernel.arguments):
        cast = f"({argument.record or argument.element}*)" if isinstance(argument, Array) else ""
        arguments.append(argument if isinstance(argument, str) else f"{cast}words[{position}]")
    configuration = f"grid, block, {kernel.shared_bytes}, stream"
    launch = f"{kernel.name}{kernel.template_arguments}<<<{configuration}>>>({', '.join(arguments)});"
    return f"static void launch({_PARAMETERS}) {{\n  {launch}\n}}"
