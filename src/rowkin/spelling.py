"""Options in a message, spelled as its reader would type them: in Python or in a terminal."""

import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

# A context variable would not reach the threads that fit the folds.
_is_command_line = False
# The options whose opposite has a word of its own.
_OPPOSITES = {"directed": "undirected"}


@contextmanager
def command_line() -> Iterator[None]:
    """Inside the block, messages name options as the command line does."""
    global _is_command_line
    before = _is_command_line
    _is_command_line = True
    try:
        yield
    finally:
        _is_command_line = before


def option(name: str, value: object = None) -> str:
    """An option, by its Python name, with the value to give it if there is one.

    >>> option("bad_rows", "drop"), option("rate", True), option("time")
    ("bad_rows='drop'", 'rate=True', '`time`')
    >>> with command_line():
    ...     option("keep", "net pay"), option("header", False), option("missing", -999)
    ("--keep 'net pay'", '--no-header', '--missing=-999')
    """
    if not _is_command_line:
        return f"`{name}`" if value is None else f"{name}={value!r}"
    flag = name.replace("_", "-")
    if value is None or value is True:
        return f"--{flag}"
    if value is False:
        return f"--{_OPPOSITES.get(name, f'no-{flag}')}"
    text = _as_typed(value)
    # After a space, a value that starts with a dash would be taken for another option.
    separator = "=" if text.startswith("-") else " "
    return f"--{flag}{separator}{for_shell([text])}"


def model_option(*path: str, value: object) -> str:
    """A model's own option, given by the model's name, the option's, and any column's.

    >>> model_option("boosted", "rounds", value=50)
    "options={'boosted': {'rounds': 50}}"
    >>> with command_line():
    ...     model_option("tables", "monotone", "age", value="increasing")
    '--set tables.monotone.age=increasing'
    """
    if _is_command_line:
        return option("set", f"{'.'.join(path)}={_as_typed(value)}")
    for key in reversed(path):
        value = {key: value}
    return option("options", value)


def for_shell(words: Iterable[str]) -> str:
    """Words as a line to paste into this system's shell. That of Windows has no single quotes."""
    if sys.platform == "win32":
        return subprocess.list2cmdline(words)
    return shlex.join(words)


def _as_typed(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
