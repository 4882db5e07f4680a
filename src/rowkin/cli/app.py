"""The commands, and what becomes of an error."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Sequence
from inspect import Signature
from typing import Any, NoReturn

from cyclopts import App, CycloptsError, Parameter

from rowkin import __version__
from rowkin.cli import (
    demo,
    dynamics,
    exporting,
    links,
    mining,
    models,
    motifs,
    pricing,
    revising,
    tables,
)
from rowkin.cli.help_pages import PAGES, commands_of
from rowkin.cli.next_steps import Call, current_call
from rowkin.cli.terminal import complain, typed_command
from rowkin.errors import InputError
from rowkin.runtime.interruption import Watchdog, output_state
from rowkin.runtime.limits import allowed_cores
from rowkin.spelling import command_line

_FAILED = 1
_BAD_INPUT = 2
# As a shell reports it: 128 and the number of SIGINT.
_INTERRUPTED = 130
# Importing makes many objects and no garbage, and collecting would slow it by a fifth.
_ALLOCATIONS_A_COLLECTION = 300_000
# Clear the progress line, and show the cursor that it hid.
_RESTORE_TERMINAL = "\r\x1b[2K\x1b[?25h"
# These take Ctrl-C as the sign to stop searching, and go on to write what they have found.
_FINISH_AFTER_CTRL_C = {"mine"}

_running_command = ""
_exit_lock = threading.Lock()


def _shown_default(default: object) -> Any:
    """Help leaves out a default that only says that the option is off."""
    is_off = default is False or default in (None, (), "", Signature.empty)
    return None if is_off else str(default)


app = App(
    name="rowkin",
    version=__version__,
    help="Explainable models of tables, with an honest account of how far to trust them.",
    default_parameter=Parameter(negative=(), show_default=_shown_default),
)
_COMMANDS: tuple[Callable[..., object], ...] = (
    demo.demo,
    tables.fit,
    models.predict,
    models.explain,
    models.evaluate,
    exporting.export,
    pricing.premium,
    revising.revise,
    revising.impact,
    tables.audit,
    tables.select,
    tables.sweep,
    links.links,
    mining.mine,
    motifs.motifs,
    mining.centrality,
    mining.itemsets,
    dynamics.simulate,
    dynamics.learn,
)
for _command in _COMMANDS:
    app.command(_command)
for _words, _app in commands_of(app):
    _app.help_formatter = PAGES.get(_words)


@command_line()
def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    output_state.has_changed = False
    try:
        # The demo returns the real command that it has prepared.
        while prepared := _run_command(arguments):
            arguments = prepared
    except CycloptsError:
        return _BAD_INPUT
    except InputError as error:
        complain(str(error))
        return _BAD_INPUT
    except (OSError, MemoryError) as error:
        reason = str(error) or "Out of memory"
        reassurance = "" if output_state.has_changed else " Earlier output is unchanged."
        complain(f"{reason}.{reassurance}")
        return _FAILED
    return 0


def _run_command(arguments: Sequence[str]) -> Sequence[str] | None:
    global _running_command
    _running_command = arguments[0] if arguments else ""
    typed_command.set(["rowkin", *arguments])
    command, bound, _ = app.parse_args(list(arguments), exit_on_error=False)
    words, _, _ = app.parse_commands(list(arguments))
    token = current_call.set(Call.parsed(words, bound))
    try:
        return command(*bound.args, **bound.kwargs)
    finally:
        current_call.reset(token)


def main() -> NoReturn:
    """Run the process's own command line, and end the process."""
    # JAX would otherwise claim most of a GPU's memory for a network of a few kilobytes.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # Arrow and BLAS size their pools by this, and would otherwise count every core of the machine.
    os.environ.setdefault("OMP_NUM_THREADS", str(allowed_cores()))
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    watchdog = Watchdog(_exit_if_overdue)
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        _exit_interrupted()
    except Exception:
        # Compiled code, or an import, may turn a KeyboardInterrupt into an error of its own.
        if watchdog.has_heard and _running_command not in _FINISH_AFTER_CTRL_C:
            _exit_interrupted()
        raise
    sys.stdout.flush()
    sys.stderr.flush()
    # A normal exit would take the libraries apart, and wait for any thread that is still fitting.
    os._exit(status)


def _exit_if_overdue() -> None:
    if _running_command not in _FINISH_AFTER_CTRL_C:
        _exit_interrupted()


def _exit_interrupted() -> NoReturn:
    """Either thread may come here, and the other may hold the locks of `sys.stderr` and rich."""
    stderr = 2
    with _exit_lock:
        start = _RESTORE_TERMINAL if os.isatty(stderr) else ""
        message = f"{start}rowkin: Interrupted. No output was left half written.\n"
        try:
            os.write(stderr, message.encode())
        finally:
            os._exit(_INTERRUPTED)
