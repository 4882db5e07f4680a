"""A model file as a user holds it."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from rowkin.api.predict import predict, takes_predict_options
from rowkin.api.predict_row import predict_row
from rowkin.data.files import read_table
from rowkin.findings import for_attrs
from rowkin.options.network import Edges, table_and_edges
from rowkin.options.public import public
from rowkin.options.reading import Reading
from rowkin.options.using import (
    EXPLAIN_ALIASES,
    ExplainKeywords,
    ExplainOptions,
    PredictKeywords,
    RowKeywords,
    UseKeywords,
    UseOptions,
)
from rowkin.persistence.later_tables import read_inputs
from rowkin.persistence.loading import as_saved, open_model
from rowkin.persistence.saved import SavedModel
from rowkin.runtime.parallel import clustered

if TYPE_CHECKING:
    from rowkin.api.explanation import Explanation


class _Verbs:
    """The functions that take a model, as methods of whatever is one or holds one."""

    __slots__ = ()

    @takes_predict_options
    def predict(self, table: Any, **options: Unpack[PredictKeywords]) -> pd.DataFrame:
        """Predict each row of a path or a data frame, in order. See `rowkin.predict`."""
        return predict(self, table, **options)

    def predict_row(self, row: Mapping[Any, Any], **options: Unpack[RowKeywords]) -> dict[str, Any]:
        """Predict one row, as `predict` would, in a small fraction of its time.

        The first call with any options compiles the model. Threads may share it.

        Parameters
        ----------
        row
            Each column's cell, typed or as text. None, NaN and "" are gaps.
        **options
            `use`, `interval`, `rate`, `perils`, `counts`, `priors` and `horizon`, as for `predict`.

        Returns
        -------
        dict
            `predict`'s columns as keys, with plain Python values.
        """
        return predict_row(as_saved(self), row, options)

    @public(Reading, Edges, UseOptions)
    @clustered
    def predict_curves(
        self,
        table: Any,
        times: Any = None,
        *,
        cause: str | int | None = None,
        **options: Unpack[UseKeywords],
    ) -> pd.DataFrame:
        """Predict each row's risk of an event by each of some times. One less it is the survival.

        Parameters
        ----------
        table
            A path or a data frame.
        times
            By default the model's own knots, between which each hazard is constant.
        cause
            Which of several competing causes. By default the one of interest.

        Returns
        -------
        pandas.DataFrame
            A column for each time.
        """
        reading, edges = table_and_edges(options)
        saved = as_saved(self).on_network(edges)
        later = read_table(table, **reading)
        frame, _, findings = read_inputs(saved, later, needs_exposure=False)
        name = saved.pick(options.get("use"))
        linear_predictor = saved.linear_predictor(frame, name, options.get("jobs"))
        curves = saved.task.curves(linear_predictor, times, cause).set_axis(later.index)
        curves.attrs["findings"] = for_attrs(findings)
        return curves

    @public(Reading, Edges, ExplainOptions, aliases=EXPLAIN_ALIASES)
    def explain(self, table: Any, **options: Unpack[ExplainKeywords]) -> Explanation:
        """Share each row's prediction out among its columns. See `rowkin.explain`."""
        # Explaining loads numba, which predicting may not need.
        from rowkin.api.explain import explain

        return explain(self, table, **options)


class LoadedModel(SavedModel, _Verbs, frozen=True, tag="SavedModel"):
    """Every model that a study fitted. `chosen` names the one that is used by default."""


class HoldsModel(_Verbs):
    """A result that can stand in for its `model`."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, and beside it the fingerprints that `evaluate` uses."""
        as_saved(self).save(path)


@public()
def load(path: str | os.PathLike[str]) -> LoadedModel:
    """Open a model file of this or any earlier version. It holds no code, so none runs.

    Parameters
    ----------
    path
        The model.rowkin that `fit` wrote.

    Returns
    -------
    LoadedModel
        It has `predict`, `predict_row`, `predict_curves`, `explain` and `save`, and its rating
        tables as `tariff`.

    Raises
    ------
    ModelFileError
        If the file is missing, damaged or newer than this version.
    """
    return open_model(path, LoadedModel)
