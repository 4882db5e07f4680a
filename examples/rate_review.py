"""A whole rate review of a French motor portfolio, by the command line.

It prices six perils on 2003, tempers the bonus-malus scale by judgement, shows whose price moves,
and tests the revised tariff on 2004. Run it with the policies and the claims of fremotor1, from
CASdatasets, and a folder for the results. Both files have a column Year, and the policies have the
current premiums and an exposure, Expo.
"""

import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd

policies_file, claims_file, folder = (Path(each).resolve() for each in sys.argv[1:])
folder.mkdir(parents=True, exist_ok=True)
claims = shlex.quote(str(claims_file))


def rowkin(line: str) -> None:
    print(f"\n$ rowkin {line}", flush=True)
    subprocess.run([sys.executable, "-m", "rowkin", *shlex.split(line)], cwd=folder, check=True)


policies = pd.read_csv(policies_file, low_memory=False)
# The file shows which optional covers a policy holds only by their premiums.
for cover in ("DamAll", "Theft", "Windscreen"):
    policies[f"Has{cover}"] = policies[f"Prem{cover}"] > 0
for year, of_year in policies.groupby("Year"):
    of_year.to_csv(folder / f"{year}.csv", index=False)

rowkin(
    f"premium 2003.csv {claims} --id IDpol --amount Payment --exposure Expo --peril Guarantee "
    "--time Year --count Damage,Fire,Other,Theft,TPL,Windscreen --current PremTot "
    "--sensitive DrivGender --set tables.monotone.BonusMalus=increasing --out fitted"
)

# An actuary would type this into rating_tables.xlsx.
tables = pd.read_csv(folder / "fitted/rating_tables.csv", dtype="str", keep_default_na=False)
is_too_high = (tables["table"] == "TPL: BonusMalus") & (tables["factor"].astype(float) > 2)
tables.loc[is_too_high, "factor"] = "2"
tables.to_csv(folder / "edited.csv", index=False)

rowkin(
    f"revise fitted/model.rowkin 2003.csv --claims {claims} --edits edited.csv "
    "--note 'No bonus-malus factor above 2 for third-party liability' --out revised"
)
rowkin(
    f"impact revised/model.rowkin 2003.csv --claims {claims} --current PremTot --overall 0 "
    "--cap 0.25 --floor=-0.25 --out impact"
)
rowkin(f"evaluate revised/model.rowkin 2004.csv --claims {claims} --out later")
