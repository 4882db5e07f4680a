"""What fitting a model gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from rowkin.predictors.stack import AnyPredictor
from rowkin.records import Array
from rowkin.runtime.shelves import Key


@dataclass(frozen=True)
class FitResult:
    """A predictor and the account of its fitting.

    Attributes
    ----------
    curve
        The change in training and validation loss at each round.
    refit_options
        Options that let a refit on more rows skip its search.
    linear_predictor
        That of the training rows, where fitting gave it for free.
    kept
        The key under which the rows' parts hold that instead, until the fit is completed.
    n_sampled
        How many of the rows it learned from, if not all.
    workings
        What the model's own `infer` needs beyond the predictor.
    """

    predictor: AnyPredictor
    converged: bool = True
    curve: pd.DataFrame | None = None
    refit_options: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    linear_predictor: Array | None = None
    kept: Key | None = None
    n_sampled: int | None = None
    workings: Any = None
