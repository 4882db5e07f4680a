"""The options that Python and the command line share. Their docstrings are the command's help."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from rowkin.errors import require
from rowkin.options.validation import normalise

TaskName = Literal["classification", "count", "regression"]
BadRows = Literal["stop", "drop"]
SelectionMethod = Literal["mi", "chi2", "f", "rfe"]
FamilyName = Literal[
    "gaussian", "gamma", "tweedie", "poisson", "negative_binomial", "zero_inflated"
]


@dataclass(frozen=True, kw_only=True)
class TaskSpec:
    """What to predict, and the part that each column plays.

    Parameters
    ----------
    target
        The column to predict. Rows where it is empty are predicted, not trained on.
    exposure
        The column of time at risk, such as policy years. Predictions are proportional to it.
    weight
        The column of row weights.
    id
        The column that names each row in the output.
    group
        A column whose rows must stay on one side of every split, such as a patient.
    time
        A date or number column. The latest rows become the test.
    current
        A column of current prices, for one unit of exposure, to chart the model against.
    drop
        A column to leave out. Repeatable.
    keep
        A column to use as an input though it would be left out: an identifier, a column that
        gives the target away, or the exposure, group or time. Repeatable.
    category
        A column to read as categories though it holds numbers. Repeatable.
    sensitive
        A column, such as sex, whose groups are compared. It is no input unless kept. Repeatable.
    task
        The kind of target. Found from its values unless they are ambiguous.
    family
        The distribution of a count or an amount. By default poisson or gaussian.
    tweedie_power
        The Tweedie variance power, between 1 and 2.
    positive
        Which of two classes is the positive one. By default yes, true or the larger number,
        otherwise the rarer class.
    blank_target
        Whether an empty count is a row to predict or a zero.
    bad_rows
        Whether an impossible row, such as a negative count, stops the run or is left out.
    synthetic
        Whether rows that were made by oversampling are left out or kept.
    """

    target: str
    exposure: str | None = None
    weight: str | None = None
    id: str | None = None
    group: str | None = None
    time: str | None = None
    current: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    task: TaskName | None = None
    family: FamilyName | None = None
    tweedie_power: float = 1.5
    positive: str | None = None
    blank_target: Literal["predict", "zero"] | None = None
    bad_rows: BadRows = "stop"
    synthetic: Literal["drop", "keep"] = "drop"

    def __post_init__(self) -> None:
        normalise(self)


@dataclass(frozen=True)
class Threshold:
    """The probability at which to predict the positive class, or a recall to reach."""

    value: float = 0.5
    is_recall: bool = False

    @classmethod
    def parse(cls, given: float | str | None) -> "Threshold":
        if given is None:
            return cls()
        kind, _, number = str(given).replace(":", "=").rpartition("=")
        try:
            value = float(number)
        except ValueError:
            value = math.nan
        require(
            kind.strip().lower() in ("", "recall") and 0 < value <= 1,
            f"threshold must be a probability such as 0.3, or like recall=0.9, not {given!r}.",
        )
        return cls(value, is_recall=bool(kind))


@dataclass(frozen=True, kw_only=True)
class Steps:
    """The steps of a study that are typed alike in Python and on the command line.

    Parameters
    ----------
    log
        A number column to replace by its logarithm. Repeatable.
    impute
        Fill gaps from the nearest training row. The saved model then holds those rows.
    oversample
        Add synthetic rows of the smaller classes to each training set, by SMOTE.
    select
        Keep only this many columns, chosen anew in each training set.
    select_by
        How to choose them: mutual information, chi-squared, F test or recursive elimination.
    project
        Replace the columns by this many principal components.
    by
        A column of the multi-way chart. Give two or three.
    shuffles
        How many times to repeat the whole procedure on shuffled labels, for a p-value.
    seeds
        How many seeds to refit with, to show how far predictions move. By default 2 for counts
        and amounts on the log scale, otherwise 1.
    """

    log: tuple[str, ...] = ()
    impute: bool = False
    oversample: bool = False
    select: int | None = None
    select_by: SelectionMethod = "mi"
    project: int | None = None
    by: tuple[str, ...] = ()
    shuffles: int = 0
    seeds: int | None = None


@dataclass(frozen=True, kw_only=True)
class FitOptions(Steps):
    """Which models to compare, and how. `Steps` describes the other options.

    Parameters
    ----------
    models
        Model names, estimators, or a mapping from name to estimator.
    options
        Each model's options, as in ``{"boosted": {"max_depth": 4}}``.
    bands
        For number columns, the cut points of their bands, or how many equal bands to find.
    threshold
        The probability at which to predict the positive class, or ``"recall=0.9"``.
    seed
        The seed of every random choice.
    jobs
        How many cores to use; all by default. It never changes a result.
    """

    models: Sequence[Any] | Mapping[str, Any] | None = None
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    bands: Mapping[str, Sequence[float] | int] = field(default_factory=dict)
    threshold: float | str | None = None
    seed: int = 0
    jobs: int | None = None

    def __post_init__(self) -> None:
        normalise(self)
        Threshold.parse(self.threshold)
        require(len(set(self.by)) == len(self.by) in (0, 2, 3), "by takes two or three columns.")
        require(0 <= self.shuffles <= 10_000, "shuffles must be from 0 to 10,000.")
        require(self.seeds is None or 1 <= self.seeds <= 20, "seeds must be from 1 to 20.")
        require(0 <= self.seed < 2**31, f"seed must be from 0 to {2**31 - 1}, not {self.seed}.")
        require(
            all(each is None or each >= 1 for each in (self.select, self.project)),
            "select and project must be at least 1.",
        )

    @property
    def is_plain(self) -> bool:
        return not (self.impute or self.oversample or self.select or self.project)
