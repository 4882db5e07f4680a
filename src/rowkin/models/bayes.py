"""Generative classifiers: a density for each class, calibrated on held-out rows."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from msgspec import structs
from sklearn.exceptions import ConvergenceWarning

from rowkin.errors import DataError, listing, require
from rowkin.families import Classes
from rowkin.models.base import Capabilities, FitResult, Model
from rowkin.models.calibration import fit_temperature
from rowkin.models.estimators import Classifier
from rowkin.options.validation import check_choices
from rowkin.outcome import Outcome
from rowkin.plot_spec import with_plot_spec
from rowkin.predictors.bayes import Evidence
from rowkin.predictors.densities import Density, Kernels, Mixture, SharedGaussian
from rowkin.prepare.features import Feature, Features
from rowkin.prepare.normal_scores import NormalScores
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.scoring.splits import holdouts
from rowkin.tasks import Task

_SHRINKAGES = (0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9)
_BANDWIDTHS = (0.4, 0.65, 1, 1.6, 2.6)
_MOST_CELLS = 8_000_000
_MOST_HELD = 1_500
_WIDEST_MIXTURE = 500
_UNUSUAL = 0.01
Candidates = Callable[[Array | slice], list[Density]]


@dataclass(kw_only=True, repr=False, eq=False)
class Bayes(Model):
    """One density for each class, and Bayes' rule.

    Parameters
    ----------
    density
        "gaussian" has one shrunk covariance for all classes. "mixture" has a Gaussian mixture for
        each. "kde" has a kernel on every training row, so the fitted model holds those rows.
    scores
        Numbers enter as the "normal" scores of their ranks, as "standard" scores, or "raw".
    shrinkage, bandwidth
        Of the Gaussian's covariance, from 0 to 1, and of the kernels, in scores. By default
        the best on inner folds.
    covariance, criterion, components, ridge
        Of the mixtures: "full", "tied" or "diag"; "aic" or "bic"; the most components to try; and
        what is added to each variance, by default more where rows are few.
    calibrate
        Whether to temper the log likelihoods on inner folds.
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
        family = task.family
        assert isinstance(family, Classes)
        priors = np.bincount(outcome.y.astype(np.intp), outcome.weight, family.n_classes) + 1e-9
        features, outcome = _thinned(features, outcome, self._seed)
        scores = NormalScores.learn(features, outcome.weight, self.scores)
        rows, y, priors = (
            scores.of(features.values),
            outcome.y.astype(np.intp),
            priors / priors.sum(),
        )
        candidates, tables = self._candidates(rows, y, outcome.weight, family.n_classes)
        is_cheap = len(y) < 5 * _MOST_HELD and min(rows.shape) < 600
        splits = holdouts(outcome, task, n_splits=5 if is_cheap else 1, n_folds=5, seed=self._seed)
        best, inverse_temperature, bias, floor = -1, 1.0, np.zeros(len(priors)), -1e300
        if splits:
            held = [
                split.held[:: len(y) // _MOST_HELD // (1 if splits[1:] else 5) + 1]
                for split in splits
            ]
            fits = [candidates(split.train) for split in splits]
            logs = np.concatenate(
                [
                    [each.log_densities(rows[own]) for each in fit]
                    for fit, own in zip(fits, held, strict=True)
                ],
                1,
            )
            tempered = [
                fit_temperature(each, priors, outcome.take(np.concatenate(held))) for each in logs
            ]
            best = int(np.argmin([loss for loss, *_ in tempered]))
            inverse_temperature, bias = (
                tempered[best][1:] if self.calibrate else (inverse_temperature, bias)
            )
            probes = [own[:300] for own in held]
            extended = scores.of(features.values[np.concatenate(probes)], extended=True)
            parts = np.split(extended, np.cumsum(list(map(len, probes)))[:-1])
            usual = [
                fit[best].log_densities(own).max(1) for fit, own in zip(fits, parts, strict=True)
            ]
            floor = float(np.quantile(np.concatenate(usual), _UNUSUAL, method="weibull"))
        evidence = Evidence(
            scores, candidates(slice(None))[best], priors, inverse_temperature, bias, floor
        )
        return FitResult(evidence.predictor(), tables=tables)

    def _candidates(
        self, rows: Array, y: Array, weight: Array, classes: int
    ) -> tuple[Candidates, dict[str, pd.DataFrame]]:
        """A function from training rows to the densities that inner folds choose among."""
        if self.density == "mixture":
            table = self._criteria(rows, y, weight, classes)
            return lambda at: [
                self._mixture(rows[at], y[at], weight[at], table.idxmin().tolist())
            ], {"criteria": table}
        start: SharedGaussian | Kernels = SharedGaussian.empty(classes, rows.shape[1])
        option, given, tried = "shrinkage", self.shrinkage, np.array(_SHRINKAGES)
        if self.density == "kde":
            start, scott = (
                Kernels.empty(classes, rows.shape[1]),
                (len(y) / classes) ** (-1 / (rows.shape[1] + 4)),
            )
            option, given, tried = "bandwidth", self.bandwidth, scott * np.array(_BANDWIDTHS)

        def candidates(at: Array | slice) -> list[Density]:
            fitted = start.updated(rows[at], y[at], weight[at])
            return [
                structs.replace(fitted, **{option: float(each)})
                for each in ([given] if given else tried)
            ]

        return candidates, {}

    def _ridge(self, rows: Array, y: Array) -> float:
        return self.ridge or float(np.clip(rows.shape[1] * (y.max() + 1) / len(y), 0.03, 1))

    def _fit_class(
        self, rows: Array, y: Array, weight: Array, label: int, size: int
    ) -> tuple[Any, Array]:
        """scikit-learn's mixture, and its rows: it takes no weights, so they are repeated."""
        from sklearn.mixture import GaussianMixture

        # A class too small to model borrows the density of all rows, and so offers no evidence.
        own = y == label if np.count_nonzero(y == label) >= 3 else np.ones(len(y), bool)
        copies = np.diff(np.round(np.cumsum(weight[own] / weight[own].mean())), prepend=0).astype(
            int
        )
        drawn = np.repeat(rows[own], copies, 0)
        mixture = GaussianMixture(
            min(size, len(drawn)),
            covariance_type=self.covariance,
            reg_covar=self._ridge(rows, y),
            random_state=self._seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return mixture.fit(drawn), drawn

    def _criteria(self, rows: Array, y: Array, weight: Array, classes: int) -> pd.DataFrame:
        table = pd.DataFrame(
            np.nan, pd.RangeIndex(1, self.components + 1, name="components"), range(classes)
        )
        for label in range(classes):
            for size in range(
                1, int(np.clip(np.count_nonzero(y == label) // 5, 1, self.components)) + 1
            ):
                mixture, drawn = self._fit_class(rows, y, weight, label, size)
                table.loc[size, label] = getattr(mixture, self.criterion)(drawn)
        return with_plot_spec(table, "criteria", criterion=self.criterion.upper())

    def _mixture(self, rows: Array, y: Array, weight: Array, sizes: list[int]) -> Mixture:
        fits = [
            self._fit_class(rows, y, weight, label, size)[0] for label, size in enumerate(sizes)
        ]
        unit = np.eye(rows.shape[1])
        square = [
            each.covariances_[:, None] * unit
            if self.covariance == "diag"
            else np.broadcast_to(each.covariances_, (each.n_components, *unit.shape))
            for each in fits
        ]
        return Mixture(
            len(sizes),
            np.repeat(np.arange(len(sizes)), [each.n_components for each in fits]),
            np.concatenate(
                [
                    each.weights_ * (weight[y == label].sum() + 1e-9)
                    for label, each in enumerate(fits)
                ]
            ),
            np.vstack([each.means_ for each in fits]),
            np.concatenate(square),
            self.covariance,
            self._ridge(rows, y),
        )


def _thinned(features: Features, outcome: Outcome, seed: int) -> tuple[Features, Outcome]:
    """A weighted sample of the larger classes of a huge table."""
    y = outcome.y.astype(np.intp)
    width = sum(min(len(each.levels or " "), 50) for each in features.info)
    chance = np.minimum(max(_MOST_CELLS // width // (y.max() + 1), 2_000) / np.bincount(y)[y], 1)
    kept = generator(seed).random(len(y)) < chance
    return features.take(kept), replace(outcome, weight=outcome.weight / chance).take(kept)


class BayesClassifier(Classifier, Bayes):
    """Prior odds times a likelihood ratio. `Bayes` lists the options.

    `predict` and `predict_proba` take other `priors`, with no refit.

    >>> model = BayesClassifier().fit(np.arange(40.0)[:, None], ["low"] * 30 + ["high"] * 10)
    >>> model.predict([[3], [38]]).tolist(), float(model.evidence([[38]])["prior_odds"][0].round())
    (['low', 'high'], 3.0)
    """

    @property
    def _evidence(self) -> Evidence:
        if not (evidence := self.predictor_.bayes_evidence):
            raise DataError("The model saw only one class, so it has no densities. Fit it on more.")
        return evidence

    def evidence(self, X: Any) -> pd.DataFrame:
        """Each row's prior odds, log likelihoods, ratio, posterior, and whether it is unusual."""
        values = self._values(X)
        return self._evidence.table(values, self.classes_.tolist())

    def update(self, X: Any, y: Any) -> Self:
        """Add labelled rows to the densities and priors. Scores and calibration stay as fitted."""
        values, codes = self._values(X), pd.Index(self.classes_).get_indexer(np.asarray(y))
        if len(codes) != len(values) or (codes < 0).any():
            raise DataError(
                f"y needs one of {listing(self.classes_.tolist())} for each row. Fit anew to add a "
                "class."
            )
        self.predictor_ = self._evidence.updated(
            values, codes, np.ones(len(codes)), self.class_weights_.sum()
        ).predictor()
        self.class_weights_ = self.class_weights_ + np.bincount(codes, minlength=len(self.classes_))
        return self

    def sample(self, label: Any, count: int = 1, *, seed: int = 0) -> pd.DataFrame:
        """Made-up rows of one class, without any column of free text."""
        scores = self._evidence.density.sample(self._position(label), count, generator(seed))
        return self.encoder_.decode(self._evidence.scores.invert(scores))
