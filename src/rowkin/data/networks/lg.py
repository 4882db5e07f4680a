"""The .lg format of subgraph miners: lines `v ID LABEL` and `e ID ID LABEL`, after a `t` line.

A file can have millions of lines, so Arrow splits them all at once and Python loops over none.
"""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.data.delimited import open_text
from rowkin.data.ids import number_ids
from rowkin.errors import DataError
from rowkin.options.reading import Reading
from rowkin.records import Array

# A vertex has its kind, its id and its label; an edge has its kind, its two ends and maybe a label.
_MIN_WORDS = 3
# gSpan and the miners that follow it close a file with this line.
_END_MARK = "t # -1"
# Enough of a faulty line to know it by.
_QUOTED_CHARACTERS = 60


class LgFile(NamedTuple):
    """`labels` follows `ids`. Each edge runs from `first` to `second`, as positions in `ids`."""

    ids: pd.Index
    labels: pd.Series
    first: Array
    second: Array
    edge_labels: pd.Series | None


def is_lg(source: object) -> bool:
    """Whether this is the path of an .lg file, compressed or not."""
    return isinstance(source, str | os.PathLike) and ".lg" in map(str.lower, Path(source).suffixes)


def read_lg(path: Path, encoding: str | None, *, with_edge_labels: bool) -> LgFile:
    lines = _Lines(path, encoding)
    vertex_lines, edge_lines = _classify(lines)
    names = lines.texts(vertex_lines, 1)
    lines.refuse(vertex_lines[names.duplicated()], "repeats a vertex")
    positions, ids = number_ids(names)
    labels = _vertex_labels(lines, vertex_lines).take(np.argsort(positions))

    known = pa.array(pd.Series(ids)).cast(pa.large_string())
    first = pc.index_in(lines.words(edge_lines, 1), known).fill_null(-1).to_numpy()
    second = pc.index_in(lines.words(edge_lines, 2), known).fill_null(-1).to_numpy()
    lines.refuse(edge_lines[(first < 0) | (second < 0)], "names a vertex that has no 'v' line")
    edge_labels = None
    if with_edge_labels and len(edge_lines):
        lines.refuse(edge_lines[lines.n_words[edge_lines] == _MIN_WORDS], "has no edge label")
        edge_labels = lines.texts(edge_lines, 3)
    return LgFile(ids=ids, labels=labels, first=first, second=second, edge_labels=edge_labels)


class _Lines:
    """A file's lines, split into words. A blank line has one word, which is empty."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        with open_text(path, Reading(encoding=encoding)) as file:
            text = file.read().replace("\r\n", "\n").replace("\r", "\n")
        lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
        self.path = path
        self.whole = pc.utf8_trim_whitespace(lines)
        words = pc.utf8_split_whitespace(self.whole)
        offsets = words.offsets.to_numpy()
        self.n_words = np.diff(offsets)
        self._starts = offsets[:-1]
        self._words = words.flatten()

    def words(self, rows: Array | slice, position: int) -> pa.Array:
        return self._words.take(self._starts[rows] + position)

    def texts(self, rows: Array | slice, position: int) -> pd.Series:
        return self.words(rows, position).to_pandas().astype("str")

    def refuse(self, rows: Array, problem: str) -> None:
        """Name the first of some faulty lines, if there are any."""
        if len(rows):
            row = int(rows[0])
            quoted = str(self.whole[row])[:_QUOTED_CHARACTERS]
            raise DataError(
                f"Line {row + 1} of {self.path} {problem}: {quoted!r}. Mend or delete it."
            )


def _classify(lines: _Lines) -> tuple[Array, Array]:
    """The lines of the vertices, and those of the edges."""
    kinds = lines.texts(slice(None), 0).str.lower()
    is_long_enough = lines.n_words >= _MIN_WORDS
    is_vertex = (kinds == "v") & is_long_enough
    is_edge = (kinds == "e") & is_long_enough
    is_title = kinds == "t"
    is_ignored = is_title | (kinds == "") | kinds.str.startswith(("#", "%"))
    is_stray = ~(is_vertex | is_edge | is_ignored)
    lines.refuse(np.flatnonzero(is_stray), "is not like 'v ID LABEL' or 'e ID ID LABEL'")
    titles = np.flatnonzero(is_title)
    titles = titles[np.asarray(pc.not_equal(lines.whole.take(titles), _END_MARK))]
    lines.refuse(titles[1:], "starts a second graph, and mining takes one")
    if not is_vertex.any():
        raise DataError(f"{lines.path} has no vertices. Each needs a line like 'v ID LABEL'.")
    return np.flatnonzero(is_vertex), np.flatnonzero(is_edge)


def _vertex_labels(lines: _Lines, vertex_lines: Array) -> pd.Series:
    """All that follows the id. The slower pattern is needed only if a label holds a space."""
    if (lines.n_words[vertex_lines] == _MIN_WORDS).all():
        return lines.texts(vertex_lines, 2)
    whole = lines.whole.take(vertex_lines).to_pandas().astype("str")
    return whole.str.replace(r"^\S+\s+\S+\s+", "", regex=True)
