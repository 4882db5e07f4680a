"""What the rows say of each level, and of how much the levels differ.

A unit is the rows of one group in one level. Levels count as different only as far as separate
units of a level agree with each other. One large claim, or one customer's run of bad years, is
therefore no evidence, whatever the family says of the noise.

References
----------
Bühlmann and Straub (1970). Glaubwürdigkeit für Schadensätze.
Ohlsson (2008). Combining generalized linear models and credibility models in practice.
Scandinavian Actuarial Journal.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rowkin.models.rating.priors import LEAST_PRECISION, PLAUSIBLE_LOSS
from rowkin.records import Array

# From effects of 0.3% to levels whose means differ a thousandfold.
_VARIANCES = np.geomspace(1e-5, 1e4, 31)
# Between the neighbours of the best of those, which places a variance to within 5%.
_FINER_STEPS = np.geomspace(1 / 2, 2, 15)
# An exact fit would otherwise make every precision infinite.
_LEAST_DISPERSION = 1e-9


class Units(NamedTuple):
    """Each row's unit, and each unit's level."""

    of_row: Array
    level: Array

    @classmethod
    def of(cls, cells: Array, group: Array) -> Self:
        group = pd.factorize(group)[0]
        n_groups = group.max() + 1
        of_row, keys = pd.factorize(cells.astype(np.int64) * n_groups + group)
        return cls(of_row, keys // n_groups)

    def counts(self, n_levels: int) -> Array:
        return np.bincount(self.level, minlength=n_levels)

    def totals(self, gradient: Array, hessian: Array, n_levels: int) -> Array:
        """The five sums of an `Evidence`, before the dispersion."""
        g = np.bincount(self.of_row, gradient)
        h = np.bincount(self.of_row, hessian)
        terms = (g, h, g * g, g * h, h * h)
        return np.array([np.bincount(self.level, each, n_levels) for each in terms])


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """For each level, sums over its units of their gradient g and Hessian h, over the dispersion.

    Attributes
    ----------
    gradient, precision
        The sums of g and of h.
    squares, products, precision_squares
        The sums of g * g, of g * h and of h * h.
    """

    gradient: Array
    precision: Array
    squares: Array
    products: Array
    precision_squares: Array
    dispersion: float

    @classmethod
    def of(cls, units: Units, gradient: Array, hessian: Array, n_levels: int) -> Self:
        return cls.from_totals(units.totals(gradient, hessian, n_levels), units.counts(n_levels))

    @classmethod
    def from_totals(cls, totals: Array, n_units: Array) -> Self:
        total, precision, squares, products, precision_squares = totals
        precision = precision + LEAST_PRECISION
        # The noise is measured around each level's own mean, which a lone unit does not have.
        has_several = n_units > 1
        own_mean = has_several * total / precision
        within = squares - 2 * own_mean * products + own_mean**2 * precision_squares
        freedom = precision - has_several * precision_squares / precision
        dispersion = max(within.sum() / freedom.sum(), _LEAST_DISPERSION)
        return cls(
            gradient=total / dispersion,
            precision=precision / dispersion,
            squares=squares / dispersion**2,
            products=products / dispersion**2,
            precision_squares=precision_squares / dispersion**2,
            dispersion=dispersion,
        )

    def only(self, is_kept: Array) -> Self:
        """As if the other levels had no rows."""
        precision = np.where(is_kept, self.precision, LEAST_PRECISION)
        return replace(self, gradient=is_kept * self.gradient, precision=precision)

    def agreement(self, step: Array, uncertainty: Array, has_own: Array) -> Agreement:
        """Among the units of the levels that may differ, once their means have taken a `step`.

        `uncertainty` is the variance of those means, which were fitted to the same rows.
        """
        gradient = self.gradient - step * self.precision
        squares = self.squares - 2 * step * self.products + step**2 * self.precision_squares
        pairs = self.precision**2 - self.precision_squares
        products = gradient**2 - squares + pairs * uncertainty
        return Agreement(products[has_own], pairs[has_own], self.precision[has_own])


class Spread(NamedTuple):
    """The variance between levels: the likeliest, its gain over none, and the largest plausible."""

    variance: float = 0.0
    gain: float = 0.0
    largest: float = 0.0


class Agreement(NamedTuple):
    """For each level, sums over its pairs of different units: of g times g, and of h times h.

    The first is expected to be the second times the variance between levels.
    """

    products: Array
    pairs: Array
    precision: Array

    def spread(self) -> Spread:
        coarse = self._gains(_VARIANCES)
        variances = _VARIANCES[coarse.argmax()] * _FINER_STEPS
        gains = self._gains(variances)
        is_plausible = np.append(gains, coarse) >= gains.max() - PLAUSIBLE_LOSS
        largest = np.append(variances, _VARIANCES)[is_plausible].max()
        return Spread(float(variances[gains.argmax()]), float(gains.max()), float(largest))

    def _gains(self, variances: Array) -> Array:
        """A Gaussian log marginal likelihood, without the part that lone units add to it."""
        gains = []
        share_of_pairs = self.pairs / self.precision**2
        for variance in variances:
            signal_to_noise = variance * self.precision
            left = 1 / (1 + signal_to_noise)
            complexity = np.log1p(signal_to_noise) - signal_to_noise * left
            gains.append(variance * self.products @ left - share_of_pairs @ complexity)
        return np.array(gains) / 2
