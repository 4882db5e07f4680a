"""A smooth model: a Gaussian process, held on made-up points."""

from rowkin.models.kernel.model import Kernel, KernelClassifier, KernelRegressor

__all__ = ["Kernel", "KernelClassifier", "KernelRegressor"]
