"""The JAX paths on whichever device JAX picks. Run again with JAX_PLATFORMS=cpu to compare."""

import jax
import numpy as np

import rowkin
from benchmarks.measuring import row, timed
from rowkin.data.examples import motor_portfolio, motor_truth
from rowkin.models import NeuralRegressor

device, policies = jax.devices()[0].device_kind, motor_portfolio(500_000).dropna()
X, truth = (
    policies.drop(columns=["policy_id", "years", "paid", "claims"]),
    motor_truth(policies).prod(axis=1),
)
for title, options in (
    ("The default network", {}),
    (
        "One of 250 × 250, batches of 8,192",
        {"layers": (250, 250), "members": 1, "batch_size": 8_192, "thinning": False},
    ),
):
    model = NeuralRegressor(epochs=20, patience=None, **options)
    seconds, _ = timed(
        lambda model=model: model.fit(X, policies["claims"], exposure=policies["years"]), 2
    )
    error = np.abs(np.log(model.predict(X) / truth)).mean()
    row(f"{title}, 20 epochs of 490,000 rows, on {device}", f"{seconds:.1f} s, error {error:.3f}")
for actors in (30, 3_000):
    trace = rowkin.simulate("opinions", actors=actors).tables
    seconds, found = timed(
        lambda trace=trace: rowkin.learn(
            "opinions",
            trace["interactions"],
            actions=trace["actions"],
            truth=trace["truth_opinions"],
        ),
        2,
    )
    row(
        f"`learn opinions`, {actors:,} actors, on {device}",
        f"{seconds:.1f} s, error {found.figures['truth']['mean_error']:.3f}",
    )
