"""A motor book too large to hold, fitted in parts: here, and on two workers that could not hold it.

Millions of rows may be given, as in ``python -m benchmarks.large_tables 15 20 20``. The first size
is for `tables` alone, the second for `glm` beside it, and the third for `premium`.
"""

import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import rowkin
from benchmarks.measuring import command, row

QUESTION = ("--target", "claims", "--exposure", "exposure")
ROLES = ("--id", "policy_id", "--amount", "cost", "--exposure", "exposure", "--count", "claims")
ROWS_A_FILE = 1_000_000
# They take 950 MB as a data frame.
MILLIONS_BOTH_WAYS = 10
WORKER_MEMORY = "800MB"


def policies(n_rows, number):
    """One file's rows. Age bends, power matters more for the young, and two columns are noise."""
    random = np.random.default_rng(number)
    age = random.integers(18, 90, n_rows)
    power = random.integers(4, 15, n_rows)
    bonus = 50 + random.geometric(0.1, n_rows).clip(max=100)
    density = random.lognormal(6, 1.5, n_rows).round()
    region, brand, fuel = (random.integers(size, size=n_rows) for size in (22, 11, 2))
    exposure = random.uniform(0.05, 1, n_rows).round(2)
    log_rate = -3.2 + 0.6 * np.exp((18 - age) / 8) + 0.015 * (bonus - 50) + 0.07 * np.log1p(density)
    log_rate += 0.15 * np.sin(region) + 0.1 * fuel + 0.25 * (age < 30) * (power > 9)

    def named(prefix, codes):
        return pd.array([f"{prefix}{code}" for code in range(codes.max() + 1)], "str").take(codes)

    return pd.DataFrame(
        {
            "policy_id": number * ROWS_A_FILE + np.arange(n_rows),
            "age": age,
            "power": power,
            "car_age": random.integers(0, 25, n_rows),
            "bonus": bonus,
            "density": density,
            "region": named("R", region),
            "brand": named("B", brand),
            "fuel": named("F", fuel),
            "exposure": exposure,
            "claims": random.poisson(exposure * np.exp(log_rate)),
        }
    )


def write_book(folder, millions):
    """Grow a folder of Parquet files to so many million rows."""
    folder.mkdir(exist_ok=True)
    for number in range(len(list(folder.iterdir())), millions):
        policies(ROWS_A_FILE, number).to_parquet(folder / f"part-{number}.parquet", index=False)


def write_claims(path, millions):
    """Those of the first so many million policies. The young have more of the large ones."""
    by_file = []
    for number in range(millions):
        book = policies(ROWS_A_FILE, number)
        owners = book.loc[book.index.repeat(book["claims"])]
        random = np.random.default_rng([number, 1])
        cost = random.gamma(2, 400, len(owners)) * (owners["power"] / 9) ** 0.5
        is_large = random.random(len(owners)) < np.where(owners["age"] < 27, 0.02, 0.005)
        cost += is_large * random.lognormal(10.5, 1, len(owners))
        by_file.append(owners[["policy_id"]].assign(cost=cost.round(2)))
    pd.concat(by_file).to_parquet(path, index=False)
    return sum(map(len, by_file))


def cost_of_fit(book, out, *options):
    return cost_of("fit", book, *QUESTION, "--out", out, *options)


def price(folder, millions, *options):
    book, claims = folder / "policies", folder / "claims.parquet"
    write_book(book, millions)
    n_claims = write_claims(claims, millions)
    cost = cost_of("premium", book, claims, *ROLES, "--out", folder / "tariff", *options)
    row(f"`{' '.join(['premium', *options])}`, {millions} million rows, {n_claims:,} claims", cost)


def cost_of(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds, peak = command(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    busy = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{seconds:.0f} s, {busy:.0f} CPU s, {peak:.2f} GB"


def furthest_apart(first, second):
    """The greatest relative difference between two studies' predictions, by glm or tables."""
    later = policies(100_000, 10_000)
    differences = []
    for name in ("glm", "tables"):
        ours, theirs = (
            rowkin.predict(each / "model.rowkin", later, use=name)["prediction"]
            for each in (first, second)
        )
        differences.append((ours / theirs - 1).abs().max())
    return f"{max(differences):.1g}"


def compare_ways(book, folder):
    import distributed

    title = f"{MILLIONS_BOTH_WAYS} million rows"
    models = ("--models", "glm,tables")
    row(f"{title}, whole", cost_of_fit(book, folder / "whole", *models, "--no-in-parts"))
    row(f"{title}, in parts", cost_of_fit(book, folder / "parts", *models, "--in-parts"))
    row("Their predictions differ by at most", furthest_apart(folder / "whole", folder / "parts"))
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=WORKER_MEMORY,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        spread = ("--cluster", cluster.scheduler_address)
        cost = cost_of_fit(book, folder / "spread", *models, *spread)
    row(f"{title}, on two workers of {WORKER_MEMORY}: the client", cost)
    row("Its predictions differ by at most", furthest_apart(folder / "whole", folder / "spread"))


def main(alone=30, with_glm=100, priced=30):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        book = folder / "book"
        write_book(book, MILLIONS_BOTH_WAYS)
        compare_ways(book, folder)
        for millions, models in ((alone, "tables"), (with_glm, "glm,tables")):
            write_book(book, millions)
            cost = cost_of_fit(book, folder / "study", "--models", models)
            row(f"`fit --models {models}`, {millions} million rows", cost)
    with tempfile.TemporaryDirectory() as name:
        price(Path(name), priced)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
