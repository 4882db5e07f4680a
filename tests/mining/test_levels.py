import pandas as pd

import rowkin


def test_limits_keep_the_finished_sizes(random):
    edges = random.integers(0, 30_000, (600_000, 2))
    rowkin.mine(edges[:9], min_support=1, max_size=2, directed=False)
    found = rowkin.mine(edges, min_support=100, max_size=9, time_limit=2, directed=False)
    assert not found.is_complete
    assert (
        {len(each.labels) for each in found.patterns}
        == {level.size for level in found.levels}
        >= {1, 2}
    )
    nodes = pd.DataFrame({"id": range(400), "label": range(400)})
    assert (
        "limit of"
        in rowkin.mine(
            edges % 400, nodes=nodes, id="id", label="label", min_support=1, directed=False
        )
        .findings[0]
        .message
    )
