"""What hot regions, traffic and branches say about a launch, as numbers for a model."""

from collections.abc import Mapping
from typing import Any

from ir_features.lift.classes import CLASSES
from ir_features.traces.records import Trace, traffic_of
from ir_features.traces.regions import hot_regions, region_vector
from predictor.traffic import PATTERNS, TrafficModel

GROUPS = {
    "Hot regions": (
        *(f"{scope}_{kind}" for scope in ("whole", "hottest") for kind in CLASSES),
        *("hottest_share", "hottest_turns", "hottest_depth"),
    ),
    "Traffic": (*(f"pattern_{name}" for name in PATTERNS), "partition_skew", "sm_skew"),
    "Branches": ("branch_share", "warp_divergence", "miss_rate", "irregular_share"),
}


def trace_features(launch: Mapping[str, Any], trace: Trace, model: TrafficModel) -> dict[str, float]:
    matrix, branches = traffic_of(launch), trace.branches.values()
    pattern, probability = model.classify(matrix) or ("", 0.0)
    skews = [float(sums.max() / max(sums.mean(), 1)) for sums in (matrix.sum(axis=1), matrix.sum(axis=0))]
    executions = sum(each.executions for each in branches)
    values = {
        "Hot regions": region_vector(hot_regions(trace)),
        "Traffic": [*(probability * (name == pattern) for name in PATTERNS), *skews],
        "Branches": [
            executions / launch["instructions"],
            sum(each.divergent for each in branches) / max(sum(each.warp_executions for each in branches), 1),
            sum(each.miss_rate * each.executions for each in branches) / max(executions, 1),
            sum(each.executions for each in branches if each.is_irregular) / max(executions, 1),
        ],
    }
    return {name: value for group, names in GROUPS.items() for name, value in zip(names, values[group], strict=True)}
