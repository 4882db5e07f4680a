"""The options that say what to predict, and the part that each column plays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from rowkin.options.validation import normalise

BadRows = Literal["stop", "drop"]
Names = str | Sequence[str]

# Halfway between a Poisson and a gamma, and near what motor claims usually give.
TWEEDIE_POWER = 1.5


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
    follow_up
        The column of the time until an event or the end of observation. The target then says
        which of the two it was.
    entry
        The column of the time at which each row came under observation, if later than 0. Where it
        and the follow-up hold dates, the time is the days between them.
    horizon
        A time by which to give the risk. Repeatable; the first is the prediction. By default up to
        three round times within the follow-up.
    censored
        A value of the target that means that follow-up ended without an event. Repeatable. By
        default 0, or a word such as alive.
    id
        The column that names each row in the output.
    group
        A column whose rows must stay on one side of every split, such as a patient.
    time
        A date or number column. The latest rows become the test. It stays an input, as trend and
        calendar, unless it is dropped.
    current
        A column of current prices, for one unit of exposure, to chart the model against.
    drop
        A column to leave out. Repeatable.
    keep
        A column to use as an input though it would be left out: an identifier, a column that
        gives the target away, or the exposure or group. Repeatable.
    category
        A column to read as categories though it holds numbers. Repeatable.
    sensitive
        A column, such as sex, whose groups are compared. It is no input unless kept. Repeatable.
    task
        The kind of target: classification, ordinal, count, regression or survival. Found from its
        values unless they are ambiguous.
    order
        The classes of an ordinal target from lowest to highest, with commas between them. Numbers
        and ordered categories need none.
    family
        The distribution of a count (poisson, negative_binomial, zero_inflated) or of an amount
        (gaussian, gamma, tweedie). By default the first of each.
    tweedie_power
        The Tweedie variance power, between 1 and 2.
    positive
        Which of two classes is the positive one. By default yes, true or the larger number,
        otherwise the rarer class. Of competing causes, the one of interest.
    blank_target
        Whether an empty count is a row to predict or a zero.
    bad_rows
        Whether an impossible row, such as a negative count, stops the run or is left out.
    synthetic
        Whether rows that were made by oversampling are left out or kept.
    wild_cells
        Whether a number far beyond its column's own tail counts as the nearest ordinary one, or is
        kept as it is.
    """

    target: str
    exposure: str | None = None
    weight: str | None = None
    follow_up: str | None = None
    entry: str | None = None
    horizon: tuple[str, ...] = ()
    censored: tuple[str, ...] = ()
    id: str | None = None
    group: str | None = None
    time: str | None = None
    current: str | None = None
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    task: str | None = None
    order: tuple[str, ...] = ()
    family: str | None = None
    tweedie_power: float = TWEEDIE_POWER
    positive: str | None = None
    blank_target: Literal["predict", "zero"] | None = None
    bad_rows: BadRows = "stop"
    synthetic: Literal["drop", "keep"] = "drop"
    wild_cells: Literal["cap", "keep"] = "cap"

    def __post_init__(self) -> None:
        normalise(self)


@dataclass(frozen=True, kw_only=True)
class AuditSpec(TaskSpec):
    """An audit lists the impossible rows, where a study would stop at the first."""

    bad_rows: BadRows = "drop"


class ColumnKeywords(TypedDict, total=False):
    """The fields of `TaskSpec` that suit any target, as the keywords of a function."""

    drop: Names
    keep: Names
    category: Names
    sensitive: Names
    bad_rows: BadRows


class TaskKeywords(ColumnKeywords, total=False):
    """`TaskSpec`, as the keywords of a function."""

    exposure: str | None
    weight: str | None
    follow_up: str | None
    entry: str | None
    horizon: str | float | Sequence[str | float]
    censored: str | int | Sequence[str | int]
    id: str | None
    group: str | None
    time: str | None
    current: str | None
    task: Literal["classification", "ordinal", "count", "regression", "survival"] | str | None
    order: str | Sequence[str | int]
    family: str | None
    tweedie_power: float
    positive: str | None
    blank_target: Literal["predict", "zero"] | None
    synthetic: Literal["drop", "keep"]
    wild_cells: Literal["cap", "keep"]
