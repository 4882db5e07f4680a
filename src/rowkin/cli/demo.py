"""Write example input, and hand back the real command that works on it."""

import shlex
from pathlib import Path
from typing import Literal

from rowkin.cli.terminal import say


def demo(
    topic: Literal["tables"] = "tables", /, *, out: Path = Path("rowkin-demo"), seed: int = 0
) -> list[str]:
    """Simulate data whose true effects are known, and run a real command on them.

    Parameters
    ----------
    topic
        What to show.
    out
        The folder for the example input and the command's output.
    seed
        The seed of the simulation.
    """
    from rowkin.data import examples
    from rowkin.data.output import check_destination, staged, write_table

    policies = examples.motor_portfolio(seed=seed)
    files = {
        "policies.csv": policies,
        "true_factors.csv": policies[["policy_id"]].join(examples.motor_truth(policies)),
    }
    check_destination([out / name for name in files])
    with staged(out) as scratch:
        for name, frame in files.items():
            write_table(frame, scratch / name)
    arguments = [
        "fit",
        str(out / "policies.csv"),
        "--target",
        "claims",
        "--exposure",
        "years",
        "--out",
        str(out),
    ]
    say(f"Wrote {' and '.join(str(out / name) for name in files)}. Now running:")
    say(f"  rowkin {shlex.join(arguments)}", style="bold")
    return arguments
