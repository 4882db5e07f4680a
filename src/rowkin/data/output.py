"""Write results so that a failure leaves earlier output, and the input, as they were."""

import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from filelock import FileLock

from rowkin.errors import DataError, OptionError

_WRITING, _READY, _GONE = ".rowkin-writing", ".rowkin-ready", ".rowkin-gone"


def _nearest_folder(target: Path) -> Path:
    return next(parent for parent in target.absolute().parents if parent.exists())


def check_destination(targets: Collection[Path], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work, files that cannot be written or that are the input itself."""
    sources = [path for path in inputs if path and path.exists()]
    for target in targets:
        if target.is_dir():
            raise OptionError(f"{target} is a folder, not a file. Choose another --out.")
        if target.exists() and any(map(target.samefile, sources)):
            raise OptionError(f"Writing {target} would replace the input. Choose another --out.")
        if target.suffix.lower() == ".parquet" and any(
            each.resolve() in target.resolve().parents for each in sources
        ):
            raise OptionError(
                f"{target} would become part of the input folder. Choose another --out."
            )
        folder = _nearest_folder(target)
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise OptionError(
                f"Cannot write in {folder}: {error.strerror}. Choose another --out."
            ) from error


@contextmanager
def staged(folder: Path, stale: Iterable[str] = ()) -> Iterator[Path]:
    """Lend a scratch folder whose files move into `folder` only once all are complete.

    `stale` names files that an earlier run wrote, and that must not outlive it. Runs that share a
    folder take turns, and each first clears up after any that was killed.
    """
    folder.mkdir(parents=True, exist_ok=True)
    scratch, key = folder / _WRITING, hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:24]
    with FileLock(Path(tempfile.gettempdir(), f"rowkin-{key}.lock"), mode=0o666, is_singleton=True):
        _move_in(folder)
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
            for path in scratch.iterdir():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            for name in stale:
                if not (scratch / name).exists():
                    (scratch / f"{name}{_GONE}").touch()
            scratch.rename(folder / _READY)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            try:
                _move_in(folder)
            except KeyboardInterrupt:
                _move_in(folder)
                raise


def _move_in(folder: Path) -> None:
    """Finish the moves of a complete set of files. It is safe to begin again at any point."""
    if (ready := folder / _READY).exists():
        for path in sorted(ready.iterdir()):
            if path.name.endswith(_GONE):
                (folder / path.name.removesuffix(_GONE)).unlink(missing_ok=True)
                path.unlink()
            else:
                path.replace(folder / path.name)
        ready.rmdir()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Lend a scratch path that takes the place of `path` once it is complete."""
    path = Path(path)
    if path.parent.name == _WRITING:
        yield path
        return
    with staged(path.parent) as scratch:
        yield scratch / path.name


def check_table_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise OptionError(f"{path} must end in .csv or .parquet, which sets its format.")


def _as_arrow(frame: pd.DataFrame) -> pa.Table:
    return pa.Table.from_arrays(
        [pa.array(cells) for _, cells in frame.items()], list(map(str, frame))
    )


def _writer(path: Path, sink: Any, schema: pa.Schema) -> Any:
    check_table_suffix(path)
    is_parquet = path.suffix.lower() == ".parquet"
    return (pyarrow.parquet.ParquetWriter if is_parquet else pyarrow.csv.CSVWriter)(sink, schema)


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write CSV or Parquet, by suffix, with every digit of each number."""
    table = _as_arrow(frame)
    with _writer(path, str(path), table.schema) as writer:
        writer.write_table(table)


class Spool:
    """A table that grows on the disk of its `destination`, in a file that no kill leaves behind."""

    def __init__(self, destination: Path) -> None:
        self._destination = destination
        self._file = tempfile.TemporaryFile(dir=_nearest_folder(destination))  # noqa: SIM115
        self._writer: Any = None
        self._cleanup = ExitStack()
        self._cleanup.enter_context(self._file)
        weakref.finalize(self, self._cleanup.close)

    def add(self, frame: pd.DataFrame) -> None:
        table = _as_arrow(frame)
        if self._writer is None:
            # Each part has its own categories.
            self._schema = pa.schema(
                each.with_type(getattr(each.type, "value_type", each.type)) for each in table.schema
            )
            self._writer = self._cleanup.enter_context(
                _writer(self._destination, self._file, self._schema)
            )
        for ours, theirs in zip(self._schema, table.schema, strict=True):
            if pa.types.is_integer(ours.type) and not pa.types.is_integer(
                getattr(theirs.type, "value_type", theirs.type)
            ):
                raise DataError(
                    f"{ours.name!r} holds whole numbers in some files and not in others. Save it "
                    "as text in all."
                )
        self._writer.write_table(table.cast(self._schema))

    def save(self, path: Path) -> None:
        self._writer.close()
        self._file.seek(0)
        with replacing(path) as scratch, scratch.open("wb") as copy:
            shutil.copyfileobj(self._file, copy, 2**20)
