"""Ordered classes, such as grades and scales."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.schema import Column
from rowkin.errors import DataError, listing, require
from rowkin.families import Classes, CumulativeLogit, Family
from rowkin.findings import Finding
from rowkin.options.task import TaskSpec
from rowkin.outcome import Outcome, OutOfFold
from rowkin.records import Array
from rowkin.spelling import option
from rowkin.stats.intervals import Statistic, ratio
from rowkin.stats.repeats import estimates
from rowkin.tasks import class_metrics
from rowkin.tasks.base import UNNAMED, PredictionRequest, Task
from rowkin.tasks.bins import BinSummary, share_interval
from rowkin.tasks.class_labels import class_indices, class_values, count_levels, find_classes
from rowkin.tasks.classification import Classification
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
# A page is too narrow for a wider table.
_MOST_CLASSES_TABULATED = 20


@register
class Ordinal(Task, frozen=True, kw_only=True):
    """`grades` are its classes, from the lowest up.

    `classes` stays empty, since that would ask each model for an output a class.
    """

    name = "ordinal"
    metrics = _METRICS
    interval_kind = "grade"
    takes_exposure = False
    own_spec = ("order",)

    family: CumulativeLogit
    grades: tuple[str, ...]

    def __post_init__(self) -> None:
        if len(self.grades) != self.family.n_classes:
            raise ValueError("the classes do not match their family")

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
    def _unordered(self) -> Classification:
        """The same classes, for all that their order does not bear on."""
        return Classification(Classes(len(self.grades)), self.column, self.grades)

    def read(self, table: Table) -> Outcome:
        return self._unordered.read(table)

    def read_values(self, y: Array) -> Outcome:
        return self._unordered.read_values(y)

    def check_variety(self, outcome: Outcome, row_numbers: pd.Index) -> list[Finding]:
        return self._unordered.check_variety(outcome, row_numbers)

    @property
    def checks(self) -> frozenset[str]:
        return frozenset({"conflicting_duplicates", "numeric_leakage"})

    def labels(self, outcome: Outcome) -> Array:
        return self._unordered.labels(outcome)

    @property
    def label_meaning(self) -> str:
        return self._unordered.label_meaning

    def may_know_label(self, *, has_exposure: bool) -> bool:
        return False

    def events(self, outcome: Outcome) -> Array:
        return self._unordered.events(outcome)

    def strata(self, outcome: Outcome, group: Array, n_folds: int) -> Array:
        return self._unordered.strata(outcome, group, n_folds)

    @property
    def loss_name(self) -> str:
        return "log_loss"

    @property
    def loss_units(self) -> int:
        return 1

    @property
    def main_metrics(self) -> tuple[str, ...]:
        return ("c_index", "log_loss", "accuracy")

    def _decide(self, linear_predictor: Array) -> Array:
        return self.family.probabilities(linear_predictor).argmax(axis=1)

    def statistics(self, predicted: OutOfFold) -> dict[str, Statistic]:
        # The kernel loads numba, which predicting does not need.
        from rowkin.stats.harrell import harrell

        outcome = predicted.outcome
        weight = outcome.weight
        miss = np.abs(self._decide(predicted.linear_predictor) - outcome.y)
        probabilities = self.family.probabilities(predicted.linear_predictor)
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

    def mean_interval(self, bins: BinSummary) -> tuple[Array, Array]:
        return share_interval(bins)

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.grades

    def class_choice(
        self, linear_predictor: Array, threshold: Array | float
    ) -> tuple[Array, Array]:
        return self.family.probabilities(linear_predictor), self._decide(linear_predictor)

    def prediction_columns(
        self,
        linear_predictor: Array,
        *,
        exposure: Array,
        threshold: float,
        request: PredictionRequest,
    ) -> dict[str, Array]:
        probabilities = self.family.probabilities(linear_predictor).T
        columns = {f"p_{name}": each for name, each in zip(self.grades, probabilities, strict=True)}
        return {"prediction": class_values(self.grades)[self._decide(linear_predictor)], **columns}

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
        if len(self.grades) > _MOST_CLASSES_TABULATED:
            return []
        counts = self.confusion(repeats).map("{:,.0f}".format).add_prefix("called ")
        return [
            ReportTable(
                title="Each cut between classes",
                cells=self.by_cut(repeats),
                caption="One odds ratio serves every cut. Calibration slopes that clearly differ "
                "between cuts speak against that; plain classes would then fit better.",
            ),
            ReportTable(
                title="Confusion counts",
                cells=counts.reset_index(names="actual class"),
                caption="Held-out rows, averaged over any repeats.",
            ),
        ]

    def confusion(self, repeats: Sequence[OutOfFold]) -> pd.DataFrame:
        counts = np.zeros((len(self.grades), len(self.grades)))
        for each in repeats:
            cells = (self.labels(each.outcome), self._decide(each.linear_predictor))
            np.add.at(counts, cells, each.outcome.weight / len(repeats))
        return pd.DataFrame(counts, index=list(self.grades), columns=list(self.grades))

    def summary(self, repeats: Sequence[OutOfFold], threshold: float) -> dict[str, Any]:
        return {"classes": self.grades, "confusion": self.confusion(repeats).to_numpy()}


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
