"""The Bayes model: its options, and the densities that they ask for."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.errors import require
from rowkin.families import Classes
from rowkin.models.base import Capabilities, FitResult, Model
from rowkin.models.bayes.mixtures import MixtureFitter
from rowkin.models.bayes.sample import EMPTY_CLASS_WEIGHT, ScoredRows, thinned
from rowkin.models.bayes.tuning import FitDensities, no_calibration, tune
from rowkin.options.validation import check_choices
from rowkin.outcome import Outcome
from rowkin.predictors.bayes import Evidence
from rowkin.predictors.densities import Density, Kernels, SharedGaussian
from rowkin.prepare.features import Feature, Features
from rowkin.prepare.normal_scores import NormalScores
from rowkin.records import Array
from rowkin.tasks import Task

# From almost the sample covariance to almost the identity, closer where a step matters more.
_SHRINKAGES = (0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9)
# Even steps in the logarithm around Scott's rule, which is best only for a normal density.
_BANDWIDTH_FACTORS = (0.4, 0.65, 1, 1.6, 2.6)
# Each component keeps and factorises a whole covariance matrix.
_WIDEST_MIXTURE = 500


@dataclass(kw_only=True, repr=False, eq=False)
class Bayes(Model):
    """One density for each class, and Bayes' rule.

    With ``z`` the scores of a row's columns, the probability of class ``c`` is proportional to::

        prior_c * exp(bias_c) * density_c(z) ** (1 / temperature)

    Inner folds choose the smoothing, the temperature and the biases. A density is usually too sure
    of itself, and the temperature takes that back.

    Parameters
    ----------
    density
        "gaussian" has one shrunk covariance for all classes. "mixture" has a Gaussian mixture for
        each. "kde" has a kernel on every training row, so the fitted model holds those rows.
    scores
        Numbers enter as the "normal" scores of their ranks, as "standard" scores, or "raw".
    shrinkage
        How far the Gaussian's covariance is drawn towards the identity: above 0, and at most 1. By
        default the best on inner folds.
    bandwidth
        The standard deviation of the kernels, in scores. By default the best on inner folds.
    covariance
        The form of a mixture's covariances: "full", "tied" or "diag".
    criterion
        What chooses the number of a mixture's components: "aic" or "bic".
    components
        The most components to try for each class.
    ridge
        What is added to each variance of a mixture. By default more where rows are few.
    calibrate
        Whether to apply the temperature and the biases.

    References
    ----------
    Friedman (1989), "Regularized discriminant analysis", Journal of the American Statistical
    Association 84(405).

    Platt (1999), "Probabilistic outputs for support vector machines and comparisons to regularized
    likelihood methods", in Advances in Large Margin Classifiers.

    Scott (1992), Multivariate Density Estimation, Wiley.
    """

    density: Literal["gaussian", "mixture", "kde"] = "gaussian"
    scores: Literal["normal", "standard", "raw"] = "normal"
    shrinkage: float | None = None
    bandwidth: float | None = None
    covariance: Literal["full", "tied", "diag"] = "full"
    criterion: Literal["aic", "bic"] = "bic"
    components: int = 5
    ridge: float | None = None
    calibrate: bool = True

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(holds_rows=self.density == "kde", is_seeded=True, quick_up_to=np.inf)

    def supports(self, task: Task) -> bool:
        return isinstance(task.family, Classes)

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        check_choices(self)
        self.require_shares("shrinkage")
        self.require_counts("components")
        require(
            all(each is None or each > 0 for each in (self.bandwidth, self.ridge)),
            "bandwidth and ridge must be above 0.",
        )
        require(
            self.density != "mixture" or len(info) <= _WIDEST_MIXTURE,
            f"A mixture takes up to {_WIDEST_MIXTURE} columns. Select or project to fewer.",
        )

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        n_classes = len(task.classes)
        priors = _class_shares(outcome, n_classes)
        features, outcome = thinned(features, outcome, self._seed)
        scores = NormalScores.learn(features, outcome.weight, self.scores)
        rows = ScoredRows(
            scores=scores.of(features.values),
            y=outcome.y.astype(np.intp),
            weight=outcome.weight,
            n_classes=n_classes,
        )
        fit_densities, tables = self._density_fitter(rows)
        tuning = tune(
            fit_densities,
            rows,
            outcome,
            task,
            priors=priors,
            extended_scores=lambda some: scores.of(features.values[some], extended=True),
            seed=self._seed,
        )
        calibration = tuning.calibration if self.calibrate else no_calibration(n_classes)
        evidence = Evidence(
            scores=scores,
            density=fit_densities(rows)[tuning.best],
            priors=priors,
            inverse_temperature=calibration.inverse_temperature,
            bias=calibration.bias,
            floor=tuning.floor,
        )
        return FitResult(evidence.predictor(), tables=tables)

    def _density_fitter(self, rows: ScoredRows) -> tuple[FitDensities, dict[str, pd.DataFrame]]:
        """How to fit the densities that inner folds choose among, and any table behind them."""
        if self.density == "gaussian":
            shrinkages = (self.shrinkage,) if self.shrinkage else _SHRINKAGES
            return partial(_shared_gaussians, shrinkages=shrinkages), {}
        if self.density == "kde":
            bandwidths = (self.bandwidth,) if self.bandwidth else _default_bandwidths(rows)
            return partial(_kernel_densities, bandwidths=bandwidths), {}
        fitter = MixtureFitter(covariance=self.covariance, ridge=self.ridge, seed=self._seed)
        criteria = fitter.criteria(rows, self.criterion, most_components=self.components)
        n_components_by_class = criteria.idxmin().tolist()
        return lambda some: [fitter.fit(some, n_components_by_class)], {"criteria": criteria}


def _class_shares(outcome: Outcome, n_classes: int) -> Array:
    totals = np.bincount(outcome.y.astype(np.intp), outcome.weight, minlength=n_classes)
    masses = totals + EMPTY_CLASS_WEIGHT
    return masses / masses.sum()


def _shared_gaussians(rows: ScoredRows, shrinkages: tuple[float, ...]) -> list[Density]:
    empty = SharedGaussian.empty(rows.n_classes, rows.width)
    fitted = empty.updated(rows.scores, rows.y, rows.weight)
    return [structs.replace(fitted, shrinkage=float(shrinkage)) for shrinkage in shrinkages]


def _kernel_densities(rows: ScoredRows, bandwidths: tuple[float, ...]) -> list[Density]:
    empty = Kernels.empty(rows.n_classes, rows.width)
    fitted = empty.updated(rows.scores, rows.y, rows.weight)
    return [structs.replace(fitted, bandwidth=float(bandwidth)) for bandwidth in bandwidths]


def _default_bandwidths(rows: ScoredRows) -> tuple[float, ...]:
    rows_a_class = len(rows) / rows.n_classes
    scotts_rule = rows_a_class ** (-1 / (rows.width + 4))
    return tuple(scotts_rule * factor for factor in _BANDWIDTH_FACTORS)
