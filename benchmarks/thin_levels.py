"""Thin levels beside Bühlmann-Straub and LightGBM, and a trend beside the planted one."""

import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from benchmarks.data import deviance, reference_lightgbm, shared, with_categories
from benchmarks.measuring import row, timed
from benchmarks.postcodes import buhlmann_straub, postcode_policies, signal_caught
from rowkin.models import RatingTables

N_SEEDS = 10
WORLDS = {
    "alone": (["postcode"], {"own": 0.35}),
    "with a parent": (["postcode", "district"], {"own": 0.25, "by_district": 0.25}),
    "with coordinates": (["postcode", "northing", "easting"], {"own": 0.25, "by_map": 0.25}),
}


def signal(n_levels, columns, spreads, seed):
    random = np.random.default_rng([seed, 19])
    policies, effect = postcode_policies(random, n_levels, 100_000, **spreads)
    truth = 0.1 * np.exp(effect)
    claims = random.poisson(truth)
    seconds, model = timed(lambda: RatingTables().fit(policies[columns], claims, exposure=1))
    ours = signal_caught(truth, model.predict(policies[columns]))
    return ours, signal_caught(truth, buhlmann_straub(policies["postcode"], claims)), seconds


for name, (columns, spreads) in WORLDS.items():
    for n_levels in (5_000, 10_000):
        runs = [signal(n_levels, columns, spreads, seed) for seed in range(N_SEEDS)]
        ours, theirs, seconds = np.mean(runs, axis=0)
        row(
            f"Signal caught in {n_levels:,} postcodes, {name}",
            f"{ours:.1%} in {seconds:.1f} s",
            f"Bühlmann-Straub: {theirs:.1%}",
        )


def projection_error(seed):
    """Three years of claims that rise by 10% a year, and the year after."""
    random = np.random.default_rng([seed, 19])
    years = pd.DataFrame({"year": random.integers(2021, 2024, 300_000)})
    claims = random.poisson(0.1 * 1.1 ** (years["year"] - 2021))
    model = RatingTables(time="year").fit(years, claims, exposure=1)
    return model.predict(pd.DataFrame({"year": [2024]}))[0] / (0.1 * 1.1**3) - 1


errors = np.abs([projection_error(seed) for seed in range(2 * N_SEEDS)])
row(
    "Next year's rate, from 33,000 claims",
    f"off by {errors.mean():.1%}, at most {errors.max():.1%}",
)

policies = pd.read_csv(shared("review/pg17_policies.csv.gz"), dtype={"pol_insee_code": "str"})
paid = pd.read_csv(shared("review/pg17_claims.csv.gz")).query("claim_amount > 0")
y = policies["id_policy"].map(paid["id_policy"].value_counts()).fillna(0).to_numpy()
X = with_categories(policies.drop(columns=policies.filter(regex="^id_|^expo$").columns))
within = X.assign(departement=policies["pol_insee_code"].str[:2])
without = X.drop(columns=["pol_insee_code", "vh_model"])
# A few vehicles' weights are wild.
warnings.simplefilter("ignore", UserWarning)
rates = {name: np.empty(len(y)) for name in ("ours", "parent", "theirs", "without")}
for train, held in GroupKFold(5).split(X, groups=policies["id_client"]):
    for name, inputs in (("parent", within), ("ours", X)):
        model = RatingTables().fit(inputs.iloc[train], y[train], exposure=1)
        rates[name][held] = model.predict(inputs.iloc[held])
    for name, inputs in (("theirs", X), ("without", without)):
        booster = reference_lightgbm(inputs.iloc[train], y[train], np.ones(len(train)))
        rates[name][held] = booster.predict(inputs.iloc[held])
scores = {name: f"{deviance(y, each):.2f}" for name, each in rates.items()}
row(
    "Claim counts of pg17, 5-fold deviance",
    f"{scores['ours']}; with the département, {scores['parent']}",
    f"LightGBM: {scores['theirs']}; without communes and models, {scores['without']}",
)
tariff = RatingTables().fit(X, y, exposure=1).tariff_
sizes = [len(each.to_csv(index=False)) / 1e3 for each in (tariff.lookup, tariff.groups)]
row("Its CSV files of tables and of groups", "{:.0f} kB and {:.0f} kB".format(*sizes))
