"""Reports, in Chromium."""

import json
from dataclasses import replace
from itertools import count

import pytest

import rowkin
from benchmarks.exports import desktop

pytestmark = pytest.mark.xdist_group("browser")

# Between the margins of a sheet of A4, in CSS pixels.
PAPER_WIDTH = 688
PAGE_NUMBERS = count()
WIDE_TABLES = """[...document.querySelectorAll('table')]
  .filter(each => each.offsetWidth > document.querySelector('main').clientWidth)
  .map(each => each.tHead.innerText)"""
UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"


@pytest.fixture(scope="module")
def browser():
    if desktop.BROWSER is None:
        pytest.skip("Chromium is not on the PATH")
    with desktop.browser() as opened:
        yield opened


@pytest.fixture(scope="module")
def pricing_report(study):
    return rowkin.report(study)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. It runs no script of its own, but the browser's tools may."""

    def open_report(report, width, media="screen"):
        path = tmp_path / f"{next(PAGE_NUMBERS)}.html"
        report.save(path)
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.send("Emulation.setDeviceMetricsOverride", **metrics)
        browser.send("Emulation.setEmulatedMedia", media=media)
        browser.send("Page.navigate", url=path.as_uri())
        is_there = f"location.href == {json.dumps(path.as_uri())}"
        browser.wait_for(f"{is_there} && document.readyState == 'complete'")
        return browser

    return open_report


def of_each(page, selector, expression):
    return page.run(f"[...document.querySelectorAll('{selector}')].map(each => {expression})")


def test_the_report_fits_a_phone_a_desk_and_paper_and_text_stays_text(patients, show):
    name = "<b>$x^$</b><script>"
    patients = patients.rename(columns={"outcome": name, "ward": "<img src=x>"}).replace(
        "ill", "$\\ill$ <b>"
    )
    report = rowkin.report(rowkin.fit(patients, name, models="glm", sensitive="smoker"))
    for width, media in ((375, "screen"), (900, "screen"), (PAPER_WIDTH, "print")):
        page = show(report, width, media)
        page.run(UNFOLD)
        text = page.run("document.body.innerText")
        assert text.startswith(f"A model of {name}")
        assert "<img src=x>" in text
        assert not of_each(page, "script, img, link, b", "each.tagName")
        assert page.run("document.documentElement.scrollWidth") <= width
        assert min(of_each(page, "figure svg", "each.getBoundingClientRect().width")) > 300
        assert all(of_each(page, "figcaption", "each.innerText"))
        # On a phone a wide table scrolls by itself.
        assert width == 375 or not page.run(WIDE_TABLES)


def test_each_link_of_the_contents_opens_its_section_with_the_title_in_sight(pricing_report, show):
    page = show(pricing_report, 1300)
    assert of_each(page, "details.part", "each.open").count(False) >= 3
    for anchor, title in of_each(page, "nav li a", "[each.hash, each.innerText]"):
        page.run(f"document.querySelector('nav a[href=\"{anchor}\"]').click()")
        page.wait_for(f"document.querySelector('{anchor}:target')?.checkVisibility()")
        heading = "document.querySelector(':target').closest('section, .part').querySelector('h2')"
        assert page.run(f"{heading}.innerText") == title
        assert 0 <= page.run(f"{heading}.getBoundingClientRect().top") < 800


def test_folded_sections_are_printed(pricing_report, show):
    for media in ("screen", "print"):
        page = show(pricing_report, 900, media)
        are_shown = of_each(page, ".part > div", "each.checkVisibility()")
        assert set(are_shown) == {media == "print"}


def test_in_a_notebook_the_contents_lead_into_the_report(pricing_report, show):
    # Without its sandbox, the frame can be looked into.
    cell = pricing_report._repr_html_().replace("<iframe sandbox", "<iframe", 1)
    page = show(replace(pricing_report, html=cell), 900)
    page.run("frames[0].document.querySelector('nav .folded a').click()")
    assert page.run("frames[0].document.querySelector('nav a').href") == "about:srcdoc#top"
    page.wait_for("frames[0].document.querySelector(':target')?.checkVisibility()")
