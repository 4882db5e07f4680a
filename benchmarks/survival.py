"""Times to an event, against scikit-survival, on the tables of the SurvSet package.

python -m benchmarks.survival [peers] [TABLE...]

The peers are copyleft and want an older pandas, so `peers` is run first, in an environment that has
scikit-survival and SurvSet. It keeps the tables and its predictions in a cache. Both sides are then
scored by the plain code below.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import command, race, row

CACHE = Path(
    os.environ.get("ROWKIN_SURVIVAL_CACHE", Path(tempfile.gettempdir(), "rowkin-survival"))
)

# The last group serves to try designs on, so only the first two are reported.
FIRST_SIX = ("GBSG2", "TRACE", "rott2", "nwtco", "Dialysis", "support2")
FURTHER = ("veteran", "pbc", "actg", "scania", "Aids2", "divorce", "dataDIVAT3", "Framingham")
DEVELOPMENT = (
    *("colon", "whas500", "grace", "LeukSurv", "cost", "prostate", "uis", "follic"),
    *("UnempDur", "smarto", "dataDIVAT1"),
)
# These are known only after the start, or are another model's predictions.
LEAKS = ("sfdm2", "surv2m", "surv6m", "dnr", "los")
LEARNING_SHARE = 0.7
RACED_FROM = 4_000


def fetch(name):
    from SurvSet.data import SurvLoader

    table = SurvLoader().load_dataset(name)["df"].drop(columns="pid")
    table = table.drop(columns=[each for each in table if each[4:] in LEAKS])
    table = table[table["time"] > 0].sample(frac=1, random_state=0)
    levels = {each: "is " + table[each].astype(str) for each in table if each.startswith("fac_")}
    table.assign(**levels).to_csv(CACHE / f"{name}.csv", index=False)


def parts(name):
    """The rows to learn from, the rest, and the quartiles of the first part's event times."""
    table = pd.read_csv(CACHE / f"{name}.csv")
    # The peers know no competing causes, so any other counts as censored.
    table["event"] = (table["event"] == 1).astype(int)
    n_learned = int(LEARNING_SHARE * len(table))
    learned, hidden = table[:n_learned], table[n_learned:]
    return (
        learned,
        hidden,
        np.unique(learned.query("event == 1")["time"].quantile([0.25, 0.5, 0.75])),
    )


def run_peers(name):
    from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    learned, hidden, horizons = parts(name)
    inputs = pd.get_dummies(
        pd.concat([learned, hidden]).drop(columns=["event", "time"]), dtype=float
    )
    inputs = inputs.fillna(inputs[: len(learned)].median())
    inputs = (inputs - inputs.mean()) / inputs.std().replace(0, 1)
    train, test = np.split(inputs.to_numpy(), [len(learned)])
    y = Surv.from_arrays(learned["event"] == 1, learned["time"])
    peers = {
        "Cox": CoxPHSurvivalAnalysis(alpha=1),
        "forest": RandomSurvivalForest(100, min_samples_leaf=15, random_state=0),
        "boosting": GradientBoostingSurvivalAnalysis(random_state=0),
    }
    for peer, model in peers.items():
        began = time.process_time()
        model.fit(train, y)
        seconds = time.process_time() - began
        risks = [1 - curve(horizons) for curve in model.predict_survival_function(test)]
        np.savez(CACHE / f"{name}.{peer}", rank=model.predict(test), risks=risks, seconds=seconds)


def c_index(hidden, rank):
    time, is_event = hidden["time"].to_numpy(), hidden["event"].to_numpy() == 1
    own = time[is_event, None]
    outlives = (time > own) | ((time == own) & ~is_event)
    return np.mean((np.sign(rank[is_event, None] - rank)[outlives] + 1) / 2)


def brier(hidden, risks, horizons):
    """The mean over the horizons, weighted by the Kaplan-Meier chance of being uncensored."""
    time, is_event = hidden["time"].to_numpy(), hidden["event"].to_numpy() == 1
    exits, n_exits = np.unique(time[~is_event], return_counts=True)
    n_at_risk = (time > exits[:, None]).sum(axis=1) + n_exits
    uncensored = np.append(1, np.cumprod(1 - n_exits / n_at_risk))
    by_horizon = []
    for horizon, risk in zip(horizons, risks.T, strict=True):
        is_case, is_control = is_event & (time <= horizon), time > horizon
        of_cases = (1 - risk[is_case]) ** 2 / uncensored[np.searchsorted(exits, time[is_case])]
        of_controls = risk[is_control] ** 2 / uncensored[np.searchsorted(exits, horizon, "right")]
        by_horizon.append((of_cases.sum() + of_controls.sum()) / len(time))
    return np.mean(by_horizon)


def best_of_peers(name):
    """The best C and the best Brier score, each picked in hindsight."""
    _, hidden, horizons = parts(name)
    saved = [np.load(CACHE / f"{name}.{peer}.npz") for peer in ("Cox", "forest", "boosting")]
    return (
        max(c_index(hidden, each["rank"]) for each in saved),
        min(brier(hidden, each["risks"], horizons) for each in saved),
    )


def default_fit(name):
    import rowkin

    learned, hidden, horizons = parts(name)
    # The first horizon is that of the prediction, by which rows are ranked. As by default, it is
    # the latest.
    study = rowkin.fit(learned, "event", follow_up="time", horizon=horizons[::-1].tolist(), jobs=1)
    predicted = study.predict(hidden)
    risks = predicted[[f"risk_{each}" for each in horizons.tolist()]].to_numpy()
    return c_index(hidden, predicted["prediction"].to_numpy()), brier(hidden, risks, horizons)


def race_boosting(name):
    from rowkin.models import BoostedRegressor

    learned = parts(name)[0]
    if len(learned) >= RACED_FROM:
        inputs, y = learned.drop(columns=["event", "time"]), learned[["event", "time"]]
        seconds = []
        for _ in range(2):
            began = time.process_time()
            BoostedRegressor(n_jobs=1).fit(inputs, y)
            seconds.append(time.process_time() - began)
        theirs = float(np.load(CACHE / f"{name}.boosting.npz")["seconds"])
        race(f"{name}, {len(learned):,} rows: boosting", min(seconds), "scikit-survival", theirs)


def compare(title, names):
    scores = []
    for name in names:
        scores.append([*default_fit(name), *best_of_peers(name)])
        row(
            f"{name}: C, Brier",
            *("{:.3f}, {:.4f}".format(*each) for each in np.reshape(scores[-1], (2, 2))),
        )
        race_boosting(name)
    means = np.mean(scores, axis=0).reshape(2, 2)
    row(f"Mean of {title}: C, Brier", *("{:.4f}, {:.4f}".format(*each) for each in means))


def rotterdam_to_gbsg():
    import rowkin
    from examples.rotterdam import cohorts

    rotterdam, gbsg = cohorts()
    study = rowkin.fit(rotterdam, "event", follow_up="years", horizon=5, jobs=1)
    row("Rotterdam to GBSG: C", f"{rowkin.evaluate(study, gbsg).scores['c_index']}")


def million_rows():
    """The same rows as a time to an event, and as a count whose exposure is that time."""
    from rowkin.data.examples import cohort
    from rowkin.data.output import write_table

    patients = cohort(1_000_000).dropna().drop(columns="patient_id").query("years > 0")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cohort.csv")
        write_table(patients.assign(status=(patients["status"] == "relapse").astype(int)), path)
        question = ("fit", path, "--target", "status", "--out", Path(folder, "study"))
        costs = [command(*question, role, "years") for role in ("--follow-up", "--exposure")]
    ours, of_counts = ("{:.0f} s, {:.2f} GB".format(*each) for each in costs)
    row("A million rows", ours, f"as counts: {of_counts}", f"{costs[0][0] / costs[1][0]:.2f}")


def main(*arguments):
    if arguments[:1] == ("peers",):
        CACHE.mkdir(exist_ok=True)
        for name in arguments[1:] or (*FIRST_SIX, *FURTHER):
            fetch(name)
            run_peers(name)
    elif arguments:
        compare("these", arguments)
    elif CACHE.exists():
        compare("the first six", FIRST_SIX)
        compare("the further tables", FURTHER)
        rotterdam_to_gbsg()
        million_rows()
    else:
        row("Times to an event", "skipped: run `python -m benchmarks.survival peers` first")


if __name__ == "__main__":
    main(*sys.argv[1:])
