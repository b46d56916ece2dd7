"""Labels shuffled as the design allows, for an exact test against chance."""

import numpy as np
import pandas as pd

_CLUMPED = 2.0  # standard errors, beyond what labels in a random order would give


class Shuffler:
    """Trials trade labels within a person, and people with as many trials trade theirs.

    A person with one label is one trial, so patients and controls trade groups. `order` ranks the
    samples in time. Labels stay within their pool, which keeps the splits as they were drawn.
    """

    def __init__(
        self, samples: pd.DataFrame, targets: np.ndarray, order: np.ndarray, pools: np.ndarray
    ) -> None:
        people = pd.factorize(samples["subject"])[0] * (pools.max() + 1) + pools
        rows = np.lexsort((order, people))
        named = samples["trial"].to_numpy()[rows] if "trial" in samples else None
        trials = _trials(people[rows], targets[rows], named)
        firsts = rows[np.unique(trials, return_index=True)[1]]
        self._trial_of = trials[np.argsort(rows)]
        self._labels, owners = targets[firsts], people[firsts]
        self._people = list(pd.Series(owners).groupby(owners).indices.values())
        kinds = pd.DataFrame([(len(own), pools[firsts[own[0]]]) for own in self._people])
        self._traders = list(kinds.groupby([0, 1]).indices.values())
        # A rating that changes smoothly has no trials, and is moved in time as a whole.
        self._turns = targets.dtype.kind == "f" and _is_smooth(owners, self._labels)

    @property
    def trials(self) -> int:
        return len(self._labels)

    def labelling(self, seed: int, number: int) -> np.ndarray:
        random, labels = np.random.default_rng([seed, number, 6]), self._labels.copy()
        for traders in self._traders:
            places = np.array([self._people[person] for person in traders])
            traded = self._labels[random.permutation(places)]
            if self._turns:
                count = places.shape[1]
                turned = (np.arange(count) + random.integers(count, size=(len(places), 1))) % count
                labels[places] = np.take_along_axis(traded, turned, axis=1)
            else:
                labels[places] = random.permuted(traded, axis=1)
        return labels[self._trial_of]


def _trials(people: np.ndarray, targets: np.ndarray, named: np.ndarray | None) -> np.ndarray:
    """A number for each sample, which the windows of one trial share. All are in order of time.

    Without names, windows show as runs of one label that are longer than chance makes them.
    """
    table = pd.DataFrame({"person": people, "label": targets})
    if named is not None:
        table["trial"] = pd.Series(named).astype(str)
    else:
        same = (np.diff(people) == 0) & (np.diff(targets) == 0)
        runs = np.r_[0, np.cumsum(~same)]
        table["trial"] = runs if _is_clumped(table, same) else np.arange(len(people))
    table.loc[table.groupby("person")["label"].transform("nunique") == 1, "trial"] = table["trial"][
        0
    ]
    return table.groupby(["person", "label", "trial"], sort=False).ngroup().to_numpy()


def _is_clumped(table: pd.DataFrame, same: np.ndarray) -> bool:
    """A runs test, over all people."""
    counts = table.groupby(["person", "label"]).size()
    sizes = counts.groupby("person").sum()
    expected = (counts * (counts - 1)).groupby("person").sum() / sizes
    variance = (expected * (1 - expected / np.maximum(sizes - 1, 1))).sum()
    return bool(same.sum() - expected.sum() > _CLUMPED * np.sqrt(variance) + 1e-9)


def _is_smooth(people: np.ndarray, ratings: np.ndarray) -> bool:
    centred = ratings - pd.Series(ratings).groupby(people).transform("mean").to_numpy()
    products = (centred[1:] * centred[:-1])[np.diff(people) == 0]
    return bool(products.sum() > _CLUMPED * np.sqrt((products**2).sum()))
