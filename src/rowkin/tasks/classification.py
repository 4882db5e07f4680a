"""Two or more classes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from rowkin.data.cells import YES
from rowkin.data.files import Table
from rowkin.data.names import name_key
from rowkin.data.schema import Column
from rowkin.errors import require, suggestion
from rowkin.families import Classes, Family
from rowkin.findings import counted
from rowkin.options.study import Threshold
from rowkin.options.task import TaskSpec
from rowkin.outcome import Outcome, OutOfFold
from rowkin.records import Array
from rowkin.spelling import option
from rowkin.stats.intervals import Scores, Statistic, ratio
from rowkin.tasks import class_metrics
from rowkin.tasks.base import UNNAMED
from rowkin.tasks.categorical import MOST_CLASSES_TABULATED, Categorical
from rowkin.tasks.class_labels import class_indices, find_classes
from rowkin.tasks.class_risk import ClassRisk
from rowkin.tasks.registry import register
from rowkin.tasks.reports import ReportCurve, ReportTable
from rowkin.tasks.risk import RiskQuestion

# A report has eight colours that stay apart.
_MOST_CLASSES_DRAWN = 8
# With more, the classes are kinds of thing and not outcomes, and each would add two figures.
_MOST_CLASSES_IN_A_PAPER = 4
# Nobody speaks of the risk of these.
_WELCOME_EVENTS = frozenset(
    {"alive", "cure", "cured", "recovered", "recovery", "remission", "response", "survival"}
    | {"survived", "accepted", "approved", "bought", "good", "passed", "success", "won"}
)


@register
class Classification(Categorical, frozen=True):
    """Of two `classes`, the second is the positive one."""

    name = "classification"
    metrics = class_metrics.METRICS
    mean_name = "share"
    interval_kind = "class"

    family: Classes

    @classmethod
    def of(cls, classes: Iterable[object]) -> Self:
        """The task of a target that comes from no table."""
        names = tuple(map(str, classes))
        return cls(Classes(len(names)), classes=names)

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    @classmethod
    def learn(cls, table: Table, spec: TaskSpec, column: Column, family: Family | None) -> Self:
        require(
            not spec.exposure,
            f"Classes take no {option('exposure')}. Leave it out, or say "
            f"{option('task', 'count')}.",
        )
        require(
            spec.blank_target != "zero",
            f"{option('blank_target', 'zero')} is for counts and amounts.",
        )
        column, classes = find_classes(table, column)
        task = cls(Classes(len(classes)), column, classes)
        if spec.positive is None:
            return task
        require(
            task.is_binary,
            f"{option('positive')} needs two classes, and {column.name!r} has {len(classes)}.",
        )
        if task.class_index(spec.positive, option("positive")) == 0:
            return cls(task.family, column, classes[::-1])
        return task

    def class_index(self, name: object, role: str) -> int:
        (index,) = class_indices(self.column, self.classes, [str(name).strip()])
        hint = suggestion(str(name), self.classes)
        require(index >= 0, f"{self.target!r} has no class {name!r} ({role}). {hint}")
        return int(index)

    def class_shares(self, linear_predictor: Array) -> Array:
        return self.family.probabilities(linear_predictor[None])[0]

    @property
    def options(self) -> frozenset[str]:
        options = frozenset({"oversample", "priors"})
        return options | {"threshold"} if self.is_binary else options

    @property
    def checks(self) -> frozenset[str]:
        return frozenset({"class_imbalance", "conflicting_duplicates", "synthetic_rows"})

    @property
    def views(self) -> frozenset[str]:
        return frozenset({"double_lift"})

    def association_target(
        self, outcome: Outcome, random: np.random.Generator
    ) -> tuple[Array, pd.Series]:
        rows, values = super().association_target(outcome, random)
        return rows, values.astype("category")

    @property
    def main_metrics(self) -> tuple[str, ...]:
        return ("auc", "log_loss", "accuracy")

    @property
    def group_metrics(self) -> tuple[str, ...]:
        return ("recall", "false_alarm_rate", "precision", "auc")

    @property
    def reported_metrics(self) -> tuple[str, ...]:
        # The deviance is just twice the log loss.
        return tuple(name for name in self.metrics if name != "deviance")

    def statistics(self, predicted: OutOfFold) -> dict[str, Statistic]:
        log_loss = ratio(self.row_losses(predicted), predicted.outcome.weight, "positive")
        return class_metrics.class_statistics(self.family, predicted) | {
            "log_loss": log_loss,
            "deviance": log_loss.reported_as(scale=2),
        }

    def ranking_masses(self, outcome: Outcome, output: int) -> tuple[Array, Array]:
        positives, volume = super().ranking_masses(outcome, output)
        return positives, volume - positives

    def homophily(self, ends: Array) -> tuple[Statistic, float]:
        shares = np.bincount(ends.ravel().astype(np.intp)) / ends.size
        is_alike = (ends[0] == ends[1]).astype(float)
        return ratio(is_alike, np.ones(len(is_alike)), "share"), float(shares @ shares)

    def decision_threshold(
        self, outcome: Outcome, linear_predictor: Array, wanted: Threshold
    ) -> float:
        if not wanted.is_recall:
            return wanted.value
        is_positive = outcome.y == 1
        if not is_positive.any():
            return 0.0
        probability = self.family.inverse_link(linear_predictor[is_positive])[:, 0]
        miss_rate = 1 - wanted.value
        weight = outcome.weight[is_positive]
        return float(np.quantile(probability, miss_rate, method="inverted_cdf", weights=weight))

    def class_choice(
        self, linear_predictor: Array, threshold: Array | float
    ) -> tuple[Array, Array]:
        decision = class_metrics.decide(self.family, linear_predictor, threshold)
        return self.family.probabilities(linear_predictor), decision

    def risk_questions(self, outcome: Outcome) -> list[RiskQuestion]:
        """Of the positive class or, of a few classes, of each but the commonest: rarest first."""
        if len(self.classes) > _MOST_CLASSES_IN_A_PAPER:
            return []
        counts = np.bincount(self.labels(outcome), minlength=len(self.classes))
        indices = [1] if self.is_binary else np.argsort(counts, kind="stable")[:-1].tolist()
        labels = tuple(f"{self.target} = {name}" for name in self.classes)
        return [
            ClassRisk(event=self._event(index), family=self.family, index=index, labels=labels)
            for index in indices
        ]

    @property
    def risk_name(self) -> str | None:
        if not self.is_binary or self.column == UNNAMED:
            return None
        event = self._event(1)
        is_welcome = not _WELCOME_EVENTS.isdisjoint(name_key(event.rpartition("=")[2]).split())
        return f"{'chance' if is_welcome else 'risk'} of {event}"

    def _event(self, index: int) -> str:
        """The target's own name, if the class only says yes to it."""
        name = self.classes[index]
        is_yes = self.column.kind == "boolean" and name.lower() in YES
        return self.target if is_yes else f"{self.target} = {name}"

    def output_label(self, output: int) -> str:
        return self._modelled_classes[output]

    def prediction_name(self, output: int) -> str:
        return self.risk_name or f"chance of {self.output_label(output)}"

    def prediction_phrase(self, mean: float, output: int, *, per: str, comparison: str) -> str:
        return f"A chance of {mean:.1%} of {self.output_label(output)}: odds {comparison}"

    @property
    def description(self) -> str:
        return counted(len(self.classes), "class", "classes")

    @property
    def _modelled_classes(self) -> tuple[str, ...]:
        return self.classes[-self.family.n_outputs :]

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(f"{self.target} = {name}" for name in self._modelled_classes)

    def rate_name(self, output: int, *, has_exposure: bool) -> str:
        return f"share of {self._modelled_classes[output]}"

    @property
    def tariff_result(self) -> str:
        if self.is_binary:
            return "the odds of the positive class"
        return "a number for each class, in proportion to its probability"

    def homophily_sentence(self, figure: str, by_chance: float) -> str:
        return (
            f"Of the edges between labelled nodes, a share of {figure} join nodes of one class; "
            f"chance would give {by_chance:.3f}."
        )

    def verdict(self, scores: Scores, threshold: float, wanted: Threshold) -> list[str]:
        if not self.is_binary:
            return []
        aim = f", set for a recall of {wanted.value:.0%}" if wanted.is_recall else ""
        return [
            f"The positive class is {self.classes[1]!r}, predicted from a probability of "
            f"{threshold:.3g}{aim}. That finds {scores['recall']:.0%} of them."
        ]

    def report_blocks(
        self,
        repeats: Sequence[OutOfFold],
        rivals: Mapping[str, Sequence[OutOfFold]],
        threshold: float,
    ) -> list[ReportCurve | ReportTable]:
        blocks: list[ReportCurve | ReportTable] = [self._roc_curve(repeats, rivals)]
        if self.is_binary:
            blocks.append(self._trade_off_curve(repeats, threshold))
        if len(self.classes) <= MOST_CLASSES_TABULATED:
            blocks.append(self._confusion_table(repeats))
        return blocks

    def _roc_curve(
        self, repeats: Sequence[OutOfFold], rivals: Mapping[str, Sequence[OutOfFold]]
    ) -> ReportCurve:
        """A line for each model or, of several classes, for each class."""
        if self.is_binary:
            lines = {name: self.ranking_curve(predicted) for name, predicted in rivals.items()}
        else:
            drawn = enumerate(self.classes[:_MOST_CLASSES_DRAWN])
            lines = {name: self.ranking_curve(repeats, output) for output, name in drawn}
        return ReportCurve(
            title="ROC curve",
            lines=pd.DataFrame(lines),
            x_label="false-alarm rate",
            y_label="recall",
            caption="The share of a class that is found, against the share of other rows wrongly "
            "called. The nearer the top left corner, the better; the straight line is guessing.",
            diagonal=True,
        )

    def _trade_off_curve(self, repeats: Sequence[OutOfFold], threshold: float) -> ReportCurve:
        return ReportCurve(
            title="The threshold's trade-off",
            lines=class_metrics.threshold_trade_off(self.family, repeats),
            x_label="threshold",
            y_label="share",
            caption=f"A lower threshold finds more rows of {self.classes[1]!r}, at the cost of "
            f"more false alarms. The upright line is the threshold in use, {threshold:.3g}.",
            mark=threshold,
        )

    def summary(self, repeats: Sequence[OutOfFold], threshold: float) -> dict[str, Any]:
        summary = super().summary(repeats, threshold)
        if self.is_binary:
            summary |= {"positive": self.classes[1], "threshold": threshold}
        return summary
