"""Predictions as a frame, or straight into a file for a table too large for memory."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from rowkin.conformal.intervals import interval_columns
from rowkin.data.files import Table, read_table
from rowkin.data.output import Spool, check_destination, check_table_suffix
from rowkin.diagnostics.perils import peril_rates
from rowkin.errors import require
from rowkin.findings import Finding, for_attrs, merged
from rowkin.options.network import Edges, table_and_edges
from rowkin.options.public import options_of, public
from rowkin.options.reading import Reading
from rowkin.options.using import PREDICT_ALIASES, PredictKeywords, PredictOptions
from rowkin.persistence.later_tables import read_inputs
from rowkin.persistence.loading import as_saved
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.perils import PerilSum
from rowkin.runtime.parallel import clustered
from rowkin.runtime.progress import announce
from rowkin.spelling import option
from rowkin.tasks import PredictionRequest

_MOST_COUNTS = 100

takes_predict_options = public(Reading, Edges, PredictOptions, aliases=PREDICT_ALIASES)


@dataclass(frozen=True)
class Written:
    """How many rows `model` predicted, and the cells that training gave no guidance on."""

    model: str
    rows: int
    findings: tuple[Finding, ...]


@takes_predict_options
@clustered
def predict(model: Any, table: Any, **options: Unpack[PredictKeywords]) -> pd.DataFrame:
    """Predict each row of a table, in order.

    A count or an amount is the inverse link of the model's linear predictor, times the row's
    exposure. Of two classes, the positive one is predicted from the saved threshold on; of several,
    the likeliest.

    Parameters
    ----------
    model
        A model file, a loaded model or a study.
    table
        A path or a data frame.

    Returns
    -------
    pandas.DataFrame
        The id column if there is one, `prediction`, and for classes each `p_<class>`. A time to an
        event has `risk_<horizon>`, or `risk_<cause>_<horizon>` where causes compete.
        ``attrs["findings"]`` counts the cells that training gave no guidance on.
    """
    reading, edges = table_and_edges(options)
    saved, asked = prepared(model, edges, options)
    return predict_table(saved, read_table(table, **reading), asked)


@takes_predict_options
@clustered
def predict_into(
    model: Any, table: Any, out: str | os.PathLike[str], **options: Unpack[PredictKeywords]
) -> Written:
    """Predict a file, or a folder of Parquet files, in memory that ignores its length.

    Parameters
    ----------
    model, table
        As for `predict`.
    out
        The file to write, ending in .csv or .parquet. It is replaced only once it is complete.

    Returns
    -------
    Written
        The name of the `model` that was used, the number of `rows`, and the `findings`.
    """
    out = Path(out).expanduser()
    check_table_suffix(out)
    sources = (model, table, options.get("edges"))
    check_destination(
        [out], [Path(each) for each in sources if isinstance(each, str | os.PathLike)]
    )
    reading, edges = table_and_edges(options)
    saved, asked = prepared(model, edges, options)
    spool = Spool(out)
    n_rows = 0
    findings: list[Finding] = []
    announce("Predicting rows")
    for part in saved.parts(table, **reading):
        predictions = predict_table(saved, part, asked)
        spool.add(predictions)
        findings = merged([*findings, *predictions.attrs["findings"]])
        n_rows += len(predictions)
        announce("Predicting rows", n_rows)
    spool.save(out)
    return Written(saved.pick(asked.use), n_rows, tuple(findings))


def prepared(
    model: Any, edges: Edges, options: Mapping[str, Any]
) -> tuple[SavedModel, PredictOptions]:
    """The model as it is to be used, and the options, refused if it cannot meet them."""
    saved = as_saved(model)
    asked = PredictOptions(**options_of(PredictOptions, options))
    predictor = saved.models[saved.pick(asked.use)].members[0].predictor
    require(
        not asked.perils or isinstance(predictor, PerilSum),
        f"{option('perils')} needs the tariff of a premium that was fitted with {option('peril')}.",
    )
    require(
        not asked.rate or saved.exposure,
        f"{option('rate')} needs a model that was fitted with an exposure.",
    )
    if asked.interval is not None:
        saved.intervals_at(saved.pick(asked.use), asked.interval)
        require(
            not asked.priors,
            f"The sets were calibrated for the classes' shares in training, and would not hold "
            f"under {option('priors')}. Leave out that or {option('interval')}.",
        )
    if asked.horizon:
        saved.task.require_option("horizon")
    if asked.counts is not None:
        saved.task.require_option("counts")
        require(
            1 <= asked.counts <= _MOST_COUNTS,
            f"{option('counts')} must be from 1 to {_MOST_COUNTS}.",
        )
    return saved.on_network(edges).with_priors(asked.priors), asked


def prediction_request(asked: PredictOptions) -> PredictionRequest:
    return PredictionRequest(rate=asked.rate, counts=asked.counts, horizons=asked.horizon)


def predict_table(saved: SavedModel, table: Table, asked: PredictOptions) -> pd.DataFrame:
    name = saved.pick(asked.use)
    frame, exposure, findings = read_inputs(
        saved, table, needs_exposure=not asked.rate, refuses_negative=True
    )
    linear_predictor = saved.linear_predictor(frame, name, asked.jobs)
    threshold = saved.threshold_of(name)
    columns = saved.task.prediction_columns(
        linear_predictor,
        exposure=exposure,
        threshold=threshold,
        request=prediction_request(asked),
    )
    if asked.interval is not None:
        intervals = saved.intervals_at(name, asked.interval)
        columns |= interval_columns(
            intervals,
            saved.task,
            linear_predictor,
            exposure=exposure,
            values=saved.noise_features(frame, intervals),
            threshold=threshold,
            level=asked.interval,
        )
    if asked.perils:
        rates = peril_rates(saved.models[name].members[0], frame)
        columns |= {f"prediction_{peril}": rate * exposure for peril, rate in rates.items()}
    predictions = pd.DataFrame(columns, index=table.index)
    for ids in reversed(saved.keys_in(table)):
        heading = f"{ids.name} (id)" if ids.name in predictions else ids.name
        predictions.insert(0, heading, ids.array)
    predictions.attrs["findings"] = for_attrs(findings)
    return predictions
