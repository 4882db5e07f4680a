"""How well `learn opinions` recovers the truth, on the shared traces and on fresh ones."""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import rowkin
from benchmarks.data import shared
from benchmarks.measuring import command, row, timed

# Each parameter's name in the shared traces, which follow the paper.
PAPER_NAMES = {
    "acceptance": "eps_pos",
    "contrast": "eps_neg",
    "attraction": "mu_pos",
    "repulsion": "mu_neg",
}
THRESHOLDS = ["acceptance", "contrast"]
LARGE_ERROR = 0.15
POPULATIONS = (30, 30, 100, 30, 30, 100, 30, 300)


class Trace(NamedTuple):
    tables: dict
    truth: pd.Series


def shared_traces():
    for folder in sorted(shared("opinions/synthetic").iterdir()):
        given = json.loads((folder / "params.json").read_text())
        tables = {path.stem: pd.read_csv(path) for path in folder.glob("*.csv")}
        yield Trace(tables, pd.Series({name: given[key] for name, key in PAPER_NAMES.items()}))


def fresh_traces(count):
    random = np.random.default_rng(7)
    for seed in range(count):
        acceptance = random.uniform(0.2, 1.0)
        truth = {
            "acceptance": acceptance,
            "contrast": random.uniform(acceptance + 0.2, 1.6),
            "attraction": random.uniform(0.05, 0.15),
            "repulsion": random.uniform(0.05, 0.15),
        }
        actors = POPULATIONS[seed % len(POPULATIONS)]
        simulation = rowkin.simulate("opinions", **truth, actors=actors, seed=seed)
        yield Trace(simulation.tables, pd.Series(truth))


def measure(trace, with_actions, method):
    tables = trace.tables
    fit = rowkin.learn(
        "opinions",
        tables["interactions"],
        actions=tables["actions"] if with_actions else None,
        truth=tables["truth_opinions"],
        method=method,
    )
    estimates = pd.DataFrame(fit.parameters.values(), index=list(fit.parameters))
    errors = (estimates["value"] - trace.truth).abs()
    return {
        "opinions": fit.figures["truth"]["mean_error"],
        "thresholds": errors[THRESHOLDS].mean(),
        "f1": f1_score(tables["truth_signs"]["sign"], fit.tables["signs"]["sign"]),
        "covered": trace.truth.between(estimates["low"], estimates["high"]).mean(),
        "influence": fit.figures["influence"].found,
        "misfit": bool(fit.check.misfits),
        "determined": estimates["determined"].mean(),
        "wrong": (estimates["determined"] & (errors > LARGE_ERROR)).sum(),
    }


def report_recovery(title, traces, *, with_actions=True, method="trajectory"):
    runs = pd.DataFrame([measure(trace, with_actions, method) for trace in traces])
    mean = runs.mean()
    row(
        title,
        f"error of first opinions {mean['opinions']:.3f}, of thresholds {mean['thresholds']:.3f}; "
        f"sign F1 {mean['f1']:.3f}; intervals cover {mean['covered']:.0%}; "
        f"influence in {mean['influence']:.0%}; the check of fit fails in {mean['misfit']:.0%}; "
        f"{mean['determined']:.0%} determined, {runs['wrong'].sum()} of them off by over "
        f"{LARGE_ERROR}",
    )


def events_by_step(interactions):
    """What a modeller without a likelihood can match."""
    return np.bincount(interactions["time"], minlength=10)


def error_by_simulation(trace):
    """The error of the thresholds, taken as the mean of the ten nearest of 1,000 simulations."""
    observed = events_by_step(trace.tables["interactions"])
    candidates = np.sort(np.random.default_rng(0).uniform(0, 2, (1_000, 2)))
    distances = []
    for seed, (acceptance, contrast) in enumerate(candidates):
        simulation = rowkin.simulate(
            "opinions", acceptance=acceptance, contrast=contrast, actions=0, seed=seed
        )
        simulated = events_by_step(simulation.tables["interactions"])
        distances.append(np.sum((simulated - observed) ** 2))
    nearest = candidates[np.argsort(distances)[:10]]
    return (nearest.mean(axis=0) - trace.truth[THRESHOLDS]).abs().mean()


def report_command(title, folder, *, suffix="csv", repeats=1):
    inputs = [folder / f"interactions.{suffix}", "--actions", folder / f"actions.{suffix}"]
    with tempfile.TemporaryDirectory() as out:
        runs = [command("learn", "opinions", *inputs, "--out", out) for _ in range(repeats)]
    seconds, gigabytes = min(runs)
    row(f"`learn opinions` on {title}, whole command", f"{seconds:.1f} s, {gigabytes:.2f} GB")


if __name__ == "__main__":
    traces = list(shared_traces())
    report_recovery("`learn opinions`, eight shared traces", traces)
    report_recovery("The same without actions", traces, with_actions=False)
    report_recovery("The same with actions, by the published EM", traces, method="em")
    seconds, errors = timed(lambda: [error_by_simulation(trace) for trace in traces])
    row(
        "Thresholds by matching 1,000 simulations' events a step",
        "",
        f"error {np.mean(errors):.3f}, {seconds / len(traces):.1f} s",
    )
    report_recovery("40 fresh traces of 30 to 300 actors", fresh_traces(40))

    report_command("a shared trace", shared("opinions/synthetic/balanced_seed1"), repeats=2)
    report_command("the Reddit log", shared("opinions/reddit"), suffix="csv.gz")
    with tempfile.TemporaryDirectory() as large:
        rowkin.write(rowkin.simulate("opinions", actors=10_000, steps=10, actions=8), large)
        report_command("10,000 actors and a million events", Path(large))
