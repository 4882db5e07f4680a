"""Pajek's .net files.

networkx reads these too, but takes the edges after an empty `*Arcs` for arcs, fuses vertices that
share a label, and fails on two modes and on lists of neighbours.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from rowkin.data.networks.graph_objects import StatedGraph, first_distinct

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_LINKS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")

type Rows = list[list[str]]


def read_pajek(text: str) -> StatedGraph:
    """Where a file has both arcs and edges, an edge is an arc each way.

    Raises ValueError or IndexError if the text is not of this format.
    """
    sections = list(_sections(text))
    vertices = [(head, rows) for head, rows in sections if head[0] == "*vertices"]
    if not vertices or sum(head[0] == "*network" for head, _ in sections) > 1:
        raise ValueError("it must hold one network, with a line *Vertices")
    head, rows = vertices[0]
    n_nodes = int(head[1])
    n_first_kind = int(head[2]) if len(head) > 2 else 0
    labels = {int(row[0]): row[1] for row in rows if len(row) > 1}
    numbers = range(1, n_nodes + 1)

    links = pd.DataFrame(
        [
            (*link, not head[0].startswith("*edges"))
            for head, rows in sections
            if head[0] in _LINKS
            for link in _links(head[0], rows, n_first_kind)
        ],
        columns=["first", "second", "weight", "is_arc"],
    )
    if not links[["first", "second"]].stack().between(1, n_nodes).all():
        raise ValueError(f"a link names a vertex outside 1 to {n_nodes}")
    directed = bool(links["is_arc"].any())
    if directed:
        back = links[~links["is_arc"]].rename(columns={"first": "second", "second": "first"})
        links = pd.concat([links, back], ignore_index=True)
    kinds = {"bipartite": np.arange(n_nodes) >= n_first_kind} if n_first_kind else {}
    return StatedGraph(
        ids=first_distinct([labels.get(number, number) for number in numbers], numbers),
        first=links["first"].to_numpy(np.int32) - 1,
        second=links["second"].to_numpy(np.int32) - 1,
        directed=directed,
        edge_attributes=links[["weight"]],
        node_attributes=pd.DataFrame(kinds | _partitions(sections), index=range(n_nodes)),
    )


def _sections(text: str) -> Iterator[tuple[list[str], Rows]]:
    """The words of each line that starts with a star, and those of the lines under it."""
    for section in re.split(r"(?m)^[ \t]*(?=\*)", text)[1:]:
        lines = [line for line in section.splitlines() if line.strip()[:1] not in ("", "%")]
        head, *rows = ([quoted or bare for quoted, bare in _WORD.findall(line)] for line in lines)
        yield [head[0].lower(), *head[1:]], rows


def _links(section: str, rows: Rows, n_first_kind: int) -> Iterator[tuple[int, int, float]]:
    for number, row in enumerate(rows, 1):
        if section == "*matrix":
            entries = enumerate(map(float, row), n_first_kind + 1)
            yield from ((number, column, entry) for column, entry in entries if entry)
        elif section.endswith("list"):
            yield from ((int(row[0]), int(target), 1) for target in row[1:])
        else:
            # What follows the ends may also say how to draw the link, as in "c Blue".
            has_weight = len(row) > 2 and not row[2][:1].isalpha()
            yield int(row[0]), int(row[1]), float(row[2]) if has_weight else 1


def _partitions(sections: Sequence[tuple[list[str], Rows]]) -> dict[str, list[float]]:
    """The attributes in a project file: each a title, and then a value for each vertex."""
    return {
        " ".join(head[1:]) or head[0][1:]: [float(row[0]) for row in rows]
        for (head, _), (_, rows) in pairwise(sections)
        if head[0] in ("*partition", "*vector")
    }
