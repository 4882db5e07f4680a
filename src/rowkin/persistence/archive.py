"""The model file: a zip of one JSON document and the numeric arrays that it points to.

Nothing in it is code, and nothing is unpickled.
"""

import io
import zipfile
import zlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from rowkin import __version__
from rowkin.errors import ModelFileError

FORMAT = 1
MOST_BYTES = 2**30
_DOCUMENT = "model.json"
Kind = TypeVar("Kind")


class _Envelope(msgspec.Struct):
    format: int
    rowkin: str
    model: msgspec.Raw


def write_archive(model: Any, path: Path) -> None:
    """The same model always gives the same bytes."""
    names: dict[int, str] = {}
    with zipfile.ZipFile(path, "w") as archive:

        def add(name: str, content: bytes) -> None:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)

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

        body = msgspec.Raw(msgspec.json.encode(model, enc_hook=store))
        add(_DOCUMENT, msgspec.json.encode(_Envelope(FORMAT, __version__, body)))


def read_archive(path: Path, kind: type[Kind]) -> Kind:
    try:
        with zipfile.ZipFile(path) as archive:
            return _decode(archive, path, kind)
    except ModelFileError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelFileError(
            f"Cannot open {path}: {error.strerror}. Name the model.rowkin that fit wrote."
        ) from error
    except _DAMAGE as error:
        raise damaged(path, error) from error


_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    msgspec.DecodeError,
    OSError,
    EOFError,
    KeyError,
    ValueError,
    RuntimeError,
    MemoryError,
)


def damaged(path: Path, error: Exception) -> ModelFileError:
    return ModelFileError(
        f"{path} is damaged, or is not a rowkin model ({str(error)[:120]}). Copy it again, or fit "
        "anew."
    )


def _decode(archive: zipfile.ZipFile, path: Path, kind: type[Kind]) -> Kind:
    if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
        raise ModelFileError(f"{path} unpacks to more than the limit of {MOST_BYTES >> 20:,} MB.")
    envelope = msgspec.json.decode(archive.read(_DOCUMENT), type=_Envelope)
    if envelope.format > FORMAT:
        raise ModelFileError(
            f"{path} has format {envelope.format}, from rowkin {envelope.rowkin[:20]!r}; this "
            f"version reads up to format {FORMAT}. Upgrade rowkin."
        )
    arrays: dict[str, np.ndarray] = {}

    def fetch(_type: type, name: str) -> np.ndarray:
        if name not in arrays:
            arrays[name] = np.lib.format.read_array(
                io.BytesIO(archive.read(name)), allow_pickle=False
            )
            if arrays[name].dtype.kind not in "biuf":
                raise ValueError(f"{name} does not hold numbers")
        return arrays[name]

    return msgspec.json.decode(envelope.model, type=kind, dec_hook=fetch)
