"""The kernel that plays a tape. `tape.Operation` and `tape.Arrays` describe what it is given."""

import numpy as np
from numba import njit

from rowkin.arithmetic.tape import Operation
from rowkin.records import Array

# Enough trees to overlap their loads from memory.
_TREES_ABREAST = 64


# A table of a damaged model file may be too short for its index.
@njit(cache=True, nogil=True, error_model="numpy", boundscheck=True)
def play(
    cells: Array,
    size: int,
    results: Array,
    steps: Array,
    numbers: Array,
    singles: Array,
    roots: Array,
    splits: Array,
    turns: Array,
) -> Array:
    """The results of one row. Each call has its own memory, so threads may share a tape."""
    memory = np.empty(size)
    memory[: len(cells)] = cells
    for step in range(len(steps)):
        operation, start, width = steps[step, 0], steps[step, 1], steps[step, 2]
        first, second, third = steps[step, 3], steps[step, 4], steps[step, 5]
        out = memory[start : start + width]
        if operation <= Operation.EQUAL.value:
            _of_two(operation, memory[first:], memory[second:], out)
        elif operation <= Operation.FLOOR.value:
            _of_one(operation, memory[first:], out)
        elif operation == Operation.WHERE.value:
            for place in range(width):
                out[place] = memory[(second if memory[first + place] else third) + place]
        elif operation == Operation.FILL.value:
            out[:] = memory[first]
        elif operation == Operation.GATHER.value:
            for place in range(width):
                out[place] = memory[int(numbers[second + place])]
        elif operation == Operation.CONSTANT.value or operation == Operation.LOOKUP.value:
            row = int(memory[first]) if operation == Operation.LOOKUP.value else 0
            for place in range(width):
                out[place] = numbers[second + row * width + place]
        elif operation == Operation.MATRIX.value:
            _multiply(memory[first : first + third], numbers[second:], out)
        elif operation == Operation.SINGLE_MATRIX.value:
            _multiply(memory[first : first + third], singles[second:], out)
        elif operation == Operation.TREES.value:
            _add_trees(memory[first:], roots[second : second + third], splits, turns, numbers, out)
        else:
            out[0] = _one_number(operation, memory[first:], numbers, second, third)
    return memory[results]


@njit(cache=True, nogil=True, error_model="numpy")
def _of_two(operation: int, left: Array, right: Array, out: Array) -> None:
    """Each operation has a loop of its own, which the compiler can then vectorise."""
    if operation == Operation.ADD.value:
        for place in range(len(out)):
            out[place] = left[place] + right[place]
    elif operation == Operation.SUBTRACT.value:
        for place in range(len(out)):
            out[place] = left[place] - right[place]
    elif operation == Operation.MULTIPLY.value:
        for place in range(len(out)):
            out[place] = left[place] * right[place]
    elif operation == Operation.DIVIDE.value:
        for place in range(len(out)):
            out[place] = left[place] / right[place]
    elif operation == Operation.MINIMUM.value:
        for place in range(len(out)):
            out[place] = min(left[place], right[place])
    elif operation == Operation.MAXIMUM.value:
        for place in range(len(out)):
            out[place] = max(left[place], right[place])
    elif operation == Operation.LESS.value:
        for place in range(len(out)):
            out[place] = left[place] < right[place]
    elif operation == Operation.EQUAL.value:
        for place in range(len(out)):
            out[place] = left[place] == right[place]


@njit(cache=True, nogil=True)
def _of_one(operation: int, operand: Array, out: Array) -> None:
    if operation == Operation.EXP.value:
        for place in range(len(out)):
            out[place] = np.exp(operand[place])
    elif operation == Operation.LOG.value:
        for place in range(len(out)):
            out[place] = np.log(operand[place])
    elif operation == Operation.SQRT.value:
        for place in range(len(out)):
            out[place] = np.sqrt(operand[place])
    elif operation == Operation.FLOOR.value:
        for place in range(len(out)):
            out[place] = np.floor(operand[place])


@njit(cache=True, nogil=True)
def _one_number(operation: int, operand: Array, numbers: Array, start: int, count: int) -> float:
    value = operand[0]
    if operation == Operation.NUMBER.value:
        return 0.0 if np.isnan(value) else value
    if operation == Operation.IS_GAP.value:
        return 1.0 if np.isnan(value) else 0.0
    if operation == Operation.LARGEST.value:
        return operand[:count].max()
    if operation == Operation.ARG_MAX.value:
        return float(operand[:count].argmax())
    band = _band(numbers, start, count, value, operation == Operation.BAND_CLOSED_ABOVE.value)
    if operation != Operation.INTERPOLATE.value:
        return float(band)
    piece = start + count + 3 * band
    return numbers[piece + 1] + numbers[piece + 2] * (value - numbers[piece])


@njit(cache=True, nogil=True)
def _band(numbers: Array, start: int, count: int, value: float, is_closed_above: bool) -> int:
    low, high = 0, count
    while low < high:
        middle = (low + high) // 2
        cut = numbers[start + middle]
        if cut < value or (cut == value and not is_closed_above):
            low = middle + 1
        else:
            high = middle
    return low


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _multiply(vector: Array, matrix: Array, out: Array) -> None:
    width = len(out)
    if width == 1:
        total = 0.0
        for row in range(len(vector)):
            total += vector[row] * matrix[row]
        out[0] = total
        return
    out[:] = 0
    for row in range(len(vector)):
        # About half of a net's hidden units, and most coordinates of a category, are zero.
        value = vector[row]
        if value != 0:
            weights = matrix[row * width : (row + 1) * width]
            for column in range(width):
                out[column] += value * weights[column]


@njit(cache=True, nogil=True)
def _add_trees(
    bins: Array, roots: Array, splits: Array, turns: Array, numbers: Array, out: Array
) -> None:
    """Trees descend a level at a time, as rows do in `predictors.traversal`."""
    out[:] = 0
    node_of_tree = np.empty(_TREES_ABREAST, np.int32)
    descending = np.empty(_TREES_ABREAST, np.uint32)
    for first in range(0, len(roots), _TREES_ABREAST):
        block = roots[first : first + _TREES_ABREAST]
        n_descending = np.uint64(0)
        for tree in range(len(block)):
            node_of_tree[tree] = block[tree, 0]
            descending[n_descending] = tree
            n_descending += np.uint64(block[tree, 0] >= 0)
        while n_descending:
            n_kept = np.uint64(0)
            for index in range(n_descending):
                tree = descending[index]
                node = np.uint32(node_of_tree[tree])
                bin = np.uint32(bins[np.uint32(splits[node, 0])])
                child = splits[node, np.uint8(2) + turns[np.uint32(splits[node, 1]) + bin]]
                node_of_tree[tree] = child
                descending[n_kept] = tree
                n_kept += np.uint64(child >= 0)
            n_descending = n_kept
        for tree in range(len(block)):
            out[block[tree, 1]] += numbers[~node_of_tree[tree]]
