"""The options of the functions that use a saved model."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from rowkin.options.network import EdgeKeywords
from rowkin.options.reading import ReadingKeywords
from rowkin.options.task import BadRows, Names
from rowkin.options.validation import as_tuple, normalise

# Each draw costs a prediction for every column, and the error falls only with their square root.
DRAWS = 12

Recalibrate = Literal["intercept", "slope"]


@dataclass(frozen=True, kw_only=True)
class UseOptions:
    """Which model of a file to use, and where to run it.

    Parameters
    ----------
    use
        The model to use, if not the chosen one.
    jobs
        How many cores to use; all by default. It never changes a result.
    cluster
        The address of a Dask scheduler, or a `Client`, to spread the work over.
    """

    use: str | None = None
    jobs: int | None = None
    cluster: Any = None


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """What to predict.

    Parameters
    ----------
    interval
        Add `low` and `high`, or a `set` of classes, to cover this share of outcomes, as in 0.9.
    rate
        Add a `rate` column, for one unit of exposure. Rows then need no exposure.
    perils
        Add a column for each peril of a premium.
    counts
        Add the chance of 0, 1, ... events, up to this many or more.
    horizon
        A time by which to give the risk of an event, if not those of the fit. Repeatable.
    priors
        A class's share where the model is used, as in ill=0.02, or in Python ``{"ill": 0.02}``.
        Repeatable.
    """

    interval: float | None = None
    rate: bool = False
    perils: bool = False
    counts: int | None = None
    horizon: tuple[str, ...] = ()
    priors: Mapping[Any, Any] | Sequence[float] | None = None

    def __post_init__(self) -> None:
        normalise(self)


@dataclass(frozen=True, kw_only=True)
class PredictOptions(Outputs, UseOptions):
    """Which model is to predict what."""


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(UseOptions):
    """What to explain, and how closely.

    Parameters
    ----------
    rows
        A row for the report to show, counted from 1. Repeatable.
    ids
        A row for the report to show, by its id. Repeatable.
    priors
        A class's share where a saved model is used, as in ill=0.02, or in Python ``{"ill": 0.02}``.
        Repeatable.
    sentences
        Also write sentences.csv, with a sentence for every row.
    samples
        How many draws each sampled contribution rests on.
    exact
        Try every coalition of columns in place of sampling. By default, only where that is cheap.
    seed
        The seed of every random choice.
    spool
        For a file too large for memory: the folder that `rowkin.write` will be given. Results wait
        on its disk, and the explanation holds only a sample of the rows.
    """

    rows: Sequence[int] = ()
    ids: Sequence[object] = ()
    priors: Mapping[Any, Any] | Sequence[float] | None = None
    sentences: bool = False
    samples: int = DRAWS
    exact: bool | None = None
    seed: int = 0
    spool: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        for name in ("rows", "ids"):
            object.__setattr__(self, name, as_tuple(getattr(self, name)))


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(UseOptions):
    """What to score, and on which rows.

    Parameters
    ----------
    claims
        For a premium: the claims of those policies, unless the table has a column of their amounts.
    time
        The column of dates or periods to show the results by, if not the model's own.
    by
        A column, such as the centre, in each of whose groups to score a risk. Repeatable.
    horizon
        A time by which to score the risk of an event, if not those of the fit. Repeatable.
    interval
        The level at which to check the prediction intervals or sets, if not 0.9.
    recalibrate
        Also make a copy of the model with a new intercept, or a new intercept and slope, and with
        new intervals. The scores stay those of the model as it was.
    all_rows
        Score every row, even copies of training rows.
    bad_rows
        Whether an impossible row, such as a negative count, stops the run or is left out.
    """

    claims: Any = None
    time: str | None = None
    by: tuple[str, ...] = ()
    horizon: tuple[str, ...] = ()
    interval: float | None = None
    recalibrate: Recalibrate | None = None
    all_rows: bool = False
    bad_rows: BadRows = "stop"

    def __post_init__(self) -> None:
        normalise(self)


PREDICT_ALIASES = {"prior": "priors"}
EXPLAIN_ALIASES = {"prior": "priors", "row": "rows", "id": "ids"}


class UseKeywords(ReadingKeywords, EdgeKeywords, total=False):
    """`UseOptions`, with those for reading a table and a graph, as the keywords of a function."""

    use: str | None
    jobs: int | None
    cluster: Any


class RowKeywords(TypedDict, total=False):
    """Those of `PredictOptions` that bear on one row, as the keywords of a function."""

    use: str | None
    interval: float | None
    rate: bool
    perils: bool
    counts: int | None
    priors: Mapping[Any, Any] | Sequence[float] | None
    horizon: float | str | Sequence[float | str]


class PredictKeywords(UseKeywords, RowKeywords, total=False):
    """`PredictOptions`, as the keywords of a function."""


class ExplainKeywords(UseKeywords, total=False):
    """`ExplainOptions`, as the keywords of a function."""

    rows: int | Sequence[int]
    ids: object | Sequence[object]
    samples: int
    exact: bool | None
    sentences: bool
    priors: Mapping[Any, Any] | Sequence[float] | None
    seed: int
    spool: str | os.PathLike[str] | None


class EvaluateKeywords(UseKeywords, total=False):
    """`EvaluateOptions`, as the keywords of a function."""

    claims: Any
    time: str | None
    by: Names
    horizon: float | str | Sequence[float | str]
    interval: float | None
    recalibrate: Recalibrate | None
    all_rows: bool
    bad_rows: BadRows
