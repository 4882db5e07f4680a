"""Open a model file, or find the saved model in whatever holds one."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from rowkin.errors import require
from rowkin.persistence.archive import damaged, read_archive
from rowkin.persistence.model_files import fingerprints_beside
from rowkin.persistence.saved import SavedModel
from rowkin.persistence.validation import validate


def open_model[Saved: SavedModel](path: str | os.PathLike[str], kind: type[Saved]) -> Saved:
    path = Path(path).expanduser()
    model = read_archive(path, kind)
    try:
        with np.errstate(all="ignore"):
            validate(model)
    except (ValueError, LookupError, TypeError, ArithmeticError, MemoryError) as error:
        raise damaged(path, error) from error
    # Format 1 held its fingerprints itself.
    return structs.replace(model, fingerprints=model.fingerprints or fingerprints_beside(path))


def is_saved(model: Any) -> bool:
    """Whether this is a path, a loaded model, or a result that holds one."""
    if hasattr(model, "fit"):
        return False
    return isinstance(getattr(model, "model", model), str | os.PathLike | SavedModel)


def as_saved(model: Any) -> SavedModel:
    require(is_saved(model), "The model must be a path, a study or a loaded model.")
    if isinstance(model, str | os.PathLike):
        return open_model(model, SavedModel)
    return getattr(model, "model", model)
