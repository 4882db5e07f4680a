import pytest

import rowkin
from rowkin.data.examples import motor_portfolio


@pytest.fixture(scope="session")
def policies():
    return motor_portfolio(2_000).drop(columns=["paid", "policy_id"])


@pytest.fixture(scope="session")
def study(policies):
    """A pricing study whose one model has a name of the user's."""
    models = {"current": rowkin.models.GLMRegressor()}
    return rowkin.fit(policies, "claims", exposure="years", models=models)


@pytest.fixture(scope="session")
def selection(policies):
    return rowkin.select(policies.head(500), "claims", exposure="years")
