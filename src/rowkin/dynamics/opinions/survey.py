"""Opinions measured by waves of a survey: on any scale, with gaps and noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.events import Times, TimeSteps, find_column, pad_by_step, read_ids, read_times
from rowkin.data.files import Table
from rowkin.data.schema import Column, Schema
from rowkin.dynamics.model import Values
from rowkin.errors import DataError, listing, require
from rowkin.findings import Finding, counted
from rowkin.records import Array
from rowkin.spelling import option

# The scale of the logistic distribution whose standard deviation is 1.
LOGISTIC_SCALE = 3**0.5 / np.pi
# With up to so many different answers, a scale is one of steps, such as Likert's or 0 to 10.
_MAX_LEVELS = 21
# Far enough past the end of the axis to stand for infinity, with any noise.
_OPEN_END = 20.0
# Keeps the likelihood of an answer within single precision.
_MIN_SPACING = 1e-3


class Scale(NamedTuple):
    """How answers map onto -1 to 1.

    Attributes
    ----------
    low, high
        The answers that become -1 and 1.
    spacing
        The distance between neighbouring answers, after that.
    is_bounded
        Whether an answer at an end also stands for all that is beyond it.
    is_fixed
        Whether `low` and `high` are the ends of the opinion axis. Otherwise they are only the
        most extreme answers, which noise has carried past the ends, and the fit finds those.
    labels
        The names of the levels from 1 upwards, if they have any.
    """

    low: float
    high: float
    spacing: float
    is_bounded: bool
    is_fixed: bool
    labels: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Survey:
    """`answers` has each one's actor, its answer from -1 to 1, and the step that it precedes.

    A method's `values` are those of a fit, with its "noise" and "scale_ends".
    """

    answers: pd.DataFrame
    scale: Scale
    findings: tuple[Finding, ...] = ()

    def observed(self, is_only_reading: bool) -> dict[str, Array]:
        """Each answer as the range of values that are rounded to it.

        "answers_spent" is how many of them go to placing the first opinions.
        """
        answer = self.answers["answer"].to_numpy()
        half = self.scale.spacing / 2
        is_bounded = self.scale.is_bounded
        below = np.where(is_bounded & (answer <= -1), _OPEN_END, half)
        above = np.where(is_bounded & (answer >= 1), _OPEN_END, half)
        columns = {
            "answer_step": self.answers["step"].to_numpy(),
            "answer_actor": self.answers["actor"].to_numpy(),
            "answer_low": answer - below,
            "answer_high": answer + above,
            "answer_weight": np.ones(len(answer)),
        }
        # With a single wave, half are kept back, or nothing would bound the noise.
        n_spent = min(self.answers["actor"].nunique(), len(answer) / 2) if is_only_reading else 0
        padded = pad_by_step(np.zeros(len(answer), int), 1, columns)
        return padded | {"answers_spent": np.array([n_spent], np.float32)}

    def opinions(self, values: Values) -> Array:
        """Each answer on the opinion axis."""
        return _to_axis(self.answers["answer"].to_numpy(), values)

    def error(self, values: Values) -> float:
        """The standard deviation of an answer on the opinion axis, with that of its rounding."""
        low, high = values["scale_ends"]
        variance = values["noise"][0] ** 2 + self.scale.spacing**2 / 12
        return float(2 * np.sqrt(variance) / (high - low))

    def draw(self, opinions: Array, values: Values, random: np.random.Generator) -> Array:
        """The answers that actors with these opinions might give, on the opinion axis."""
        noise = random.logistic(0, LOGISTIC_SCALE * values["noise"][0], opinions.shape)
        spacing = self.scale.spacing
        answers = spacing * np.round((expected_answers(opinions, values) + noise + 1) / spacing) - 1
        return _to_axis(answers.clip(-1, 1) if self.scale.is_bounded else answers, values)

    def ends(self, values: Values) -> tuple[float, float]:
        """The ends of the opinion axis, in the survey's own units."""
        scale = self.scale
        low, high = np.interp(np.asarray(values["scale_ends"]), (-1, 1), (scale.low, scale.high))
        return float(low), float(high)


def expected_answers(opinions: Any, values: Values) -> Any:
    ends = values["scale_ends"]
    return ends[0] + (ends[1] - ends[0]) * (opinions + 1) / 2


def _to_axis(answers: Array, values: Values) -> Array:
    low, high = values["scale_ends"]
    return 2 * (answers - low) / (high - low) - 1


class Responses(NamedTuple):
    """The rows of a survey that hold an answer, before their actors and times are numbered."""

    table: Table
    answers: Array
    scale: Scale
    findings: tuple[Finding, ...]

    @property
    def ids(self) -> pd.Series:
        return read_ids(self.table, "survey", "actor", "user", "id")

    def survey(self, actor: Array, time_steps: TimeSteps, met: Array) -> Survey:
        """`actor` has the number of each of `ids`, and `met` those of the actors who met anyone."""
        if not np.isin(actor, met).any():
            raise DataError("The survey names none of the log's actors. Check their ids.")
        times = read_times(self.table, "survey")
        step = _nearest_boundary(time_steps, times)
        answers = pd.DataFrame({"step": step, "actor": actor, "answer": self.answers})
        findings = self.findings
        if len(np.unique(step)) == 1 < len(np.unique(times.values)):
            message = (
                "No meeting lies between the survey's times, so they count as one wave. Check that "
                "the survey and the interactions are on the same clock."
            )
            findings += (Finding("one_wave", message, "medium"),)
        return Survey(answers=answers, scale=self.scale, findings=findings)


def _nearest_boundary(time_steps: TimeSteps, times: Times) -> Array:
    """An answer comes before the meetings of its own time."""
    if times.is_date != time_steps.is_date:
        raise DataError(
            "Of the survey and the interactions, one has dates as its times, and the other "
            "numbers. Make them alike."
        )
    boundaries = time_steps.boundaries
    if time_steps.is_shared:
        return np.searchsorted(boundaries[:-1], times.values)
    return np.searchsorted((boundaries[:-1] + boundaries[1:]) / 2, times.values)


def read_responses(table: Table, given: Sequence[Any] | None) -> Responses:
    """`given` is the scale, as its two ends or as all its labels."""
    name = find_column(table, "survey", "opinion", "answer")
    ends = _numeric_ends(given)
    if ends is None and (given or Schema.kind_of(table, name) != "number"):
        numbers, labels = _read_labels(table, name, given)
        ends = (1, len(labels))
    else:
        numbers, labels = Schema.read_as(table, Column(name, "number"))[1], ()

    is_code = _are_off_scale(numbers, ends) if ends else np.zeros(len(numbers), bool)
    is_answer = ~np.isnan(numbers) & ~is_code
    if len(np.unique(numbers[is_answer])) < 2:
        raise DataError(
            f"{name!r} needs at least two different answers on its scale. Check the survey, and "
            f"{option('scale')}."
        )
    scale = _scale_of(numbers[is_answer], ends, name)._replace(labels=labels)
    answers = 2 * (numbers[is_answer] - scale.low) / (scale.high - scale.low) - 1
    findings = _code_findings(table.cells[name][is_code])
    return Responses(table.take(is_answer), answers, scale, findings)


def _numeric_ends(given: Sequence[Any] | None) -> tuple[float, float] | None:
    if given is None:
        return None
    message = f"{option('scale')} takes the lowest and the highest answer, or every label in order."
    require(not isinstance(given, str) and len(set(given)) == len(given) >= 2, message)
    try:
        low, high = map(float, given)
    except ValueError:
        return None
    require(-np.inf < low < high < np.inf, message)
    return low, high


def _read_labels(
    table: Table, name: str, given: Sequence[Any] | None
) -> tuple[Array, tuple[str, ...]]:
    """Each answer's level from 1, with NaN for a gap and 0 for a label that is not listed."""
    is_ordered = Schema.kind_of(table, name) == "ordered"
    answers = pd.Series(Schema.read_as(table, Column(name, "category"))[1])
    if not (given or is_ordered):
        raise DataError(
            f"{name!r} holds labels, such as {listing(answers.dropna().unique()[:3])}. List them "
            f"all, from the lowest, with {option('scale')}."
        )
    labels = tuple(map(str, given or table.cells[name].cat.categories))
    levels = {label.casefold(): level for level, label in enumerate(labels, 1)}
    numbers = answers.astype("str").str.casefold().map(levels).fillna(0)
    return numbers.where(answers.notna()).to_numpy(float), labels


def _are_off_scale(numbers: Array, ends: tuple[float, float]) -> Array:
    """Noise may carry a measurement a little past an end, but no one can tick a box there."""
    low, high = ends
    known = numbers[~np.isnan(numbers)]
    is_stepped = len(np.unique(known)) <= _MAX_LEVELS or not (known % 1).any()
    margin = 0 if is_stepped else (high - low) / 2
    return (numbers < low - margin) | (numbers > high + margin)


def _code_findings(codes: pd.Series) -> tuple[Finding, ...]:
    if not len(codes):
        return ()
    message = (
        f"The survey has {counted(len(codes), 'answer')} off its scale, taken as missing: "
        f"{listing(codes.astype('str').unique())}."
    )
    return (Finding("off_scale", message, "medium", rows=tuple(codes.index)),)


def _scale_of(numbers: Array, ends: tuple[float, float] | None, name: str) -> Scale:
    levels, counts = np.unique(numbers, return_counts=True)
    is_stepped = len(levels) <= _MAX_LEVELS
    if ends is None:
        _refuse_strays(levels, is_stepped, name)
        # Measurements with no bounds do not tie at their extremes.
        is_bounded = is_stepped or bool(min(counts[0], counts[-1]) > 1)
    else:
        is_bounded = bool(ends[0] <= levels[0] and levels[-1] <= ends[1])
    low, high = ends or (float(levels[0]), float(levels[-1]))
    spacing = max(2 * float(np.diff(levels).min()) / (high - low), _MIN_SPACING)
    return Scale(low, high, spacing, is_bounded, is_fixed=is_bounded or ends is not None)


def _refuse_strays(levels: Array, is_stepped: bool, name: str) -> None:
    """An answer that stands apart from the rest may be a code, such as 9 or 99 for "don't know"."""
    gaps = np.diff(levels)
    if len(gaps) < 2:
        return
    is_apart = gaps > (levels[-1] - levels[0]) / 2
    if is_stepped and not (levels % 1).any():
        is_apart[[0, -1]] |= gaps[[0, -1]] > np.median(gaps)
    if is_apart.any():
        index = is_apart.argmax()
        raise DataError(
            f"{name!r} has no answer between {levels[index]:g} and {levels[index + 1]:g}, so some "
            f"may be codes for a missing one. Give the lowest and the highest real answer with "
            f"{option('scale')}."
        )
