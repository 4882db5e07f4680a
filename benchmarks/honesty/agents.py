"""The test of influence on logs that have none, and the checks of fit on right models.

A fit of opinions takes seconds, so here the test is given a rule and the actions' positions. The
group `influence` puts it through the whole of `learn`.
"""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

import rowkin
from benchmarks.honesty import Setting
from benchmarks.opinion_worlds import POSITIONS, WITHOUT_INFLUENCE, World
from rowkin.dynamics import AgentModel, Parameter
from rowkin.dynamics.opinions.influence import Meetings, Rule, assess_influence
from rowkin.dynamics.opinions.readings import Choices, Readings


def assess(world, tables, rule=None):
    """The test of a world's tables, by default of a strong influence at the world's thresholds."""
    columns = tables["interactions"][["time", "source", "target"]].to_numpy().T
    meetings = Meetings(*columns, weight=np.ones(columns.shape[1]))
    midpoint = (world.acceptance + world.contrast) / 2
    rule = rule or Rule(midpoint, midpoint, attraction=0.1, repulsion=0.1)
    return assess_influence(meetings, read(world, tables), rule, is_read_at_start=world.waves > 0)


def read(world, tables):
    shape = (world.steps + 1, world.actors)
    readings = Readings(np.zeros(shape), np.zeros(shape))
    if world.waves:
        survey = tables["survey"]
        readings.opinions[survey["time"], survey["actor"]] = survey["opinion"]
        readings.precision[survey["time"], survey["actor"]] = 100
        return readings
    actions = tables["actions"]
    counts = np.zeros((*shape, len(POSITIONS)))
    counts[actions["time"], actions["actor"], actions["action"]] = actions["count"]
    choices = Choices(POSITIONS, 0.2, np.ones(len(POSITIONS)), world.actions)
    for time, at_time in enumerate(counts):
        readings.opinions[time], readings.precision[time] = choices.read(at_time)
    return readings


def claims_influence(world, random):
    world = replace(
        world,
        meeting=random.choice(["near", "thresholds", "all"]),
        waves=random.choice([0, 0, 3]),
        actors=random.choice([32, 100]),
    )
    return {"influence is found": assess(world, world.log(random)).found}


def any_world(random):
    worlds = list(WITHOUT_INFLUENCE.values())
    return claims_influence(worlds[random.integers(len(worlds))], random)


def share_of_a_true_rule(random):
    world = World(meeting="thresholds", attraction=0.1, repulsion=0.1)
    share = assess(world, world.log(random)).share
    return {"the share of the pull": share.low <= 1 <= share.high}


class Adoption(AgentModel):
    """The model of the manual."""

    def __init__(self, people):
        self.people = people
        self.parameters = {"innovation": Parameter(0.001, 0.1), "imitation": Parameter(0, 0.8)}

    def start(self, values):
        return 0.0

    def step(self, values, adopted, observed):
        return adopted + observed["new"]

    def chance(self, values, adopted):
        return values["innovation"] + values["imitation"] * adopted / self.people

    def log_likelihood(self, values, adopted, observed):
        chance = self.chance(values, adopted)
        resisting = self.people - adopted - observed["new"]
        return observed["new"] * jnp.log(chance) + resisting * jnp.log1p(-chance)

    def sample(self, values, adopted, observed, key):
        chance = self.chance(values, adopted)
        return {"new": jax.random.binomial(key, self.people - adopted, chance)}


ADOPTION = Adoption(1_000)


def adoption(random, campaign=0.0):
    """A campaign adds to the chance of adopting in two of the steps."""
    values = {"innovation": random.uniform(0.01, 0.03), "imitation": random.uniform(0.2, 0.5)}
    new = np.zeros(15)
    for step in range(len(new)):
        chance = ADOPTION.chance(values, new.sum()) + campaign * (step in (3, 4))
        new[step] = random.binomial(ADOPTION.people - int(new.sum()), chance)
    return rowkin.learn(ADOPTION, {"new": new}, restarts=2, jobs=1)


def housing(random, **unknown):
    """`unknown` are settings of the simulation that the fit is not told of."""
    tables = rowkin.simulate("housing", seed=int(random.integers(2**30)), **unknown).tables
    return rowkin.learn("housing", tables["observed"], jobs=1)


def schelling(random, **unknown):
    settings = {
        "threshold": random.uniform(0.3, 0.7),
        "judged": str(random.choice(["step", "turn"])),
        "seed": int(random.integers(2**30)),
    }
    tables = rowkin.simulate("schelling", size=30, steps=10, **settings | unknown).tables
    return rowkin.learn("schelling", tables["grids"], jobs=1)


def fails_check(learn, random):
    return {"the check of fit fails": bool(learn(random).check.misfits)}


SETTINGS = [
    *(
        Setting(f"Opinions with {name}", "false alarms", partial(claims_influence, world))
        for name, world in WITHOUT_INFLUENCE.items()
    ),
    Setting("Opinions with no influence, of any kind", "false alarms", any_world, is_quick=True),
    Setting("Opinions under a known rule", "bound", share_of_a_true_rule),
    Setting("A user's model of adoption", "false alarms", partial(fails_check, adoption)),
    Setting("A housing market", "false alarms", partial(fails_check, housing)),
    Setting("Schelling's grid", "false alarms", partial(fails_check, schelling)),
]
