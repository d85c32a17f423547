"""`corpus export`: the tables as CSV files, joined by kernels' hashes and launches' keys."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from clangpass.support.files import write_atomically
from clangpass.tools.corpus.marks import FORMAT_VERSION
from ir_features.static import FEATURE_NAMES
from predictor.query import REGISTERS
from training.errors import TrainingError
from training.store.opening import Corpus, transaction
from training.store.times import ORIGINAL

_FEATURES = ", ".join(
    f"(SELECT value FROM features WHERE kernel_id = id AND features.name = '{name}') AS \"{name}\""
    for name in (*FEATURE_NAMES, REGISTERS)
)
_SHAPE = "grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes"
_RUN = "generator_version, date, driver, nvcc, command"
_KERNEL = "JOIN kernels ON kernels.id = kernel_id"
QUERIES = {
    "format": f"SELECT {FORMAT_VERSION} AS format",
    "files": "SELECT source, folder, flags, origin, loss, message FROM files ORDER BY source, flags, folder",
    "sightings": """SELECT hash AS kernel, sightings.name, path, line, files.source, sightings.loss
        FROM sightings JOIN files ON files.id = file_id LEFT JOIN kernels ON kernels.id = kernel_id
        ORDER BY files.source, files.flags, files.folder, position""",
    "kernels": f"""SELECT hash AS kernel, name, origin, licence, family, source, folder, flags, entry, thread_refusal,
        block_refusal, harness, message, {_FEATURES} FROM kernels ORDER BY hash""",
    "tokens": "SELECT hash AS kernel, tokens FROM kernels WHERE tokens NOTNULL ORDER BY hash",
    "counts": f"SELECT hash AS kernel, kind, instruction, count FROM counts {_KERNEL} ORDER BY hash, kind, instruction",
    "launches": f"""SELECT hash AS kernel, key AS launch, {_SHAPE}, position, launches.harness
        FROM launches {_KERNEL} ORDER BY hash, key""",
    "samples": f"""SELECT hash AS kernel, kernels.name, launches.key AS launch, {_SHAPE}, own.gpu, sm, sm_count,
        own.kind, own.variant, own.nanoseconds, own.noise, own.repeats,
        (SELECT nanoseconds FROM samples WHERE (launch_id, gpu_id, run_id, kind, variant)
            = (own.launch_id, own.gpu_id, own.run_id, own.kind, '{ORIGINAL}')) / own.nanoseconds AS speedup,
        runs.key AS run, {_RUN}
        FROM samples AS own JOIN launches ON launches.id = launch_id {_KERNEL} JOIN gpus ON gpus.id = gpu_id
        JOIN runs ON runs.id = run_id ORDER BY kind DESC, gpu, sm_count, hash, launches.key, runs.key, variant""",
    "failures": f"""SELECT hash AS kernel, gpus.name AS gpu, variant, loss, failures.message, runs.key AS run, {_RUN}
        FROM failures {_KERNEL} JOIN gpus ON gpus.id = gpu_id JOIN runs ON runs.id = run_id
        ORDER BY gpu, hash, runs.key, variant""",
}
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # the last four are their full-width forms


def export(corpus: Corpus, database: Path, folder: Path) -> dict[Path, int]:
    """Each file and its rows. They are of one moment, and none is ever left half written."""
    if folder.exists() and not folder.is_dir():
        raise TrainingError(f"{folder} is a file; --out names the folder for the CSV files")
    paths = {name: folder / f"{name}.csv" for name in QUERIES}
    if any(each.exists() and each.samefile(database) for each in paths.values()):
        raise TrainingError(f"an export to {folder} would overwrite the corpus itself")
    with transaction(corpus, writes=False):
        return {path: _write(corpus, QUERIES[name], path) for name, path in paths.items()}


def _write(corpus: Corpus, query: str, path: Path) -> int:
    cursor, text = corpus.execute(query), io.StringIO(newline="")
    rows = cursor.fetchall()
    csv.writer(text).writerows([[column[0] for column in cursor.description], *map(_cells, rows)])
    write_atomically(path, text.getvalue().encode())
    return len(rows)


def _cells(row: Iterable[object]) -> Iterable[object]:
    """An apostrophe keeps a spreadsheet from running a text."""
    for value in row:
        cell = value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
        is_formula = isinstance(cell, str) and (cell.lstrip().startswith(_FORMULA_STARTS) or cell[:1].isspace())
        yield f"'{cell}" if is_formula else cell
