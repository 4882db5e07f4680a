"""Caps and floors on each row's change, and the premium that they cost or bring in."""

from dataclasses import dataclass

import numpy as np

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.dislocation.prices import Prices
from rowkin.records import Array

# Those that regulators and underwriters most often ask about, each as a cap and as a floor.
_USUAL_LIMITS = (0.05, 0.1, 0.15, 0.2, 0.25)
# The balancing factor is sought within exp(±this), to the last digits.
_WIDEST_LOG_FACTOR = 20.0
_N_BISECTIONS = 60


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What a `cap` on rises and a `floor` on falls would do. Either may be None.

    A limit that holds back fewer than five rows has NaN for its figures, which would tell of them.

    Attributes
    ----------
    capped, floored
        The share of the rows that each holds back.
    cap_cost, floor_gain
        The premium that each forgoes or keeps, as a share of the new total.
    off_balance
        The change in that total from both.
    factor
        What the new prices must be multiplied by, before the limits, to restore the total. NaN if
        none can.
    """

    cap: float | None
    floor: float | None
    is_asked: bool
    capped: float
    floored: float
    cap_cost: float
    floor_gain: float
    off_balance: float
    factor: float


def limited(before: Array, after: Array, cap: float | None, floor: float | None) -> Array:
    low, high = _bounds(cap, floor)
    return np.clip(after / before, low, high) * before


def _bounds(cap: float | None, floor: float | None) -> tuple[float, float]:
    return 0.0 if floor is None else 1 + floor, np.inf if cap is None else 1 + cap


class Ranking:
    """The rows by rising change, with running totals, so that any limits cost only a search."""

    def __init__(self, prices: Prices) -> None:
        order = np.argsort(prices.change)
        self._ratios = 1 + prices.change[order]
        self._before, self._after = (
            np.append(0, np.cumsum(each[order])) for each in prices.premiums
        )

    def table(self, cap: float | None, floor: float | None) -> list[Limits]:
        """Those that were asked for, if any, and then the usual ones that hold any row back."""
        asked = [] if cap is None and floor is None else [self._limits(cap, floor, is_asked=True)]
        usual = [
            self._limits(each, -each, is_asked=False)
            for each in _USUAL_LIMITS
            if (each, -each) != (cap, floor)
        ]
        return asked + [each for each in usual if each.capped > 0 or each.floored > 0]

    def _held_back(
        self, low: float, high: float, factor: float = 1
    ) -> tuple[int, int, float, float]:
        """How many rows lie below and above the bounds, and what bringing them in adds to each."""
        first = int(np.searchsorted(self._ratios, low / factor, "left"))
        last = int(np.searchsorted(self._ratios, high / factor, "right"))
        n_above = len(self._ratios) - last
        raised = low * self._before[first] - factor * self._after[first]
        lowered = 0.0
        if n_above:
            before = self._before[-1] - self._before[last]
            after = self._after[-1] - self._after[last]
            lowered = high * before - factor * after
        return first, n_above, float(raised), float(lowered)

    def factor(self, cap: float | None, floor: float | None) -> float:
        low, high = _bounds(cap, floor)
        total = self._after[-1]
        if not low <= total / self._before[-1] <= high:
            return np.nan
        lower, upper = -_WIDEST_LOG_FACTOR, _WIDEST_LOG_FACTOR
        for _ in range(_N_BISECTIONS):
            # The first trial is 1, which is the answer where the limits hold nothing back.
            middle = (lower + upper) / 2
            factor = float(np.exp(middle))
            _, _, raised, lowered = self._held_back(low, high, factor)
            excess = (factor - 1) * total + (raised + lowered)
            if excess == 0:
                break
            lower, upper = (middle, upper) if excess < 0 else (lower, middle)
        return factor

    def _limits(self, cap: float | None, floor: float | None, *, is_asked: bool) -> Limits:
        n_below, n_above, raised, lowered = self._held_back(*_bounds(cap, floor))
        total = float(self._after[-1])
        # The two limits together hide a few rows, as long as the other's own figure is not given.
        n_held = n_below + n_above
        return Limits(
            cap=cap,
            floor=floor,
            is_asked=is_asked,
            capped=_unless_few(n_above / len(self._ratios), n_above),
            floored=_unless_few(n_below / len(self._ratios), n_below),
            cap_cost=_unless_few(abs(lowered) / total, n_below, n_above),
            floor_gain=_unless_few(raised / total, n_below, n_above),
            off_balance=_unless_few((raised + lowered) / total, n_held),
            factor=_unless_few(self.factor(cap, floor), n_held),
        )


def _unless_few(figure: float, *row_counts: int) -> float:
    """NaN if any of the sets of rows that it tells of is small."""
    return np.nan if any(0 < count < FEWEST_ROWS for count in row_counts) else figure
