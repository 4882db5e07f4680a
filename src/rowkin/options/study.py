"""The options that say how to prepare the columns, and which models to compare."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from rowkin.errors import require
from rowkin.options.task import Names
from rowkin.options.text import parse_bands, parse_model_options
from rowkin.options.validation import normalise
from rowkin.spelling import option

SelectionMethod = Literal["mi", "chi2", "f", "rfe"]
Effort = Literal["quick", "normal", "thorough"]

# Two names stand for a part in a study, and not only for a model: the reference that every score
# stands beside, and the weighted sum of the others.
BASELINE = "baseline"
BLEND = "blend"

# Each shuffle repeats the whole study, and each seed every refit.
_MOST_SHUFFLES = 10_000
_MOST_SEEDS = 20
# LightGBM keeps its seed in a signed 32-bit integer.
_LARGEST_SEED = 2**31 - 1


@dataclass(frozen=True)
class Threshold:
    """The probability at which to predict the positive class, or a recall to reach."""

    value: float = 0.5
    is_recall: bool = False

    @classmethod
    def parse(cls, given: float | str | None) -> Threshold:
        if given is None:
            return cls()
        kind, _, number = str(given).replace(":", "=").rpartition("=")
        try:
            value = float(number)
        except ValueError:
            value = math.nan
        require(
            kind.strip().lower() in ("", "recall") and 0 < value <= 1,
            f"{option('threshold')} must be a probability such as 0.3, or like recall=0.9, not "
            f"{given!r}.",
        )
        return cls(value, is_recall=bool(kind))


@dataclass(frozen=True, kw_only=True)
class Preparation:
    """What is done to each training set before a model sees it.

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
    """

    log: tuple[str, ...] = ()
    impute: bool = False
    oversample: bool = False
    select: int | None = None
    select_by: SelectionMethod = "mi"
    project: int | None = None


@dataclass(frozen=True, kw_only=True)
class Extras:
    """What else a study works out for its report.

    Parameters
    ----------
    by
        A column, such as the centre, in each of whose groups to score a risk. Two or three also
        make a multi-way chart.
    shuffles
        How many times to repeat the whole procedure on shuffled labels, for a p-value.
    seeds
        How many seeds to refit with, to show how far predictions move. By default 2 for counts
        and amounts on the log scale, otherwise 1.
    in_parts
        Whether to learn from the table a part at a time, as is done by default beyond 5 million
        rows or the free memory.
    """

    by: tuple[str, ...] = ()
    shuffles: int = 0
    seeds: int | None = None
    in_parts: bool | None = None


@dataclass(frozen=True, kw_only=True)
class FitOptions(Preparation, Extras):
    """Which models to compare, and how.

    Parameters
    ----------
    models
        Model names, estimators, or a mapping from a name of your own to either. By default those
        that suit the task and the number of rows.
    effort
        quick, normal or thorough: how many models and folds to spend time on. It counts work and
        not seconds, so a result never depends on the machine.
    options
        Each model's options, as in ``{"boosted": {"max_depth": 4}}`` or
        ``["boosted.max_depth=4"]``.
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
    effort: Effort = "normal"
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    bands: Mapping[str, Sequence[float] | int] = field(default_factory=dict)
    threshold: float | str | None = None
    seed: int = 0
    jobs: int | None = None

    def __post_init__(self) -> None:
        normalise(self)
        for name, parse in (("options", parse_model_options), ("bands", parse_bands)):
            given = getattr(self, name)
            if not isinstance(given, Mapping):
                object.__setattr__(self, name, parse([given] if isinstance(given, str) else given))
        Threshold.parse(self.threshold)
        require(
            len(set(self.by)) == len(self.by) <= 3,
            f"{option('by')} takes up to three different columns.",
        )
        self._require_between("shuffles", 0, _MOST_SHUFFLES)
        self._require_between("seeds", 1, _MOST_SEEDS)
        self._require_between("seed", 0, _LARGEST_SEED)
        for name in ("select", "project"):
            count = getattr(self, name)
            require(count is None or count >= 1, f"{option(name)} must be at least 1.")
        require(
            self.select or self.select_by == Preparation.select_by,
            f"{option('select_by')} does nothing without {option('select')}.",
        )

    def _require_between(self, name: str, least: int, most: int) -> None:
        value = getattr(self, name)
        require(
            value is None or least <= value <= most,
            f"{option(name)} must be from {least} to {most:,}, not {value}.",
        )

    @property
    def keeps_columns(self) -> bool:
        """Whether the models see the table's own rows and columns, only coded."""
        return not (self.impute or self.oversample or self.select or self.project)


class RunKeywords(TypedDict, total=False):
    """The fields of `FitOptions` that any study has, as the keywords of a function."""

    seed: int
    jobs: int | None


class EncodingKeywords(TypedDict, total=False):
    """The fields of `FitOptions` that turn columns into features."""

    log: Names
    bands: Mapping[str, Sequence[float] | int] | Names
    impute: bool
    select: int | None
    select_by: SelectionMethod
    project: int | None


class ModelKeywords(EncodingKeywords, RunKeywords, total=False):
    """The fields of `FitOptions` that bear on the held-out score of one model."""

    options: Mapping[str, Mapping[str, Any]] | Names
    oversample: bool
    threshold: float | str | None
