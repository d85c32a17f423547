"""Decides from an entry's trials whether a twin's gain exceeds the noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtrit

from clangpass.records.profile import ORIGINAL, Comparison, Trial

LEAST_GAIN = 1.02
RISK = 0.001
"""Of taking noise for a gain, at one look, over all of an entry's twins."""
_NOT_WORTH_A_RERUN = 1.04
_PRECISE_ENOUGH = 1.03


@dataclass(frozen=True)
class Interval:
    low: float
    speedup: float
    high: float


@dataclass(frozen=True)
class Verdict:
    use: str | None
    """None where nothing could be compared."""
    twins: dict[str, Interval | None]

    @property
    def winner(self) -> Interval | None:
        return self.twins.get(self.use or "")

    @property
    def is_settled(self) -> bool:
        """No other twin can be much faster than the choice, and a gain is known well enough to be quoted."""
        winner = self.winner
        if winner and winner.speedup / winner.low > max(winner.speedup**0.25, _PRECISE_ENOUGH):
            return False
        ceiling = (winner.speedup if winner else 1) * _NOT_WORTH_A_RERUN
        return all(each and each.high < ceiling for name, each in self.twins.items() if name != self.use)


def judge(trials: Sequence[Trial]) -> Verdict:
    """Trials of an older generator timed other code, so they count only until a newer one has compared something."""
    newest = max((each.generator for each in trials if any(each.twins.values())), default=0)
    current = [each for each in trials if each.generator >= newest]
    names = dict.fromkeys(name for each in current for name in each.twins)
    twins = {
        name: _pooled([found for each in current if (found := each.twins.get(name))], RISK / len(names))
        for name in names
    }
    gains = {name: each.low for name, each in twins.items() if each and each.low > 1 and each.speedup >= LEAST_GAIN}
    return Verdict(max(gains, key=gains.__getitem__, default=ORIGINAL if any(twins.values()) else None), twins)


def _pooled(comparisons: list[Comparison], risk: float) -> Interval | None:
    if not comparisons:
        return None
    total = sum(each.error**-2 for each in comparisons)
    shares = [(each.error**-2 / total, each) for each in comparisons]
    mean = sum(share * math.log(each.speedup) for share, each in shares)
    freedom = 1 / sum(share**2 / (each.rounds - 1) for share, each in shares)  # Welch and Satterthwaite
    margin = min(float(stdtrit(freedom, 1 - risk)) / math.sqrt(total), 20)
    return Interval(math.exp(mean - margin), math.exp(mean), math.exp(mean + margin))
