"""Whether a path may be written, and the names to use where it may not."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from rowkin.data.output.manifest import FINGERPRINTS_SUFFIX
from rowkin.data.output.windows import check_name
from rowkin.errors import OptionError
from rowkin.provenance import inputs_of_current_call

PathLike = str | os.PathLike[str]


def check_destination(targets: Iterable[PathLike], inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work, files that cannot be written or that are an input.

    The files that the running public function was given count as inputs too.
    """
    sources = existing([*inputs, *inputs_of_current_call()])
    for each in targets:
        target = Path(each).expanduser()
        check_name(target)
        if target.is_dir():
            raise OptionError(f"{target} is a folder, not a file. Write somewhere else.")
        refuse_input(target, sources)
        check_writable(nearest_folder(target))


def refuse_input(target: Path, inputs: list[Path]) -> None:
    """Refuse a target that is an input, or that would be read as a part of one."""
    if is_input(target, inputs):
        raise OptionError(f"Writing {target} would replace the input. Write somewhere else.")
    if target.suffix.lower() != ".parquet":
        return
    if any(source.resolve() in target.resolve().parents for source in inputs):
        raise OptionError(f"{target} would become part of the input folder. Write somewhere else.")


def check_writable(folder: Path) -> None:
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        message = f"Cannot write in {folder}: {error.strerror}. Write somewhere else."
        raise OptionError(message) from error


def existing(paths: Iterable[PathLike | None]) -> list[Path]:
    expanded = [Path(path).expanduser() for path in paths if path]
    return [path for path in expanded if path.exists()]


def is_input(target: Path, inputs: Iterable[Path]) -> bool:
    """Whether a path is an input under any name or link, or is a folder that holds one."""
    if not target.exists():
        return False
    return any(
        target.samefile(source) or target.resolve() in source.resolve().parents
        for source in existing(inputs)
    )


def nearest_folder(target: Path) -> Path:
    """The folder of a file that is yet to be written, or else its nearest parent that exists."""
    return next(parent for parent in target.absolute().parents if parent.exists())


def other_names(name: str, tag: str) -> Iterator[str]:
    """Endless variants of a name. Each keeps the suffix, so that the same program opens it.

    >>> names = other_names("patients.csv", "kept")
    >>> next(names), next(names)
    ('patients.kept.csv', 'patients.kept-2.csv')
    """
    # A model's fingerprints are found by its name, and so must follow it.
    path = Path(name.removesuffix(FINGERPRINTS_SUFFIX))
    suffix = name.removeprefix(path.stem)
    yield f"{path.stem}.{tag}{suffix}"
    for number in count(2):
        yield f"{path.stem}.{tag}-{number}{suffix}"
