"""JSON Lines, a part at a time, and JSON documents that hold a table."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

from rowkin.data.sources.decoding import decoded, encoding_findings, encoding_of
from rowkin.data.sources.part import Part, require_width, rows_per_part, typed_part
from rowkin.data.sources.storage import Source, failing_clearly
from rowkin.data.sources.values import (
    frame_of,
    nested_findings,
    plain_value,
    typed_column,
    types_of,
)
from rowkin.errors import DataError
from rowkin.options.reading import Reading

Record = dict[str, Any]

# A cell in a Python dict takes about this many times the memory of one in a column.
_RECORD_OVERHEAD = 16


def read_json(source: Source, reading: Reading) -> Iterator[Part]:
    """A first pass finds every key and its types, so that all parts have the same columns."""
    encoding = reading.encoding or encoding_of(source)
    findings = [] if reading.encoding else encoding_findings(source, encoding)
    types = _column_types(_records(source, encoding, reading), source)
    findings += nested_findings([name for name in types if list in types[name]])
    types = {name: {str if each is list else each for each in types[name]} for name in types}

    records = _records(source, encoding, reading)
    size = max(rows_per_part(len(types)) // _RECORD_OVERHEAD, 1)
    while rows := list(islice(records, size)):
        with failing_clearly(source):
            columns = [
                typed_column([plain_value(row.get(name)) for row in rows], types[name])
                for name in types
            ]
        yield typed_part(frame_of(columns, types, len(rows)), findings)


def _column_types(records: Iterator[Record], source: Source) -> dict[str, set[type]]:
    types: dict[str, set[type]] = {}
    n_rows = 0
    while rows := list(islice(records, 1_000)):
        for name in dict.fromkeys(name for row in rows for name in row):
            types.setdefault(name, {type(None)} if n_rows else set())
        require_width(len(types), source)
        for name, found in types.items():
            cells = (row.get(name) for row in rows)
            found |= types_of(cell if type(cell) is list else plain_value(cell) for cell in cells)
        n_rows += len(rows)
    # Where a whole object is null, its key seems to be a column of its own.
    parents = {name.rpartition(".")[0] for name in types}
    types = {
        name: types[name] for name in types if name not in parents or types[name] != {type(None)}
    }
    if not types:
        raise DataError(f"{source} is empty. It needs a record for each row.")
    return types


def _records(source: Source, encoding: str, reading: Reading) -> Iterator[Record]:
    with decoded(source, encoding) as file:
        for number, value in enumerate(_values(file, source, reading.skip or 0), 1):
            if not isinstance(value, dict):
                raise DataError(
                    f"Record {number} of {source} is {json.dumps(value)[:40]}. Each row must be "
                    'an object, as in {"age": 61, "smoker": true}.'
                )
            yield _flattened(value)


def _values(file: TextIO, source: Source, skip: int) -> Iterator[Any]:
    lines = (
        (number, line) for number, line in enumerate(file, 1) if number > skip and line.strip()
    )
    first = list(islice(lines, 2))
    if not first:
        return
    is_lines = source.suffix in (".jsonl", ".ndjson") or (
        len(first) == 2 and _is_whole(first[0][1])
    )
    if is_lines and not first[0][1].lstrip().startswith("["):
        for batch in (first, lines):
            yield from (_parsed(line, number, source) for number, line in batch)
    else:
        text = "".join(line for _, line in first) + file.read()
        yield from _rows_of(_parsed(text, first[0][0], source))


def _is_whole(line: str) -> bool:
    try:
        json.loads(line)
    except ValueError, RecursionError:
        return False
    return True


def _parsed(text: str, first_line: int, source: Source) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise DataError(f"Line {line} of {source} is not valid JSON: {error.msg}.") from error
    except (ValueError, RecursionError) as error:
        raise DataError(f"Cannot read {source} as JSON: {error}.") from error


def _rows_of(document: Any) -> list[Any]:
    """The records of an array, of an object that wraps one, or of pandas' other layouts."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if {"columns", "data"} <= set(document) and all(isinstance(each, list) for each in values):
        return [
            dict(zip(map(str, document["columns"]), row, strict=False)) for row in document["data"]
        ]
    arrays = [each for each in values if isinstance(each, list)]
    tables = [each for each in arrays if each and isinstance(each[0], dict)]
    if len(tables) == 1:
        return tables[0]
    if len(arrays) == len(values) and len(set(map(len, arrays))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*arrays, strict=True)]
    if values and all(isinstance(each, dict) for each in values):
        keys = dict.fromkeys(key for column in values for key in column)
        if all(map(str.isdecimal, document)) and not all(map(str.isdecimal, keys)):
            return values
        return [{name: column.get(key) for name, column in document.items()} for key in keys]
    return [document]


def _flattened(record: Record, prefix: str = "") -> Record:
    """Make each key of an inner object a column, named like address.city."""
    flat: Record = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
