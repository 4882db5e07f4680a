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
        operation, out, width = steps[step, 0], steps[step, 1], steps[step, 2]
        first, second, third = steps[step, 3], steps[step, 4], steps[step, 5]
        if operation <= Operation.WHERE.value:
            _elementwise(operation, memory, out, width, first, second, third)
        elif operation <= Operation.INTERPOLATE.value:
            for place in range(width):
                memory[out + place] = _read(
                    operation, memory, numbers, place, width, first, second, third
                )
        elif operation == Operation.MATRIX.value:
            _multiply(memory[first : first + third], numbers[second:], memory[out : out + width])
        elif operation == Operation.SINGLE_MATRIX.value:
            _multiply(memory[first : first + third], singles[second:], memory[out : out + width])
        else:
            own_roots = roots[second : second + third]
            _add_trees(memory[first:], own_roots, splits, turns, numbers, memory[out : out + width])
    return memory[results]


@njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _elementwise(
    operation: int, memory: Array, out: int, width: int, first: int, second: int, third: int
) -> None:
    for place in range(width):
        left = memory[np.uint64(first + place)]
        right = memory[np.uint64(second + place)]
        if operation == Operation.ADD.value:
            result = left + right
        elif operation == Operation.SUBTRACT.value:
            result = left - right
        elif operation == Operation.MULTIPLY.value:
            result = left * right
        elif operation == Operation.DIVIDE.value:
            result = left / right
        elif operation == Operation.MINIMUM.value:
            result = min(left, right)
        elif operation == Operation.MAXIMUM.value:
            result = max(left, right)
        elif operation == Operation.LESS.value:
            result = 1.0 if left < right else 0.0
        elif operation == Operation.EQUAL.value:
            result = 1.0 if left == right else 0.0
        elif operation == Operation.EXP.value:
            result = np.exp(left)
        elif operation == Operation.LOG.value:
            result = np.log(left)
        elif operation == Operation.SQRT.value:
            result = np.sqrt(left)
        elif operation == Operation.FLOOR.value:
            result = np.floor(left)
        else:
            result = right if left else memory[np.uint64(third + place)]
        memory[np.uint64(out + place)] = result


@njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _read(
    operation: int,
    memory: Array,
    numbers: Array,
    place: int,
    width: int,
    first: int,
    start: int,
    count: int,
) -> float:
    """One number of a step that is neither elementwise, nor a product, nor trees."""
    if operation == Operation.CONSTANT.value:
        return numbers[start + place]
    if operation == Operation.GATHER.value:
        return memory[int(numbers[start + place])]
    value = memory[first]
    if operation == Operation.FILL.value:
        return value
    if operation == Operation.LOOKUP.value:
        return numbers[start + int(value) * width + place]
    if operation == Operation.NUMBER.value:
        return 0.0 if np.isnan(value) else value
    if operation == Operation.IS_GAP.value:
        return 1.0 if np.isnan(value) else 0.0
    if operation == Operation.LARGEST.value:
        return memory[first : first + count].max()
    if operation == Operation.ARG_MAX.value:
        return float(memory[first : first + count].argmax())
    band = _band(numbers, start, count, value, operation == Operation.BAND_CLOSED_ABOVE.value)
    if operation != Operation.INTERPOLATE.value:
        return float(band)
    piece = start + count + 3 * band
    return numbers[piece + 1] + numbers[piece + 2] * (value - numbers[piece])


@njit(cache=True, nogil=True, inline="always")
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
