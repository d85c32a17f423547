"""Builds a kernel of benchmarks/kernels as programs that make its full-size launch once."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.compiler import KERNELS, OPTIMISATION, run_clangpass
from benchmarks.variants import usual_variants

_MAIN = Path(__file__).with_name("one_launch.cpp")
_PLAIN = {"CLANGPASS_EMULATE": "1", "CLANGPASS_DISABLE": "1"}


def build_programs(source: Path, sm: int, folder: Path) -> tuple[Path, Path]:
    """The default build, and the one with every candidate."""
    flags, main = _flags(sm), _main(sm, folder)
    forced = ";".join(str(each) for each in usual_variants(source) if not each.layout)
    programs = folder / source.stem, folder / f"{source.stem}.candidates"
    for program, force in zip(programs, ("", forced), strict=True):
        run_clangpass(
            [*flags, str(source), str(main), "-o", str(program)], CLANGPASS_EMULATE="1", CLANGPASS_FORCE=force
        )
    return programs


def build_experts(source: Path, sm: int, folder: Path) -> Iterator[Path]:
    """Each launches the original, and then one expert's twin."""
    for expert in sorted((source.parent / "expert").glob(f"{source.stem}.*.cu")):
        program, renamed = folder / expert.stem, folder / "expert.o"
        run_clangpass([*_flags(sm), "-Ddescribe=describe_expert", "-c", str(expert), "-o", str(renamed)], **_PLAIN)
        run_clangpass([*_flags(sm), str(source), str(renamed), str(_main(sm, folder)), "-o", str(program)], **_PLAIN)
        yield program


def _flags(sm: int) -> list[str]:
    return ["nvcc", *OPTIMISATION, f"-arch=sm_{sm}", f"-I{KERNELS}"]


def _main(sm: int, folder: Path) -> Path:
    if not (main := folder / "main.o").exists():
        run_clangpass([*_flags(sm), "-c", str(_MAIN), "-o", str(main)])
    return main
