"""The folder that a command writes."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from rowkin.data.output import Changes, check_destination, staged, write_table
from rowkin.data.output.manifest import MANIFEST, REPORT, RESULTS
from rowkin.options.public import public
from rowkin.provenance import inputs_of
from rowkin.reporting.report import Report, report, versions
from rowkin.runtime.progress import announce


@dataclass(frozen=True, repr=False, kw_only=True)
class WrittenReport(Report):
    """A report, with an account of the folder that it was written in.

    Attributes
    ----------
    folder
        The folder, with any ``~`` expanded.
    files
        The names of the result's own files, as in results.json.
    changes
        The files that were `kept` under another name, `diverted` from an input, or `removed`.
    """

    folder: Path
    files: tuple[str, ...]
    changes: Changes


@public()
def write(
    result: Any, folder: str | os.PathLike[str], *, command: str | None = None
) -> WrittenReport:
    """Write results.json, report.html and the result's own files, all or none.

    Only files that rowkin wrote, and that nobody has changed since, are replaced, or removed as
    stale. Any other file in the way is kept under a name such as ``report.kept.html``. An input
    stays as it is, and the output takes a name such as ``predictions.new.csv``. Both give a
    warning.

    Parameters
    ----------
    result
        The result of any command.
    folder
        Where to write. It is made if need be.
    command
        A command line for the report to quote, as the way to repeat it.

    Returns
    -------
    WrittenReport
        The report. Its `changes` say what became of the other files in the folder.
    """
    written = write_folder(result, folder, command=command)
    for notice in written.changes.notices(written.folder):
        # Past the two wrappers of a public function, to the user's own line.
        warnings.warn(notice, stacklevel=4)
    return written


def write_folder(
    result: Any, folder: str | os.PathLike[str], *, command: str | None, inputs: Iterable[Path] = ()
) -> WrittenReport:
    """Do the work of `write`, for a caller that knows more inputs, and gives the notices itself."""
    folder = Path(folder).expanduser()
    inputs = [*inputs, *inputs_of(result)]
    check_destination([folder / RESULTS, folder / REPORT], inputs)
    announce("Writing the report")
    drawn = report(result, command=command)
    contents = {name: content for name, content in result.files().items() if content is not None}
    contents |= drawn.attachments
    summary = result.summary()
    with staged(folder, inputs) as staging:
        files = [staging.add(name, partial(_save, content)) for name, content in contents.items()]
        drawn.save(staging / REPORT)
        about_run = {
            "verdict": drawn.page.verdict,
            "versions": versions(),
            "command": command,
            "files": files,
            "manifest": MANIFEST,
        }
        (staging / RESULTS).write_bytes(_as_json(summary | about_run))
    of_report = {field.name: getattr(drawn, field.name) for field in fields(drawn)}
    return WrittenReport(**of_report, folder=folder, files=tuple(files), changes=staging.changes)


def _save(content: Any, path: Path) -> None:
    if isinstance(content, pd.DataFrame):
        write_table(content, path)
    elif isinstance(content, str):
        path.write_bytes(content.encode())
    else:
        content.save(path)


def _as_json(summary: dict[str, Any]) -> bytes:
    # NaN and infinity, which strict JSON lacks, are written as null.
    encoded = msgspec.json.encode(summary, enc_hook=_as_builtin)
    return msgspec.json.format(encoded, indent=1) + b"\n"


def _as_builtin(value: Any) -> Any:
    """A frame as a list of its rows, and numpy's values as Python's."""
    if isinstance(value, pd.DataFrame):
        return value.reset_index(drop=value.index.name is None).to_dict("records")
    return value.tolist()
