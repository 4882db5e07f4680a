"""Run every setting, or those of the modules named. A miss is judged again on fresh runs."""

import sys

from benchmarks.honesty import settings
from benchmarks.measuring import row

FRESH_RUNS_FOR_EACH = 5

for setting in settings(*sys.argv[1:]):
    first = setting.shares(setting.runs)
    has_miss = not all(setting.passes(*each) for each in first.values())
    fresh_runs = FRESH_RUNS_FOR_EACH * setting.runs
    again = setting.shares(fresh_runs, first=setting.runs) if has_miss else {}
    for claim, (share, count) in first.items():
        found = f"{share:.1%} of {count}"
        if not setting.passes(share, count):
            share, count = again[claim]
            found += f"; again {share:.1%} of {count:,}"
        verdict = "" if setting.passes(share, count) else "MISS"
        row(f"{setting.name}: {claim}, {setting.measure}", found, ratio=verdict)
