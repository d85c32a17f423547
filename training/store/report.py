"""The text of `corpus stats`."""

from collections.abc import Iterator

from training.showing import counted, shown, table
from training.store.funnel import Stage
from training.store.metrics import Richness
from training.store.stats import Quality, Relation, Statistics

MOST_ROWS = 12
_STEPS = (1, 2, 5, 10, 20, 50, 100)


def report(found: Statistics) -> Iterator[str]:
    stages = found.funnel
    yield "Funnel"
    yield from table([row for each in (*stages.files, *stages.kernels, *stages.timed) for row in _rows(each)], "<><")
    yield f"\nKernels: {found.kernels:,}, of which {found.proven:,} have a harness"
    if found.only_in_profiles:
        yield f"  known only from profiles, with no features: {found.only_in_profiles:,}"
    if found.with_twins_counted:
        yield f"  counted by `generate` or `evaluate-real`: {found.with_twins_counted:,}"
    if found.no_longer_seen:
        yield f"  no longer in the files that they were taken from: {found.no_longer_seen:,}"
    licences = sorted(found.licences.items(), key=lambda each: -each[1])
    yield from _cut([(f"licence: {name}", f"{count:,}") for name, count in licences], "<>")
    yield "\nSamples" if found.timings else "\nSamples: none yet, measured or estimated, and so no best variants"
    yield from table(
        [(each.title, f"{each.samples:,}", f"of {counted(len(each.winners), 'kernel')}") for each in found.timings],
        "<><",
    )
    if not found.qualities:
        yield "\nNo kernel has instruction counts yet, so there is no breadth, depth or richness"
        return
    yield "\nDepth (kernels) and breadth (distinct strings of quartiles), over shares of instructions"
    rows = [(f"{each.name} counts", f"{each.depth:,}", f"{each.breadth:,}") for each in found.qualities]
    rows += [(f"static, from {each.name}", f"{each.depth:,}", f"{each.breadth:,}") for each in found.origins]
    yield from _cut([("", "depth", "breadth"), *rows], "<>>")
    for quality in found.qualities:
        yield from _richness(quality)
    for relation in found.relations:
        yield from _relation(relation)


def _rows(stage: Stage) -> list[tuple[str, str, str]]:
    lost = [(f"    {each.code}", f"-{each.count:,}", each.cause) for each in stage.losses]
    return [*lost, (stage.name, f"{stage.count:,}", "")]


def _cut(rows: list[tuple[str, ...]], alignments: str) -> Iterator[str]:
    yield from table(rows[: MOST_ROWS + 1], alignments)
    if len(rows) > MOST_ROWS + 1:
        yield f"  and {len(rows) - MOST_ROWS - 1:,} more"


def _richness(quality: Quality) -> Iterator[str]:
    features = quality.univariate.names
    yield f"\nRichness of the {quality.name} counts: {counted(len(features), 'varying feature')}"
    if features:
        steps = [*(each for each in _STEPS if each < len(features)), len(features)]
        rows = [
            (str(step), *_after(quality.principal, step), *_after(quality.univariate, step), features[step - 1])
            for step in steps
        ]
        head = ("dimensions", "PCA: variance", "entropy", "univariate: variance", "entropy", "last feature")
        yield from table([head, *rows], ">>>>><")


def _after(richness: Richness, dimensions: int) -> tuple[str, str]:
    last = min(dimensions, len(richness.entropy)) - 1
    return f"{richness.explained_variance[last]:.1%}", f"{richness.entropy[last]:.2f} bits"


def _relation(relation: Relation) -> Iterator[str]:
    kernels = counted(sum(relation.labels.values()), "kernel")
    heading = shown(f"Mutual information of the static features with {relation.title}")
    if not (joint := relation.joint):
        yield f"\n{heading}: none, as fewer than two labels occur ({kernels} with features and a label)"
        return
    yield f"\n{heading}: {kernels}, whose labels hold {relation.entropy:.2f} bits"
    measures = [("all instruction shares, as one event", joint), *relation.features[: MOST_ROWS - 1]]
    rows = [(name, f"{each.total:.3f}", f"{each.by_chance:.3f}") for name, each in measures]
    yield from table([("feature", "bits", "by chance"), *rows], "<>>")
    shares = sorted(zip(relation.labels.items(), joint.by_label, strict=True), key=lambda each: -each[1])
    rows = [(name, f"{count:,}", f"{bits:.3f}") for (name, count), bits in shares]
    yield ""
    yield from _cut([("label", "kernels", "contribution in bits"), *rows], "<>>")
