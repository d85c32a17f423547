"""The cases, and the programs that the emulator is tested with, on a real GPU. Skipped where there is none."""

import re
import shutil

import pytest

from benchmarks.gpu import NoGpu, gpu_architecture
from clangpass.variant import Variant
from tests.catalog import ALL, HAZARDS, MORE_VARIANTS, ONLY_BUILT, header, sources
from tests.support import FLAGS, ROOT, WRAPPER, emulate, run

VARIANTS = ["thread:4", "block:4", *MORE_VARIANTS]
EMULATOR_PROGRAMS = {
    "arithmetic.cu": ["integers", "bit_operations", "floats", "conversions", "halves", "library_functions"],
    "cooperation.cu": ["warp_operations", "barriers", "atomics", "waits", "warp_synchronous"],
    "runtime.cu": ["attributes", "memory", "variables", "calls", "graphs", "host_threads"],
}


@pytest.fixture(scope="session")
def gpu_flags():
    try:
        return [f"-arch={gpu_architecture()}", *FLAGS[1:]]
    except NoGpu as error:
        pytest.skip(f"no usable GPU: {error}")


@pytest.fixture(scope="session")
def runner(tmp_path_factory):
    program = tmp_path_factory.mktemp("runner") / "run_picks"
    run([WRAPPER, "-cudart=shared", ROOT / "tests/hardware/run_picks.cpp", "-ldl", "-o", program], disable=1)
    return program


def libraries(name, folder, flags, variants):
    """One copy of the forced build for each variant, since the hook reads its pick once; then the default build."""
    command = [WRAPPER, *flags, *header(name, "flags"), "-shared", "-Xcompiler=-fPIC,-fno-gnu-unique", *sources(name)]
    log = run([*command, "-o", folder / "forced.so"], force=";".join(variants), log=1).stderr
    run([*command, "-o", folder / "default.so"])
    copies = [shutil.copy(folder / "forced.so", folder / f"pick{pick}.so") for pick in range(len(variants))]
    built = {each for line in re.findall(r"coarsened as (.*): forced", log) for each in line.split(" and ")}
    return [*copies, folder / "default.so"], built


def twins_in(log):
    return set(re.findall(r">>> ran (\S+): forced", log))


@pytest.mark.parametrize("name", [name for name in ALL if name not in ONLY_BUILT])
def test_case_passes_under_every_variant_and_by_default(name, gpu_flags, runner, tmp_path, record_property):
    variants = VARIANTS if name in HAZARDS else VARIANTS[:2]
    exact = [] if name in HAZARDS else ["-fmad=false"]
    paths, built = libraries(name, tmp_path, [*gpu_flags, *exact], variants)
    done = run([runner, *paths], log=1, timeout=60)
    ran = twins_in(done.stderr)
    record_property("twins", " ".join(sorted(ran)))
    assert done.stdout.split().count("PASS") == len(paths)
    assert built & set(VARIANTS[:2]) <= ran <= built <= {str(Variant.parse(each)) for each in variants}


@pytest.mark.parametrize("source", EMULATOR_PROGRAMS)
def test_the_gpu_meets_what_is_expected_of_the_emulator(source, gpu_flags, tmp_path):
    exact = ["--extended-lambda", "-fmad=false", "-Xcompiler=-ffp-contract=off", "-w"]
    run([WRAPPER, *gpu_flags, *exact, ROOT / "tests/emulator/programs" / source, "-o", tmp_path / "a"], disable=1)
    runs = {each: run([tmp_path / "a", each], check=False, timeout=60) for each in EMULATOR_PROGRAMS[source]}
    assert {each: done.stdout for each, done in runs.items() if done.returncode} == {}


def test_the_runner_gives_each_library_its_own_pick(runner, tmp_path):
    paths, built = libraries("elementwise_plain", tmp_path, FLAGS, VARIANTS[:2])
    done = emulate(runner, *map(str, paths), log=1, gpu="sm_90")
    assert (twins_in(done.stderr), done.stdout.split().count("PASS")) == (built, 3)
    assert built == set(VARIANTS[:2])
