"""Bayes' rule over one density for each class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.families import contrast
from rowkin.families.scales import sigmoid
from rowkin.predictors.base import Additive, Predictor
from rowkin.predictors.densities import Density, SharedGaussian
from rowkin.prepare.normal_scores import NormalScores
from rowkin.records import Array, Record

# Leaves room below the overflow of double precision to divide by small prior odds.
_LARGEST_LOG_ODDS = 600


class Evidence(Record, frozen=True):
    """A class's calibrated log likelihood is its log density, tempered, plus its `bias`.

    A row is unusual if no class gives it a log density of `floor`.
    """

    scores: NormalScores
    density: Density
    priors: Array
    inverse_temperature: float
    bias: Array
    floor: float

    def log_likelihoods(self, values: Array) -> Array:
        log_densities = self.density.log_densities(self.scores.of(values))
        return self.inverse_temperature * log_densities + self.bias

    def is_unusual(self, values: Array) -> Array:
        # Plain scores stop at the range of training, which would hide a value far beyond it.
        log_densities = self.density.log_densities(self.scores.of(values, extended=True))
        return log_densities.max(axis=1) < self.floor

    def table(self, values: Array, classes: Sequence[object], *, is_wild: Array) -> pd.DataFrame:
        """Each row's steps from prior to posterior.

        Odds are of the second of two classes, or of the likeliest of several against the rest.
        A row that `is_wild` is unusual, though its `values` have been brought within range.
        """
        log_likelihoods = self.log_likelihoods(values)
        log_joint = log_likelihoods + np.log(self.priors)
        shown = log_joint.argmax(axis=1) if len(classes) > 2 else np.ones(len(values), int)
        is_shown = np.arange(len(classes)) == shown[:, None]
        log_rest = np.logaddexp.reduce(np.where(is_shown, -np.inf, log_joint), axis=1)
        log_odds = log_joint[is_shown] - log_rest
        prior_odds = self.priors[shown] / (1 - self.priors[shown])

        columns = {"class": np.array(classes, object)[shown], "prior_odds": prior_odds}
        for name, column in zip(classes, log_likelihoods.T, strict=True):
            columns[f"log_likelihood_{name}"] = column
        columns["likelihood_ratio"] = np.exp(np.minimum(log_odds, _LARGEST_LOG_ODDS)) / prior_odds
        columns["posterior"] = sigmoid(log_odds)
        columns["unusual"] = self.is_unusual(values) | is_wild
        return pd.DataFrame(columns)

    def updated(self, values: Array, y: Array, *, weight: Array, earlier_weight: float) -> Evidence:
        """Add rows to the densities and the priors, which rows of `earlier_weight` made."""
        masses = earlier_weight * self.priors + np.bincount(y, weight, minlength=len(self.priors))
        return structs.replace(
            self,
            density=self.density.updated(self.scores.of(values), y, weight),
            priors=masses / masses.sum(),
        )

    def predictor(self) -> BayesRule | LinearBayes:
        log_prior_odds = contrast(np.log(self.priors))
        if not isinstance(self.density, SharedGaussian):
            return BayesRule(base=log_prior_odds, evidence=self)
        slopes, intercepts = self.density.discriminants()
        return LinearBayes(
            base=log_prior_odds + contrast(self.inverse_temperature * intercepts + self.bias),
            evidence=self,
            slopes=self.inverse_temperature * contrast(slopes),
        )


class BayesRule(Predictor, frozen=True):
    """The log prior odds, which are its `base`, plus the log likelihood ratios."""

    evidence: Evidence

    @property
    def bayes_evidence(self) -> Evidence:
        return self.evidence

    def with_priors(self, trained: Array, stated: Array) -> Predictor:
        return structs.replace(self.evidence, priors=stated).predictor()

    def output(self, values: Array) -> Array:
        return self.base + contrast(self.evidence.log_likelihoods(values))


class LinearBayes(Additive, frozen=True):
    """With one covariance for all classes, the log ratios are linear in the scores."""

    evidence: Evidence
    slopes: Array

    @property
    def bayes_evidence(self) -> Evidence:
        return self.evidence

    def with_priors(self, trained: Array, stated: Array) -> Predictor:
        return structs.replace(self.evidence, priors=stated).predictor()

    def terms(self) -> list[tuple[int, ...]]:
        return [(index,) for index in range(len(self.evidence.scores.parts))]

    def effect(self, term: int, *columns: Array) -> Array:
        part = self.evidence.scores.parts[term]
        start = self.evidence.scores.starts[term]
        return part.of(columns[0]) @ self.slopes[start : start + part.width]
