"""Workbooks, worked out by LibreOffice. It starts slowly, so one run serves all the tests."""

import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import rowkin
from benchmarks.exports import desktop
from benchmarks.exports.rows import assert_agrees, awkward_rows
from rowkin import OptionError, export

pytestmark = pytest.mark.xdist_group("office")

FORMATS = Path(__file__).parent.parent.parent / "formats" / "2"
CASES = {
    "classes": {"use": "tables"},
    "counts": {"use": "glm", "counts": 2, "rate": True},
    "competing": {"use": "glm"},
    "drifting": {"use": "tables"},
    "intervals": {"use": "glm", "interval": 0.9},
    "perils": {"use": "tables", "perils": True},
    "poisson": {"use": "tables"},
    "portfolio": {"use": "glm"},
    "sets": {"use": "glm", "interval": 0.8},
}
RISK = {"driver_age": 23, "region": "capital ", "power_kw": 140, "density": 900, "years": 0.5}


def load(name):
    return rowkin.load(FORMATS / f"{name}.rowkin")


def beside(sheet, label, after=None):
    """The cell to the right of the first with a label, below any that has another."""
    labels = [cell.value for cell in sheet["A"]]
    return sheet.cell(labels.index(label, labels.index(after) if after else 0) + 1, 2)


def risk():
    return pd.read_csv(FORMATS / "poisson.csv").iloc[0].to_dict() | RISK


def typed_in(use, **changes):
    book = desktop.workbook_of(export(load("poisson"), "xlsx", use=use))
    labels = [cell.value for cell in book["Rate"]["A"]]
    for name, value in (risk() | changes).items():
        if name in labels:
            beside(book["Rate"], name).value = value
    return book


def edited_books():
    books = {name: typed_in(name) for name in ("tables", "glm")}
    books |= {f"dearer {name}": typed_in(name) for name in ("tables", "glm")}
    for name in ("tables", "glm"):
        beside(books[f"dearer {name}"]["Factors"], "Capital", after="region").value *= 1.25
    books["steeper"] = typed_in("glm")
    slopes = [row for row in books["steeper"]["Factors"].rows if "of power_kw" in str(row[0].value)]
    slopes[0][1].value += 0.01
    return books | {"word": typed_in("glm", driver_age="old"), "void": typed_in("glm", years=None)}


@pytest.fixture(scope="module")
def cases(marked_up):
    """Each a model, some rows and the options."""
    found = {name: (load(name), awkward_rows(load(name), 12), CASES[name]) for name in CASES}
    return found | {f"marked up {use}": (*marked_up, {"use": use}) for use in ("glm", "tables")}


@pytest.fixture(scope="module")
def worked_out(cases):
    if desktop.OFFICE is None:
        pytest.skip("LibreOffice is not on the PATH")
    books = {
        name: desktop.with_rows(desktop.workbook_of(export(model, "xlsx", **options)), rows)
        for name, (model, rows, options) in cases.items()
    }
    books |= edited_books()
    return dict(zip(books, desktop.recalculated(books.values()), strict=True))


def price(book):
    return beside(book["Rate"], "prediction").value


@pytest.mark.parametrize("name", [*CASES, "marked up glm", "marked up tables"])
def test_pasted_rows_get_the_predictions_of_predict(cases, worked_out, name):
    model, rows, options = cases[name]
    expected = model.predict(rows, **options)
    assert_agrees(desktop.answers(worked_out[name], expected), expected)


@pytest.mark.parametrize("use", ["tables", "glm"])
def test_a_typed_risk_shows_the_factors_of_its_price(worked_out, use):
    expected = load("poisson").predict_row(risk(), use=use)["prediction"]
    assert price(worked_out[use]) == pytest.approx(expected, rel=1e-9)
    rows = list(worked_out[use]["Rate"].values)
    parts = rows[[row[0] for row in rows].index("Made up of") + 1 :]
    assert np.prod([row[1] for row in parts]) * RISK["years"] == pytest.approx(expected, rel=1e-9)
    assert {row[0]: row[2] for row in parts}["region"] == "Capital"


@pytest.mark.parametrize("use", ["tables", "glm"])
def test_the_price_follows_a_changed_factor(worked_out, use):
    assert price(worked_out[f"dearer {use}"]) == pytest.approx(1.25 * price(worked_out[use]))


def test_the_price_follows_a_changed_slope_as_its_label_says(worked_out):
    labels = [str(cell.value) for cell in worked_out["glm"]["Factors"]["A"]]
    centre = float(next(each for each in labels if "of power_kw" in each).rpartition(" ")[2])
    factor = price(worked_out["steeper"]) / price(worked_out["glm"])
    assert factor == pytest.approx(np.exp(0.01 * (RISK["power_kw"] - centre)), rel=1e-4)


def test_a_word_for_a_number_or_no_exposure_gives_no_price(worked_out):
    assert price(worked_out["word"]) == "#N/A"
    assert not price(worked_out["void"])


@pytest.mark.parametrize("name", ["classes", "drifting", "intervals", "perils"])
def test_the_saved_values_are_those_of_the_formulas(cases, worked_out, name):
    model, _, options = cases[name]
    content = io.BytesIO(export(model, "xlsx", **options).content)
    saved = openpyxl.load_workbook(content, data_only=True)["Rate"].values
    for before, after in zip(saved, worked_out[name]["Rate"].values, strict=True):
        for cell, expected in zip(before, after, strict=True):
            is_number = isinstance(expected, float)
            assert (cell or None) == (pytest.approx(expected) if is_number else expected or None)


@pytest.mark.parametrize("use", ["glm", "tables"])
def test_no_name_or_level_becomes_a_formula_or_part_of_one(marked_up, use):
    book = desktop.workbook_of(export(marked_up[0], "xlsx", use=use))
    cells = [cell for sheet in book for row in sheet.rows for cell in row]
    texts = {cell.value for cell in cells if cell.data_type == "s"}
    assert {"=1+1", "@SUM(A1)", "=A1 <i>", "@1 code"} <= texts
    formulas = " ".join(cell.value for cell in cells if cell.data_type == "f")
    assert not any(each in formulas for each in ("=1+1", "SUM(A1", "<i>", "@", "Brien"))


def test_a_model_without_factors_is_refused_for_the_best_that_has_them():
    with pytest.raises(OptionError, match=r"not made of factors.*can be is glm"):
        export(load("portfolio"), "xlsx", use="kernel")
