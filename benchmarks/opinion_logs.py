"""How well `learn opinions`, with default options, settles and fits each kind of log.

`python -m benchmarks.opinion_logs 1 mutual` fits one log of each kind with "mutual" in its name.
"""

import sys
from dataclasses import replace
from functools import partial

import networkx
import numpy as np
import pandas as pd

import rowkin
from benchmarks.measuring import row
from benchmarks.opinion_worlds import World

TRUTH = {"acceptance": 0.5, "contrast": 1.3, "attraction": 0.08, "repulsion": 0.05}
POPULATIONS = (100, 100, 200, 60)
FIRST_SEED = 100
TOLERANCES = pd.Series({"attraction": 0.02, "acceptance": 0.05})


def independent(seed, actors, **kind):
    """From a simulator that shares no code with rowkin's, and has other actions."""
    world = replace(World(**TRUTH, actors=actors, attempts=4, meeting="thresholds"), **kind)
    tables = world.log(np.random.default_rng(seed))
    return tables, {"mutual": world.mutual, "logs_all": world.meeting != "thresholds"}


def simulated(seed, actors, *, in_network=False, **kind):
    network = {"edges": networkx.watts_strogatz_graph(actors, 8, 0.2, seed)} if in_network else {}
    run = rowkin.simulate("opinions", **TRUTH, **kind, **network, actors=actors, seed=seed)
    tables = {name: run.tables[name] for name in ("interactions", "actions", "survey")}
    mutual, logged = run.settings["mutual"], run.settings["logged"]
    return tables | network, {"mutual": mutual, "logs_all": logged == "all"}


KINDS = {
    "Every meeting logged": partial(independent, meeting="all"),
    "Mutual moves, at the step's end": partial(independent, mutual=True),
    "Mutual moves, in turn": partial(simulated, mutual=True),
    "A network": partial(simulated, in_network=True),
    "Four waves, 7 points, 10% gaps": partial(simulated, waves=4, levels=7, gaps=0.1),
    "Every meeting logged, 13 waves": partial(independent, meeting="all", waves=1),
    "Every meeting logged, four waves of 7 points": partial(
        simulated, logged="all", waves=4, levels=7, gaps=0.1
    ),
    "All together: 11 waves, noise 0.05": partial(
        simulated, logged="all", mutual=True, in_network=True, waves=11, noise=0.05
    ),
}


def measure(make, seed, actors):
    tables, kind = make(seed, actors)
    fit = rowkin.learn("opinions", tables.pop("interactions"), **tables)
    estimates = pd.DataFrame(fit.parameters.values(), index=list(fit.parameters))
    truth = pd.Series(TRUTH)
    errors = (estimates["value"] - truth).abs()
    is_missed = errors[TOLERANCES.index] > TOLERANCES
    is_covered = truth.between(estimates["low"], estimates["high"])
    return {
        **errors,
        "missed": is_missed.any(),
        "unowned": (is_missed & (estimates["determined"] & ~is_covered)[is_missed.index]).any(),
        "settled": all(getattr(fit.figures["log"], name) == kind[name] for name in kind),
        "covered": is_covered.mean(),
        "determined": estimates["determined"].mean(),
    }


def report(title, make, count):
    sizes = np.resize(POPULATIONS, count).tolist()
    runs = pd.DataFrame([measure(make, FIRST_SEED + n, size) for n, size in enumerate(sizes)])
    mean, worst = runs.mean(), runs.max()
    row(
        title,
        f"kind settled in {runs['settled'].sum()} of {count}; worst error of attraction "
        f"{worst['attraction']:.3f}, of acceptance {worst['acceptance']:.3f}; "
        f"{runs['missed'].sum()} beyond tolerance, {runs['unowned'].sum()} of them determined and "
        "outside their interval; intervals cover "
        f"{mean['covered']:.0%}; {mean['determined']:.0%} determined",
    )


if __name__ == "__main__":
    count, *words = sys.argv[1:] or [len(POPULATIONS)]
    for title, make in KINDS.items():
        if all(word.lower() in title.lower() for word in words):
            report(title, make, int(count))
