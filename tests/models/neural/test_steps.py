import numpy as np
from numpy.testing import assert_allclose

from rowkin.families import Gaussian
from rowkin.models.neural import steps
from rowkin.outcome import Outcome


def test_a_first_step_is_adamw_by_hand_and_spares_the_bias_its_decay():
    options = steps.StaticOptions(
        family=Gaussian(), pieces=0, activation="relu", dropout=0, batch_norm=False, averaging=True
    )
    layer = (np.full((1, 1), 2, np.float32), np.full(1, 3, np.float32))
    parameters = steps.Parameters(np.zeros((1, 4), np.float32), layers=[layer], norms=[])
    inputs = steps.EncodedRows(np.ones((1, 1, 1), np.float32), np.zeros((1, 1, 0), np.int32))
    outcome = {name: array[None] for name, array in Outcome.of(np.zeros(1)).arrays.items()}
    state, loss = steps.run_steps(
        options,
        steps.initial_state(parameters, dropout_seed=0),
        steps.Batch(inputs, outcome),
        1,
        steps.Hyperparameters(learning_rate=0.1, weight_decay=0.5),
    )
    assert float(loss) == (2 + 3) ** 2 / 2
    # Adam's first step is the sign of the gradient, and a mean of one step is that step.
    ((weight, bias),) = state.averaged.layers
    assert_allclose(weight, 2 - 0.1 * (1 + 0.5 * 2), rtol=1e-5)
    assert_allclose(bias, 3 - 0.1, rtol=1e-5)
