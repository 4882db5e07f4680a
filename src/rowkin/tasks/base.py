"""What every task provides. The defaults are those of a plain number."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.schema import Column, Schema
from rowkin.errors import DataError, OptionError, require
from rowkin.families import Family
from rowkin.findings import Finding, significant
from rowkin.options.study import Threshold
from rowkin.options.task import TaskSpec
from rowkin.outcome import Outcome, OutOfFold
from rowkin.records import Array, Record
from rowkin.spelling import option
from rowkin.stats.intervals import Scores, Statistic, ratio
from rowkin.stats.ranking import mean_gain_curve
from rowkin.tasks.bins import BinSummary
from rowkin.tasks.reports import Metric, ReportBlock
from rowkin.tasks.resampling import resampled
from rowkin.tasks.risk import RiskQuestion

# The target of an estimator, or of an outside model, comes from no table.
UNNAMED = Column("y", "number")

# What each option that only some tasks take would need, for the message that refuses it.
_NEEDS = {
    "counts": "a model of counts",
    "current": "counts, or amounts of the tweedie or gamma family",
    "horizon": "a model of a time to an event",
    "oversample": "a target of unordered classes",
    "priors": "a model of unordered classes",
    "threshold": "a target of two classes",
}
# More strata than this would no longer even out the folds.
_MOST_STRATA = 100


@dataclass(frozen=True, kw_only=True)
class PredictionRequest:
    """What `predict` was asked for beside the prediction. `rowkin.predict` describes each."""

    rate: bool = False
    counts: int | None = None
    horizons: tuple[str, ...] = ()


class Task(Record, frozen=True):
    """A target column, the family that models it, and all that follows from its kind.

    A subclass declares `family` again, with the types that it allows, and is passed to `register`.

    Attributes
    ----------
    name
        What `task=` calls it.
    families
        The families that `family=` may name. The first is the default.
    metrics
        Every score that `statistics` may give, in the order in which a report lists them.
    outcome_type
        What `read` returns, if a saved network is to keep its further fields.
    own_spec
        The fields of `TaskSpec` that it alone reads. To give one is to ask for this task.
    interval_kind
        What `predict` gives an interval or a set for, if anything.
    classes
        The names of the values that `y` indexes, if it is not a plain number.
    """

    name: ClassVar[str]
    families: ClassVar[tuple[type[Family], ...]] = ()
    metrics: ClassVar[Mapping[str, Metric]]
    takes_exposure: ClassVar[bool] = True
    outcome_type: ClassVar[type[Outcome]] = Outcome
    own_spec: ClassVar[tuple[str, ...]] = ()
    interval_kind: ClassVar[Literal["amount", "count", "class", "grade"] | None] = None

    family: Family
    column: Column = UNNAMED
    classes: tuple[str, ...] = ()

    @property
    def target(self) -> str:
        return self.column.name

    @property
    def outcome_columns(self) -> dict[str, str]:
        """Any further columns that `read` needs, by their field of `TaskSpec`."""
        return {}

    # Reading the target

    @classmethod
    def learn(cls, table: Table, spec: TaskSpec, column: Column, family: Family | None) -> Self:
        """The task of a table, given its target `column` as the reader found it."""
        require(
            spec.positive is None,
            f"{option('positive')} needs classes, but {column.name!r} is read as numbers.",
        )
        if not column.is_numeric:
            column = replace(column, kind="number")
        return cls(family or cls.families[0](), column)

    def read(self, table: Table) -> Outcome:
        """The target in each row of this or a later table. `y` is NaN where it is empty."""
        return Outcome.of(Schema((self.column,)).apply(table)[self.target].to_numpy(float))

    def read_values(self, y: Array) -> Outcome:
        """The same of a target that a caller passes beside the table."""
        return Outcome.of(y)

    def fill_blanks(self, outcome: Outcome, spec: TaskSpec, row_numbers: pd.Index) -> Outcome:
        """Say what an empty target means in training. Rows that stay empty are predicted."""
        if spec.blank_target == "zero":
            return replace(outcome, y=np.nan_to_num(outcome.y))
        return outcome

    def check_variety(self, outcome: Outcome, row_numbers: pd.Index) -> list[Finding]:
        """Refuse labelled rows that leave nothing to learn."""
        if outcome.y.min() == outcome.y.max():
            raise DataError(
                f"The target {self.target!r} is {outcome.y[0]:g} in every row, so there is nothing "
                "to learn."
            )
        return []

    # What applies to it

    @property
    def options(self) -> frozenset[str]:
        """Of the options that only some tasks take, those that this one does."""
        return frozenset()

    def require_option(self, name: str) -> None:
        require(name in self.options, f"{option(name)} needs {_NEEDS[name]}.")

    def class_index(self, name: object, role: str) -> int:
        """For a task that takes priors: the index of the class that the user names."""
        raise NotImplementedError

    def class_shares(self, linear_predictor: Array) -> Array:
        """For a task that takes priors: the probability of each class, for one row."""
        raise NotImplementedError

    @property
    def checks(self) -> frozenset[str]:
        """Of the checks that suit only some targets, those that suit this one."""
        return frozenset({"conflicting_duplicates", "numeric_leakage", "wild_target"})

    @property
    def views(self) -> frozenset[str]:
        """Of the views that suit only some targets, those that suit this one.

        "pricing" is an actuary's set: lift, Lorenz curves, one-way rates, and the movement between
        seeds. The others are "double_lift" and "counts".
        """
        return frozenset()

    # Splitting

    def labels(self, outcome: Outcome) -> Array:
        """A coarse kind for each row, numbered from 0, which `label_meaning` describes."""
        return (outcome.y != 0).astype(np.intp)

    @property
    def label_meaning(self) -> str:
        return f"whether {self.target!r} is zero"

    def may_know_label(self, *, has_exposure: bool) -> bool:
        """Whether an honest input could tell a row's label, as a closed shop tells of no sales."""
        return True

    def events(self, outcome: Outcome) -> Array:
        """A mask of the rows that are not of the usual kind, and so carry most information."""
        return outcome.y != 0

    def strata(self, outcome: Outcome, group: Array, n_folds: int) -> Array:
        """A stratum for each of the groups, which are numbered from 0. Folds share each out."""
        mean = np.bincount(group, outcome.y) / np.bincount(group)
        # Each stratum can then give about four groups to each fold.
        n_cuts = min(len(mean) // (4 * n_folds), _MOST_STRATA)
        cuts = np.quantile(mean, np.linspace(0, 1, n_cuts + 2)[1:-1])
        # The least value, often zero, may fill most strata, and must not share one with the rest.
        return 2 * np.searchsorted(cuts, mean) + (mean > mean.min())

    def association_target(
        self, outcome: Outcome, random: np.random.Generator
    ) -> tuple[Array, pd.Series]:
        """Rows of equal weight on which to compare columns with the target, and its values."""
        rows = resampled(outcome.volume, random)
        return rows, pd.Series((outcome.y / outcome.exposure)[rows])

    # Scoring

    @property
    def loss_name(self) -> str:
        """The metric that orders models as the family's loss does."""
        return "deviance"

    @property
    def loss_scope(self) -> str:
        """A phrase for what the loss covers, where that is more than the prediction."""
        return ""

    @property
    def loss_units(self) -> int:
        """That metric over the family's loss."""
        return 2

    @property
    def main_metrics(self) -> tuple[str, ...]:
        """The scores of the leaderboard. The first leads the verdict."""
        return (self.loss_name,)

    @property
    def skill_metric(self) -> str:
        """The score that can be compared between tables: higher is better, and it has no units."""
        return self.main_metrics[0]

    @property
    def group_metrics(self) -> tuple[str, ...]:
        """The scores by which the groups of a sensitive column are compared."""
        return self.main_metrics

    @property
    def reported_metrics(self) -> tuple[str, ...]:
        return tuple(self.metrics)

    def at_horizons(self, names: Sequence[str]) -> Self:
        """For a task that takes a horizon: the same, but scored at these."""
        raise NotImplementedError

    def require_scorable(self, outcome: Outcome) -> None:
        """Refuse later rows that cannot show whether the predictions were right."""

    def row_losses(self, predicted: OutOfFold) -> Array:
        """Each row's weighted loss: what models are chosen by."""
        outcome = predicted.outcome
        return outcome.weight * self.family.loss(outcome, predicted.linear_predictor)

    def statistics(self, predicted: OutOfFold) -> dict[str, Statistic]:
        """Each metric, with every row's influence on it."""
        deviance = 2 * self.row_losses(predicted)
        return {"deviance": ratio(deviance, predicted.outcome.weight, "positive")}

    def actual_within(self, outcome: Outcome, bin: Array, actual: Array) -> Array:
        """Values whose mean in each bin is its actual rate, given those for the rows as a whole."""
        return actual

    def mean_interval(self, bins: BinSummary) -> tuple[Array, Array]:
        """The ends of a 95% interval for the actual rate in each bin."""
        half_width = bins.quantile * np.sqrt(bins.variance_of_mean)
        return bins.mean - half_width, bins.mean + half_width

    def ranking_masses(self, outcome: Outcome, output: int) -> tuple[Array, Array]:
        """What each row holds of the thing to find, and of the thing that finding it costs."""
        return self.family.observed(outcome)[:, output] * outcome.volume, outcome.volume

    def ranking_curve(self, repeats: Sequence[OutOfFold], output: int = 0) -> pd.Series:
        """The Lorenz curve, or the ROC curve of a class, averaged over the fits."""

        def by_fit() -> Iterator[tuple[Array, Array, Array]]:
            for predicted in repeats:
                mean = self.family.inverse_link(predicted.linear_predictor)[:, output]
                found, cost = self.ranking_masses(predicted.outcome, output)
                for fold in np.unique(predicted.fold):
                    rows = predicted.fold == fold
                    yield mean[rows], found[rows], cost[rows]

        return mean_gain_curve(by_fit())

    def homophily(self, ends: Array) -> tuple[Statistic, float]:
        """How alike the targets at the two `ends` of edges are, and what chance would give."""
        centred = ends - ends.mean()
        return ratio(centred[0] * centred[1], np.mean(centred**2, axis=0)), 0.0

    # Predicting

    def decision_threshold(
        self, outcome: Outcome, linear_predictor: Array, wanted: Threshold
    ) -> float:
        """The threshold that meets the user's wish on these validation rows."""
        return wanted.value

    @property
    def class_names(self) -> tuple[str, ...]:
        """What `y` indexes, whether the classes are ordered or not."""
        return self.classes

    def class_choice(
        self, linear_predictor: Array, threshold: Array | float
    ) -> tuple[Array, Array]:
        """For a task of classes: the probability of each, and the index of the predicted one."""
        raise NotImplementedError

    def prediction_columns(
        self,
        linear_predictor: Array,
        *,
        exposure: Array,
        threshold: float,
        request: PredictionRequest,
    ) -> dict[str, Array]:
        """The columns that `predict` writes, after the id."""
        rate = self.family.inverse_link(linear_predictor)[:, 0]
        columns = {"prediction": rate * exposure}
        if request.rate:
            columns["rate"] = rate
        return columns

    # Risks

    def risk_questions(self, outcome: Outcome) -> list[RiskQuestion]:
        """The risks that a paper on these rows would report, the main one first."""
        return []

    @property
    def risk_name(self) -> str | None:
        """If its one mean is a risk, what a clinician calls it: "risk of death by 5"."""
        return None

    def curves(self, linear_predictor: Array, times: Any, cause: object) -> pd.DataFrame:
        """Each row's risk (down) by each of some times (across)."""
        raise OptionError("Curves of risk need a model of a time to an event.")

    # Explaining a prediction

    def output_label(self, output: int) -> str | None:
        """The class, or the like, that an output stands for. A plain number has none."""
        return None

    def prediction_name(self, output: int) -> str:
        """What one row's mean of an output is called."""
        return "prediction"

    def prediction_phrase(self, mean: float, output: int, *, per: str, comparison: str) -> str:
        """How the sentence of one prediction opens.

        `per` is empty or names a unit of exposure. `comparison` sets the row against the average,
        on the family's scale.
        """
        # A plain number may lie far from zero beside its spread, so it gets one more digit.
        digits = 4 if self.family.scale.is_multiplicative else 5
        return f"{significant(mean, digits)}{per}: {comparison}"

    # Its report

    @property
    def mean_name(self) -> str:
        """What one row's mean is called on an axis."""
        return "mean"

    @property
    def description(self) -> str:
        """The end of the sentence "The target was modelled as ..."."""
        return f"{self.family.name.replace('_', ' ')} {self.name}"

    @property
    def output_names(self) -> tuple[str, ...]:
        """What each column of the mean is of."""
        return (self.target,)

    def rate_name(self, output: int, *, has_exposure: bool) -> str:
        """What a mean of an output over some rows is."""
        return f"{self.target} for a unit of exposure" if has_exposure else f"mean {self.target}"

    @property
    def tariff_result(self) -> str:
        """What a base and its factors come to."""
        return "the prediction for one unit of exposure"

    def homophily_sentence(self, figure: str, by_chance: float) -> str:
        return f"Across edges between labelled nodes, the target has a correlation of {figure}."

    def verdict(self, scores: Scores, threshold: float, wanted: Threshold) -> list[str]:
        """Sentences for the top of the report, after those that every task has."""
        return []

    def report_blocks(
        self,
        repeats: Sequence[OutOfFold],
        rivals: Mapping[str, Sequence[OutOfFold]],
        threshold: float,
    ) -> Sequence[ReportBlock]:
        """Charts and tables of held-out predictions, after the calibration that every task has."""
        return []

    def confusion(self, repeats: Sequence[OutOfFold]) -> pd.DataFrame | None:
        """Held-out rows by actual class (down) and predicted class (across), if it has classes."""
        return None

    def summary(self, repeats: Sequence[OutOfFold], threshold: float) -> dict[str, Any]:
        """Its own keys of results.json."""
        return {}
