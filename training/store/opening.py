"""Opens the file. It keeps SQLite's rollback journal, so it is one file at rest and needs no shared memory."""

import os
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from clangpass.tools.corpus.marks import APPLICATION_ID, FORMAT_VERSION
from training.errors import TrainingError

SECONDS_TO_WAIT = 120

_MAGIC = b"SQLite format 3\0"
_HEADER_BYTES = 100
_SCHEMA, _ADDITIONS = (Path(__file__).with_name(name) for name in ("schema.sql", "additions.sql"))
_DEFINITIONS = "SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL"

Corpus = sqlite3.Connection


@contextmanager
def open_corpus(path: Path, *, create: bool = False) -> Iterator[Corpus]:
    """Checks the whole file first. Errors of SQLite, also those within the block, become TrainingErrors."""
    _check_header(path, create)
    with connect(path, create=create) as corpus:
        if not _pragma(corpus, "schema_version"):
            if not create:
                raise TrainingError(f"{path} is empty; `clangpass-train corpus add` fills it")
            _create(corpus)
        with transaction(corpus, writes=False):
            _check_contents(corpus, path)
        if create:
            with transaction(corpus):
                _execute(corpus, _ADDITIONS)
        yield corpus


@contextmanager
def connect(path: Path, *, create: bool = False) -> Iterator[Corpus]:
    """For a file that `open_corpus` has checked."""
    address = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=SECONDS_TO_WAIT, isolation_level=None)) as corpus:
            corpus.row_factory = sqlite3.Row
            corpus.execute("PRAGMA foreign_keys = ON")
            yield corpus
    except sqlite3.DatabaseError as error:
        raise TrainingError(_explain(path, error)) from None


@contextmanager
def transaction(corpus: Corpus, *, writes: bool = True) -> Iterator[None]:
    """All or nothing, and no other process writes meanwhile. Within another one, it is a part of that."""
    if corpus.in_transaction:
        yield
        return
    corpus.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
    with corpus:
        yield


def path_value(path: str) -> str | bytes:
    """SQLite's text is UTF-8, and a file's name need not be. `os.fsdecode` reads both back."""
    return path if printable(path) == path else os.fsencode(path)


def printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _check_header(path: Path, create: bool) -> None:
    """Before SQLite sees the file, which would replay another program's journal into it."""
    if not path.exists():
        if not create:
            raise TrainingError(f"{path}: no such corpus; `clangpass-train corpus add` makes one")
        path.parent.mkdir(parents=True, exist_ok=True)
        return
    if not stat.S_ISREG(path.stat().st_mode):
        raise TrainingError(f"{path} is not a corpus: it is not a regular file")
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if header and not _MAGIC.startswith(header[: len(_MAGIC)]):
        raise TrainingError(f"{path} is not a corpus: it is no SQLite file, or its header is damaged")
    if 0 < len(header) < _HEADER_BYTES:
        raise TrainingError(f"{path} is damaged: it ends within its header")
    if header:
        _check_marks(path, int.from_bytes(header[68:72]), int.from_bytes(header[60:64]))


def _check_marks(path: Path, application: int, version: int) -> None:
    if application != APPLICATION_ID:
        raise TrainingError(f"{path} is not a corpus: it is another program's SQLite file")
    if version > FORMAT_VERSION:
        raise TrainingError(f"{path} has format {version}, from a newer clangpass; this one reads {FORMAT_VERSION}")
    if version != FORMAT_VERSION:
        raise TrainingError(f"{path} is damaged: there is no format {version}")


def _create(corpus: Corpus) -> None:
    with transaction(corpus):
        if _pragma(corpus, "schema_version"):  # another process was faster
            return
        _execute(corpus, _SCHEMA)
        corpus.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        corpus.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _execute(corpus: Corpus, script: Path) -> None:
    """`executescript` would end the transaction."""
    for statement in script.read_text().split(";\n"):
        corpus.execute(statement)


def _check_contents(corpus: Corpus, path: Path) -> None:
    """Users may add views and indices of their own."""
    _check_marks(path, _pragma(corpus, "application_id"), _pragma(corpus, "user_version"))
    if path.stat().st_size % _pragma(corpus, "page_size"):  # SQLite would read the rest as zeros
        raise TrainingError(f"{path} is damaged: it ends within a page")
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as fresh:
        _create(fresh)
        expected = dict(fresh.execute(_DEFINITIONS))
    found = {row["name"]: row["sql"] for row in corpus.execute(_DEFINITIONS)}
    if changed := [name for name in expected if found.get(name) != expected[name]]:
        raise TrainingError(f"{path} is damaged: its table or index `{changed[0]}` is missing or was altered")
    if (verdict := corpus.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise TrainingError(f"{path} is damaged: {verdict.splitlines()[-1]}")
    if orphan := corpus.execute("PRAGMA foreign_key_check").fetchone():
        raise TrainingError(f"{path} is damaged: a row of `{orphan[0]}` refers to one that `{orphan[2]}` lacks")


def _pragma(corpus: Corpus, name: str) -> int:
    return int(corpus.execute(f"PRAGMA {name}").fetchone()[0])


def _explain(path: Path, error: sqlite3.DatabaseError) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "decode to UTF-8" in str(error):
        return f"{path} is damaged: {str(error)[:100]}"
    if name.startswith("SQLITE_BUSY"):
        return f"{path}: another process has kept it locked for {SECONDS_TO_WAIT} s; the same command resumes"
    return f"{path}: {error}"
