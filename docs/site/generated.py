"""A Sphinx extension that fills in the navigation and the two references from the source."""

import inspect
import io
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cyclopts.help import HelpEntry, HelpPanel
from pygments.lexers.special import TextLexer
from rich.console import Console
from sphinx.application import Sphinx

import rowkin
from rowkin.cli.app import app as command_line
from rowkin.cli.help_pages import PAGES, HelpPage, commands_of

_PACKAGES = (rowkin, rowkin.models, rowkin.prepare, rowkin.network, rowkin.dynamics)
# Every command that reads a file has these options, so the page gives them once.
_SHARED_HEADING = "Reading the file"
# Wide enough that rich never breaks a description.
_ONE_LINE = 10_000


def setup(sphinx: Sphinx) -> dict[str, bool]:
    sphinx.connect("source-read", _fill)
    sphinx.connect("autodoc-process-docstring", _as_plain_text)
    sphinx.add_lexer("csv", TextLexer)
    sphinx.connect("build-finished", _add_index)
    return {"parallel_read_safe": True}


def _fill(sphinx: Sphinx, page: str, source: list[str]) -> None:
    (text,) = source
    additions = {"README": _navigation(text), "docs/commands": _commands(), "docs/api": _api()}
    source[0] = "\n\n".join([text, *additions.get(page, ())])


def _as_plain_text(
    sphinx: Sphinx, kind: str, name: str, member: Any, options: Any, lines: list[str]
) -> None:
    """Docstrings number their sources from 1, which would clash on one page, and write |x|."""
    for position, line in enumerate(lines):
        line = re.sub(r"^\.\. \[(\d+)\]", r"*  [\1]", line)
        line = re.sub(r"(\[\d+\])_", r"\1", line)
        lines[position] = re.sub(r"\|(\S[^|]*)\|", "\N{DIVIDES}\\1\N{DIVIDES}", line)


def _add_index(sphinx: Sphinx, failure: Exception | None) -> None:
    if failure is None:
        shutil.copy(Path(sphinx.outdir, "README.html"), Path(sphinx.outdir, "index.html"))


def _navigation(readme: str) -> Iterator[str]:
    """The side bar has the README's tables of pages, each under its first column's heading."""
    manual = readme.partition("\n## Manual\n")[2]
    for caption, rows in re.findall(r"^\| (.+?) \|.*\n\|[-|]+\n((?:\|.*\n)+)", manual, re.M):
        links = re.findall(r"^\| \[(.+?)\]\((.+?)\.md\)", rows, re.M)
        entries = "\n".join(f"{title} <{page}>" for title, page in links)
        yield f"```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```"


class _Recorder:
    """A help formatter that keeps what a command's own would print."""

    def __init__(self, page: HelpPage) -> None:
        self.page = page
        self.panels: list[HelpPanel] = []
        self.usage = self.description = ""

    def render_usage(self, console: Console, options: Any, usage: Any) -> None:
        self.usage = str(usage).strip().removeprefix("Usage: ")

    def render_description(self, console: Console, options: Any, description: Any) -> None:
        self.description = _as_markdown(description)

    def __call__(self, console: Console, options: Any, panel: HelpPanel) -> None:
        self.panels += self.page.split(panel)


def _commands() -> Iterator[str]:
    shared = ""
    for words, command in commands_of(command_line):
        if command.default_command is None:
            continue
        shown = command.help_formatter = _Recorder(PAGES[words])
        command_line.help_print(words.split())
        yield f"## {words}"
        yield shown.description
        yield "\n".join(["```sh", *shown.page.examples, "```"])
        for panel in shown.panels:
            if panel.title == _SHARED_HEADING:
                shared = _table(panel)
                yield "It also takes [the options for reading a file](#reading-a-file)."
            else:
                yield _table(panel)
    yield "## Reading a file"
    yield shared


def _table(panel: HelpPanel) -> str:
    rows = [
        f"| `{' '.join(entry.display_labels_with_metavar)}` | {_meaning(entry)} |"
        for entry in panel.entries
    ]
    return "\n".join([f"| {panel.title} | |", "|---|---|", *rows])


def _meaning(entry: HelpEntry) -> str:
    sentences = [_as_markdown(entry.description)]
    if entry.choices:
        sentences.append(f"One of {', '.join(f'`{each}`' for each in entry.choices)}.")
    if entry.default is not None:
        sentences.append(f"By default `{entry.default}`.")
    if entry.required:
        sentences.append("**Required.**")
    return " ".join(sentences)


def _as_markdown(renderable: Any) -> str:
    printed = io.StringIO()
    Console(file=printed, width=_ONE_LINE, color_system=None).print(renderable)
    return re.sub(r"[\\`*_|<\[]", r"\\\g<0>", " ".join(printed.getvalue().split()))


def _api() -> Iterator[str]:
    results: dict[type, None] = {}
    for package in _PACKAGES:
        yield f"## {package.__name__}"
        for name in package.__all__:
            member = getattr(package, name)
            if inspect.isfunction(member):
                yield _directive("autofunction", f"{package.__name__}.{name}")
                results |= dict.fromkeys(_result_classes(member))
            elif inspect.isclass(member):
                yield _class(member, f"{package.__name__}.{name}")
    yield "## Results"
    yield "The functions above return these. Take them from a call, since their modules may move."
    for result in sorted(results, key=lambda each: each.__name__):
        yield _class(result, f"{result.__module__}.{result.__name__}")


def _result_classes(function: Any) -> list[type]:
    returned = inspect.signature(function).return_annotation
    is_ours = inspect.isclass(returned) and returned.__module__.startswith("rowkin.")
    return [returned] if is_ours else []


def _class(kind: type, name: str) -> str:
    """With the documented methods that rowkin gives it, and none of scikit-learn's."""
    members = {
        member
        for base in kind.__mro__
        if base.__module__.startswith("rowkin.")
        for member, value in vars(base).items()
        if isinstance(value, property) or inspect.isfunction(value)
        if not member.startswith("_") and value.__doc__
    }
    options = [f":members: {', '.join(sorted(members))}"] if members else []
    return _directive("autoclass", name, *options)


def _directive(kind: str, name: str, *options: str) -> str:
    return "\n".join(
        ["```{eval-rst}", f".. {kind}:: {name}", *(f"   {each}" for each in options), "```"]
    )
