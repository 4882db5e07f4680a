"""Joining tables that have zones, controls and trends."""

import numpy as np
import pytest

from benchmarks.postcodes import postcode_policies
from rowkin.models import RatingTables
from rowkin.outcome import Outcome
from rowkin.predictors.joining import join
from rowkin.predictors.rezoning import rezoned
from rowkin.prepare.features import Features
from rowkin.prepare.parts.rows import Rows


@pytest.fixture(scope="module")
def parts():
    """Two tariffs of the same policies, and the features of those and of later, unlisted ones."""
    random = np.random.default_rng(0)
    policies, effect = postcode_policies(random, 300, 6_000, own=0.4, by_district=0.4)
    inputs = policies[["postcode", "district"]].assign(
        year=random.integers(2020, 2023, 6_000), sex=random.choice(["f", "m"], 6_000)
    )
    own = random.normal(0, 0.4, 300)[policies["postcode"].str[1:].astype(int)]
    models = [
        RatingTables(time="year", trend=rate, controls="sex").fit(inputs, y, exposure=1)
        for rate, y in ((0.1, random.poisson(np.exp(effect))), (0.02, random.poisson(np.exp(own))))
    ]
    values = models[0]._values(inputs)
    later = models[0]._values(inputs.assign(postcode="new", year=2025))
    return [each.predictor_ for each in models], Features(values, models[0].encoder_.info), later


def rows_of(features):
    return Rows(features, Outcome.of(np.zeros(len(features))))


def test_joined_tables_are_the_sum_of_their_parts(parts):
    tables, features, later = parts
    assert tables[0].tables[0].stand_in
    joined = join(tables, rows_of(features))
    for values in (features.values, later):
        total = sum(each.linear_predictor(values) for each in tables)
        assert joined.linear_predictor(values) == pytest.approx(total)
    controlled = sum(each.controlled(features.values) for each in tables)
    assert joined.controlled(features.values) == pytest.approx(controlled)


def test_crossed_zones_become_a_few_rising_ones(parts):
    tables, features, later = parts
    rows = rows_of(features)
    joined = join(tables, rows)
    fewer = rezoned(joined, tables, rows)
    zones = fewer.tables[0]
    assert len(zones.values) < 50 < len(joined.tables[0].values)
    assert (np.diff(zones.values[:-1, 0]) > 0).all()
    assert zones.values[zones.exposure.argmax()] == 0
    for values in (features.values, later):
        assert np.std(fewer.linear_predictor(values) - joined.linear_predictor(values)) < 0.04
