from contextlib import closing
from itertools import count

import numpy as np

from rowkin.outcome import Outcome
from rowkin.prepare.features import Feature
from rowkin.prepare.parts.part import POSITION, View
from rowkin.prepare.parts.rows import HeldRows
from rowkin.prepare.parts.sparse import Sparse
from rowkin.runtime.holder import Holder
from rowkin.runtime.shelves import Key, Store


def test_a_new_target_leaves_the_features_alone_in_a_fresh_process(monkeypatch):
    monkeypatch.setattr("rowkin.runtime.shelves._numbers", count())
    with closing(Store(0)) as store:
        arrays = {0: np.array([5.0, 6.0]), POSITION: np.array([3, 8])}
        shelf = store.new_shelf(0)
        for name, array in (arrays | Outcome.of(np.zeros(2)).arrays).items():
            shelf.keep(Key(-1, name), array)
        rows = HeldRows(Holder(store, jobs=1), View(-1, (0,)), (Feature("x", "x"),), 2)
        features, outcome = rows.with_target(Sparse.of(np.array([8, 8]))).sample()
    assert (features.values.tolist(), outcome.y.tolist()) == ([[5], [6]], [0, 2])
