"""`premium` on planted large losses and inflation, and on two French portfolios."""

import tempfile

import numpy as np
import pandas as pd

import rowkin
from benchmarks.data import shared
from benchmarks.measuring import command, row

N_POLICIES = 150_000
SEEDS = range(100, 106)
ROLES = {"id": "policy", "amount": "cost", "exposure": "years", "effort": "quick"}


def policies_and_owners(random):
    """Of five columns, at most two matter. A policy has a tenth of a claim a year."""
    policies = pd.DataFrame(
        {
            "policy": np.arange(N_POLICIES),
            "age": random.integers(18, 80, N_POLICIES),
            "sport": random.random(N_POLICIES) < 0.2,
            "region": random.choice(list("abcdefgh"), N_POLICIES),
            "power": random.normal(90, 20, N_POLICIES).round(),
            "year": random.choice([2021, 2022, 2023], N_POLICIES),
            "years": 1.0,
        }
    )
    return policies, policies.loc[policies.index.repeat(random.poisson(0.1, N_POLICIES))]


# For the young and for sports cars: the chance that a claim is large, and then its median size.
DESIGNS = {
    "ten times as often": lambda young, sport: (0.004 * (1 + 9 * young), 60_000),
    "five times the size": lambda young, sport: (0.008, 40_000 * (1 + 4 * young)),
    "in two columns": lambda young, sport: (0.002 * (1 + 5 * young) * (1 + 5 * sport), 60_000),
}


def misses(design, seed, large_losses):
    """Of the segment whose premiums are furthest from its claims; and the dearest's signed miss."""
    random = np.random.default_rng(seed)
    policies, owners = policies_and_owners(random)
    chance, size = DESIGNS[design](owners["age"] < 27, owners["sport"])
    large = size * random.lognormal(0, 0.5, len(owners))
    cost = np.where(random.random(len(owners)) < chance, large, random.gamma(2, 500, len(owners)))
    claims = owners[["policy"]].assign(cost=cost)
    made = rowkin.premium(policies, claims, **ROLES, large_losses=large_losses)
    segment = (policies["age"] < 27) + 2 * policies["sport"] * (design == "in two columns")
    charged = made.predict(policies)["prediction"].groupby(segment).sum()
    errors = charged / np.bincount(segment[owners.index], cost) - 1
    return errors.abs().max(), errors.iloc[-1]


def next_year_over_truth(seed):
    random = np.random.default_rng(seed)
    policies, owners = policies_and_owners(random)
    cost = random.gamma(2, 500, len(owners)) * 1.1 ** (owners["year"] - 2021)
    made = rowkin.premium(policies, owners[["policy"]].assign(cost=cost), **ROLES, time="year")
    return made.predict(policies.assign(year=2024))["prediction"].mean() / (100 * 1.1**3)


def summary(misses):
    return f"median {np.median(misses):.1%}, worst {np.max(misses):.1%}"


for design in DESIGNS:
    worst, signed = np.transpose([misses(design, seed, "credible") for seed in SEEDS])
    flat, _ = misses(design, SEEDS[0], "flat")
    ours = f"{summary(worst)}; the dearest's mean {signed.mean():+.1%}"
    row(f"Large losses {design}: a segment's miss", ours, f"A flat loading: {flat:.0%}")
errors = np.array([next_year_over_truth(seed) for seed in SEEDS]) - 1
row(
    "Next year under inflation of 10%: miss",
    f"{summary(np.abs(errors))}, mean {errors.mean():+.1%}",
)

pg17 = [shared(f"review/pg17_{name}.csv.gz") for name in ("policies", "claims")]
made = rowkin.premium(
    *pg17, id="id_policy", amount="claim_amount", exposure="expo", models="tables,glm,boosted"
)
for name, gain in made.validation.gains.items():
    row(f"pg17: held-out deviance against {name}", f"{gain.map(-1):+.1%}")

french = [shared(f"claims/freMTPL2{name}.csv.gz") for name in ("freq", "sev")]
roles = ["--id", "IDpol", "--amount", "ClaimAmount", "--exposure", "Exposure", "--count", "ClaimNb"]
with tempfile.TemporaryDirectory() as folder:
    seconds, peak = command("premium", *french, *roles, "--out", folder)
row("premium of the French policies, whole command", f"{seconds:.3g} s, {peak:.2g} GB")
