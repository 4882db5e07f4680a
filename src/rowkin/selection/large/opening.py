"""From the screened sample of a large table, to a problem whose models learn from all of it."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

import numpy as np

from rowkin.checks.wild_cells import wild_inputs
from rowkin.data.sources import part as part_sizes
from rowkin.options.study import FitOptions
from rowkin.prepare.encoding import check_preparation
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime import limits
from rowkin.runtime.allocator import keep_freed_memory
from rowkin.runtime.holder import Holder
from rowkin.runtime.parallel import current_cluster
from rowkin.runtime.progress import announce
from rowkin.runtime.shelves import Key, Store, new_number
from rowkin.selection.large.census import (
    Census,
    Selection,
    encoder_of,
    take_census,
    with_wild_target_capped,
)
from rowkin.selection.large.dealing import Dealer
from rowkin.selection.large.keys import draws
from rowkin.selection.large.levels import Levels
from rowkin.selection.large.reading import FullReading
from rowkin.selection.large.source import FirstLook, LargeSource
from rowkin.selection.large.table import Fitted, LargeTable, count_rows
from rowkin.selection.plan import HELD_OUT_SHARE, CVPlan, in_time_order, three_parts

# What a fit changes on each pass takes 24 bytes a row. Beyond these limits it goes to disk.
_MOST_BYTES_CHANGING = 2.5e9
_SHARE_OF_FREE_MEMORY = 1 / 3


def in_parts(
    source: LargeSource,
    look: FirstLook,
    reading: FullReading,
    options: FitOptions,
    fenced: Callable[[Problem], list[str]],
    *,
    splits_by_time: bool = True,
) -> Problem:
    """`fenced` names the inputs in which wild values are to be capped."""
    with ExitStack() as unless_opened:
        keep_freed_memory()
        store = Store(min(_MOST_BYTES_CHANGING, _SHARE_OF_FREE_MEMORY * limits.free_bytes()))
        unless_opened.callback(store.close)
        everything = Selection(new_number(), options.seed)
        _deal(source, look, reading, store, everything.scope)
        holder = _holder_of(store, options.jobs)
        unless_opened.callback(holder.close)

        holder.begin("Counting levels and extremes")
        sample, keys = reading.sample()
        sample, target_bounds = with_wild_target_capped(holder, everything, sample)
        census = take_census(holder, everything, sample.frame, reading.levels)
        sample = _checked(replace(sample, fenced=frozenset(fenced(sample))), census, options)
        to_split = sample if splits_by_time else replace(sample, time=None)
        plan, training = _split(holder, everything, to_split, keys, reading.sampled_share)
        table = LargeTable(
            holder=holder,
            levels=reading.levels,
            training=_fitted(
                holder, training, sample, plan.splits[0].train, options, reading.levels
            ),
            final=Fitted(everything, encoder_of(census, sample, options, reading.levels)),
            plan=plan,
            n_rows=look.n_rows,
            n_labelled=reading.n_labelled,
            n_unlabelled=reading.n_unlabelled,
            n_screened=len(look.sample),
            keeps_twins=reading.together.by == "inputs",
            exposure=reading.exposure,
            mean_weight=reading.weight / reading.n_labelled,
            target_bounds=target_bounds,
        )
        unless_opened.pop_all()
    return replace(sample, in_parts=table)


def trained_before(problem: Problem, time: float, options: FitOptions) -> Problem:
    """The same problem, whose training rows in parts are all those before a time."""
    table = problem.in_parts
    assert isinstance(table, LargeTable)
    assert problem.time is not None
    earlier = table.final.selection._replace(before=time)
    sampled = np.flatnonzero(problem.time < time)
    training = _fitted(table.holder, earlier, problem, sampled, options, table.levels)
    return replace(problem, in_parts=replace(table, training=training))


def _fitted(
    holder: Holder,
    selection: Selection,
    sample: Problem,
    selected: Array,
    options: FitOptions,
    levels: Mapping[int, Levels],
) -> Fitted:
    """The sample's rows at the positions `selected` are among those of the selection."""
    census = take_census(holder, selection, sample.frame.iloc[selected], levels)
    return Fitted(selection, encoder_of(census, sample, options, levels))


def _holder_of(store: Store, jobs: int | None) -> Holder:
    cluster = current_cluster()
    if cluster is None:
        return Holder(store, jobs)
    # dask is an optional extra, and slow to import.
    from rowkin.runtime.cluster_holder import ClusterHolder

    return ClusterHolder(store, cluster)


def _deal(
    source: LargeSource, look: FirstLook, reading: FullReading, store: Store, scope: int
) -> None:
    n_parts = -(-look.n_rows // part_sizes.rows_per_part(len(reading.screened.schema.columns)))
    with closing(Dealer(n_parts)) as dealer:
        reading.run(source, look, dealer)
        for number, arrays in enumerate(dealer.parts()):
            announce("Dealing the rows into parts", number, n_parts)
            shelf = store.new_shelf(number)
            for name, array in arrays.items():
                shelf.keep(Key(scope, name), array)


def _checked(sample: Problem, census: Census, options: FitOptions) -> Problem:
    """Refuse a logarithm that some row cannot have, and note the wild inputs of all rows."""
    for index, cells in census.numbers.items():
        name = sample.schema.names[index]
        frame = cells.sort_index().to_frame(name)
        check_preparation(sample.schema, frame, {}, {name} & set(options.log))
        wild = wild_inputs(replace(sample, frame=frame), {name} & sample.fenced)
        sample = sample.noting(*wild)
    return sample


def _split(
    holder: Holder, everything: Selection, sample: Problem, keys: Array, sampled_share: float
) -> tuple[CVPlan, Selection]:
    """The plan of the sample's rows, and which of all the rows train."""
    if sample.time is None:
        share = min(HELD_OUT_SHARE, sampled_share / 3)
        role = draws(keys, everything.seed) // share
        train, validation, test = role >= 2, role == 1, role == 0
        training = everything._replace(lowest_draw=2 * share)
        how = "drawn at random"
    else:
        # The sample has whole groups, so it shows in which period each of them first appears.
        train, validation, test, how = in_time_order(sample.outcome, sample.time)
        training = everything._replace(before=sample.time[validation].min())
        if sampled_share < 1:
            how += f"; those two sets are a random {sampled_share:.1%} of the rows of their periods"
    n_training = sum(size for _, size in holder.map(partial(count_rows, training)))
    plan = three_parts(train=train, validation=validation, test=test, how=how, n_trained=n_training)
    return plan, training
