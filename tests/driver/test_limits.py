"""Past a limit, kernels are left alone with a reason, and the build goes on."""

import cProfile
import pstats

import pytest

from clangpass.frontend import kernels
from clangpass.frontend.source import Source
from clangpass.pipeline.plan import Job
from clangpass.pipeline.remembering import Memo
from clangpass.pipeline.stages import run_plan
from clangpass.records.variant import Variant
from clangpass.settings.environment import Settings
from tests.driver.programs import KERNEL, compiled, write
from tests.support import WRAPPER, run

HEADS = """__global__ void declared(int*);
template <class T> static __global__ void __launch_bounds__(256) generic(T* p, void (*f)(int)) {}
template <> __global__ void generic<int>(int* p, void (*f)(int)) {}
"""


def preprocessed(folder, text):
    run(["nvcc", "-E", "-arch=sm_90", "a.cu", "-o", "a.ii"], cwd=write(folder, {"a.cu": text}))
    return Source.read(folder / "a.ii", 90)


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_FILE_BYTES", "MiB after preprocessing"), ("MAX_KERNELS", "kernels")]
)
def test_a_file_past_a_limit_is_not_parsed(limit, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(kernels, limit, 3)
    monkeypatch.setattr(kernels, "Unit", None)
    found = kernels.find_kernels(preprocessed(tmp_path, HEADS + KERNEL), "c++17")
    assert [(each.name, each.position.line) for each in found] == [("generic", 2), ("generic", 3), ("twice", 4)]
    assert all(each.code == "too-large" and each.detail.endswith(cause) for each in found)


@pytest.mark.parametrize(("depth", "verdict"), [(250, "block:4"), (300, "too-large")])
def test_deep_brackets_anywhere_in_the_file(depth, verdict, tmp_path):
    write(tmp_path, {"a.cu": f"int deep = {'(' * depth}1{')' * depth};\n{KERNEL}"})
    assert compiled(tmp_path, "a.cu", force="block:4") == {"twice": verdict}


def chain(step, length):
    steps = "".join(f"const unsigned a{k + 1} = {step.format(k=k)};\n" for k in range(length))
    store = f"p[threadIdx.x + a{length} % 4] = 1;"
    return f"__global__ void chain(int* p) {{ const unsigned a0 = 1664525;\n{steps} {store} }}\n"


def test_a_long_chain_of_variables_costs_no_other_kernel_its_twin(tmp_path):
    write(tmp_path, {"a.cu": chain("a{k} * 3 + 1", 1000) + KERNEL})
    assert compiled(tmp_path, "a.cu", force="thread:2") == {"chain": "thread:2", "twice": "thread:2"}
    chosen = compiled(tmp_path, "a.cu")
    assert chosen["chain"] == "too-large" and ":" in chosen["twice"]


def test_repeated_squaring_is_not_worked_out(tmp_path):
    write(tmp_path, {"a.cu": chain("a{k} * a{k}", 40)})
    assert compiled(tmp_path, "a.cu", force="thread:2") == {"chain": "thread:2"}


def test_a_hang_is_ended_and_the_originals_are_built(tmp_path):
    write(tmp_path, {"a.cu": KERNEL, "clang/__init__.py": "import ctypes; ctypes.PyDLL(None).sleep(600)"})
    done = run([WRAPPER, "-c", "a.cu"], cwd=tmp_path, strict=0, PYTHONPATH=tmp_path, CLANGPASS_TIMEOUT=1, timeout=100)
    assert done.stderr == "clangpass: warning: a.cu: building the original kernels: the analysis took too long\n"
    assert (tmp_path / "a.o").exists()


def test_ten_times_the_kernels_take_at_most_ten_times_the_calls(tmp_path):
    def calls(count):
        helper = "__device__ int at{0}() {{ return blockIdx.x * blockDim.x + threadIdx.x; }}\n"
        text = "".join(
            (helper + "__global__ void k{0}(int* p) {{ p[at{0}()] += {0}; }}\n").format(i) for i in range(count)
        )
        job, source, profile = (
            Job(Settings((Variant(block=(2, 1)),)), "c++17", frozenset(), "a.cu", lambda _: None, Memo("a.cu")),
            preprocessed(tmp_path, text),
            cProfile.Profile(),
        )
        assert len(profile.runcall(run_plan, job, source, tmp_path / "a.ii", ())[1].edited) >= count
        return pstats.Stats(profile).total_calls

    calls(1)
    assert calls(100) <= 10 * calls(10)


@pytest.mark.parametrize("where", ["toolkit", "project"])
def test_the_kernels_of_thrust_and_cub_are_left_alone(where, tmp_path):
    own = {"lib/cub/version.cuh": "", "lib/cub/k.cuh": "#include <cub/version.cuh>\n" + KERNEL.replace("twice", "cubs")}
    files, header = (own, "cub/k.cuh") if where == "project" else ({}, "cub/util_device.cuh")
    write(tmp_path, {"a.cu": f"#include <{header}>\n{KERNEL}", **files})
    assert compiled(tmp_path, "-Ilib", "a.cu", force="block:4") == {"twice": "block:4"}


@pytest.mark.parametrize("arguments", [["--version"], ["a.o", "-o", "a.out", "--dryrun"]])
def test_a_command_that_compiles_nothing_imports_next_to_nothing(arguments):
    imports = run([WRAPPER, *arguments], PYTHONPROFILEIMPORTTIME=1).stderr
    assert "clangpass.driver.wrapper" in imports
    assert not [name for name in ("dataclasses", "subprocess", "clangpass.settings") if f" {name}\n" in imports]
