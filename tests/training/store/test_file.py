"""A file that is not a sound corpus is named as such and left alone; a sound one survives kills and rivals."""

import contextlib
import os
import random
import re
import signal
import sqlite3
import subprocess
import time
from multiprocessing import get_context

import pytest

from clangpass.tools.corpus.marks import FORMAT_VERSION
from tests.support import ROOT, environment
from tests.training.store.corpora import COMMAND, corpus_command, dump, made_up, select, write_profile
from training.cli import main
from training.kernels.launches.timed import Loss
from training.kernels.reading.losses import HARNESS_CAUSES
from training.store.opening import open_corpus
from training.store.profiles import import_profiles


def executed(statement):
    def change(path):
        with contextlib.closing(sqlite3.connect(path)) as connection:
            connection.executescript(statement)

    return change


def edited(edit):
    return lambda path: path.write_bytes(edit(path.read_bytes()))


def foreign(path):
    path.unlink()
    executed("PRAGMA journal_mode = WAL; CREATE TABLE kernels (name)")(path)


HARMS = {
    "text": (edited(lambda _: b"name,time\n"), "no SQLite file"),
    "foreign": (foreign, "another program's SQLite file"),
    "newer": (executed(f"PRAGMA user_version = {FORMAT_VERSION + 1}"), "from a newer clangpass"),
    "cut short": (edited(lambda data: data[: len(data) // 2]), "is damaged"),
    "cut by a byte": (edited(lambda data: data[:-1]), "is damaged"),
    "cut in its header": (edited(lambda data: data[:40]), "is damaged: it ends within its header"),
    "a page of zeros": (edited(lambda data: data[:8192] + bytes(4096) + data[12288:]), "is damaged"),
    "a changed key": (edited(lambda data: data.replace(b"k17", b"k99", 1)), "is damaged"),
    "a lost table": (executed("DROP TABLE counts"), "`counts` is missing"),
    "a lost row": (executed("DELETE FROM kernels WHERE id = 3"), "that `kernels` lacks"),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_bad_file_is_named_and_left_as_it_is(tmp_path, capsys, harm):
    database = made_up(tmp_path / "in" / "c.db", {f"k{n}": {"counts": {"ret": 1}} for n in range(40)})
    change, cause = HARMS[harm]
    change(database)
    before = database.read_bytes()
    (tmp_path / "k.cu").touch()
    commands = {"add": [tmp_path / "k.cu"], "import": [write_profile(tmp_path / "p")], "stats": []}
    for verb, arguments in (commands | {"export": ["--out", tmp_path / "in"]}).items():
        assert main(["corpus", verb, "--db", str(database), *map(str, arguments)]) == 1
        assert re.fullmatch(f"clangpass-train: error: {database} .*{cause}.*\n", capsys.readouterr().err)
        assert (database.read_bytes(), os.listdir(database.parent)) == (before, ["c.db"])


def test_reading_makes_no_corpus(tmp_path, capsys):
    (tmp_path / "empty").touch()
    for name, cause in {"absent": "no such corpus", "empty": "is empty", ".": "not a regular file"}.items():
        assert main(["corpus", "stats", "--db", str(tmp_path / name)]) == 1
        assert cause in capsys.readouterr().err
    assert [(each.name, each.stat().st_size) for each in tmp_path.iterdir()] == [("empty", 0)]


def test_a_users_own_view_and_an_odd_name_are_no_damage(tmp_path):
    database = made_up(tmp_path / "a?b#c%20 é.db", {"k": {"counts": {"ret": 1}}})
    executed("CREATE VIEW mine AS SELECT name FROM kernels")(database)
    with open_corpus(database) as corpus:
        assert corpus.execute("SELECT * FROM mine").fetchone()[0] == "k"
    assert os.listdir(tmp_path) == [database.name]


def test_the_documented_schema_is_the_real_one(tmp_path):
    scripts = "".join((ROOT / "training/store" / name).read_text() for name in ("schema.sql", "additions.sql"))
    comments = re.findall(r"((?:^--.*\n)+)CREATE TABLE (?:IF NOT EXISTS )?(\w+)", scripts, re.MULTILINE)
    explained = {
        table: sorted(re.findall(r"\w+", " ".join(re.findall(r"^--   (\w[\w, ]*):", text, re.MULTILINE))))
        for text, table in comments
    }
    database = made_up(tmp_path / "c.db", {})
    tables = (name for (name,) in select(database, "SELECT name FROM sqlite_master WHERE type = 'table'"))
    but_ids = "SELECT name FROM pragma_table_info(?) WHERE name != 'id' AND name NOT GLOB '*_id' ORDER BY name"
    assert explained == {each: [name for (name,) in select(database, but_ids, each)] for each in tables}
    page = (ROOT / "docs/training/corpus.md").read_text()
    assert f"format {FORMAT_VERSION}" in page
    assert not select(database, re.search(r"```sql\n(.*?)```", page, re.DOTALL)[1])
    assert set(Loss) <= set(HARNESS_CAUSES)


def importing(database, profile):
    process = get_context("fork").Process(target=import_profiles, args=(database, [profile]))
    process.start()
    return process


def test_killed_and_rival_imports_of_a_profile_count_it_once(tmp_path):
    profile, whole = write_profile(tmp_path / "profile.json", kernels=300), tmp_path / "whole.db"
    start = time.monotonic()
    importing(whole, profile).join()
    seconds, choice = time.monotonic() - start, random.Random(1)
    for attempt in range(8):
        database = tmp_path / str(attempt) / "c.db"
        victim = importing(database, profile)
        time.sleep(choice.uniform(0, seconds))
        victim.kill()
        rivals = [importing(database, profile) for _ in range(2)]
        assert [each.join() or each.exitcode for each in rivals] == [0, 0]
        victim.join()
        assert dump(database) == dump(whole)
        assert os.listdir(database.parent) == ["c.db"]


def test_a_writer_that_dies_within_a_transaction_leaves_nothing_of_it(tmp_path):
    database = made_up(tmp_path / "c.db", {"k": {"counts": {"ret": 1}}})
    before = database.read_bytes()

    def die():
        with open_corpus(database) as corpus:
            corpus.executescript("PRAGMA cache_size = 1; BEGIN; UPDATE kernels SET tokens = hex(zeroblob(200000))")
            os.kill(os.getpid(), signal.SIGKILL)

    writer = get_context("fork").Process(target=die)
    writer.start()
    writer.join()
    assert database.read_bytes() != before
    assert main(["corpus", "stats", "--db", str(database)]) == 0
    assert (database.read_bytes(), os.listdir(tmp_path)) == (before, ["c.db"])


def contents(database):
    """Apart from the numbers of rows, and from which of two duplicates came first."""
    of_kernel = "JOIN kernels ON kernels.id = kernel_id"
    queries = [
        "SELECT source, loss FROM files",
        "SELECT hash, tokens, harness FROM kernels",
        f"SELECT hash, path, position FROM sightings {of_kernel}",
        f"SELECT hash, features.name, value FROM features {of_kernel}",
        f"SELECT hash, kind, instruction, count FROM counts {of_kernel}",
        f"SELECT hash, key, position FROM launches {of_kernel}",
    ]
    return [sorted(select(database, each)) for each in queries]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Its folder, what one undisturbed `add` makes of it, and how long that takes."""
    folder = tmp_path_factory.mktemp("project")
    body = "(int* a) { a[blockIdx.x * blockDim.x + threadIdx.x] +="
    for number in range(4):
        kernels = (f"__global__ void k{number}_{each}{body} {each}; }}\n" for each in (number + 1, number + 2))
        (folder / f"{number}.cu").write_text("".join(kernels))
    database, start = folder / "whole.db", time.monotonic()
    corpus_command("add", database, "--jobs=2", folder)
    assert select(database, "SELECT harness, count(*) FROM kernels") == [("proven", 5)]
    return folder, contents(database), time.monotonic() - start


def adding(database, folder, scratch):
    scratch.mkdir(exist_ok=True)
    command = ["env", "--default-signal=INT", *COMMAND, "add", "--db", database, "--jobs=2", folder]
    variables = environment(PYTHONPATH=ROOT, TMPDIR=scratch)
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=variables, start_new_session=True, stdout=pipe, stderr=pipe, text=True)


@pytest.mark.full
@pytest.mark.xdist_group("corpus-kills")
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_add_resumes_after_kills_at_random_moments(project, tmp_path, kill):
    folder, expected, seconds = project
    database, choice, kept = tmp_path / "out" / "c.db", random.Random(kill.__name__), set()
    for _ in range(8):
        process = adding(database, folder, tmp_path / "scratch")
        time.sleep(choice.uniform(0, seconds / 2))
        with contextlib.suppress(ProcessLookupError):
            kill(process.pid, signal.SIGKILL)
        process.communicate(timeout=60)  # the pipes close once no worker is left
        with contextlib.suppress(sqlite3.OperationalError):
            now = set(select(database, "SELECT hash, id, harness FROM kernels WHERE harness = 'proven'"))
            assert now >= kept
            kept = now
    corpus_command("add", database, folder)
    assert contents(database) == expected
    assert os.listdir(database.parent) == ["c.db"]


@pytest.mark.full
@pytest.mark.xdist_group("corpus-kills")
def test_two_adds_at_once_and_ctrl_c(project, tmp_path):
    folder, expected, _ = project
    database, scratch = tmp_path / "c.db", tmp_path / "scratch"
    interrupted = adding(database, folder, scratch)
    while not list(scratch.glob("*/*/*.cpp4.ii")):
        assert interrupted.poll() is None
        time.sleep(0.05)
    os.killpg(interrupted.pid, signal.SIGINT)
    assert interrupted.communicate(timeout=60)[1] == "clangpass-train: interrupted; the same command resumes\n"
    assert os.listdir(scratch) == []
    rivals = [adding(database, folder, scratch) for _ in range(2)]
    assert [(each.communicate()[1].count("error"), each.returncode) for each in rivals] == [(0, 0), (0, 0)]
    assert contents(database) == expected
