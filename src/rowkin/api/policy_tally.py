"""What a filing counts of every row of the policies, a part at a time."""

from collections.abc import Iterator, Sequence

import numpy as np

from rowkin.data.claims.ledger import Exclusion
from rowkin.data.files import Table
from rowkin.errors import listing
from rowkin.findings import Finding, counted
from rowkin.persistence.filing import Source
from rowkin.prepare.parts.sparse import Sparse, places_among
from rowkin.problem.rows import read_amounts
from rowkin.records import Array
from rowkin.spelling import option

_REASONS = ("with no exposure", "impossible or made up")
_MOST_ROWS_LISTED = 10_000


class PolicyTally:
    """It is given all the rows, in their order.

    Attributes
    ----------
    paid
        The numbers of the rows that have any payment, in rising order.
    position
        The place of each of those among the rows that are used, or -1 if it was left out.
    """

    def __init__(
        self, *, exposure: str, count_columns: Sequence[str], counts: Sparse, paid: Array
    ) -> None:
        self.paid = paid
        self.position = np.full(len(paid), -1)
        self.exposure_used = 0.0
        self._exposure_column = exposure
        self._count_columns = tuple(count_columns)
        self._counts = counts
        self._n_rows = self._n_used = 0
        self._n_left_out = np.zeros(len(_REASONS), int)
        self._exposure_left_out = np.zeros(len(_REASONS))
        self._n_stated = 0.0
        self._n_differing = 0
        self._differing: list[int] = []

    def add(self, policies: Table, is_used: Array) -> None:
        rows = policies.cells.index.to_numpy()
        index, is_paid = places_among(self.paid, rows[is_used])
        self.position[index[is_paid]] = self._n_used + np.flatnonzero(is_paid)
        self._n_rows += len(rows)
        self._n_used += len(index)

        name = policies.column(self._exposure_column, option("exposure"))
        exposure = np.nan_to_num(read_amounts(policies, name)[1]).clip(0)
        self.exposure_used += float(exposure[is_used].sum())
        reason = (exposure[~is_used] > 0).astype(int)
        self._n_left_out += np.bincount(reason, minlength=len(_REASONS))
        self._exposure_left_out += np.bincount(reason, exposure[~is_used], len(_REASONS))

        if self._count_columns:
            stated = np.nansum([read_amounts(policies, each)[1] for each in self._count_columns], 0)
            differing = rows[stated != self._counts.at(rows)]
            self._n_stated += stated.sum()
            self._n_differing += len(differing)
            self._differing += differing[: _MOST_ROWS_LISTED - len(self._differing)].tolist()

    def source(self, policies: Table) -> Source:
        """`policies` are any of the rows, and tell only which file those are of."""
        by_reason = zip(_REASONS, self._n_left_out, self._exposure_left_out, strict=True)
        exclusions = tuple(
            Exclusion(reason, int(n_rows), float(exposure))
            for reason, n_rows, exposure in by_reason
            if n_rows
        )
        total = self.exposure_used + float(self._exposure_left_out.sum())
        return Source.of(policies, self._n_rows, total, exclusions)

    def findings(self) -> Iterator[Finding]:
        """Whether the policies' own columns of counts agree with the claims that were matched."""
        if not self._n_differing:
            return
        names = self._count_columns
        message = (
            f"{listing(names)} {'count' if names[1:] else 'counts'} {self._n_stated:,.0f} claims, "
            f"but {self._counts.values.sum():,} have an amount; "
            f"{counted(self._n_differing, 'policy', 'policies')} differ. The premium covers those "
            "with an amount."
        )
        unlisted = self._n_differing - len(self._differing)
        rows = tuple(self._differing)
        yield Finding("counts_differ", message, "medium", names, rows, unlisted=unlisted)
