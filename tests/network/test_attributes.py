import numpy as np
import pandas as pd

import rowkin
from rowkin.data.schema import Schema
from rowkin.network.attributes import Attributes, attribute_matrix

TABLE = rowkin.read_table(
    pd.DataFrame(
        {
            "town": ["Ayr"] * 30 + ["Bath"] * 20 + ["Cork"] * 10,
            "hand": ["right"] * 40 + ["left"] * 20,
            "age": np.arange(60) + 0.5,
        }
    )
)


def test_rows_go_to_their_nodes_and_a_node_with_no_row_has_zeros():
    matrix = attribute_matrix(TABLE, ["age"], np.arange(60, 0, -1), n_nodes=61)
    assert not matrix[0].any()
    assert matrix[1, 0] > matrix[30, 0] > matrix[60, 0]


def test_every_attribute_has_a_leading_column_before_any_has_two():
    attributes = Attributes.learn(*Schema.learn(TABLE, ["town", "hand", "age"]))
    assert list(attributes.leading(3)) == ["town = Ayr", "hand = right", "age"]
    assert list(attributes.leading(4)) == ["town = Ayr", "town = Bath", "hand = right", "age"]
