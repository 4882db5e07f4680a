import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import rowkin
from rowkin.data.files import table_parts


@pytest.fixture
def tiny_parts(monkeypatch):
    """Cut files into tiny parts, so that small ones take the path of huge ones."""
    monkeypatch.setattr("rowkin.data.sources.text.PART_CHARACTERS", 400)
    monkeypatch.setattr("rowkin.data.sources.part.PART_CELLS", 256)


@pytest.fixture
def read(tiny_parts):
    """Read a source whole, having checked that its parts hold the same cells."""

    def read_both_ways(source, **options):
        table = rowkin.read_table(source, **options)
        parts = [part.cells for part in table_parts(source, **options)]
        assert all(part.dtypes.equals(table.cells.dtypes) for part in parts)
        assert_frame_equal(pd.concat(parts), table.cells)
        return table

    return read_both_ways


@pytest.fixture
def read_text(read, tmp_path):
    def write_and_read(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read(tmp_path / name, **options)

    return write_and_read


@pytest.fixture
def findings():
    """A table's messages, by kind."""
    return lambda table: {each.kind: each.message for each in table.findings}
