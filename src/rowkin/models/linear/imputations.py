"""Several plausible fillings of a sample's gaps, by chained equations.

Each column in turn is regressed on the others and on the outcome, in a bootstrap of the rows that
have it. A gap then takes the value of a row whose prediction is near its own.

References
----------
van Buuren (2018). Flexible Imputation of Missing Data, second edition.

White and Royston (2009). Imputing missing covariate values for the Cox model. Statistics in
Medicine 28.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import rankdata

from rowkin.families.incidence import EventTimes, ProductLimit
from rowkin.models.linear.products import dense
from rowkin.models.sample import Gap, Gaps, Sample
from rowkin.prepare.design import Design
from rowkin.prepare.features import Features
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.tasks import Task

# Each imputation costs a fit, so a table of more cells than this gets fewer. Rubin's degrees of
# freedom allow for their number.
_MOST_IMPUTATIONS = 20
_FEWEST_IMPUTATIONS = 5
_AFFORDABLE_CELLS = 1_000_000
# Sweeps over all the columns before the first imputation, and between one and the next.
_FIRST_SWEEPS = 5
_SWEEPS_BETWEEN = 2
# As Morris, White and Royston (2014) advise. A bootstrap holds a third of its rows twice.
_N_DONORS = 10
# A column is predicted by those that go most closely with it, as many as its rows can support.
_MOST_PREDICTORS = 40
_ROWS_A_PREDICTOR = 8
# The levels of a category are matched along this many directions of their predicted shares.
_MOST_DIRECTIONS = 4
# It only keeps the indicators of a category, which add up to a constant, solvable.
_RIDGE = 1e-6
_IMPUTATION_STREAM = 11


def n_imputations(gaps: Gaps) -> int:
    affordable = _MOST_IMPUTATIONS * _AFFORDABLE_CELLS // gaps.features.values.size
    return int(np.clip(affordable, _FEWEST_IMPUTATIONS, _MOST_IMPUTATIONS))


def imputations(sample: Sample, task: Task, logged: Collection[int]) -> Iterator[Sample]:
    """The sample under each filling. The analysis takes the logarithm of `logged` features."""
    gaps = sample.gaps
    if gaps is None:
        yield sample
        return
    chain = _Chain(gaps, sample, task, () if gaps.projection else logged)
    for number in range(n_imputations(gaps)):
        n_sweeps = _SWEEPS_BETWEEN if number else _FIRST_SWEEPS
        # A lone column's draws do not depend on its earlier ones.
        for _ in range(n_sweeps if len(gaps.columns) > 1 else 1):
            chain.sweep()
        values = gaps.projection.apply(chain.values) if gaps.projection else chain.values.copy()
        yield replace(sample, features=Features(values, sample.features.info))


@dataclass(frozen=True)
class _Equation:
    """For one column with gaps: its own columns of the matrix, and those that predict them."""

    gap: Gap
    own: Array
    predictors: Array


class _Chain:
    """The features as they are filled now, and their design matrix with the outcome's columns."""

    def __init__(self, gaps: Gaps, sample: Sample, task: Task, logged: Collection[int]) -> None:
        self.values = gaps.features.values.copy()
        self._outcome = sample.outcome
        self._random = generator(gaps.seed, _IMPUTATION_STREAM)
        design = Design.learn(gaps.features, sample.outcome.weight, logged)
        of_outcome = _outcome_columns(sample, task)
        self._matrix = np.hstack([dense(design.matrix(self.values)), of_outcome])
        self._equations = [self._equation(gap, design) for gap in gaps.columns]

    def _equation(self, gap: Gap, design: Design) -> _Equation:
        first, last = design.terms[gap.features[0]], design.terms[gap.features[-1]]
        own = np.arange(first.start, last.start + last.width)
        known = _standardised(self._matrix[~gap.is_missing, : design.width])
        closeness = np.abs(known[:, own].T @ known).max(axis=0)
        others = np.setdiff1d(np.arange(design.width), own)
        count = min(_MOST_PREDICTORS, len(known) // _ROWS_A_PREDICTOR)
        closest = others[np.argsort(-closeness[others], kind="stable")[:count]]
        return _Equation(gap, own, np.append(closest, range(design.width, self._matrix.shape[1])))

    def sweep(self) -> None:
        for equation in self._equations:
            rows = np.flatnonzero(equation.gap.is_missing)
            donors = self._donors(equation, rows)
            for table, columns in (
                (self.values, equation.gap.features),
                (self._matrix, equation.own),
            ):
                table[np.ix_(rows, columns)] = table[np.ix_(donors, columns)]

    def _donors(self, equation: _Equation, rows: Array) -> Array:
        pool = self._bootstrap(np.flatnonzero(~equation.gap.is_missing))
        inputs = self._matrix[:, equation.predictors]
        weight = self._outcome.weight[pool]
        inputs -= np.average(inputs[pool], axis=0, weights=weight)
        weighted = inputs[pool].T * weight
        gram = weighted @ inputs[pool] + _RIDGE * len(pool) * np.eye(inputs.shape[1])
        slopes = np.linalg.solve(gram, weighted @ self._matrix[np.ix_(pool, equation.own)])
        if len(equation.own) > _MOST_DIRECTIONS:
            slopes = slopes @ np.linalg.eigh(slopes.T @ gram @ slopes)[1][:, -_MOST_DIRECTIONS:]
        predicted = inputs @ slopes
        # Among rows of one prediction, as with only categories to go on, any may be the nearest.
        predicted += 1e-9 * self._random.random(predicted.shape)
        count = min(_N_DONORS, len(pool))
        _, nearest = KDTree(predicted[pool]).query(predicted[rows], range(1, count + 1))
        return pool[nearest[np.arange(len(rows)), self._random.integers(count, size=len(rows))]]

    def _bootstrap(self, rows: Array) -> Array:
        """Of whole groups. It makes the imputations differ as much as other samples' would."""
        group = np.unique(self._outcome.group[rows], return_inverse=True)[1]
        n_groups = group.max() + 1
        draws = np.bincount(self._random.integers(n_groups, size=n_groups), minlength=n_groups)
        return np.repeat(rows, draws[group])


def _outcome_columns(sample: Sample, task: Task) -> Array:
    """A filling that ignored the outcome would pull every effect of its column towards none."""
    outcome = sample.outcome
    if isinstance(outcome, EventTimes):
        curve = ProductLimit(outcome)
        hazard = np.append(0, np.cumsum(curve.n_events / curve.n_at_risk))
        columns = [*_indicators(outcome.y), hazard[curve.sets.stop] - hazard[curve.sets.first]]
    elif task.family.is_categorical or task.family.is_staged:
        columns = _indicators(outcome.y)
    else:
        rate = outcome.y / outcome.exposure
        columns = [outcome.y, rate, rankdata(rate), outcome.exposure]
    return _standardised(np.column_stack(columns))


def _indicators(labels: Array) -> list[Array]:
    return [(labels == each).astype(float) for each in np.unique(labels)]


def _standardised(columns: Array) -> Array:
    spread = columns.std(axis=0)
    return (columns - columns.mean(axis=0)) / np.where(np.ptp(columns, axis=0) > 0, spread, np.inf)
