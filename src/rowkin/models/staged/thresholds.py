"""A model of one mean as a model of ordered classes, and the likelihood of their thresholds."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from scipy import sparse

from rowkin.families import Classes, Family
from rowkin.families.grades import LatentLogistic, between
from rowkin.families.scales import sigmoid
from rowkin.models.fit_result import FitResult
from rowkin.models.linear.products import weighted_gram
from rowkin.models.staged.maximum import Derivatives, Maximum, by_group, maximise, needs_sandwich
from rowkin.models.staged.pilot import fit_pilot, pilot_sample
from rowkin.models.staged.stage import MeanStage
from rowkin.outcome import Outcome
from rowkin.records import Array
from rowkin.stats.proportionality import score_tests

# A class that the rows lack is imagined in this much of a row, which keeps its chance above zero.
_WEIGHT_OF_AN_ABSENT_CLASS = 0.1
# The chance of a class is a difference of two others, and below this it is only their rounding.
_LEAST_CHANCE = 1e-15


class CumulativeLikelihood:
    """Its parameters are the thresholds, and then the coefficients of a dense `matrix`.

    Every class, up to the highest, must be among the rows.
    """

    def __init__(self, matrix: Array, outcome: Outcome, offset: Array | float = 0.0) -> None:
        self.matrix = matrix
        self.outcome = outcome
        self.offset = offset
        label = outcome.y.astype(np.intp)
        self.n_thresholds = int(label.max())
        of_class = sparse.eye_array(self.n_thresholds + 1, format="csr")[label]
        # For each row, which threshold is its lower one, and which its upper one.
        self._lower = of_class[:, 1:]
        self._upper = of_class[:, :-1]

    def start(self) -> Array:
        """The thresholds of the classes' shares, and no effects."""
        totals = np.bincount(self.outcome.y.astype(np.intp), self.outcome.weight)
        thresholds = Classes().link(np.cumsum(totals)[:-1] / totals.sum()) + np.mean(self.offset)
        return np.append(thresholds, np.zeros(self.matrix.shape[1]))

    def _latent(self, parameters: Array) -> Array:
        return self.offset + self.matrix @ parameters[self.n_thresholds :]

    def value(self, parameters: Array) -> float:
        thresholds = parameters[: self.n_thresholds]
        if not (np.diff(thresholds) > 0).all():
            return -np.inf
        rows = between(self.outcome, thresholds[None])
        return -float(rows.weight @ LatentLogistic().loss(rows, self._latent(parameters)[:, None]))

    def _terms(self, parameters: Array) -> tuple[Array, Array, Array]:
        """The chances of lying below and above a row's interval, and the slope of its log width."""
        rows = between(self.outcome, parameters[None, : self.n_thresholds])
        latent = self._latent(parameters)
        by_width = 1 / np.expm1(rows.upper - rows.lower)
        return sigmoid(rows.lower - latent), sigmoid(latent - rows.upper), by_width

    def _scores(self, parameters: Array) -> tuple[Any, Array]:
        """Each row's, in the thresholds and in its latent value."""
        weight = self.outcome.weight
        below, above, by_width = self._terms(parameters)
        of_upper = self._upper * (weight * (above + by_width))[:, None]
        of_lower = self._lower * (weight * (below + by_width))[:, None]
        return of_upper - of_lower, weight * (below - above)

    def derivatives(self, parameters: Array) -> Derivatives:
        weight = self.outcome.weight
        below, above, by_width = self._terms(parameters)
        of_thresholds, of_latent = self._scores(parameters)
        score = np.append(of_thresholds.sum(axis=0), of_latent @ self.matrix)

        at_lower = weight * below * (1 - below)
        at_upper = weight * above * (1 - above)
        lower = self._lower * at_lower[:, None]
        upper = self._upper * at_upper[:, None]
        width = self._upper - self._lower
        of_width = width * (weight * by_width * (1 + by_width))[:, None]
        own = (self._lower.T @ lower + self._upper.T @ upper + width.T @ of_width).toarray()
        crossed = -((lower + upper).T @ self.matrix)
        slopes = weighted_gram(self.matrix, at_lower + at_upper)
        return Derivatives(score, np.block([[own, crossed], [crossed.T, slopes]]))

    def row_scores(self, parameters: Array) -> Array:
        of_thresholds, of_latent = self._scores(parameters)
        return np.hstack([of_thresholds.toarray(), of_latent[:, None] * self.matrix])

    def odds_tests(self, maximum: Maximum, columns: Mapping[str, Iterable[int]]) -> pd.DataFrame:
        """Score tests of proportional odds, against slopes that drift from one cut to the next."""
        # A drift moves each row's thresholds by their ranks, times its inputs.
        rank = np.arange(self.n_thresholds) - (self.n_thresholds - 1) / 2
        of_fit, crossed, of_drift = self._expected_information(maximum.parameters, rank)
        projection = np.linalg.lstsq(of_fit, crossed)[0]
        scores = self.matrix * (self._scores(maximum.parameters)[0] @ rank)[:, None]
        if needs_sandwich(self.outcome):
            own = scores - self.row_scores(maximum.parameters) @ projection
            shares = by_group(own, self.outcome)
            variance = shares.T @ shares
        else:
            variance = of_drift - crossed.T @ projection
        is_finite = maximum.divergence[self.n_thresholds :] == 0
        return score_tests(scores.sum(axis=0), variance, is_finite, columns)

    def _expected_information(self, parameters: Array, rank: Array) -> tuple[Array, Array, Array]:
        """That of the parameters, that between them and the drifts, and that of the drifts.

        With the observed information, a test of rare levels rejects twice as often as it should.
        """
        matrix = self.matrix
        at_most = sigmoid(parameters[: self.n_thresholds] - self._latent(parameters)[:, None])
        density = at_most * (1 - at_most)
        chance = np.maximum(np.diff(at_most, prepend=0, append=1), _LEAST_CHANCE)
        precision = self.outcome.weight[:, None] / chance

        def with_each_threshold(moves: Array) -> Array:
            """By row, the information between these moves of the thresholds and one's own."""
            change_of_chance = np.diff(density * moves, prepend=0, append=0)
            return -density * np.diff(precision * change_of_chance)

        with_latent = with_each_threshold(-np.ones(self.n_thresholds))
        with_drift = with_each_threshold(rank)
        own = np.diag(np.sum(density**2 * (precision[:, :-1] + precision[:, 1:]), axis=0))
        beside = np.diag(np.sum(density[:, :-1] * density[:, 1:] * precision[:, 1:-1], axis=0), 1)
        with_slopes = with_latent.T @ matrix
        of_slopes = weighted_gram(matrix, -with_latent.sum(axis=1))
        of_fit = np.block([[own - beside - beside.T, with_slopes], [with_slopes.T, of_slopes]])
        crossed = np.vstack([with_drift.T @ matrix, weighted_gram(matrix, -with_drift.sum(axis=1))])
        return of_fit, crossed, weighted_gram(matrix, with_drift @ rank)


def fit_thresholds(outcome: Outcome, linear_predictor: Array, n_classes: int) -> Array:
    """Those of greatest likelihood, given each row's latent mean."""
    absent = np.setdiff1d(np.arange(n_classes), outcome.y)
    weight = np.append(outcome.weight, np.full(len(absent), _WEIGHT_OF_AN_ABSENT_CLASS))
    offset = np.append(linear_predictor, np.full(len(absent), linear_predictor.mean()))
    rows = Outcome.of(np.append(outcome.y, absent), weight=weight)
    likelihood = CumulativeLikelihood(np.zeros((len(rows), 0)), rows, offset)
    return maximise(likelihood, likelihood.start()).parameters


def learn_thresholds(stage: MeanStage, outcome: Outcome, family: Any) -> FitResult:
    """Fit the mean between the pilot's thresholds, then the thresholds again around that mean."""
    linear_predictor = np.zeros((len(outcome), 1))
    if stage.reads_inputs:
        # No class is rarer than another here, so the sample is a plain one.
        everyone = np.ones(len(outcome), bool)
        features, sample = pilot_sample(stage.features, outcome, everyone, stage.seed)

        def reshape(latent: Array) -> tuple[Family, Outcome]:
            thresholds = fit_thresholds(sample, latent, family.n_classes)
            return LatentLogistic(), between(sample, thresholds[None])

        linear_predictor = fit_pilot(features, reshape).predictor.output(stage.features.values)
    thresholds = fit_thresholds(outcome, linear_predictor, family.n_classes)
    centred = thresholds - thresholds[family.split - 1]
    result = stage.learn(between(outcome, centred[None]), LatentLogistic())

    thresholds = fit_thresholds(outcome, stage.fitted(result), family.n_classes)
    origin = thresholds[family.split - 1]
    predictor = result.predictor
    predictor = structs.replace(predictor, base=predictor.base - origin, shape=thresholds - origin)
    return replace(result, predictor=predictor, linear_predictor=None)
