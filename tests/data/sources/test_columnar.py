import uuid
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pyarrow.parquet
import pytest
from pandas.testing import assert_frame_equal

import rowkin
from rowkin import DataError

ID = uuid.UUID(int=7)
ODD = {
    "basket": (["milk", "tea"], "milk, tea"),
    "key": (ID, str(ID)),
    "amount": (Decimal("1.10"), 1.1),
    "policy": (Decimal(2**60 + 1), 2**60 + 1),
    "blob": (b"\xff\x00", "ff00"),
    "born": (date(1950, 1, 2), datetime(1950, 1, 2)),
    "clock": (time(8, 30), time(8, 30)),
}


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
def test_dtypes_and_the_order_of_levels_survive(suffix, read, tmp_path):
    rows = np.arange(60)
    frame = pd.DataFrame(
        {
            "grade": pd.Categorical.from_codes(rows // 30 * 2, ["low", "NA", "high"], ordered=True),
            "stage": pd.Categorical(rows // 20, ordered=True),
            "month": pd.period_range("2020-01", periods=60, freq="M"),
            "seen": pd.date_range("2020-01-01", periods=60, tz="Europe/Berlin"),
            "stay": pd.to_timedelta(rows, "h"),
            "id": pd.array([*(rows[1:] + 2**60), None], "Int64"),
            "flag": pd.array([*(rows[1:] > 9), None], "boolean"),
        }
    )
    getattr(frame, f"to_{suffix}")(tmp_path / f"a.{suffix}")
    assert_frame_equal(read(tmp_path / f"a.{suffix}").cells.reset_index(drop=True), frame)
    assert len(read(tmp_path / f"a.{suffix}", footer=20)) == 40


def test_unusual_types_are_read_alike_from_parquet_and_from_frames(read, tmp_path):
    columns = {name: [cell, None] for name, (cell, _) in ODD.items()}
    # The oldest Arrow that rowkin takes does not infer the type of a UUID.
    uuids = {
        name: pa.array([cell.bytes, None], pa.uuid())
        for name, (cell, _) in ODD.items()
        if isinstance(cell, uuid.UUID)
    }
    table = pa.table(columns | uuids)
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    frames = [pd.DataFrame(columns), table.to_pandas(types_mapper=pd.ArrowDtype)]
    for source in (tmp_path / "a.parquet", *frames):
        cells = read(source).cells
        assert cells.loc[1].to_dict() == {name: value for name, (_, value) in ODD.items()}
        assert cells.loc[2].isna().all()


def test_the_fields_of_a_struct_are_columns_and_an_enum_keeps_its_order(read):
    frame = polars.DataFrame({"home": [{"town": "Leeds", "at": {"floor": 2}}], "size": ["S"]})
    cells = read(frame.cast({"size": polars.Enum(["S", "M", "L"])})).cells
    assert cells.loc[1].to_dict() == {"home.town": "Leeds", "home.at.floor": 2, "size": "S"}
    assert cells["size"].cat.categories.tolist() == ["S", "M", "L"]


def test_bands_that_pandas_cut_get_a_message_that_names_them(read, tmp_path):
    bands = pd.cut([5, 1, np.nan], [0, 2, 9])
    pd.DataFrame({"band": bands}).to_feather(tmp_path / "a.feather")
    with pytest.raises(DataError, match=r"a\.feather") as refusal:
        read(tmp_path / "a.feather")
    if isinstance(refusal.value.__cause__, pa.ArrowException):
        pytest.skip("The oldest Arrow that rowkin takes cannot read such a file at all")
    assert "bands of intervals" in str(refusal.value)


def test_a_stored_index_labels_the_rows_unless_it_has_a_name(read, tmp_path):
    pd.DataFrame({"a": 1.5}, [7, 2, 9]).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet").row_labels == ("__index_level_0__",)
    for index in (pd.Index([7, 2, 9], name="policy"), pd.RangeIndex(1, 99, 2, name="policy")):
        pd.DataFrame({"a": 1.5}, index).to_parquet(tmp_path / "a.parquet")
        table = read(tmp_path / "a.parquet")
        assert (table.cells["policy"].tolist(), table.row_labels) == (index.tolist(), ())


def test_the_files_of_a_folder_share_their_types_and_levels(read, tmp_path):
    parts = {
        "area=007/part-2": {"note": [None], "town": [np.nan], "n": [1], "c": pd.Categorical(["y"])},
        "area=007/part-10": {"note": ["a"], "town": ["b"], "n": [2.5], "c": pd.Categorical(["x"])},
        "area=a%20b/part-1": {"n": [3], "town": ["d"], "note": ["c"], "c": pd.Categorical(["y"])},
    }
    folder = tmp_path / "year=2025"
    for name, columns in parts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(columns).to_parquet(folder / f"{name}.PARQUET")
    (folder / "_SUCCESS").touch()
    cells = read(folder).cells
    assert cells.fillna({"note": "", "town": ""}).to_dict("list") == {
        "note": ["", "a", "c"],
        "town": ["", "b", "d"],
        "n": [1, 2.5, 3],
        "c": ["y", "x", "y"],
        "area": ["007", "007", "a b"],
    }
    assert cells["c"].dtype == "category"


def test_files_that_disagree_on_a_type_get_one_message(tmp_path):
    pd.DataFrame({"a": [1]}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"a": ["x"]}).to_parquet(tmp_path / "2.parquet")
    with pytest.raises(DataError, match="disagree on the type of 'a'"):
        rowkin.read_table(tmp_path)


def test_sparks_timestamps_keep_their_far_dates(tmp_path):
    ends = pa.array(np.array(["2020-03-25", "9999-12-31"], "M8[us]"))
    path = tmp_path / "policies.parquet"
    pyarrow.parquet.write_table(
        pa.table({"end": ends}), path, use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert rowkin.read_table(path).cells["end"].dt.year.tolist() == [2020, 9999]
