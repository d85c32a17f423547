import json
import math
from dataclasses import asdict, replace

import pytest

from clangpass.support.errors import UsageError
from clangpass.tools.harness.harness import Buffer, Fill, Harness
from clangpass.tools.harness.placement import place
from ir_features.emulator.rehearsal import Depth
from training.kernels.launches import records
from training.kernels.launches.timing import Loss, Output, timing_harness

pytestmark = pytest.mark.xdist_group("harness")

OUTPUTS = {
    "saxpy": Output.EXACT,
    "row_sums": Output.EXACT,
    "stencil": Output.EXACT,
    "tall": Output.EXACT,
    "overflowing": Output.EXACT,
    "pitched": Output.EXACT,
    "half_idle": Output.EXACT,
    "gather": Output.EXACT,
    "seldom": Output.EXACT,
    "ageing": Output.EXACT,
    "per_block": Output.EXACT,
    "compact": Output.ORDER_DEPENDENT,
    "histogram": Output.FLOAT_ATOMICS,
    "in_place": Output.RACE,
    "unset": Output.UNINITIALISED,
}
LOSSES = {
    "one_block": (Loss.ONE_BLOCK, "never reads blockIdx"),
    "fixed_length": (Loss.IDLE, "0% of its threads"),
    "same_few": (Loss.REDUNDANT, "places between them"),
    "all_pairs": (Loss.TOO_LONG, "one thread took over"),
    "sparse": (Loss.FAULTS, "out-of-bounds global store"),
    "enqueue": (Loss.FAULTS, "past the end of a variable"),
    "greeting": (Loss.PRINTS, "printf"),
    "inert": (Loss.NO_HARNESS, "wrote nothing new"),
}


def harnesses_of(kernels, names, **given):
    return kernels.on_bench(lambda *kernel: timing_harness(*kernel, Harness(**given)), names)


@pytest.fixture(scope="module")
def found(kernels):
    return harnesses_of(kernels, [*OUTPUTS, *LOSSES])


def launches(harness):
    return [each.launch for each in harness.launches]


def run_whole(kernels, name, launch, depth=Depth.COUNT):
    """Every block, on buffers of exactly the launch's counts that contents.py filled."""

    def run(bench, _, signature):
        arguments, blocks = place(bench, signature, launch).arguments, range(math.prod(launch.grid))
        shape = (launch.grid, launch.block, launch.shared_bytes)
        return bench.rehearse(signature.entry, *shape, arguments, 2**40, 2**40, depth, blocks)

    return kernels.on_bench(run, [name])[name]


def test_a_plain_kernel_gets_several_sizes_and_blocks(found):
    timed, plain = found["saxpy"].launches, launches(found["saxpy"])
    assert [(each.threads >> 20, each.block[0]) for each in plain] == [
        (1, 128),
        (4, 128),
        (16, 128),
        (16, 256),
        (4, 1024),
    ]
    assert [each.values["n"] % 128 != 0 for each in plain] == [False, True, False, False, False]
    assert max(each.touched_bytes for each in timed) == 2 * 4 * 2**24
    assert {(each.written, each.needs_fresh_inputs) for each in timed} == {(("y",), False)}
    assert all(30 < each.proof.blocks_run < 100 and each.proof.threads_run_whole >= 256 for each in timed)


@pytest.mark.parametrize("name", OUTPUTS)
def test_launches_are_of_timing_size_and_say_whether_they_can_be_compared(found, name):
    assert {each.output for each in found[name].launches} == {OUTPUTS[name]}, found[name].message
    for each in found[name].launches:
        assert each.launch.threads >= 2**20
        assert each.estimated_ns <= 1_000_000
        assert math.prod(each.launch.block) % 32 == 0 or name == "per_block"


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_names_its_cause(found, name):
    loss, words = LOSSES[name]
    assert (found[name].launches, found[name].loss) == ((), loss)
    assert words in found[name].message


@pytest.mark.parametrize("name", ["stencil", "gather", "seldom", "compact"])
def test_the_whole_grid_stays_in_the_buffers_that_a_sample_of_it_got(kernels, found, name):
    survey, _ = run_whole(kernels, name, launches(found[name])[0])
    assert (survey.fault, survey.message) == (0, "")
    assert survey.changed_bytes > 2**19


@pytest.mark.full
@pytest.mark.parametrize("name", OUTPUTS)
def test_the_next_size_runs_whole_and_twice_unless_it_needs_fresh_inputs(kernels, found, name):
    timed = found[name].launches[:2][-1]
    survey, rehearsal = run_whole(kernels, name, timed.launch, Depth.REPEAT)
    assert (survey.fault, survey.message) == (0, "")
    assert rehearsal.repeats_alike or timed.needs_fresh_inputs


def test_a_loop_is_held_short_while_the_grid_grows(found):
    assert {each.values["columns"] for each in launches(found["row_sums"])} <= set(range(2, 33))
    assert all(each.values["rows"] >= 2**20 for each in launches(found["row_sums"]))


def test_limits_that_show_only_at_the_real_size_are_kept(found):
    assert max(each.grid[1] for each in launches(found["tall"])) in range(2**15, 2**16)
    assert {each.values["n"] > 2**21 for each in launches(found["overflowing"])} == {False, True}
    assert all(
        (each.buffers["out"].before >= 2**21) == (each.values["n"] > 2**21) for each in launches(found["overflowing"])
    )
    assert max(each.grid[0] * each.block[0] for each in launches(found["pitched"])) in range(1025, 1537)


def test_an_idle_end_of_the_grid_does_not_hide_the_end_of_a_buffer(kernels):
    timed = launches(harnesses_of(kernels, ["half_idle"], values={"n": "size"})["half_idle"])
    assert len(timed) > 2
    assert all(each.buffers["out"].count >= 9 * (each.threads // 2 - 1024) for each in timed)


def test_an_index_that_lands_in_another_buffer_is_a_fault(kernels):
    harnesses = [harnesses_of(kernels, ["stray"], values={"gibibytes": each})["stray"] for each in (4, 5, 6)]
    assert [each.launches for each in harnesses] == [()] * 3


def test_what_steers_by_its_own_output_needs_fresh_inputs(found):
    fresh = {name for name in OUTPUTS if any(each.needs_fresh_inputs for each in found[name].launches)}
    assert fresh == {"compact", "ageing"}


def test_counts_are_those_of_the_whole_first_launch(kernels, found):
    harness = found["saxpy"]
    _, whole = run_whole(kernels, "saxpy", launches(harness)[0])
    assert sum(harness.operation_counts.values()) == whole.counts["instructions"]
    per_thread = {
        name: harness.operation_counts[name] / 2**20 for name in ("ld.global.f32", "st.global.f32", "fma.f32")
    }
    assert per_thread == {"ld.global.f32": 2, "st.global.f32": 1, "fma.f32": 1}


def test_what_the_user_settled_is_kept_but_for_sizes_and_counts(kernels):
    values = {"columns": 3, "matrix[]": Fill("ramp")}
    given = {"sizes": (100,), "blocks": ((64, 1, 1), (96, 1, 1)), "values": values, "buffers": {"sums": Buffer(100)}}
    timed = launches(harnesses_of(kernels, ["row_sums"], **given)["row_sums"])
    assert {each.block[0] for each in timed} == {64, 96}
    assert all(each.values.items() >= values.items() and each.buffers["sums"].count > 2**20 for each in timed)


def test_a_grid_that_the_user_fixed_is_a_loss(kernels):
    harness = harnesses_of(kernels, ["saxpy"], grid=(8, 1, 1))["saxpy"]
    assert (harness.loss, "does not grow" in harness.message) == (Loss.IDLE, True)


def test_the_search_repeats_exactly(kernels, found):
    assert harnesses_of(kernels, ["compact", "row_sums"]) == {name: found[name] for name in ("compact", "row_sums")}


def test_records_come_back_from_json_as_they_were(kernels, found):
    for signature in kernels.signatures.values():
        assert records.signature_from_json(json.loads(json.dumps(asdict(signature)))) == signature
    for timed in (each for harness in found.values() for each in harness.launches):
        assert records.timing_launch_from_json(json.loads(json.dumps(asdict(timed)))) == timed


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"grid": (1, 1)}, ".* is shorter than"),
        ({"block": (-1, 1, 1)}, "-1 is not a count"),
        ({"values": {"n": "size"}}, "'size' is not a number"),
        ({"values": {"x[]": Fill("noise")}}, "'noise' is not random or ramp or shuffle"),
        ({"buffers": {"x": {}}}, "it lacks 'count'"),
    ],
)
def test_a_damaged_record_is_named_as_such(found, damage, cause):
    timed = found["saxpy"].launches[0]
    record = json.loads(json.dumps(asdict(replace(timed, launch=replace(timed.launch, **damage)))))
    with pytest.raises(UsageError, match=f"the record of a launch is damaged: {cause}"):
        records.timing_launch_from_json(record)
