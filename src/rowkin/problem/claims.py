"""Join a table of claims to their policies."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.ids import entity_keys
from rowkin.errors import DataError
from rowkin.findings import Finding, counted
from rowkin.problem.rows import FEWEST_ROWS, read_amounts
from rowkin.records import Array
from rowkin.spelling import option


class Claims(NamedTuple):
    """The claims that have both a policy and an amount: that policy's position, and the amount."""

    policy: Array
    amount: Array


def match_claims(
    policies: Table, claims: Table, id: str, amount: str
) -> tuple[Claims, list[Finding]]:
    policy = _policy_of_each_claim(policies, claims, id)
    amounts = read_amounts(claims, claims.column(amount, option("amount")))[1]
    if (is_bad := ~(amounts >= 0)).any():
        raise DataError(
            f"Row {claims.cells.index[is_bad][0]} of the claims has an empty or negative "
            f"{amount!r}. Estimate it, net it against its claim, or delete the row."
        )
    is_usable = (policy >= 0) & (amounts > 0)
    if is_usable.sum() < FEWEST_ROWS:
        raise DataError(
            f"Only {is_usable.sum()} claims have an amount and match a policy by {id!r}; at least "
            f"{FEWEST_ROWS} are needed. Check that both tables spell the ids alike."
        )
    findings = []
    if rows := tuple(claims.cells.index[policy < 0].tolist()):
        lost = amounts[policy < 0].sum()
        message = (
            f"Left out {counted(len(rows), 'claim')} of no known policy, worth {lost:,.0f} "
            f"({lost / amounts.sum():.1%} of all)."
        )
        findings.append(Finding("unmatched_claims", message, "medium", columns=(id,), rows=rows))
    return Claims(policy[is_usable], amounts[is_usable]), findings


def _policy_of_each_claim(policies: Table, claims: Table, id: str) -> Array:
    """Its position, or -1."""
    policy_ids = entity_keys(policies.cells[policies.column(id, option("id"))])
    claim_ids = entity_keys(claims.cells[claims.column(id, option("id"))])
    is_bad = (policy_ids.codes < 0) | pd.Series(policy_ids.codes).duplicated().to_numpy()
    if is_bad.any():
        raise DataError(
            f"Row {policies.cells.index[is_bad][0]} of the policies has an empty or repeated "
            f"{id!r}, so claims cannot be matched. Give each row its own."
        )
    # An id that is unknown, or empty, has the code -1, which picks the appended -1.
    position_of_code = np.append(np.argsort(policy_ids.codes), -1)
    code_among_policies = pd.Index(policy_ids.distinct).get_indexer(claim_ids.distinct)
    return np.append(position_of_code[code_among_policies], -1)[claim_ids.codes]


def compare_counts(policies: Table, name: str, counts: Array) -> list[Finding]:
    """Whether the policies' own column of counts agrees with the claims that were matched."""
    stated = np.nan_to_num(read_amounts(policies, name)[1])
    rows = tuple(policies.cells.index[stated != counts].tolist())
    if not rows:
        return []
    message = (
        f"{name!r} counts {stated.sum():,.0f} claims, but {counts.sum():,} have an amount; "
        f"{counted(len(rows), 'policy', 'policies')} differ. The premium covers those with an "
        "amount."
    )
    return [Finding("counts_differ", message, "medium", columns=(name,), rows=rows)]
