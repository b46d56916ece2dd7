"""Decision trees as plain arrays. NumPy checks every index, so a forged file can only raise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from painnet.core.storage import Arrays


class Tree(NamedTuple):
    """One entry for each node. The root is first, and children come after their parents."""

    left: np.ndarray  # negative at a leaf
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray  # values up to this go left
    value: np.ndarray  # (nodes, outputs)


def pack(trees: Sequence[Tree]) -> Arrays:
    sizes = [len(tree.left) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    left, right, column, threshold, value = map(np.concatenate, zip(*trees, strict=True))
    children = np.stack([left, right], axis=1) + np.repeat(roots, sizes)[:, None]
    return {
        "roots": roots,
        "children": np.where(left[:, None] < 0, -1, children).astype(np.int32),
        "column": column.astype(np.int32),
        "threshold": threshold,
        "value": value,
    }


def sum_leaves(arrays: Arrays, values: np.ndarray) -> np.ndarray:
    """Add up the value of the leaf that a sample reaches in each tree: (samples, outputs)."""
    children, column, threshold = arrays["children"], arrays["column"], arrays["threshold"]
    nodes = np.repeat(arrays["roots"], len(values))
    moving = np.flatnonzero(children[nodes, 0] >= 0)
    while len(moving):
        parents = nodes[moving]
        goes_right = values[moving % len(values), column[parents]] > threshold[parents]
        nodes[moving] = reached = children[parents, goes_right.view(np.int8)]
        if (reached <= parents).any():
            raise ValueError("a tree leads in a circle")
        moving = moving[children[reached, 0] >= 0]
    total = np.zeros((len(values), arrays["value"].shape[1]))
    for leaves in nodes.reshape(len(arrays["roots"]), len(values)):
        total += arrays["value"][leaves]
    return total
