"""The two files of a saved model: the model, to pass around, and its fingerprints, to keep."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from rowkin.data.output import replacing
from rowkin.data.output.manifest import FINGERPRINTS_SUFFIX
from rowkin.errors import ModelFileError
from rowkin.persistence.archive import archive_bytes, read_archive
from rowkin.persistence.fingerprints import Fingerprints
from rowkin.records import Record


class FingerprintFile(Record, frozen=True):
    """`model` is the SHA-256 of the model file, so that no other model takes these for its own."""

    model: str
    fingerprints: Fingerprints


@dataclass(frozen=True)
class _File:
    content: Callable[[], bytes]

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as scratch:
            scratch.write_bytes(self.content())


@dataclass(frozen=True)
class ModelFiles:
    """A `model` that holds no fingerprints, and the fingerprints that go beside it."""

    model: Any
    fingerprints: Fingerprints | None

    @cached_property
    def _model_bytes(self) -> bytes:
        return archive_bytes(self.model)

    def named(self, name: str) -> dict[str, _File]:
        files = {name: _File(lambda: self._model_bytes)}
        if fingerprints := self.fingerprints:
            files[name + FINGERPRINTS_SUFFIX] = _File(
                lambda: archive_bytes(FingerprintFile(_digest(self._model_bytes), fingerprints))
            )
        return files


def fingerprints_beside(path: Path) -> Fingerprints | None:
    """Those of this model file. None if they were left behind, are damaged or are another's."""
    with suppress(ModelFileError):
        stored = read_archive(path.with_name(path.name + FINGERPRINTS_SUFFIX), FingerprintFile)
        if stored.model == _digest(path.read_bytes()) and stored.fingerprints.are_whole:
            return stored.fingerprints
    return None


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
