import numpy as np
import pandas as pd
import pytest

from rowkin import DataError

NUMBERS = ["1", "2", "3"] * 2


def levels(found):
    return found.frame["a"].cat.categories.tolist()


def test_a_categorical_keeps_every_level(typed, later):
    spellings = ["NA", "North", "north", "null", "well", "well."]
    found = typed(pd.Categorical(spellings))
    assert levels(found) == spellings
    assert later(found, spellings) == (spellings, [])


def test_stray_capitals_and_spaces_merge_and_are_listed(typed):
    found = typed(["North"] * 4 + ["north"] * 3 + ["South", "South ", "Ann Lee", "ann lee"])
    assert levels(found) == ["Ann Lee", "North", "South"]
    (finding,) = found.findings
    assert finding.rows == (5, 6, 7, 9, 11)
    assert "'north' as 'North'" in found.accounts["a"].merged
    assert "lee" not in finding.message.lower()


@pytest.mark.parametrize(
    ("counts", "n_levels"),
    [
        ({"AA": 30, "Aa": 30, "aa": 30}, 3),
        ({"AA": 95, "Aa": 4, "aa": 1}, 3),
        ({"A/A": 9, "A/a": 9, "a/a": 9}, 3),
        ({"AaBb": 9, "AABB": 9, "aabb": 9, "Aabb": 9}, 4),
        ({"CcDee": 9, "ccDEe": 9}, 2),
        ({"M": 9, "m": 9, "F": 9, "f": 9}, 2),
        ({"NY": 9, "ny": 9, "CA": 9}, 2),
        ({"McDonald": 9, "MCDONALD": 9, "mcdonald": 9}, 1),
        ({"A": 40, "a": 2, "B": 40}, 2),
        ({">50K": 9, ">50K.": 9, "<=50K": 9}, 2),
        ({"f": 9, "n": 9, "t": 9}, 3),
    ],
)
def test_letter_case_is_kept_only_where_it_means_something(counts, n_levels, typed):
    assert len(levels(typed(np.repeat(list(counts), list(counts.values()))))) == n_levels


@pytest.mark.parametrize("spellings", [["A", "a", "B"], ["mW", "MW", "kW"]])
def test_short_codes_that_differ_in_case_are_a_question(spellings, typed):
    with pytest.raises(DataError, match="letter_case='a=keep'"):
        typed(spellings * 9)
    assert len(levels(typed(spellings * 9, letter_case="keep"))) == 3
    assert len(levels(typed(spellings * 9, letter_case={"a": "merge"}))) == 2


@pytest.mark.parametrize(
    ("cells", "numbers", "is_level"),
    [
        (["EU", "NA", "AS"], NUMBERS, True),
        (["EMEA", "NA", "APAC"], NUMBERS, True),
        (["ZA", "NA", "BW"], ["", *NUMBERS[1:]], True),
        (["ZA", "NA", "BW"], ["NA", *NUMBERS[1:]], False),
        (["CA", "NA", "GA"], NUMBERS, False),
        (["M", "NA", "F"], NUMBERS, False),
        (["low", "NA", "high"], NUMBERS, False),
    ],
)
def test_na_is_a_level_only_among_places(cells, numbers, is_level, typed, as_csv):
    found = typed(as_csv({"a": cells * 2, "b": numbers}))
    assert ("NA" in levels(found)) == is_level
    assert found.accounts["a"].gaps == ("" if is_level else "NA (2)")


def test_namibia_without_evidence_is_a_question(typed, as_csv):
    columns = {"a": ["ZA", "NA", "BW"] * 2, "b": NUMBERS}
    with pytest.raises(DataError, match="Namibia"):
        typed(as_csv(columns))
    assert "NA" in levels(typed(as_csv(columns, not_missing="NA")))
    assert "NA" not in levels(typed(as_csv(columns, missing="a=NA")))


def test_sodium_is_no_gap(typed):
    assert typed(["Na", "K", "NA"]).frame["a"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (pd.Categorical(["high", "low"], ["low", "mid", "high"], ordered=True), {}),
        (["High", "low"], {"type": "a=ordered:low,mid,high"}),
        (["high", "low"], {"type": {"a": ["low", "mid", "high"]}}),
    ],
)
def test_an_order_is_kept_and_remembered(cells, options, typed, later):
    found = typed(cells, **options)
    assert found.schema["a"].levels == ("low", "mid", "high")
    assert found.frame["a"].cat.codes.tolist() == [2, 0]
    assert later(found, ["MID", "extreme"])[0] == ["mid", "extreme"]


def test_an_order_comes_from_numbers_or_from_the_user(typed):
    assert levels(typed([10, 9, 100], type="a=ordered")) == ["9", "10", "100"]
    with pytest.raises(DataError, match="no order of its own"):
        typed(["low", "high"], type="a=ordered")
    with pytest.raises(DataError, match="'mid' in row 2, which is not among"):
        typed(["low", "mid"], type="a=ordered:low,high")


def test_a_long_order_stores_no_rare_name(typed):
    names = [f"name {number}" for number in range(20)]
    found = typed(pd.Categorical([*names, *names[:3]], names, ordered=True))
    assert found.schema["a"].levels == tuple(names[:3])
