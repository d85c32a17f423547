"""The cost model and the derivation, on counts that are written out by formula."""

from dataclasses import replace

import pytest

from predictor.candidates import CANDIDATES, Factors, factors_of
from predictor.gpus import GPUS, resident_blocks
from predictor.query import Query
from training.constants import UNCALIBRATED
from training.cost_model import Demands, demand_of, estimated_ns
from training.derivation import at_row_width, derive
from training.labels import SLOWEST, Estimator
from training.sample import ORIGINAL, PROBES_1D, PROBES_2D, Sample
from training.work import Counts, Work

CARDS = {gpu.name: gpu for gpu in GPUS}
H100 = CARDS["H100 SXM"]


def streaming(inputs, width, flops=1, twin_rounds=0.25, twin_registers=24):
    sectors = width / 32
    work = Work(
        instructions=10 + 3 * inputs + flops,
        float32=flops,
        global_loads=inputs,
        other_accesses=1,
        load_sectors=inputs * sectors,
        store_sectors=sectors,
        distinct_sectors=(inputs + 1) * sectors,
        load_rounds=1,
    )
    twin = Counts(work._replace(load_rounds=twin_rounds), twin_registers)
    return Sample("k", "streaming", "", False, {}, {ORIGINAL: Counts(work, 12), **dict.fromkeys(PROBES_1D, twin)}, [])


def time_ns(gpu, original, counts, factors, threads, elements):
    demands = Demands.of([demand_of(gpu, original.work, counts, factors, (threads, 1))])
    return estimated_ns(gpu, demands, elements / threads, UNCALIBRATED)[0]


def speedups(sample, gpu=H100, threads=256, elements=2**25):
    waves = elements / threads / gpu.sm_count / resident_blocks(gpu, threads)
    return dict(zip(CANDIDATES, Estimator(sample).speedups(Query(gpu, (threads, 1), waves)), strict=True))


@pytest.mark.parametrize(
    ("card", "inputs", "width", "published_gb_s"),
    [
        ("H200", 1, 4, 2255),
        ("H200", 2, 4, 2995),
        ("H200", 1, 8, 3513),
        ("H200", 2, 8, 4020),
        ("A100 80GB", 1, 8, 1709),
        ("A100 80GB", 2, 8, 1725),
    ],
)
def test_babelstream_rates_are_near_the_published_ones(card, inputs, width, published_gb_s):
    original, elements = streaming(inputs, width).counts[ORIGINAL], 2**25
    time = time_ns(CARDS[card], original, original, Factors(), 1024, elements)
    assert elements * (inputs + 1) * width / time == pytest.approx(published_gb_s, rel=0.06)


def test_a_large_streaming_launch_gains_and_a_tiny_one_does_not():
    assert speedups(streaming(2, 4), elements=4_000_000)["block:4"] >= 1.10
    for gpu in GPUS:
        assert max(speedups(streaming(2, 4), gpu, elements=1000).values()) < 1.01


def test_gains_grow_with_the_launch_and_shrink_with_the_bytes_per_thread():
    by_size = [speedups(streaming(1, 4), elements=2**power)["block:4"] for power in range(18, 28)]
    by_width = [speedups(streaming(1, width))["block:4"] for width in (16, 8, 4, 2, 1)]
    assert by_size == sorted(by_size)
    assert by_width == sorted(by_width)
    assert by_width[0] < 1.05 < 2 < by_width[-1]


def test_a_compute_bound_kernel_does_not_gain():
    for gpu in GPUS:
        assert max(speedups(streaming(1, 4, flops=2000), gpu).values()) < 1.02


def test_a_card_that_is_short_of_bandwidth_gains_nothing():
    assert max(speedups(streaming(2, 4), CARDS["L4"]).values()) < 1.03


def test_no_twin_beats_the_bandwidth():
    sample, elements = streaming(2, 4), 2**25
    for gpu in GPUS:
        time = time_ns(gpu, sample.counts[ORIGINAL], sample.counts["block:4"], Factors(block_x=4), 256, elements)
        assert elements * 12 / time < gpu.bandwidth_gb_s


def test_only_block_coarsening_helps_a_dispatch_bound_launch():
    scores = speedups(streaming(1, 4), threads=64)
    assert scores["block:4"] > 2.5
    assert scores["thread:2"] == pytest.approx(1, abs=0.01)


def test_loads_in_flight_gain_more_than_a_loop():
    assert speedups(streaming(1, 4))["block:4"] > 1.1 * speedups(streaming(1, 4, twin_rounds=1))["block:4"]


def test_registers_cost_occupancy_and_can_rule_a_twin_out():
    greedy = streaming(1, 4, twin_registers=128)
    assert speedups(greedy)["block:4"] < 0.8 * speedups(streaming(1, 4))["block:4"]
    assert speedups(greedy, threads=1024)["block:4"] == SLOWEST


def test_atomics_leave_nothing_to_gain():
    sample = streaming(1, 4)
    counts = {name: Counts(each.work._replace(atomics=1), each.registers) for name, each in sample.counts.items()}
    for gpu in GPUS:
        assert max(speedups(replace(sample, counts=counts), gpu).values()) < 1.03


def test_a_1d_kernel_gains_nothing_in_y():
    scores = speedups(streaming(1, 4))
    assert {scores[candidate] for candidate in CANDIDATES if factors_of(candidate).coarsens_y} == {SLOWEST}


def register_tile(factors):
    """A matrix product, whose copies share each row and column."""
    x, y = factors.thread_x * factors.block_x, factors.thread_y * factors.block_y
    work = Work(instructions=5 + 40 / x + 20 / y + 10 / (x * y), global_loads=1 / x + 1 / y, load_rounds=1 / (x * y))
    return Counts(work._replace(load_sectors=1), 20 + 3 * (x * y - 1))


def tiled_sample():
    counts = {ORIGINAL: register_tile(Factors()), **{probe: register_tile(factors_of(probe)) for probe in PROBES_2D}}
    return Sample("k", "product", "", True, {}, counts, [(1, 1), (1, 1), (1, 1), (2, 2), (4, 4), (8, 8)])


@pytest.mark.parametrize("candidate", CANDIDATES)
def test_three_probes_give_every_register_tile(candidate):
    derived, real = derive(tiled_sample(), factors_of(candidate)), register_tile(factors_of(candidate))
    assert derived.work == pytest.approx(real.work)
    assert derived.registers == real.registers


def test_short_rows_touch_more_sectors():
    sample = tiled_sample()
    sectors = [at_row_width(sample, sample.counts[ORIGINAL], width).work.load_sectors for width in (64, 16, 6, 4, 1)]
    assert sectors == [1, 1, 2, 2, 8]
