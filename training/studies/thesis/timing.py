"""Times one form's twins, as a campaign of its own. Its results stay out of the corpus, which trains other models."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from training.measure.campaign.building import build
from training.measure.campaign.running import session
from training.studies.thesis.coarsening import results_file
from training.studies.thesis.forms import FORMS
from training.studies.thesis.work_folder import Store

_MOST_BUNDLE_BYTES = 1 << 30


@dataclass(frozen=True)
class Timing:
    place: str
    """`gpu`, `emulator`, or `elsewhere`, which only writes the bundle."""
    sm: int
    seconds: int
    command: Sequence[str]


def time_form(database: Path, form: str, timing: Timing, store: Store) -> None:
    bundle, results = store.folder / f"{form}.pyz", results_file(store.folder, form)
    variants, flags = FORMS[form].variants, FORMS[form].flags
    request = build.Request(
        database, bundle, timing.sm, _MOST_BUNDLE_BYTES, variants=variants, flags=flags, one_launch=True
    )
    build.build_bundle(request, store.report)
    if timing.place == "elsewhere":
        store.report(f"on a GPU, run `python3 {bundle.name} --out {results.name}`, and copy that file to {results}")
        return
    emulator = [sys.executable, "-m", "clangpass", "emulate"] if timing.place == "emulator" else []
    run = session.Request(results, timing.seconds, timing.command, emulator)
    session.conclude(session.run_bundle(bundle, run, store.report), store.report)
