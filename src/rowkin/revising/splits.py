"""What the outcomes say within the cells that an edit has split."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.models.rating.priors import ExchangeablePrior
from rowkin.predictors.joining import refine
from rowkin.predictors.placing import Placing
from rowkin.predictors.tables import RatingTable
from rowkin.records import Array
from rowkin.revising.likelihood import Likelihood

# Each brings a piece up to one unit of the link nearer, and the last few settle it.
_NEWTON_STEPS = 8


def learn_splits(
    fitted: Sequence[RatingTable],
    grids: Sequence[RatingTable],
    placing: Placing,
    linear_predictor: Array,
    observed: Likelihood,
) -> list[RatingTable]:
    """A table to add to the `fitted` ones for each of the `grids` that tells more rows apart.

    The pieces of a cell differ by as much as the outcomes make credible, and on average stay where
    the cell was.
    """
    actual = float(
        np.average(observed.outcome.y / observed.outcome.exposure, weights=observed.volume)
    )
    learned = []
    for grid in grids:
        known = [each for each in fitted if each.feature_indices == grid.feature_indices]
        coarse = _common_grid(known)
        fine = _common_grid([*known, grid])
        if fine.exposure.size == coarse.exposure.size:
            continue
        linear_predictor = linear_predictor + observed.shift_to(actual, linear_predictor)
        cell, piece = placing.cells(coarse), placing.cells(fine)
        contrasts = _contrasts(cell, piece, fine.exposure.size, linear_predictor, observed)
        learned.append(structs.replace(fine, values=contrasts.reshape(fine.values.shape)))
        linear_predictor += contrasts[piece]
    return learned


def _common_grid(tables: Sequence[RatingTable]) -> RatingTable:
    """A table of zeros whose cells tell apart whatever any of these do."""
    by_side = zip(*(table.axes for table in tables), strict=True)
    axes = tuple(refine(of_side).axis for of_side in by_side)
    zeros = np.zeros((*(axis.size for axis in axes), 1))
    return RatingTable(axes=axes, values=zeros, errors=zeros, exposure=zeros[..., 0])


def _contrasts(
    cell: Array, piece: Array, n_pieces: int, linear_predictor: Array, observed: Likelihood
) -> Array:
    """Each piece's term against the mean of its cell, given each row's cell and piece."""
    cell_of_piece = np.full(n_pieces, -1)
    cell_of_piece[piece] = cell
    # A smaller piece would tell of its rows.
    is_large = np.bincount(piece, minlength=n_pieces) >= FEWEST_ROWS
    dispersion = observed.family.dispersion(observed.outcome, linear_predictor[:, None])
    contrasts = np.zeros(n_pieces)
    for split in np.flatnonzero(np.bincount(cell_of_piece[is_large]) > 1):
        pieces = np.flatnonzero(is_large & (cell_of_piece == split))
        rows = np.flatnonzero(np.isin(piece, pieces))
        of_cell = replace(observed, outcome=observed.outcome.take(rows))
        contrasts[pieces] = _credible(
            np.searchsorted(pieces, piece[rows]), linear_predictor[rows], of_cell, dispersion
        )
    return contrasts


def _credible(
    piece: Array, linear_predictor: Array, observed: Likelihood, dispersion: float
) -> Array:
    is_linked = observed.family.scale.is_multiplicative
    # The priors are for effects on the scale of a link, or in standard deviations.
    unit = 1.0 if is_linked else float(np.sqrt(dispersion / observed.volume.mean()))
    terms = np.zeros(piece.max() + 1)
    for step in range(_NEWTON_STEPS):
        moved = linear_predictor + unit * terms[piece]
        precision = np.bincount(piece, observed.information(moved)) * unit**2 / dispersion
        estimate = (
            terms + np.bincount(piece, observed.gradient(moved)) * unit / dispersion / precision
        )
        if step == 0:
            # At the cell's own value, the variance of the estimate owes nothing to its luck.
            prior = ExchangeablePrior.choose(estimate, precision)
            shares = precision / precision.sum()
        change = prior.posterior_mean(estimate, precision) - terms
        terms += change.clip(-1, 1) if is_linked else change
    return unit * (terms - shares @ terms)
