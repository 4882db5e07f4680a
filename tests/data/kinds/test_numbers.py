from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from rowkin import DataError

AMOUNTS = [str(amount) for amount in range(17, 3_000, 61)]
WEIGHTS = ["1.025", "1.031", "1.007"] * 4
KILOMETRES = [*(f"{each}.500" for each in range(1, 12)), "950"]


def test_a_typed_number_among_text_is_not_parsed_again(typed):
    cells = pd.Series([1.679, "10,5", 3.2e-10, Decimal("1.250"), "n.d.", "1.200"], dtype=object)
    assert_array_equal(typed(cells).frame["a"], [1.679, 10.5, 3.2e-10, 1.25, np.nan, 1200])


@pytest.mark.parametrize(
    ("columns", "separator", "first"),
    [
        ({"a": WEIGHTS, "b": ["1,2", "2,3", "3"] * 4}, ",", 1.025),
        ({"a": WEIGHTS, "b": ["0,5", "2,25", "3"] * 4}, ";", 1025),
        ({"a": WEIGHTS, "b": ["0.5", "2.25", "3"] * 4}, ";", 1.025),
        ({"a": WEIGHTS, "b": KILOMETRES}, ";", 1025),
        ({"a": KILOMETRES, "b": "x"}, ";", 1500),
        ({"a": ["1,025", "1,031"], "b": "x"}, ";", 1.025),
        ({"a": ["12,500", "950"], "b": "x"}, ",", 12_500),
        ({"a": ["$1,025", "$1,031"], "b": "x"}, ",", 1025),
    ],
)
def test_an_open_decimal_mark_follows_the_file(columns, separator, first, typed, as_csv):
    assert typed(as_csv(columns, separator)).frame["a"].iloc[0] == first


@pytest.mark.parametrize(("cells", "separator"), [(WEIGHTS, ";"), (KILOMETRES, ",")])
def test_a_decimal_mark_without_evidence_is_a_question(cells, separator, typed, as_csv):
    with pytest.raises(DataError, match="decimals or thousands"):
        typed(as_csv({"a": cells, "b": "x"}, separator))


def test_ticked_boxes_are_no_decimals(typed, as_csv):
    assert typed(as_csv({"a": ["1,2", "2,3", "3"], "b": "x"})).schema["a"].kind == "category"


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([*map(str, range(10_000, 11_500)), "01234"], "category"),
        ([*AMOUNTS, "0042"], "number"),
        ([*(f"{each:03}" for each in range(1, 140)), "136A"], "category"),
        (["<=50K", ">50K"] * 9, "category"),
        (["<7.25", ">=7.25"] * 9, "category"),
        (["15. marca 2020", "16. marca 2020"], "category"),
        (["15. März 2020", "16. März 2020"], "date"),
        ([f"Set-{each}" for each in range(10, 30)], "category"),
        ([f"rs{each}" for each in range(100, 140)], "category"),
        (["1-", "2-", "2", "3-"], "category"),
        (["10.2019", "11.2019", "12.5"], "number"),
        (["10.2019"] * 300 + ["01.2020"], "date"),
        (["36 months", "60 months"] * 9, "category"),
        ([f"{each}{letter}" for each in range(20) for letter in "AB"], "category"),
        ([f"{each} {street}" for each in range(9) for street in ("Elm", "Oak")], "category"),
    ],
)
def test_a_kind_ignores_the_order_of_rows(cells, kind, typed):
    assert typed(cells).schema["a"].kind == typed(cells[::-1]).schema["a"].kind == kind


def test_units_and_detection_limits_are_numbers(typed):
    found = typed(["3.1 mg/L", "<1.2 mg/L", "4.5mg/l", "> 90", "7.25 mg/L"])
    assert found.frame["a"].tolist() == [3.1, 0.6, 4.5, 90, 7.25]
    assert found.accounts["a"].notation == "in mg/L, with detection limits"
    assert [(each.kind, each.rows) for each in found.findings] == [("detection_limit", (2, 4))]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["70.5 kg", "154.5 lb", "81.2 kg"], "units 'kg', 'lb'"),
        (["$3.50", "€4.25"], "units"),
        (["12%", "14"], "bare 14"),
        ([*AMOUNTS, "12 or so"], "row 50 holds '12 or so'"),
    ],
)
def test_mixed_units_are_a_question(cells, words, typed):
    with pytest.raises(DataError, match=words):
        typed(cells)


def test_words_among_numbers_are_listed_as_gaps(typed):
    found = typed(["1", ".a", "2", "NA", ".z", "none"])
    assert found.frame["a"].isna().sum() == 4
    assert found.accounts["a"].gaps == ".a (1), .z (1), NA (1), none (1)"
    assert [each.rows for each in found.findings] == [(2, 5, 6)]
    assert typed(["1", "2", "none"], not_missing="none").schema["a"].kind == "category"


@pytest.mark.parametrize(
    "cells", [["-999.0", "1.5"], ["-999,00", "1,5"], [-999.0, 1.5], ["-999", "x"], [-999, 3]]
)
@pytest.mark.parametrize("missing", [-999, "-999.0", {"a": -999}, "A=-999"])
def test_a_missing_code_matches_by_value_and_is_remembered(cells, missing, typed, later):
    found = typed(cells, missing=missing)
    assert found.frame["a"].isna().tolist() == [True, False]
    assert pd.isna(later(found, ["-999", str(cells[1])])[0]).tolist() == [True, False]


def test_a_code_for_one_column_leaves_the_others_alone(typed):
    found = typed({"a": [99, 1], "b": [99, 1], "c": ["<=0", "1"]}, missing=["a=99", "<=0"])
    assert found.frame.isna().sum().tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("low", "high", "codes"),
    [
        (-10, 40, [-200]),
        (-10, 40, [-999, -998]),
        (600, 2_000, [-99]),
        (1, 5, [-9, -8]),
        (1, 5, [98, 99]),
        (100, 300, [9_999]),
        (0, 50, [-32_768]),
        (0, 50, [np.float32(-999.9)]),
    ],
)
def test_codes_that_stand_apart_are_gaps(low, high, codes, typed, later, random):
    real = random.integers(low, high + 1, 200).astype(float)
    cells = np.append(real, np.repeat(codes, 9))
    found = typed(cells)
    assert_array_equal(found.frame["a"].dropna(), real)
    assert {each.kind for each in found.findings} == {"sentinel"}
    assert np.isnan(later(found, [codes[0]])[0][0])
    assert typed(cells, not_missing=codes).frame["a"].notna().all()


@pytest.mark.parametrize(
    ("low", "high", "value"),
    [(-190, 40, -200), (0, 42_000, 99_999), (18, 90, 99), (0, 900, -1), (0, 90, 1_000_000)],
)
def test_real_extremes_stay(low, high, value, typed, random):
    assert typed([*random.integers(low, high, 200), *[value] * 9]).frame["a"].notna().all()


@pytest.mark.parametrize(("low", "high", "code"), [(600, 2_000, -200), (90, 220, 999)])
def test_a_doubtful_code_is_a_question(low, high, code, typed, random):
    with pytest.raises(DataError, match=f"missing='a={code}'.*not_missing='a={code}'"):
        typed([*random.integers(low, high, 200), *[code] * 9])


def test_a_later_change_of_unit_is_found_or_refused(typed, later):
    assert later(typed([12, 14]), ["12%"])[1] == ["changed_unit"]
    assert later(typed(["12%", "14%"]), [12])[1] == ["changed_unit"]
    assert later(typed(["12%", "14%"]), [0.12]) == ([0.12], [])
    in_grams = typed(["1.5 g/L", "2.5 g/L"])
    assert later(in_grams, ["3 g/l", "4"]) == ([3, 4], [])
    with pytest.raises(DataError, match="fitted in the unit 'g/L'"):
        later(in_grams, ["3 mg/dL"])


@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    [
        (["%12.5", "%50"], [0.125, 0.5], "%"),
        (["(12.5%)", "50%"], [-0.125, 0.5], "%"),
        (["1.234,50-", "7,25"], [-1234.5, 7.25], ""),
        (["–1.5", "2.5"], [-1.5, 2.5], ""),
        (["12,- €", "7,50 €"], [12, 7.5], "€"),
        ([" $-   ", "$1,200.50", "$3.25"], [0, 1200.5, 3.25], "$"),
        (["R$ 1.200,50", "R$ 3,25"], [1200.5, 3.25], "R$"),
        (["kr 12,50", "kr 3,25"], [12.5, 3.25], "kr"),
        (["4.5 10^9/L", "11.2 10^9/L"], [4.5, 11.2], "10^9/L"),
        (["1.5", "..", ":", "\\N", "#NV"], [1.5, *[np.nan] * 4], ""),
    ],
)
def test_amounts_are_read_as_ledgers_and_exports_write_them(cells, numbers, unit, typed):
    found = typed(cells)
    assert_array_equal(found.frame["a"], numbers)
    assert found.schema["a"].unit == unit


def test_a_later_file_with_semicolons_does_not_take_a_comma_for_thousands(as_csv, typed):
    schema = typed(["1.25", "2.5"]).schema
    with pytest.raises(DataError, match="decimals or thousands"):
        schema.apply(as_csv({"a": ["1,234"], "b": ["x"]}, ";"))


def test_ordered_numbers_with_decimal_commas_follow_their_values(typed):
    found = typed(["10,0", "2,5", "1,0"], type="a=ordered")
    assert found.schema["a"].levels == ("1,0", "2,5", "10,0")


def test_the_account_of_gaps_counts_empty_cells(typed):
    found = typed({"a": ["1", "", "NA", ""], "b": [1.5, np.nan, 2, 3], "c": ["x", "", "y", "x"]})
    gaps = [each.gaps for each in found.accounts.values()]
    assert gaps == ["empty (2), NA (1)", "empty (1)", "empty (1)"]
