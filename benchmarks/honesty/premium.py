"""What `premium` says of its rivals, of large losses and of each peril."""

from functools import partial

import numpy as np
import pandas as pd

import rowkin
from benchmarks.honesty import Setting

N_POLICIES = 6_000
FREQUENCY = 0.5
USUAL_CLAIM = 1_000
LARGE_CLAIM = 30_000
ROLES = {"id": "policy", "amount": "cost", "exposure": "years", "effort": "quick", "jobs": 1}


def book(
    random: np.random.Generator, large_if_young: float, spread: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Only the chance of a large claim can differ, and only for the young. Else it is 1%."""
    policies = pd.DataFrame(
        {
            "policy": np.arange(N_POLICIES),
            "driver": random.choice(["old", "young"], N_POLICIES, p=[0.75, 0.25]),
            "region": random.choice(list("abcdef"), N_POLICIES),
            "power": random.normal(90, 20, N_POLICIES).round(1),
            "years": 1.0,
        }
    )
    owners = policies.loc[policies.index.repeat(random.poisson(FREQUENCY, N_POLICIES))]
    is_large = random.random(len(owners)) < np.where(
        owners["driver"] == "young", large_if_young, 0.01
    )
    large = LARGE_CLAIM * random.lognormal(-(spread**2) / 2, spread, len(owners))
    cost = np.where(is_large, large, random.gamma(2, USUAL_CLAIM / 2, len(owners)))
    peril = random.choice(["fire", "theft"], len(owners))
    return policies, owners[["policy"]].assign(cost=cost, peril=peril)


def mean_claim(chance_of_large: float) -> float:
    return USUAL_CLAIM + chance_of_large * (LARGE_CLAIM - USUAL_CLAIM)


def alarms(random: np.random.Generator, spread: float) -> dict[str, bool]:
    made = rowkin.premium(*book(random, 0.01, spread), **ROLES)
    validation = made.validation
    return {
        "a table of large losses": bool(made.large.predictor.tables),
        "better than a flat rate": made.gain.low > 0,
        "the same, with claims limited": validation.limited_gains["baseline"].low > 0,
        "ranks the risks": made.scores["gini"].low > 0,
    }


def large_losses_cover(random: np.random.Generator) -> dict[str, bool]:
    policies, claims = book(random, 0.05, 0.5)
    made = rowkin.premium(policies, claims, **ROLES, cap=5_000)
    if "driver" not in made.large.tables:
        return {}
    young = made.tariff.tables["driver"].set_index("driver").loc["young"]
    return {"young": young["low"] <= mean_claim(0.05) / mean_claim(0.01) <= young["high"]}


def perils_cover(random: np.random.Generator) -> dict[str, bool]:
    """No risk differs, so a peril's true cost is half of the whole."""
    made = rowkin.premium(*book(random, 0.01, 0.5), **ROLES, peril="peril")
    policies, claims = book(random, 0.01, 0.5)
    later = rowkin.evaluate(made, policies, claims=claims, all_rows=True).by_peril
    fire = later.loc["fire"]
    truth = N_POLICIES * FREQUENCY * mean_claim(0.01) / 2 / fire["expected"]
    level = fire["actual over expected"]
    return {
        "actual over expected": level.low <= truth <= level.high,
        "Gini": fire["gini"].low <= 0 <= fire["gini"].high,
    }


def low_risk_alarms(random: np.random.Generator) -> dict[str, bool]:
    """A garage leaves a tenth of the thefts, where the others' rate would give about sixty."""
    policies = pd.DataFrame({"policy": range(600), "garage": random.random(600) < 0.5, "years": 1})
    counts = random.poisson(np.where(policies["garage"], 0.02, 0.2))
    claims = policies.loc[policies.index.repeat(counts), ["policy"]]
    claims = claims.assign(cost=random.gamma(2, USUAL_CLAIM / 2, len(claims)), peril="theft")
    made = rowkin.premium(policies, claims, **ROLES, peril="peril")
    return {"taken for the lack of a cover": made.perils["theft"].cover is not None}


SETTINGS = [
    Setting("Premium of like risks", "false alarms", partial(alarms, spread=0.5)),
    Setting("Premium of like risks, heavy tail", "false alarms", partial(alarms, spread=1.5)),
    Setting("Premium, a low risk", "false alarms", low_risk_alarms),
    Setting("Premium, a factor of large losses", "coverage", large_losses_cover),
    Setting("A later year of one peril", "coverage", perils_cover),
]
