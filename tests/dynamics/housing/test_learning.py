import numpy as np
import pandas as pd
import pytest

import rowkin
from rowkin import OptionError
from rowkin.dynamics.housing.settings import Market
from rowkin.dynamics.housing.simulator import market_table, run_market


def test_residents_are_learned_and_the_forecast_beats_a_constant(cli, results):
    assert (
        cli("simulate housing --replicates 3 --sweep buyers --values 500,300 --out run").status == 0
    )
    market = pd.read_csv("run/observed.csv")
    market[market["time"] < 15].to_csv("early.csv", index=False)
    assert cli("learn housing early.csv --price-is-income --out out").status == 0
    assert results("out")["check"]["misfits"] == []
    # Only each location's mean income can be told from prices.
    found, truth = (
        pd.read_csv(path).filter(like="residents")[:75] @ [10, 50, 90]
        for path in ("out/residents.csv", "run/truth.csv")
    )
    assert np.corrcoef(found, truth)[0, 1] > 0.97
    later = market["price"][75:100].to_numpy()
    assert (
        np.abs(pd.read_csv("out/forecast.csv")["price"] - later).mean()
        < np.abs(np.tile(market["price"][70:75], 5) - later).mean()
    )


def test_a_forecast_allows_for_prices_that_stray_from_the_model(random):
    residents = 1_000 * random.dirichlet([2, 2, 2], 5)
    history = run_market(
        Market(),
        residents=residents,
        price=residents @ [0.01, 0.05, 0.09],
        unsold=np.zeros(5),
        n_steps=25,
        random=random,
        drift=-1.0,
    )
    table = market_table(np.arange(25), range(5), price=history.price, deals=history.deals)
    fit = rowkin.learn("housing", table[:100])
    assert "price" in fit.check.misfits
    forecast = fit.tables["forecast"]
    assert np.abs(forecast["price"].to_numpy() - history.price[20:].ravel()).mean() < 0.7


def test_a_trace_is_asked_for_only_where_there_are_several():
    market = rowkin.simulate("housing").tables["observed"]
    with pytest.raises(OptionError, match="Pick one of the traces '1', '2' with `trace`"):
        rowkin.learn("housing", pd.concat([market.assign(trace=1), market.assign(trace=2)]))
    with pytest.raises(OptionError, match="needs a column named trace"):
        rowkin.learn("housing", market, trace=1)
