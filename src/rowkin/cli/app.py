"""The commands, and what becomes of an error."""

import gc
import os
import sys
from collections.abc import Callable, Sequence
from inspect import Signature
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from rowkin import __version__
from rowkin.cli import demo, dynamics, links, mining, models, tables
from rowkin.cli.terminal import complain, typed_command
from rowkin.errors import InputError
from rowkin.spelling import command_line


def _shown_default(default: object) -> Any:
    """Help leaves out a default that only says that the option is off."""
    return None if default in (None, (), "", Signature.empty) or default is False else str(default)


app = App(
    name="rowkin",
    version=__version__,
    help="Explainable models of tables, with an honest account of how far to trust them.",
    default_parameter=Parameter(negative=(), show_default=_shown_default),
    result_action="return_value",
)
_COMMANDS: tuple[Callable[..., object], ...] = (
    demo.demo,
    tables.fit,
    models.predict,
    models.explain,
    models.evaluate,
    tables.audit,
    tables.select,
    tables.sweep,
    links.links,
    mining.mine,
    mining.centrality,
    mining.itemsets,
    dynamics.simulate,
    dynamics.learn,
)
for _place, _command in enumerate(_COMMANDS):
    if isinstance(_command, App):
        app.command(_command)
    else:
        app.command(_command, sort_key=_place)


@command_line()
def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        while True:
            typed_command.set(["rowkin", *arguments])
            # The demo returns the real command that it has prepared.
            if not (arguments := app(list(arguments), exit_on_error=False)):
                return 0
    except CycloptsError:
        return 2
    except InputError as error:
        complain(str(error))
        return 2
    except (OSError, MemoryError) as error:
        complain(f"{str(error) or 'Out of memory'}. Earlier output is unchanged.")
        return 1


def main() -> None:
    # Importing makes many objects and no garbage, and collecting would slow it by a fifth.
    gc.set_threshold(300_000)
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        complain("Interrupted. No output was left half written.")
        status = 130
    sys.stdout.flush()
    sys.stderr.flush()
    # A normal exit would take the libraries apart, and wait for any thread that is still fitting.
    os._exit(status)
