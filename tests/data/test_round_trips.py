"""Random typed tables, written in every format and dialect, read back as the same values."""

import csv
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

import rowkin
from rowkin.data.files import table_parts
from rowkin.data.schema import Schema

N_ROWS = 48
GRADES = ["low", "medium", "high"]
DAY = pd.Timedelta(days=1)
KINDS = {
    "code": "category",
    "amount": "number",
    "molar": "number",
    "visits": "number",
    "town": "category",
    "grade": "ordered",
    "smoker": "boolean",
    "day": "date",
    "seen": "date",
    "month": "date",
    "clock": "time",
    "stay": "time",
}


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def random_table(random):
    """Gaps fall anywhere, and one row is wholly empty."""
    days = pd.to_datetime(random.integers(-7_000, 23_000, N_ROWS), unit="D")
    seconds = pd.to_timedelta(random.integers(0, 86_400, N_ROWS), "s")
    frame = pd.DataFrame(
        {
            "code": random.choice(["0042", "0107", "9000", "0815"], N_ROWS),
            "amount": (random.normal(size=N_ROWS) * pick(random, 3, 40_000)).round(2),
            "molar": [float(f"{each:.4g}") for each in random.lognormal(-20, 3, N_ROWS)],
            "visits": random.integers(0, 30, N_ROWS),
            "town": random.choice(["Besançon", "Nord; Est", 'Le "Sud", Genève'], N_ROWS),
            "grade": pd.Categorical(random.choice(GRADES, N_ROWS), GRADES, ordered=True),
            "smoker": pd.array(random.random(N_ROWS) < 0.5, "boolean"),
            "day": days,
            "seen": days + seconds,
            "month": days.to_period("M"),
            "clock": (days + seconds).time,
            "stay": seconds + pd.to_timedelta(random.integers(0, 4, N_ROWS), "D"),
        }
    )
    is_missing = random.random(frame.shape) < 0.08
    is_missing[random.integers(N_ROWS)] = True
    return frame.mask(is_missing)


def as_days(column):
    epoch = pd.Timestamp(0, unit="s") if column.dtype.kind == "M" else pd.Timedelta(0)
    return (column - epoch) / DAY


def expected_values(frame):
    clocks = pd.to_timedelta(frame["clock"].map(str, na_action="ignore"))
    return frame.assign(
        day=as_days(frame["day"]),
        seen=as_days(frame["seen"]),
        month=as_days(frame["month"].dt.to_timestamp()),
        clock=as_days(clocks),
        stay=as_days(frame["stay"]),
        smoker=frame["smoker"].astype(float),
        grade=frame["grade"].astype("str"),
    )


def found_values(typed):
    is_yes = typed["smoker"].astype("str").str.lower().isin(["yes", "true", "y"])
    texts = {name: typed[name].astype("str") for name in ("code", "town", "grade")}
    return typed.assign(smoker=is_yes.astype(float).mask(typed["smoker"].isna()), **texts)


def spelled(frame, random):
    """The columns that no plain format has a type for, as people spell them."""
    yes, no = pick(random, ("yes", "no"), ("TRUE", "FALSE"), ("Y", "N"))
    seconds = frame["stay"].dt.total_seconds()
    return frame.assign(
        smoker=frame["smoker"].map({True: yes, False: no}).astype("str"),
        month=frame["month"].dt.strftime("%Y-%m"),
        stay=seconds.map(
            lambda each: f"{each // 3600:.0f}:{each // 60 % 60:02.0f}:{each % 60:02.0f}",
            na_action="ignore",
        ),
    )


def write_text(frame, path, random):
    separator, decimal = pick(random, (",", "."), (";", ","), (";", "."), ("\t", "."), ("|", ","))
    day = pick(random, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%d%b%Y")
    text = (
        spelled(frame, random)
        .assign(day=frame["day"].dt.strftime(day))
        .to_csv(
            sep=separator,
            decimal=decimal,
            index=pick(random, False, True),
            index_label=pick(random, None, False),
            na_rep=pick(random, "", "NA", "n/a", "NULL"),
            quoting=pick(random, csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
            lineterminator=pick(random, "\n", "\r\n", "\r"),
        )
    )
    title = pick(random, "", "A study of ours\n\n")
    content = (title + text).encode(pick(random, "utf-8", "utf-8-sig", "utf-16", "cp1252"))
    packing = pick(random, None, "gzip", "bz2", "zstd", "zip")
    if packing == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("a.csv", content)
    else:
        with pa.output_stream(path, packing) as file:
            file.write(content)


def write_sheet(frame, path, random):
    book = openpyxl.Workbook()
    cells = frame.assign(month=frame["month"].dt.to_timestamp()).astype(object)
    rows = cells.where(cells.notna(), None).to_numpy().tolist()
    # A sheet has no last row that is empty, so a column of row names is what keeps one.
    for row in [[None, *frame], *([number, *row] for number, row in enumerate(rows))]:
        book.active.append(row)
    book.save(path)


def write_folder(frame, path, random):
    path.mkdir()
    for number, start in enumerate(range(0, N_ROWS, 16)):
        frame.iloc[start : start + 16].to_parquet(path / f"part-{number}.parquet")


def write_json(frame, path, random):
    cells = spelled(frame, random).assign(smoker=frame["smoker"]).astype(object)
    records = [row.dropna().to_dict() for _, row in cells.iterrows()]
    values = records if path.suffix == ".jsonl" else [records]
    path.write_text("\n".join(json.dumps(value, default=str) for value in values))


def write_statistical(frame, path, random):
    cells = spelled(frame, random).assign(
        grade=frame["grade"].cat.codes.replace(-1, np.nan),
        clock=frame["clock"].astype("str"),
        # pyreadstat writes dates that are held in seconds as 1970.
        day=frame["day"].dt.as_unit("us"),
        seen=frame["seen"].dt.as_unit("us"),
    )
    cells = cells.fillna(dict.fromkeys(cells.select_dtypes("str"), ""))
    labels = {"grade": dict(enumerate(GRADES))}
    if path.suffix == ".sav":
        measures = {"grade": "ordinal"}
        pyreadstat.write_sav(cells, path, variable_value_labels=labels, variable_measure=measures)
    elif path.suffix == ".dta":
        pyreadstat.write_dta(cells, path, variable_value_labels=labels)
    else:
        pyreadstat.write_xport(cells.assign(grade=frame["grade"].astype("str").fillna("")), path)


WRITERS = {
    "csv": write_text,
    "xlsx": write_sheet,
    "parquet": lambda frame, path, _: frame.to_parquet(path, row_group_size=20),
    "feather": lambda frame, path, _: frame.to_feather(path, chunksize=20),
    "folder": write_folder,
    "jsonl": write_json,
    "json": write_json,
    "sav": write_statistical,
    "dta": write_statistical,
    "xpt": write_statistical,
}
STATES_ORDER = ("parquet", "feather", "folder", "sav")
CASES = [(suffix, seed) for suffix in WRITERS for seed in range(16 if suffix == "csv" else 2)]


@pytest.mark.parametrize(("suffix", "seed"), CASES)
def test_a_random_table_reads_back_whole_and_streamed_in_any_order(
    suffix, seed, tmp_path, monkeypatch
):
    monkeypatch.setattr("rowkin.data.sources.text.PART_CHARACTERS", 2_500)
    monkeypatch.setattr("rowkin.data.sources.part.PART_CELLS", 4_096 if "json" in suffix else 256)
    frame = random_table(np.random.default_rng(seed))
    order = np.random.default_rng(seed).permutation(N_ROWS)
    schemas = []
    for number, rows in enumerate([frame, frame.iloc[order]]):
        path = tmp_path / f"{number}.{suffix}"
        WRITERS[suffix](rows, path, np.random.default_rng(seed))
        table = rowkin.read_table(path)
        assert {*table.cells} - {*table.row_labels} == {*KINDS}
        schema, whole = Schema.learn(table, KINDS)
        streamed = pd.concat(found_values(schema.apply(part)) for part in table_parts(path))
        expected = expected_values(rows).set_axis(range(1, N_ROWS + 1))
        for found in (found_values(whole), streamed):
            assert_frame_equal(found, expected, check_dtype=False, rtol=1e-11, atol=0)
        schemas.append(schema)

    assert schemas[0] == schemas[1]
    kinds = {column.name: column.kind for column in schemas[0].columns}
    if suffix in STATES_ORDER:
        assert schemas[0]["grade"].levels == tuple(GRADES)
    else:
        kinds["grade"] = "ordered"
    assert kinds == KINDS
