"""A trial of a model that came from a file."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.predictors.fitted import Blend, Fitted
from rowkin.predictors.trees import Trees

if TYPE_CHECKING:
    from rowkin.persistence.saved import SavedModel

# A single row would broadcast against any shape.
_ROWS = 7


def try_out(model: "SavedModel") -> None:
    """Predict some rows of gaps with each model. Any error means that the file is damaged."""
    family, encoder = model.target.family, model.encoder
    empty = {
        each.name: np.full(_ROWS, np.nan)
        if each.is_numeric
        else pd.Categorical([None] * _ROWS, pd.Index([], dtype="str"))
        for each in model.schema.columns
    }
    values = structs.replace(encoder, donors=None).values(pd.DataFrame(empty))
    shapes = {
        each.linear_predictor(values).shape
        for each in model.models.values()
        if not _has_trees(each, values.shape[1])
    }
    if not (
        shapes == {(_ROWS, family.n_outputs + family.has_shape)}
        and {model.chosen, "baseline"} <= model.models.keys()
        and len(model.target.classes) == getattr(family, "n_classes", 0)
        and (not model.target.classes or model.thresholds.keys() >= model.models.keys())
        and model.background.shape[1:] == (len(encoder.unprojected.info),)
        and (not encoder.donors or set(encoder.donors.names) <= set(model.schema.names))
    ):
        raise ValueError("its parts do not fit together")


def _has_trees(fitted: Fitted, width: int) -> bool:
    """Trees check themselves but for their features, and running them would load numba."""
    predictor = fitted.predictor
    if isinstance(predictor, Blend):
        if predictor.weights.shape != (len(predictor.parts),) or not predictor.parts:
            raise ValueError("a blend's weights do not match its parts")
        tried = [
            part.linear_predictor(np.zeros((_ROWS, width)))
            for part in predictor.parts
            if not _has_trees(part, width)
        ]
        return len(tried) < len(predictor.parts)
    if isinstance(predictor, Trees) and not all(
        0 <= each.place < width for each in predictor.binnings
    ):
        raise ValueError("a tree uses a feature that is not there")
    return isinstance(predictor, Trees)
