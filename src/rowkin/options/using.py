"""The options of the functions that use a saved model."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from rowkin.options.network import EdgeKeywords
from rowkin.options.reading import ReadingKeywords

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
class PredictOptions(UseOptions):
    """What to predict.

    Parameters
    ----------
    interval
        Add `low` and `high`, between which this share of outcomes lie, as in 0.9. For classes, add
        the `set` that holds the actual class as often.
    rate
        Add a `rate` column, for one unit of exposure. Rows then need no exposure.
    perils
        Add a column for each peril of a premium.
    counts
        Add the chance of 0, 1, ... events, up to this many or more.
    priors
        The shares of the classes where the model is used, as in ``{"ill": 0.02}``. `prior` is
        another name for it.
    horizon
        A time by which to give the risk, for a model of a time to an event. Repeatable. By default
        those of the fit.
    """

    interval: float | None = None
    rate: bool = False
    perils: bool = False
    counts: int | None = None
    priors: Mapping[Any, Any] | Sequence[float] | None = None
    horizon: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        given: Any = self.horizon
        is_one = isinstance(given, str) or not hasattr(given, "__iter__")
        horizons = () if given is None else (given,) if is_one else given
        object.__setattr__(self, "horizon", tuple(map(str, horizons)))


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(UseOptions):
    """What to explain, and how closely.

    Parameters
    ----------
    rows
        The rows for the report to show, by number from 1. `row` is another name for it.
    ids
        The rows for the report to show, by id. `id` is another name for it.
    samples
        How many draws each sampled contribution rests on.
    exact
        Whether to try every coalition of a model that has no exact method. By default, if cheap.
    sentences
        Whether `rowkin.write` writes a sentence for every row.
    priors
        For a model file or a study: the shares of the classes, if not those of training. `prior`
        is another name for it.
    seed
        The seed of every random choice.
    spool
        For a file too large for memory: the folder that `rowkin.write` will be given. Results wait
        on its disk, and the explanation holds only a sample of the rows.
    """

    rows: Sequence[int] = ()
    ids: Sequence[object] = ()
    samples: int = DRAWS
    exact: bool | None = None
    sentences: bool = False
    priors: Mapping[Any, Any] | Sequence[float] | None = None
    seed: int = 0
    spool: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        for name in ("rows", "ids"):
            given = getattr(self, name)
            is_one = isinstance(given, str) or not hasattr(given, "__iter__")
            object.__setattr__(self, name, (given,) if is_one else tuple(given))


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
