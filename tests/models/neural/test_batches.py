import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from rowkin.models.neural.batches import TrainingData
from rowkin.models.neural.steps import EncodedRows
from rowkin.outcome import Outcome


def test_an_epoch_weights_each_drawn_row_by_its_inverse_inclusion_and_padding_by_zero(random):
    rows = np.arange(100)
    inputs = EncodedRows(rows[:, None].astype(np.float32), np.zeros((100, 0), np.int32))
    inclusion = np.where(rows < 50, 1, 0.25)
    data = TrainingData.of(inputs, Outcome.of(rows), inclusion=inclusion, batch_size=48)
    (stacked,) = data.epoch(rows, random)

    outcome = {
        name: array[: stacked.n_batches].ravel() for name, array in stacked.batches.outcome.items()
    }
    assert_array_equal(stacked.batches.inputs.numbers[: stacked.n_batches].ravel(), outcome["y"])
    weight_of_row = np.bincount(outcome["group"], outcome["weight"], minlength=100)
    assert_allclose(weight_of_row[:50], 1)
    assert set(weight_of_row[50:]) == {0, 4}
    assert stacked.total_weight == weight_of_row.sum()
