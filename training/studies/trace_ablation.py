"""Whether features from traces lower the regret of the choice. Boosted trees stand in for the network, being quick."""

import hashlib
import json
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np

from clangpass.decide.advisor import MARGIN_ESTIMATED
from clangpass.support.files import write_atomically
from ir_features.emulator.run import Tracing, emulation
from ir_features.static import FEATURE_NAMES
from ir_features.traces.records import TraceReader
from predictor.traffic import TrafficModel
from training.errors import TrainingError
from training.estimate.constants import Constants
from training.kernels.compiler import environment
from training.kernels.counting import ARCHITECTURE, Program
from training.kernels.generator.families import generate
from training.kernels.generator.kernel import GeneratedKernel
from training.kernels.sample import Sample
from training.model.evaluate import estimated, follow, scores_of, speedups_of
from training.model.reports import ESTIMATED
from training.model.splits import split
from training.model.trees import trees_speedups
from training.studies.trace_features import GROUPS, trace_features

_BATCH_SIZE = 100


def with_trace_features(
    samples: Sequence[Sample], count: int, seed: int, folder: Path, report: Callable[[str], None]
) -> list[Sample]:
    """A random part of the corpus that `seed` generated. Each batch's features are kept in `folder`."""
    chosen = {each.name: each for each in Random(seed).sample(list(samples), min(count, len(samples)))}
    kernels = [each for each in islice(generate(seed), 2 * len(samples)) if each.name in chosen]
    if len(kernels) < len(chosen):
        raise TrainingError("the corpus has other kernels than this --seed generates")
    traced = []
    for start in range(0, len(kernels), _BATCH_SIZE):
        batch = kernels[start : start + _BATCH_SIZE]
        path = folder / f"{hashlib.sha256(repr((batch, GROUPS)).encode()).hexdigest()[:16]}.json"
        if not path.exists():
            write_atomically(path, json.dumps(_features(batch)).encode())
            report(f"traced {start + len(batch)} of {len(kernels)} kernels")
        for kernel, features in zip(batch, json.loads(path.read_bytes()), strict=True):
            traced.append(replace(chosen[kernel.name], features={**chosen[kernel.name].features, **features}))
    return traced


def _features(kernels: Sequence[GeneratedKernel]) -> list[dict[str, float]]:
    reader, model = TraceReader(), TrafficModel.load()
    with tempfile.TemporaryDirectory(prefix="clangpass-train-") as scratch:
        program = Program.build(kernels, [], Path(scratch))
        command = [str(program.executable), *(each.argument for each in program.full_launches())]
        tracing = Tracing.WITH_PREDICTORS
        with emulation(command, gpu=ARCHITECTURE, count=True, tracing=tracing, env=environment({})) as prepared:
            if subprocess.run(prepared.command, env=prepared.environment, capture_output=True, check=False).returncode:
                raise TrainingError(f"a generated kernel failed: {prepared.fault()}")
            return [trace_features(each, reader.read(each), model) for each in prepared.launches()]


def ablation_table(samples: Sequence[Sample], seeds: Sequence[int]) -> str:
    """Regret is the share of the best choice's speed that is lost. Each seed holds out other families."""
    added = {
        "Static features alone": (),
        **GROUPS,
        "All three": tuple(name for each in GROUPS.values() for name in each),
    }
    regrets, slowed = np.zeros((2, len(added), len(seeds)))
    for column, seed in enumerate(seeds):
        sides = split(samples, "families", seed)
        if not sides.training or not sides.test:
            raise TrainingError(f"{len(samples)} kernels are too few to hold some families out")
        seen, test = (estimated(each, Constants()) for each in (sides.training, sides.test))
        truth = speedups_of(test)
        outcomes = {"best": follow(truth, truth, 1.0)}
        for title, names in added.items():
            outcomes[title] = follow(
                trees_speedups(seen, test, seed, (*FEATURE_NAMES, *names)), truth, MARGIN_ESTIMATED
            )
        scores = scores_of(outcomes, [len(each.queries) for each in test])[1:]
        regrets[:, column], slowed[:, column] = [1 - each.of_best for each in scores], [each.slowed for each in scores]
    rows = [
        f"| {title} | {_spread(regrets[row])} | {_spread(regrets[row] - regrets[0], '+') if row else ''} "
        f"| {_spread(slowed[row])} |"
        for row, title in enumerate(added)
    ]
    head = f"{len(samples)} kernels; {len(seeds)} splits into families, as mean ± standard deviation. {ESTIMATED}"
    return "\n".join([head, "", "| Features | Regret | Change | Slowed by over 3% |", "|---|---|---|---|", *rows])


def _spread(values: np.ndarray, sign: str = "") -> str:
    return f"{values.mean():{sign}.2%}" + (f" ± {values.std(ddof=1):.2%}" if len(values) > 1 else "")
