"""The libraries that only exporting needs."""

from importlib import import_module
from typing import Any

from rowkin.errors import OptionError


def imported(library: str) -> Any:
    try:
        return import_module(library)
    except ModuleNotFoundError as error:
        message = f"This export needs {library}, of the export extra. Run: pip install {library}"
        raise OptionError(message) from error
