"""The file formats that are made for graphs: GraphML, GEXF, GML, Pajek and matrices."""

import io
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.delimited import open_text
from rowkin.data.networks.graph_objects import Matrix, StatedGraph, first_distinct, of_networkx
from rowkin.data.networks.pajek import read_pajek
from rowkin.data.sources.storage import Source, expanded
from rowkin.errors import DataError
from rowkin.options.reading import Reading
from rowkin.records import Array

# An XML file may open with a long comment.
_SIGNATURE_BYTES = 4_096

type Opened = StatedGraph | Matrix | Array


class _Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    signature: bytes
    read: Callable[[Source, Reading], Opened]


def is_graph_file(source: Any, sheet: str | None = None) -> bool:
    return _format_of(source, sheet) is not None


def read_graph_file(path: Any, reading: Mapping[str, Any]) -> Opened:
    """A file of which `is_graph_file` holds. It may be compressed."""
    options = Reading(**reading)
    found = _format_of(path, options.sheet)
    assert found
    source = Source.at(expanded(path), options.sheet)
    try:
        return found.read(source, options)
    except DataError, MemoryError:
        raise
    except Exception as error:
        # On a damaged file the libraries raise errors of many types, their own and Python's.
        reason = str(error).rstrip(".") or type(error).__name__
        raise DataError(
            f"Cannot read {source} as {found.name}: {reason}. Export it again, or save its edges "
            "as CSV."
        ) from error


def read_node_table(path: Path, reading: Reading) -> pd.DataFrame:
    """The nodes of a graph file, with their `id` and their attributes."""
    opened = read_graph_file(path, vars(reading))
    table = opened.node_table if isinstance(opened, StatedGraph) else None
    if table is None:
        raise DataError(f"The nodes in {path} have no attributes, so it cannot serve as a table.")
    return table


def _format_of(path: Any, sheet: str | None) -> _Format | None:
    """By its first bytes, or else by its name. A pipe is left unread, for an edge list."""
    if not (isinstance(path, str | os.PathLike) and expanded(path).is_file()):
        return None
    source = Source.at(expanded(path), sheet)
    start = source.read(_SIGNATURE_BYTES).removeprefix(b"\xef\xbb\xbf")
    by_signature = (each for each in _FORMATS if re.match(each.signature, start))
    by_suffix = (each for each in _FORMATS if source.suffix in each.suffixes)
    return next(by_signature, None) or next(by_suffix, None)


def _text(source: Source, reading: Reading) -> str:
    with open_text(source.path, reading) as file:
        return file.read()


def _graphml(source: Source, reading: Reading) -> StatedGraph:
    import networkx as nx

    network = nx.read_graphml(io.BytesIO(source.read()), force_multigraph=True)
    # networkx keeps the defaults apart from the nodes and edges that they hold for.
    for _, attributes in network.nodes(data=True):
        attributes.update(network.graph.get("node_default", {}) | attributes)
    for *_, attributes in network.edges(data=True):
        attributes.update(network.graph.get("edge_default", {}) | attributes)
    # igraph numbers the nodes n0, n1, n2... and keeps their names in an attribute.
    is_numbered = list(network) == [f"n{number}" for number in range(len(network))]
    return _named_by(network, "name") if is_numbered else of_networkx(network)


def _gexf(source: Source, reading: Reading) -> StatedGraph:
    import networkx as nx

    stated = of_networkx(nx.read_gexf(io.BytesIO(source.read())))
    attributes = stated.node_attributes
    if "label" in attributes and stated.ids.equals(pd.Index(attributes["label"])):
        attributes = attributes.drop(columns="label")
    return stated._replace(node_attributes=attributes)


def _gml(source: Source, reading: Reading) -> StatedGraph:
    import networkx as nx

    # networkx refuses what is not ASCII, and repeated edges unless the file declares them.
    text = _text(source, reading).encode("ascii", "xmlcharrefreplace").decode()
    if not re.search(r"\bmultigraph\s+1\b", text):
        text = re.sub(r"(?m)^\s*graph\s*\[", "graph [ multigraph 1 ", text, count=1)
    network = nx.parse_gml(text, label=None)
    return _named_by(network, "label" if nx.get_node_attributes(network, "label") else "name")


def _named_by(network: Any, attribute: str) -> StatedGraph:
    """An attribute takes the place of the file's ids, if it tells every node from the others."""
    stated = of_networkx(network)
    if attribute not in stated.node_attributes:
        return stated
    ids = first_distinct(stated.node_attributes[attribute], stated.ids)
    if ids.equals(stated.ids):
        return stated
    return stated._replace(ids=ids, node_attributes=stated.node_attributes.drop(columns=attribute))


def _pajek(source: Source, reading: Reading) -> StatedGraph:
    return read_pajek(_text(source, reading))


def _matrix_market(source: Source, reading: Reading) -> Matrix:
    """The nodes keep the file's own numbers, which start at 1."""
    from scipy.io import mmread

    # The Network Repository opens its files with one % where the format has two.
    content = re.sub(rb"\A%+", b"%%", source.read(), count=1)
    entries = mmread(io.BytesIO(content.rstrip() + b"\n"), spmatrix=False)
    rows, columns = (pd.RangeIndex(1, size + 1).astype("str") for size in entries.shape)
    return Matrix(entries, rows, columns)


def _numpy(source: Source, reading: Reading) -> Array:
    return np.load(io.BytesIO(source.read()), allow_pickle=False)


def _scipy(source: Source, reading: Reading) -> Matrix:
    from scipy.sparse import load_npz

    entries = load_npz(io.BytesIO(source.read()))
    if hasattr(entries, "check_format"):
        entries.check_format()
    return Matrix(entries)


_FORMATS = (
    _Format("GraphML", (".graphml",), rb"(?s)\s*(<[?!].*)?<graphml\b", _graphml),
    _Format("GEXF", (".gexf",), rb"(?s)\s*(<[?!].*)?<gexf\b", _gexf),
    _Format("GML", (".gml",), rb"\s*((Creator|Version|#).*\n\s*)*graph\s*\[", _gml),
    _Format("Pajek", (".paj",), rb"(?i)\s*(%.*\n\s*)*\*(vertices|network)\b", _pajek),
    _Format("Matrix Market", (".mtx",), rb"%%?MatrixMarket", _matrix_market),
    _Format("a NumPy array", (".npy",), rb"\x93NUMPY", _numpy),
    _Format("a scipy sparse matrix", (".npz",), rb"(?!)", _scipy),
)
