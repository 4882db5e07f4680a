"""False alarms of the gain under drift, of the finding of wild cells, and of the refit's check."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.honesty import Setting
from rowkin.api.inputs import set_up
from rowkin.checks.wild_cells import wild_inputs, with_wild_cells_capped
from rowkin.data.files import read_table
from rowkin.options.study import BASELINE
from rowkin.options.task import TaskSpec
from rowkin.problem.problem import build_problem
from rowkin.scoring.metrics import loss_saved
from rowkin.selection.choice import compare
from rowkin.selection.cross_validation import cross_validate, plan_for
from rowkin.selection.folds import learn_encoder
from rowkin.selection.refit import refit

_COLUMNS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "lognormal": lambda random, shape: random.lognormal(0, 1.5, shape),
    "Pareto": lambda random, shape: random.pareto(1.5, shape),
    "sparse": lambda random, shape: random.lognormal(size=shape) * (random.random(shape) < 0.2),
}


def _target(random, kind, linear_predictor):
    """The target, and the options that state its task."""
    if kind == "classes":
        return random.logistic(size=len(linear_predictor)) < linear_predictor - 0.5, {}
    if kind == "counts":
        return random.poisson(np.exp(linear_predictor / 2)), {"task": "count"}
    return random.normal(linear_predictor), {}


def _claims(table, options):
    """The steps of `fit` that make the verdict and the refit, without its diagnostics."""
    setup = set_up(table, "y", {"jobs": 1, **options})
    problem = setup.problem
    encoder = learn_encoder(problem, setup.options)
    candidates = setup.request.candidates(problem, setup.options, encoder.info)
    predictions = cross_validate(
        problem, setup.options, plan_for(problem, setup.options), candidates, stage=None
    )
    comparison = compare(predictions)
    gain = loss_saved(problem.task, comparison.procedure, comparison.by_model[BASELINE])
    findings = refit(predictions, comparison.choice, encoder, 1).findings
    return {"gain": gain.low > 0, "refit disagrees": bool(findings)}


def _drifting(kind, drift, n_rows, random):
    share = np.linspace(0, 1, n_rows)
    level = {
        "a line": 1 - 2 * share,
        "a jump": 1.5 * (share > random.uniform(0.3, 0.9)),
        "a random walk": np.cumsum(random.normal(0, 1.5 / n_rows**0.5, n_rows)),
    }[drift]
    table = pd.DataFrame(random.normal(size=(n_rows, 2)), columns=["a", "b"])
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.round(share * 1_000), "D")
    table["y"], options = _target(random, kind, level)
    return _claims(table, {"time": "day", "models": "glm,tables,blend", **options})


def _sound_refit(kind, random):
    table = pd.DataFrame(random.normal(size=(800, 3)), columns=["a", "b", "c"])
    table["y"], options = _target(random, kind, random.choice([0.1, 1]) * table["a"].to_numpy())
    return {"refit disagrees": _claims(table, {"models": "glm", **options})["refit disagrees"]}


def _long_tails(shape, n_rows, random):
    table = pd.DataFrame(_COLUMNS[shape](random, (n_rows, 5)), columns=[*"abcd", "y"])
    problem = build_problem(read_table(table), TaskSpec(target="y", task="regression"))
    problem = with_wild_cells_capped(problem)
    findings = [*problem.findings, *wild_inputs(problem, problem.fenced)]
    return {"wild cell": any(each.kind == "wild_cell" for each in findings)}


SETTINGS = [
    *(
        Setting(
            f"{kind} of {n_rows:,} rows that drift by {drift}, with inputs of noise",
            "false alarms",
            partial(_drifting, kind, drift, n_rows),
        )
        for kind, drift, n_rows in (
            ("classes", "a line", 1_500),
            ("counts", "a jump", 600),
            ("amounts", "a random walk", 300),
        )
    ),
    *(
        Setting(f"a sound refit of {kind}", "false alarms", partial(_sound_refit, kind))
        for kind in ("classes", "amounts")
    ),
    *(
        Setting(
            f"five {shape} columns of {n_rows:,} rows",
            "false alarms",
            partial(_long_tails, shape, n_rows),
            is_quick=n_rows < 100,
        )
        for shape in _COLUMNS
        for n_rows in (80, 2_000)
    ),
]
