"""The policies as a study of their numbers of claims: whole, or in parts if they are many."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.api.inputs import Setup, fenced_inputs, set_up
from rowkin.api.large import rows_used, set_up_sample
from rowkin.api.policy_joining import COUNT, Joined
from rowkin.data.claims.keys import Join
from rowkin.data.files import Table
from rowkin.data.ids import entity_keys
from rowkin.data.sources import part as part_sizes
from rowkin.findings import IN_PARTS, Finding
from rowkin.models.sample import Sample
from rowkin.options.premium import PremiumSpec
from rowkin.options.public import options_of
from rowkin.options.reading import Reading
from rowkin.options.study import FitOptions
from rowkin.options.task import TaskSpec
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.parts.rows import Rows
from rowkin.problem.problem import Problem
from rowkin.runtime.progress import announce
from rowkin.scoring.groups import connected_sets, keep_together
from rowkin.selection.large.dealing import Dealer
from rowkin.selection.large.keys import Together
from rowkin.selection.large.opening import in_parts
from rowkin.selection.large.sizes import (
    Screened,
    obstacle_in_options,
    whole_instead,
    whole_or_large,
)
from rowkin.selection.large.source import LargeSource, first_look

# Each bucket of keys is looked up among all the claims, so there are fewer than there are parts.
_PARTS_A_BUCKET = 8


class Counted(NamedTuple):
    """The caller must close the parts of the `problem`, if it has any."""

    problem: Problem
    options: FitOptions
    joined: Joined


def read_counted(
    policies: Any, claims: Table, spec: PremiumSpec, given: Mapping[str, Any]
) -> Counted:
    """`given` holds the options of a study."""
    options = FitOptions(**options_of(FitOptions, given))
    large = whole_or_large(policies, options_of(Reading, given), options.in_parts)
    if not isinstance(large, LargeSource):
        return _whole(large, claims, spec, given)
    obstacle = obstacle_in_options(options, TaskSpec(target=COUNT), has_graph=False)
    if not obstacle:
        look = first_look(large, None)
        joined = Joined.of(look.sample, claims, spec, partial(_match_all, large, look.n_rows))
        look = look._replace(sample=joined.with_counts(look.sample))
        setup, sample = set_up_sample(look, COUNT, joined.study_options(given))
        if not (obstacle := sample.obstacle(may_keep_synthetic=False)):
            return _in_parts(large, sample, setup, joined)
    return _whole(whole_instead(large, obstacle, options.in_parts), claims, spec, given)


def policy_rows(problem: Problem, encoder: Encoder) -> Rows:
    """All the policies. Their groups are the rows that depend on each other."""
    if whole := problem.in_parts:
        return Sample.of_parts(whole.rows(is_final=True), has_groups=not whole.keeps_twins).rows
    return Sample.of(encoder.encode(problem.frame), problem.outcome, problem.entities()).rows


def _whole(policies: Table, claims: Table, spec: PremiumSpec, given: Mapping[str, Any]) -> Counted:
    policies = policies.without_empty_rows()
    joined = Joined.of(policies, claims, spec)
    setup = set_up(joined.with_counts(policies), COUNT, joined.study_options(given))
    problem = _with_policies_together(joined.with_roles(setup.problem, setup.options.seed))
    joined.tally.add(policies, policies.cells.index.isin(problem.frame.index))
    return Counted(problem, setup.options, joined)


def _with_policies_together(problem: Problem) -> Problem:
    """The rows of one policy depend on each other, within any larger groups."""
    entities = entity_keys(problem.cells(str(problem.roles.id))).codes
    if (groups := problem.entities()) is not None:
        entities = connected_sets(groups, entities)
    if np.bincount(entities).max() > 1:
        problem = replace(problem, unnamed_entities=pd.Series(entities, problem.frame.index))
    return problem.with_groups(keep_together(problem.frame, entities)[0])


def _match_all(policies: LargeSource, n_rows: int, join: Join) -> None:
    """The keys are dealt into buckets on disk, each of which then has all the rows of its own."""
    n_buckets = -(-n_rows // (_PARTS_A_BUCKET * part_sizes.rows_per_part(1)))
    with closing(Dealer(n_buckets)) as dealer:
        n_read = 0
        for part in policies:
            announce("Reading the policies' keys", n_read, n_rows)
            n_read += len(part)
            dealer.add(join.keyed(part))
        for number, bucket in enumerate(dealer.parts()):
            announce("Joining the claims to the policies", number, n_buckets)
            join.match(bucket)


@dataclass(frozen=True)
class _WithCounts(LargeSource):
    joined: Joined

    def __iter__(self) -> Iterator[Table]:
        return map(self.joined.with_counts, super().__iter__())


def _in_parts(large: LargeSource, sample: Screened, setup: Setup, joined: Joined) -> Counted:
    options = setup.options
    sample = sample._replace(problem=joined.with_roles(sample.problem, options.seed))
    reading = replace(sample.fitting(options.seed), on_part=joined.tally.add)
    # A sample of rows seldom has one policy twice, so the join must say whether any repeats.
    if joined.keys_may_repeat and not sample.problem.roles.group:
        reading.together = Together("group", joined.main_key)
    problem = in_parts(
        _WithCounts(large.source, large.reading, joined),
        sample.look,
        reading,
        options,
        partial(fenced_inputs, options=options, request=setup.request),
        splits_by_time=False,
    )
    message = (
        "The policies were fitted in parts. The join, the tariff, its totals and its balance are "
        "of every row and every claim. The columns' kinds and roles, and the findings on them, "
        f"come from {rows_used(len(sample.look.sample), sample.look.n_rows)}. Held-out policies "
        f"are drawn from {rows_used(len(problem.frame), problem.row_counts.labelled)}."
    )
    return Counted(problem.noting(Finding(IN_PARTS, message)), options, joined)
