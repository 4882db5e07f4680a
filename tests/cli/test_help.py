import shlex

import pytest

from rowkin.cli.app import app
from rowkin.cli.help_pages import PAGES, commands_of

COMMANDS = dict(commands_of(app))
# More than this under one heading is a list to search, not a group.
MOST_IN_A_GROUP = 16


@pytest.mark.parametrize("words", COMMANDS)
def test_help_opens_with_examples_that_parse_and_groups_its_options(words, cli, monkeypatch):
    page = PAGES[words]
    for example in page.examples:
        assert example.startswith(f"rowkin {words}")
        app.parse_args(shlex.split(example)[1:], exit_on_error=False)

    shown = []
    split = page.split

    def recording(panel):
        parts = list(split(panel))
        shown.extend(parts)
        return parts

    monkeypatch.setattr(page, "split", recording)
    lines = cli(f"{words} --help").out.splitlines()
    assert lines[1 : len(page.examples) + 1] == [f"  {each}" for each in page.examples]
    titles = [panel.title for panel in shown]
    assert len(set(titles)) == len(titles)
    assert set(page.headings) <= set(titles)
    assert max(len(panel.entries) for panel in shown) <= MOST_IN_A_GROUP
    entries = [entry for panel in shown for entry in panel.entries]
    assert [each.display_labels for each in entries if not each.description] == []
