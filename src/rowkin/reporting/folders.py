"""The folder that a command writes."""

import os
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from rowkin.data.output import staged, write_table
from rowkin.reporting.report import Report, report, versions
from rowkin.runtime.progress import announce


def write(result: Any, folder: str | os.PathLike[str], *, command: str | None = None) -> Report:
    """Write results.json, report.html and the result's own files, and return the report.

    Files of an earlier run stay as they were until all the new ones are complete.
    """
    announce("Writing the report")
    drawn, files = report(result, command=command), result.files()
    summary = result.summary() | {
        "verdict": drawn.page.verdict,
        "versions": versions(),
        "command": command,
        "files": [name for name, content in files.items() if content is not None],
    }
    # NaN and infinity, which strict JSON lacks, are written as null.
    encoded = msgspec.json.encode(summary, enc_hook=_plain)
    with staged(Path(folder), stale=files.keys() & _earlier_files(Path(folder))) as scratch:
        (scratch / "results.json").write_bytes(msgspec.json.format(encoded, indent=1) + b"\n")
        drawn.save(scratch / "report.html")
        for name, content in files.items():
            if isinstance(content, pd.DataFrame):
                write_table(content, scratch / name)
            elif content is not None:
                content.save(scratch / name)
    return drawn


def _plain(value: Any) -> Any:
    """A frame as a list of its rows, and numpy's values as Python's."""
    if isinstance(value, pd.DataFrame):
        return value.reset_index(drop=value.index.name is None).to_dict("records")
    return value.tolist()


def _earlier_files(folder: Path) -> list[str]:
    """What an earlier run says that it wrote. A user's own file of the same name is not stale."""
    try:
        return list(map(str, msgspec.json.decode((folder / "results.json").read_bytes())["files"]))
    except (OSError, ValueError, LookupError, TypeError, msgspec.DecodeError):
        return []
