import numpy as np
import pytest

from rowkin.network.nodes.visible import VisibleLabels


@pytest.fixture
def visible():
    """Makes the labels of some nodes visible, from every node's 0 or 1."""

    def make(label, is_visible, volume=1.0):
        volume = is_visible * volume
        mean = np.average(label, weights=volume)
        signal = np.column_stack([volume * (label - mean), volume]).astype(np.float32)
        return VisibleLabels(
            signal=signal, overall_mean=np.array([mean]), labelled_share=is_visible.mean()
        )

    return make
