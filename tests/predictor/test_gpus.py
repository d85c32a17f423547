import pytest

from clangpass.records.variant import Variant
from predictor.candidates import CANDIDATES, factors_of
from predictor.gpus import gpu_for, resident_blocks
from predictor.query import Query


@pytest.mark.parametrize(
    ("sm", "threads", "registers", "blocks"),
    [(90, 256, 32, 8), (90, 256, 33, 6), (90, 32, 32, 32), (86, 1024, 32, 1), (90, 1024, 72, 0), (90, 1025, 32, 0)],
)
def test_resident_blocks(sm, threads, registers, blocks):
    assert resident_blocks(gpu_for(sm), threads, registers) == blocks


def test_shared_memory_limits_resident_blocks():
    assert [resident_blocks(gpu_for(sm), 64, shared_bytes=32 * 1024) for sm in (75, 86, 90)] == [2, 3, 6]


def test_an_unknown_architecture_has_no_card():
    assert gpu_for(52) is None


@pytest.mark.parametrize(("block", "waves"), [((0, 1), 1), ((64, 32), 1), ((256, 1), 0), ((256, 1), float("nan"))])
def test_an_impossible_launch_is_refused(block, waves):
    with pytest.raises(ValueError, match=r"cannot be launched|waves must be"):
        Query(gpu_for(90), block, waves)


def test_the_wrapper_reads_each_candidate_as_the_model_does():
    for candidate in CANDIDATES:
        variant = Variant.parse(candidate)
        assert str(variant) == candidate
        assert (*variant.thread, *variant.block) == factors_of(candidate)
