"""The model file: a zip of one JSON document and the numeric arrays that it points to.

Nothing in it is code, and nothing is unpickled.
"""

import io
import zipfile
import zlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from rowkin import __version__
from rowkin.errors import ModelFileError
from rowkin.persistence.migrations import FORMAT, migrated
from rowkin.predictors.base import VaryingShape
from rowkin.predictors.curves import HazardCurves
from rowkin.records import Array
from rowkin.tasks.registry import TASKS, StoredTask

MOST_BYTES = 2**30
_DOCUMENT = "model.json"
# Arrays of floats hardly shrink, so the quickest compression does about as well as any.
_COMPRESSION_LEVEL = 1
# What reading a zip, a document or an array raises where the bytes are not what they should be.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    msgspec.MsgspecError,
    OSError,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
    MemoryError,
)


class _Envelope(msgspec.Struct):
    format: int
    rowkin: str
    model: msgspec.Raw


def archive_bytes(record: Any) -> bytes:
    """The same record always gives the same bytes."""
    names: dict[int, str] = {}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:

        def add(name: str, content: bytes) -> None:
            # A ZipInfo of its own carries a fixed date.
            entry = zipfile.ZipInfo(name)
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, _COMPRESSION_LEVEL)

        def store(value: Any) -> Any:
            if not isinstance(value, np.ndarray):
                return value.item()
            # A blend shares its arrays with the models in it.
            if id(value) not in names:
                names[id(value)] = f"arrays/{len(names)}.npy"
                buffer = io.BytesIO()
                np.save(buffer, np.ascontiguousarray(value), allow_pickle=False)
                add(names[id(value)], buffer.getvalue())
            return names[id(value)]

        body = msgspec.Raw(msgspec.json.encode(record, enc_hook=store))
        add(_DOCUMENT, msgspec.json.encode(_Envelope(FORMAT, __version__, body)))
    return content.getvalue()


def read_archive[Kind](path: Path, kind: type[Kind]) -> Kind:
    try:
        with zipfile.ZipFile(path) as archive:
            return _Reader(archive, path).read(kind)
    except ModelFileError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelFileError(
            f"Cannot open {path}: {error.strerror}. Name the model.rowkin that fit wrote."
        ) from error
    except _DAMAGE as error:
        raise damaged(path, error) from error


def damaged(path: Path, error: Exception) -> ModelFileError:
    cause = str(error)[:120]
    return ModelFileError(
        f"{path} is damaged, or is not a rowkin model ({cause}). Copy it again, or fit anew."
    )


class _Reader:
    def __init__(self, archive: zipfile.ZipFile, path: Path) -> None:
        self._archive = archive
        self._path = path
        self._arrays: dict[str, Array] = {}

    def read[Kind](self, kind: type[Kind]) -> Kind:
        if sum(member.file_size for member in self._archive.infolist()) > MOST_BYTES:
            raise ModelFileError(
                f"{self._path} unpacks to more than the limit of {MOST_BYTES >> 20:,} MB."
            )
        envelope = msgspec.json.decode(self._archive.read(_DOCUMENT), type=_Envelope)
        if envelope.format > FORMAT:
            raise ModelFileError(
                f"{self._path} has format {envelope.format}, from rowkin {envelope.rowkin[:20]!r}; "
                f"this version reads up to format {FORMAT}. Upgrade rowkin."
            )
        document = migrated(msgspec.json.decode(envelope.model), envelope.format, self._array)
        return msgspec.convert(document, kind, dec_hook=self._decode)

    def _decode(self, kind: type, stored: Any) -> Any:
        """The types that msgspec leaves to us. A migration may have made an array already."""
        if kind is VaryingShape:
            return msgspec.convert(stored, HazardCurves, dec_hook=self._decode)
        if kind is StoredTask:
            return self._task(stored)
        return stored if isinstance(stored, np.ndarray) else self._array(stored)

    def _task(self, stored: dict[str, Any]) -> Any:
        by_tag = {task.__struct_config__.tag: task for task in TASKS.values()}
        if stored["type"] not in by_tag:
            raise ValueError(f"no task {stored['type']!r} is registered")
        return msgspec.convert(stored, by_tag[stored["type"]], dec_hook=self._decode)

    def _array(self, name: str) -> Array:
        if name not in self._arrays:
            content = io.BytesIO(self._archive.read(name))
            array = np.lib.format.read_array(content, allow_pickle=False)
            if array.dtype.kind not in "biuf":
                raise ValueError(f"{name} does not hold numbers")
            self._arrays[name] = array
        return self._arrays[name]
