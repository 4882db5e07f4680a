"""Graphs of two kinds of node, such as users and items."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rowkin.data.ids import number_ids
from rowkin.data.networks.adjacency import arc_keys
from rowkin.data.networks.edge_columns import END_NAMES, subject
from rowkin.data.networks.graphs import Graph
from rowkin.findings import Finding, counted
from rowkin.records import Array
from rowkin.spelling import option

# In a short or a very sparse list, the two columns may share no id by chance.
_FEWEST_EDGES_FOR_TWO_MODES = 50
_FEWEST_EDGES_PER_NODE_FOR_TWO_MODES = 1.2
# Two names that differ prove nothing, as "follower" and "followee" show. These cannot be one kind.
_PEOPLE = (
    "actor author buyer client customer director doctor donor employee inventor investor listener "
    "member patient person player reader reviewer student user viewer visitor voter"
)
_THINGS = (
    "album app article bill board book business club committee course disease drug event film game "
    "group hashtag item location movie paper patent place post product project question repo "
    "repository restaurant school shop sku song store subreddit tag team topic track venue video"
)

type Numbered = tuple[pd.Index, Array, Array, Array | None]


def number_ends(
    first_ids: pd.Series, second_ids: pd.Series, names: tuple[str, str], two_mode: bool | None
) -> Numbered:
    """The ids, the node at each end of each row, and which nodes are of a second kind if any."""
    if two_mode or (two_mode is None and _name_two_kinds(names)):
        # User 7 and item 7 are different nodes, so each kind is numbered apart.
        first, first_kind = number_ids(first_ids)
        second, second_kind = number_ids(second_ids)
        ids = first_kind.append(second_kind)
        return ids, first, second + len(first_kind), np.arange(len(ids)) >= len(first_kind)

    nodes, ids = number_ids(pd.concat([first_ids, second_ids]))
    first, second = np.split(nodes, 2)
    is_second = np.bincount(second, minlength=len(ids)) > 0
    fewest = max(_FEWEST_EDGES_FOR_TWO_MODES, _FEWEST_EDGES_PER_NODE_FOR_TWO_MODES * len(ids))
    has_two_modes = (
        two_mode is None
        and not is_second[first].any()
        # Repeats of one edge are no further evidence.
        and len(np.unique(arc_keys(first, second))) >= fewest
    )
    return ids, first, second, is_second if has_two_modes else None


def _name_two_kinds(names: tuple[str, str]) -> bool:
    subjects = {subject(name).removesuffix("s") for name in names}
    return all(
        any(word.removesuffix("s") in subjects for word in words.split())
        for words in (_PEOPLE, _THINGS)
    )


def kind_names(ends: tuple[str, str]) -> tuple[str, str]:
    """What outputs call the two kinds: their columns, if those have names."""
    return END_NAMES[0] if ends[0].removeprefix("column ").isdecimal() else ends


def modes_finding(side: Array, kinds: tuple[str, str]) -> Finding:
    message = (
        f"The graph has two modes: {counted(int((~side).sum()), 'node')} of {kinds[0]!r} and "
        f"{side.sum():,} of {kinds[1]!r}. Links can only cross them."
    )
    return Finding("two_modes", message)


def may_be_two_kinds(ends: tuple[str, str]) -> bool:
    """Whether one column has the name of a kind of node, and the other a name unlike it."""
    first, second = map(subject, ends)
    kinds = f"{_PEOPLE} {_THINGS}".split()
    return (first in kinds or second in kinds) and first not in second and second not in first


def side_of_column(graph: Graph, id: str | None) -> bool:
    """Whether a table with this column of ids describes the second kind of node."""
    return graph.side is not None and subject(str(id)) == subject(graph.kinds[1])


def as_one_mode(graph: Graph, id: str | None = None) -> Graph:
    """For work that knows a node by its id alone. Two kinds that share ids still stay apart.

    The kind that the column `id` names, or else the first, keeps its ids.
    """
    if graph.side is None:
        return graph
    findings = tuple(each for each in graph.findings if each.kind != "two_modes")
    if graph.ids.is_unique:
        return replace(graph, side=None, findings=findings)
    side = side_of_column(graph, id)
    kept, other = graph.kinds[::-1] if side else graph.kinds
    ids = graph.ids.where(graph.side == side, f"{other} " + graph.ids)
    message = (
        f"{kept!r} and {other!r} are two kinds of node that are numbered alike. A plain id is one "
        f"of {kept!r}, and the others are named as in {ids[graph.side != side][0]!r}. For the "
        f"reverse, say {option('ends', f'{other},{kept}')}."
    )
    findings = (*findings, Finding("two_modes", message))
    return replace(graph, ids=ids, side=None, node_table=None, findings=findings)
