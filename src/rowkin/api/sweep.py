"""How a model's validation score follows one option, or the number of training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rowkin import spelling
from rowkin.api.inputs import STUDY_ALIASES, STUDY_GROUPS, Setup, set_up
from rowkin.errors import require
from rowkin.findings import Finding, worst_first
from rowkin.models.catalogue import model_named
from rowkin.options.network import EdgeKeywords
from rowkin.options.public import public
from rowkin.options.reading import ReadingKeywords
from rowkin.options.study import BASELINE, BLEND, FitOptions, ModelKeywords, Threshold
from rowkin.options.task import TaskKeywords
from rowkin.prepare.features import Feature
from rowkin.problem.problem import Problem
from rowkin.runtime.parallel import clustered
from rowkin.scoring.metrics import score
from rowkin.selection.candidates import Candidates, Request
from rowkin.selection.cross_validation import plan_for, predict_tests
from rowkin.selection.folds import learn_encoder
from rowkin.selection.plan import CVPlan
from rowkin.stats.intervals import Scores

_ROWS = "rows"
# From all the training rows down to a sixteenth.
_USUAL_SHARES = 0.5 ** np.arange(5)
_FEWEST_TRAINING_ROWS = 5


@dataclass(frozen=True, repr=False, kw_only=True)
class Sweep:
    """Validation scores at each value of an option, beside the baseline's."""

    model: str
    option: str
    scores: dict[Any, Scores]
    baseline: Scores
    problem: Problem
    options: FitOptions

    def __repr__(self) -> str:
        return f"<Sweep of {self.model}'s {self.option}: best at {self.best}, see .table>"

    @property
    def findings(self) -> tuple[Finding, ...]:
        return worst_first(self.problem.findings)

    @property
    def best(self) -> Any:
        loss = self.problem.task.loss_name
        return min(self.scores, key=lambda value: self.scores[value][loss].value)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each value and metric, with the 95% interval."""
        rows = [
            (value, metric, each.value, each.low, each.high)
            for value, scores in self.scores.items()
            for metric, each in scores.items()
        ]
        return pd.DataFrame(rows, columns=[self.option, "metric", "value", "low", "high"])

    def files(self) -> dict[str, Any]:
        return {"sweep.csv": self.table.astype({self.option: "str"})}

    def summary(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "option": self.option,
            "best": self.best,
            "points": [{"value": value, "scores": scores} for value, scores in self.scores.items()],
            "baseline": self.baseline,
            "seed": self.options.seed,
            "findings": [finding.summary() for finding in self.findings],
        }


class SweepKeywords(ReadingKeywords, EdgeKeywords, TaskKeywords, ModelKeywords):
    pass


@public(*STUDY_GROUPS, aliases=STUDY_ALIASES)
@clustered
def sweep(
    table: Any,
    target: str,
    *,
    model: str,
    option: str,
    values: Sequence[Any] = (),
    cluster: Any = None,
    **options: Unpack[SweepKeywords],
) -> Sweep:
    """Score a model on validation rows at each value of one option.

    A large table's test rows, as `fit` draws them under the same seed, are never looked at.

    Parameters
    ----------
    table
        A path or a data frame.
    target
        The column to predict.
    model
        A model's name.
    option
        One of its options, or "rows" for the size of the training set.
    values
        The values to try. For "rows", counts or shares of at most 1; by default a doubling series.
    cluster
        The address of a Dask scheduler, or a `Client`, to spread the fits over.

    Returns
    -------
    Sweep
        The `scores` at each value, as a `table` too, and the `best` value.
    """
    # A model that needs the graph has learned before the folds' fits begin.
    can_sweep = model not in (BASELINE, BLEND) and not model_named(model).capabilities.needs_graph
    require(can_sweep, f"{model} has nothing to sweep.")
    require(len(values) or option == _ROWS, f"Give the values of {option} to try.")
    setup = set_up(table, target, {**options, "models": [model]})
    problem = setup.problem
    require(
        not Threshold.parse(setup.options.threshold).is_recall,
        f"A sweep takes a fixed {spelling.option('threshold')}, not a recall.",
    )
    scores = {}
    for value, (plan, candidates) in _points(setup, model, option, values).items():
        stage = f"{option} = {value}"
        tests = predict_tests(problem, setup.options, plan, candidates.models, stage=stage)
        scores[value] = score(problem.task, tests[model])
    return Sweep(
        model=model,
        option=option,
        scores=scores,
        baseline=score(problem.task, tests[BASELINE]),
        problem=problem,
        options=setup.options,
    )


def _points(
    setup: Setup, model: str, option: str, values: Sequence[Any]
) -> dict[Any, tuple[CVPlan, Candidates]]:
    """The plan and the models for each value, all checked before any is fitted."""
    problem = setup.problem
    seed = setup.options.seed
    info = learn_encoder(problem, setup.options).info
    plan = plan_for(problem, setup.options)
    plan = plan.tests_only(plan.validation)
    if option == _ROWS:
        candidates = setup.request.candidates(problem, setup.options, info)
        group = problem.outcome.group
        return {
            size: (plan.thinned(size, group, seed), candidates) for size in _sizes(values, plan)
        }
    points = {}
    for value in values:
        candidates = _with_option(setup, model, {option: value}, info)
        # The option's own type has now said what a value typed as text means.
        points[getattr(candidates.models[model], option)] = (plan, candidates)
    return points


def _with_option(
    setup: Setup, model: str, setting: dict[str, Any], info: tuple[Feature, ...]
) -> Candidates:
    by_model = setup.options.options
    options = replace(
        setup.options, options={**by_model, model: {**by_model.get(model, {}), **setting}}
    )
    return Request.of(options).candidates(setup.problem, options, info)


def _sizes(values: Sequence[Any], plan: CVPlan) -> list[int]:
    most = min(len(split.train) for split in plan.splits)
    given = pd.to_numeric(pd.Series(values if len(values) else _USUAL_SHARES), errors="coerce")
    require(
        ((given > 0) & (given <= most)).all(),
        f"rows must be shares of at most 1, or counts up to {most:,}.",
    )
    counts = (round(each * most if each <= 1 else each) for each in given)
    return sorted({min(max(count, _FEWEST_TRAINING_ROWS), most) for count in counts})
