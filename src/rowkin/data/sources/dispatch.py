"""Hand a file or a frame to the reader of its format."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from rowkin.data.networks.graph_files import read_node_table
from rowkin.data.sources.arrow import table_part, to_series
from rowkin.data.sources.columnar import read_feather, read_folder, read_parquet
from rowkin.data.sources.formats import format_of
from rowkin.data.sources.part import Part, typed_part, without_last_rows
from rowkin.data.sources.records import read_json
from rowkin.data.sources.sheets import read_sheet
from rowkin.data.sources.statistical import read_statistical
from rowkin.data.sources.storage import Source
from rowkin.data.sources.text import read_text
from rowkin.data.sources.values import with_plain_columns
from rowkin.errors import DataError
from rowkin.findings import Finding
from rowkin.options.reading import Reading
from rowkin.spelling import option

# As a table, a graph in one of these formats is the attributes of its nodes.
_GRAPH_SUFFIXES = (".graphml", ".gexf", ".gml", ".paj")


def file_parts(path: Path, reading: Reading) -> Iterator[Part]:
    """At least one part, though it may have no rows."""
    if path.is_dir():
        return _trimmed(read_folder(path), reading)
    source = Source.at(path, reading.sheet)
    if source.suffix in _GRAPH_SUFFIXES and path.is_file():
        return _trimmed([typed_part(read_node_table(path, reading))], reading)
    match kind := format_of(source):
        case "text":
            return read_text(source, reading)
        case "workbook":
            return read_sheet(source, reading)
        case "json":
            return _trimmed(read_json(source, reading), replace(reading, skip=None))
        case "parquet":
            return _trimmed(read_parquet(source), reading)
        case "feather":
            return _trimmed(read_feather(source), reading)
        case _:
            return _trimmed(read_statistical(source, kind, reading), reading)


def frame_part(frame: Any, reading: Reading) -> Part:
    """A pandas frame, or any that Arrow can take, such as polars'."""
    if isinstance(frame, pd.DataFrame):
        part = typed_part(with_plain_columns(_without_arrow_dtypes(frame)))
    elif hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pd.Series):
        part = table_part(pa.table(frame))
    else:
        raise DataError(f"A table must be a path or a data frame, not {type(frame).__name__}.")
    return next(_trimmed([part], reading))


def _without_arrow_dtypes(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.ArrowDtype):
            frame.isetitem(position, to_series(pa.array(frame.iloc[:, position])).array)
    return frame


def _trimmed(parts: Iterable[Part], reading: Reading) -> Iterator[Part]:
    """Apply the options that have a meaning where the source states its columns' names."""
    idle = []
    if reading.skip:
        idle.append(option("skip", reading.skip))
    if reading.header is False:
        idle.append(option("header", False))
    if reading.unit_row:
        idle.append(option("unit_row", True))
    message = f"The table states the names of its columns, so {' and '.join(idle)} had no effect."
    findings = [Finding("idle_options", message)] if idle else []
    for part in without_last_rows(parts, reading.footer) if reading.footer else parts:
        yield replace(part, findings=(*part.findings, *findings))
