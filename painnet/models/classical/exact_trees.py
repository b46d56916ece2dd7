"""The classification trees of scikit-learn's random forest, from columns that are sorted once.

The random draws and the arithmetic that decides a split are scikit-learn's, so the trees are the
same. It is quicker since a node's rows are put in order by marking their ranks in a bit set.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba import int64, uint64
from numba.extending import intrinsic
from scipy.special import xlogy

from painnet.models.classical.trees import Tree

MOST_SEED = 2**31 - 1
_TIED = np.float32(1e-7)  # values this close are never parted
_ONE, _SHIFT, _MASK = np.uint64(1), np.uint64(6), np.uint64(63)

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


@intrinsic
def _count_trailing_zeros(_: Any, kind: Any) -> Any:
    """The processor's own instruction."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return kind(kind), emit


_lowest_bit: Any = _count_trailing_zeros  # its annotation counts an argument that numba supplies


class Rules(NamedTuple):
    entropy: bool
    most_depth: int
    columns_tried: int
    fewest_to_split: int
    fewest_in_leaf: int


class SortedColumns(NamedTuple):
    values: np.ndarray
    order: np.ndarray
    ranks: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray) -> "SortedColumns":
        values = np.ascontiguousarray(table.T, np.float32)
        order = np.argsort(values, axis=1).astype(np.uint32)
        ranks = np.empty_like(order)
        np.put_along_axis(ranks, order, np.arange(len(table)), axis=1)
        return cls(values, order, ranks)


def grow_trees(
    columns: SortedColumns,
    targets: np.ndarray,
    weights: np.ndarray | None,
    rules: Rules,
    seeds: np.ndarray,
) -> list[Tree]:
    """One for each seed, on a bootstrap sample."""
    random, count = np.random.RandomState(0), len(targets)  # making one takes as long as a tree
    counts, targets = np.arange(count + 1.0), targets.astype(np.uint32)
    terms = xlogy(counts, counts) if rules.entropy else counts**2
    chances = None if weights is None else weights / weights.sum()
    trees = []
    for seed in seeds:
        random.seed(seed)
        state = random.randint(MOST_SEED) or 1
        random.seed(seed)
        copies = np.bincount(random.choice(count, count, p=chances), minlength=count)
        trees.append(Tree(*_grow(*columns, targets, copies, terms, rules, state)))
    return trees


@_compiled
def _grow(
    columns: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
    targets: np.ndarray,
    copies: np.ndarray,
    terms: np.ndarray,
    rules: Rules,
    state: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    rows, classes = np.flatnonzero(copies).astype(np.uint32), int(targets.max()) + 1
    room = 2 * len(rows)
    children, column = np.full((2, room), -1), np.full(room, -2)
    threshold, shares = np.full(room, -2.0), np.empty((room, classes))
    # The deck starts with the columns that are constant in the node, and ends with those tried.
    deck, constants = np.arange(len(columns)), np.empty(len(columns), np.int64)
    words = np.zeros(len(copies) // 64 + 1, np.uint64)
    pages = np.zeros(len(copies) // 4096 + 1, np.uint64)
    ascending = np.empty_like(rows)
    counts, left = np.empty(classes, np.int64), np.empty(classes, np.int64)
    waiting, node = [(0, len(rows), 0, 0, 0, 0)], -1
    while waiting:
        start, stop, depth, parent, side, known = waiting.pop()
        node, own = node + 1, rows[start:stop]
        if node:
            children[side, parent] = node
        counts[:] = 0
        for row in own:
            counts[targets[row]] += copies[row]
        total = counts.sum()
        for label in range(classes):
            shares[node, label] = counts[label] / total
        too_few = len(own) < max(rules.fewest_to_split, 2 * rules.fewest_in_leaf)
        if too_few or depth >= rules.most_depth or counts.max() == total:
            continue

        best, untried, visited, drawn, found = (-np.inf, -np.inf, 0.0), len(deck), 0, 0, 0
        while untried > known + found and (visited < rules.columns_tried or untried == len(deck)):
            visited += 1
            state ^= (state << 13) & 0xFFFFFFFF
            state ^= state >> 17
            state ^= (state << 5) & 0xFFFFFFFF
            place = drawn + (state & MOST_SEED) % (untried - found - drawn)
            if place < known:
                deck[drawn], deck[place] = deck[place], deck[drawn]
                drawn += 1
                continue
            place += found
            tried = deck[place]
            values, lined_up = columns[tried], ascending[: len(own)]
            _line_up(own, ranks[tried], order[tried], words, pages, lined_up)
            if values[lined_up[-1]] <= values[lined_up[0]] + _TIED:
                deck[place], deck[known + found] = deck[known + found], tried
                found += 1
                continue
            untried -= 1
            deck[place], deck[untried] = deck[untried], tried
            cut = _best_cut(values, lined_up, targets, copies, counts, left, terms, rules, best)
            if cut[0] > best[0]:
                best, column[node], threshold[node] = cut, tried, cut[2]
        for place in range(known):
            deck[place] = constants[place]
        for place in range(known, known + found):
            constants[place] = deck[place]

        if column[node] >= 0:
            middle = start + _partition(own, columns[column[node]], threshold[node])
            waiting.append((middle, stop, depth + 1, node, 1, known + found))
            waiting.append((start, middle, depth + 1, node, 0, known + found))
    used = node + 1
    children = children[:, :used].copy()
    return (
        children[0],
        children[1],
        column[:used].copy(),
        threshold[:used].copy(),
        shares[:used].copy(),
    )


@_compiled
def _line_up(
    rows: np.ndarray,
    ranks: np.ndarray,
    order: np.ndarray,
    words: np.ndarray,
    pages: np.ndarray,
    lined_up: np.ndarray,
) -> None:
    """A bit of `pages` marks a word in use, so that a small node skips the empty ones."""
    for row in rows:
        rank = uint64(ranks[row])
        word = rank >> _SHIFT
        words[word] |= _ONE << (rank & _MASK)
        if len(rows) < len(words):
            pages[word >> _SHIFT] |= _ONE << (word & _MASK)
    if len(rows) >= len(words):
        for number in range(len(words)):
            pages[number >> 6] |= uint64(words[number] != 0) << uint64(number & 63)
    done = uint64(0)
    for page in range(len(pages)):
        used, pages[page] = pages[page], 0
        while used:
            word = (uint64(page) << _SHIFT) + _lowest_bit(used)
            bits, words[word] = words[word], 0
            while bits:
                lined_up[done] = order[(word << _SHIFT) + _lowest_bit(bits)]
                done += _ONE
                bits &= bits - _ONE
            used &= used - _ONE


@_compiled
def _best_cut(
    values: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    copies: np.ndarray,
    counts: np.ndarray,
    left: np.ndarray,
    terms: np.ndarray,
    rules: Rules,
    best: tuple[float, float, float],
) -> tuple[float, float, float]:
    """Its purity, its running score and its threshold; `best` if no cut is purer.

    The running score is the purity up to a constant and rounding, and spares most cuts the rest.
    """
    total, size, below, above = 0, 0, 0.0, 0.0
    for label in range(len(counts)):
        left[label] = 0
        total += counts[label]
        above += terms[counts[label]]
    for place in range(len(rows) - rules.fewest_in_leaf):
        row = rows[place]
        label, moved = targets[row], copies[row]
        before, rest = left[label], counts[label] - left[label]
        below += terms[uint64(before + moved)] - terms[uint64(before)]
        above += terms[uint64(rest - moved)] - terms[uint64(rest)]
        left[label] = before + moved
        size += moved
        # As a fraction, since dividing for every row would take most of the time.
        if rules.entropy:
            score, divisor = below + above - terms[uint64(size)] - terms[uint64(total - size)], 1.0
        else:
            score, divisor = below * (total - size) + above * size, float(size * (total - size))
        if score < (best[1] - 1e-8 * total) * divisor or place + 1 < rules.fewest_in_leaf:
            continue
        low, high = values[row], values[rows[place + 1]]
        if high > low + _TIED:
            purity = _purity(counts, left, size, total - size, rules.entropy)
            if purity > best[0]:
                best = purity, score / divisor, np.float64(low) / 2 + np.float64(high) / 2
    return best


@_compiled
def _purity(counts: np.ndarray, left: np.ndarray, size: int, rest: int, entropy: bool) -> float:
    below = above = 0.0
    for label in range(len(counts)):
        here, there = left[label], counts[label] - left[label]
        below += _bits(here / size) if entropy else here * here
        above += _bits(there / rest) if entropy else there * there
    if not entropy:
        below, above = 1 - below / (size * size), 1 - above / (rest * rest)
    return -rest * above - size * below


@_compiled
def _bits(share: float) -> float:
    return -share * (np.log(share) / np.log(2.0)) if share else 0.0


@_compiled
def _partition(rows: np.ndarray, values: np.ndarray, threshold: float) -> int:
    """Move the rows that go left to the front, and count them."""
    count = 0
    for place in range(len(rows)):
        row = rows[place]
        rows[place], rows[count] = rows[count], row
        count += int64(values[row] <= threshold)
    return count
