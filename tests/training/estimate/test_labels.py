"""The labels and the derivation, on counts that are written out by formula."""

from dataclasses import replace

import pytest

from clangpass.decide.advisor import MARGIN_ESTIMATED
from predictor.candidates import CANDIDATES, Factors, factors_of
from predictor.gpus import GPUS, resident_blocks
from predictor.query import TRAITS
from training.estimate.derivation import derive
from training.estimate.labels import SLOWEST, Estimator
from training.kernels.sample import ORIGINAL, PROBES_1D, PROBES_2D, Counted, Sample
from training.kernels.work import Counts, Growth, Reach, Work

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
        load_requests=inputs / 32,
        store_requests=1 / 32,
        load_lines=inputs * max(width / 128, 1 / 32),
        store_lines=max(width / 128, 1 / 32),
        block_load_sectors=inputs * sectors,
    )
    twin = Counts(work._replace(load_rounds=twin_rounds), twin_registers)
    return sample_of({ORIGINAL: Counts(work, 12), **dict.fromkeys(PROBES_1D, twin)}, inputs * width, width)


def sample_of(probed, read, written):
    reach = Reach(*(Growth(0, each, 0, 0) for each in (read + written, read, written)))
    return Sample("k", "family", "", False, {}, (0,) * len(TRAITS), Counted(1, {32: probed}, reach), None, 4)


def changed(sample, names=(ORIGINAL, *PROBES_1D), **fields):
    probed = dict(sample.at_width(32))
    probed |= {name: Counts(probed[name].work._replace(**fields), probed[name].registers) for name in names}
    return replace(sample, counted=replace(sample.counted, counts={32: probed}))


def speedups(sample, gpu=H100, threads=256, elements=2**25, turns=None):
    waves = elements / threads / gpu.sm_count / resident_blocks(gpu, threads)
    estimator = Estimator(sample)
    (row,) = estimator.speedups([estimator.query(gpu, (threads, 1), waves, turns)]).tolist()
    return dict(zip(CANDIDATES, (round(each, 4) for each in row), strict=True))


def test_a_large_streaming_launch_gains_and_a_tiny_one_does_not():
    assert speedups(streaming(2, 4), elements=4_000_000)["block:4"] >= 1.10
    for gpu in GPUS:
        assert max(speedups(streaming(2, 4), gpu, elements=1000).values()) < MARGIN_ESTIMATED


def test_gains_grow_with_the_launch_and_shrink_with_the_bytes_per_thread():
    by_size = [speedups(streaming(1, 4), elements=2**power)["block:4"] for power in (18, 19, 20, 21, 22)]
    by_width = [speedups(streaming(1, width))["block:4"] for width in (16, 8, 4, 2, 1)]
    assert by_size == sorted(by_size)
    assert by_width == sorted(by_width)
    assert by_width[0] < 1.05 < 2 < by_width[-1]


def test_a_compute_bound_kernel_does_not_gain():
    for gpu in GPUS:
        assert max(speedups(streaming(1, 4, flops=2000), gpu).values()) < 1.02


def test_a_card_that_is_short_of_bandwidth_gains_nothing():
    assert max(speedups(streaming(2, 4), CARDS["L4"]).values()) < 1.03


def test_only_block_coarsening_helps_a_dispatch_bound_launch():
    scores = speedups(streaming(1, 4), threads=64)
    assert scores["block:4"] > 2.5
    assert scores["thread:2"] == pytest.approx(1, abs=0.01)


def test_loads_in_flight_gain_more_than_a_loop():
    assert speedups(streaming(1, 4))["block:4"] > 1.05 * speedups(streaming(1, 4, twin_rounds=1))["block:4"]


def test_registers_cost_occupancy_and_can_rule_a_twin_out():
    greedy = streaming(1, 4, twin_registers=128)
    assert speedups(greedy)["block:4"] < 0.8 * speedups(streaming(1, 4))["block:4"]
    assert speedups(greedy, threads=1024)["block:4"] == SLOWEST


def test_atomics_leave_nothing_to_gain():
    for gpu in GPUS:
        assert max(speedups(changed(streaming(1, 4), atomics=1), gpu).values()) < 1.03
    assert max(speedups(changed(streaming(1, 4), atomics=1 / 32, queued_atomics=1 / 32)).values()) < 1.03


def test_a_twin_that_touches_more_sectors_is_labelled_with_no_gain():
    scores = speedups(changed(streaming(1, 4), ["thread:4"], load_sectors=0.2))
    assert scores["block:4"] > 1.2
    assert {scores[each] <= 1 for each in CANDIDATES if factors_of(each).thread_x > 1} == {True}


def test_data_that_fits_the_l2_gains_on_a_card_that_is_short_of_bandwidth():
    fitting, beyond = (max(speedups(streaming(1, 2), CARDS["L4"], elements=each).values()) for each in (2**22, 2**26))
    assert beyond < 1.05 < 1.5 < fitting


def test_the_longer_a_loop_the_less_is_gained_by_starting_fewer_blocks():
    def looping(turns):
        counted = streaming(turns, 4, twin_rounds=1).counted
        return replace(counted, turns=turns)

    sample = replace(streaming(1, 4), counted=looping(8), shorter=looping(4))
    gains = [speedups(sample, threads=64, turns=each)["block:4"] for each in (1, 4, 64)]
    assert gains[0] == speedups(streaming(1, 4, twin_rounds=1), threads=64)["block:4"] > gains[1] > 1.05 > gains[2]


def reduction(**fields):
    """Its blocks' copies run in turn, and its threads' copies share their barriers."""
    sample = changed(streaming(1, 4), barriers=9, shared_accesses=4, **fields)
    return changed(changed(sample, ["block:4"], load_rounds=1), ["thread:4"], barriers=9 / 4)


def test_with_barriers_threads_gain_more_than_blocks_unless_shared_memory_limits_them():
    light, heavy = (speedups(reduction(shared_bytes=each), threads=1024) for each in (4, 200))
    assert light["thread:4"] > light["block:4"] > 1
    assert heavy["thread:4"] < heavy["block:4"]


def test_a_1d_kernel_gains_nothing_in_y():
    scores = speedups(streaming(1, 4))
    assert {scores[candidate] for candidate in CANDIDATES if factors_of(candidate).coarsens_y} == {SLOWEST}


def register_tile(factors):
    """A matrix product, whose copies share each row and column."""
    x, y = factors.thread_x * factors.block_x, factors.thread_y * factors.block_y
    work = Work(instructions=5 + 40 / x + 20 / y + 10 / (x * y), global_loads=1 / x + 1 / y, load_rounds=1 / (x * y))
    return Counts(work._replace(load_sectors=1), 20 + 3 * (x * y - 1))


def stencil(factors):
    """Five points on floats: neighbouring threads share a vector for each row, and the rows between them."""
    x, y = min(factors.thread_x, 4), factors.thread_y
    return Counts(Work(global_loads=(3 * y + 2) / (x * y), other_accesses=1 / x), 20)


def probes_of(counts_of, names=PROBES_2D):
    return {ORIGINAL: counts_of(Factors()), **{name: counts_of(factors_of(name)) for name in names}}


@pytest.mark.parametrize("counts_of", [register_tile, stencil])
def test_the_probes_give_every_candidate(counts_of):
    for factors in map(factors_of, CANDIDATES):
        derived, real = derive(probes_of(counts_of), factors, 4), counts_of(factors)
        assert derived.work == pytest.approx(real.work)
        assert derived.registers == real.registers


@pytest.mark.parametrize("longest_run", [2, 4, 8, 16])
def test_accesses_widen_only_until_a_vector_is_full(longest_run):
    def copy(factors):
        return Counts(Work(global_loads=1 / min(factors.thread_x, longest_run), load_rounds=1 / factors.copies), 20)

    for factors in (each for each in map(factors_of, CANDIDATES) if not each.coarsens_y):
        assert derive(probes_of(copy, PROBES_1D), factors, longest_run).work == pytest.approx(copy(factors).work)


def test_counts_are_those_at_the_width_of_the_launchs_block():
    wide = probes_of(register_tile)
    narrow = wide | {"thread:4": Counts(wide["thread:4"].work._replace(load_sectors=2), 29)}
    sample = sample_of(wide, 4, 4)
    estimator = Estimator(replace(sample, is_2d=True, counted=replace(sample.counted, counts={32: wide, 16: narrow})))
    sectors = [estimator.twins(block)["thread:4"].work.sectors for block in ((64, 4), (32, 8), (16, 16))]
    assert sectors == [1, 1, 2]
