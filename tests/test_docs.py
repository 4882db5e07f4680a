import re
import shlex
from pathlib import Path

import pytest

import rowkin
from rowkin.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES[1:] if blocks(page, "python")], ids=lambda page: page.stem
)
def test_the_worked_examples_run_and_print(page, cli, capsys):
    for line in "".join(blocks(page, "sh")).splitlines():
        assert cli("", *shlex.split(line)[1:]).status == 0
    exec("\n".join(blocks(page, "python")), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_names_every_command_and_public_name_and_no_other():
    parts = (rowkin, rowkin.models, rowkin.prepare, rowkin.network, rowkin.dynamics)
    public = {name for part in parts for name in part.__all__} | set(app)
    public -= {"models", "prepare", "network", "dynamics", "--help", "-h", "--version"}
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    listed = set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|[^|]+", text, re.M))))
    assert listed - {"rowkin"} == public - {"DataError", "OptionError", "ModelFileError"}
