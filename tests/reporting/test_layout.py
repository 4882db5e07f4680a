import pandas as pd
import pytest

from rowkin.findings import Finding
from rowkin.reporting.layout import Cell, grid, parts, split_findings
from rowkin.reporting.page import Page, Section, TextTable


def test_folded_sections_follow_the_open_ones_and_empty_ones_are_left_out():
    table = TextTable("t", pd.DataFrame({"a": [1]}))
    sections = [
        Section("b", [table, "text", table], folded=True),
        Section("empty", []),
        Section("c", ["text"]),
        Section("a", ["text"]),
    ]
    placed = parts(Page("title", [], [], sections))
    assert [(part.title, part.extent) for part in placed] == [
        ("c", ""),
        ("a", ""),
        ("b", "2 tables"),
    ]


def test_anchors_are_plain_and_distinct_whatever_the_titles():
    titles = ['By "<peril>"', "By peril", "東京", "大阪", "Findings", "By peril 2"]
    placed = parts(Page("title", [], [], [Section(title, ["text"]) for title in titles]))
    expected = ["by-peril", "by-peril-2", "section", "section-2", "findings-2", "by-peril-2-2"]
    assert [part.anchor for part in placed] == expected


@pytest.mark.parametrize(
    ("severities", "n_folded"),
    [("high low low", 0), ("high high medium medium low", 0), ("high medium low low low", 3)],
)
def test_only_minor_findings_are_folded_and_only_among_many(severities, n_folded):
    findings = [Finding("kind", "message", severity) for severity in severities.split()]
    shown, folded = split_findings(findings)
    assert [*shown, *folded] == findings
    assert [each.severity for each in folded] == ["low"] * n_folded


def test_columns_are_styled_by_what_they_hold():
    cells = {
        "id": ["7", "8"],
        "count": ["1,200", "−3.5%"],
        "estimate": ["0.8 (-0.7 to 1,000.9)", "–"],
        "band": ["under 5", "the driver's age (5 to 9)"],
        "note": ["", "A sentence that is far too long for one line of a cell."],
    }
    laid_out = grid(pd.DataFrame(cells))
    assert laid_out.styles == ["labels", "figures", "figures", "phrases", "sentences"]
    assert laid_out.rows[0][2] == Cell("0.8", "(-0.7 to 1,000.9)")
    assert laid_out.rows[1][3] == Cell("the driver's age (5 to 9)")
