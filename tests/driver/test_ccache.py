"""ccache stacks with the wrapper, and never gives an object that other settings made."""

import re

import pytest

from tests.constant_model import export_constant
from tests.driver.programs import KERNEL, write
from tests.driver.tools import needs
from tests.support import CLANGPASS, WRAPPER, run

pytestmark = needs("ccache")
SOURCE = KERNEL + '#ifndef __CUDA_ARCH__\nconst char* edition = "edition 1";\n#endif\n'


@pytest.mark.parametrize(
    ("command", "variables", "hits"),
    [
        ([CLANGPASS, "ccache", "nvcc"], {}, 1),
        (["ccache", WRAPPER], {}, 1),
        (["ccache", "nvcc"], {"CCACHE_PREFIX": CLANGPASS}, 0),
        pytest.param(["ccache", WRAPPER], {"CCACHE_DEPEND": 1}, 0, marks=pytest.mark.full),
        pytest.param(["ccache", WRAPPER], {"CCACHE_SLOPPINESS": "time_macros"}, 0, marks=pytest.mark.full),
    ],
)
def test_hits_only_where_nothing_has_changed(command, variables, hits, tmp_path):
    sloppiness = f"include_file_ctime,include_file_mtime,{variables.get('CCACHE_SLOPPINESS', '')}"
    variables = variables | {"CCACHE_DIR": tmp_path / "ccache", "CCACHE_SLOPPINESS": sloppiness}

    def build():
        done = run([*command, "-arch=sm_90", "-MD", "-c", "a.cu", "-o", "a.o"], cwd=tmp_path, **variables)
        assert done.stderr == ""
        return sorted(
            set(re.findall(rb"twice_clangpass_(block[0-9])|edition ([0-9])", (tmp_path / "a.o").read_bytes()))
        )

    export_constant(tmp_path / "model.onnx", {"block:2": 1.5})
    write(tmp_path, {"a.cu": SOURCE, "clangpass.toml": 'model = "model.onnx"'})
    assert build() == build() == [(b"", b"1"), (b"block2", b"")]
    export_constant(tmp_path / "model.onnx", {"block:4": 1.5})
    assert build() == [(b"", b"1"), (b"block4", b"")]
    write(tmp_path, {"a.cu": SOURCE.replace("edition 1", "edition 2")})
    assert build() == [(b"", b"2"), (b"block4", b"")]
    counts = run(["ccache", "--print-stats"], **variables).stdout
    assert sum(map(int, re.findall(r"(?:direct|preprocessed)_cache_hit\t([0-9]+)", counts))) == hits
