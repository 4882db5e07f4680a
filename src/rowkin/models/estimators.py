"""scikit-learn's interface, for any model."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from rowkin.errors import DataError, OptionError, listing, require
from rowkin.families import Classes, CumulativeLogit, Poisson, Tweedie, ZeroInflated
from rowkin.models.base import agreed_task_options
from rowkin.models.estimator_base import Estimator
from rowkin.models.given_rows import (
    class_ranks,
    deviance_explained,
    given_outcome,
    row_amounts,
    target_array,
)
from rowkin.models.time_to_event import (
    concordance_score,
    holds_event_times,
    survival_task,
    timed_outcome,
)
from rowkin.options.task import TWEEDIE_POWER
from rowkin.predictors.base import Predictor
from rowkin.prepare.priors import Priors, stated_priors
from rowkin.records import Array
from rowkin.tasks import Classification, Ordinal, Task, task_of_family

# A class whose rows all have no weight still needs a share that a prior can be divided by.
_LEAST_CLASS_WEIGHT = 1e-9


@dataclass(kw_only=True, repr=False, eq=False)
class Regressor(RegressorMixin, Estimator):
    """Counts, amounts and times to an event.

    Parameters
    ----------
    family
        "gaussian", "poisson", "negative_binomial", "zero_inflated", "gamma" or "tweedie". By
        default that of the study; outside one, poisson with an exposure and gaussian without.
    tweedie_power
        The power `p` in the tweedie family's variance, which is proportional to ``mean ** p``.
    """

    family: str | None = None
    tweedie_power: float = TWEEDIE_POWER

    # An exposure has only one meaning, so routing sends it here without a `set_fit_request`.
    __metadata_request__fit = {"exposure": True}  # noqa: RUF012
    __metadata_request__predict = {"exposure": True}  # noqa: RUF012
    __metadata_request__score = {"exposure": True}  # noqa: RUF012

    def supports(self, task: Task) -> bool:
        return not task.classes and super().supports(task)

    @property
    def task_options(self) -> dict[str, Any]:
        stated: dict[str, Any] = {}
        if self.family is not None:
            stated["family"] = self.family
        if self.family in (None, Tweedie.name) and self.tweedie_power != TWEEDIE_POWER:
            stated["tweedie_power"] = self.tweedie_power
        return agreed_task_options([stated, super().task_options])

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        exposure: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        entry: ArrayLike | None = None,
        horizon: ArrayLike | None = None,
    ) -> Self:
        """Learn the expected `y` for one unit of exposure, or the risk of an event over time.

        Parameters
        ----------
        X
            A pandas, polars or Arrow frame, with any categories, dates and gaps; an array; or a
            sparse matrix, which is made dense.
        y
            Each row's total over its exposure. For a time to an event: scikit-survival's records of
            an event and a time, or a frame of those two columns. Competing causes are numbered
            from 1, with 0 for censored.
        sample_weight
            How much each row counts beside the others. Only the ratios matter.
        exposure
            The time at risk, to which the expected `y` is proportional.
        groups
            Rows with the same value stay on one side of any split that the model makes.
        entry
            For a time to an event: the time at which each row came under observation.
        horizon
            For a time to an event: the time by which `predict` gives the risk, and any others that
            the curves must reach. By default a round time by which most of the events happened.

        Returns
        -------
        self
        """
        table = self._training_table(X)
        stated = self.task_options
        if holds_event_times(y):
            require(
                exposure is None and not stated, "A time to an event takes no exposure or family."
            )
            timed = timed_outcome(
                table.cells, y, sample_weight=sample_weight, entry=entry, groups=groups
            )
            self.has_exposure_ = False
            return self._fit(table, timed, survival_task(timed, horizon))
        require(
            entry is None and horizon is None,
            "entry and horizon need times to an event: give y as records of an event and a time.",
        )
        usual_family = "gaussian" if exposure is None else "poisson"
        task = task_of_family(
            stated.get("family", usual_family),
            tweedie_power=stated.get("tweedie_power", TWEEDIE_POWER),
        )
        outcome = given_outcome(
            table.cells,
            target_array(self, y, float),
            sample_weight=sample_weight,
            exposure=exposure,
            groups=groups,
        )
        self.has_exposure_ = bool((outcome.exposure != 1).any())
        return self._fit(table, outcome, task)

    def predict(self, X: Any, *, exposure: ArrayLike | None = None) -> Array:
        """Predict the expected value or, of a time to an event, the risk by the horizon.

        Parameters
        ----------
        X
            A frame with the columns of `fit`, in any order, or an array with them in that order.
        exposure
            Each row's time at risk. By default 1, which gives a rate.

        Returns
        -------
        ndarray
            The expected total of each row over its exposure.
        """
        linear_predictor = self.predict_link(X)
        rate = self.family_.inverse_link(linear_predictor)[:, 0]
        return rate * row_amounts(exposure, len(rate), "exposure")

    def score(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        exposure: ArrayLike | None = None,
    ) -> float:
        """R squared or, given an exposure, the share of deviance explained (D squared).

        D squared is ``1 - deviance / null deviance``, where the null model gives every row the
        overall rate of these rows. The deviance is that of the model's family, and Poisson's for
        any count. For the gaussian family it is R squared of the rates, weighted by exposure.

        Of times to an event, the score is Harrell's C.

        A search or `cross_val_score` passes `exposure` here only under
        ``sklearn.set_config(enable_metadata_routing=True)``. Leave their `scoring` unset:
        scikit-learn's own scorers call `predict` without the exposure.

        Parameters
        ----------
        X, y, sample_weight, exposure
            As in `fit`.

        Returns
        -------
        float
            1 at best, 0 for a model no better than a constant, and less for a worse one.
        """
        if holds_event_times(y):
            risk = self.predict(X)
            return concordance_score(timed_outcome(risk, y, sample_weight=sample_weight), risk)
        if exposure is None:
            if getattr(self, "has_exposure_", False):
                warnings.warn(
                    "The model was fitted with an exposure, but is scored as if every row had 1. "
                    "Pass exposure to score; in a search or cross-validation, call "
                    "sklearn.set_config(enable_metadata_routing=True) first.",
                    stacklevel=2,
                )
            return super().score(X, y, sample_weight)
        rate = self.predict(X)
        target = target_array(self, y, float)
        outcome = given_outcome(rate, target, sample_weight=sample_weight, exposure=exposure)
        return deviance_explained(outcome, rate, self.family_.for_mean())

    def predict_curves(
        self, X: Any, times: ArrayLike | None = None, *, cause: int | None = None
    ) -> pd.DataFrame:
        """Predict the risk of an event by each of some times. One less it is the survival.

        Parameters
        ----------
        X
            As in `predict`.
        times
            By default the model's own knots, between which each hazard is constant.
        cause
            Which of several competing causes. By default the first.

        Returns
        -------
        DataFrame
            A column for each time.
        """
        linear_predictor = self.predict_link(X)
        return self.task_.curves(linear_predictor, times, cause)

    def predict_counts(self, X: Any, *, exposure: ArrayLike | None = None, most: int = 3) -> Array:
        """Predict the probability of each number of events, under a family of counts.

        Parameters
        ----------
        X, exposure
            As in `predict`.
        most
            The count from which all higher ones share a column.

        Returns
        -------
        ndarray
            A column for each of 0, 1, ... events. The last is for `most` or more.
        """
        linear_predictor = self.predict_link(X)
        if not isinstance(self.family_, Poisson):
            raise OptionError("Only a count family gives chances of counts.")
        exposures = row_amounts(exposure, len(linear_predictor), "exposure")
        return self.family_.count_probabilities(linear_predictor, exposures, most)

    def predict_parts(self, X: Any) -> pd.DataFrame:
        """Predict the two parts of a zero-inflated model.

        Parameters
        ----------
        X
            As in `predict`.

        Returns
        -------
        DataFrame
            `inflation`, the probability of being a certain zero, and the `rate` otherwise.
        """
        linear_predictor = self.predict_link(X)
        if not isinstance(self.family_, ZeroInflated):
            raise OptionError("Only the zero_inflated family has two parts.")
        inflation, rate = self.family_.parts(linear_predictor)
        return pd.DataFrame({"inflation": inflation, "rate": rate})


class Classifier(ClassifierMixin, Estimator):
    """Two or more classes. `score` is the accuracy, weighted by any `sample_weight`.

    Attributes
    ----------
    classes_
        The labels, sorted, in the order of the columns of `predict_proba`.
    """

    family_: Classes | CumulativeLogit

    def supports(self, task: Task) -> bool:
        return task.family.is_categorical and super().supports(task)

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        ordered: bool | tuple[Any, ...] = False,
    ) -> Self:
        """Learn the probability of each class.

        Parameters
        ----------
        X
            A pandas, polars or Arrow frame, with any categories, dates and gaps; an array; or a
            sparse matrix, which is made dense.
        y
            Each row's label.
        sample_weight
            How much each row counts beside the others. Only the ratios matter.
        groups
            Rows with the same value stay on one side of any split that the model makes.
        ordered
            Whether to fit cumulative logits. True takes the classes in sorted order, or in that of
            an ordered categorical; a tuple lists them from lowest to highest.

        Returns
        -------
        self
        """
        table = self._training_table(X)
        target = target_array(self, y, None)
        check_classification_targets(target)
        self.classes_, labels = np.unique(target, return_inverse=True)
        if len(self.classes_) < 2:
            raise DataError(f"y has only one class, {self.classes_[0]!r}. It needs at least two.")
        self.class_ranks_ = class_ranks(self.classes_, y, ordered)
        ranks = self.class_ranks_[labels]
        outcome = given_outcome(table.cells, ranks, sample_weight=sample_weight, groups=groups)
        self.class_weights_ = np.bincount(labels, outcome.weight)
        if not ordered:
            return self._fit(table, outcome, Classification.of(self.classes_))
        task = Ordinal.of(self.classes_[np.argsort(self.class_ranks_)], np.bincount(ranks))
        require(self.supports(task), f"{type(self).__name__} cannot model ordered classes.")
        return self._fit(table, outcome, task)

    def _position(self, label: Any) -> int:
        classes = self.classes_.tolist()
        require(label in classes, f"There is no class {label!r}. Choose from {listing(classes)}.")
        return classes.index(label)

    def predict_proba(self, X: Any, *, priors: Priors | None = None) -> Array:
        """Predict the probability of each class.

        Parameters
        ----------
        X
            A frame with the columns of `fit`, in any order, or an array with them in that order.
        priors
            The classes' shares where the model is used, if not those of training: one for each of
            `classes_`, or some by label. Each class's odds are scaled by new over old share.

        Returns
        -------
        ndarray
            A column for each of `classes_`.
        """
        values = self._values(X)
        predictor: Predictor = self.predictor_
        if priors is not None:
            self.task_.require_option("priors")
            trained = (self.class_weights_ + _LEAST_CLASS_WEIGHT) / self.class_weights_.sum()
            stated = stated_priors(priors, trained, self._position)
            predictor = predictor.with_priors(trained, stated)
        probabilities = self.family_.probabilities(self._linear_predictor(values, predictor))
        return probabilities[:, self.class_ranks_]

    def predict(self, X: Any, *, priors: Priors | None = None) -> Array:
        """Predict the likeliest class.

        Parameters
        ----------
        X, priors
            As in `predict_proba`.

        Returns
        -------
        ndarray
            One of `classes_` for each row.
        """
        likeliest = self.predict_proba(X, priors=priors).argmax(axis=1)
        return self.classes_[likeliest]
