"""What an edge list says of itself: in SNAP's and KONECT's first line, or in Gephi's column."""

import re
from pathlib import Path
from typing import NamedTuple

from rowkin.data.delimited import open_text
from rowkin.data.files import Table
from rowkin.data.ids import id_texts
from rowkin.options.reading import Reading

_LONGEST_FIRST_LINE = 200


class Statement(NamedTuple):
    """None where the source is silent."""

    directed: bool | None = None
    two_mode: bool | None = None


_FIRST_LINES = {
    r"# Directed graph|% asym\b": Statement(directed=True),
    r"# Undirected graph|% sym\b": Statement(directed=False),
    r"% bip\b": Statement(two_mode=True),
}


def statement_of(table: Table) -> Statement:
    if column := table.find("type"):
        words = set(id_texts(table.cells[column].drop_duplicates()).str.lower())
        if words in ({"directed"}, {"undirected"}):
            return Statement(directed=words == {"directed"})
    # A pipe cannot be read again.
    if table.is_text and table.path and table.path.is_file():
        return _in_first_line(table.path, table.reading)
    return Statement()


def _in_first_line(path: Path, reading: Reading) -> Statement:
    with open_text(path, reading) as file:
        line = file.readline(_LONGEST_FIRST_LINE)
    found = (each for pattern, each in _FIRST_LINES.items() if re.match(pattern, line))
    return next(found, Statement())
