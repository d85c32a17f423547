"""`thesis coarsening`, from a folder of kernels through real twins to its report."""

from contextlib import closing

import pytest

from clangpass.records.variant import FACTORS
from tests.training.studies.thesis.made_up import rows_of
from training.cli import main
from training.measure.campaign.bundle import Bundle

SAXPY = """__global__ void saxpy(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += SCALE * x[i];
}
"""


@pytest.mark.full
def test_each_form_is_built_and_timed_at_every_factor(tmp_path, capsys):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels" / "saxpy.cu").write_text(SAXPY)
    work = tmp_path / "work"
    options = ["--work", str(work), "--timing", "emulator", "--", "-DSCALE=2"]
    assert main(["thesis", "coarsening", str(tmp_path / "kernels"), *options]) == 0
    _, *sections = capsys.readouterr().out.split("\n## ")
    for section, form, suffix in zip(sections, ("loop-O0", "generator"), (",loop", ""), strict=True):
        rows = rows_of(section)
        assert "**estimated on clangpass emulator" in section
        assert rows["1D, with every thread factor"][0] == rows["1D, with every block factor"][0] == "1"
        with closing(Bundle(work / f"{form}.pyz")) as bundle:
            kernel = bundle.kernel(bundle.manifest.kernels[0])
        wanted = {f"{strategy}:{factor}{suffix}" for strategy in ("thread", "block") for factor in FACTORS[1:]}
        assert {twin.variant for twin in kernel.twins} == wanted <= set(rows)
        assert ("-O0" in kernel.assembler_flags) == (form == "loop-O0")
