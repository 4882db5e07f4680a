"""A small ensemble of neural nets, with encodings found from the data."""

from rowkin.models.neural.model import Neural, NeuralClassifier, NeuralRegressor

__all__ = ["Neural", "NeuralClassifier", "NeuralRegressor"]
