"""How large a prediction's error tends to be, from the prediction and the row's features.

The logarithm of the size is a sum: of a slope on the prediction, of one on the logarithm of the
exposure, and of a small table for each feature that clearly adds to those. It is fitted to the
absolute errors by Fisher scoring, and features enter one contrast at a time.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rowkin.conformal.quantiles import independent_rows, rounded_up
from rowkin.outcome import Outcome
from rowkin.predictors.tables import Axis, RatingTable, Tables
from rowkin.prepare.features import Feature, Features, quantile_cuts
from rowkin.prepare.rounding import outer_bounds
from rowkin.records import Array, Record
from rowkin.stats.ranking import mid_ranks

_MOST_BINS = 10
_MOST_LEVELS = 30
# The spread of fewer rows than this is mostly chance.
_FEWEST_ROWS_A_SIDE = 20
_MOST_CONTRASTS = 12
# An error counts as at most so many times the usual size, so that no one row sets a size.
_LARGEST_RATIO = 4.0
# A contrast enters if its squared z passes this times the log of the number tried. At 2, the
# greatest of so many would seldom pass by chance (Foster and George, 1994).
_RISK_INFLATION = 2.0
# From a constant, these steps reach sizes that differ a hundredfold.
_FIRST_STEPS = 4
# The size is held level below the lowest twentieth of the predictions, which may be near zero.
_LOWEST_SHARE = 0.05
# A steeper power of the prediction or the exposure is only true of the rows at hand.
_STEEPEST_EXTENDED = 1.5
_DECIMALS = 3


class NoiseScale(Record, frozen=True, kw_only=True):
    """The size is ``exp(slope * t + exposure_power * log(exposure) + tables)``.

    t is the prediction, held between `least` and `most` and then, if it `is_logged`, its logarithm.
    """

    least: float
    most: float | None
    is_logged: bool
    slope: float = 0.0
    exposure_power: float = 0.0
    tables: Tables

    def position(self, prediction: Array) -> Array:
        held = np.clip(prediction, self.least, self.most)
        return np.log(held) if self.is_logged else held

    def size(self, prediction: Array, exposure: Array, values: Array) -> Array:
        """With no exposure there is no noise."""
        log_size = self.slope * self.position(prediction) + self.tables.output(values)[:, 0]
        by_exposure = np.where(exposure > 0, exposure, 1) ** self.exposure_power
        return np.exp(log_size) * by_exposure * (exposure > 0)


@dataclass(frozen=True)
class Contrasts:
    """The ways in which noise may follow a feature. Each is a function of one feature's bin.

    Attributes
    ----------
    values, bins
        Each row's features, and for each axis (down) each row's bin.
    heights, owners
        For each contrast: its height in each bin of its own axis, and that axis's number.
    """

    axes: tuple[Axis, ...]
    values: Array
    bins: Array
    heights: Array
    owners: Array

    @classmethod
    def of(cls, features: Features, barred: Collection[str] = ()) -> Self:
        """Of all but the `barred` columns."""
        axes = tuple(
            _axis(index, feature, features.values[:, index])
            for index, feature in enumerate(features.info)
            # Later rows lie beyond all of the times at hand, and no export can read words.
            if not (feature.is_trend or feature.is_word or feature.source in barred)
        )
        bins = np.empty((len(axes), len(features)), np.intp)
        heights = [np.zeros((0, _MOST_LEVELS + 1))]
        for number, axis in enumerate(axes):
            bins[number] = axis.rows(features.values[:, axis.index])
            heights.append(_heights(axis, np.bincount(bins[number], minlength=axis.size)))
        owners = np.repeat(np.arange(len(axes)), [len(each) for each in heights[1:]])
        return cls(axes, features.values, bins, np.concatenate(heights), owners)

    def take(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows], bins=self.bins[:, rows])

    def sums(self, values: Array, axes: Array) -> Array:
        """The total of the rows' values in each bin (across) of some axes (down)."""
        width = self.heights.shape[1]
        sums = np.zeros((len(self.axes), width))
        for axis in axes.tolist():
            sums[axis] = np.bincount(self.bins[axis], values, width)
        return sums

    def column(self, contrast: int) -> Array:
        return self.heights[contrast][self.bins[self.owners[contrast]]]

    def tables(self, chosen: list[int], coefficients: Array) -> tuple[RatingTable, ...]:
        by_axis: dict[int, Any] = {}
        for contrast, coefficient in zip(chosen, coefficients, strict=True):
            owner = int(self.owners[contrast])
            by_axis[owner] = by_axis.get(owner, 0) + coefficient * self.heights[contrast]
        return tuple(_table(self.axes[owner], heights) for owner, heights in by_axis.items())


def _table(axis: Axis, heights: Array) -> RatingTable:
    values = heights[: axis.size, None].round(_DECIMALS)
    return RatingTable((axis,), values, np.full_like(values, np.nan), np.zeros(axis.size))


def _axis(index: int, feature: Feature, column: Array) -> Axis:
    if feature.levels is None:
        cuts = quantile_cuts(column[~np.isnan(column)], _MOST_BINS, is_time=feature.is_time)
        return Axis(index, cuts, np.arange(len(cuts) + 2))
    return Axis(index, None, np.minimum(np.arange(len(feature.levels) + 1), _MOST_LEVELS))


def _heights(axis: Axis, counts: Array) -> Array:
    """Each level against the rest. Of a number: a slope, a bowl, each end, and the gaps."""
    is_common = np.minimum(counts, counts.sum() - counts) >= _FEWEST_ROWS_A_SIDE
    heights = np.eye(axis.size)
    if axis.cuts is None or axis.size <= 3:
        heights = heights[is_common]
    else:
        rank = np.append(mid_ranks(counts[:-1]) - 0.5, 0)
        ends = np.unique([0, axis.size - 2, axis.size - 1])
        heights = np.vstack([rank, rank**2, heights[ends[is_common[ends]]]])
    padded = np.zeros((len(heights), _MOST_LEVELS + 1))
    padded[:, : axis.size] = heights
    return padded


class _Scoring:
    """Fisher scoring of the log size, on columns that are added one at a time."""

    def __init__(self, errors: Array, weight: Array, columns: list[Array]) -> None:
        self._errors = errors
        self._share = weight / weight.sum()
        self._design = np.array([np.ones(len(errors))])
        self.coefficients = np.log([self._share @ errors])
        self.add(columns, _FIRST_STEPS)

    def residuals(self) -> Array:
        ratios = np.minimum(self._errors / np.exp(self.coefficients @ self._design), _LARGEST_RATIO)
        return ratios - 1

    def add(self, columns: list[Array], n_steps: int) -> None:
        self._design = np.vstack([self._design, *columns])
        self.coefficients = np.append(self.coefficients, np.zeros(len(columns)))
        weighted = self._design * self._share
        # The columns are of about unit size, and the ridge only serves those that coincide.
        information = weighted @ self._design.T + 1e-9 * np.eye(len(weighted))
        step = np.linalg.solve(information, weighted)
        for _ in range(n_steps):
            self.coefficients += step @ self.residuals()


def learn_noise(
    prediction: Array, outcome: Outcome, contrasts: Contrasts, *, margin: float
) -> NoiseScale:
    """`margin` is added to each error."""
    noise = _constant_noise(prediction, outcome)
    errors = np.abs(outcome.y - prediction) + margin
    if not errors.any():
        return noise
    given = np.array([noise.position(prediction), np.log(outcome.exposure)])
    centres = given.mean(axis=1)
    # An infinite spread turns a constant, or one that only rounding moves, into zeros.
    spreads = given.std(axis=1)
    spreads[spreads <= 1e-9 * np.abs(centres)] = np.inf
    scoring = _Scoring(errors, outcome.weight, [*(given - centres[:, None]) / spreads[:, None]])
    chosen = _add_contrasts(scoring, outcome, contrasts)

    slopes = scoring.coefficients[1:3] / spreads
    slopes[1] = np.clip(slopes[1], -_STEEPEST_EXTENDED, _STEEPEST_EXTENDED)
    base = np.array([scoring.coefficients[0] - slopes @ centres])
    is_extended = noise.is_logged and 0 <= slopes[0] <= _STEEPEST_EXTENDED
    return NoiseScale(
        least=noise.least,
        most=None if is_extended else noise.most,
        is_logged=noise.is_logged,
        slope=float(slopes[0]),
        exposure_power=float(slopes[1]),
        tables=Tables(base, contrasts.tables(chosen, scoring.coefficients[3:])),
    )


def _constant_noise(prediction: Array, outcome: Outcome) -> NoiseScale:
    """With the range of the predictions, which are logged if the target is never negative."""
    is_logged = bool(outcome.y.min() >= 0 and prediction.max() > 0)
    least, most = outer_bounds(prediction)
    if is_logged:
        positive = np.sort(prediction[prediction > 0])
        least = min(float(rounded_up(positive[int(_LOWEST_SHARE * len(positive))])), most)
    return NoiseScale(least=least, most=most, is_logged=is_logged, tables=Tables(np.zeros(1)))


def _add_contrasts(scoring: _Scoring, outcome: Outcome, contrasts: Contrasts) -> list[int]:
    """Add the contrast that best follows what is left, while that is beyond chance."""
    chosen: list[int] = []
    heights, owners = contrasts.heights, contrasts.owners
    if not len(owners):
        return chosen
    share = outcome.weight / outcome.weight.sum()
    axes = np.arange(len(contrasts.axes))
    shares = contrasts.sums(share, axes)[owners]
    centred = heights - np.sum(heights * shares, axis=1, keepdims=True)
    variances = np.maximum(np.sum(centred**2 * shares, axis=1), 1e-12)
    bar = _RISK_INFLATION * np.log(len(owners) + 10)
    n_rows = independent_rows(scoring.residuals(), outcome)
    while len(chosen) < _MOST_CONTRASTS:
        residuals = scoring.residuals()
        covariances = np.sum(centred * contrasts.sums(share * residuals, axes)[owners], axis=1)
        z_squared = n_rows * covariances**2 / variances / max(share @ residuals**2, 1e-12)
        z_squared[chosen] = 0
        if z_squared.max() < bar:
            break
        chosen.append(int(z_squared.argmax()))
        scoring.add([contrasts.column(chosen[-1])], n_steps=2)
        if len(chosen) == 1:
            # A feature that showed no sign at first is not worth another pass over the rows.
            axes = np.unique(owners[z_squared > bar / 4])
    return chosen
