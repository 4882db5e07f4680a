"""Fit each table in turn to what the others leave, on a quadratic model of the likelihood."""

from collections.abc import Container
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.optimize import isotonic_regression

from rowkin.families import Family
from rowkin.models.rating.kernels import cell_totals, move_cells
from rowkin.models.rating.priors import Independent, Ordered, ordered_shapes
from rowkin.outcome import Outcome
from rowkin.predictors.tables import Axis
from rowkin.records import Array

_MOST_ROUNDS = 60
_MANY_COLUMNS, _SHORTLISTED = 100, 60


@dataclass
class Term:
    """A table in the making, on fine cells. An ordered one has the `centres` of its bands.

    `direction` is 1 or -1 for a monotone table. One that is `fixed` is never dropped or merged.
    """

    axes: tuple[Axis, ...]
    cells: Array
    values: Array
    centres: Array | None = None
    direction: int = 0
    fixed: bool = False
    least_gain: float = 1.0
    priors: list[Independent | Ordered] = field(default_factory=list)
    precision: Array = field(init=False)

    @cached_property
    def shapes(self) -> Array | None:
        return None if self.centres is None else ordered_shapes(self.centres)

    @property
    def gain(self) -> float:
        return sum(prior.gain for prior in self.priors)

    @property
    def is_used(self) -> bool:
        return self.fixed or self.gain > self.least_gain


def steadied(slope: Array, curvature: Array, family: Family) -> Array:
    """The curvature under which a Newton step reaches log(actual / expected).

    The plain one would take a single claim on a day's exposure for overwhelming evidence.
    """
    curvature = curvature + 1e-12
    if not family.scale.is_multiplicative:
        return curvature
    excess = np.abs(slope) / curvature + 1e-9
    return curvature * excess / np.log1p(excess)


class Backfitting:
    def __init__(self, outcome: Outcome, family: Family, offset: Array | float) -> None:
        self.outcome, self.family = outcome, family
        self.linear_predictor = np.tile(family.null_predictor(outcome), (len(outcome), 1)) + offset
        self.base = family.null_predictor(outcome)
        shift = family.imbalance(outcome, self.linear_predictor)
        self.linear_predictor += shift
        self.base = self.base + shift
        self.terms: list[Term] = []
        self.linearise()

    def linearise(self) -> None:
        slope, curvature = self.family.gradient_hessian(self.outcome, self.linear_predictor)
        self.noise = self.family.dispersion(self.outcome, self.linear_predictor)
        self.noise = max(self.noise, 1e-6) if self.family.has_free_dispersion else self.noise
        self.slope, self.curvature = slope / self.noise, curvature / self.noise

    def totals(self, cells: Array, size: int) -> tuple[Array, Array]:
        return cell_totals(cells, self.slope, self.curvature, size)

    def shortlist(self, named: Container[int]) -> None:
        """Of very many columns, keep those `named` and those whose best step or cells stand out."""
        if len(self.terms) <= _MANY_COLUMNS:
            return
        promise = np.array([self._promise(term) for term in self.terms])
        least = min(
            np.sort(promise)[-_SHORTLISTED], 2 * np.log(len(promise) * self.family.n_outputs) + 6
        )
        self.terms = [
            term
            for term, own in zip(self.terms, promise, strict=True)
            if own >= max(least, 1e-9) or term.fixed or term.axes[0].index in named
        ]

        for term in self.terms:
            # The best of many columns of noise gains about the logarithm of their number.
            term.least_gain += (
                0 if term.axes[0].index in named else np.log(len(promise) / _MANY_COLUMNS)
            )

    def _promise(self, term: Term) -> float:
        """The larger of two score tests, each on the scale of a squared normal deviate."""
        slope, curvature = self.totals(term.cells, len(term.values))
        cells = max(int(np.count_nonzero(curvature[:, 0])) - 1, 1)
        excess = np.sum(slope**2 / steadied(slope, curvature, self.family), 0).max() - cells
        below = np.cumsum(curvature, 0)
        steps = np.cumsum(slope, 0) ** 2 / (below * (1 - below / below[-1]) + 1)
        return float(max(excess / np.sqrt(cells), steps.max()))

    def update(self, term: Term, *, choose: bool) -> float:
        """Refit one table. Returns how far it moved, in units of deviance."""
        slope, curvature = self.totals(term.cells, len(term.values))
        term.precision = precision = steadied(slope, curvature, self.family)
        evidence = term.values + slope / precision
        pairs = list(zip(evidence.T, precision.T, strict=True))
        if choose:
            shapes = term.shapes
            term.priors = [
                Independent.choose(*each) if shapes is None else Ordered.choose(*each, shapes)
                for each in pairs
            ]
        if term.is_used:
            wanted = np.column_stack(
                [prior.mean(*each) for prior, each in zip(term.priors, pairs, strict=True)]
            )
        else:
            wanted = np.tile(np.average(evidence, 0, precision), (len(evidence), 1))
        if term.direction:
            wanted[:-1, 0] = isotonic_regression(
                wanted[:-1, 0], weights=precision[:-1, 0], increasing=term.direction > 0
            ).x
        # The classes of a multinomial all move at once, and would overshoot together.
        step = (wanted - term.values) * (0.7 if self.family.n_outputs > 1 and term.is_used else 1)
        term.values = term.values + step
        move_cells(term.cells, step, self.linear_predictor, self.slope, self.curvature)
        return float(np.sum(curvature * step**2))

    def settle(self, choosing_rounds: int, looseness: float = 1) -> bool:
        """Cycle until the tables stop moving, choosing priors at first. Says if they stopped."""
        rows, moved = len(self.outcome), np.inf
        for done in range(_MOST_ROUNDS):
            choose = done < choosing_rounds
            moved = sum(
                self.update(term, choose=choose) for term in self.terms if choose or term.is_used
            )
            self.linearise()
            if done + 1 >= choosing_rounds and moved < looseness * (0.05 + 3e-6 * rows):
                break
        return moved < 1 + 1e-3 * rows
