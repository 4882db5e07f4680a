import pytest

import rowkin


@pytest.fixture(scope="session")
def truth():
    return {"acceptance": 0.5, "contrast": 1.0, "attraction": 0.1, "repulsion": 0.1}


@pytest.fixture(scope="session")
def trace(truth):
    return rowkin.simulate("opinions", **truth, actors=40, seed=3).tables
