from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import rowkin


@pytest.fixture(scope="module")
def baskets():
    random = np.random.default_rng(0)
    probabilities = np.linspace(0.1, 0.6, 8) * random.uniform(0.2, 1.6, (20_000, 1))
    return pd.DataFrame(random.random((20_000, 8)) < probabilities, columns=list("abcdefgh"))


def shares(found):
    return dict(zip(found.table["items"], found.table["frequency"], strict=True))


def test_itemsets_match_brute_force_in_every_form(baskets):
    table = baskets[:900]
    expected = {
        own: share
        for size in range(1, 9)
        for own in combinations(table, size)
        if (share := table[list(own)].all(axis=1).mean()) >= 0.04
    }
    lists = [list(table.columns[row]) for row in table.to_numpy()]
    long = pd.Series(lists).explode().rename("item").reset_index()
    forms = [
        (table, {}),
        (table.astype(int), {}),
        (lists, {}),
        (pd.DataFrame({"all": map(", ".join, lists)}), {"items": "all"}),
        (pd.concat([long, long]), {"items": "item", "basket": "index"}),
    ]
    for source, options in forms:
        assert shares(rowkin.itemsets(source, min_frequency=0.04, **options)) == pytest.approx(
            expected
        )


def test_the_values_in_a_row_are_its_items(cli):
    pd.DataFrame({"ward": list("aab") * 10, "age": [70, 70, 20] * 10}).to_csv(
        "table.csv", index=False
    )
    assert cli("itemsets table.csv --min-frequency 0.5 --out out").status == 0
    assert pd.read_csv("out/itemsets.csv")["items"].tolist() == [
        "age = 70",
        "ward = a",
        "age = 70; ward = a",
    ]


@pytest.mark.parametrize("bound", ["proved", "vc"])
def test_sampled_itemsets_keep_their_promise_over_200_seeds(baskets, bound):
    truth = shares(rowkin.itemsets(baskets, min_frequency=0.1))
    failures = 0
    for seed in range(200):
        found = rowkin.itemsets(
            baskets, min_frequency=0.1, error=0.04, bound=bound, seed=seed, jobs=1
        )
        failures += not all(
            abs(shares(found).get(own, -1) - share) <= found.error for own, share in truth.items()
        )
    assert found.sampled < 5_000
    assert failures <= 20


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ([["a"]], {"delta": 0.01}, "Leave out `delta`, of no use without `error`"),
        ([["a"]], {"items": "x", "sheet": "y"}, "Leave out `items` and `sheet`"),
        (pd.DataFrame({"x": ["a"]}), {"items": "x", "drop": "x"}, "Leave out `drop`"),
        (pd.DataFrame({"x": ["a"]}), {"basket": "x"}, "`basket` needs `items`"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(table, options, message):
    with pytest.raises(rowkin.OptionError, match=message):
        rowkin.itemsets(table, **options)
