"""Write results so that a failure leaves earlier output, and the input, as they were."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from filelock import FileLock

from rowkin.errors import OptionError

_WRITING, _READY, _GONE = ".rowkin-writing", ".rowkin-ready", ".rowkin-gone"


def check_destination(targets: Collection[Path], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work, files that cannot be written or that are the input itself."""
    sources = [path for path in inputs if path and path.exists()]
    for target in targets:
        if target.is_dir():
            raise OptionError(f"{target} is a folder, not a file. Choose another --out.")
        if target.exists() and any(map(target.samefile, sources)):
            raise OptionError(f"Writing {target} would replace the input. Choose another --out.")
        folder = next(parent for parent in target.absolute().parents if parent.exists())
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


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write CSV or Parquet, by suffix, with every digit of each number."""
    check_table_suffix(path)
    table = pa.Table.from_arrays(
        [pa.array(cells) for _, cells in frame.items()], list(map(str, frame))
    )
    if path.suffix.lower() == ".parquet":
        pyarrow.parquet.write_table(table, path)
    else:
        pyarrow.csv.write_csv(table, path)
