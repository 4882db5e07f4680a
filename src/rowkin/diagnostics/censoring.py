"""Whether rows at high risk are censored sooner or later than others, and by how much.

Censoring that follows an input biases a score only through what that input says of the event. So
its hazard is modelled on a few scores of risk, and not on the inputs themselves. A model of the
inputs would also learn that late recruits are never followed to the horizon, which no weight could
make up for. No row's score has seen that row's outcome, and nothing here reaches a model.

References
----------
Robins and Finkelstein (2000). Correcting for noncompliance and dependent censoring in an AIDS
clinical trial with inverse probability of censoring weighted log-rank tests. Biometrics 56.

Hsu, Taylor, Murray and Commenges (2006). Survival analysis using auxiliary variables via
non-parametric multiple imputation. Statistics in Medicine 25.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from rowkin.families import Hazards
from rowkin.families.hazards import LEAST_EXPOSURE
from rowkin.families.incidence import Censoring, EventTimes, UnevenlyCensored
from rowkin.findings import Finding
from rowkin.outcome import OutOfFold
from rowkin.prepare.design import Design
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.features import Features
from rowkin.records import Array
from rowkin.runtime.parallel import single_threaded
from rowkin.runtime.seeding import generator
from rowkin.spelling import option
from rowkin.tasks import Task
from rowkin.tasks.horizon_risk import HorizonRisk

# Dependence too faint for this test moves a score by well under its standard error.
_SIGNIFICANCE = 0.01
_FEWEST_CENSORED = 20
_FEWEST_EVENTS = 10
# A deviation of 1 for each coefficient. A score that hardly varies is then not stretched to matter.
_PRECISION = 1.0
# A few wild scores would get the largest weights.
_CLIPPED_SHARE = 0.01
# A smaller part of a log hazard that does not bear on the event is the noise of any fit. It might
# follow the date of entry.
_LEAST_IDLE_SPREAD = 0.25
_N_FOLDS = 3
# Enough to learn a score of risk from. A wider table has only the model's own.
_MOST_TRAINING_ROWS = 10_000
_MOST_COLUMNS = 500
# Rows with less chance than this of being followed to a horizon are hardly represented there.
_LOW_CHANCE = 0.05
_MOST_SHARE_OF_LOW_CHANCE = 0.05
_FOLD_STREAM = 12


@dataclass(frozen=True)
class DependentCensoring:
    """Each scored row's relative hazard of being censored, and what to tell the reader."""

    ratio: Array
    findings: list[Finding]

    def applied(self, predicted: OutOfFold) -> OutOfFold:
        outcome = UnevenlyCensored(**predicted.outcome.arrays, censoring_ratio=self.ratio)
        return replace(predicted, outcome=outcome)


def dependent_censoring(
    task: Task, predicted: OutOfFold, encoder: Encoder, frame: pd.DataFrame, rows: Array
) -> DependentCensoring | None:
    """None unless the rows show it. The `rows` of the `frame` are those that were `predicted`."""
    outcome = predicted.outcome
    if not isinstance(outcome, EventTimes):
        return None
    questions = [each for each in task.risk_questions(outcome) if isinstance(each, HorizonRisk)]
    horizons = [each.horizon for each in questions]
    family = questions[0].family
    censorings = outcome.censorings(before=max(horizons))
    if censorings.y.sum() < _FEWEST_CENSORED:
        return None
    with single_threaded():
        scores = _risk_scores(family, predicted, encoder.encode(frame.iloc[rows]))
        log_ratio, p_value = _censoring_hazard(scores, censorings)
    if not p_value < _SIGNIFICANCE:
        return None
    found = DependentCensoring(np.exp(log_ratio), [])
    risk = family.inverse_link(predicted.linear_predictor)[:, 0]
    uneven = UnevenlyCensored(**outcome.arrays, censoring_ratio=found.ratio)
    return replace(found, findings=[_finding(found.ratio, risk, p_value), *_thin(uneven, horizons)])


def _risk_scores(family: Hazards, predicted: OutOfFold, features: Features) -> Array:
    """The best log hazard of each cause, and any part of the model's that is far from it."""
    outcome = predicted.outcome
    assert isinstance(outcome, EventTimes)
    scores = []
    for cause in range(1, family.n_causes + 1):
        risk = family.risks(predicted.linear_predictor, [family.horizon], cause)[:, 0]
        modelled = _tamed(family.link(risk))
        both = np.column_stack([modelled, _tamed(_cross_fitted(family, outcome, features, cause))])
        best = np.zeros(len(outcome))
        if np.sum(outcome.y == cause) >= _FEWEST_EVENTS:
            best = both @ _ridge_cox(both, outcome, cause)[1].parameters
        scores.append(best)
        if cause == 1:
            # Rows at either extreme may leave sooner: the well and the very ill.
            scores.append(_tamed(best**2 / 2))
            idle = modelled - best * (best @ modelled) / max(best @ best, 1e-300)
            if idle.std() > _LEAST_IDLE_SPREAD:
                scores.append(idle)
    return np.column_stack(scores)


def _tamed(score: Array) -> Array:
    clipped = score.clip(*np.quantile(score, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE]))
    return clipped - clipped.mean()


def _cross_fitted(family: Hazards, outcome: EventTimes, features: Features, cause: int) -> Array:
    """By a ridge regression on other rows. The model may miss what matters in these."""
    from rowkin.models.linear.ridge import fit_ridge
    from rowkin.models.staged.baselines import marginal_hazard

    score = np.zeros(len(outcome))
    design = Design.learn(features, outcome.weight)
    if design.width > _MOST_COLUMNS:
        return score
    hazard = marginal_hazard(outcome, np.array(family.knots), cause)
    exposure = np.maximum(family.shares_at_risk(outcome) @ hazard, LEAST_EXPOSURE)
    counts = replace(family.counts(outcome, cause), exposure=exposure)
    matrix = design.matrix(features.values)
    random = generator(_FOLD_STREAM)
    group = pd.factorize(outcome.group)[0]
    fold = random.permutation(group.max() + 1)[group] % _N_FOLDS
    for number in np.unique(fold):
        train = random.permutation(np.flatnonzero(fold != number))[:_MOST_TRAINING_ROWS]
        if counts.y[train].sum() >= _FEWEST_EVENTS:
            fit = fit_ridge(matrix[train], counts.take(train), family.for_mean(), None)
            own = matrix[fold == number] @ fit.solution.coefficients[:, 0]
            score[fold == number] = own - own.mean()
    return score


def _ridge_cox(scores: Array, outcome: EventTimes, cause: int) -> tuple[Any, Any]:
    """The likelihood, and its maximum."""
    from rowkin.models.staged.cox import PartialLikelihood
    from rowkin.models.staged.maximum import maximise

    relative = replace(outcome, weight=outcome.weight / outcome.weight.mean())
    likelihood = PartialLikelihood(scores, relative, cause)
    return likelihood, maximise(likelihood, np.zeros(scores.shape[1]), _PRECISION)


def _censoring_hazard(scores: Array, censorings: EventTimes) -> tuple[Array, float]:
    """Each row's log ratio, and the p-value of Wald's test that there is none."""
    from rowkin.models.staged.maximum import errors_of

    likelihood, maximum = _ridge_cox(scores, censorings, 1)
    # The share of each coefficient that the rows settle, and the prior does not.
    settled = np.eye(scores.shape[1]) - _PRECISION * maximum.covariance
    errors, covariance = errors_of(likelihood, maximum, likelihood.outcome)
    if not errors.is_robust:
        covariance = settled @ covariance
    # A score that hardly varies leaves a direction in which there is nothing to test.
    shares, directions = np.linalg.eigh(settled)
    tested = directions[:, shares > 0.5]
    if not tested.size:
        return np.zeros(len(scores)), 1.0
    estimate = maximum.parameters @ tested
    statistic = estimate @ np.linalg.pinv(tested.T @ covariance @ tested) @ estimate
    return scores @ maximum.parameters, float(chdtrc(len(estimate), statistic))


def _finding(ratio: Array, risk: Array, p_value: float) -> Finding:
    lowest, *_, highest = np.array_split(ratio[np.argsort(risk, kind="stable")], 3)
    times = highest.mean() / lowest.mean()
    evidence = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    message = (
        f"Censoring goes with the risk that the inputs show ({evidence}). The third of the rows "
        f"with the highest predictions are censored at {times:.2g} times the rate of the lowest "
        "third. So scores and observed risks weight each row by its own chance of being followed, "
        "and differ from plain Kaplan-Meier estimates."
    )
    return Finding("dependent_censoring", message, "medium")


def _thin(outcome: UnevenlyCensored, horizons: list[float]) -> list[Finding]:
    findings = []
    for horizon in horizons:
        share = np.mean(Censoring(outcome, horizon).chance_of_reaching() < _LOW_CHANCE)
        if share > _MOST_SHARE_OF_LOW_CHANCE:
            message = (
                f"{share:.0%} of the rows had under a {_LOW_CHANCE:.0%} chance of being followed "
                f"to {horizon:g}, so few rows can stand for them. Do not rely on the scores or "
                f"the observed risks by then, and choose an earlier {option('horizon')}."
            )
            findings.append(Finding("thin_horizon", message, "high"))
    return findings
