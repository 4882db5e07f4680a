"""The bytes of a table, whether they are in a file, a pipe, a compressed file or a zip archive."""

import bz2
import csv
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, BinaryIO

import pyarrow as pa

from rowkin.errors import DataError, listing, suggestion
from rowkin.spelling import option

_COMPRESSED_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd", ".zip")
# Compression is known by its signature, since browsers unpack files without renaming them.
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
}
_LITTER = re.compile(r"(^|/)(__MACOSX/|\.[^/.]|thumbs\.db$|desktop\.ini$)", re.IGNORECASE)
_DOCUMENTATION = re.compile(
    r"(^|/)(read_?me|licen[cs]e)[^/]*$|\.(md|pdf|docx?|rtf|html?|names|png|jpe?g)$", re.IGNORECASE
)
# Workbooks and other office documents are zip archives that hold one of these.
_OFFICE_MEMBERS = {"[Content_Types].xml", "mimetype"}
_READ_FAILURES = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    csv.Error,
    pa.ArrowException,
)


@contextmanager
def failing_clearly(source: object) -> Iterator[None]:
    """A failure to read or parse a file becomes a message."""
    try:
        yield
    except UnicodeError as error:
        raise DataError(
            f"{source} is not text in one encoding, or not in the one given. Name it, as in "
            f"{option('encoding', 'cp1252')}, or save the file as CSV (UTF-8), Parquet or xlsx."
        ) from error
    except _READ_FAILURES as error:
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise DataError(f"Cannot read {source}: {reason}. Check the name and the file.") from error


@dataclass(frozen=True)
class Source:
    """Bytes that can be read any number of times.

    `member` is the file inside a zip archive. `piped` is all that came through a pipe, which can
    itself be read only once.
    """

    path: Path
    member: str | None = None
    piped: bytes | None = None

    @classmethod
    def at(cls, path: Path, member: str | None = None) -> Source:
        """The file at a path. Of a zip archive, the table that `member` names, or its only one."""
        with failing_clearly(path):
            source = cls(path, piped=None if path.is_file() else path.read_bytes())
            with source._stored() as file:
                if file.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
                    return source
                with zipfile.ZipFile(file) as archive:
                    names = archive.namelist()
        if _OFFICE_MEMBERS.intersection(names) or path.suffix.lower() in (".npz", ".numbers"):
            return source
        return replace(source, member=_table_member(names, member, path))

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else str(self.path)

    @property
    def suffix(self) -> str:
        return format_suffix(PurePosixPath(self.member) if self.member else self.path)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """The unpacked bytes, to be read from start to end."""
        with failing_clearly(self), ExitStack() as stack:
            file = stack.enter_context(self._stored())
            if self.member:
                archive = stack.enter_context(zipfile.ZipFile(file))
                file = stack.enter_context(self._open_member(archive, self.member))
            decompress = _decompressor(file)
            yield stack.enter_context(decompress(file)) if decompress else file

    @contextmanager
    def open_seekable(self) -> Iterator[BinaryIO]:
        """The unpacked bytes, for a format that is read out of order. Packed ones go to memory."""
        with failing_clearly(self), self._stored() as file:
            is_packed = self.member or _decompressor(file)
            yield io.BytesIO(self.read()) if is_packed else file

    def read(self, size: int = -1) -> bytes:
        with self.open() as file:
            return file.read(size)

    def _stored(self) -> BinaryIO:
        return self.path.open("rb") if self.piped is None else io.BytesIO(self.piped)

    def _open_member(self, archive: zipfile.ZipFile, member: str) -> Any:
        try:
            return archive.open(member)
        except RuntimeError as error:
            raise DataError(
                f"{self} has a password, or is packed in an unusual way. Unzip it first."
            ) from error


def expanded(path: str | os.PathLike[str]) -> Path:
    # Unlike `Path.expanduser`, this leaves a name such as ~$book.xlsx alone.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def format_suffix(path: PurePath) -> str:
    """The suffix that tells the format, in lower case.

    >>> format_suffix(PurePath("Claims.CSV.gz"))
    '.csv'
    """
    while path.suffix.lower() in _COMPRESSED_SUFFIXES:
        path = path.with_suffix("")
    return path.suffix.lower()


def _decompressor(file: BinaryIO) -> Callable[[Any], Any] | None:
    start = file.read(16)
    file.seek(0)
    for signature, decompress in _DECOMPRESSORS.items():
        if re.match(signature, start):
            return decompress
    return None


def _table_member(names: list[str], wanted: str | None, path: Path) -> str:
    files = [name for name in names if not name.endswith("/") and not _LITTER.search(name)]
    if named := [name for name in files if wanted in (name, PurePosixPath(name).name)]:
        return named[0]
    tables = [name for name in files if not _DOCUMENTATION.search(name)] or files
    if len(tables) == 1:
        return tables[0]
    if not tables:
        raise DataError(f"{path} is a zip archive with no file in it.")
    if wanted is not None:
        raise DataError(f"{path} has no file {wanted!r}. {suggestion(wanted, tables)}")
    raise DataError(
        f"{path} holds several files: {listing(tables)}. Pick one, as in "
        f"{option('sheet', tables[0])}."
    )
