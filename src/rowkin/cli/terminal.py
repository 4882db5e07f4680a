"""What the terminal shows: progress on stderr, then a short summary."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text

from rowkin.cli.next_steps import next_step
from rowkin.errors import listing
from rowkin.findings import Finding, counted
from rowkin.provenance import collecting_inputs
from rowkin.runtime.progress import listening
from rowkin.spelling import for_shell

if TYPE_CHECKING:
    # These load pandas, which `--help` must not wait for.
    from rowkin.data.output import Changes
    from rowkin.reporting.page import Page, TextTable

# The summary should fit one screen. The report has the rest.
_MOST_FINDINGS = 12
_MOST_OF_A_KIND = 3
# Enough for every shape of three nodes in a directed graph.
_MOST_HEADLINE_ROWS = 13
# Without it, the same run always prints the same summary.
_TIMING_COLUMN = "seconds"
# A log has no width, and rich's default of 80 would fold a table's cells.
_LOG_WIDTH = 200
# Often enough to show that a run is alive, without flooding its log.
_LOG_SECONDS = 10
_SEVERITY_STYLES = {"high": "red", "medium": "yellow"}

typed_command: ContextVar[Sequence[str]] = ContextVar("typed_command", default=())


def _console(*, errors: bool = False) -> Console:
    stream = sys.stderr if errors else sys.stdout
    return Console(
        file=stream,
        markup=False,
        emoji=False,
        highlight=False,
        width=None if stream.isatty() else _LOG_WIDTH,
    )


def _printable(text: str) -> str:
    """A user's cell must not be able to send the terminal an escape code, or fail to print."""
    shown = "".join(each if each.isprintable() else "?" for each in text)
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "replace").decode(encoding)


def say(text: str, *, errors: bool = False, style: str | None = None) -> None:
    console = _console(errors=errors)
    console.print(_printable(text), style=style, soft_wrap=not console.is_terminal)


def complain(message: str) -> None:
    for line in f"rowkin: {message}".split("\n"):
        say(line, errors=True, style="red")


@contextmanager
def progress() -> Iterator[None]:
    """A live line on a terminal; in a log, a line for each stage and one every ten seconds."""
    console = _console(errors=True)
    logged_stage = ""
    logged_at = 0.0

    def show(stage: str, done: int, total: int) -> None:
        nonlocal logged_stage, logged_at
        text = _printable(_progress_line(stage, done, total))
        if console.is_terminal:
            status.update(Text(text))
        elif stage != logged_stage or time.monotonic() > logged_at + _LOG_SECONDS:
            console.print(text)
            logged_stage = stage
            logged_at = time.monotonic()

    with console.status("Starting") as status, listening(show):
        yield


def _progress_line(stage: str, done: int, total: int) -> str:
    if not done:
        return stage
    if not total:
        return f"{stage} ({done:,} so far)"
    return f"{stage} ({done:,} of {total:,})"


def show_findings(findings: Sequence[Finding], *, errors: bool = False) -> None:
    findings = list(_without_repeats(findings))
    for finding in findings[:_MOST_FINDINGS]:
        say(f"- {finding.message}", errors=errors, style=_SEVERITY_STYLES.get(finding.severity))
    if len(findings) > _MOST_FINDINGS:
        say(f"- And {len(findings) - _MOST_FINDINGS} more.", errors=errors)


def _without_repeats(findings: Sequence[Finding]) -> Iterator[Finding]:
    """One fault in many columns would crowd out the other findings, so it takes two lines."""
    by_kind: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        by_kind.setdefault((finding.kind, finding.severity), []).append(finding)
    for first, *others in by_kind.values():
        yield first
        if len(others) < _MOST_OF_A_KIND or not all(each.columns for each in others):
            yield from others
        else:
            columns = listing([name for each in others for name in each.columns])
            yield Finding(first.kind, f"There are like findings of {columns}.", first.severity)


def show_changes(changes: Changes, folder: Path) -> None:
    """Say what became of the files that were in an output folder."""
    if changes.removed:
        say(f"Removed {', '.join(changes.removed)}, which an earlier run wrote.")
    for notice in changes.notices(folder):
        say(notice, style="yellow")


def show_next_step(result: Any, diverted: Mapping[str, str] | None = None) -> None:
    if step := next_step(result, diverted):
        say(f"Next, to {step.purpose}:")
        show_command(step.command)


def show_command(line: str) -> None:
    # A line break would spoil it for pasting.
    _console().print(_printable(f"  {line}"), style="bold", soft_wrap=True)


def _show_page(page: Page) -> None:
    for sentence in page.verdict:
        say(sentence)
    if page.headline:
        _show_table(page.headline)
    show_findings(page.findings)


def _show_table(headline: TextTable) -> None:
    from rich import box
    from rich.table import Table

    cells = headline.cells.drop(columns=_TIMING_COLUMN, errors="ignore")
    table = Table(*map(_printable, cells.columns), box=box.SIMPLE_HEAD)
    for row in cells.head(_MOST_HEADLINE_ROWS).itertuples(index=False):
        style = "bold" if row[0] == headline.marked else None
        table.add_row(*(_printable(str(cell)) for cell in row), style=style)
    if len(cells) > _MOST_HEADLINE_ROWS:
        table.caption = f"  The report has {counted(len(cells) - _MOST_HEADLINE_ROWS, 'more row')}."
        table.caption_justify = "left"
    _console().print(table)


def run_into(out: Path, compute: Callable[[], Any], inputs: Iterable[Path | None]) -> None:
    """Check the destination, compute a result, write its folder and summarise it."""
    out = out.expanduser()
    with progress(), collecting_inputs([*inputs, *_typed_files()]) as read:
        from rowkin.data.output import check_folder
        from rowkin.data.output.manifest import PAPER_PREFIX, REPORT, RESULTS
        from rowkin.reporting.folders import write_folder

        show_changes(check_folder(out, read), out)
        result = compute()
        written = write_folder(result, out, command=for_shell(typed_command.get()), inputs=read)
    _show_page(written.page)
    show_changes(written.changes, out)
    own = [name for name in written.files if not name.startswith(PAPER_PREFIX)]
    say(f"Wrote {out / REPORT}, with {', '.join([RESULTS, *own])}.")
    if len(own) < len(written.files):
        say(f"The tables and figures for a paper are {out / PAPER_PREFIX}*.csv and .svg.")
    show_next_step(result, written.changes.diverted)


def _typed_files() -> list[str]:
    """Any file on the command line of a command that writes a folder is one of its inputs."""
    words = [
        word.partition("=")[2] if word.startswith("--") else word for word in typed_command.get()
    ]
    # A word may be any text, and pathlib raises on some of it.
    return [word for word in words if os.path.isfile(os.path.expanduser(word))]  # noqa: PTH111, PTH113
