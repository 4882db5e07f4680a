"""Ordered classes, such as grades and scales."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.schema import Column
from rowkin.errors import DataError, listing, require
from rowkin.families import Classes, CumulativeLogit, Family
from rowkin.options.task import TaskSpec
from rowkin.outcome import OutOfFold
from rowkin.records import Array
from rowkin.spelling import option
from rowkin.stats.intervals import Statistic, ratio
from rowkin.stats.repeats import estimates
from rowkin.tasks import class_metrics
from rowkin.tasks.base import UNNAMED
from rowkin.tasks.categorical import MOST_CLASSES_TABULATED, Categorical
from rowkin.tasks.class_labels import class_indices, count_levels, find_classes
from rowkin.tasks.registry import register
from rowkin.tasks.reports import LOG_LOSS, Metric, ReportBlock, ReportTable

_METRICS = {
    "c_index": Metric(
        "C-index",
        "Of two rows, the chance that the higher class is ranked higher. 0.5 is guessing.",
    ),
    "log_loss": LOG_LOSS,
    "accuracy": class_metrics.METRICS["accuracy"],
    "classes_off": Metric("classes off", "How far the predicted class is from the actual one."),
    "rps": Metric(
        "ranked probability score", "The Brier score of each cut between classes, averaged."
    ),
}


@register
class Ordinal(Categorical, frozen=True, kw_only=True):
    """`grades` are its classes, from the lowest up.

    `classes` stays empty, since that would ask each model for an output a class.
    """

    name = "ordinal"
    metrics = _METRICS
    interval_kind = "grade"
    own_spec = ("order",)

    family: CumulativeLogit
    grades: tuple[str, ...]

    @classmethod
    def learn(cls, table: Table, spec: TaskSpec, column: Column, family: Family | None) -> Self:
        for name in ("exposure", "positive", "blank_target"):
            require(
                getattr(spec, name) in (None, "predict"),
                f"Ordered classes take no {option(name)}. Leave it out.",
            )
        is_ordered = column.is_ordered
        found, classes = find_classes(table, column)
        counts = count_levels(table, column)[1]
        if spec.order:
            grades = _in_stated_order(found, tuple(counts.index), spec.order)
        else:
            require(
                is_ordered or len(classes) == 2,
                f"Nothing says how {listing(classes)} of {column.name!r} are ordered. List them "
                f"from lowest to highest, as in {option('order', ','.join(classes))}.",
            )
            grades = tuple(counts.index) if is_ordered else classes
        return cls.of(grades, counts[list(grades)].to_numpy(), found)

    @classmethod
    def of(cls, grades: Iterable[object], counts: Array, column: Column = UNNAMED) -> Self:
        """The output is set at the cut that parts the rows most evenly."""
        names = tuple(map(str, grades))
        share_below = np.cumsum(counts)[:-1] / counts.sum()
        split = int(np.abs(share_below - 0.5).argmin()) + 1
        return cls(family=CumulativeLogit(len(names), split), column=column, grades=names)

    @property
    def checks(self) -> frozenset[str]:
        return frozenset({"conflicting_duplicates", "numeric_leakage"})

    @property
    def main_metrics(self) -> tuple[str, ...]:
        return ("c_index", "log_loss", "accuracy")

    def statistics(self, predicted: OutOfFold) -> dict[str, Statistic]:
        # The kernel loads numba, which predicting does not need.
        from rowkin.stats.harrell import harrell

        outcome = predicted.outcome
        weight = outcome.weight
        probabilities, decision = self.class_choice(predicted.linear_predictor, predicted.threshold)
        miss = np.abs(decision - outcome.y)
        errors = np.cumsum(probabilities, axis=1) - (outcome.y[:, None] <= range(len(self.grades)))
        return {
            # A higher class is as an earlier event.
            "c_index": harrell(
                predicted.linear_predictor[:, 0].astype(np.float32),
                entry=np.full(len(outcome), -np.inf),
                time=-outcome.y,
                is_event=np.ones(len(outcome), bool),
                weight=weight,
                fold=predicted.fold,
            ),
            "log_loss": ratio(self.row_losses(predicted), weight, "positive"),
            "accuracy": ratio(weight * (miss == 0), weight, "share"),
            "classes_off": ratio(weight * miss, weight, "positive"),
            "rps": ratio(weight * np.mean(errors[:, :-1] ** 2, axis=1), weight, "positive"),
        }

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.grades

    def class_choice(
        self, linear_predictor: Array, threshold: Array | float
    ) -> tuple[Array, Array]:
        probabilities = self.family.probabilities(linear_predictor)
        return probabilities, probabilities.argmax(axis=1)

    def _from(self, index: int) -> str:
        name = self.grades[index]
        return name if index == len(self.grades) - 1 else f"{name} or higher"

    @property
    def mean_name(self) -> str:
        return f"share of {self._from(self.family.split)}"

    def prediction_name(self, output: int) -> str:
        return f"chance of {self._from(self.family.split)}"

    def prediction_phrase(self, mean: float, output: int, *, per: str, comparison: str) -> str:
        return f"A chance of {mean:.1%} of {self._from(self.family.split)}: odds {comparison}"

    @property
    def description(self) -> str:
        return f"{len(self.grades)} ordered classes"

    @property
    def output_names(self) -> tuple[str, ...]:
        return (f"{self.target} = {self._from(self.family.split)}",)

    def rate_name(self, output: int, *, has_exposure: bool) -> str:
        return self.mean_name

    @property
    def tariff_result(self) -> str:
        return f"the odds of {self._from(self.family.split)}"

    def by_cut(self, repeats: Sequence[OutOfFold]) -> pd.DataFrame:
        """For each cut between two classes, the scores of the chance of lying above it."""
        rows = []
        for cut in range(1, len(self.grades)):
            scores = estimates(partial(self._above, cut=cut), repeats)
            shown = {name: scores[name] for name in ("auc", "brier", "calibration_slope")}
            rows.append({"class": self._from(cut), **shown})
        return pd.DataFrame(rows)

    def _above(self, predicted: OutOfFold, cut: int) -> dict[str, Statistic]:
        outcome = replace(predicted.outcome, y=(predicted.outcome.y >= cut).astype(float))
        log_odds = self.family.at_least(predicted.linear_predictor)[:, [cut - 1]]
        two_classes = replace(predicted, outcome=outcome, linear_predictor=log_odds)
        return class_metrics.class_statistics(Classes(), two_classes)

    def report_blocks(
        self,
        repeats: Sequence[OutOfFold],
        rivals: Mapping[str, Sequence[OutOfFold]],
        threshold: float,
    ) -> Sequence[ReportBlock]:
        if len(self.grades) > MOST_CLASSES_TABULATED:
            return []
        return [
            ReportTable(
                title="Each cut between classes",
                cells=self.by_cut(repeats),
                caption="One odds ratio serves every cut. Calibration slopes that clearly differ "
                "between cuts speak against that; plain classes would then fit better.",
            ),
            self._confusion_table(repeats),
        ]


def _in_stated_order(
    column: Column, classes: tuple[str, ...], order: tuple[str, ...]
) -> tuple[str, ...]:
    """The classes that the rows hold. The order may also name some that they do not."""
    stated = [name.strip() for name in (order[0].split(",") if len(order) == 1 else order)]
    indices = [index for index in class_indices(column, classes, stated) if index >= 0]
    require(len(set(indices)) == len(indices), f"{option('order')} names a class twice.")
    if unplaced := [name for index, name in enumerate(classes) if index not in indices]:
        raise DataError(
            f"{column.name!r} holds {listing(unplaced)}, which {option('order')} does not name. "
            "List every class, from lowest to highest."
        )
    return tuple(classes[index] for index in indices)
