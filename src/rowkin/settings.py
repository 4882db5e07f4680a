"""The options that Python and the command line share. Their docstrings are the command's help."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args, get_origin

from rowkin.errors import OptionError, listing, require, suggestion

Task = Literal["classification", "count", "regression"]
BadRows = Literal["stop", "drop"]
SelectionMethod = Literal["mi", "chi2", "f", "rfe"]
Pooling = Literal["count", "sum", "mean", "max", "mode"]
Updates = Literal["synchronous", "random"]
Bound = Literal["proved", "vc"]
FamilyName = Literal[
    "gaussian", "gamma", "tweedie", "poisson", "negative_binomial", "zero_inflated"
]


def _tidy(options: Any) -> None:
    """Let one name stand for a list of one, and check the choices."""
    for option in fields(options):
        value = getattr(options, option.name)
        if get_origin(option.type) is tuple:
            values = [] if value is None else [value] if isinstance(value, str | int) else value
            object.__setattr__(options, option.name, tuple(map(str, values)))
    check_choices(options)


def check_choices(options: Any) -> None:
    """Refuse a field of a dataclass whose value is not among the choices of its type."""
    for option in fields(options):
        value = getattr(options, option.name)
        for choice in (option.type, *get_args(option.type)):
            if get_origin(choice) is Literal and value not in (None, *get_args(choice)):
                choices = listing(get_args(choice))
                raise OptionError(f"{option.name} must be one of {choices}, not {value!r}.")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a file that is ambiguous by itself.

    Parameters
    ----------
    decimal
        The decimal mark.
    date_order
        Whether 03/04/2025 starts with the day or the month.
    missing
        A further spelling of an empty cell, such as -999. Repeatable.
    sheet
        The sheet of a workbook.
    footer
        How many rows at the end, such as totals or notes, are not data. 0 says that all are.
    short_rows
        Whether a row with too few cells stops the run, or ends in gaps.
    """

    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    missing: tuple[str, ...] = ()
    sheet: str | None = None
    footer: int | None = None
    short_rows: Literal["stop", "pad"] = "stop"

    def __post_init__(self) -> None:
        _tidy(self)
        require((self.footer or 0) >= 0, "footer cannot be negative.")


def for_other_files(reading: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a command's main file that hold for the others too: all that lose no row."""
    shared = {
        name: reading[name]
        for name in ("decimal", "date_order", "missing", "short_rows")
        if name in reading
    }
    return shared | ({"footer": 0} if reading.get("footer") == 0 else {})


@dataclass(frozen=True, kw_only=True)
class Question:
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
    task: Task | None = None
    family: FamilyName | None = None
    tweedie_power: float = 1.5
    positive: str | None = None
    blank_target: Literal["predict", "zero"] | None = None
    bad_rows: BadRows = "stop"
    synthetic: Literal["drop", "keep"] = "drop"

    def __post_init__(self) -> None:
        _tidy(self)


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
class Procedure(Steps):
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
        _tidy(self)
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


@dataclass(frozen=True, kw_only=True)
class Edges:
    """The network that links the rows.

    Parameters
    ----------
    edges
        An edge list, whose ids are those of the id column.
    edge_weight
        Its column of weights, by name or number.
    header
        Whether it starts with column names, where that is ambiguous.
    """

    edges: Any = None
    edge_weight: str | None = None
    header: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Iteration:
    """How iterative classification goes.

    Parameters
    ----------
    pooling
        What the local classifier sees of each class among a node's neighbours: their count, the
        sum of their weights, their share ("mean"), whether there is any ("max"), or whether it is
        the commonest ("mode").
    updates
        Whether all nodes change at once, or one by one in a fresh random order each round.
    rounds
        The most rounds.
    """

    pooling: Pooling = "mean"
    updates: Updates = "synchronous"
    rounds: int = 20

    def __post_init__(self) -> None:
        check_choices(self)
        require(self.rounds >= 1, "rounds must be at least 1.")


def split_options(options: Mapping[str, Any], *kinds: type) -> list[dict[str, Any]]:
    """Share keyword options out among the classes that declare them."""
    names = [[option.name for option in fields(kind)] for kind in kinds]
    known = [name for group in names for name in group]
    for name in options:
        require(name in known, f"There is no option {name!r}. {suggestion(name, known)}")
    return [{name: options[name] for name in group if name in options} for group in names]
