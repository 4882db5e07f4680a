import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import rowkin
from rowkin.data.schema import Schema
from rowkin.network.attributes import Attributes
from rowkin.network.nodes.context import Context
from rowkin.network.nodes.layout import Layout
from rowkin.outcome import Outcome
from rowkin.tasks import Classification


def test_the_neighbour_column_is_a_shrunk_mean_that_leaves_out_the_nodes_own_label():
    star = rowkin.read_graph([(0, 1), (0, 2), (0, 3), (4, 5)])
    table = rowkin.read_table(pd.DataFrame({"age": np.arange(6) + 0.5}))
    schema, frame = Schema.learn(table, ["age"])
    attributes = Attributes.learn(schema, frame)
    task = Classification.of([0, 1])
    layout = Layout(task=task, attributes=attributes, pooled=1, iterations=(), seed=0)
    context = Context.learn(layout, star, attributes.of_rows(frame), n_labelled=4)
    columns, _ = context.label_features.columns(
        np.array([1, 2, 3, 4]), Outcome.of(np.array([1, 1, 0, 1]))
    )

    (output,) = task.output_names
    overall = 3 / 4
    assert_allclose(columns[f"{output} among neighbours"][0], (2 + overall) / (3 + 1))
    # Every walk from node 4 that ends at a label has come back to its own.
    for source in ("among neighbours", "two steps away", "further off"):
        assert_allclose(columns[f"{output} {source}"][4], overall)
