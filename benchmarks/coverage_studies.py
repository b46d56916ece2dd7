"""Simulated studies for `benchmarks.coverage`, with quick learners that retrain in every fold."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from painnet.protocol.balancing import class_weights, subsets_of_people

EFFECTS = {"none": 0.0, "weak": 0.5, "medium": 1.0, "strong": 2.0}
CHANNELS = 2  # equally informative, so that their true difference is zero

# (channels, samples, features), the aims, (fits, samples) weights and (fits, tested) rows,
# to (channels, fits, tested) outputs.
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def ridge(values, aims, weights, tested):
    inputs = np.concatenate([values, np.full((*values.shape[:2], 1), 10.0)], axis=-1)
    columns = inputs.shape[-1]
    if columns > 100:  # balanced classes or ratings: every fold's fit follows from one inverse
        inverse = np.linalg.inv(inputs @ inputs.mT + columns * np.eye(len(aims)))
        blocks = inverse[:, tested[:, :, None], tested[:, None, :]]
        return aims[tested] - np.linalg.solve(blocks, (inverse @ aims)[:, tested, None])[..., 0]
    weighted = weights[:, None, :] * inputs.mT[:, None]
    gram = weighted @ inputs[:, None] + np.eye(columns)
    return (inputs[:, tested] @ np.linalg.solve(gram, weighted @ aims[:, None]))[..., 0]


def network(values, aims, weights, tested):
    """One hidden layer, trained by Adam until it overfits. Every fold starts from one seed."""
    inputs, fits = torch.tensor(values, dtype=torch.float32), len(tested)
    generator, shape = torch.Generator().manual_seed(0), (len(values), fits)
    starts = [(values.shape[-1], 12), (1, 12), (12, 1), (1, 1)]
    parts = [0.3 * torch.randn(own, generator=generator) for own in starts]
    parts = [own.expand(*shape, -1, -1).clone().requires_grad_() for own in parts]

    def outputs():
        return ((inputs[:, None] @ parts[0] + parts[1]).relu() @ parts[2] + parts[3])[..., 0]

    optimizer, wanted = torch.optim.Adam(parts, 0.1), torch.tensor(aims > 0).float()
    for _ in range(25):
        slopes = (outputs_now := outputs()).detach().sigmoid() - wanted
        optimizer.zero_grad()
        outputs_now.backward(slopes * torch.tensor(weights, dtype=torch.float32))
        optimizer.step()
    return outputs().detach().numpy()[:, np.arange(fits)[:, None], tested]


@dataclass(frozen=True)
class Design:
    labels: str  # balanced, rare, groups, unequal groups or ratings
    features: int = 8
    samples: int = 40  # of each person
    learner: Learner = ridge

    def aims(self, random: np.random.Generator, people: int) -> np.ndarray:
        """(people, samples): -1 and 1, or ratings."""
        shape = people, self.samples
        if self.labels == "ratings":
            return random.normal(size=(people, 1)) + random.normal(size=shape)
        if self.labels == "rare":  # about 6%, and none in a third of the people
            shares = np.where(np.arange(people) % 3, 0.09, 0)[:, None]
            positive = (random.random(shape) < shares) | (shares > 0) & (np.arange(shape[1]) == 0)
        elif self.labels == "balanced":
            positive = np.arange(self.samples) % 2 == np.zeros((people, 1))
        else:
            every = 2 if self.labels == "groups" else 3
            positive = np.arange(people)[:, None] % every == np.zeros(shape)
        return 2.0 * positive - 1

    def study(self, random: np.random.Generator, people: int, effect: float):
        """The subjects, their labels, and each channel's held-out outputs.

        A person has their own strength of response, and in each channel their own pattern and
        level. However many features there are, the response has the same size.
        """
        aims, each = self.aims(random, people), (CHANNELS, people, 1, self.features)
        strength = effect * random.gamma(4, 1 / 4, (people, 1, 1))
        pattern = (1 + random.normal(size=each)) / np.sqrt(self.features)
        response = strength * pattern * aims[..., None] / 2
        values = response + random.normal(0, 0.5, each) + random.normal(size=response.shape)
        subjects, aims = np.repeat(np.arange(people), self.samples), aims.ravel()
        fits = [
            (held, own) for held in range(people) for own in self._weights(subjects, aims, held)
        ]
        folds, weights = map(np.array, zip(*fits, strict=True))
        tested = folds[:, None] * self.samples + np.arange(self.samples)
        outputs = self.learner(values.reshape(CHANNELS, len(aims), -1), aims, weights, tested)
        means = [outputs[:, folds == held].mean(axis=1) for held in range(people)]
        return subjects, aims, np.concatenate(means, axis=1)

    def _weights(self, subjects: np.ndarray, aims: np.ndarray, held: int):
        """Each fit of one fold, balanced as painnet balances it."""
        rows = np.flatnonzero(subjects != held)
        classes, subsets = (aims[rows] > 0).astype(int), [np.arange(len(rows))]
        if self.labels.endswith("groups"):
            subsets = subsets_of_people(classes, subjects[rows], 0)
        for own in subsets:
            weights, kept = np.zeros(len(aims)), classes[own]
            weights[rows[own]] = 1 if self.labels == "ratings" else class_weights(kept)[kept]
            yield weights


DESIGNS = {
    "8 features": Design("balanced"),
    "300 features": Design("balanced", features=300, samples=16),
    "A rare class": Design("rare"),
    "One class each": Design("groups", samples=10),
    "One class each, 1 to 2": Design("unequal groups", samples=10),
    "Ratings": Design("ratings", samples=20),
    "A network": Design("balanced", samples=16, learner=network),
}
