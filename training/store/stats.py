"""Everything that `corpus stats` shows, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from clangpass.tools.corpus.winners import Timings, timings
from training.store import metrics
from training.store.funnel import Funnel, funnel
from training.store.kernels import COUNTED, NO_SOURCE, PROVEN
from training.store.metrics import Information, Richness
from training.store.opening import Corpus, transaction
from training.store.spaces import Space, instruction_space, model_space

_POINTS_OF_GROWTH = 12


@dataclass(frozen=True)
class Quality:
    """Of one feature space."""

    name: str
    depth: int
    breadth: int
    growth: list[tuple[int, int]]
    """Depth and breadth of ever larger subsets."""
    univariate: Richness
    principal: Richness


@dataclass(frozen=True)
class Origin:
    name: str
    depth: int
    breadth: int


@dataclass(frozen=True)
class Relation:
    """Between the static features and a label."""

    title: str
    labels: dict[str, int]
    """How many kernels have each, in the order of `Information.by_label`."""
    entropy: float
    joint: Information | None
    """Of all instruction shares as one event. None unless there are two labels."""
    features: list[tuple[str, Information]]
    """Each on its own, those most above chance first."""


@dataclass(frozen=True)
class Statistics:
    funnel: Funnel
    kernels: int
    proven: int
    only_in_profiles: int
    with_twins_counted: int
    no_longer_seen: int
    licences: dict[str, int]
    qualities: list[Quality]
    origins: list[Origin]
    timings: list[Timings]
    relations: list[Relation]


def statistics(corpus: Corpus) -> Statistics:
    with transaction(corpus, writes=False):
        groups = timings(corpus)
        stages = funnel(corpus, groups)
        static, dynamic = (instruction_space(corpus, kind) for kind in ("static", "dynamic"))
        model = model_space(corpus)
        rows = corpus.execute(
            "SELECT id, origin, licence, family, harness, source IS NULL AS has_no_file,"
            " id IN (SELECT kernel_id FROM sightings WHERE kernel_id NOTNULL) AS is_seen FROM kernels"
        ).fetchall()
    spaces = {"static": static, "static and dynamic": static.beside(dynamic)}
    labels = {"the family": {row["id"]: row["family"] for row in rows if row["family"]}}
    labels |= {f"the best variant, {each.title}": each.winners for each in groups}
    licences = np.unique([row["licence"] for row in rows], return_counts=True)
    return Statistics(
        stages,
        kernels=len(rows),
        proven=sum(row["harness"] == PROVEN for row in rows),
        only_in_profiles=sum(row["harness"] == NO_SOURCE for row in rows),
        with_twins_counted=sum(row["harness"] == COUNTED for row in rows),
        no_longer_seen=sum(not (row["is_seen"] or row["has_no_file"]) for row in rows),
        licences={str(name): int(count) for name, count in zip(*licences, strict=True)},
        qualities=[_quality(name, space) for name, space in spaces.items() if space.kernels],
        origins=_origins(static, {row["id"]: row["origin"] for row in rows}),
        timings=groups,
        relations=[_relation(title, each, static, model) for title, each in labels.items()],
    )


def _quality(name: str, space: Space) -> Quality:
    matrix = space.matrix
    depths = np.unique(np.geomspace(1, len(matrix), _POINTS_OF_GROWTH).round().astype(int)).tolist()
    growth = [(depth, metrics.breadth(matrix[:depth])) for depth in depths]
    richness = metrics.univariate_richness(matrix, space.names), metrics.principal_richness(matrix)
    return Quality(name, *growth[-1], growth, *richness)


def _origins(space: Space, origin_of: Mapping[int, str]) -> list[Origin]:
    """Each as a data set of its own, with its own quartiles."""
    column = np.array([origin_of[each] for each in space.kernels])
    matrices = ((str(name), space.matrix[column == name]) for name in np.unique(column))
    origins = [Origin(name, len(matrix), metrics.breadth(matrix)) for name, matrix in matrices]
    return sorted(origins, key=lambda each: -each.depth)


def _relation(title: str, label_of: Mapping[int, str], static: Space, model: Space) -> Relation:
    shares = static.of(label_of)
    names, labels = np.unique([label_of[each] for each in shares.kernels], return_inverse=True)
    sizes = {str(name): int(size) for name, size in zip(names, np.bincount(labels), strict=True)}
    if len(sizes) < 2:
        return Relation(title, sizes, 0, None, [])
    features = []
    for space in (each for each in (shares, model.of(shares.kernels)) if each.kernels):
        own = labels[np.isin(shares.kernels, space.kernels)]
        columns = zip(space.names, metrics.quartiles(space.matrix).T.astype(np.int64), strict=True)
        features += [(name, metrics.information(digits, own)) for name, digits in columns if digits.any()]
    features.sort(key=lambda each: each[1].by_chance - each[1].total)
    joint = metrics.information(metrics.events(shares.matrix), labels)
    return Relation(title, sizes, metrics.entropy(labels), joint, features)
