"""Explain a file of any size: all rows' results go to disk, and a sample stays for the report."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from rowkin.api.explanation import Explanation, Spooled, rows_of_id
from rowkin.data.files import Table
from rowkin.data.output import Spool
from rowkin.findings import Finding, merged
from rowkin.persistence.saved import SavedModel
from rowkin.runtime.parallel import blocks
from rowkin.runtime.progress import announce, listening
from rowkin.runtime.seeding import generator

CELLS_AT_ONCE = 2**22
_MOST_SAMPLED = 20_000


def explain_in_parts(
    explain: Callable[[Table, bool | None], Explanation],
    model: SavedModel,
    parts: Iterable[Table],
    folder: Path,
    exact: bool | None,
    rows: Sequence[int],
    ids: Sequence[object],
    seed: int,
) -> Explanation:
    """The sample also holds the highest row, the lowest, and those in `rows` and `ids`."""
    size = max(CELLS_AT_ONCE // len(model.schema.columns) // model.task.family.n_outputs, 32)
    pieces = (
        part.take(each)
        for part in parts
        for each in blocks(len(part), len(part) + 1 if model.network else size)
    )
    opening = list(islice(pieces, 2))
    if len(opening) == 1:
        return explain(opening[0], exact)
    spools: dict[str, Spool] = {}
    findings: list[Finding] = []
    cells, ranks = list[pd.DataFrame](), list[pd.DataFrame]()
    random, done = generator(seed, 1), 0
    for piece in chain(opening, pieces):
        announce("Explaining rows", done)
        with listening(lambda *_: None):
            found = explain(piece, bool(exact))
        for name, frame in found.files().items():
            if frame is not None:
                spools[name] = spools.get(name) or Spool(folder / name)
                spools[name].add(frame)
        findings, done = merged([*findings, *found.findings]), done + len(piece)
        picked = [*rows, *(row for each in ids for row in rows_of_id(found.ids, each)[:2])]
        own = pd.DataFrame(
            {
                "lot": random.random(len(piece)),
                "height": found.heights,
                "picked": piece.cells.index.isin(picked),
            },
            piece.cells.index,
        )
        both = pd.concat([*ranks, own])
        kept = both["picked"] | both.index.isin(
            both["lot"].nsmallest(min(size // 4, _MOST_SAMPLED)).index
        )
        kept[[both["height"].idxmin(), both["height"][::-1].idxmax()]] = True
        cells, ranks = [pd.concat([*cells, piece.cells])[kept]], [both[kept]]
    sample = explain(replace(piece, cells=cells[0]), bool(exact))
    return replace(sample, findings=tuple(findings), spooled=Spooled(done, spools))
