import numpy as np
import pytest

from rowkin.mining.candidates import Candidate
from rowkin.mining.extensions import extensions


@pytest.mark.parametrize(
    ("links", "counts"),
    [
        # The connected graphs, and the weakly connected digraphs: A001349 and A003085 in the OEIS.
        ([(1, 1)], [1, 2, 6, 21, 112]),
        ([(1, 0), (0, 1), (1, 1)], [2, 13, 199]),
    ],
)
def test_extensions_reach_each_connected_graph_once(links, counts):
    level = [Candidate(np.zeros((1, 1), np.int32), np.zeros(1, np.int64), len(links) > 1)]
    for count in counts:
        level = extensions(level, {0: {0: links}}, admit=lambda _: True)
        assert len(level) == count
