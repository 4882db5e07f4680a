"""Run the manual's examples. `make tutorials` writes their output and pictures into the pages.

A page's `sh` and `python` blocks run in order, in one empty folder. Other blocks are only shown.

- A `text` block straight after one of those holds what it prints.
- A `csv` block after a line that ends in a file's name, as in "`edits.csv`:", is that file.
- A picture with a title, as in ``![...](name.png "Lift")``, is that chart of the latest report.
"""

import contextlib
import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

from PIL import Image

from rowkin.cli.app import run
from rowkin.reporting import folders

DOCS = Path(__file__).parent.parent
PAGES = sorted(DOCS.rglob("*.md"))

_STEP = re.compile(
    r"^```(?P<language>sh|python)\n(?P<code>(?s:.*?))^```\n(?:\n```text\n(?P<shown>(?s:.*?))^```\n)?"
    r"|`(?P<file>[\w.]+)`:\n\n```csv\n(?P<content>(?s:.*?))^```\n"
    r"""|^!\[.*\]\((?P<picture>\S+) "(?P<chart>.+)"\)""",
    re.MULTILINE,
)
# What a code block of the site holds without scrolling.
_COLUMNS = 88
# Sharp at the width of a page. With so few colours a chart takes about 15 kB.
_DPI = 120
_COLOURS = 64
# From this width the report has its side bar.
_SCREEN = "1300,820"


@dataclass
class Replay:
    """The page's text with what was really printed, and each picture's figure by its path."""

    text: str = ""
    figures: dict[Path, Any] = field(default_factory=dict)


def replay(page: Path) -> Replay:
    """Run a page in the current folder."""
    found = Replay()
    variables: dict[str, Any] = {}
    reports = []
    real_report = folders.report

    def report(*arguments: Any, **options: Any) -> Any:
        reports.append(real_report(*arguments, **options))
        return reports[-1]

    def take(step: re.Match[str]) -> str:
        if step["file"]:
            Path(step["file"]).write_text(step["content"], "utf-8")
        elif step["picture"]:
            found.figures[page.parent / step["picture"]] = reports[-1].figures[step["chart"]]
        else:
            printed = _printed(step["language"], step["code"], variables)
            if step["shown"] is not None:
                return f"{step.string[step.start() : step.start('shown')]}{printed}```\n"
        return step[0]

    with mock.patch.object(folders, "report", report):
        found.text = _STEP.sub(take, page.read_text("utf-8"))
    return found


def has_examples(page: Path) -> bool:
    return _STEP.search(page.read_text("utf-8")) is not None


def _printed(language: str, code: str, variables: dict[str, Any]) -> str:
    output = io.StringIO()
    with contextlib.redirect_stdout(output):
        if language == "python":
            exec(code, variables)
        else:
            for line in code.replace("\\\n", " ").splitlines():
                _run_line(shlex.split(line, comments=True))
    return "".join(f"{line}\n" for line in _wrapped(output.getvalue()))


def _run_line(words: list[str]) -> None:
    match words:
        case ["rowkin", *arguments]:
            if status := run(arguments):
                raise RuntimeError(f"{shlex.join(words)} ended with status {status}")
        case ["head", "-n", count, name]:
            print(*Path(name).read_text("utf-8").splitlines()[: int(count)], sep="\n")
        case _:
            raise ValueError(f"Cannot run {shlex.join(words)}. Show it in a console block.")


def _wrapped(output: str) -> Iterator[str]:
    """Sentences fold as in a terminal. Tables, commands and the lines of a file do not."""
    for line in map(str.rstrip, output.splitlines()):
        if len(line) <= _COLUMNS or line.startswith((" ", '"')) or "  " in line:
            yield line
        else:
            indent = "  " if line.startswith("- ") else ""
            yield from textwrap.wrap(
                line, _COLUMNS, subsequent_indent=indent, break_on_hyphens=False
            )


def _save_small(picture: io.BytesIO | Path, path: Path) -> None:
    with Image.open(picture) as image:
        few = image.convert("RGB").quantize(_COLOURS, Image.Quantize.FASTOCTREE)
    few.save(path, optimize=True)


def _refresh(page: Path) -> None:
    found = replay(page)
    page.write_text(found.text, "utf-8")
    for path, figure in found.figures.items():
        drawn = io.BytesIO()
        figure.savefig(drawn, format="png", dpi=_DPI)
        _save_small(drawn, path)


def _photograph_report(path: Path) -> None:
    """The README's picture, of the report that `make demo` writes."""
    browser = shutil.which("chromium") or sys.exit(f"{path.name} needs Chromium on the PATH.")
    _run_line(["rowkin", "demo"])
    flags = (
        "--headless --no-sandbox --disable-gpu --disable-background-networking --hide-scrollbars"
    )
    shot = Path("shot.png").absolute()
    own = [f"--user-data-dir={Path.cwd()}", f"--window-size={_SCREEN}", f"--screenshot={shot}"]
    report = Path("rowkin-demo/report.html").absolute().as_uri()
    subprocess.run([browser, *flags.split(), *own, report], check=True, capture_output=True)
    _save_small(shot, path)


if __name__ == "__main__":
    named = [Path(each).absolute() for each in sys.argv[1:]]
    for each in named or [*filter(has_examples, PAGES), DOCS / "report.png"]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            (_refresh if each.suffix == ".md" else _photograph_report)(each)
