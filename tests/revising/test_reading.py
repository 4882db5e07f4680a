import re
import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin import DataError


@pytest.fixture
def lookup(model):
    return model.tariff.lookup


@pytest.fixture
def book(model, tmp_path):
    model.tariff.save(tmp_path / "tables.xlsx")
    return openpyxl.load_workbook(tmp_path / "tables.xlsx")


@pytest.fixture
def revised(model, policies, tmp_path):
    """Revise by a frame that is saved as CSV, or by a workbook."""

    def run(edits, **saving):
        if isinstance(edits, pd.DataFrame):
            edits.to_csv(path := tmp_path / "edited.csv", index=False, **saving)
        else:
            edits.save(path := tmp_path / "edited.xlsx")
        return rowkin.revise(model, policies, edits=path)

    return run


def sheet_of(book, name):
    return next(sheet for sheet in book if sheet["A1"].value == name)


def row_of(sheet, label):
    return next(row for row in sheet.iter_rows() if row[0].value == label)


def listed(revision):
    return revision.edits[["table", "cell", "kind", "is_locked"]].to_numpy().tolist()


def kinds(revision):
    return [each.kind for each in revision.findings]


@pytest.mark.parametrize("digits", ["%.2f", "%.3f", "%.4f", "%.3g", "%.9g", None])
@pytest.mark.parametrize(
    "dialect",
    [{}, {"sep": ";", "decimal": ",", "encoding": "cp1252"}, {"sep": "\t", "encoding": "utf-16"}],
)
def test_only_the_edit_is_seen_however_the_file_was_saved(digits, dialect, lookup, revised):
    lookup.loc[lookup["level"] == "Café", "factor"] = 0.85
    shuffled = lookup.sample(frac=1, random_state=0).iloc[:, ::-1]
    revision = revised(shuffled, float_format=digits, **dialect)
    assert listed(revision) == [["area", "Café", "set", True]]
    assert revision.edits["after"].item() == pytest.approx(0.85)


def test_a_round_number_in_a_file_of_full_digits_is_an_edit(lookup, revised):
    is_town = lookup["level"] == "Town"
    lookup.loc[is_town, "factor"] = lookup["factor"].round(2)
    assert listed(revised(lookup)) == [["area", "Town", "set", True]]


def test_lock_takes_a_rounded_table_as_typed(model, policies, factors):
    tables = {name: frame.round(2) for name, frame in model.tariff.tables.items()}
    assert "rounded_file" in kinds(rowkin.revise(model, policies, edits=tables))
    revision = rowkin.revise(model, policies, edits=tables, lock="code")
    assert list(factors(revision, "code").values()) == pytest.approx(
        tables["code"]["factor"].tolist()
    )


@pytest.mark.parametrize(
    "dates", [("02-Jan", "04-Mar"), ("01-févr", "03-avr"), ("01/02/2025", "03/04/2025")]
)
def test_levels_are_found_after_a_spreadsheet_spoiled_them(dates, lookup, revised):
    lookup.loc[lookup["level"].isin(["02", "3-4"]), "factor"] = 1.75
    spoiled = {"01": "1", "02": "2", "1-2": dates[0], "3-4": dates[1], "=x": "'=x", "Café": "CafÃ©"}
    lookup["level"] = lookup["level"].replace(spoiled | {"Town": " TOWN "})
    lookup["table"] = lookup["table"].str.upper()
    assert sorted(revised(lookup).edits["cell"]) == ["02", "3-4"]


def test_a_file_that_pandas_opened_and_saved_is_unedited(model, revised, tmp_path):
    model.tariff.save(tmp_path / "tables.csv")
    reopened = pd.read_csv(tmp_path / "tables.csv")
    assert reopened.query("table == 'fuel'")["level"].isna().any()
    assert revised(reopened).entry is None


def test_rows_that_are_left_out_stay_unedited_and_are_named(model, policies, lookup, revised):
    lookup.loc[lookup["level"] == "Town", "factor"] = 1.3
    whole = revised(lookup)
    part = revised(lookup[lookup["level"].isin(["Town", "Farm"])])
    assert_allclose(part.impact.rows["after"], whole.impact.rows["after"])
    assert {"missing_rows", "missing_tables"} <= set(kinds(part))
    assert not kinds(whole)


def test_a_file_of_only_the_changes_lacks_nothing(revised, factors):
    revision = revised(pd.DataFrame({"table": ["area"], "level": ["Town"], "factor": [1.3]}))
    assert factors(revision, "area")["Town"] == pytest.approx(1.3)
    assert not kinds(revision)


def merged_by_deleting(lookup):
    lookup.loc[lookup["from"] == "50.0", "to"] = None
    return lookup[lookup["from"] != "65.0"]


def merged_by_number(lookup):
    lookup.loc[lookup["from"] == "65.0", "cell"] = 3
    return lookup


@pytest.mark.parametrize("merge", [merged_by_deleting, merged_by_number])
def test_merged_bands_share_a_refitted_factor(merge, model, policies, lookup, revised, factors):
    revision = revised(merge(lookup))
    assert listed(revision) == [["age", "50 and over", "merged", False]]
    old, new = factors(model, "age"), factors(revision, "age")
    assert old["50 to 64"] * 1.1 < new["50 and over"] < old["65 and over"] / 1.1
    table = revision.tariff.tables["age"]
    assert table["exposure"].iloc[-1] == pytest.approx(
        policies["years"][policies["age"] >= 50].sum()
    )
    assert revision.edits["price_change"].item() == pytest.approx(0, abs=1e-5)


def test_a_band_moves_and_splits_in_the_csv(lookup, revised, factors):
    lookup = lookup.replace({"from": {"25.0": "30"}, "to": {"25.0": "30"}})
    copy = lookup[lookup["from"] == "65.0"]
    rows = [lookup.drop(copy.index), copy.assign(to="70"), copy.assign(**{"from": "70"}, factor=2)]
    ages = factors(revised(pd.concat(rows)), "age")
    assert list(ages) == ["under 30", "30 to 49", "50 to 64", "65 to 69", "70 and over"]
    assert (ages["30 to 49"], ages["70 and over"]) == (1, pytest.approx(2))


def test_levels_merge_by_their_number_and_take_one_typed_factor(lookup, revised, factors):
    is_merged = lookup["level"].isin(["02", "3-4"])
    lookup.loc[is_merged, "cell"] = 99
    assert listed(revised(lookup))[0][2:] == ["merged", False]
    lookup.loc[lookup["level"] == "02", "factor"] = 1.9
    codes = factors(revised(lookup), "code")
    assert [value for label, value in codes.items() if "02" in label and "3-4" in label] == [
        pytest.approx(1.9)
    ]


def test_a_cell_of_several_rows_stays_one_until_a_row_is_edited(policies, lookup, revised, factors):
    lookup.loc[lookup["level"].isin(["02", "3-4"]), "cell"] = 99
    lookup.loc[lookup["from"] == "65.0", "cell"] = 1
    merged = revised(lookup)
    lookup = merged.tariff.lookup
    for edits in (lookup, lookup.drop(columns="cell")):
        assert rowkin.revise(merged, policies, edits=edits).entry is None
    lookup.loc[lookup["level"] == "02", "factor"] = 1.4
    revision = rowkin.revise(merged, policies, edits=lookup)
    assert listed(revision) == [["code", "02", "split", True]]
    assert "3-4" in factors(revision, "code")


def test_a_workbook_is_edited_by_its_labels(book, revised, factors):
    ages, codes = sheet_of(book, "age"), sheet_of(book, "code")
    row_of(ages, "under 25")[0].value = "18-29"
    row_of(ages, "25 to 49")[0].value = "30 to 49"
    row_of(ages, "50 to 64")[0].value = "50+"
    ages.delete_rows(row_of(ages, "65 and over")[0].row)
    row_of(codes, "a, b")[0].value = "3-4, A, B"
    codes.delete_rows(row_of(codes, "3-4")[0].row)
    row_of(codes, "02")[0].value = 2
    codes["F3"] = "Reason"
    codes.cell(row_of(codes, "1-2")[0].row, 6, "A marketing offer")
    row_of(codes, "1-2")[2].value = "50%"
    book.create_sheet("Workings")["B2"] = 12
    revision = revised(book)
    assert list(factors(revision, "age")) == ["under 30", "30 to 49", "50 and over"]
    edits = revision.edits.set_index("cell")
    assert edits.loc["1-2", ["after", "reason"]].tolist() == [
        pytest.approx(0.5),
        "A marketing offer",
    ]
    assert {"3-4, a, b", "a, b, 3-4"} & set(edits.index[edits["kind"] == "merged"])
    assert len(edits) == 5


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_computes_formulas_and_saves_both_files(
    model, policies, book, tmp_path, factors
):
    cell = row_of(sheet_of(book, "area"), "Town")[2]
    cell.value = f"={cell.value}*1.1"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(DataError, match=rf"Cell {cell.coordinate} of .* formula with no result"):
        rowkin.revise(model, policies, edits=tmp_path / "book.xlsx")
    model.tariff.save(tmp_path / "lookup.csv")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved"]
    subprocess.run(
        [*convert, "book.xlsx", "lookup.csv"],
        cwd=tmp_path,
        check=True,
        timeout=300,
        capture_output=True,
    )
    revision = rowkin.revise(model, policies, edits=tmp_path / "saved" / "book.xlsx")
    assert revision.edits["after"].tolist() == [pytest.approx(1.1 * factors(model, "area")["Town"])]
    assert rowkin.revise(model, policies, edits=tmp_path / "saved" / "lookup.xlsx").entry is None


@pytest.mark.parametrize(
    ("where", "column", "value", "message"),
    [
        (("level", "Town"), "table", "aera", "A{row} .* 'aera', which .* Did you mean 'area'"),
        (("level", "Town"), "level", "Twon", "D{row} .* no level of 'area'. Did you mean 'Town'"),
        (("level", "Town"), "level", "Farm", "D.* overlaps the level in cell D.*'Farm'"),
        (("level", "Town"), "column", "fuel", "C{row} .* that table's column is 'area'"),
        (("level", "Town"), "factor", 0, "L{row} .* holds 0, but a factor must be above zero"),
        (("level", "Town"), "factor", -1.2, "L{row} .* must be above zero"),
        (("level", "Town"), "factor", "high", "L{row} .* 'high', which is not a number"),
        (("level", "Town"), "factor", "inf", "L{row} .* not a number"),
        (("level", "Town"), "factor", "#REF!", "L{row} .* not a number"),
        (("level", "Town"), "factor", "=L3*2", "L{row} .* the formula"),
        (("level", "Town"), "factor", "15.878.731.838", "L{row} .* mark of thousands"),
        (("table", "(base)"), "factor", 0, "L2 .* must be above zero"),
        (("to", "25.0"), "to", "30", "F{row} .* overlaps the band in cell E.*'25 to 29'"),
        (("to", "25.0"), "to", "21", "F{row} .* leaves a gap: no band holds '21 to 24'"),
        (("to", "50.0"), "to", "20", "F{row} .* at or before the start"),
    ],
)
def test_a_fault_names_its_cell(where, column, value, message, lookup, revised):
    lookup = lookup.astype(object)
    (index,) = lookup.index[lookup[where[0]] == where[1]]
    lookup.loc[index, column] = value
    with pytest.raises(
        DataError, match=f"^Cell {message.format(row=index + 2)}.*Nothing was changed"
    ):
        revised(lookup)


def test_one_message_lists_the_faults_of_a_workbook(book, revised):
    sheet_of(book, "fuel")["A1"] = "petrol"
    row_of(sheet_of(book, "age"), "under 25")[0].value = "under 30"
    row_of(sheet_of(book, "code"), "02")[2].value = -1
    with pytest.raises(DataError, match="3 faults") as caught:
        revised(book)
    assert re.findall(r"- Cell ([A-Z])\d+ of the sheet '\d (\w+)'", str(caught.value)) == [
        ("A", "fuel"),
        ("C", "code"),
        ("A", "age"),
    ]


def test_a_file_that_is_no_tariff_is_refused(policies, revised):
    with pytest.raises(DataError, match="holds no rating table"):
        revised(policies.head())


def price_by_hand(lookup, policies):
    """As a rating engine would, from the file for programs."""
    price = np.ones(len(policies))
    for _, rows in lookup.groupby("table"):
        factor = np.zeros(len(policies))
        for row in rows.to_dict("records"):
            applies = np.ones(len(policies), bool)
            for side in ("", "_2"):
                if pd.isna(column := row[f"column{side}"]):
                    continue
                cells = policies[column]
                if pd.notna(row[f"level{side}"]):
                    applies &= cells == row[f"level{side}"]
                else:
                    applies &= ~(cells < float(row[f"from{side}"])) & ~(
                        cells >= float(row[f"to{side}"])
                    )
            factor += applies * row["factor"]
        price *= factor
    return price * policies["years"]


@pytest.mark.parametrize("seed", range(8))
def test_any_valid_edits_give_the_tariff_that_was_typed(seed, paired):
    model, policies = paired
    random = np.random.default_rng(seed)
    lookup = model.tariff.lookup
    is_age = lookup["table"] == "age"
    cuts = np.sort(random.choice(np.arange(20, 78), random.integers(1, 7), replace=False)).astype(
        str
    )
    bands = pd.DataFrame(
        {"table": "age", "column": "age", "from": [None, *cuts], "to": [*cuts, None]}
    )
    lookup = pd.concat([lookup[~is_age], bands], ignore_index=True).assign(cell=None)
    lookup["factor"] = np.exp(random.normal(0, 0.3, len(lookup))).round(3)
    lookup = lookup.sample(frac=1, random_state=seed)
    revision = rowkin.revise(model, policies, edits=lookup)
    predicted = revision.predict(policies)["prediction"]
    assert_allclose(predicted, price_by_hand(lookup, policies))
    assert_allclose(predicted, price_by_hand(revision.tariff.lookup, policies))
    assert_allclose(predicted, revision.impact.rows["after"])
    for edits in (revision.tariff.lookup, revision.tariff.tables):
        assert rowkin.revise(revision, policies.head(50), edits=edits).entry is None


def test_a_file_of_one_emptied_row_lacks_nothing(lookup, revised):
    revision = revised(lookup[lookup["level"] == "Town"].assign(factor=None))
    assert not {"missing_rows", "missing_tables"} & set(kinds(revision))
