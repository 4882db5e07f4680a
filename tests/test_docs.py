import importlib
import re

import pytest
from markupsafe import Markup

import rowkin
from docs.site.replay import DOCS, PAGES, has_examples, replay
from rowkin.cli.app import app, run

ROOT = DOCS.parent
ALL_PAGES = [*sorted(ROOT.glob("*.md")), *PAGES]
NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
# Another processor or library version may move a figure this much, or by one in its last digit.
TOLERANCE = 0.02


def name_of(page):
    return page.relative_to(ROOT).with_suffix("").as_posix()


def words_in(text):
    """A number that gains a digit moves the padding of its table, and the ends of lines."""
    return NUMBER.sub("0", text).replace("─", "").split()


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=name_of)
def test_the_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Drawing is most of a report's time, and tests/reporting covers it.
    reporting = importlib.import_module("rowkin.reporting.report")
    monkeypatch.setattr(reporting, "_svg", lambda picture: Markup())
    shown, printed = page.read_text("utf-8"), replay(page).text
    remedy = f"If the change is meant, run: make tutorials ONLY={page.relative_to(ROOT)}"
    assert words_in(printed) == words_in(shown), remedy
    for real, given in zip(NUMBER.findall(printed), NUMBER.findall(shown), strict=True):
        decimals = len(given.partition(".")[2])
        last_digit = 1.01 * 10**-decimals if decimals else 0
        expected = pytest.approx(float(given.replace(",", "")), rel=TOLERANCE, abs=last_digit)
        assert float(real.replace(",", "")) == expected, remedy


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", ALL_PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)# ]*)(?:#([^) ]+))?", page.read_text("utf-8"))
    for path, anchor in links:
        target = page.parent / (path or page.name)
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page_since_its_tables_are_the_sites_navigation():
    listed = re.findall(r"^\| \[.+?\]\((.+?)\.md\)", (ROOT / "README.md").read_text("utf-8"), re.M)
    assert sorted([*listed, "README"]) == sorted(map(name_of, ALL_PAGES))


def test_the_reference_names_every_command_and_public_name_and_no_other():
    parts = (rowkin, rowkin.models, rowkin.prepare, rowkin.network, rowkin.dynamics)
    public = {name for part in parts for name in part.__all__} | set(app)
    public -= {"models", "prepare", "network", "dynamics", "--help", "-h", "--version"}
    text = (DOCS / "reference.md").read_text("utf-8")
    listed = set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|[^|]+", text, re.M))))
    assert listed - {"rowkin"} == public - {"DataError", "OptionError", "ModelFileError"}


def test_every_option_that_the_manual_names_exists(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    for name in (name for name in app if not name.startswith("-")):
        models = [each for each in app[name] if not each.startswith("-")]
        for words in [[name, model] for model in models] or [[name]]:
            run([*words, "--help"])
    # A line of help starts with its option's names, and its description may mention others.
    names = re.findall(r"^\W*((?:[A-Z-]+ +)?(?:--[a-z-]+ +)+)", capsys.readouterr().out, re.M)
    known = set(" ".join(names).split()) | {"--help", "--version"}
    of_other_programs = {"--wheel-dir", "--find-links", "--no-deps", "--no-index", "--charts"}
    text = " ".join(page.read_text("utf-8") for page in ALL_PAGES)
    assert set(re.findall(r"--[a-z][a-z-]*", text)) - of_other_programs <= known
