from datetime import date, datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest


@pytest.mark.parametrize("suffix", ["sav", "ZSAV"])
def test_spss_labels_order_and_missing_codes_are_kept(suffix, read, findings, tmp_path):
    frame = pd.DataFrame(
        {
            "pain": [3, 1, 9, 1],
            "sex": ["m", "f", "x", "f"],
            "age": [34, 90, -8, 51.5],
            "twin": [1, 2, 1, 2],
            "born": [date(1950, 1, 2), None, date(2001, 3, 4), date(1999, 1, 1)],
        }
    )
    pyreadstat.write_sav(
        frame,
        tmp_path / f"a.{suffix}",
        compress=suffix == "ZSAV",
        variable_value_labels={
            "pain": {3: "severe", 1: "none", 2: "mild", 9: "refused"},
            "sex": {"m": "male", "f": "female"},
            "age": {90: "90 or over"},
            "twin": {1: "other", 2: "other"},
        },
        missing_ranges={"pain": [9], "sex": ["x"], "age": [{"lo": -9, "hi": -1}]},
        variable_measure={"pain": "ordinal", "sex": "nominal"},
    )
    table = read(tmp_path / f"a.{suffix}")
    cells = table.cells
    assert cells["pain"].dtype == pd.CategoricalDtype(["none", "mild", "severe"], ordered=True)
    assert cells["sex"].dtype == pd.CategoricalDtype(["female", "male"])
    assert cells.loc[1].tolist() == ["severe", "male", 34, "other (1)", datetime(1950, 1, 2)]
    assert cells.loc[3].isna().tolist() == [True, True, True, False, False]
    assert "90 or over" in findings(table)["labelled_numbers"]
    assert ("9 = refused" in table.findings[0].message, table.findings[0].rows) == (True, (3,))


def test_stata_labels_and_lettered_gaps_are_kept(read, findings, tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"race": [2, 1, "a"], "pay": [1.5, "b", np.nan], "month": [720, 0, np.nan]}),
        tmp_path / "a.dta",
        variable_value_labels={"race": {1: "white", 2: "black", "a": "refused"}},
        missing_user_values={"race": ["a"], "pay": ["b"]},
        variable_format={"month": "%tm"},
    )
    table = read(tmp_path / "a.dta")
    assert table.cells.loc[1].tolist() == ["black", 1.5, pd.Period("2020-01")]
    assert table.cells["race"].cat.categories.tolist() == ["white", "black"]
    assert table.cells.isna().sum().tolist() == [1, 2, 1]
    assert (table.cells["pay"].dtype, list(findings(table))) == (float, ["declared_missing"])


@pytest.mark.parametrize(("suffix", "writer"), [("xpt", "write_xport"), ("por", "write_por")])
def test_transport_files_keep_numbers_and_text_apart(suffix, writer, read, tmp_path):
    columns = {"DOSE": [1.5, 2.25], "CODE": ["007", "NA"]}
    getattr(pyreadstat, writer)(pd.DataFrame(columns), tmp_path / f"a.{suffix}")
    assert read(tmp_path / f"a.{suffix}").cells.to_dict("list") == columns
