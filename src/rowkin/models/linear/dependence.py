"""Standard errors for rows that lean on each other through time or a graph.

The rows are cut into a few large blocks, which are then nearly independent. Groups that run across
the blocks, as subjects do across periods, are allowed for at once, by two-way clustering.

References
----------
Bester, Conley and Hansen (2011). Inference with dependent data using cluster covariance
estimators. Journal of Econometrics 165.

Cameron, Gelbach and Miller (2011). Robust inference with multiway clustering. Journal of Business
and Economic Statistics 29.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri, stdtrit

from rowkin.findings import counted
from rowkin.models.linear.sandwich import Errors
from rowkin.models.sample import Blocks, Sample
from rowkin.records import Array

# On fewer degrees of freedom, Student's t alone would widen an interval by over a third. So such
# blocks count only where they differ by more than they would by chance this often.
_FEW_DEGREES = 5
_CHANCE_OF_DIFFERING = 0.2
_TINY = 1e-300


class Sandwich(NamedTuple):
    """What a fit must tell of its coefficients.

    Attributes
    ----------
    clustered
        Their errors, if rows of one number depend on each other and no others do.
    influences
        Each row's influence on each coefficient, in as many parts across as is convenient.
    """

    clustered: Callable[[Array], Errors]
    influences: Callable[[], Iterable[Array]]


def dependent_errors(sandwich: Sandwich, own: Errors, sample: Sample) -> Errors:
    """Widen the errors that allow for the sample's groups alone. No interval becomes narrower."""
    errors = own
    for blocks in sample.blocks:
        cell, cells = pd.factorize(sample.outcome.group * blocks.count + blocks.labels)
        within = own if len(cells) == sample.n_groups else sandwich.clustered(cell)
        errors = _widened(errors, _of_blocks(sandwich, blocks, sample), within)
    return errors


def _of_blocks(sandwich: Sandwich, blocks: Blocks, sample: Sample) -> Errors:
    """With the covariance of linked rows on either side of a border, as in a network HAC."""
    errors = sandwich.clustered(blocks.labels)
    if blocks.links is None:
        return errors
    links = blocks.links.tocoo(copy=True)
    for same in (blocks.labels, sample.outcome.group):
        links.data *= same[links.row] != same[links.col]
    links = links.tocsr()
    crossing = [np.einsum("ij,ij->j", each, links @ each) for each in sandwich.influences()]
    variance = np.maximum(errors.standard_error**2 + np.concatenate(crossing), 0)
    # Summed over all pairs, such products would leave one degree of freedom.
    share_of_pairs = links.sum() / len(blocks.labels) ** 2
    freedom = 1 / (1 / errors.degrees_of_freedom + share_of_pairs)
    return errors._replace(
        standard_error=np.sqrt(variance), degrees_of_freedom=np.maximum(freedom, 1)
    )


def _widened(errors: Errors, between: Errors, within: Errors) -> Errors:
    """`within` allows only for the pairs of rows that both of the others allow for."""
    of_blocks = between.standard_error**2
    of_both = np.nan_to_num(within.standard_error**2)
    of_others = np.maximum(errors.standard_error**2 - of_both, 0)
    variance = of_blocks + of_others
    share = of_blocks / (variance + _TINY)
    # Satterthwaite's, for a sum of two variances.
    spread = share**2 / between.degrees_of_freedom + (1 - share) ** 2 / errors.degrees_of_freedom
    widened = Errors(np.sqrt(variance), 1 / (spread + _TINY), is_robust=True)

    freedom = between.degrees_of_freedom
    do_differ = of_blocks > of_both * chdtri(freedom, _CHANCE_OF_DIFFERING) / freedom
    is_taken = (_half_width(widened) > _half_width(errors)) & (
        do_differ | (freedom >= _FEW_DEGREES)
    )
    return Errors(
        np.where(is_taken, widened.standard_error, errors.standard_error),
        np.where(is_taken, widened.degrees_of_freedom, errors.degrees_of_freedom),
        is_robust=errors.is_robust,
        is_confined=errors.is_confined | np.isnan(of_blocks),
    )


def _half_width(errors: Errors) -> Array:
    return errors.standard_error * stdtrit(errors.degrees_of_freedom, 0.975)


def dependence_sentences(sample: Sample) -> list[str]:
    return [
        f"Each interval is widened as far as {counted(each.count, each.unit)} of {each.whole} call "
        "for, since rows near each other there may be alike."
        for each in sample.blocks
    ]
