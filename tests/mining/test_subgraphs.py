import json

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin import OptionError
from rowkin.mining.canonical import canonical


def test_every_reference_answer_is_reproduced(shared):
    def form(labels, edges):
        matrix = np.diag(np.array(labels, np.int32))
        for a, b in edges:
            matrix[a, b] = matrix[b, a] = 1
        return canonical(matrix)[0].tobytes()

    for path in sorted((shared / "mining/expected").glob("*.json")):
        case = json.loads(path.read_text())
        options = {
            "min_support": case.get("min_support"),
            "non_induced": not case.get("induced", True),
        }
        if "tau" in case:
            options = {"min_frequency": case["tau"], "sample": 3_312, "alpha": 1, "bound": "vc"}
        found = rowkin.mine(
            shared / "mining" / case["graph"], max_size=case["max_vertices"], **options
        )
        assert {form(each.labels, each.edges): each.support for each in found.patterns} == {
            form(each["labels"], each["edges"]): each["support"] for each in case["patterns"]
        }, path.name
        assert_allclose([level.error for level in found.levels], case.get("eps_per_size", 0))
    first, second = (
        rowkin.mine(path, min_support=166, max_size=3).patterns
        for path in (shared / "mining/raw").iterdir()
    )
    assert first == second


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0.5}, "Leave out `alpha`, of no use without `sample` or `error`"),
        ({"delta": 0.01, "bound": "vc"}, "Leave out `delta` and `bound`"),
        ({"sample": 5, "error": 0.1}, "not both"),
        ({"min_frequency": 0.5}, "one of `min_support` and `min_frequency`"),
        ({"weight": "w"}, "mine has no option 'weight'"),
        ({"max_sise": 3}, "Did you mean 'max_size'"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(options, message):
    with pytest.raises(OptionError, match=message):
        rowkin.mine([(1, 2)], min_support=1, **options)


def test_the_command_names_options_as_they_are_typed(cli):
    nx.write_edgelist(nx.path_graph(3), "edges", data=False)
    ran = cli("mine edges --min-support 1 --alpha 0.5 --out out")
    assert ran.status == 2
    assert "Leave out --alpha, of no use without --sample or --error" in ran.err
