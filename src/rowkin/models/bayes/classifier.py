"""The Bayes model as an estimator, with what only a generative classifier can do."""

from typing import Any, Self

import numpy as np
import pandas as pd

from rowkin.errors import DataError, listing
from rowkin.models.bayes.model import Bayes
from rowkin.models.estimators import Classifier
from rowkin.predictors.bayes import Evidence
from rowkin.runtime.seeding import generator


class BayesClassifier(Classifier, Bayes):
    """Prior odds times a likelihood ratio.

    `predict` and `predict_proba` take other `priors`, with no refit.

    >>> model = BayesClassifier().fit(np.arange(40.0)[:, None], ["low"] * 30 + ["high"] * 10)
    >>> model.predict([[3], [38]]).tolist(), float(model.evidence([[38]])["prior_odds"][0].round())
    (['low', 'high'], 3.0)
    """

    @property
    def _evidence(self) -> Evidence:
        evidence = self.predictor_.bayes_evidence
        if evidence is None:
            raise DataError("The model saw only one class, so it has no densities. Fit it on more.")
        return evidence

    def evidence(self, X: Any) -> pd.DataFrame:
        """Each row's steps from prior to posterior.

        Parameters
        ----------
        X
            Rows with the columns of training.

        Returns
        -------
        DataFrame
            The `class` that the odds are of, its `prior_odds`, a `log_likelihood_` of each class,
            the `likelihood_ratio`, the `posterior`, and whether the row is `unusual` for them all.
        """
        frame = self.schema_.apply(self._later_table(X))
        encoder = self.encoder_
        return self._evidence.table(
            encoder.values(frame), self.classes_.tolist(), is_wild=encoder.wild_rows(frame)
        )

    def update(self, X: Any, y: Any) -> Self:
        """Add labelled rows to the densities and priors. Scores and calibration stay as fitted.

        Parameters
        ----------
        X
            Rows with the columns of training.
        y
            Their classes, each of which training must have seen.

        Returns
        -------
        BayesClassifier
            This model, changed in place.
        """
        values = self._values(X)
        codes = pd.Index(self.classes_).get_indexer(np.asarray(y))
        if len(codes) != len(values) or (codes < 0).any():
            raise DataError(
                f"y needs one of {listing(self.classes_.tolist())} for each row. Fit anew to add a "
                "class."
            )
        evidence = self._evidence.updated(
            values, codes, weight=np.ones(len(codes)), earlier_weight=self.class_weights_.sum()
        )
        self.predictor_ = evidence.predictor()
        self.class_weights_ = self.class_weights_ + np.bincount(codes, minlength=len(self.classes_))
        return self

    def sample(self, label: Any, count: int = 1, *, seed: int = 0) -> pd.DataFrame:
        """Draw made-up rows from the density of one class.

        Parameters
        ----------
        label
            The class.
        count
            How many rows to draw.
        seed
            The same seed gives the same rows.

        Returns
        -------
        DataFrame
            The columns of training, without any of free text.
        """
        scores = self._evidence.density.sample(self._position(label), count, generator(seed))
        return self.encoder_.decode(self._evidence.scores.invert(scores))
