"""The policies that a premium is learned from, however they are held, and their claims."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rowkin.data.claims.netting import Claims
from rowkin.models.sample import Sample
from rowkin.outcome import Outcome
from rowkin.prepare.features import Features
from rowkin.prepare.parts.rows import Rows
from rowkin.prepare.parts.sparse import Sparse
from rowkin.records import Array


@dataclass(frozen=True, kw_only=True)
class Book:
    """Only the policies that have a claim need be in memory.

    Attributes
    ----------
    rows
        All the policies. Of their outcome, `y` is not read.
    claimants, position, group
        Those that have a claim, in their order.
    claims
        Each one's policy is an index among the claimants.
    """

    rows: Rows
    claimants: Features
    position: Array
    group: Array
    claims: Claims

    @classmethod
    def of(cls, rows: Rows, claims: Claims) -> Self:
        """The claims name their policies by position. Those of other rows are left out."""
        position, (claimants, outcome) = rows.at(np.unique(claims.policy))
        return cls(
            rows=rows,
            claimants=claimants,
            position=position,
            group=outcome.group,
            claims=claims.of_policies(position),
        )

    def with_claims(self, claims: Claims) -> Self:
        """The same policies, with only some of their claims."""
        kept, policy = np.unique(claims.policy, return_inverse=True)
        # Millions of claimants are not copied for nothing.
        some = kept if len(kept) < len(self.position) else slice(None)
        return replace(
            self,
            claimants=self.claimants.take(some),
            position=self.position[some],
            group=self.group[some],
            claims=replace(claims, policy=policy),
        )

    def of_peril(self, name: str) -> Self:
        return self.with_claims(self.claims.of_peril(name))

    @property
    def counts(self) -> Sparse:
        """Each policy's number of claims."""
        return Sparse(self.position, np.bincount(self.claims.policy))

    def sizes(self, amounts: Array) -> Rows:
        """The claimants, each with its total of the claims' amounts over its number of claims."""
        totals = np.bincount(self.claims.policy, amounts)
        outcome = Outcome.of(totals, exposure=self.counts.values.astype(float))
        return Sample.of(self.claimants, outcome, self.group).rows

    def at_latest_time(self) -> Array:
        """The claimants' features, were each of the latest period of any policy."""
        index = self.rows.trend_index
        assert index is not None
        values = self.claimants.values.copy(order="F")
        values[:, index] = self.rows.outline(index).max()
        return values
