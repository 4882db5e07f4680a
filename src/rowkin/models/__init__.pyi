from .baseline import (
    BaselineClassifier as BaselineClassifier,
    BaselineRegressor as BaselineRegressor,
)
from .bayes import BayesClassifier as BayesClassifier
from .blend import BlendClassifier as BlendClassifier, BlendRegressor as BlendRegressor
from .boosted import BoostedClassifier as BoostedClassifier, BoostedRegressor as BoostedRegressor
from .forest import ForestClassifier as ForestClassifier, ForestRegressor as ForestRegressor
from .glm import GLMClassifier as GLMClassifier, GLMRegressor as GLMRegressor
from .kernel import KernelClassifier as KernelClassifier, KernelRegressor as KernelRegressor
from .neural import NeuralClassifier as NeuralClassifier, NeuralRegressor as NeuralRegressor
from .tables import RatingTables as RatingTables, RatingTablesClassifier as RatingTablesClassifier
