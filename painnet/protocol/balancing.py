"""Making the classes count the same, from a fold's training samples alone.

Weights are not enough. A flexible model gives a class more room the more distinct samples and
people it has seen of it, so such a model is fitted on balanced subsets, and averaged.
"""

import math

import numpy as np

from painnet.protocol.design import interleaved

MOST_SUBSETS = 20
_MAY_SIT_OUT = 0.1  # of the largest class's people, which spares large studies a second fit


def class_weights(targets: np.ndarray, classes: int = 0) -> np.ndarray:
    """For each class, the weight under which all that are present count the same."""
    counts = np.bincount(targets, minlength=classes)
    return len(targets) / (np.count_nonzero(counts) * np.maximum(counts, 1))


def person_weights(targets: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """For each sample, with a mean of one: classes count the same, and within each, its people."""
    codes, classes = np.unique(subjects, return_inverse=True)[1], targets.max() + 1
    cells, cell, sizes = np.unique(
        codes * classes + targets, return_inverse=True, return_counts=True
    )
    people = np.bincount(cells % classes)
    return len(targets) / (np.count_nonzero(people) * people[targets] * sizes[cell])


def subsets_of_samples(targets: np.ndarray, subjects: np.ndarray, seed: int) -> list[np.ndarray]:
    """Positions that share out the common classes, and each hold the rare ones whole."""
    counts = np.sort(np.bincount(targets))
    counts = counts[counts > 0]
    # One tiny class among several must not leave the others with as little.
    rare = math.ceil(np.median(counts[:-1] if len(counts) > 1 else counts))
    count = min(round(counts[-1] / rare), MOST_SUBSETS)
    if count == 1:
        return [np.arange(len(targets))]
    random = np.random.default_rng([seed, 4])
    classes = [_spread(own, subjects, random) for own in _positions_of_classes(targets)]
    return [
        _joined([_turn(own, number, max(rare, math.ceil(len(own) / count))) for own in classes])
        for number in range(count)
    ]


def subsets_of_people(targets: np.ndarray, subjects: np.ndarray, seed: int) -> list[np.ndarray]:
    """Positions that each hold as many people, and as many samples, of every class.

    Whoever is held out leaves their class a person short. Only equal numbers hide which it was.
    """
    random, classes = np.random.default_rng([seed, 5]), _positions_of_classes(targets)
    codes = np.unique(subjects, return_inverse=True)[1]
    people = [random.permutation(np.unique(codes[own])) for own in classes]
    fewest = min(map(len, people))
    ratio = max(max(map(len, people)) / fewest, max(map(len, classes)) / min(map(len, classes)))
    subsets = []
    for number in range(min(math.ceil(ratio * (1 - _MAY_SIT_OUT) + 1e-9), MOST_SUBSETS)):
        chosen = [
            own[np.isin(codes[own], _turn(theirs, number, fewest))]
            for own, theirs in zip(classes, people, strict=True)
        ]
        size = min(map(len, chosen))
        chosen = [_spread(own, codes, random) if len(own) > size else own for own in chosen]
        subsets.append(_joined([own[:size] for own in chosen]))
    return subsets


def repeated_evenly(targets: np.ndarray, subjects: np.ndarray, seed: int) -> np.ndarray:
    """Positions in which each class is repeated until it is as common as the commonest."""
    random, classes = np.random.default_rng([seed, 6]), _positions_of_classes(targets)
    most = max(map(len, classes))
    return _joined([np.resize(_spread(own, subjects, random), most) for own in classes])


def _positions_of_classes(targets: np.ndarray) -> list[np.ndarray]:
    return [np.flatnonzero(targets == c) for c in np.flatnonzero(np.bincount(targets))]


def _spread(positions: np.ndarray, subjects: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Shuffled, so that any stretch has every person's samples in proportion."""
    shuffled = random.permutation(positions)
    return shuffled[interleaved(subjects[shuffled])]


def _turn(items: np.ndarray, number: int, size: int) -> np.ndarray:
    """The next `size` items, going round."""
    return items.take(number * size + np.arange(min(size, len(items))), mode="wrap")


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return np.sort(np.concatenate(parts))
