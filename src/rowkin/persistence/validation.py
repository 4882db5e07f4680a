"""A trial of a model that came from a file.

Types are checked in reading. Shapes and indices that do not fit together show only in use.
"""

import msgspec
import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.conformal.classes import ClassSets
from rowkin.conformal.intervals import gives_sets, interval_columns
from rowkin.options.study import BASELINE
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.base import Predictor
from rowkin.predictors.fitted import FittedModel
from rowkin.predictors.stack import Stack
from rowkin.predictors.trees import Trees
from rowkin.records import Array

# A single row would broadcast against any shape.
_N_ROWS = 7


def validate(model: SavedModel) -> None:
    """Predict some rows of gaps with each model. Any error means that the file is damaged."""
    needed = {model.chosen, BASELINE, model.tariff_model or BASELINE}
    _require(needed <= model.models.keys())
    _require(
        "threshold" not in model.task.options or model.thresholds.keys() >= model.models.keys()
    )
    gaps = _rows_of_gaps(model)
    if network := model.network:
        attributes = network.layout.attributes.of(gaps, np.arange(_N_ROWS), _N_ROWS)
        _require(attributes.shape[1:] == network.attributes.shape[1:])
    family = model.task.family
    # Models mostly have the same encoder, and that of a wide table is slow to try.
    tried: dict[bytes, tuple[Array, int]] = {}
    for fitted in model.models.values():
        for member in fitted.members:
            key = msgspec.json.encode(member.encoder, enc_hook=id)
            if key not in tried:
                tried[key] = _try_encoder(model, member, gaps)
            values, n_unprojected = tried[key]
            _require(member.background is not None)
            _require(np.shape(member.background)[1:] == (n_unprojected,))  # type: ignore[arg-type]
            if _can_try(member.predictor, values):
                shape = member.predictor.linear_predictor(values).shape
                _require(shape == (_N_ROWS, family.n_outputs + family.n_shape))
    if model.intervals:
        _try_intervals(model, structs.replace(model.baseline.encoder, donors=None).values(gaps))


def _try_intervals(model: SavedModel, values: Array) -> None:
    family = model.task.family
    for intervals in (model.intervals or {}).values():
        _require(isinstance(intervals, ClassSets) == gives_sets(model.task))
        interval_columns(
            intervals,
            model.task,
            np.zeros((_N_ROWS, family.n_outputs + family.n_shape)),
            exposure=np.ones(_N_ROWS),
            values=values,
            threshold=0.5,
            level=intervals.highest_level,
        )


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("its parts do not fit together")


def _rows_of_gaps(model: SavedModel) -> pd.DataFrame:
    no_numbers = np.full(_N_ROWS, np.nan)
    no_levels = pd.Categorical([None] * _N_ROWS, pd.Index([], dtype="str"))
    return pd.DataFrame(
        {each.name: no_numbers if each.is_numeric else no_levels for each in model.schema.columns}
    )


def _try_encoder(model: SavedModel, member: FittedModel, gaps: pd.DataFrame) -> tuple[Array, int]:
    """The features of those rows, and how many there are before any projection."""
    encoder = member.encoder
    _require(not encoder.donors or set(encoder.donors.names) <= set(model.schema.names))
    # Imputing would load numba.
    return structs.replace(encoder, donors=None).values(gaps), len(encoder.unprojected.info)


def _can_try(predictor: Predictor, values: Array) -> bool:
    """Whether it holds no trees, which would load numba. What it does hold is checked here."""
    if isinstance(predictor, Trees):
        # Trees check all else as they are read.
        _require(all(0 <= binning.index < values.shape[1] for binning in predictor.binnings))
        return False
    if isinstance(predictor, Stack):
        _require(bool(predictor.parts) and predictor.weights.shape == (len(predictor.parts),))
        others = [part for part in predictor.parts if _can_try(part, values)]
        for part in others:
            part.linear_predictor(values)
        return len(others) == len(predictor.parts)
    return True
