import numpy as np
import pytest

import rowkin
from rowkin.dynamics.schelling.grid import MovingRule, evolve, follow_agents
from rowkin.dynamics.schelling.replicas import check_grids
from rowkin.dynamics.schelling.settings import Neighbourhood


@pytest.mark.parametrize(
    ("variant", "fits"), [({}, True), ({"judged": "turn"}, True), ({"radius": 2}, False)]
)
def test_only_the_wrong_neighbourhood_fails_the_check(variant, fits):
    grids = rowkin.simulate("schelling", threshold=0.5, size=30, steps=8, **variant).tables["grids"]
    fit = rowkin.learn("schelling", grids)
    assert (not fit.check.misfits) == fits
    assert ("poor_fit" in [finding.kind for finding in fit.findings]) != fits


def test_reluctant_and_restless_agents_on_an_oblong_grid_are_simulated_as_such(random):
    neighbourhood = Neighbourhood()
    rule = MovingRule(0.45, p_discontent=0.5, p_content=0.1)
    grids = evolve(random.integers(3, size=(20, 45)), 8, neighbourhood, rule, random)
    agents = follow_agents(grids, neighbourhood)
    is_content = agents.likeness >= rule.threshold
    values = {
        "threshold": rule.threshold,
        "leaving": np.mean(agents.has_left[~is_content]),
        "restless": np.mean(agents.has_left[is_content]),
    }
    assert values["leaving"] == pytest.approx(0.5, abs=0.1)
    assert values["restless"] == pytest.approx(0.1, abs=0.03)
    assert not check_grids(grids, neighbourhood, values, random).misfits
    assert check_grids(grids, neighbourhood, values | {"restless": 0}, random).misfits
