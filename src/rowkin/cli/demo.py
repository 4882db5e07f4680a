"""Write example input, and hand back the real command that works on it."""

import shlex
from pathlib import Path
from typing import Any, Literal

import rowkin
from rowkin.cli.terminal import say

Demo = tuple[dict[str, Any], str]


def _tables(seed: int) -> Demo:
    from rowkin.data.examples import motor_portfolio, motor_truth

    policies = motor_portfolio(seed=seed)
    files = {
        "policies.csv": policies,
        "true_factors.csv": policies[["policy_id"]].join(motor_truth(policies)),
    }
    return files, "fit policies.csv --target claims --exposure years"


def _clinical(seed: int) -> Demo:
    from rowkin.data.examples import clinic

    return {"patients.csv": clinic(seed=seed)}, "fit patients.csv --target outcome"


def _network(seed: int) -> Demo:
    from rowkin.data.examples import community

    files = dict(zip(("people.csv", "friendships.csv"), community(seed=seed), strict=True))
    return files, "fit people.csv --target adopted --id person --edges friendships.csv"


def _mining(seed: int) -> Demo:
    from rowkin.data.examples import workplace

    files = dict(zip(("staff.csv", "colleagues.csv"), workplace(seed=seed), strict=True))
    return (
        files,
        "mine colleagues.csv --nodes staff.csv --id person --label role --min-support 200 "
        "--max-size 4 --shuffles 5",
    )


def _opinions(seed: int) -> Demo:
    tables = rowkin.simulate("opinions", seed=seed).tables
    files = {f"{name}.csv": tables[name] for name in ("interactions", "actions", "truth_opinions")}
    return files, "learn opinions interactions.csv --actions actions.csv --truth truth_opinions.csv"


def demo(
    topic: Literal["tables", "clinical", "network", "mining", "opinions"] = "tables",
    /,
    *,
    out: Path = Path("rowkin-demo"),
    seed: int = 0,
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
    from rowkin.data.output import check_destination, staged, write_table

    files, command = {
        "tables": _tables,
        "clinical": _clinical,
        "network": _network,
        "mining": _mining,
        "opinions": _opinions,
    }[topic](seed)
    check_destination([out / name for name in files])
    with staged(out) as scratch:
        for name, frame in files.items():
            write_table(frame, scratch / name)
    arguments = [
        *(str(out / word) if word in files else word for word in command.split()),
        "--out",
        str(out),
    ]
    say(f"Wrote {' and '.join(str(out / name) for name in files)}. Now running:")
    say(f"  rowkin {shlex.join(arguments)}", style="bold")
    return arguments
