"""Anderson's mixing, which speeds up an iteration that converges only linearly.

Of the last few points, it takes the combination whose step would be shortest, and steps from there.

References
----------
Walker and Ni (2011). Anderson acceleration for fixed-point iterations. SIAM Journal on Numerical
Analysis 49.
"""

import numpy as np

from rowkin.records import Array

# Plain steps come this near first, in squared standard errors. From further off, a mixed step may
# leap to another peak.
_NEAR_DECREMENT = 0.1
# Earlier points would tell of a curvature that has since changed.
_POINTS_KEPT = 6
# Late steps are all but parallel, and what is left of their differences is rounding.
_LEAST_SINGULAR_SHARE = 1e-12


class AndersonMixing:
    """The last points on the way to a root of the score, and the plain step from each."""

    def __init__(self) -> None:
        self._points: list[Array] = []
        self._steps: list[Array] = []
        self._last_decrement = np.inf

    def mixed(self, point: Array, step: Array, score: Array, information: Array) -> Array:
        """A better step from `point` than the plain `step`. The `information` measures lengths."""
        decrement = score @ step
        # A rise means that the last step led away from the root, so the points before it mislead.
        if decrement > min(self._last_decrement, _NEAR_DECREMENT):
            self._points, self._steps = [], []
        self._last_decrement = decrement
        self._points = [*self._points, point][-_POINTS_KEPT:]
        self._steps = [*self._steps, step][-_POINTS_KEPT:]
        if len(self._points) == 1:
            return step

        moves = np.diff(self._points, axis=0)
        changes = np.diff(self._steps, axis=0)
        measured = changes @ information
        shares = np.linalg.lstsq(measured @ changes.T, measured @ step, _LEAST_SINGULAR_SHARE)[0]
        mixed = step - shares @ (moves + changes)
        if mixed @ score > 0:
            return mixed
        self._points, self._steps = [point], [step]
        return step
