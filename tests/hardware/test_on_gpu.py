"""The cases, and the programs that the emulator is tested with, on a real GPU. Skipped where there is none."""

import re
import shutil

import pytest

from clangpass.records.profile import Profile
from clangpass.records.variant import Variant
from clangpass.settings.finding import PROFILE_NAME
from clangpass.tools.doctor.devices import has_gpu
from tests.catalog import ALL, HAZARDS, MORE_VARIANTS, ONLY_BUILT, header, sources
from tests.support import CLANGPASS, FLAGS, ROOT, WRAPPER, emulate, run

VARIANTS = ["thread:4", "block:4", *MORE_VARIANTS]
EMULATOR_PROGRAMS = {
    "arithmetic.cu": ["integers", "bit_operations", "floats", "conversions", "halves", "library_functions"],
    "cooperation.cu": ["warp_operations", "barriers", "atomics", "waits", "warp_synchronous"],
    "runtime.cu": ["attributes", "memory", "variables", "calls", "graphs", "host_threads"],
}


@pytest.fixture
def runner(built):
    command = [WRAPPER, "-cudart=shared", ROOT / "tests/hardware/run_picks.cpp", "-ldl", "-o", "run_picks"]
    return built("runner", lambda folder: run(command, cwd=folder, disable=1)) / "run_picks"


def build_case(name, folder, flags, variants):
    command = [WRAPPER, *flags, *header(name, "flags"), "-shared", "-Xcompiler=-fPIC,-fno-gnu-unique", *sources(name)]
    strict = int(name in HAZARDS)  # one pitfall has a twin that does not compile
    log = run([*command, "-o", folder / "forced.so"], force=";".join(variants), log=1, strict=strict).stderr
    run([*command, "-o", folder / "default.so"], strict=strict)
    made = {each for line in re.findall(r"coarsened as (.*): forced", log) for each in line.split(" and ")}
    (folder / "twins").write_text(" ".join(sorted(made)))


def run_case(runner, folder, scratch, variants, launcher):
    """One copy of the forced build for each variant, since the hook reads its pick once; then the default build."""
    copies = [shutil.copy(folder / "forced.so", scratch / f"pick{pick}.so") for pick in range(len(variants))]
    done = launcher([runner, *copies, folder / "default.so"], log=1)
    assert done.stdout.split().count("PASS") == len(variants) + 1
    return set(re.findall(r">>> ran (\S+): forced", done.stderr)), set((folder / "twins").read_text().split())


@pytest.mark.parametrize("name", [name for name in ALL if name not in ONLY_BUILT])
def test_case_passes_under_every_variant_and_by_default(
    name, gpu_flags, runner, built, on_gpu, tmp_path, record_property
):
    variants = VARIANTS if name in HAZARDS else VARIANTS[:2]
    folder = built(name, lambda folder: build_case(name, folder, gpu_flags, variants))
    ran, made = run_case(runner, folder, tmp_path, variants, on_gpu)
    record_property("twins", " ".join(sorted(ran)))
    assert made & set(VARIANTS[:2]) <= ran <= made <= {str(Variant.parse(each)) for each in variants}


@pytest.mark.parametrize("source", EMULATOR_PROGRAMS)
def test_the_gpu_meets_what_is_expected_of_the_emulator(source, gpu_flags, built, on_gpu):
    exact = ["--extended-lambda", "-fmad=false", "-Xcompiler=-ffp-contract=off", "-w"]
    command = [WRAPPER, *gpu_flags, *exact, ROOT / "tests/ir_features/emulator/programs" / source, "-o", "a"]
    folder = built(source, lambda folder: run(command, cwd=folder, disable=1))
    runs = {each: on_gpu([folder / "a", each], check=False) for each in EMULATOR_PROGRAMS[source]}
    assert {each: done.stdout for each, done in runs.items() if done.returncode} == {}


def test_tuning_measures_every_twin_and_changes_no_result(gpu_flags, built, on_gpu, tmp_path):
    command = [
        CLANGPASS,
        "tune",
        "build",
        "--",
        WRAPPER,
        *gpu_flags,
        ROOT / "tests/tools/tune/programs/relax.cu",
        "-o",
        "a",
    ]
    folder = built("tuning", lambda folder: run(command, cwd=folder))
    done = on_gpu([folder / "a", "4096", "200"], tune_dir=tmp_path / "clangpass-times")
    assert (done.stdout, done.stderr, has_gpu()) == ("PASS\n", "", True)
    run([CLANGPASS, "tune", "import"], cwd=tmp_path)
    entries = Profile.load(tmp_path / PROFILE_NAME).entries
    assert [(each.kernel.name, each.gpu.clock) for each in entries] == [
        ("add", "measured"),
        ("add_neighbours", "measured"),
    ]
    assert [(len(trial.twins), trial.launches) for each in entries.values() for trial in each.trials] == [(4, 200)] * 2


def on_emulator(command, **variables):
    return emulate(*command, gpu="sm_90", **variables)


@pytest.mark.full
def test_the_runner_gives_each_library_its_own_pick(runner, tmp_path):
    build_case("elementwise_plain", tmp_path, FLAGS, VARIANTS[:2])
    ran, made = run_case(runner, tmp_path, tmp_path, VARIANTS[:2], on_emulator)
    assert ran == made == set(VARIANTS[:2])
