"""How well `learn opinions` recovers the truth, on the shared traces and on fresh ones."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import rowkin
from benchmarks.data import shared
from benchmarks.measuring import command, row, timed

NAMES = ("acceptance", "contrast", "attraction", "repulsion")


def measured(tables, truth, **options):
    found = rowkin.learn(
        "opinions", tables["interactions"], truth=tables["truth_opinions"], **options
    )
    estimates = [found.parameters[name] for name in NAMES]
    return {
        "opinions": found.figures["truth"]["mean_error"],
        "thresholds": np.mean(
            [abs(each.value - true) for each, true in zip(estimates[:2], truth, strict=False)]
        ),
        "f1": f1_score(tables["truth_signs"]["sign"], found.tables["signs"]["sign"]),
        "covered": np.mean(
            [each.low <= true <= each.high for each, true in zip(estimates, truth, strict=True)]
        ),
        "determined": np.mean([each.determined for each in estimates]),
        "wrong": sum(
            each.determined and abs(each.value - true) > 0.15
            for each, true in zip(estimates, truth, strict=True)
        ),
    }


def report(title, runs):
    mean = pd.DataFrame(runs).mean()
    errors = (
        f"error of first opinions {mean['opinions']:.3f}, of thresholds {mean['thresholds']:.3f}; "
        f"sign F1 {mean['f1']:.3f}"
    )
    row(
        title,
        f"{errors}; intervals cover {mean['covered']:.0%}; {mean['determined']:.0%} determined, "
        f"{mean['wrong'] * len(runs):.0f} of them off by over 0.15",
    )


def shared_traces():
    for folder in sorted(shared("opinions/synthetic").iterdir()):
        given = json.loads((folder / "params.json").read_text())
        yield (
            {path.stem: pd.read_csv(path) for path in folder.glob("*.csv")},
            [given[key] for key in ("eps_pos", "eps_neg", "mu_pos", "mu_neg")],
        )


def fresh_traces(count):
    random = np.random.default_rng(7)
    for seed in range(count):
        low = random.uniform(0.2, 1.0)
        truth = [low, random.uniform(low + 0.2, 1.6), *random.uniform(0.05, 0.15, 2)]
        yield (
            rowkin.simulate(
                "opinions",
                **dict(zip(NAMES, truth, strict=True)),
                actors=(30, 30, 100, 30, 30, 100, 30, 300)[seed % 8],
                seed=seed,
            ).tables,
            truth,
        )


def summary(log):
    """What a modeller without a likelihood can match: the events in each step."""
    return np.bincount(log["time"], minlength=10)


def by_simulation(log):
    random = np.random.default_rng(0)
    tried = np.sort(random.uniform(0, 2, (1_000, 2)))
    runs = [
        rowkin.simulate("opinions", acceptance=low, contrast=high, actions=0, seed=seed).tables[
            "interactions"
        ]
        for seed, (low, high) in enumerate(tried)
    ]
    return tried[
        np.argsort([np.sum((summary(run) - summary(log)) ** 2) for run in runs])[:10]
    ].mean(0)


if __name__ == "__main__":
    traces = list(shared_traces())
    report(
        "`learn opinions`, eight shared traces",
        [measured(*each, actions=each[0]["actions"]) for each in traces],
    )
    report("The same without actions", [measured(*each) for each in traces])
    report(
        "The same with actions, by the published EM",
        [measured(*each, actions=each[0]["actions"], method="em") for each in traces],
    )
    seconds, errors = timed(
        lambda: [
            np.abs(by_simulation(tables["interactions"]) - truth[:2]).mean()
            for tables, truth in traces
        ]
    )
    row(
        "Thresholds by matching 1,000 simulations' events a step",
        "",
        f"error {np.mean(errors):.3f}, {seconds / 8:.1f} s",
    )
    report(
        "40 fresh traces of 30 to 300 actors",
        [measured(*each, actions=each[0]["actions"]) for each in fresh_traces(40)],
    )
    with tempfile.TemporaryDirectory() as name:
        rowkin.write(rowkin.simulate("opinions", actors=10_000, steps=10, actions=8), name)
        for title, folder, suffix, repeats in (
            ("a shared trace", shared("opinions/synthetic/balanced_seed1"), "csv", 2),
            ("the Reddit log", shared("opinions/reddit"), "csv.gz", 1),
            ("10,000 actors and a million events", Path(name), "csv", 1),
        ):
            runs = [
                command(
                    "learn",
                    "opinions",
                    folder / f"interactions.{suffix}",
                    "--actions",
                    folder / f"actions.{suffix}",
                    "--out",
                    name,
                )
                for _ in range(repeats)
            ]
            row(
                f"`learn opinions` on {title}, whole command",
                "{:.1f} s, {:.2f} GB".format(*min(runs)),
            )
