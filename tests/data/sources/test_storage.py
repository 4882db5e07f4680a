import bz2
import gzip
import io
import lzma
import os
import pickle
import threading
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

import rowkin
from rowkin import DataError

TEXT = b"a,b\n1,x\n2,y\n"
CELLS = {"a": ["1", "2"], "b": ["x", "y"]}


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": lambda data: zipped(
        {"d/a": data, "__MACOSX/d/._a": "", "d/.DS_Store": "", "README": ""}
    ),
}


@pytest.mark.parametrize("suffix", PACKERS)
def test_any_format_may_be_packed_and_a_cut_file_is_refused(suffix, read_text):
    pack = PACKERS[suffix]
    for content in (TEXT, pd.DataFrame(CELLS).to_parquet()):
        assert read_text(pack(content), f"A.{suffix.upper()}").cells.to_dict("list") == CELLS
    with pytest.raises(DataError, match="Cannot read"):
        read_text(pack(TEXT)[:-9], f"a.csv.{suffix}")


def test_a_zip_of_several_tables_asks_which(read_text):
    content = zipped({"d/a.csv": "c\n1\n", "d/b.csv": TEXT})
    with pytest.raises(DataError, match=r"'d/a.csv', 'd/b.csv'.*sheet="):
        read_text(content, "a.zip")
    assert read_text(content, "a.zip", sheet="b.csv").cells.to_dict("list") == CELLS


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.RDS", gzip.compress(b"X\n\0\0\0\3"), "R data"),
        ("a.RData", b"", "R data"),
        ("a.csv", b"%PDF-1.7", "PDF"),
        ("a.db", b"SQLite format 3\0", "SQLite"),
        ("a", pickle.dumps(CELLS, 4), "pickle"),
        ("a.docx", zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "Word"),
        ("a.numbers", zipped({"Index/a.iwa": "", "Index/b.iwa": ""}), "Apple Numbers"),
        ("a.xls", b"<html><table>", "HTML"),
    ],
)
def test_an_unsupported_format_is_named(name, content, words, read_text):
    with pytest.raises(DataError, match=f"{words}.*not supported"):
        read_text(content, name)


@pytest.mark.parametrize(
    "suffix", ["xlsx", "parquet", "feather", "json", "sav", "dta", "xpt", "por", "sas7bdat"]
)
@pytest.mark.parametrize("content", [b"", b"not what it says"])
def test_a_damaged_file_gets_a_message(suffix, content, read_text):
    with pytest.raises(DataError, match=f"a.{suffix}"):
        read_text(content, f"a.{suffix}")


def test_text_under_the_name_of_a_workbook_or_of_gzip_is_read(read_text):
    for name in ("a.xls", "a.csv.gz"):
        assert read_text(TEXT, name).cells.to_dict("list") == CELLS


def test_a_tilde_is_the_home_folder(read, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "a.csv").write_bytes(TEXT)
    assert read("~/a.csv").cells.to_dict("list") == CELLS


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[gzip.compress(TEXT)], daemon=True).start()
    assert rowkin.read_table(pipe).cells.to_dict("list") == CELLS
