import shutil
from pathlib import Path

import pytest

from clangpass.tools.compiles import Compile
from clangpass.tools.harness.signatures import Declarations
from clangpass.tools.verify.building import build_probed
from clangpass.tools.verify.isolation import isolated
from ir_features.emulator.bench import device_code, open_bench

HERE = Path(__file__).parent


class Kernels:
    def __init__(self, folder):
        shutil.copy(HERE / "kernels.cu", folder)
        self._library = build_probed(Compile("kernels.cu", ["-arch=sm_90"], str(folder)), [], folder, links=True)
        self._code, self._gpu = device_code(self._library.path, None)
        entries = [each for each in self._code.program.entries if each not in self._code.originals]
        declarations = Declarations(self._library.preprocessed, self._library.standard, entries)
        signatures = (declarations.signature(self._code.program, each) for each in entries)
        self.signatures = {each.name: each for each in signatures}

    def on_bench(self, function, names):
        """For each kernel, the result of `function(bench, program, signature)`."""

        def run():
            with open_bench(self._library.path, self._gpu) as bench:
                assert all(bench.handle(self.signatures[name].entry) for name in names)
                return {name: function(bench, self._code.program, self.signatures[name]) for name in names}

        return isolated(run)


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    return Kernels(tmp_path_factory.mktemp("harness"))
