"""Support vector machines: all fits on a table share its dot products."""

from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat
from scipy.special import softmax

from painnet.core.storage import Arrays
from painnet.models.classical import ClassicalModel, Fitted, Outputs, Training, smo
from painnet.models.classical.calibration import fit_sharpness
from painnet.models.classical.cleaned_table import MOST_ROWS_PAIRED, dot_products
from painnet.models.classical.kernels import Kernel

_INNER_FOLDS = 4
_ENOUGH_TO_CALIBRATE = 500  # held-out decisions, for one parameter
# What `C=auto` tries, in units of 1 / the samples' variance in the kernel's space.
_RELATIVE_COSTS = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0)
_UNTESTED_COST = 3.0
_MOST_SAMPLES_FOR_VARIANCE = 1000


class SupportVectorMachine(ClassicalModel):
    """Classifies one class against one, or regresses. Labels come from the decision function."""

    def __init__(
        self,
        kernel: Literal["rbf", "poly", "linear"] = "rbf",
        C: PositiveFloat | Literal["auto"] = 1.0,
        gamma: PositiveFloat | Literal["scale", "auto"] = "scale",
        degree: Annotated[int, Field(ge=1, le=10)] = 3,
        coef0: float = 0.0,
        epsilon: NonNegativeFloat = 0.1,
    ) -> None:
        self.kernel, self.C, self.gamma = kernel, C, gamma
        self.degree, self.coef0, self.epsilon = degree, coef0, epsilon

    def fit(self, training: Training) -> Fitted:
        solver = self._solver(training)
        cost = self._cost(solver)
        support, coefficients, intercepts = solver.solve(cost)
        rows, arrays = training.rows[support], {"intercepts": intercepts}
        if self.kernel == "linear":
            arrays["weights"] = training.table.combine(rows, coefficients)
        else:
            arrays["vectors"], arrays["coefficients"] = training.table.values[rows], coefficients
            arrays["gamma"] = np.array(solver.kernel.gamma)
        if training.classes:
            arrays["sharpness"] = np.array(_calibrate(solver, cost))
        return Fitted(arrays, {"C": cost} if self.C == "auto" else {})

    def predict(self, arrays: Arrays, values: np.ndarray) -> Outputs:
        if self.kernel == "linear":
            decisions = dot_products(values, arrays["weights"])
        else:
            kernel = Kernel(self.kernel, float(arrays["gamma"]), self.degree, self.coef0)
            decisions = kernel.between(values, arrays["vectors"]) @ arrays["coefficients"]
        return _outputs(decisions + arrays["intercepts"], arrays.get("sharpness"))

    def try_on(self, training: Training, rows: np.ndarray) -> Outputs:
        solver = self._solver(training)
        decisions = solver.decide(solver.solve(self._cost(solver)), rows)
        return _outputs(decisions, np.ones(1) if training.classes else None)

    def working_bytes(self, rows: int, columns: int) -> int:
        return 12 * min(rows, MOST_ROWS_PAIRED) ** 2 + 8 * rows * min(columns, 4096)

    def _solver(self, training: Training) -> "_Solver":
        kernel = Kernel(self.kernel, self._gamma(training), self.degree, self.coef0)
        return _Solver(training, kernel, self.epsilon)

    def _gamma(self, training: Training) -> float:
        if not isinstance(self.gamma, str):
            return self.gamma
        table, rows = training.table, training.rows
        columns = table.values.shape[1]
        if self.gamma == "auto" or self.kernel == "linear":
            return 1 / columns
        mean = table.combine(rows, np.ones((len(rows), 1))).mean() / len(rows)
        variance = table.squared_lengths(rows).mean() / columns - mean**2
        return float(1 / (columns * variance)) if variance > 0 else 1.0

    def _cost(self, solver: "_Solver") -> float:
        return _choose_cost(solver) if isinstance(self.C, str) else self.C


class SupportVectorRegression(SupportVectorMachine):
    classifies = False


class _Solution(NamedTuple):
    support: np.ndarray  # positions among the training rows
    coefficients: np.ndarray  # (support, pairs of classes); positive speaks for the later class
    intercepts: np.ndarray


class _Solver:
    def __init__(self, training: Training, kernel: Kernel, epsilon: float) -> None:
        self.training, self.kernel, self.epsilon = training, kernel, epsilon

    def solve(self, cost: float, part: np.ndarray | None = None) -> _Solution:
        """Fit all the training rows, or those at the positions `part`."""
        training = self.training
        part = np.arange(len(training.rows)) if part is None else part
        problems = [(part, training.targets[part].astype(float))]
        if training.classes:
            members = [part[training.targets[part] == c] for c in range(training.classes)]
            problems = [
                (np.concatenate(pair), np.repeat([1.0, -1.0], [len(side) for side in pair]))
                for pair in combinations(members, 2)
            ]
        coefficients = np.zeros((len(training.rows), len(problems)))
        intercepts = np.zeros(len(problems))
        solve = self._on_matrix if training.table.is_paired else self._with_libsvm
        for number, (positions, aims) in enumerate(problems):
            weights = (
                np.ones(len(aims)) if training.weights is None else training.weights[positions]
            )
            coefficients[positions, number], intercepts[number] = solve(
                positions, aims, cost * weights
            )
        support = np.flatnonzero(coefficients.any(axis=1))
        sign = -1 if training.classes else 1  # libsvm's positive side is the earlier class
        return _Solution(support, sign * coefficients[support], sign * intercepts)

    def decide(self, solution: _Solution, rows: np.ndarray) -> np.ndarray:
        vectors = self.training.rows[solution.support]
        similarities = self.kernel.within(self.training.table, rows, vectors)
        return similarities @ solution.coefficients + solution.intercepts

    def targets_of(self, decisions: np.ndarray) -> np.ndarray:
        return _vote(decisions)[0] if self.training.classes else decisions[:, 0]

    def held_out(self, cost: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Positions of some training subjects, and decisions on them by a fit to the others."""
        training = self.training
        for held in training.groups(_INNER_FOLDS):
            rest = np.delete(np.arange(len(training.rows)), held)
            if len(np.unique(training.targets[rest])) >= (training.classes or 1):
                yield held, self.decide(self.solve(cost, rest), training.rows[held])

    def _on_matrix(
        self, positions: np.ndarray, aims: np.ndarray, costs: np.ndarray
    ) -> tuple[np.ndarray, float]:
        training = self.training
        if self.kernel not in training.memo:
            training.memo.clear()
            training.memo[self.kernel] = self.kernel.matrix(training.table, training.rows)
        matrix, diagonal = training.memo[self.kernel]
        if training.classes:
            return smo.solve(matrix, diagonal, positions, aims, aims * costs)
        # Each sample has a variable for either edge of the tube.
        edges = np.r_[aims - self.epsilon, aims + self.epsilon]
        twice = np.tile(positions, 2)
        both, intercept = smo.solve(matrix, diagonal, twice, edges, np.r_[costs, -costs])
        return both.reshape(2, -1).sum(axis=0), intercept

    def _with_libsvm(
        self, positions: np.ndarray, aims: np.ndarray, costs: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """For a table too long for a matrix of all pairs."""
        from sklearn.svm import SVC, SVR

        values, settings = self.training.values[positions], vars(self.kernel)
        if self.training.classes:
            machine, sign = SVC(random_state=0, **settings).fit(values, -aims, costs), -1
        else:
            machine, sign = SVR(epsilon=self.epsilon, **settings).fit(values, aims, costs), 1
        coefficients = np.zeros(len(positions))
        coefficients[machine.support_] = sign * machine.dual_coef_[0]
        return coefficients, sign * machine.intercept_[0]


def _outputs(decisions: np.ndarray, sharpness: np.ndarray | None) -> Outputs:
    if sharpness is None:
        return Outputs.of_numbers(decisions[:, 0])
    labels, scores = _vote(decisions)
    return Outputs(labels, softmax(sharpness * scores, axis=1))


def _vote(decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The class that wins most pairs, and a score for each class."""
    if decisions.shape[1] == 1:
        return (decisions[:, 0] >= 0).astype(np.int64), decisions * [-0.5, 0.5]
    classes = round((1 + np.sqrt(1 + 8 * decisions.shape[1])) / 2)
    votes = np.zeros((len(decisions), classes))
    scores = np.full_like(votes, np.inf)
    for column, (i, j) in zip(decisions.T, combinations(range(classes), 2), strict=True):
        votes[:, i] += column < 0
        votes[:, j] += column >= 0
        # A class's worst margin is positive only if it wins every pair.
        scores[:, i] = np.minimum(scores[:, i], -column)
        scores[:, j] = np.minimum(scores[:, j], column)
    return votes.argmax(axis=1), scores / 2


def _calibrate(solver: _Solver, cost: float) -> float:
    """The factor on the scores whose softmax best fits training subjects that a fit left out."""
    training, held, decisions = solver.training, [], []
    for positions, decided in solver.held_out(cost):
        held.append(positions)
        decisions.append(decided)
        if sum(map(len, held)) >= _ENOUGH_TO_CALIBRATE:
            break
    if not held:
        return 1.0
    positions, scores = np.concatenate(held), _vote(np.concatenate(decisions))[1]
    weights = None if training.weights is None else training.weights[positions]
    return fit_sharpness(scores, training.targets[positions], weights)


def _choose_cost(solver: _Solver) -> float:
    """The C with the least error on left-out training subjects, whatever the features' scale."""
    training = solver.training
    some = training.rows[:: -(-len(training.rows) // _MOST_SAMPLES_FOR_VARIANCE)]
    matrix = solver.kernel.within(training.table, some, some)
    variance = float(matrix.diagonal().mean() - matrix.mean())
    spread = 1.0 if training.classes else float(training.targets.std()) or 1.0
    unit = spread / variance if variance > 1e-12 * abs(matrix.mean()) else 1.0
    errors: dict[float, float] = {}
    for relative in _RELATIVE_COSTS:
        cost = float(f"{relative * unit:.2g}")
        outcomes = list(solver.held_out(cost))
        if not outcomes:
            return float(f"{_UNTESTED_COST * unit:.2g}")
        positions, decisions = map(np.concatenate, zip(*outcomes, strict=True))
        misses = solver.targets_of(decisions) - training.targets[positions]
        weights = None if training.weights is None else training.weights[positions]
        errors[cost] = np.average(misses != 0 if training.classes else misses**2, weights=weights)
        # Larger costs are slower to fit, and past the best they only overfit more.
        if min([*errors.values()][-2:]) > min(errors.values()) and relative >= _UNTESTED_COST:
            break
    return min(errors, key=errors.__getitem__)
