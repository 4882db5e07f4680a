"""Calculators, in Chromium."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rowkin
from benchmarks.exports import desktop
from benchmarks.exports.rows import assert_agrees, awkward_rows
from rowkin import OptionError, export

pytestmark = pytest.mark.xdist_group("browser")

FORMATS = Path(__file__).parent.parent.parent / "formats" / "2"
CASES = {
    "classes": {"use": "blend"},
    "counts": {"use": "blend", "counts": 2, "rate": True},
    "competing": {"use": "blend"},
    "drifting": {"use": "blend"},
    "intervals": {"use": "glm", "interval": 0.8},
    "perils": {"use": "tables", "perils": True},
    "portfolio": {"use": "kernel"},
    "sets": {"use": "glm", "interval": 0.8},
}
HEADLINE = "document.querySelector('#headline strong')?.dataset.value"


def load(name):
    return rowkin.load(FORMATS / f"{name}.rowkin")


@pytest.fixture(scope="module")
def page():
    if desktop.BROWSER is None:
        pytest.skip("Chromium is not on the PATH")
    with desktop.browser() as opened:
        yield opened


def press(page, key, code, **more):
    for kind in ("keyDown", "keyUp"):
        page.send("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, **more)


def tab_to(page, name):
    for _ in range(30):
        press(page, "Tab", 9)
        if page.run("document.activeElement.labels?.[0]?.textContent") == name:
            return
    pytest.fail(f"Tab never reaches {name}")


@pytest.mark.parametrize("name", CASES)
def test_it_shows_the_predictions_of_predict(page, name):
    model, options = load(name), CASES[name]
    rows = awkward_rows(model, 8)
    level = model.interval_level(options["use"], options.get("interval"))
    expected = model.predict(rows, **options | {"interval": level})
    given = desktop.run_calculator(page, export(model, "html", **options), rows, expected)
    assert_agrees(given, expected)


def test_names_and_levels_stay_text_and_nothing_is_fetched(page, marked_up):
    model, rows = marked_up
    expected = model.predict(rows, interval=0.9)
    assert_agrees(desktop.run_calculator(page, export(model, "html"), rows, expected), expected)
    assert "=A1 <i>" in {name for name, *_ in page.reasons()}
    assert page.run("document.title") == "A calculator of =y</title>"
    assert page.run("document.querySelectorAll('img, i').length + document.scripts.length") == 2
    assert [url for url in page.requests if not url.startswith(("data:", "blob:"))] == [
        page.run("location.href")
    ]
    assert not page.errors


def test_the_reasons_of_rating_tables_are_those_of_explain(page):
    model = load("poisson")
    rows = pd.read_csv(FORMATS / "poisson.csv").head(1).assign(years=1)
    page.open(export(model, "html", use="tables"))
    page.fill(rows)
    (_, start, _), *shares, _ = page.reasons()
    expected = model.explain(rows, use="tables").contributions.iloc[0]
    assert start == pytest.approx(expected["base"], abs=1e-9)
    assert len(shares) > 2
    for name, share, _ in shares:
        assert share == pytest.approx(expected[name], abs=1e-9)


@pytest.mark.parametrize("name", ["drifting", "recall", "classes", "ordinal", "competing"])
def test_the_reasons_add_up_exactly_and_as_they_are_shown(page, name):
    model = load(name)
    page.open(export(model, "html", use="blend"))
    (figures,) = page.fill(awkward_rows(model, 1))
    _, exact, texts = zip(*page.reasons(), strict=True)
    assert sum(exact[:-1]) == pytest.approx(exact[-1], abs=1e-12)
    shown = [float(each.strip("%").replace("−", "-").replace(",", "")) for each in texts]
    assert sum(shown[:-1]) == pytest.approx(shown[-1], abs=1e-9)
    if name != "ordinal":
        assert str(exact[-1]) in [str(float(value)) for _, value in figures[name != "drifting" :]]


def test_a_keyboard_alone_changes_the_case_on_a_phone(page):
    model = load("intervals")
    page.open(export(model, "html"), width=360)
    page.reasons()
    assert page.run("document.documentElement.scrollWidth") <= 360
    heights = page.run("[...document.forms[0].elements].map(each => each.offsetHeight)")
    assert min(heights) >= 44
    typical = float(page.run(HEADLINE))
    tab_to(page, "years")
    page.send("Input.insertText", text="3")
    press(page, "Enter", 13, text="\r")
    assert float(page.run(HEADLINE)) == pytest.approx(3 * typical)
    assert page.run("document.getElementById('answer').getBoundingClientRect().top") >= 0
    press(page, "Tab", 9)
    press(page, "Enter", 13, text="\r")
    page.wait_for(f"{HEADLINE} == {typical!r}")
    assert not page.errors


def test_a_bad_entry_stops_the_prediction_and_a_far_one_is_marked(page):
    page.open(export(load("intervals"), "html"))
    tab_to(page, "driver_age")
    page.send("Input.insertText", text="400")
    assert "outside what the model was fitted on" in page.run("document.forms[0].innerText")
    assert np.isfinite(float(page.run(HEADLINE)))
    page.send("Input.insertText", text="e")
    assert page.run(HEADLINE) is None
    assert page.run("document.activeElement.ariaInvalid") == "true"


def test_an_older_file_gives_a_calculator_that_says_it_has_no_interval():
    assert "no interval" in export(load("poisson"), "html").notes[0]
    with pytest.raises(OptionError, match="needs a refit"):
        export(load("poisson"), "html", interval=0.9)
