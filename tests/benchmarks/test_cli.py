"""`python -m benchmarks`: bad input, and the choice between a GPU and the emulator."""

import pytest

from benchmarks import cli
from benchmarks.compiler import KERNELS
from benchmarks.variants import LOOP_FORMS, usual_variants
from predictor.candidates import CANDIDATES, factors_of


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sort"], "'sort' is neither a .cu file nor one of launch, add_half, "),
        (["--variant", "block:3"], "factors are 1, 2, 4, 8 and 16"),
        (["--variant", "block:1"], "has no factor above 1"),
    ],
)
def test_bad_input_is_refused_before_the_build(arguments, cause, tmp_path, capsys):
    assert cli.main([*arguments, "--folder", str(tmp_path / "bench")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "bench").exists()


def test_with_a_gpu_it_builds_for_that_gpu_and_runs_the_folder(tmp_path, monkeypatch, capfd):
    def build_folder(folder, variants, architectures, jobs, for_counts):
        (folder / "bench").write_text(f'#!/bin/sh\necho {architectures[0]} {for_counts} "$@"\nexit 1\n')
        (folder / "bench").chmod(0o755)

    monkeypatch.setattr(cli, "gpu_architecture", lambda: "sm_86")
    monkeypatch.setattr(cli, "build_folder", build_folder)
    assert cli.main(["--folder", str(tmp_path), "--repeats", "3", "--time-limit", "60"]) == 1
    assert capfd.readouterr().out == "sm_86 False --repeats 3 --time-limit 60\n"


def test_y_factors_are_built_only_for_kernels_with_a_y_index():
    flat = [name for name in CANDIDATES if not factors_of(name).coarsens_y]
    assert list(map(str, usual_variants(KERNELS / "saxpy.cu"))) == [*flat, *LOOP_FORMS]
    assert list(map(str, usual_variants(KERNELS / "stencil.cu"))) == [*CANDIDATES, *LOOP_FORMS]
