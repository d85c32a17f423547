"""The parameters of a launch in kernels.cu, and the grids and pieces from which each pattern follows."""

import math
from dataclasses import dataclass, replace
from random import Random

# In sectors: one partition's share of the addresses, and one round of all partitions.
STRIPE, CYCLE = 8, 64
HALF = CYCLE // 2

_MOST_BACKGROUND = 0.6
_MOST_STRAY = 0.06


@dataclass(frozen=True)
class Launch:
    """Each kernel says what it makes of the fields from `width` to `extra`. The rest are noise, for each block."""

    blocks: int
    threads: int = 4
    width: int = 1
    height: int = 1
    pitch: int = CYCLE
    offset: int = 0
    run: int = 1
    period: int = 1
    extra: int = 0
    even: int = 0
    scattered: int = 0
    stray: int = 0
    """Sectors in one partition, which moves on by `stray_step` from block to block."""
    stray_step: int = 0
    doubled_percent: int = 0
    """So many of the blocks do their work twice."""
    seed: int = 0


class Dice(Random):
    """Random choices for one GPU, where block b runs on SM b mod `sms`."""

    def __init__(self, seed: str, sms: int) -> None:
        super().__init__(seed)
        self.sms = sms
        self.widest_column = max(2, sms // 16)

    def scaled(self, low: float, high: float) -> int:
        """Even on a logarithmic scale."""
        return round(low * math.pow(high / low, self.random()))

    def few(self, pattern: str) -> int:
        """How many SMs are busy in a column or a group."""
        if pattern == "column":
            return self.scaled(1, self.widest_column)
        narrowest, widest = math.ceil(1.4 * self.widest_column), self.sms * 3 // 4
        return self.choice((self.scaled, self.randint))(narrowest, widest)

    def one_wave(self) -> int:
        return self.choice((self.sms, self.randint(math.ceil(0.85 * self.sms), self.sms)))

    def waves(self, fewest: int = 1, most: int = 3) -> int:
        """Blocks, often with a partial last wave."""
        return self.choice((self.sms * self.randint(fewest, most), self.randint(self.sms * fewest, self.sms * most)))

    def full(self) -> int:
        return self.choice((self.one_wave(), self.waves(), self.waves()))

    def aligned(self, period: int) -> int:
        """Blocks, so that those of one SM agree modulo `period`."""
        return self.full() if self.sms % period == 0 else self.one_wave()

    def depth(self, width: int) -> int:
        """Enough rows of this width that noise can be a small part of a block's traffic."""
        return math.ceil(self.randint(12, 32) / width)

    def pitch(self) -> int:
        return CYCLE * self.randint(1, 8)

    def hot_width(self) -> int:
        """Of data that lies in at most half of the partitions."""
        return self.choice((1, 4, STRIPE, STRIPE, 12, 2 * STRIPE, 3 * STRIPE, HALF))

    def pieces(self, pattern: str) -> tuple[int, int] | None:
        """Blocks and a width that give the pattern when block b takes the b-th piece. None if this GPU has none."""
        sms = self.sms
        options = {
            "stair": [(self.one_wave(), 1), (self.one_wave(), 2)],
            "diagonal": [
                (self.one_wave(), self.choice((4, 8, 12, 16, 24))),
                (self.waves(1, 2), self.choice((4, 8))),
                *[(self.waves(2, 4), width) for width in (4, 8, 16) if sms * width % HALF == 0],
            ],
            "split": [(self.full(), HALF)],
            # Each wave shifts an SM's pieces by sms * width, so they come to fill every other square.
            "checkerboard": [
                *[(self.waves(4, 5), width) for width in (4, 8) if sms * width % HALF == 2 * STRIPE],
                *[(self.waves(2, 4), 16)] * (sms * 16 % CYCLE == HALF),
            ],
            "uniform": [
                (self.full(), self.choice((CYCLE, CYCLE, 2 * CYCLE))),
                (self.full(), self.randint(CYCLE, CYCLE + STRIPE // 2)),
                *[(self.waves(8, 9), width) for width in (2, 4) if sms * width % (2 * STRIPE) == STRIPE],
            ],
        }[pattern]
        return self.choice(options) if options else None

    def overtime(self, pattern: str, blocks: int, leaders: int, sectors: int) -> int:
        """The further sectors of a few leading blocks, where every block has `sectors`."""
        of_one_sm = sectors * math.ceil(blocks / self.sms)
        if pattern == "column":
            return of_one_sm * self.scaled(10, max(20, 2 * self.sms / leaders))
        return of_one_sm * self.scaled(5, max(6, self.sms / leaders / 2)) if pattern == "row-and-column" else 0

    def with_noise(self, launch: Launch, sectors: int) -> Launch:
        """`sectors` is the traffic of a usual block."""
        share = self.choice((0, self.uniform(0, _MOST_BACKGROUND)))
        background = round(sectors * share / (1 - share))
        even = self.choice((0, background // STRIPE * STRIPE))
        return replace(
            launch,
            # The trace is exact only for the first 1,024 executions of an instruction by a thread.
            threads=max(launch.threads, min(32, math.ceil(launch.extra / 512))),
            even=even,
            scattered=background - even,
            stray=self.choice((0, int(sectors * _MOST_STRAY))),
            stray_step=self.choice((0, 1, 4, STRIPE)),
            doubled_percent=self.choice((0, 0, self.randint(1, 40))),
            seed=self.getrandbits(30),
        )
