"""Puts many kernels into one program, which launches those that its arguments name."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from training.kernels.generator.kernel import Argument, Array, GeneratedKernel, Shape

HARNESS = Path(__file__).with_name("harness.cuh")


class Launch(NamedTuple):
    position: int  # of the kernel in its program
    threads: Shape
    block: Shape
    halved: frozenset[int] = frozenset()  # the places of integer arguments

    @property
    def argument(self) -> str:
        (width, height), (block_x, block_y) = self.threads, self.block
        halved = sum(1 << each for each in self.halved)
        return f"{self.position} {width // block_x} {height // block_y} {block_x} {block_y} {halved}"


def program_source(kernels: Sequence[GeneratedKernel]) -> str:
    launchers = ", ".join(f"scope{position}::launch" for position in range(len(kernels)))
    return "\n".join(
        [
            *includes(kernels),
            f'#include "{HARNESS.name}"\n',
            *(scope(position, kernel, _launcher(kernel)) for position, kernel in enumerate(kernels)),
            "int main(int argc, char** argv) {",
            f"  void (*const kernels[])(dim3, dim3) = {{{launchers}}};",
            "  return run_launches(argc, argv, kernels);",
            "}\n",
        ]
    )


def includes(kernels: Sequence[GeneratedKernel]) -> list[str]:
    # The header alone takes as long to compile as dozens of kernels.
    return ["#include <cuda_fp16.h>"] if any("__half" in kernel.definition for kernel in kernels) else []


def scope(position: int, kernel: GeneratedKernel, launcher: str) -> str:
    parts = [f"namespace scope{position} {{", kernel.declarations, kernel.definition, launcher, "}\n"]
    return "\n".join(filter(None, parts))


def _launcher(kernel: GeneratedKernel) -> str:
    arguments = ", ".join(
        f"size_at({place}, {each})" if str(each).isdecimal() else _expression(each)
        for place, each in enumerate(kernel.arguments)
    )
    launch = f"{kernel.name}{kernel.template_arguments}<<<grid, block, {kernel.shared_bytes}>>>({arguments});"
    return f"static void launch(dim3 grid, dim3 block) {{\n  {launch}\n}}"


def _expression(argument: Argument) -> str:
    if not isinstance(argument, Array):
        return str(argument)
    cast = f"({argument.record}*)" if argument.record else ""
    sizes = f"{argument.length}, {argument.limit}" if argument.limit else str(argument.length)
    return f"{cast}Buffer<{argument.element}>().{argument.contents}({sizes})"
