"""For each kernel in kernels.cu, the parameters with which it makes each of its patterns."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from training.studies.traffic.launches import CYCLE, HALF, STRIPE, Dice, Launch

Plan = tuple[Launch, int] | None
"""A launch, and the sectors of a usual block. None if the kernel cannot make the pattern on this GPU."""

FOLDS = 3
_IDLE = ("column", "group")
_PIECES = ("diagonal", "stair", "split", "checkerboard", "uniform")


class Family(NamedTuple):
    name: str
    fold: int
    """Folds are held out whole. Each pattern has families in at least two."""
    patterns: tuple[str, ...]
    recipe: Callable[[str, Dice], Plan]

    def makes(self, pattern: str) -> bool:
        return pattern in self.patterns or pattern in _IDLE

    def draw(self, pattern: str, dice: Dice) -> Launch | None:
        if pattern in self.patterns:
            plan = self.recipe(pattern, dice)
            return dice.with_noise(*plan) if plan else None
        # A short grid makes a column or a group of any kernel, whichever partitions it uses.
        other = dice.choice([each for each in self.patterns if each not in (*_IDLE, "row-and-column")])
        launch = self.draw(other, dice)
        return replace(launch, blocks=dice.few(pattern)) if launch else None


def _rows(dice: Dice, blocks: int, width: int, **fields: int) -> tuple[Launch, int]:
    height = dice.depth(width)
    launch = Launch(blocks, width=width, height=height, pitch=dice.pitch(), offset=STRIPE * dice.randrange(8))
    return replace(launch, **fields), width * fields.get("height", height)


def _consecutive(pattern: str, dice: Dice) -> Plan:
    pieces = dice.pieces(pattern)
    return _rows(dice, *pieces) if pieces else None


def _tiles(pattern: str, dice: Dice) -> Plan:
    if pattern == "row":  # a narrow strip of a wide matrix
        width = dice.choice((2, 4, STRIPE))
        return _rows(dice, dice.full(), width, period=dice.choice((1, 2)))
    if pattern == "uniform":  # padding moves each row to another partition
        pitch = dice.pitch() + dice.choice((1, 3, 7)) * STRIPE + dice.choice((0, 0, 1))
        width, height = dice.choice((2, 4)), dice.choice((8, 16, 18))
        return _rows(dice, dice.full(), width, height=height, pitch=pitch, period=dice.randint(4, 40))
    if not (pieces := dice.pieces(pattern)):
        return None
    blocks, width = pieces
    return _rows(dice, blocks, width, period=CYCLE, pitch=CYCLE * width, extra=dice.randrange(2) * (width >= 4))


def _grid_stride(pattern: str, dice: Dice) -> Plan:
    if pattern in _IDLE:  # a full grid for a short array; background from its idle blocks would hide that
        width = dice.choice((4, 8, 16, HALF, CYCLE))
        length = dice.few(pattern) * width - dice.randrange(width // 2)
        return _rows(dice, dice.waves(), width, extra=length)[0], 0
    if not (pieces := dice.pieces(pattern)):
        return None
    count, width = pieces
    return _rows(dice, dice.sms, width, extra=count * width)


def _lookup(pattern: str, dice: Dice) -> Plan:
    width = dice.hot_width() if pattern == "row" else dice.choice((CYCLE, 2 * CYCLE, dice.randint(300, 9000)))
    reads = dice.scaled(16, 128)
    return Launch(dice.full(), width=width, height=reads), reads


def _sharers(pattern: str, dice: Dice) -> tuple[int, int, int, int]:
    """Blocks, width, run and period, where each run of blocks takes the next of `period` pieces."""
    if pattern == "diagonal":
        run, width = dice.choice(((1, STRIPE), (2, STRIPE), (1, 2 * STRIPE)))
        return dice.aligned(run * CYCLE // width), width, run, CYCLE // width
    if pattern == "stair":
        return dice.one_wave(), STRIPE, dice.scaled(4, max(4, dice.sms // 6)), 8
    if pattern == "split":
        run = dice.choice((1, 1, 2))
        return dice.aligned(2 * run), HALF, run, 2
    return dice.full(), CYCLE if pattern == "uniform" else dice.hot_width(), 1, 1


def _histogram(pattern: str, dice: Dice) -> Plan:
    blocks, width, run, period = _sharers(pattern, dice)
    counts = dice.scaled(24, 64)
    extra = dice.overtime(pattern, blocks, 1, counts)
    return Launch(blocks, width=width, height=counts, run=run, period=period, extra=extra), counts


def _records(pattern: str, dice: Dice) -> Plan:
    if pattern == "checkerboard":  # small records of two fields
        width = dice.choice((STRIPE, 2 * STRIPE))
        return _rows(dice, dice.full(), width, period=2, pitch=2 * width, height=HALF // width)
    blocks, width, run, period = _sharers(pattern, dice)
    return _rows(dice, blocks, width, run=run, period=period)


def _sparse_rows(pattern: str, dice: Dice) -> Plan:
    blocks, entries, leaders = dice.full(), dice.scaled(16, 48), dice.few("column")
    width = dice.hot_width() if pattern in ("row", "row-and-column") else dice.randint(300, 9000)
    apart, extra = dice.randint(1, blocks // leaders), dice.overtime(pattern, blocks, leaders, entries)
    return Launch(blocks, width=width, height=entries, run=leaders, period=apart, extra=extra), entries


def _colouring(pattern: str, dice: Dice) -> Plan:
    width, colours = {
        "checkerboard": (dice.choice((STRIPE, STRIPE, 2 * STRIPE)), 2),
        "diagonal": (STRIPE, dice.choice((4, 8))),
        "split": (HALF, 2),
        "uniform": (STRIPE, 1),
    }[pattern]
    run = dice.choice((1, 1, 2))
    launch, sectors = _rows(dice, dice.aligned(run * colours), width, height=CYCLE // width, run=run, period=colours)
    return launch, sectors // colours


def _batches(pattern: str, dice: Dice) -> Plan:
    if pattern == "stair":
        return _rows(dice, dice.one_wave(), dice.choice((STRIPE, 2 * STRIPE)), period=dice.scaled(4, dice.sms // 4))
    if pattern == "split":
        return _rows(dice, dice.one_wave(), HALF, period=dice.choice((2, 4, 8)))
    if pattern == "row":
        return _rows(dice, dice.full(), dice.choice((1, 2, 4)), period=dice.choice((1, 2)))
    return _rows(dice, dice.full(), CYCLE, period=dice.randint(1, 16))


def _butterfly(pattern: str, dice: Dice) -> Plan:
    distance, stages = {
        "diagonal": (dice.choice((1, 4)), 2),
        "split": (1, 4),
        "checkerboard": (2, 4),
        "uniform": (1, 8),
    }[pattern]
    blocks = dice.aligned(8) if pattern in ("diagonal", "split") else dice.full()
    launch, sectors = _rows(dice, blocks, STRIPE, height=1, run=distance, period=stages)
    return launch, sectors * stages


def _reduction(pattern: str, dice: Dice) -> Plan:
    blocks, leaders = dice.full(), dice.few("column")
    width = CYCLE if pattern == "column" else dice.hot_width()
    sums = width * dice.depth(width)
    extra = dice.overtime(pattern, blocks, leaders, sums)
    return Launch(blocks, width=width, height=sums, run=leaders, extra=extra), sums


def _band(pattern: str, dice: Dice) -> Plan:
    blocks, busy, period = dice.waves(), dice.few(pattern), dice.sms
    if pattern == "group" and dice.randrange(2):  # some columns of a 2D grid
        blocks, period = dice.one_wave(), dice.choice((4, 8, 16))
        busy = dice.randint(period // 4, period // 2)
    width, flag = dice.choice((4, 16, CYCLE, CYCLE)), dice.randrange(2)
    fields = {"run": busy, "period": period, "offset": dice.randrange(period), "extra": flag}
    return _rows(dice, blocks, width, height=2 * CYCLE // width if flag else 1, **fields)[0], 0


FAMILIES = (
    Family("streaming", 0, _PIECES, _consecutive),
    Family("histogram", 0, ("row", "row-and-column", "diagonal", "stair", "split", "uniform"), _histogram),
    Family("colouring", 0, ("diagonal", "split", "checkerboard", "uniform"), _colouring),
    Family("lookup", 0, ("row", "uniform"), _lookup),
    Family("tiles", 1, ("row", *_PIECES), _tiles),
    Family("reduction", 1, ("column", "row", "row-and-column"), _reduction),
    Family("batches", 1, ("row", "stair", "split", "uniform"), _batches),
    Family("butterfly", 1, ("diagonal", "split", "checkerboard", "uniform"), _butterfly),
    Family("band", 1, _IDLE, _band),
    Family("grid_stride", 2, (*_IDLE, *_PIECES), _grid_stride),
    Family("sparse_rows", 2, ("column", "row", "row-and-column", "uniform"), _sparse_rows),
    Family("records", 2, ("row", *_PIECES), _records),
    Family("wavefront", 2, _PIECES, _consecutive),
)
