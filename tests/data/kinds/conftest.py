import pandas as pd
import pytest

import rowkin
from rowkin.data.schema import TypedTable


@pytest.fixture
def as_csv(tmp_path):
    """Write columns of texts to a file, and open it."""

    def write(columns, separator=",", **options):
        pd.DataFrame(columns).to_csv(tmp_path / "table.csv", sep=separator, index=False)
        return rowkin.read_table(tmp_path / "table.csv", **options)

    return write


@pytest.fixture
def typed():
    """Type every column of a table, of a mapping of columns, or of one column named "a"."""

    def learn(source, **options):
        if not hasattr(source, "cells"):
            columns = source if isinstance(source, dict) else {"a": source}
            source = rowkin.read_table(pd.DataFrame(columns), **options)
        return TypedTable.of(source, source.cells.columns)

    return learn


@pytest.fixture
def later():
    """Read cells as column "a" was typed. Returns them with the kinds of their findings."""

    def read(fitted, cells, **options):
        table = rowkin.read_table(pd.DataFrame({"a": cells}), **options)
        frame, findings = fitted.schema.read_later(table)
        return frame["a"].tolist(), [each.kind for each in findings]

    return read
