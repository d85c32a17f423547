"""Profiles and files of times: merging them, and what happens to bad ones."""

import codecs
import json
from dataclasses import replace
from pathlib import Path

import pytest

from clangpass.commands.tune import main
from clangpass.records.profile import MAX_BYTES, Profile
from clangpass.support.errors import UsageError
from clangpass.tools.tune.merging import add_profile, add_times
from clangpass.tools.tune.session import entries_of
from clangpass.tools.tune.times import MAX_LINE_BYTES, read_times
from tests.tools.tune.simulation import SUBJECT, one_run

SAMPLES = Path(__file__).parent / "formats"


def profile_of(*runs, gain=1.3, seed=0, **changes):
    profile = Profile()
    add_times(profile, [replace(one_run(seed, run, [1] * 100, lambda _: gain), **changes) for run in runs])
    return profile


def launches(profile):
    return sum(trial.launches for entry in profile.entries.values() for trial in entry.trials)


@pytest.mark.parametrize(
    ("ours", "theirs", "total", "is_left_out"),
    [
        ((0,), (1,), 200, 0),
        ((0,), (0,), 100, 0),
        ((0,), (0, 1), 200, 0),
        ((0, 1), (0,), 200, 0),
        ((0, 1), (1, 2), 200, 1),
    ],
)
def test_merged_profiles_count_no_process_twice(ours, theirs, total, is_left_out):
    profile = profile_of(*ours)
    for _ in range(2):
        assert len(add_profile(profile, profile_of(*theirs))) == is_left_out
        assert (launches(profile), profile.entries[SUBJECT].use) == (total, "block:2")


def test_the_order_of_merging_does_not_show_in_the_file(tmp_path):
    other_gpu = replace(SUBJECT, gpu=replace(SUBJECT.gpu, name="clangpass emulator sm_80", sm=80))
    for name, step in (("forward", 1), ("backward", -1)):
        merged = Profile()
        for part in [profile_of(0), profile_of(1), profile_of(0, seed=1, gain=1, subject=other_gpu)][::step]:
            add_profile(merged, part)
        merged.save(tmp_path / name)
    assert (tmp_path / "forward").read_text() == (tmp_path / "backward").read_text()
    assert Profile.load(tmp_path / "backward") == merged
    assert {subject.gpu.sm: entry.use for subject, entry in merged.entries.items()} == {80: "original", 90: "block:2"}


def test_times_of_a_newer_generator_replace_the_verdict():
    profile = profile_of(0)
    add_profile(profile, profile_of(1, gain=1, generator=2))
    assert profile.entries[SUBJECT].use == "original"


def test_an_entry_without_new_times_keeps_its_trial_and_its_edit():
    other, profile = replace(SUBJECT, kernel=replace(SUBJECT.kernel, name="other")), Profile()
    first, second = (one_run(0, run, [1] * 100, lambda _: 1.3) for run in range(2))
    add_times(profile, [first, replace(first, subject=other)])
    profile.entries[other].use = "block:8"
    for found in ([first, replace(first, subject=other), second], [first, second]):
        add_times(profile, found)
        assert (launches(profile), profile.entries[other].use) == (300, "block:8")
        assert {trial.id for entry in profile.entries.values() for trial in entry.trials} == set(profile.processes)


def test_only_a_kernels_newest_text_is_shown_and_asks_for_runs():
    edited = replace(SUBJECT, kernel=replace(SUBJECT.kernel, digest="1"))
    found, profile = [one_run(0, 0, [1] * 9, lambda _: 1), one_run(1, 0, [1] * 9, lambda _: 1, edited)], Profile()
    add_times(profile, found)
    assert ([each.subject for each in entries_of(profile, found)], len(profile.entries)) == ([edited], 2)


def test_files_of_format_1_open_whole(tmp_path):
    profile = Profile.load(SAMPLES / "profile-1.json")
    profile.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads((SAMPLES / "profile-1.json").read_text())
    (series,) = read_times(SAMPLES / "1.times")
    assert (series.subject in profile.entries, len(series.samples)) == (True, 10)


SAVINGS = {
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "byte order mark": lambda data: codecs.BOM_UTF8 + data,
    "no final newline": bytes.rstrip,
    "blank lines": lambda data: data.replace(b"\n", b"\n\n"),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    ("name", "read"), [("profile-1.json", Profile.load), ("1.times", lambda p: read_times(p)[0].samples)]
)
def test_files_as_editors_save_them_read_the_same(tmp_path, saving, name, read):
    (tmp_path / name).write_bytes(SAVINGS[saving]((SAMPLES / name).read_bytes()))
    assert read(tmp_path / name) == read(SAMPLES / name)


def test_times_that_end_anywhere_keep_their_whole_lines(tmp_path):
    data = (SAMPLES / "1.times").read_bytes()
    for length in range(len(data)):
        (tmp_path / "cut").write_bytes(data[:length])
        samples = [sample for series in read_times(tmp_path / "cut") for sample in series.samples]
        assert len(samples) == max((data[:length] + data[length : length + 1]).count(b"\n") - 1, 0)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 2', "has format 2, and this clangpass reads up to 1; upgrade"),
        ('"format": 1', '"format": "1"', "written without quotes"),
        ('"format": 1', '"format": true', "format must be a whole number"),
        ('"use": "block:2"', '"use": "block:3"', r"entries\[0\].use: bad variant 'block:3'"),
        ('"use": "block:2"', '"use": "block:1"', "no factor above 1"),
        ('"use": "block:2",', "", r"entries\[0\].use is missing"),
        ('"clock": "estimated"', '"clock": "measured"', "clock must be 'estimated' for clangpass emulator"),
        ("[256, 1, 1]", "[256, 1]", "block must be three whole numbers"),
        ('"sm": 90', '"sm": "90); system("', "Expecting|gpu.sm must be"),
        ('"original_us": ', '"original_us": NaN, "x": ', "original_us must be a positive number"),
        ('  "entries"', '<<<<<<< HEAD\n  "entries"', "merge conflict"),
        ("{", "[" * 100_000, "nested too deeply"),
        (None, "", "it is empty"),
        (None, "[]", "not a JSON object"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_profile_is_named_and_left_as_it_is(tmp_path, old, new, cause):
    text = (SAMPLES / "profile-1.json").read_text().replace(old, new, 1) if old else new
    (path := tmp_path / "p.json").write_text(text)
    with pytest.raises(UsageError, match=f"p.json.*({cause})"):
        main(["import", "--profile", str(path), str(SAMPLES / "1.times")])
    assert (path.read_text(), list(tmp_path.iterdir())) == (text, [path])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format":1', '"format":7', "has format 7"),
        ('"run":', '"ran":', "line 1: run is missing"),
        ("\n[", "\n#[", "line 2: it is not JSON"),
        ('\n["', '\n["x', "line 2: it is no time of a series"),
        ("\n[", "\n" + " " * MAX_LINE_BYTES, "limit of 1 MiB"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_times_are_named_and_no_profile_is_written(tmp_path, old, new, cause):
    (path := tmp_path / "a.times").write_text((SAMPLES / "1.times").read_text().replace(old, new, 1))
    with pytest.raises(UsageError, match=f"a.times.*{cause}"):
        main(["import", "--profile", str(tmp_path / "p.json"), str(tmp_path)])
    assert list(tmp_path.iterdir()) == [path]


def test_a_profile_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "p.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(UsageError, match="limit of 64 MiB"):
        Profile.load(tmp_path / "p.json")
