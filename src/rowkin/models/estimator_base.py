"""What every estimator does around its model: read X, encode it, and keep what was learned."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from rowkin.data.files import Table
from rowkin.data.names import match_name
from rowkin.data.schema import Schema
from rowkin.errors import OptionError
from rowkin.models.base import Model
from rowkin.models.docstrings import merged_docstring
from rowkin.models.given_rows import check_possible, given_sample, training_rows
from rowkin.outcome import Outcome
from rowkin.predictors.base import Predictor
from rowkin.predictors.fitted import FittedModel
from rowkin.prepare.coder_learning import TimeAxis
from rowkin.prepare.coders import NumberCoder
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.frames import TableEstimator
from rowkin.prepare.warning_filters import kept_warning_filters
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map, single_threaded
from rowkin.tasks import Task

# Blocks of a fixed size keep a prediction's last digits the same on any number of cores.
_ROWS_A_BLOCK = 4_096


class Estimator(TableEstimator, Model):
    """What regressors and classifiers share.

    Attributes
    ----------
    n_features_in_, feature_names_in_
        The number of columns in `fit`, and their names if X was a frame.
    converged_
        Whether fitting ended before its limit of rounds.
    curve_
        The change in training and validation loss at each round, if the model has rounds.
    tables_
        What the model learned, as data frames by name.
    """

    _written_docstring: ClassVar[str | None]

    def __init_subclass__(cls, **keywords: Any) -> None:
        """Let `help` of an estimator show the options, formula and sources of its model."""
        super().__init_subclass__(**keywords)
        cls._written_docstring = cls.__doc__
        models: list[str] = []
        shared: list[str] = []
        for parent in cls.__mro__[1:]:
            docstring = vars(parent).get("_written_docstring", parent.__doc__)
            if docstring and issubclass(parent, Model):
                is_shared = parent is Model or issubclass(parent, Estimator)
                (shared if is_shared else models).append(docstring)
        if cls.__doc__ and models:
            cls.__doc__ = merged_docstring(cls.__doc__, models=models, shared=shared)

    def _fit(self, table: Table, outcome: Outcome, task: Task) -> Self:
        self.schema_, frame = Schema.learn(table, table.cells.columns)
        check_possible(outcome, task.family)
        as_given = frame, outcome
        frame, outcome = training_rows(frame, outcome)
        self.task_ = task
        self.family_ = task.family
        fenced = [name for name in self.schema_.names if not self.constrains(name)]
        self.encoder_ = Encoder.learn(self.schema_, frame, fenced=fenced, time=self._time(frame))
        self._warn_of_wild_cells(frame)
        self.check(self.encoder_.info, task)
        with kept_warning_filters(), single_threaded():
            result = self.learn(self.encoder_.encode(frame), outcome, task)
            if self.capabilities.has_intervals:
                result = self.infer(result, given_sample(self.encoder_, *as_given), task)
            self.background_ = self.encoder_.background(frame)
        self.predictor_ = result.predictor
        self.converged_ = result.converged
        self.curve_ = result.curve
        self._learned_tables = dict(result.tables)
        if not result.converged:
            message = f"{type(self).__name__} reached its limit of rounds while still improving."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _time(self, frame: pd.DataFrame) -> TimeAxis | None:
        stated = self.task_options.get("time")
        if stated is None:
            return None
        name = match_name(stated, self.schema_.names)
        if name is None or not self.schema_[name].is_numeric:
            raise OptionError(f"time must name a date or number column of X, not {stated!r}.")
        return TimeAxis(name, span=float(frame[name].max() - frame[name].min()))

    def _warn_of_wild_cells(self, frame: pd.DataFrame) -> None:
        for coder in self.encoder_.coders:
            if isinstance(coder, NumberCoder):
                is_wild = coder.is_wild(frame[coder.column].to_numpy(float))
                if is_wild.any():
                    message = (
                        f"{coder.column!r} holds a wild value in row {frame.index[is_wild].min()}. "
                        "It counts as about the nearest ordinary value."
                    )
                    warnings.warn(message, stacklevel=4)

    @property
    def tables_(self) -> dict[str, pd.DataFrame]:
        return self._learned_tables

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")

    @property
    def fitted_model(self) -> FittedModel:
        """The encoder, predictor and background, as a model file holds them."""
        return FittedModel(self.encoder_, self.predictor_, self.background_)

    def _values(self, X: Any) -> Array:
        table = self._later_table(X)
        return self.encoder_.values(self.schema_.apply(table))

    def _linear_predictor(self, values: Array, predictor: Predictor) -> Array:
        parts = [values[rows] for rows in blocks(len(values), _ROWS_A_BLOCK)]
        return np.concatenate(parallel_map(predictor.linear_predictor, parts, jobs=self.n_jobs))

    def predict_link(self, X: Any) -> Array:
        """Predict on the link scale, for one unit of exposure.

        Parameters
        ----------
        X
            A frame with the columns of `fit`, in any order, or an array with them in that order.

        Returns
        -------
        ndarray
            A column for each output, then any that set the shape of the distribution.
        """
        return self._linear_predictor(self._values(X), self.predictor_)
