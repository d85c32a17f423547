"""`tune` on a mock runtime whose clock is noisy and drifts, and in which `block:2` alone may gain."""

import json
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from clangpass.tools.tune.times import read_times
from tests.runtime_hook.logs import outcomes_in
from tests.support import CLANGPASS, run

pytestmark = pytest.mark.xdist_group("scripted")


def entries(folder):
    return json.loads((folder / "clangpass-profile.json").read_text())["entries"]


def launches(folder):
    return sum(trial["launches"] for entry in entries(folder) for trial in entry["trials"])


@pytest.mark.parametrize("settings", ["", "variation=1", "variation=1 launches=30"])
def test_a_gain_of_five_percent_is_found(scripted, tmp_path, settings):
    done = scripted.tune(tmp_path, f"gain=1.05 {settings}")
    (entry,) = entries(tmp_path)
    assert (entry["use"], entry["clock"]) == ("block:2", "estimated")
    assert 1.02 < entry["speedup"] < 1.09
    assert "estimated speedup" in done.stdout
    assert "easured" not in done.stdout
    assert [each.name for each in tmp_path.iterdir()] == ["clangpass-profile.json"]


@pytest.mark.parametrize("settings", ["", "variation=1"])
def test_the_original_stays_when_all_variants_are_equal(scripted, tmp_path, settings):
    done = scripted.tune(tmp_path, settings)
    assert [(each["use"], each["speedup"]) for each in entries(tmp_path)] == [("original", None)]
    assert "no twin gains" in done.stdout


def test_a_program_with_one_launch_is_run_again_and_too_few_runs_decide_nothing(scripted, tmp_path):
    done = scripted.tune(tmp_path, "gain=2 launches=1", "--runs", "7")
    assert "run 7: 7 launches timed; 1 of 1 comparisons need more" in done.stderr
    assert "too few launches" in done.stdout
    assert entries(tmp_path)[0]["use"] is None


def test_each_variant_has_each_launch_once_in_a_rotation_of_runs(scripted, tmp_path):
    for _ in range(5):
        scripted.run(tmp_path, "launches=20")
    runs = [series for path in tmp_path.iterdir() for series in read_times(path)]
    assert sorted(each.run for each in runs) == [0, 1, 2, 3, 4]
    assert len({(sample.launch, sample.variant) for each in runs for sample in each.samples}) == 100
    rounds = {tuple(sample.variant for sample in runs[0].samples[start : start + 5]) for start in range(0, 20, 5)}
    assert len(rounds) > 1
    assert {len(set(each)) for each in rounds} == {5}


def test_a_long_run_is_sampled_to_its_end(scripted, tmp_path):
    scripted.run(tmp_path, "launches=50000")
    ((series,),) = map(read_times, tmp_path.iterdir())
    assert len(series.samples) < 1600
    assert series.samples[-1].launch > 48000


@pytest.mark.parametrize(
    ("settings", "calls"),
    [
        ("", {"Record original Record", "Record twin Record"}),
        ("stream=64 capture=1", {"original"}),
        ("refused=1", {"Record original Record", "Record twin original"}),
    ],
)
def test_only_the_launch_stands_between_the_events(scripted, tmp_path, settings, calls):
    *lines, last = scripted.run(tmp_path, "launches=10", "print=1", *settings.split(), graphs=1).stdout.splitlines()
    shown = ("Record", "original", "twin")
    assert {" ".join(word for word in line.split() if word in shown) for line in lines} == calls
    assert not any("Record FuncGetAttributes" in line for line in lines)
    assert last == "error 0, events 0"


def test_a_stream_that_waits_for_the_program_does_not_hang_it(scripted, tmp_path):
    done = scripted.run(tmp_path, "stuck=1")
    assert (done.returncode, done.stdout) == (0, "error 0, events 0\n")
    assert done.stderr.count("timing ends here") == 1


@pytest.mark.parametrize(
    ("settings", "options", "cause"),
    [("signal=9", [], "Killed"), ("signal=6", [], "Aborted"), ("hang=1", ["--timeout", "1"], "stopped after 1 s")],
)
def test_a_crash_or_a_time_out_loses_no_time(scripted, tmp_path, settings, options, cause):
    done = scripted.tune(tmp_path, settings, *options, check=False)
    assert (done.returncode, launches(tmp_path)) == (1, 300)
    assert cause in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_session_loses_no_time_and_the_next_counts_none_twice(scripted, tmp_path, number):
    output = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    output["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(scripted.tune_command("hang=1"), cwd=tmp_path, env=scripted.environment, **output) as tune:
        next(line for line in tune.stderr if line.startswith("error 0"))
        tune.send_signal(number)
        tune.stderr.read()  # it ends only when the program has
    assert tune.returncode == -number
    if number == signal.SIGINT:
        assert launches(tmp_path) == 300
    scripted.tune(tmp_path, "launches=100", "--runs", "1")
    assert launches(tmp_path) == 400


def test_four_processes_at_once_write_a_file_each_and_import_once(scripted, tmp_path):
    times = tmp_path / "clangpass-times"
    with ThreadPoolExecutor(4) as pool:
        done = list(pool.map(lambda rank: scripted.run(times, "gain=1.2", SLURM_PROCID=rank % 2), range(4)))
    assert [each.stderr for each in done] == [""] * 4
    first, *_ = files = sorted(times.iterdir())
    assert len(files) == 4
    for paths, total in (([first], 300), ([], 1200), ([first, times], 1200), ([first], 1200)):
        run([CLANGPASS, "tune", "import", *paths], cwd=tmp_path)
        assert launches(tmp_path) == total
    assert entries(tmp_path)[0]["use"] == "block:2"


@pytest.mark.full
def test_an_import_that_is_killed_at_any_moment_leaves_a_whole_profile(scripted, tmp_path):
    command = [CLANGPASS, "tune", "import"]
    started = time.monotonic()
    scripted.run(tmp_path / "clangpass-times")
    run(command, cwd=tmp_path)
    duration = time.monotonic() - started
    for step in range(1, 13):
        scripted.run(tmp_path / "clangpass-times")
        before = launches(tmp_path)
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
            time.sleep(duration * (0.4 + step / 15))
            process.kill()
        assert launches(tmp_path) in (before, 300 * (step + 1))
    run(command, cwd=tmp_path)
    assert launches(tmp_path) == 3900


def test_a_profile_applies_to_its_own_shape_and_gpu(scripted, tmp_path):
    scripted.tune(tmp_path, "gain=1.3 blocks=64 gaining_blocks=32")
    scripted.tune(tmp_path, "blocks=100000")
    run(["sh", "-c", scripted.compile(tmp_path / "a")], cwd=tmp_path)

    def why(blocks, devices="132"):
        command = [tmp_path / "a", "launches=1", f"blocks={blocks}"]
        return outcomes_in(run(command, log=1, MOCK_DEVICES=devices).stderr)[0]

    assert why(64) == why(127) == "block:2: the profile chooses it"
    small = "the original: the launch is too small to gain; with this block and these arguments, a twin runs from"
    assert why(63) == f"{small} a grid of (64, 1, 1)"
    assert why(128).startswith(small) and why(64, "114").startswith(small)
    assert why(100_000) == "the original: the profile keeps it for this launch"
    assert why(1_000_000).endswith("the model estimates a gain")


def test_a_program_that_closes_all_descriptors_gets_no_times_into_its_own_files(scripted, tmp_path):
    run([scripted.program, "close=1"], cwd=tmp_path, tune_dir="not/yet/there", **scripted.variables)
    ((series,),) = map(read_times, (tmp_path / "not/yet/there").iterdir())
    assert (len(series.samples), (tmp_path / "own.txt").read_text()) == (300, "")


def test_a_folder_that_cannot_be_written_costs_only_the_times(scripted, tmp_path):
    (tmp_path / "clangpass-times").symlink_to("/proc/none")
    done = run([scripted.program], cwd=tmp_path, tune_dir="/proc/none", **scripted.variables)
    assert done.stdout == "error 0, events 0\n"
    assert done.stderr.count("nothing is timed: cannot write /proc/none/") == 1
