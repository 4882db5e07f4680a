"""The intervals of a clinical paper, for classes and for times to an event."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.honesty import Setting
from rowkin.data.schema import Column
from rowkin.diagnostics.paper.risks import Risks
from rowkin.diagnostics.paper.subgroups import POOLED, Grouping, scores_by_group
from rowkin.families import Hazards
from rowkin.families.incidence import EventTimes
from rowkin.models import GLMClassifier
from rowkin.outcome import Outcome, OutOfFold
from rowkin.stats.intervals import Estimate
from rowkin.tasks import Classification
from rowkin.tasks.horizon_risk import HorizonRisk

TRUTH_ROWS = 200_000
THRESHOLD = 0.2
SHARES = ("sensitivity", "specificity", "ppv", "npv", "net_benefit")


def true_risk(predicted: np.ndarray) -> np.ndarray:
    """The model is somewhat off, as most are in another cohort."""
    return expit(-0.4 + 0.8 * logit(predicted))


@dataclass(frozen=True)
class Cohort:
    """With `is_timed`, the event must come by time 1, and rows are censored or die first."""

    n_rows: int
    is_timed: bool = False
    rows_a_subject: int = 1

    def risks(self, random: np.random.Generator, shift: np.ndarray | float = 0) -> Risks:
        n_rows = self.n_rows
        group = np.arange(n_rows) // self.rows_a_subject
        risk = expit(random.normal(-1.4, 1.1, n_rows))
        # A subject's rows share their luck.
        share_of_risk = random.random(n_rows)[group] / (true_risk(risk) * np.exp(shift))
        if self.is_timed:
            family = Hazards(knots=(0.0, 1.0), horizon=1.0, reference=(0.0, 1.0))
            question = HorizonRisk(family=family, horizon=1.0)
            linear_predictor = np.column_stack([family.link(risk), np.zeros(n_rows)])
            outcome = _times(random, share_of_risk, group)
        else:
            outcome = Outcome.of(share_of_risk < 1, group=group)
            (question,) = Classification.of("ab").risk_questions(outcome)
            linear_predictor = logit(risk)[:, None]
        predicted = OutOfFold(
            rows=np.arange(n_rows),
            outcome=outcome,
            linear_predictor=linear_predictor,
            fold=np.zeros(n_rows, int),
            threshold=np.full(n_rows, 0.5),
        )
        return Risks(question, [predicted])


def _times(random: np.random.Generator, event_time: np.ndarray, group: np.ndarray) -> EventTimes:
    n_rows = len(event_time)
    competes = (event_time > 1) & (random.random(n_rows) < 0.2)
    time = np.where(competes, random.random(n_rows), event_time)
    censoring = random.exponential(2, n_rows)
    status = np.where(time <= censoring, 1 + competes, 0)
    return EventTimes.of(
        status, time=np.minimum(time, censoring), entry=np.zeros(n_rows), group=group
    )


def figures(risks: Risks) -> dict[str, Estimate]:
    at_threshold = risks.at_thresholds([THRESHOLD]).iloc[0]
    return risks.scores | {name: at_threshold[name] for name in SHARES}


@cache
def truth() -> dict[str, float]:
    """Censoring changes none of them, so they come from many rows of classes."""
    risks = Cohort(TRUTH_ROWS).risks(np.random.default_rng(0))
    return {name: each.value for name, each in figures(risks).items()}


def covers(found: Estimate, value: float) -> bool:
    return found.low <= value <= found.high


def of_cohort(cohort: Cohort) -> Callable[[np.random.Generator], dict[str, bool]]:
    def run(random: np.random.Generator) -> dict[str, bool]:
        risks = cohort.risks(random)
        claims = {name: covers(each, truth()[name]) for name, each in figures(risks).items()}
        curve = risks.calibration_curve
        for place, point in (("low", 0), ("middle", 30), ("high", 100)):
            predicted, _, low, high = curve.iloc[point]
            claims[f"calibration curve, {place}"] = low <= true_risk(predicted) <= high
        return claims

    return run


def pooled_centres(random: np.random.Generator) -> dict[str, bool]:
    centre = np.arange(1_600) // 200
    risks = Cohort(len(centre)).risks(random, shift=random.normal(0, 0.2, 8)[centre])
    cells = pd.Series(centre.astype(str), dtype="category")
    pooled = scores_by_group(risks, Grouping(Column("centre", "code"), cells)).loc[POOLED]
    names = ("auc", "observed_over_expected", "calibration_slope")
    return {name: covers(pooled[name], truth()[name]) for name in names}


def spline_band(random: np.random.Generator) -> dict[str, bool]:
    def log_odds(age: np.ndarray) -> np.ndarray:
        return -1.5 + 0.6 * np.logaddexp(0, (age - 60) / 5)

    age = random.normal(60, 10, 800)
    model = GLMClassifier(forced_splines=("age",))
    model.fit(pd.DataFrame({"age": age}), random.random(800) < expit(log_odds(age)))
    curve = model.tables_["curves"]
    true = log_odds(curve["at"]) - log_odds(curve["at"].iloc[len(curve) // 2])
    is_covered = (curve["low"] <= true) & (true <= curve["high"])
    return {"at the first knot": is_covered.iloc[0], "between two knots": is_covered.iloc[-6]}


def false_bends(random: np.random.Generator) -> dict[str, bool]:
    inputs = pd.DataFrame(random.normal(size=(500, 8))).add_prefix("x")
    model = GLMClassifier().fit(inputs, random.random(500) < expit(inputs["x0"] - 1))
    return {"an effect bends": model.tables_["effects"]["note"].str.contains("bends").any()}


FIFTY_EVENTS = Cohort(250)
SETTINGS = [
    Setting("a paper on 50 events", "coverage", of_cohort(FIFTY_EVENTS), is_quick=True),
    Setting("a paper on 150 subjects", "coverage", of_cohort(Cohort(600, rows_a_subject=4))),
    Setting(
        "a paper with censoring and a competing cause",
        "coverage",
        of_cohort(replace(FIFTY_EVENTS, n_rows=500, is_timed=True)),
        is_quick=True,
    ),
    Setting("eight centres that differ, pooled", "bound", pooled_centres),
    Setting("the band of a spline", "coverage", spline_band),
    Setting("straight effects", "false alarms", false_bends),
]
