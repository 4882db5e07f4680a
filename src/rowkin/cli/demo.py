"""Write example input, and hand back the real command that works on it."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

import rowkin
from rowkin.cli.terminal import say, show_changes, show_command
from rowkin.spelling import for_shell

# Another hospital's patients relapse sooner, by enough for a validation of this size to show it.
_OTHER_PATIENTS = 900
_OTHER_HAZARD_RATIO = 1.5
# The most that a report draws one by one.
_PEOPLE = 400


class Example(NamedTuple):
    """Frames by the names of their files, and a command line that names those files."""

    files: dict[str, Any]
    command: str


def _tables(seed: int) -> Example:
    from rowkin.data.examples import motor_portfolio, motor_truth

    policies = motor_portfolio(seed=seed)
    truth = policies[["policy_id"]].join(motor_truth(policies))
    return Example(
        files={"policies.csv": policies, "true_factors.csv": truth},
        command="fit policies.csv --target claims --exposure years",
    )


def _premium(seed: int) -> Example:
    from rowkin.data.example_book import motor_book

    policies, claims = motor_book(seed=seed)
    is_latest = policies["year"] == policies["year"].max()
    is_latest_claim = claims["year"] == policies["year"].max()
    return Example(
        files={
            "policies.csv": policies[~is_latest],
            "claims.csv": claims[~is_latest_claim],
            "next_policies.csv": policies[is_latest],
            "next_claims.csv": claims[is_latest_claim],
        },
        command="premium policies.csv claims.csv --id policy_id --amount cost --exposure years "
        "--peril cover --time year --current price",
    )


def _clinical(seed: int) -> Example:
    from rowkin.data.examples import clinic

    return Example(
        files={"patients.csv": clinic(seed=seed)}, command="fit patients.csv --target outcome"
    )


def _survival(seed: int) -> Example:
    from rowkin.data.examples import cohort, cohort_truth

    patients = cohort(seed=seed)
    truth = patients[["patient_id"]].join(cohort_truth(patients, 5))
    elsewhere = cohort(_OTHER_PATIENTS, seed=seed + 1, hazard_ratio=_OTHER_HAZARD_RATIO).dropna()
    return Example(
        files={"cohort.csv": patients, "true_risks.csv": truth, "other_hospital.csv": elsewhere},
        command="fit cohort.csv --target status --follow-up years --horizon 5 --horizon 2",
    )


def _network(seed: int) -> Example:
    from rowkin.data.examples import community

    people, friendships = community(_PEOPLE, seed=seed)
    return Example(
        files={"people.csv": people, "friendships.csv": friendships},
        command="fit people.csv --target adopted --id person --edges friendships.csv",
    )


def _mining(seed: int) -> Example:
    from rowkin.data.examples import workplace

    staff, colleagues = workplace(seed=seed)
    return Example(
        files={"staff.csv": staff, "colleagues.csv": colleagues},
        command="mine colleagues.csv --nodes staff.csv --id person --label role --min-support 200 "
        "--max-size 4 --shuffles 5",
    )


def _opinions(seed: int) -> Example:
    tables = rowkin.simulate("opinions", seed=seed).tables
    names = ("interactions", "actions", "truth_opinions")
    return Example(
        files={f"{name}.csv": tables[name] for name in names},
        command="learn opinions interactions.csv --actions actions.csv --truth truth_opinions.csv",
    )


_EXAMPLES = {
    "tables": _tables,
    "premium": _premium,
    "clinical": _clinical,
    "survival": _survival,
    "network": _network,
    "mining": _mining,
    "opinions": _opinions,
}


def demo(
    topic: Literal[
        "tables", "premium", "clinical", "survival", "network", "mining", "opinions"
    ] = "tables",
    /,
    *,
    out: Path = Path("rowkin-demo"),
    data_only: bool = False,
    seed: int = 0,
) -> list[str] | None:
    """Simulate data whose true effects are known, and run a real command on them.

    Parameters
    ----------
    topic
        What to show.
    out
        The folder for the example input and the command's output.
    data_only
        Write the example input and print the command, but do not run it.
    seed
        The seed of the simulation.
    """
    from rowkin.data.output import check_folder, staged, write_table

    out = out.expanduser()
    show_changes(check_folder(out), out)
    files, command = _EXAMPLES[topic](seed)
    with staged(out, is_example=True) as staging:
        for name, frame in files.items():
            write_table(frame, staging / name)
    show_changes(staging.changes, out)
    arguments = [str(out / word) if word in files else word for word in command.split()]
    arguments += ["--out", str(out / "study" if data_only else out)]
    say(f"Wrote {', '.join(str(out / name) for name in files)}.")
    say("Next, to run the example:" if data_only else "Now running:")
    show_command(for_shell(["rowkin", *arguments]))
    return None if data_only else arguments
