"""A saved model as one graph of operations, from the user's columns to those of `predict`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rowkin.arithmetic.algebra import total
from rowkin.arithmetic.features import Features
from rowkin.arithmetic.nodes import Inexpressible, Input, Named, Node
from rowkin.arithmetic.outputs import Output, Question, describe_outputs
from rowkin.arithmetic.predictors import Context, linear_predictor
from rowkin.data.schema import Column
from rowkin.errors import OptionError
from rowkin.persistence.saved import SavedModel
from rowkin.records import Array
from rowkin.tasks import PredictionRequest


class CannotExpress(OptionError):
    """A model holds what a target cannot work out. The `cause` follows "because"."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"The model cannot be exported, because {cause}. {remedy}".strip())
        self.cause = cause
        self.remedy = remedy


@dataclass(frozen=True, kw_only=True)
class Program:
    """What one model of a file computes for each row.

    Attributes
    ----------
    name, target
        Of the model in its file, and of the column that it predicts.
    inputs
        The columns that `predict` asks for, the exposure included. A model may not read them all.
    features, contexts
        What makes features of any encoder, and those of each member of a bag or of the one model.
    question
        The linear predictor and the exposure, from which the outputs follow.
    """

    name: str
    target: str
    inputs: tuple[Column, ...]
    outputs: tuple[Output, ...]
    features: Features
    contexts: tuple[Context, ...]
    question: Question

    @cached_property
    def nodes(self) -> list[Node]:
        """All that the outputs need, each after its operands."""
        roots = [each for output in self.outputs for each in (output.value, output.is_void)]
        return in_order(root for root in roots if root)

    def values(self, cells: Mapping[str, Any]) -> dict[Node, Array]:
        """What each node comes to, by numpy.

        `cells` holds each input as floats with NaN for a gap, or as texts with "" for one.
        """
        values: dict[Node, Array] = {}
        for node in self.nodes:
            if isinstance(node, Input):
                values[node] = node.compute(cells[node.column.name])
            else:
                values[node] = node.compute(*(values[each] for each in node.operands))
        return values

    @property
    def columns_read(self) -> dict[str, Column]:
        return {node.column.name: node.column for node in self.nodes if isinstance(node, Input)}

    def run(self, cells: Mapping[str, Any]) -> dict[str, Array]:
        """The outputs of the same `cells`."""
        values = self.values(cells)
        n_rows = len(next(iter(cells.values()), [0]))
        columns = {}
        for output in self.outputs:
            column = np.broadcast_to(values[output.value][:, 0], n_rows)
            if output.labels is not None:
                column = output.labels[column.astype(np.intp)]
            if output.is_void:
                column = np.where(values[output.is_void][:, 0], np.nan, column)
            columns[output.name] = column
        return columns


def in_order(roots: Iterable[Node]) -> list[Node]:
    """Depth first, so that one part of a blend is finished before the next begins."""
    done: dict[Node, None] = {}
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            done[node] = None
        elif node not in done:
            pending.append((node, True))
            pending += [(each, False) for each in reversed(node.operands)]
    return list(done)


def describe(
    saved: SavedModel, use: str | None = None, request: PredictionRequest | None = None
) -> Program:
    """The arithmetic of the chosen model, or of the one to `use`.

    Raises
    ------
    CannotExpress
        If its predictions depend on free text, on a graph or on training rows.
    """
    name = saved.pick(use)
    features = Features(saved)
    is_multiplicative = saved.task.family.scale.is_multiplicative
    members = saved.models[name].members
    contexts = [
        Context(features.of(each.encoder), each.encoder.info, is_multiplicative) for each in members
    ]
    pairs = zip(members, contexts, strict=True)
    parts = [linear_predictor(member.predictor, context) for member, context in pairs]
    question = Question(
        linear_predictor=total(parts) / len(members),
        exposure=features.cells(saved.exposure) if saved.exposure else None,
        threshold=saved.threshold_of(name),
        request=request or PredictionRequest(),
    )
    _refuse_inexpressible(in_order([question.linear_predictor]))
    columns = [*saved.schema.columns, *([saved.exposure] if saved.exposure else [])]
    program = Program(
        name=name,
        target=saved.task.target,
        inputs=tuple({each.name: each for each in columns if each.kind != "text"}.values()),
        outputs=tuple(describe_outputs(saved.task, question)),
        features=features,
        contexts=tuple(contexts),
        question=question,
    )
    _refuse_inexpressible(program.nodes)
    return program


def with_perils(program: Program) -> Program:
    """The program with a further column for each peril's premium."""
    question = program.question
    added = [
        Output(f"prediction_{node.name}", node * question.amount_exposed, is_void=question.is_void)
        for node in program.nodes
        if isinstance(node, Named) and node.role == "peril"
    ]
    return replace(program, outputs=(*program.outputs, *added))


def _refuse_inexpressible(nodes: list[Node]) -> None:
    for node in nodes:
        if isinstance(node, Inexpressible):
            raise CannotExpress(node.cause, node.remedy)
