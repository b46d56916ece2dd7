"""The solver of libsvm (Fan, Chen and Lin 2005), for a kernel matrix that is already in memory.

It takes libsvm's steps in libsvm's order, shrinking included, so it gives scikit-learn's models.
It is quicker since it reads the matrix in place, and its loops have no branches, and so vectorise.
"""

import numba
import numpy as np

_TOLERANCE = 1e-3
_LEAST_CURVATURE = 1e-12
_STEPS_BETWEEN_SHRINKS = 1000
_MAGNITUDE = 2**63 - 1
# The rows of the solver's state, whose columns are variables. The active ones come first.
_VALUE, _PULL, _LOW, _HIGH, _DIAGONAL, _ORIGIN = range(6)

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


@_compiled
def solve(
    kernel: np.ndarray,
    diagonal: np.ndarray,
    rows: np.ndarray,
    aims: np.ndarray,
    bounds: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Minimise `b K b / 2 - aims b`, where b sums to 0 and each entry lies between 0 and its bound.

    Variable i belongs to `rows[i]` of the kernel. Returns b, and the intercept.
    """
    count = active = len(rows)
    state = np.zeros((6, count))
    state[_PULL], state[_DIAGONAL], state[_ORIGIN] = aims, diagonal[rows], np.arange(count)
    state[_LOW], state[_HIGH] = np.minimum(bounds, 0), np.maximum(bounds, 0)
    places = rows.astype(np.uint32)
    scratch, first_row = np.empty(count), np.empty(count)
    countdown, nearly_done = min(count, _STEPS_BETWEEN_SHRINKS) + 1, False
    while True:
        countdown -= 1
        if countdown == 0:
            countdown = min(count, _STEPS_BETWEEN_SHRINKS)
            top, bottom = _extremes(state, active)
            if not nearly_done and top - bottom <= 10 * _TOLERANCE:
                _refresh(state, active, places, kernel, aims)
                nearly_done, active = True, count
            active = _shrink(state, active, places, top, bottom)
        i, j = _pick_pair(state, active, places, kernel, scratch, first_row)
        if j < 0:
            _refresh(state, active, places, kernel, aims)
            active, countdown = count, 1
            i, j = _pick_pair(state, active, places, kernel, scratch, first_row)
            if j < 0:
                break
        _step(state, active, places, kernel, first_row, i, j)
    values = np.empty(count)
    values[state[_ORIGIN].astype(np.int64)] = state[_VALUE]
    free = (state[_LOW] < state[_VALUE]) & (state[_VALUE] < state[_HIGH])
    top, bottom = _extremes(state, count)
    return values, state[_PULL][free].mean() if free.any() else (top + bottom) / 2


@_compiled
def _pick_pair(
    state: np.ndarray,
    active: int,
    places: np.ndarray,
    kernel: np.ndarray,
    scratch: np.ndarray,
    first_row: np.ndarray,
) -> tuple[int, int]:
    """The variable pulled up most, and the partner that gains most; -1 if none is worth it."""
    value, pull, low, high = state[_VALUE], state[_PULL], state[_LOW], state[_HIGH]
    for k in range(active):
        own = pull[k]
        scratch[k] = own if value[k] < high[k] else -np.inf
    i = _last_largest(scratch, active)
    top, row, diagonal = scratch[i], kernel[places[i]], state[_DIAGONAL]
    for k in range(active):
        first_row[k] = row[places[k]]
    violations, own_diagonal = 0, diagonal[i]
    for k in range(active):
        gap = top - pull[k]
        gap = gap if (value[k] > low[k]) & (gap > 0) else 0.0
        curvature = own_diagonal + diagonal[k] - 2 * first_row[k]
        scratch[k] = gap * gap / (curvature if curvature > 0 else _LEAST_CURVATURE)
        violations += gap >= _TOLERANCE
    return i, _last_largest(scratch, active) if violations else -1


@_compiled
def _last_largest(numbers: np.ndarray, count: int) -> int:
    """Compares bit patterns, since a maximum of integers vectorises and one of floats does not."""
    bits, largest = numbers.view(np.int64), -_MAGNITUDE
    for k in range(count):
        largest = max(largest, bits[k] ^ ((bits[k] >> 63) & _MAGNITUDE))
    largest ^= (largest >> 63) & _MAGNITUDE
    last = 0
    for k in range(count):
        last = max(last, k * (bits[k] == largest))
    return last


@_compiled
def _step(
    state: np.ndarray,
    active: int,
    places: np.ndarray,
    kernel: np.ndarray,
    first_row: np.ndarray,
    i: int,
    j: int,
) -> None:
    value, pull, ceiling, floor = state[_VALUE], state[_PULL], state[_HIGH, i], state[_LOW, j]
    curvature = state[_DIAGONAL, i] + state[_DIAGONAL, j] - 2 * first_row[j]
    step = (pull[i] - pull[j]) / (curvature if curvature > 0 else _LEAST_CURVATURE)
    raised, lowered, total = value[i] + step, value[j] - step, value[i] + value[j]
    if total > ceiling + floor:
        if raised > ceiling:
            raised, lowered = ceiling, total - ceiling
    elif lowered < floor:
        raised, lowered = total - floor, floor
    rise, fall, second_row = raised - value[i], lowered - value[j], kernel[places[j]]
    value[i], value[j] = raised, lowered
    for k in range(active):
        pull[k] -= first_row[k] * rise + second_row[places[k]] * fall


@_compiled
def _extremes(state: np.ndarray, active: int) -> tuple[float, float]:
    """The largest pull among variables that can rise, and the least among those that can fall."""
    top, bottom = -np.inf, np.inf
    for k in range(active):
        if state[_VALUE, k] < state[_HIGH, k]:
            top = max(top, state[_PULL, k])
        if state[_VALUE, k] > state[_LOW, k]:
            bottom = min(bottom, state[_PULL, k])
    return top, bottom


@_compiled
def _shrink(state: np.ndarray, active: int, places: np.ndarray, top: float, bottom: float) -> int:
    """Move variables that are pressed against a bound behind the others, and count the others."""
    value, pull = state[_VALUE], state[_PULL]
    settled = ((value >= state[_HIGH]) & (pull > top)) | ((value <= state[_LOW]) & (pull < bottom))
    k = 0
    while k < active:
        if settled[k]:
            active -= 1
            while active > k and settled[active]:
                active -= 1
            places[k], places[active] = places[active], places[k]
            for field in state:
                field[k], field[active] = field[active], field[k]
        k += 1
    return active


@_compiled
def _refresh(
    state: np.ndarray, active: int, places: np.ndarray, kernel: np.ndarray, aims: np.ndarray
) -> None:
    """Bring the pulls of the variables that were set aside up to date."""
    if active == len(places):
        return
    fitted = np.zeros(len(kernel))
    for support in np.flatnonzero(state[_VALUE]):
        value, row = state[_VALUE, support], kernel[places[support]]
        for column in range(len(row)):
            fitted[column] += value * row[column]
    for k in range(active, len(places)):
        state[_PULL, k] = aims[int(state[_ORIGIN, k])] - fitted[places[k]]
