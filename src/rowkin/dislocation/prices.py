"""Each row's price before and after, and their totals in groups of rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.data.schema import Column
from rowkin.outcome import Outcome
from rowkin.prepare.bands import banded
from rowkin.records import Array
from rowkin.scoring.curves import actual_by_bin
from rowkin.tasks import Task

# A smaller change is lost when a premium is rounded.
NO_CHANGE = 0.005
_RISES = (NO_CHANGE, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)
_EDGES = (*(-each for each in reversed(_RISES)), *_RISES, 1.0)
_QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
# A quantile is one row's own change, so it is given no more closely than many others share.
_QUANTILE_DECIMALS = 3
_MOST_BANDS = 10
_MOST_LEVELS = 24


@dataclass(frozen=True, kw_only=True)
class Prices:
    """Prices above zero for one unit of exposure. The outcome's `y` is NaN where it is unknown."""

    before: Array
    after: Array
    outcome: Outcome
    task: Task

    def __len__(self) -> int:
        return len(self.before)

    @cached_property
    def change(self) -> Array:
        return self.after / self.before - 1

    @cached_property
    def premiums(self) -> tuple[Array, Array]:
        """Before and after, for each row's own exposure and weight."""
        return self.before * self.outcome.volume, self.after * self.outcome.volume

    @property
    def overall(self) -> float:
        """The change in the total."""
        before, after = self.premiums
        return float(after.sum() / before.sum() - 1)

    @cached_property
    def _observed(self) -> tuple[Array | slice, Outcome] | None:
        """The rows with an outcome, and theirs."""
        is_known = ~np.isnan(self.outcome.y)
        if is_known.sum() < FEWEST_ROWS:
            return None
        rows = slice(None) if is_known.all() else np.flatnonzero(is_known)
        return rows, self.outcome.take(rows)

    @property
    def has_outcomes(self) -> bool:
        return self._observed is not None

    def totals(self, group: Array, labels: list[str]) -> pd.DataFrame:
        """A row for each group, none of which is empty."""
        before, after = (np.bincount(group, each) for each in self.premiums)
        n_rows = np.bincount(group)
        columns = {
            "rows": n_rows,
            "exposure": np.bincount(group, self.outcome.volume),
            "before": before,
            "after": after,
            "change": after / before - 1,
            "winners": np.bincount(group, self.change < -NO_CHANGE) / n_rows,
            "losers": np.bincount(group, self.change > NO_CHANGE) / n_rows,
        }
        return pd.DataFrame(columns).join(self._loss_ratios(group)).set_axis(labels)

    def _loss_ratios(self, group: Array) -> pd.DataFrame:
        """The actual total over each of the two predicted ones, with the 95% interval of both."""
        if self._observed is None:
            return pd.DataFrame()
        rows, outcome = self._observed
        rates = actual_by_bin(
            self.task,
            outcome,
            group[rows],
            outcome.y / outcome.exposure,
            before=self.before[rows],
            after=self.after[rows],
        )
        # The cost of a few claims would tell of them.
        n_claimants = np.bincount(group[rows], outcome.y != 0)[rates.index]
        is_telling = (n_claimants > 0) & (n_claimants < FEWEST_ROWS)
        rates = rates[(rates["rows"] >= FEWEST_ROWS) & ~is_telling]
        return pd.DataFrame(
            {
                f"loss_ratio_{side}{suffix}": rates[name] / rates[side]
                for side in ("before", "after")
                for name, suffix in (("actual", ""), ("low", "_low"), ("high", "_high"))
            }
        )


def distribution(prices: Prices) -> pd.DataFrame:
    """The totals in bands of change. A band of a few rows joins the next one inwards."""
    edges = list(_EDGES)
    sizes = np.bincount(np.searchsorted(edges, prices.change), minlength=len(edges) + 1).tolist()
    while small := [band for band, size in enumerate(sizes) if 0 < size < FEWEST_ROWS]:
        middle = int(np.argmax(sizes))
        band = max(small, key=lambda each: abs(each - middle))
        lower = band - 1 if band > middle or band == len(edges) else band
        sizes[lower : lower + 2] = [sum(sizes[lower : lower + 2])]
        del edges[lower]
    occupied = np.flatnonzero(sizes)
    ends = [-np.inf, *edges, np.inf]
    labels = [_band_label(ends[band], ends[band + 1]) for band in occupied]
    group = np.searchsorted(occupied, np.searchsorted(edges, prices.change))
    return prices.totals(group, labels).rename_axis("band")


def _band_label(low: float, high: float) -> str:
    """
    >>> _band_label(-np.inf, -0.5), _band_label(-0.005, 0.005), _band_label(0.02, 0.05)
    ('below −50%', '−0.5% to +0.5%', '+2% to +5%')
    """
    lowest, highest = (f"{100 * end:+g}%".replace("-", "−") for end in (low, high))
    if np.isinf(low):
        return "any" if np.isinf(high) else f"below {highest}"
    return f"above {lowest}" if np.isinf(high) else f"{lowest} to {highest}"


def quantiles(prices: Prices) -> dict[float, float]:
    """Those of the change that have several rows beyond them, so that none is an extreme."""
    shares = [each for each in _QUANTILES if min(each, 1 - each) * len(prices) >= FEWEST_ROWS]
    found = np.quantile(prices.change, shares).round(_QUANTILE_DECIMALS)
    return dict(zip(shares, found.tolist(), strict=True))


@dataclass(frozen=True)
class Segments:
    """Each row's group by one column. No group has so few rows as to tell of them."""

    column: Column
    group: Array
    labels: list[str]
    sizes: Array

    @classmethod
    def of(cls, column: Column, cells: pd.Series) -> Segments:
        group, labels = banded(column, cells, _MOST_BANDS if column.is_numeric else _MOST_LEVELS)
        sizes = np.bincount(group)
        # To hide a small group would not do: it is the total less the others.
        is_large = sizes >= min(FEWEST_ROWS, int(sizes.max()))
        host = int(np.where(is_large, sizes, np.inf).argmin())
        guests = np.flatnonzero(~is_large & (sizes > 0)).tolist()
        labels[host] = ", ".join(labels[each] for each in sorted([host, *guests]))
        kept = np.flatnonzero(is_large)
        merged = np.searchsorted(kept, np.where(is_large, np.arange(len(sizes)), host))
        return cls(
            column, merged[group], [labels[each] for each in kept], np.bincount(merged, sizes)
        )
