"""Scores and observed risks, where censoring depends on the inputs.

The truth is that of many rows, censored alike at about the same rate.
`python -m benchmarks.honesty.censoring` sets each coverage beside that under Kaplan-Meier weights.
"""

from functools import cache, partial

import numpy as np

from benchmarks.honesty import Setting
from benchmarks.honesty.scores import inputs
from benchmarks.honesty.survival import INPUTS, fit_times, latent
from benchmarks.measuring import row
from rowkin.diagnostics.censoring import dependent_censoring
from rowkin.families.incidence import EventTimes
from rowkin.outcome import OutOfFold
from rowkin.scoring.metrics import score
from rowkin.tasks.survival_report import observed_risk

ROWS = 1_000
TRUTH_ROWS = 100_000
HORIZON = 4
SCORES = ("c_index", "auc", "brier", "calibration_slope")

# Each takes the table, and an exponential draw for each row.
CENSORINGS = {
    "independent": lambda table, draw: 6 * draw,
    "sooner at high risk": lambda table, draw: 6 * draw / np.exp(0.8 * latent(table, 1)),
    "sooner at low risk": lambda table, draw: 6 * draw * np.exp(0.7 * table["a"]),
    "fixed by a date of entry": lambda table, draw: np.clip(5 + 2.5 * table["c"], 0.1, None),
}


def cohort(random, n_rows, censoring, *, is_hard=False, is_even=False):
    """A hard one also has late entry and a competing cause."""
    table = inputs(random, n_rows)
    end = np.array(CENSORINGS[censoring](table, random.exponential(size=n_rows)))
    event = 6 * (random.exponential(size=n_rows) / np.exp(latent(table, 1.3))) ** 0.8
    entry = random.uniform(-2, 2, n_rows).clip(0) * is_hard
    times = [entry + (random.permutation(end) if is_even else end), event]
    if is_hard:
        times.append(random.exponential(15, n_rows))
    table = table.assign(y=np.argmin(times, axis=0), time=np.min(times, axis=0), entry=entry)
    return table[table["time"] > entry]


def estimates(model, table, *, is_naive):
    """What `evaluate` reports of a model that is held fixed, and whether it changed the weights."""
    rows = np.arange(len(table))
    times = {name: table[name].to_numpy() for name in ("time", "entry")}
    predicted = OutOfFold(
        rows=rows,
        outcome=EventTimes.of(table["y"].to_numpy(), **times),
        linear_predictor=model.predict_link(table[INPUTS]),
        fold=0 * rows,
        threshold=np.full(len(rows), 0.5),
    )
    found = None
    if not is_naive:
        found = dependent_censoring(model.task_, predicted, model.encoder_, table, rows)
    predicted = found.applied(predicted) if found else predicted
    scores = score(model.task_, [predicted])
    named = {"observed risk": observed_risk(predicted.outcome, HORIZON)}
    return named | {name: scores[name] for name in SCORES}, found is not None


@cache
def model_and_truth(censoring, is_hard):
    random = np.random.default_rng(0)
    model = fit_times(cohort(random, 2_000, "independent", is_hard=is_hard))
    many = cohort(random, TRUTH_ROWS, censoring, is_hard=is_hard, is_even=True)
    return model, estimates(model, many, is_naive=True)[0]


def coverage(random, censoring, is_hard=False, *, is_naive=False):
    model, truth = model_and_truth(censoring, is_hard)
    table = cohort(random, ROWS, censoring, is_hard=is_hard)
    found, _ = estimates(model, table, is_naive=is_naive)
    return {name: each.low <= truth[name].value <= each.high for name, each in found.items()}


def alarms(random, censoring):
    model, _ = model_and_truth(censoring, False)
    _, is_found = estimates(model, cohort(random, ROWS, censoring), is_naive=False)
    return {"censoring goes with the risk": is_found}


DESIGNS = {
    "sooner at high risk": ("sooner at high risk", False),
    "sooner at low risk": ("sooner at low risk", False),
    "sooner at high risk, with late entry and two causes": ("sooner at high risk", True),
    "fixed by a date of entry": ("fixed by a date of entry", False),
}
SETTINGS = [
    *(
        Setting(f"Censored {name}", "coverage", partial(coverage, censoring=kind, is_hard=is_hard))
        for name, (kind, is_hard) in DESIGNS.items()
    ),
    Setting("Independent censoring", "false alarms", partial(alarms, censoring="independent")),
]

if __name__ == "__main__":
    for name, (kind, is_hard) in DESIGNS.items():
        run = partial(coverage, censoring=kind, is_hard=is_hard)
        before, after = (
            Setting(name, "coverage", partial(run, is_naive=is_naive)).shares(200)
            for is_naive in (True, False)
        )
        for claim in before:
            row(f"{name}: {claim}", f"{before[claim][0]:.1%}", f"{after[claim][0]:.1%}")
    row("Independent censoring is found dependent", f"{SETTINGS[-1].shares(200)}")
