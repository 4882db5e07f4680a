"""Which format a file has: by its first bytes where they tell, and otherwise by its name."""

import re
from typing import Literal

from rowkin.data.sources.storage import Source
from rowkin.errors import DataError

Format = Literal[
    "text", "workbook", "parquet", "feather", "json", "sav", "por", "dta", "sas7bdat", "xport"
]

_SUFFIXES: dict[Format, str] = {
    # Not xls: many programs export delimited text under that name, and a real one has a signature.
    "workbook": ".xlsx .xlsm .xlsb .ods",
    "parquet": ".parquet .pq .parq",
    "feather": ".feather .arrow .arrows .ipc .ftr",
    "json": ".json .jsonl .ndjson",
    "sav": ".sav .zsav",
    "por": ".por",
    "dta": ".dta",
    "sas7bdat": ".sas7bdat",
    "xport": ".xpt .xport",
}
_SIGNATURES: dict[Format, bytes] = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1\x15",
    "feather": rb"ARROW1\x00|FEA1\x00",
    "json": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:',
    "sav": rb"\$FL[23]@",
    "dta": rb"<stata_dta>",
    "xport": rb"HEADER RECORD\*{7}",
}
# Each with its suffixes, and its signature if it has one.
_UNSUPPORTED: dict[str, tuple[str, bytes | None]] = {
    "an R data file": (".rds .rdata .rda .fst .qs", rb"RD[XA][23]\n|X\n\x00\x00\x00"),
    "a PDF document": (".pdf", rb"%PDF-"),
    "a SQLite database": (".sqlite .sqlite3", rb"SQLite format 3\x00"),
    "a database": (".db .duckdb .mdb .accdb .dbf", None),
    "a Python pickle": (".pkl .pickle .joblib", rb"\x80[\x04\x05]\x95"),
    "a Word or other text document": (".doc .docx .odt .rtf .pages", rb"\{\\rtf"),
    "a presentation": (".ppt .pptx .odp", None),
    "an Apple Numbers document": (".numbers", None),
    "an HDF5 or NetCDF file": (".h5 .hdf5 .hdf .h5ad .nc", rb"\x89HDF"),
    "a MATLAB file": (".mat", rb"MATLAB \d\.\d MAT"),
    "a NumPy array": (".npy .npz", rb"\x93NUMPY"),
    "an ORC or Avro file": (".orc .avro", rb"Obj\x01"),
    "a SAS catalog of formats": (".sas7bcat", None),
    "an HTML or XML document": (
        ".html .htm .xml",
        rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)[\s>]",
    ),
    "an image": (".png .jpg .jpeg .gif .tif .tiff", rb"\x89PNG|\xff\xd8\xff"),
    "a tar, 7z or rar archive": (".tar .tgz .7z .rar", rb"(?s).{257}ustar[\x00 ]|7z\xbc\xaf"),
    "a saved model": (".rowkin", None),
}
_SIGNATURE_BYTES = 512


def format_by_suffix(suffix: str) -> Format:
    return next((name for name, known in _SUFFIXES.items() if suffix in known.split()), "text")


def format_of(source: Source) -> Format:
    """Refuse, by its name, a format that is not read."""
    start = source.read(_SIGNATURE_BYTES)
    for description, (suffixes, signature) in _UNSUPPORTED.items():
        if source.suffix in suffixes.split() or (signature and re.match(signature, start)):
            raise DataError(
                f"{source} is {description}, a format that is not supported for tables. Save the "
                "table as CSV, Parquet or xlsx."
            )
    for name, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return name
    return format_by_suffix(source.suffix)
