"""Run every setting, or those of the modules named. A miss is judged again on fresh runs."""

import sys

from benchmarks.honesty import settings
from benchmarks.measuring import row

RUNS = 200
FRESH_RUNS = 1_000

for setting in settings(*sys.argv[1:]):
    first = setting.shares(RUNS)
    has_miss = not all(setting.passes(share) for share, _ in first.values())
    again = setting.shares(FRESH_RUNS, first=RUNS) if has_miss else {}
    for claim, (share, count) in first.items():
        found = f"{share:.1%} of {count}"
        if not setting.passes(share):
            share, count = again[claim]
            found += f"; again {share:.1%} of {count:,}"
        verdict = "" if setting.passes(share) else "MISS"
        row(f"{setting.name}: {claim}, {setting.measure}", found, ratio=verdict)
