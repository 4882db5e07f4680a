"""Models as scikit-learn estimators. They take frames as they are: categories, dates and gaps."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
