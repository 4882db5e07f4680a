import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin import InputError
from rowkin.data.files import read_table
from rowkin.dynamics.opinions.log import limited_to, read_log
from rowkin.dynamics.opinions.model import OpinionModel
from rowkin.runtime.jax_setup import compiled

RING = [(node, (node + 1) % 12) for node in range(12)]


def log_on(edges, meetings, directed):
    table = read_table(pd.DataFrame(meetings, columns=["source", "target"]).assign(time=0))
    log = read_log(table, None, influenced=None, n_steps=None)
    return limited_to(log, rowkin.read_graph(edges, directed=directed))


def test_the_probabilities_of_a_networks_ties_add_up(random, truth):
    meetings = RING + [pair[::-1] for pair in RING]
    observed = log_on([*RING, (0, "stranger")], meetings, False).observed(np.ones(24, bool))
    opinions = random.uniform(-1, 1, 12)
    distances = np.abs(opinions[observed["source"]] - opinions[observed["target"]])
    values = truth | {"progress": 1.0, "homophily": np.zeros(1), "logs_all": np.zeros(1)}
    model = OpinionModel(n_actors=12, n_kinds=0, n_steps=1)
    log_ratios = compiled(OpinionModel.log_ratios)(
        model, values, np.tile(opinions, (2, 1)), distances, observed
    )
    assert np.exp(np.asarray(log_ratios)[0, :24]).mean() == pytest.approx(1, abs=1e-4)


def test_a_meeting_off_the_network_moves_opinions_but_is_not_scored():
    log = log_on(RING, [(0, 6), *RING], False)
    observed = log.observed(np.ones(13, bool))
    assert [finding.rows for finding in log.findings if finding.kind == "off_network"] == [(1,)]
    assert observed["count"][0, :2].tolist() == [1, 1]
    assert observed["weight"][0, :2].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([pair[::-1] for pair in RING], "run against an edge"),
        ([("a", "b"), ("b", "c")], "same ids"),
    ],
)
def test_the_wrong_network_is_refused(edges, message):
    with pytest.raises(InputError, match=message):
        log_on(edges, RING, True)
