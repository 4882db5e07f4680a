"""Bayes' rule over one density for each class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.families import Classes, contrast
from rowkin.predictors.base import Additive, Predictor
from rowkin.predictors.densities import Density, SharedGaussian
from rowkin.prepare.normal_scores import NormalScores
from rowkin.records import Array, Record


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
        return (
            self.inverse_temperature * self.density.log_densities(self.scores.of(values))
            + self.bias
        )

    def table(self, values: Array, classes: Sequence[object]) -> pd.DataFrame:
        """Each row's steps from prior to posterior.

        Odds are of the second of two classes, or of the likeliest of several against the rest.
        """
        logs = self.log_likelihoods(values)
        joint, rows = logs + np.log(self.priors), np.arange(len(values))
        lead = joint.argmax(1) if len(classes) > 2 else np.ones(len(values), int)
        log_odds = joint[rows, lead] - np.logaddexp.reduce(
            np.where(np.arange(len(classes)) == lead[:, None], -np.inf, joint), 1
        )
        prior_odds = self.priors[lead] / (1 - self.priors[lead])
        columns = {"class": np.array(classes, object)[lead], "prior_odds": prior_odds}
        columns |= {
            f"log_likelihood_{name}": each for name, each in zip(classes, logs.T, strict=True)
        }
        return pd.DataFrame(columns).assign(
            likelihood_ratio=np.exp(np.minimum(log_odds, 600)) / prior_odds,
            posterior=Classes().inverse_link(log_odds),
            unusual=self.density.log_densities(self.scores.of(values, extended=True)).max(1)
            < self.floor,
        )

    def updated(self, values: Array, y: Array, weight: Array, seen: float) -> "Evidence":
        """Add rows to the densities and to priors that `seen` rows made. The calibration stays."""
        masses = seen * self.priors + np.bincount(y, weight, len(self.priors))
        return structs.replace(
            self,
            density=self.density.updated(self.scores.of(values), y, weight),
            priors=masses / masses.sum(),
        )

    def predictor(self) -> "BayesRule | LinearBayes":
        base = contrast(np.log(self.priors))
        if not isinstance(self.density, SharedGaussian):
            return BayesRule(base, self)
        slopes, constants = self.density.linear()
        return LinearBayes(
            base + contrast(self.inverse_temperature * constants + self.bias),
            self,
            self.inverse_temperature * contrast(slopes),
        )


class BayesRule(Predictor, frozen=True):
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
        part, start = self.evidence.scores.parts[term], self.evidence.scores.starts[term]
        return part.of(columns[0]) @ self.slopes[start : start + part.width]
