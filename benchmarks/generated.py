"""Tables, graphs and logs of awkward shapes. `scale` multiplies their usual length."""

import numpy as np
import pandas as pd


def _named(values):
    return pd.DataFrame(values.round(3)).add_prefix("x")


def wide(scale, random):
    """2,000 columns, of which ten matter."""
    values = random.normal(size=(int(2_000 * scale), 2_000))
    return _named(values).assign(y=random.logistic(values[:, :10].sum(1)) > 0)


def classes(scale, random):
    """50 classes."""
    label = random.integers(0, 50, int(20_000 * scale))
    values = random.normal(random.normal(size=(50, 20))[label])
    return _named(values).assign(y=np.char.add("c", label.astype(str)))


def categories(scale, random):
    """A column of 50,000 categories."""
    rows = int(200_000 * scale)
    shop, values = random.integers(0, 50_000, rows), random.normal(size=(rows, 5))
    y = random.normal(random.normal(size=50_000)[shop] + values[:, 0]).round(3)
    return _named(values).assign(shop=np.char.add("s", shop.astype(str)), y=y)


def gaps(scale, random):
    """100 columns with nine cells in ten empty."""
    values = random.normal(size=(int(20_000 * scale), 100))
    values[random.random(values.shape) < 0.9] = np.nan
    return _named(values).assign(y=random.poisson(np.exp(np.nansum(values[:, :20], 1) / 3 + 2)))


def notes(scale, random):
    """Free text and dates."""
    rows = int(20_000 * scale)
    words, day = random.zipf(1.3, (rows, 12)) % 5_000, random.integers(0, 3_000, rows)
    return pd.DataFrame(
        {
            "note": [" ".join(f"w{each}" for each in row) for row in words],
            "day": (pd.Timestamp("2015-01-01") + pd.to_timedelta(day, "D")).strftime("%d/%m/%Y"),
            "y": random.logistic(2 * (words == 7).any(1) - day / 2_000) > 0,
        }
    )


def hubs(scale, random):
    """Five nodes share half the edges."""
    size = int(20_000 * scale)
    first = random.integers(0, size, 4 * size)
    near = (first + random.integers(1, 20, len(first))) % size
    second = np.where(random.random(len(first)) < 0.5, random.integers(0, 5, len(first)), near)
    return pd.DataFrame({"source": first, "target": second})


def chain(scale, random):
    """One long path."""
    return pd.DataFrame({"source": (nodes := np.arange(int(20_000 * scale))), "target": nodes + 1})


def nodes_of(edges, random):
    node = np.unique(edges)
    label = pd.Series(random.logistic(np.sin(node / 30) * 2) > 0, dtype="boolean")
    return pd.DataFrame(
        {
            "id": node,
            "kind": random.integers(0, 3, len(node)),
            "y": label.mask(random.random(len(node)) < 0.3),
        }
    )


def long_log(scale):
    """The settings of a trace of few actors and many steps."""
    return ["--actors", 20, "--steps", int(100 * scale), "--attraction", 0.01, "--repulsion", 0.01]


TABLES, GRAPHS = (wide, classes, categories, gaps, notes), (hubs, chain)
