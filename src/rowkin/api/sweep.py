"""How a model's validation score follows one option, or the number of training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rowkin.api.inputs import set_up
from rowkin.diagnostics.stability import held_out, thinned
from rowkin.errors import require
from rowkin.findings import Finding, worst_first
from rowkin.options.study import FitOptions, Threshold
from rowkin.problem.problem import Problem
from rowkin.runtime.parallel import clustered
from rowkin.scoring.metrics import Scores, loss_name, score
from rowkin.scoring.splits import CVPlan, make_plan
from rowkin.selection.candidates import Candidates, enter
from rowkin.selection.folds import learn_encoder


@dataclass(frozen=True, repr=False)
class Sweep:
    """Validation scores at each value of an option, beside the baseline's."""

    model: str
    option: str
    scores: dict[Any, Scores]
    baseline: Scores
    problem: Problem
    procedure: FitOptions

    @property
    def findings(self) -> tuple[Finding, ...]:
        return worst_first(self.problem.findings)

    @property
    def best(self) -> Any:
        loss = loss_name(self.problem.family)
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
            "seed": self.procedure.seed,
            "findings": [finding.summary() for finding in self.findings],
        }


@clustered
def sweep(
    table: Any, target: str, *, model: str, option: str, values: Sequence[Any] = (), **options: Any
) -> Sweep:
    """Score a model on validation rows at each value of one option.

    A large table's test rows, as `fit` draws them under the same seed, are never looked at.

    Parameters
    ----------
    model
        A model's name.
    option
        One of its options, or "rows" for the size of the training set.
    values
        The values to try. For "rows", counts or shares of at most 1; by default a doubling series.
    **options
        Those of `fit`.
    """
    require(model not in ("baseline", "blend", "collective"), f"{model} has nothing to sweep.")
    require(len(values) or option == "rows", f"Give the values of {option} to try.")
    problem, procedure = set_up(table, target, options)
    require(
        not Threshold.parse(procedure.threshold).is_recall,
        "A sweep takes a fixed threshold, not a recall.",
    )
    info = learn_encoder(problem, procedure, slice(None)).info
    plan = make_plan(
        problem.outcome, problem.family, procedure.seed, problem.time, len(problem.schema.columns)
    )
    plan = plan.tests_only(plan.validation)
    points: dict[Any, tuple[CVPlan, Candidates]] = {}
    for value in _sizes(values, plan) if option == "rows" else values:
        own = {**procedure.options.get(model, {}), **({} if option == "rows" else {option: value})}
        candidates = enter(replace(procedure, models=[model], options={model: own}), problem, info)
        if option == "rows":
            points[value] = thinned(plan, value, problem, procedure.seed), candidates
        else:
            points[getattr(candidates.models[model], option)] = plan, candidates
    scores = {}
    for value, (each, candidates) in points.items():
        by_model = held_out(problem, procedure, each, candidates.models, f"{option} = {value}")
        scores[value] = score(problem.family, by_model[model])
    return Sweep(
        model, option, scores, score(problem.family, by_model["baseline"]), problem, procedure
    )


def _sizes(values: Sequence[Any], plan: CVPlan) -> list[int]:
    most = min(len(split.train) for split in plan.splits)
    given = pd.to_numeric(
        pd.Series(values if len(values) else 0.5 ** np.arange(5)), errors="coerce"
    )
    require(
        ((given > 0) & (given <= most)).all(),
        f"rows must be shares of at most 1, or counts up to {most:,}.",
    )
    return sorted({min(max(round(each * most if each <= 1 else each), 5), most) for each in given})
