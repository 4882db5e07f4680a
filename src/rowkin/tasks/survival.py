"""The time to an event, which may be censored, entered late, or one of several causes."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.data.files import Table
from rowkin.data.schema import Column
from rowkin.errors import DataError, listing, require, suggestion
from rowkin.families import Family, Hazards
from rowkin.families.incidence import AtHorizon, EventTimes, pseudo_values_within
from rowkin.findings import Finding, counted
from rowkin.options.study import Threshold
from rowkin.options.task import TaskSpec
from rowkin.outcome import Outcome, OutOfFold, pooled
from rowkin.records import Array
from rowkin.spelling import option
from rowkin.stats.intervals import Scores, Statistic
from rowkin.tasks import survival_metrics, survival_report
from rowkin.tasks.base import PredictionRequest, Task
from rowkin.tasks.bins import BinSummary, share_interval
from rowkin.tasks.follow_up import learn_pieces, parse_horizons, require_events, usual_horizons
from rowkin.tasks.horizon_risk import HorizonRisk
from rowkin.tasks.registry import register
from rowkin.tasks.reports import ReportBlock, ReportCalibration, ReportTable
from rowkin.tasks.resampling import events_and_time_at_risk
from rowkin.tasks.risk import RiskQuestion
from rowkin.tasks.survival_metrics import event_times
from rowkin.tasks.timeline import Timeline, find_timeline

# One event each to train, to choose and to test on.
_FEWEST_EVENTS = 3
# Below these, a risk at a horizon rests on a handful of rows.
_FEW_EVENTS = 10
_FEW_AT_RISK = 10


@register
class Survival(Task, frozen=True, kw_only=True):
    """`horizon_names` are the horizons as they were typed. The first is that of the prediction."""

    name = "survival"
    metrics = survival_metrics.METRICS
    takes_exposure = False
    outcome_type = EventTimes
    own_spec = ("follow_up", "entry", "horizon", "censored")

    family: Hazards
    timeline: Timeline
    horizon_names: tuple[str, ...]

    def __post_init__(self) -> None:
        if (len(self.causes), self.horizons[0]) != (self.family.n_causes, self.family.horizon):
            raise ValueError("the causes or the horizons do not match their family")

    @property
    def horizons(self) -> tuple[float, ...]:
        return tuple(map(float, self.horizon_names))

    @property
    def causes(self) -> tuple[str, ...]:
        return self.timeline.causes

    @property
    def outcome_columns(self) -> dict[str, str]:
        columns = {"follow_up": self.timeline.follow_up, "entry": self.timeline.entry}
        return {role: column.name for role, column in columns.items() if column}

    @classmethod
    def learn(cls, table: Table, spec: TaskSpec, column: Column, family: Family | None) -> Self:
        require(spec.follow_up, f"A time to an event needs its {option('follow_up')} column.")
        for name in ("exposure", "blank_target"):
            require(
                getattr(spec, name) in (None, "predict"),
                f"{option(name)} does not go with {option('follow_up')}. Leave one of them out.",
            )
        timeline = find_timeline(table, spec, column)
        outcome = timeline.read(table)
        # The impossible rows are refused, or left out, once the task is known.
        unusable = [np.isnan(outcome.y), *(rows for rows, _ in outcome.impossible_rows())]
        return cls.of(outcome.take(~np.any(unusable, axis=0)), timeline, spec.horizon)

    @classmethod
    def of(cls, outcome: EventTimes, timeline: Timeline, horizon_names: Sequence[str]) -> Self:
        """The task of some possible rows. Without horizons, it takes the usual ones."""
        require_events(outcome, timeline.status.name)
        names = tuple(name.strip() for name in horizon_names) or usual_horizons(outcome)
        family = learn_pieces(outcome, names, len(timeline.causes))
        return cls(family=family, column=timeline.status, timeline=timeline, horizon_names=names)

    def read(self, table: Table) -> Outcome:
        return self.timeline.read(table)

    def read_values(self, y: Array) -> Outcome:
        return self.timeline.read_values(y)

    def check_variety(self, outcome: Outcome, row_numbers: pd.Index) -> list[Finding]:
        rows = event_times(outcome)
        is_event = rows.y == 1
        if is_event.sum() < _FEWEST_EVENTS:
            raise DataError(
                f"{self.target!r} is {self.causes[0]!r} in only {counted(is_event.sum(), 'row')}, "
                f"and {_FEWEST_EVENTS} events are needed. Add rows, or follow them for longer."
            )
        columns = (self.target,)
        findings = [Finding("status_coding", self.timeline.account(rows), columns=columns)]
        for name, horizon in zip(self.horizon_names, self.horizons, strict=True):
            n_events = int(np.sum(is_event & (rows.time <= horizon)))
            n_at_risk = int(AtHorizon(rows, horizon).is_survivor.sum())
            if n_events < _FEW_EVENTS or n_at_risk < _FEW_AT_RISK:
                message = (
                    f"The risks by {name} rest on {counted(n_events, 'event')}, and on "
                    f"{counted(n_at_risk, 'row')} followed so far without one. Do not rely on "
                    f"them, or choose another {option('horizon')}."
                )
                findings.append(Finding("thin_horizon", message, "medium", columns=columns))
        return findings

    @property
    def options(self) -> frozenset[str]:
        return frozenset({"horizon"})

    @property
    def checks(self) -> frozenset[str]:
        return frozenset({"second_outcomes"})

    def labels(self, outcome: Outcome) -> Array:
        return outcome.y.astype(np.intp)

    @property
    def label_meaning(self) -> str:
        return f"the status {self.target!r}"

    def may_know_label(self, *, has_exposure: bool) -> bool:
        return False

    def strata(self, outcome: Outcome, group: Array, n_folds: int) -> Array:
        """How a group's follow-up ends, and within that about when."""
        status = np.zeros(group.max() + 1, np.intp)
        np.maximum.at(status, group, self.labels(outcome))
        by_time = super().strata(Outcome.of(event_times(outcome).time), group, n_folds)
        return status * (by_time.max() + 1) + by_time

    def association_target(
        self, outcome: Outcome, random: np.random.Generator
    ) -> tuple[Array, pd.Series]:
        """Two classes, as in a log-rank test: the events, and the rows by their time at risk."""
        family = self.family
        rows = event_times(outcome)
        exposure = family.shares_at_risk(rows) @ np.diff(family.reference)
        return events_and_time_at_risk(rows.weight * (rows.y == 1), rows.weight * exposure, random)

    @property
    def loss_scope(self) -> str:
        return "over all causes together" if len(self.causes) > 1 else ""

    @property
    def main_metrics(self) -> tuple[str, ...]:
        return ("c_index", "brier", "deviance")

    @property
    def group_metrics(self) -> tuple[str, ...]:
        return ("c_index", "auc", "brier")

    def times_asked(self, names: Sequence[str]) -> list[float]:
        knots = self.family.knots
        times = parse_horizons(names, knots[-1], "the model's curves end at")
        require(min(times) > knots[0], f"{option('horizon')} must be after {knots[0]:g}.")
        return times

    def at_horizons(self, names: Sequence[str]) -> Self:
        family = structs.replace(self.family, horizon=self.times_asked(names)[0])
        return structs.replace(self, family=family, horizon_names=tuple(names))

    def require_scorable(self, outcome: Outcome) -> None:
        rows = event_times(outcome)
        for name, horizon in zip(self.horizon_names, self.horizons, strict=True):
            if not AtHorizon(rows, horizon).is_reached:
                raise DataError(
                    f"The horizon {name} lies beyond the follow-up of these rows, whose longest is "
                    f"{rows.time.max():g}. Check the units, or score the model at an earlier "
                    f"{option('horizon')}."
                )

    def statistics(self, predicted: OutOfFold) -> dict[str, Statistic]:
        family = self.family
        outcome = event_times(predicted.outcome)
        risk = family.inverse_link(predicted.linear_predictor)[:, 0]
        return {
            "c_index": survival_metrics.c_index(outcome, risk, predicted.fold),
            **survival_metrics.horizon_statistics(family, predicted, family.horizon),
            **super().statistics(predicted),
        }

    def actual_within(self, outcome: Outcome, bin: Array, actual: Array) -> Array:
        return pseudo_values_within(event_times(outcome), bin, self.family.horizon)

    def mean_interval(self, bins: BinSummary) -> tuple[Array, Array]:
        return share_interval(bins)

    def homophily(self, ends: Array) -> tuple[Statistic, float]:
        return super().homophily((ends == 1).astype(float))

    def curves(self, linear_predictor: Array, times: Any, cause: object) -> pd.DataFrame:
        end = self.family.knots[-1]
        times = np.array(self.family.knots if times is None else times, float).ravel()
        require(
            ((times >= 0) & (times <= end)).all(),
            f"{option('times')} must lie from 0 to {end:g}, where the model's curves end. A later "
            f"{option('horizon')} in fitting takes them further, if the follow-up does.",
        )
        name = self.causes[0] if cause is None else str(cause)
        require(name in self.causes, f"There is no cause {name!r}. {suggestion(name, self.causes)}")
        risks = self.family.risks(linear_predictor, times, self.causes.index(name) + 1)
        return pd.DataFrame(risks, columns=pd.Index(times, name=self.timeline.time_name))

    def prediction_columns(
        self,
        linear_predictor: Array,
        *,
        exposure: Array,
        threshold: float,
        request: PredictionRequest,
    ) -> dict[str, Array]:
        names = request.horizons or self.horizon_names
        times = self.times_asked(names)
        columns = {}
        for number, cause in enumerate(self.causes, 1):
            prefix = f"risk_{cause}" if len(self.causes) > 1 else "risk"
            risks = self.family.risks(linear_predictor, times, number)
            for name, risk in zip(names, risks.T, strict=True):
                columns[f"{prefix}_{name}"] = risk
        return {"prediction": next(iter(columns.values())), **columns}

    def risk_questions(self, outcome: Outcome) -> list[RiskQuestion]:
        """Of the cause of interest, by each horizon."""
        competing = map(self.timeline.cause_name, self.causes[1:])
        labels = ("censored", self.timeline.event_name, *competing)
        return [
            HorizonRisk(
                family=self.family,
                horizon=horizon,
                event=self.risk_by(name).removeprefix("risk of "),
                time_name=self.timeline.time_name,
                labels=labels,
            )
            for name, horizon in zip(self.horizon_names, self.horizons, strict=True)
        ]

    def risk_by(self, horizon_name: str) -> str:
        return f"risk of {self.timeline.event_name} by {self.timeline.moment(horizon_name)}"

    @property
    def risk_name(self) -> str:
        return self.risk_by(self.horizon_names[0])

    @property
    def mean_name(self) -> str:
        return self.risk_name

    def prediction_name(self, output: int) -> str:
        return self.mean_name

    @property
    def description(self) -> str:
        n_causes = len(self.causes)
        return f"a time to one of {n_causes} causes" if n_causes > 1 else "a time to an event"

    @property
    def output_names(self) -> tuple[str, ...]:
        return (f"the {self.mean_name}",)

    def rate_name(self, output: int, *, has_exposure: bool) -> str:
        return self.mean_name

    @property
    def tariff_result(self) -> str:
        alone = ", were there no other cause," if len(self.causes) > 1 else ""
        return f"a cumulative hazard H. The {self.mean_name}{alone} is 1 - exp(-H)"

    def verdict(self, scores: Scores, threshold: float, wanted: Threshold) -> list[str]:
        sentence = f"The prediction is the {self.mean_name}"
        if others := self.horizon_names[1:]:
            moments = ", ".join(map(self.timeline.moment, others))
            sentence += f" (also given by {moments})"
        if competing := self.causes[1:]:
            sentence += f". It allows for {listing(competing)} coming first"
        return [f"{sentence}."]

    def by_horizon(self, repeats: Sequence[OutOfFold]) -> pd.DataFrame:
        """For each cause and horizon: the observed and the mean predicted risk, and the scores."""
        predicted = pooled(repeats)
        outcome = event_times(predicted.outcome)
        rows = []
        for number, cause in enumerate(self.causes, 1):
            risks = self.family.risks(predicted.linear_predictor, self.horizons, number)
            expected = np.average(risks, axis=0, weights=outcome.weight)
            for name, horizon, mean in zip(
                self.horizon_names, self.horizons, expected, strict=True
            ):
                observed = survival_report.observed_risk(outcome, horizon, number)
                row = {"cause": cause, "horizon": name, "observed": observed, "predicted": mean}
                scores = survival_report.horizon_scores(self.family, repeats, horizon, number)
                rows.append(row | scores)
        return pd.DataFrame(rows)

    def report_blocks(
        self,
        repeats: Sequence[OutOfFold],
        rivals: Mapping[str, Sequence[OutOfFold]],
        threshold: float,
    ) -> Sequence[ReportBlock]:
        predicted = pooled(repeats)
        blocks: list[ReportBlock] = [
            ReportCalibration(
                title=f"Calibration at {self.timeline.moment(name)}",
                table=survival_report.calibration_at(self.family, predicted, horizon),
                unit=self.risk_by(name),
            )
            for name, horizon in zip(self.horizon_names[1:], self.horizons[1:], strict=True)
        ]
        curves = survival_report.risk_group_curves(
            self.family, predicted, x_label=self.timeline.time_name, y_label="cumulative risk"
        )
        scores = self.by_horizon(repeats)
        table = ReportTable(
            title="Scores at each horizon",
            cells=scores if len(self.causes) > 1 else scores.drop(columns="cause"),
            caption="The observed risk is Kaplan and Meier's or, where causes compete, Aalen and "
            "Johansen's, with weights if a finding says that censoring goes with the risk. Scores "
            "are weighted for censoring, and intervals are of 95%.",
        )
        return [*blocks, curves, table]

    def summary(self, repeats: Sequence[OutOfFold], threshold: float) -> dict[str, Any]:
        return {
            **self.outcome_columns,
            "censored": self.timeline.censored,
            "causes": self.causes,
            "horizons": self.horizons,
            "by_horizon": self.by_horizon(repeats).to_dict("records"),
        }
