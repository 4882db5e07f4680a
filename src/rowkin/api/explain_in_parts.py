"""Explain a file of any size: all rows' results go to disk, and a sample stays for the report."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from rowkin.api.explanation import Explanation, Spooled, rows_of_id
from rowkin.data.files import Table
from rowkin.data.output import Spool
from rowkin.findings import Finding, merged
from rowkin.options.using import ExplainOptions
from rowkin.persistence.saved import SavedModel
from rowkin.runtime.parallel import blocks
from rowkin.runtime.progress import announce, listening
from rowkin.runtime.seeding import generator

# The contributions of one piece take 32 MB, unless the table is so wide that few rows would.
CELLS_AT_ONCE = 2**22
_FEWEST_ROWS_AT_ONCE = 32
# The sample is held beside each piece, so it is a fraction of one.
_ROWS_A_SAMPLED_ROW = 4
_MOST_SAMPLED = 20_000


def explain_in_parts(
    explain: Callable[[Table, ExplainOptions], Explanation],
    model: SavedModel,
    parts: Iterable[Table],
    asked: ExplainOptions,
    folder: Path,
) -> Explanation:
    """Spool what `explain` gives for each piece of a table, and return it for a sample."""
    affordable = CELLS_AT_ONCE // len(model.schema.columns) // model.task.family.n_outputs
    piece_size = max(affordable, _FEWEST_ROWS_AT_ONCE)
    # The rows of a graph bear on each other, so they are not cut.
    pieces = iter(parts) if model.network else _cut(parts, piece_size)
    opening = list(islice(pieces, 2))
    if len(opening) == 1:
        return explain(opening[0], asked)
    # Left to itself, a short last piece might be exact where the others were sampled.
    asked = replace(asked, exact=bool(asked.exact))

    reservoir = _Reservoir(min(piece_size // _ROWS_A_SAMPLED_ROW, _MOST_SAMPLED), asked)
    spools: dict[str, Spool] = {}
    findings: list[Finding] = []
    n_rows = 0
    for piece in chain(opening, pieces):
        announce("Explaining rows", n_rows)
        # Each piece would announce its own progress, from nothing.
        with listening(lambda *_: None):
            explanation = explain(piece, asked)
        _spool(explanation, spools, folder)
        reservoir.add(piece.cells, explanation)
        findings = merged([*findings, *explanation.findings])
        n_rows += len(piece)
    sample = explain(replace(piece, cells=reservoir.cells), asked)
    return replace(sample, findings=tuple(findings), spooled=Spooled(n_rows, spools))


def _cut(parts: Iterable[Table], size: int) -> Iterator[Table]:
    for part in parts:
        for rows in blocks(len(part), size):
            yield part.take(rows)


def _spool(explanation: Explanation, spools: dict[str, Spool], folder: Path) -> None:
    for name, frame in explanation.files().items():
        if frame is None:
            continue
        if name not in spools:
            spools[name] = Spool(folder / name)
        spools[name].add(frame)


class _Reservoir:
    """A uniform sample of the rows so far, with the highest, the lowest and any that were picked.

    Each row draws a random key, and those with the smallest keys stay.
    """

    def __init__(self, size: int, asked: ExplainOptions) -> None:
        self.cells: pd.DataFrame | None = None
        self._marks: pd.DataFrame | None = None
        self._size = size
        self._asked = asked
        self._random = generator(asked.seed, 1)

    def add(self, cells: pd.DataFrame, explanation: Explanation) -> None:
        picked = list(self._asked.rows)
        for id in self._asked.ids:
            # Two rows are enough to show that an id is ambiguous.
            picked.extend(rows_of_id(explanation.ids, id)[:2])
        new_marks = pd.DataFrame(
            {
                "key": self._random.random(len(cells)),
                "height": explanation.heights,
                "is_picked": cells.index.isin(picked),
            },
            index=cells.index,
        )
        marks = pd.concat([self._marks, new_marks])
        is_kept = marks["is_picked"] | marks.index.isin(marks["key"].nsmallest(self._size).index)
        # Among ties, the report shows the first of the lowest rows and the last of the highest.
        is_kept[marks["height"].idxmin()] = True
        is_kept[marks["height"][::-1].idxmax()] = True
        self.cells = pd.concat([self.cells, cells])[is_kept]
        self._marks = marks[is_kept]
