"""`learn opinions` on each kind of log: its intervals, and its verdict on which kind that is."""

from functools import partial

import rowkin
from benchmarks.honesty import Setting
from benchmarks.opinion_logs import KINDS, TRUTH, independent

ACTORS = 100
# A run is a whole fit, which takes about ten seconds.
RUNS_OF_A_KIND = 5


def fitted(make, random):
    tables, _ = make(int(random.integers(2**31)), ACTORS)
    return rowkin.learn("opinions", tables.pop("interactions"), **tables, jobs=1)


def covers(make, random):
    estimates = fitted(make, random).parameters
    return {name: each.low <= TRUTH[name] <= each.high for name, each in estimates.items()}


def mistakes_the_kind(random):
    log = fitted(independent, random).figures["log"]
    return {
        "another than the target is said to move": log.mutual or log.influenced != "target",
        "every meeting is said to be logged": log.logs_all,
    }


SETTINGS = [
    *(
        Setting(f"Opinions: {name}", "bound", partial(covers, make), runs=RUNS_OF_A_KIND)
        for name, make in KINDS.items()
    ),
    Setting("Opinions: one-way, effective meetings", "false alarms", mistakes_the_kind, runs=20),
]
