import socket
import sys

import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin import InputError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The faults are POSIX signals")


def test_nothing_touches_the_network(cli, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", pytest.fail)
    assert cli("demo clinical").status == 0


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: rowkin.fit(pd.DataFrame(np.zeros((12, 10_001))), "0"), "limit is 10,000"),
        (
            lambda: rowkin.fit(
                pd.DataFrame({"x": 1, "y": np.arange(505) % 101}), "y", task="classification"
            ),
            "limit is 100",
        ),
        (lambda: rowkin.mine([(1, 2)], min_support=1, max_size=13), "from 1 to 12"),
        (
            lambda: rowkin.mine(
                [(n, n + 1, n) for n in range(300)], min_support=1, edge_label=True
            ),
            "limit is 200",
        ),
        (lambda: rowkin.itemsets([list(range(40))] * 3, min_support=1), "Over 1,000,000"),
        (
            lambda: rowkin.links([(n, n + 1) for n in range(60_000)], top=1_000),
            "at most 50,000,000",
        ),
        (lambda: rowkin.simulate("opinions", actors=10**7), "over 50,000,000"),
        (
            lambda: rowkin.learn(
                "opinions",
                pd.DataFrame({"time": range(30_000), "source": range(30_000), "target": -1}),
                steps=1_000,
            ),
            "at most 20,000,000",
        ),
    ],
)
def test_input_past_a_limit_is_refused(work, message):
    with pytest.raises(InputError, match=message):
        work()


def test_columns_may_have_any_name_that_rowkin_or_pandas_uses(random, tmp_path):
    names = ["self", "index", "value", "factor", "low", "base", "prediction", "exposure", "level"]
    table = pd.DataFrame(random.normal(size=(500, len(names))).round(1), columns=names)
    table["y"] = random.poisson(np.exp(table.sum(axis=1) / 3))
    table.loc[::7, "self"] = -999
    plain = table.rename(columns=lambda name: f"{name}_")
    found = []
    for each, target in ((table, "y"), (plain, "y_")):
        study = rowkin.fit(each, target, task="count", models="glm,tables", seeds=1)
        why = study.explain(each[:20])
        for result in (study, why, rowkin.audit(each, target, task="count")):
            rowkin.write(result, tmp_path / type(result).__name__)
        alone = rowkin.models.GLMRegressor().fit(each.iloc[:, :-1], each[target])
        tariff = pd.read_csv(tmp_path / "Study" / "rating_tables.csv")["factor"]
        found.append(
            [*why.contributions.to_numpy().ravel(), *alone.predict(each.iloc[:, :-1]), *tariff]
        )
    assert found[0] == pytest.approx(found[1])
