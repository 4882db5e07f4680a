"""What the terminal shows: progress on stderr, then a short summary."""

import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

import rowkin
from rowkin.findings import Finding
from rowkin.runtime.progress import listening

if TYPE_CHECKING:
    from rowkin.reporting.page import Page

_MOST_FINDINGS = 12
typed_command: ContextVar[Sequence[str]] = ContextVar("typed_command", default=())


def _console(*, errors: bool = False) -> Console:
    stream = sys.stderr if errors else sys.stdout
    return Console(
        file=stream,
        markup=False,
        emoji=False,
        highlight=False,
        width=None if stream.isatty() else 200,
    )


def _plain(text: str) -> str:
    """A user's cell must not be able to send the terminal an escape code, or fail to print."""
    shown = "".join(each if each.isprintable() else "?" for each in text)
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "replace").decode(encoding)


def say(text: str, *, errors: bool = False, style: str | None = None) -> None:
    console = _console(errors=errors)
    console.print(_plain(text), style=style, soft_wrap=not console.is_terminal)


def complain(message: str) -> None:
    say(f"rowkin: {message}", errors=True, style="red")


@contextmanager
def progress() -> Iterator[None]:
    """A live line on a terminal; in a log, a line for each stage and one every ten seconds."""
    console, latest = _console(errors=True), ("", 0.0)

    def show(stage: str, done: int, total: int) -> None:
        nonlocal latest
        text = _plain(
            f"{stage} ({done:,} {f'of {total:,}' if total else 'so far'})" if done else stage
        )
        if console.is_terminal:
            from rich.text import Text

            status.update(Text(text))
        elif stage != latest[0] or time.monotonic() > latest[1] + 10:
            console.print(text)
            latest = stage, time.monotonic()

    with console.status("Starting") as status, listening(show):
        yield


def show_findings(findings: Sequence[Finding], *, errors: bool = False) -> None:
    for finding in findings[:_MOST_FINDINGS]:
        say(
            f"- {finding.message}",
            errors=errors,
            style={"high": "red", "medium": "yellow"}.get(finding.severity),
        )
    if rest := findings[_MOST_FINDINGS:]:
        say(f"- And {len(rest)} more.", errors=errors)


def _show_page(page: "Page") -> None:
    from rich import box
    from rich.table import Table

    for sentence in page.verdict:
        say(sentence)
    if page.headline:
        table = Table(*map(_plain, page.headline.cells.columns), box=box.SIMPLE_HEAD)
        for row in page.headline.cells.head(15).itertuples(index=False):
            table.add_row(
                *(_plain(str(cell)) for cell in row),
                style="bold" if row[0] == page.headline.marked else None,
            )
        _console().print(table)
    show_findings(page.findings)


def run_into(
    out: Path, compute: Callable[[], Any], inputs: Iterable[Path | None], files: Iterable[str] = ()
) -> None:
    """Check the destination, compute a result, write its folder and summarise it."""
    with progress():
        from rowkin.data.output import check_destination

        check_destination([out / name for name in ("results.json", "report.html", *files)], inputs)
        result = compute()
        report = rowkin.write(result, out, command=shlex.join(typed_command.get()))
    _show_page(report.page)
    written = [name for name, content in result.files().items() if content is not None]
    say(f"Wrote {out / 'report.html'}, with {', '.join(['results.json', *written])}.")
