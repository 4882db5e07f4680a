"""Simulated policies in thin postcodes, and the textbook estimate of their rates."""

import numpy as np
import pandas as pd

N_DISTRICTS = 60


def postcode_policies(random, n_levels, n_rows, *, own=0.0, by_district=0.0, by_map=0.0):
    """The inputs of each policy, and its true log factor, whose three parts have these spreads.

    Half of the postcodes lie in a dozen cities, and each belongs to the nearest district.
    """
    cities = random.uniform(size=(12, 2))[random.integers(12, size=n_levels)]
    in_city = cities + random.normal(0, 0.03, (n_levels, 2))
    places = np.where(random.random((n_levels, 1)) < 0.5, in_city, random.random((n_levels, 2)))
    centres = random.random((N_DISTRICTS, 2))
    district = np.sum((places[:, None] - centres) ** 2, axis=2).argmin(axis=1)
    waves = random.normal(size=(2, 16)) * np.repeat([4, 15], [10, 6])
    surface = np.cos(places @ waves + random.uniform(0, 2 * np.pi, 16)).sum(axis=1)
    effect = (
        random.normal(0, own, n_levels)
        + random.normal(0, by_district, N_DISTRICTS)[district]
        + by_map * (surface - surface.mean()) / surface.std()
    )
    level = random.integers(n_levels, size=n_rows)
    inputs = {
        "postcode": np.char.add("P", level.astype(str)),
        "district": np.char.add("D", district[level].astype(str)),
        "northing": places[level, 0].round(4),
        "easting": places[level, 1].round(4),
    }
    return pd.DataFrame(inputs), effect[level]


def buhlmann_straub(levels, claims):
    """Each row's rate, with the variance between levels from the method of moments."""
    level, _ = pd.factorize(levels)
    actual, expected = np.bincount(level, claims), np.bincount(level) * claims.mean()
    variance = max(np.sum((actual - expected) ** 2 - actual) / np.sum(expected**2), 1e-9)
    return claims.mean() * ((1 + variance * actual) / (1 + variance * expected))[level]


def signal_caught(truth, rates):
    """The share of a flat rate's expected Poisson deviance from the truth that the rates remove."""

    def deviance(predicted):
        return np.mean(truth * np.log(truth / predicted) - truth + predicted)

    return 1 - deviance(rates) / deviance(truth.mean())
