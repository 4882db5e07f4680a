"""How often `learn opinions` claims influence, and how often a check of fit finds a wrong model.

The group `opinions` has the logs that follow the default model.
"""

from dataclasses import replace
from functools import partial

import numpy as np

import rowkin
from benchmarks.honesty.agents import adoption, housing, schelling
from benchmarks.measuring import row
from benchmarks.opinion_worlds import WITHOUT_INFLUENCE, World, random_walks, several_broadcasters

# Each world without influence is logged once in each of these ways.
WAYS = ({}, {"meeting": "thresholds"}, {"meeting": "all"}, {"waves": 2})
INFLUENTIAL = World(meeting="thresholds", attraction=0.08, repulsion=0.05)
WITH_INFLUENCE = {
    "every meeting logged": replace(INFLUENTIAL, meeting="all"),
    "both parties moving": replace(INFLUENTIAL, mutual=True),
    "a network that the fit is not told of": replace(INFLUENTIAL, neighbours=8),
    "seven survey waves": replace(INFLUENTIAL, waves=2),
    "random walks besides": replace(INFLUENTIAL, motion=random_walks),
    "broadcasters besides": replace(INFLUENTIAL, motion=several_broadcasters),
}
WRONG_MODELS = {
    "Adoption with a campaign that the model lacks": partial(adoption, campaign=0.15),
    "Housing with twice the bargaining": partial(housing, bargaining=0.2),
    "Housing with 30% fewer buyers": partial(housing, buyers=350),
    "Schelling with twice the radius": partial(schelling, radius=2),
}


def learn(world, *seed):
    tables = world.log(np.random.default_rng([*seed, 22]))
    return rowkin.learn("opinions", tables.pop("interactions"), **tables, restarts=2)


def report(title, fits):
    n_found = sum(fit.figures["influence"].found for fit in fits)
    n_misfits = sum(bool(fit.check.misfits) for fit in fits)
    row(title, f"influence in {n_found} of {len(fits)}; the check of fit fails in {n_misfits}")


if __name__ == "__main__":
    for kind, (name, world) in enumerate(WITHOUT_INFLUENCE.items()):
        fits = [
            learn(replace(world, actors=32, **way), kind, index) for index, way in enumerate(WAYS)
        ]
        report(f"No influence, and {name}", fits)
    for kind, (name, world) in enumerate(WITH_INFLUENCE.items()):
        report(f"Influence, with {name}", [learn(world, kind, 100 + index) for index in range(2)])
    for name, fit in WRONG_MODELS.items():
        checks = [fit(np.random.default_rng([index, 5])).check for index in range(8)]
        row(name, f"the check of fit fails in {sum(bool(each.misfits) for each in checks)} of 8")
