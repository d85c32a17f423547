"""What `evaluate` and `compare` print. Each table says where its labels come from."""

from collections.abc import Sequence

from predictor.gpus import Gpu
from predictor.model import Model
from training.errors import TrainingError
from training.estimate.calibration import Timed, calibrate, error_table
from training.estimate.constants import FITTED, Constants
from training.estimate.observations import Observations, cards_in
from training.kernels.real.ranges import range_report
from training.kernels.sample import Sample
from training.model.dataset import LabelledKernel, labelled
from training.model.evaluate import Judgement, described, estimated, judge, report_on
from training.model.recorded import Recorded
from training.model.splits import Split, split

ESTIMATED = "Every speedup is estimated by the cost model: a good score shows that the model learned it, and no more."
_MOST_KERNELS_FOR_RULES = 400


def on_generated(model: Model, samples: Sequence[Sample], observations: Observations) -> str:
    sides = _with_test(split(samples))
    constants = calibrate(sides.training, observations)
    test, seen = estimated(sides.test, constants), estimated(sides.training[:_MOST_KERNELS_FOR_RULES], constants)
    parts = [
        f"{len(test)} held-out kernels, on all GPUs. {ESTIMATED}",
        report_on(model, test, seen, "estimated"),
    ]
    if observations:
        parts.append("Calibrated constants: " + ", ".join(f"{name} {x:g}" for name, x in constants._asdict().items()))
    parts += (_on_measured(model, gpu, sides, observations, constants) for gpu in cards_in(observations))
    return "\n\n".join(parts)


def _on_measured(model: Model, gpu: Gpu, sides: Split[Sample], observed: Observations, constants: Constants) -> str:
    def measured(samples: Sequence[Sample]) -> list[LabelledKernel]:
        found = ((one, [each for each in observed.get(one.name, ()) if each.query.gpu == gpu]) for one in samples)
        return [
            labelled(one.family, one.tokens, one.features, [e.query for e in own], [e.speedups for e in own])
            for one, own in found
            if own
        ]

    if not (test := measured(sides.test)):
        return f"No held-out kernel was measured on {gpu.name}."
    rows = {"Fitted to published times": FITTED, "Calibrated": constants}
    parts = [
        f"{len(test)} held-out kernels at {sum(len(each.queries) for each in test)} launches, measured on {gpu.name}.",
        report_on(model, test, measured(sides.training) or test, "measured"),
        "The cost model against those times:",
        error_table(Timed.of(gpu, sides.test, observed), rows),
    ]
    return "\n\n".join(parts)


def on_families(model: Model, sides: Split[Sample], observations: Observations, seed: int) -> tuple[str, Judgement]:
    from training.model.trees import trees_speedups  # scikit-learn is slow to import

    constants = calibrate(_with_test(sides).training, observations)
    test, seen = estimated(sides.test, constants), estimated(sides.training, constants)
    families = sorted({each.family for each in test})
    rivals = {"Boosted trees on the features alone": trees_speedups(seen, test, seed)}
    head = f"{len(test)} kernels of {len(families)} held-out families ({', '.join(families)}). {ESTIMATED}"
    judgement = judge(model, test, seen, "estimated", rivals)
    return f"{head}\n\n{described(judgement, 'estimated')}", judgement


def on_real(model: Model, real: Sequence[Sample], generated: Sequence[Sample], observations: Observations) -> str:
    training = split(generated).training
    constants = calibrate(training, observations)
    test, seen = estimated(real, constants), estimated(training[:_MOST_KERNELS_FOR_RULES], constants)
    parts = [range_report(generated, real), f"{len(test)} real kernels. {ESTIMATED}"]
    return "\n\n".join([*parts, report_on(model, test, seen, "estimated")])


def on_recorded(model: Model, recorded: Recorded) -> str:
    sides = split(recorded.kernels)
    which = f"{len(sides.test)} held out from training" if sides.test else "too few to hold out: training sees them all"
    caveat = " The emulator's times say nothing of a GPU's." * (recorded.labels == "estimated")
    table = report_on(model, sides.test or recorded.kernels, sides.training or recorded.kernels, recorded.labels)
    return f"{recorded.description}; {which}.{caveat}\n\n{table}"


def _with_test(sides: Split[Sample]) -> Split[Sample]:
    if not sides.training or not sides.test:
        raise TrainingError(f"{sum(map(len, sides))} kernels are too few to hold some out; generate more")
    return sides
