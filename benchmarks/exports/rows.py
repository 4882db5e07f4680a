"""Rows that try a model's corners, and the comparison of an export's answers with `predict`'s."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import rowkin
from rowkin.data.cells import to_days
from rowkin.prepare.coders import CategoryCoder, NumberCoder
from rowkin.prepare.features import EMPTY

SLIPS = (str, str, str, str.upper, str.lower, " {}\t".format, "{}.".format, "{}.0".format)
STRANGERS = (None, "", "NA", "n/a", "?", "unknown", "never seen", "it's", "007", "TRUE", "n")
SECONDS_A_DAY = 86_400


def awkward_rows(model, n_rows, seed=0):
    """Typed columns with gaps, wild and round numbers, unseen levels and slips of spelling."""
    random = np.random.default_rng(seed)
    coders = {coder.column: coder for coder in model.baseline.encoder.coders}
    columns = {}
    for column in model.schema.columns:
        coder = coders.get(column.name)
        coder = getattr(coder, "number", coder)
        if isinstance(coder, NumberCoder):
            columns[column.name] = _numbers(column, coder, n_rows, random)
        elif isinstance(coder, CategoryCoder):
            columns[column.name] = _texts(column, coder, n_rows, random)
        else:
            dtype = {"number": float, "date": "M8[s]", "time": "m8[s]"}.get(column.kind, "str")
            columns[column.name] = pd.Series([None] * n_rows, dtype=dtype)
    if model.exposure:
        columns[model.exposure.name] = random.choice([0, 0.25, 1, 3.5], n_rows)
    if model.id:
        columns[model.id] = random.permutation(n_rows)
    return pd.DataFrame(columns)


def real_and_awkward_rows(path, n_real, n_awkward):
    """For a model file that has its table beside it."""
    awkward = awkward_rows(rowkin.load(path), n_awkward)
    real = pd.read_parquet(path.with_suffix(".parquet"))[awkward.columns].head(n_real)
    texts = real.astype(dict.fromkeys(awkward.select_dtypes("str"), "str"))
    return pd.concat([texts, awkward], ignore_index=True)


def _numbers(column, coder, n_rows, random):
    span = coder.high - coder.low
    values = random.uniform(coder.low - span / 20, coder.high + span / 20, n_rows)
    # Round numbers fall on the cuts of bands and on the thresholds of trees.
    values = np.array([np.round(each, random.choice([0, 0, 1, 2, 9])) for each in values])
    odd = [np.nan, np.nan, coder.low, coder.high]
    if column.kind == "number":
        codes = pd.to_numeric(pd.Series(column.missing, dtype=object), errors="coerce")
        odd += [0, -1, coder.high + 1e3 * span, coder.low - 1e3 * span, *codes]
    values = np.where(random.random(n_rows) < 0.15, random.choice(odd, n_rows), values)
    if column.kind == "number":
        return values
    seconds = np.round(values * SECONDS_A_DAY)
    if column.kind == "time":
        return pd.to_timedelta(seconds % SECONDS_A_DAY, unit="s")
    return pd.to_datetime(seconds, unit="s")


def _texts(column, coder, n_rows, random):
    levels = [level for level in coder.levels if level != EMPTY] or ["none"]
    known = [random.choice(SLIPS)(str(random.choice(levels))) for _ in range(n_rows)]
    strange = random.choice(np.array([*STRANGERS, *column.missing], object), n_rows)
    return pd.Series(np.where(random.random(n_rows) < 0.2, strange, known), dtype="str")


def cells_of(program, rows):
    """The rows as `Program.run` takes them."""
    readers = {
        "number": lambda cells: cells.to_numpy(float),
        "date": to_days,
        "time": lambda cells: (cells / pd.Timedelta(days=1)).to_numpy(),
    }
    return {
        column.name: readers.get(column.kind, lambda cells: cells.fillna(""))(rows[column.name])
        for column in program.inputs
    }


def assert_agrees(given, expected):
    """In every column but the id, which only SQL passes on."""
    assert list(given)[-1] == list(expected)[-1]
    assert len(expected.columns) - len(given.columns) in (0, 1)
    for name in given:
        if expected[name].dtype.kind == "f":
            assert_allclose(given[name].astype(float), expected[name], rtol=1e-9, atol=1e-12)
        else:
            assert given[name].tolist() == expected[name].tolist()


def largest_difference(given: pd.DataFrame, expected: pd.DataFrame) -> float:
    """Absolute below 1, and relative above."""
    numbers = expected.select_dtypes(float)
    numbers = numbers[numbers.columns.intersection(given.columns)]
    differences = (given[numbers.columns].astype(float) - numbers).abs()
    return float(np.max(differences / np.maximum(numbers.abs(), 1)))
