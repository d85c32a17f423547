"""The file of results, cut, edited and saved anew, and its import."""

import json
import os
import signal
from dataclasses import replace
from random import Random

import pytest

from tests.training.measure.campaign.bundles import BLOCK, GRID, corpus_of, kernels_in, rows
from training.cli import main
from training.measure.campaign import importing
from training.measure.campaign.records import KernelTimes, LaunchTimes, Run, Time
from training.measure.campaign.results import MAX_BYTES, appending, read_results

REHEARSAL = Run(
    "estimated", "clangpass emulator sm_90", 90, 132, "", "13.0", "13.0", 1, "abc", "run", "2026-01-01", 1, "n"
)
MEASURED = replace(REHEARSAL, kind="measured", gpu="A test's card")
SAMPLES = "SELECT kind, count(*) FROM samples GROUP BY kind"


def kernel(name, ns=1000):
    times = {"original": Time(ns, 0.01, 5), "thread:2": Time(900, 0.02, 3)}
    return KernelTimes(name, [LaunchTimes("key", GRID, BLOCK, 0, 2, times)], dict.fromkeys(times, (32, 0)))


def write(path, run, kernels):
    with appending(path) as journal:
        for each in kernels:
            journal.add_kernel(journal.add_run(run), each)
    return path


def import_into(database, *paths):
    return main(["campaign", "import", "--db", str(database), *map(str, paths)])


@pytest.fixture
def database(tmp_path):
    return corpus_of(tmp_path / "corpus.db", "ab")


def test_a_file_cut_at_any_byte_keeps_its_whole_lines_and_is_continued(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    path = write(tmp_path / "r.jsonl", MEASURED, map(kernel, "ab"))
    whole = path.read_bytes()
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        assert len(kernels_in(path)) == max(whole[: size + 1].count(b"\n") - 2, 0)
        assert write(path, MEASURED, map(kernel, "ab")).read_bytes().rstrip() == whole.rstrip()


def test_an_import_counts_once_and_tells_of_unknown_kernels(tmp_path, database, capsys):
    path = write(tmp_path / "r.jsonl", MEASURED, map(kernel, "abc"))
    assert import_into(database, path) == import_into(database, path, path) == 0
    first, second = capsys.readouterr().out.splitlines()
    assert "4 new measured samples, and 0 that were there already; the corpus lacks 1 of its 3 kernels" in first
    assert "0 new measured samples, and 4 that" in second
    assert set(rows(database, "SELECT variant, nanoseconds, noise, repeats FROM samples")) == {
        ("original", 1000, 0.01, 10),
        ("thread:2", 900, 0.02, 6),
    }
    assert rows(database, "SELECT command, date, nvcc, generator_version FROM runs") == [
        ("run", "2026-01-01", "13.0", 1)
    ]


def test_an_empty_file_is_named_as_such(tmp_path, database, capsys):
    (tmp_path / "r.jsonl").touch()
    assert import_into(database, tmp_path / "r.jsonl") == 0
    assert "r.jsonl holds no results" in capsys.readouterr().out


def test_an_import_killed_at_any_sample_leaves_all_or_nothing(tmp_path, database):
    paths = [write(tmp_path / f"{name}.jsonl", replace(MEASURED, nonce=name), [kernel(name)]) for name in "ab"]
    for fatal in range(4):
        if not (child := os.fork()):
            made, sample = iter(range(4)), importing.Sample
            importing.Sample = lambda *fields: (
                os.kill(os.getpid(), signal.SIGKILL) if next(made) == fatal else sample(*fields)  # noqa: B023
            )
            os._exit(import_into(database, *paths))
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        assert rows(database, SAMPLES) == []
    assert import_into(database, *paths) == 0
    assert rows(database, SAMPLES) == [("measured", 4)]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.rstrip(),
        lambda text: b"\n" + text.replace(b"\n", b" \n\n"),
        lambda text: text + text,
        lambda text: b"\n".join(json.dumps(json.loads(line), sort_keys=True).encode() for line in text.splitlines()),
    ],
    ids=["crlf", "bom", "no-last-newline", "blank-lines", "joined", "reformatted"],
)
def test_a_file_saved_in_another_way_reads_the_same_and_is_continued(tmp_path, save):
    path = write(tmp_path / "r.jsonl", MEASURED, map(kernel, "ab"))
    clean = read_results(path)
    path.write_bytes(save(path.read_bytes()))
    assert read_results(path) == clean
    assert list(kernels_in(write(path, MEASURED, [kernel("c")]))) == ["a", "b", "c"]


def test_no_edit_of_its_label_makes_a_rehearsal_measured(tmp_path, database, capsys):
    path = write(tmp_path / "r.jsonl", REHEARSAL, [kernel("a")])
    text = path.read_text()
    called_measured, renamed = text.replace("estimated", "measured"), text.replace(REHEARSAL.gpu, MEASURED.gpu)
    of_a_gpu = write(tmp_path / "gpu.jsonl", MEASURED, [kernel("b")]).read_text()
    sealed = write(tmp_path / "sealed.jsonl", replace(REHEARSAL, kind="measured"), [kernel("a")]).read_text()
    moved = of_a_gpu + text.splitlines()[-1]
    for edited in (called_measured, renamed, renamed.replace("estimated", "measured"), moved, sealed):
        path.write_text(edited)
        assert import_into(database, path) == 1
        assert "is damaged at line" in capsys.readouterr().err
    assert rows(database, SAMPLES) == []


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda _: b"text", "is not a campaign's file of results"),
        (lambda _: b"[" * 100_000, "is not a campaign's file of results"),
        (lambda text: text.replace(b": 1}", b": 2}", 1), "has format 2, from a newer clangpass"),
        (lambda text: text.replace(b"[900,", b"[100,"), "is damaged at line 3: it was changed"),
        (lambda text: text.replace(b'{"kernel"', b"\0\0\0", 1), "is damaged at line 3"),
        (lambda text: text + b" " * 2 * MAX_BYTES, "is past the limit of 16 MiB"),
    ],
    ids=["text", "nested", "newer", "edited", "zeroed", "huge"],
)
def test_a_bad_file_is_named_and_left_and_nothing_is_imported(scripted, database, capsys, spoil, cause):
    good = write(scripted.folder / "good.jsonl", MEASURED, map(kernel, "ab"))
    scripted.out.write_bytes(content := spoil(good.read_bytes()))
    for command in (["import", "--db", database, good], ["run", scripted.bundle(["fine"]), "--out"]):
        assert main(["campaign", *map(str, command), str(scripted.out)]) == 1
        assert f"{scripted.out} {cause}" in capsys.readouterr().err
    assert (scripted.out.read_bytes(), rows(database, SAMPLES)) == (content, [])


def test_no_changed_byte_changes_a_time(tmp_path, database):
    path, random = write(tmp_path / "r.jsonl", MEASURED, map(kernel, "ab")), Random(1)
    whole = path.read_bytes()
    for _ in range(300):
        place = random.randrange(len(whole))
        path.write_bytes(whole[:place] + bytes([random.choice(b'0189"[]{},:.-e\n\xff')]) + whole[place + 1 :])
        assert import_into(database, path) in (0, 1)
    assert set(rows(database, "SELECT nanoseconds FROM samples")) <= {(900,), (1000,)}
