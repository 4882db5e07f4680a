"""A premium on policies that it was not fitted on, beside direct models and the current price."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rowkin.data.claims.ledger import FEWEST_CLAIMS
from rowkin.data.claims.netting import Claims
from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.diagnostics.perils import by_peril, peril_rates
from rowkin.diagnostics.segments import group_scores, worst_segments
from rowkin.diagnostics.views import Views, read_prices
from rowkin.errors import DataError, require, suggestion
from rowkin.models.base import Model
from rowkin.models.outside import OutsideModel
from rowkin.options.premium import TARIFF
from rowkin.options.study import FitOptions
from rowkin.outcome import OutOfFold
from rowkin.predictors.fitted import FittedModel
from rowkin.problem.problem import Problem
from rowkin.problem.rates import RowRates, banded_rates
from rowkin.records import Array
from rowkin.scoring.metrics import loss_saved, score
from rowkin.scoring.splits import Split, holdouts
from rowkin.selection.candidates import Candidates
from rowkin.selection.cross_validation import CVPredictions, Repeats, cross_validate, predict_tests
from rowkin.selection.large.opening import trained_before
from rowkin.selection.plan import CVPlan
from rowkin.spelling import option
from rowkin.stats.intervals import Estimate, Scores, estimate, ratio
from rowkin.tasks import Task

CURRENT = "current prices"
ALL = "(all)"

# Nothing is chosen, so every held-out row can test. Claims are noisy, and need them all.
_N_FOLDS = 5
# Rows times perils times folds: beyond this, only some of the folds are held out.
_MOST_WORK = {"quick": 0, "normal": 2_000_000, "thorough": np.inf}
# The share of the rows, the latest, on which a projection is tested.
_LATEST_SHARE = 0.2
# This share of the claims, the largest, can be most of the noise in a comparison of deviances.
_VAST_SHARE = 0.001
_ROUNDING = 1e-9


@dataclass(frozen=True)
class ForwardTest:
    """The actual over the expected cost from the time `start`, by a fit on the earlier rows."""

    start: float
    n_rows: int
    ratio: Estimate


@dataclass(frozen=True, repr=False, kw_only=True)
class Validation:
    """Held-out results. Intervals are of 95%.

    Attributes
    ----------
    views
        Lift, Lorenz curves and actual against expected, as a study has them.
    scores
        Those of the tariff, the baseline, each direct model and any current prices.
    gains
        For each of those others, the share of its deviance that the tariff avoids.
    limited_gains
        The same, were the largest thousandth of the claims cut down and spread over all.
    forward
        The test of the trend, if there are several periods.
    """

    views: Views
    scores: dict[str, Scores]
    gains: dict[str, Estimate]
    limited_gains: dict[str, Estimate]
    description: str
    forward: ForwardTest | None
    claims: Claims
    rates: Mapping[str, Array]

    @property
    def _held_out(self) -> OutOfFold:
        return self.views.procedure[0]

    @cached_property
    def by_peril(self) -> pd.DataFrame | None:
        """Each peril's actual and expected cost, if there are several."""
        if len(self.rates) < 2:
            return None
        return by_peril(self.claims, self._held_out, self.rates)

    @cached_property
    def by_period(self) -> pd.DataFrame | None:
        """The actual and the expected rate along the time column, if it has several values."""
        time = self.views.problem.spec.time
        table = self.actual_vs_expected(time) if time else None
        return table if table is not None and len(table) > 1 else None

    @cached_property
    def groups(self) -> dict[str, pd.DataFrame]:
        """For each sensitive column, its groups' calibration and scores."""
        return {name: group_scores(self.views, name) for name in self.views.problem.spec.sensitive}

    @cached_property
    def worst_segments(self) -> pd.DataFrame:
        return worst_segments(self.views)

    def actual_vs_expected(self, column: str, peril: str | None = None) -> pd.DataFrame:
        """The actual and the expected rate in each band of a column, of one peril or of all.

        The actual rate of a band with one to four claims would tell of them, and is left empty.
        """
        known = list(self.rates)
        require(
            peril in (None, *known), f"There is no peril {peril!r}. {suggestion(str(peril), known)}"
        )
        problem = self.views.problem
        claims = self.claims if peril is None else self.claims.of_peril(peril)
        outcome = self._held_out.outcome
        cost = np.bincount(claims.policy, claims.net_amount, len(outcome))
        counts = np.bincount(claims.policy, minlength=len(outcome))
        rates = RowRates(
            problem.task, replace(outcome, y=cost), cost / outcome.exposure, problem.unit
        )
        typed, cells = problem.column(problem.table.column(column, "to chart"))
        table = banded_rates(
            rates,
            typed,
            cells.iloc[self._held_out.rows],
            expected=np.sum([self.rates[name] for name in claims.perils], axis=0),
            claims=counts / outcome.exposure,
        )
        table["claims"] = (table["claims"] * table["exposure"]).round().astype(int)
        table.loc[table["claims"].between(1, FEWEST_ROWS - 1), ["actual", "low", "high"]] = np.nan
        return table

    def by_factor(self) -> pd.DataFrame:
        """The same for every input and every peril, in one frame."""
        problem = self.views.problem
        time = [problem.spec.time] if problem.spec.time else []
        perils = [None, *self.rates] if len(self.rates) > 1 else [None]
        tables = {
            (peril or ALL, column): self.actual_vs_expected(column, peril)
            for peril in perils
            for column in dict.fromkeys([*time, *problem.schema.names])
        }
        return pd.concat(tables, names=["peril", "column", "level"]).reset_index()


def validate(
    problem: Problem,
    options: FitOptions,
    claims: Claims,
    models: Mapping[str, Model | OutsideModel],
) -> Validation:
    """Cross-validate the models, among which is the tariff. `claims` are of the problem's rows."""
    splits = _splits(problem, options, len(claims.perils))
    found = cross_validate(
        problem,
        options,
        CVPlan.testing_on(splits),
        Candidates(dict(models)),
        stage="Testing on held-out policies",
        keep=range(len(splits)),
    )
    thresholds = [0.0] * len(splits)
    by_model = {
        name: found.by_repeat([each[name].linear_predictor for each in found.fits], thresholds)
        for name in models
    }
    (held_out,) = ours = by_model[TARIFF]
    if problem.spec.current:
        by_model[CURRENT] = [_as_predictions(read_prices(problem, problem.spec.current), held_out)]
    scored = claims.of_policies(held_out.rows)
    return Validation(
        views=Views(problem, ours, by_model),
        scores={name: score(problem.task, each) for name, each in by_model.items()},
        gains=_gains(problem.task, by_model, held_out.outcome.y),
        limited_gains=_gains(problem.task, by_model, _limited_costs(scored, len(held_out.rows))),
        description=_description(problem, len(splits), len(held_out.rows)),
        forward=_forward_test(problem, options, models[TARIFF], claims),
        claims=scored,
        rates=_held_out_rates(found),
    )


def _splits(problem: Problem, options: FitOptions, n_perils: int) -> list[Split]:
    if problem.in_parts:
        return list(problem.in_parts.plan.splits)
    affordable = _MOST_WORK[options.effort] / (len(problem.frame) * n_perils)
    n_splits = int(np.clip(affordable, 1, _N_FOLDS))
    splits = holdouts(
        problem.outcome, problem.task, n_splits=n_splits, n_folds=_N_FOLDS, seed=options.seed
    )
    if not splits:
        raise DataError(
            "All the policies are of one group, so none can be held out. Give "
            f"{option('group')} a column with more values."
        )
    return splits


def _gains(task: Task, by_model: Mapping[str, Repeats], cost: Array) -> dict[str, Estimate]:
    """The tariff's over each other model, had the held-out policies cost so much."""
    judged = {
        name: [replace(each, outcome=replace(each.outcome, y=cost))]
        for name, (each,) in by_model.items()
    }
    ours = judged.pop(TARIFF)
    gains = {name: loss_saved(task, ours, theirs) for name, theirs in judged.items()}
    # A tariff with no table is a flat rate, and must not beat it by rounding.
    return {
        name: Estimate(0.0, 0.0, 0.0) if max(-gain.low, gain.high) < _ROUNDING else gain
        for name, gain in gains.items()
    }


def _limited_costs(claims: Claims, n_policies: int) -> Array:
    amounts = claims.net_amount
    if len(amounts) <= FEWEST_ROWS:
        return np.bincount(claims.policy, amounts, n_policies)
    limit = np.quantile(amounts, 1 - max(_VAST_SHARE, FEWEST_ROWS / len(amounts)))
    limited = np.minimum(amounts, limit)
    return np.bincount(claims.policy, limited * amounts.sum() / limited.sum(), n_policies)


def _as_predictions(prices: Array, held_out: OutOfFold) -> OutOfFold:
    """A price holds expenses and profit too, so it is scaled to the actual total."""
    outcome = held_out.outcome
    own = prices[held_out.rows]
    scale = max(outcome.y.sum(), 1e-300) / (own @ outcome.exposure)
    return replace(held_out, linear_predictor=np.log(own * scale)[:, None])


def _held_out_rates(found: CVPredictions) -> dict[str, Array]:
    """Each peril's premium of the held-out rows, in their order, by the fit that held each out."""
    frames = []
    for split, fits in zip(found.plan.splits, found.fits, strict=True):
        fit = fits[TARIFF]
        assert fit.encoder
        assert fit.result
        model = FittedModel(fit.encoder, fit.result.predictor)
        rates = peril_rates(model, found.problem.frame.iloc[split.held])
        frames.append(pd.DataFrame(rates, index=split.held))
    return {peril: rate.to_numpy() for peril, rate in pd.concat(frames).sort_index().items()}


def _description(problem: Problem, n_splits: int, n_held_out: int) -> str:
    n_rows = problem.row_counts.labelled
    if problem.in_parts:
        return (
            f"Scores come from a random {n_held_out:,} of the {n_rows:,} rows, by a fit on all the "
            "others."
        )
    if n_held_out == n_rows:
        return f"Scores come from {n_splits}-fold cross-validation over all {n_rows:,} rows."
    return (
        f"Scores come from {n_splits} of {_N_FOLDS} folds, which hold {n_held_out:,} of the "
        f"{n_rows:,} rows. {option('effort', 'thorough')} holds out every fold."
    )


def _forward_test(
    problem: Problem, options: FitOptions, model: Model | OutsideModel, claims: Claims
) -> ForwardTest | None:
    time = problem.time
    if time is None or not np.ptp(time):
        return None
    later_times = np.unique(time)[1:]
    share_from = 1 - np.searchsorted(np.sort(time), later_times) / len(time)
    start = later_times[np.abs(share_from - _LATEST_SHARE).argmin()]
    is_late = time >= start
    if np.bincount(is_late[claims.policy], minlength=2).min() < FEWEST_CLAIMS:
        return None
    if problem.in_parts:
        problem = trained_before(problem, float(start), options)
    plan = CVPlan.testing_on([Split.holding_out(is_late)])
    tests = predict_tests(problem, options, plan, {TARIFF: model}, stage="Testing the trend")
    (late,) = tests[TARIFF]
    expected = np.exp(late.linear_predictor[:, 0]) * late.outcome.exposure
    level = estimate([ratio(late.outcome.y, expected, "positive")], [late.outcome.group])
    return ForwardTest(float(start), len(expected), level)
