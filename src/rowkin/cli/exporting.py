"""The command that exports a saved model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rowkin
from rowkin.cli.options import Priors, keywords_with_priors
from rowkin.cli.terminal import say, show_next_step
from rowkin.options.exporting import ExportOptions, Target


@dataclass(frozen=True, kw_only=True)
class ExportFlags(ExportOptions):
    priors: Priors = ()  # type: ignore[assignment]


def export(
    model: Path,
    /,
    *,
    out: Path,
    to: Target | None = None,
    exporting: Annotated[ExportFlags | None, Parameter(name="*")] = None,
) -> None:
    """Export a saved model, to predict where there is no Python.

    Parameters
    ----------
    model
        The model.rowkin that fit wrote.
    out
        The file to write.
    to
        The kind of file. By default, what its name ends in.
    """
    exported = rowkin.export(model, to, out, **keywords_with_priors(exporting))
    for note in exported.notes:
        say(f"- {note}")
    say(f"Wrote {out}: the model {exported.model}.")
    show_next_step(exported)
