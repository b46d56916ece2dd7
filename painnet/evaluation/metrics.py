"""The headline, scores for each subject, their spread over subjects, and the pooled figures."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from painnet.evaluation.curves import Curves
from painnet.evaluation.held_out import HeldOut
from painnet.evaluation.intervals import Estimate, mean_over_people
from painnet.protocol.design import strata_of

Scores = dict[str, float | None]
Scorer = Callable[[np.ndarray], Scores]  # of some rows

LOWER_IS_BETTER = ("relative_mse", "mae", "mse", "brier")
_BOUNDS = {"pcc": (-1, 1), "icc": (-1, 1)} | dict.fromkeys(LOWER_IS_BETTER, (0, np.inf))
_OF_CLASSES = ("accuracy", "balanced_accuracy", "f1", "auroc", "average_precision", "brier")
_JACKKNIFE_GROUPS = 30


def bounds_of(metric: str) -> tuple[float, float]:
    return _BOUNDS.get(metric, (0, 1))


def score(held: HeldOut) -> dict[str, Any]:
    """The part of `metrics.json` that follows from the predictions."""
    headline, everything = held.headline, np.arange(len(held.table))
    model, baseline = _scorer(held), _trivial_scorer(held)
    by_subject = scores_by_subject(held)
    trivial = [baseline(rows) for rows in _rows_of_people(held)]
    scores = _summarise([*by_subject.values()], model(everything), headline.inflation)
    chances = baseline(everything)
    for metric, estimate in _jackknife(held, model).items():
        if (pooled := scores[metric]["pooled"]) is not None:
            # As for a mean, a few people who all agree are no proof.
            count, chance = estimate.subjects, chances[metric] or 0
            least = (
                (pooled - chance) ** 2
                / max(count * (count - 1), 1)
                * (metric not in ("mae", "mse"))
            )
            estimate = replace(
                estimate, value=pooled, variance=np.maximum(estimate.variance, least)
            )
            scores[metric]["pooled_interval"] = estimate.inflated(headline.inflation).ends(
                *bounds_of(metric)
            )
    return {
        "headline": headline.facts(),
        "positive": held.positive,
        "by_class": _by_class(held),
        "scores": scores,
        "baseline": _summarise(trivial, chances, headline.inflation),
        "by_subject": by_subject,
        "priors": held.priors,
    }


def scores_by_subject(held: HeldOut) -> dict[str, Scores]:
    model, own = _scorer(held), held.headline_by_subject()
    return {
        name: {held.headline.name: _or_none(own[name]), **model(rows)}
        for name, rows in zip(held.subjects, _rows_of_people(held), strict=True)
    }


def _rows_of_people(held: HeldOut) -> list[np.ndarray]:
    order = np.argsort(held.people, kind="stable")
    return np.split(order, np.cumsum(np.bincount(held.people))[:-1])


def _by_class(held: HeldOut) -> dict[str, dict[str, Any]]:
    classes, headline = held.task.classes or [], held.headline
    rows = {}
    for place, name in enumerate(classes):
        assert headline.samples is not None
        recall = mean_over_people(headline.scores[:, place])
        rows[name] = {
            "recall": _or_none(recall.value),
            "subjects": recall.subjects,
            "samples": int(headline.samples[:, place].sum()),
            "predicted": int(np.count_nonzero(held.predicted == place)),
        }
    return rows


def _scorer(held: HeldOut) -> Scorer:
    if held.task.classes:
        return _classification(held, held.predicted, held.probabilities, held.evidence)
    # Holding out high ratings lowers the training mean, which must not count as a correlation.
    truth, predicted = held.truth - held.trivial, held.predicted - held.trivial
    errors, agreement = _regression(held.truth, held.predicted), _regression(truth, predicted)

    def scores(rows: np.ndarray) -> Scores:
        if np.ptp(held.trivial[rows]) == 0 or np.ptp(held.truth[rows]) == 0:
            return errors(rows)
        return errors(rows) | {name: agreement(rows)[name] for name in ("pcc", "icc")}

    return scores


def _trivial_scorer(held: HeldOut) -> Scorer:
    """One class for all folds. Each fold's own commonest would be wrong just where tested."""
    if not held.task.classes:
        errors = _regression(held.truth, held.trivial)
        return lambda rows: errors(rows) | {"pcc": None, "icc": None}
    even = np.broadcast_to(1 / len(held.task.classes), held.probabilities.shape)
    commonest = np.full(len(held.truth), np.bincount(held.truth).argmax())
    return _classification(held, commonest, even, even)


def _classification(
    held: HeldOut, predicted: np.ndarray, probabilities: np.ndarray, evidence: np.ndarray
) -> Scorer:
    truth, classes = held.truth, probabilities.shape[1]
    stated = probabilities[np.arange(len(truth)), truth]
    # With two classes, the usual form counts one of the two equal terms.
    squares = ((probabilities**2).sum(axis=1) - 2 * stated + 1) / (1 + (classes == 2))

    def scores(rows: np.ndarray) -> Scores:
        own = truth[rows]
        right, actual, chosen = (
            np.bincount(labels, minlength=classes)
            for labels in (own[own == predicted[rows]], own, predicted[rows])
        )
        present, involved = np.flatnonzero(actual), np.flatnonzero(actual + chosen)
        result: Scores = dict.fromkeys(_OF_CLASSES)
        result["accuracy"] = float(right.sum() / len(rows))
        if len(present) < 2:
            return result
        curves = {c: Curves.of(own == c, evidence[rows, c]) for c in present.tolist()}
        precisions = [curves[c].average_precision for c in held.detected if c in curves]
        return result | {
            "balanced_accuracy": float(np.mean(right[present] / actual[present])),
            "f1": float(np.mean(2 * right[involved] / (actual + chosen)[involved])),
            "auroc": float(np.mean([curve.auroc for curve in curves.values()])),
            "average_precision": float(np.mean(precisions)) if precisions else None,
            "brier": float(np.mean(np.bincount(own, squares[rows])[present] / actual[present])),
        }

    return scores


def _regression(truth: np.ndarray, predicted: np.ndarray) -> Scorer:
    """With two raters, ICC(3,1) is the covariance over the mean variance."""

    def scores(rows: np.ndarray) -> Scores:
        errors = predicted[rows] - truth[rows]
        x, y = (own[rows] - own[rows[0]] for own in (truth, predicted))  # a constant becomes zero
        labels, covariance = x.var() or np.nan, np.mean((x - x.mean()) * (y - y.mean()))
        predictions = y.var() if y.var() > 1e-20 * labels else np.nan
        return {
            "mae": float(np.abs(errors).mean()),
            "mse": float(np.mean(errors**2)),
            "pcc": _or_none(np.clip(covariance / np.sqrt(labels * predictions), -1, 1)),
            "icc": _or_none(np.clip(2 * covariance / (labels + y.var()), -1, 1)),
        }

    return scores


def _jackknife(held: HeldOut, scorer: Scorer) -> dict[str, Estimate]:
    """The variance of each pooled score, from leaving out people, or groups of them, in turn."""
    count = min(len(held.subjects), _JACKKNIFE_GROUPS)
    if count < 2:
        return {}
    in_turn = np.argsort(np.argsort(strata_of(held.people, held.truth), kind="stable"))
    groups = in_turn[held.people] % count
    without = [scorer(np.flatnonzero(groups != group)) for group in range(count)]
    table = np.array([[*scores.values()] for scores in without], float)
    # The design fixes how many patients there are, so leaving one out is compared with its like.
    strata = strata_of(groups, held.truth)
    parts = [table[strata == stratum] for stratum in np.unique(strata)]
    parts = parts if min(map(len, parts)) > 1 else [table]
    variances = np.sum([(len(part) - 1) * part.var(axis=0) for part in parts], axis=0)
    freedom = min(count - len(parts), held.headline.estimate.freedom or 1)
    return {
        name: Estimate(0, variance, freedom, count)
        for name, variance in zip(without[0], variances, strict=True)
    }


def _summarise(by_subject: list[Scores], pooled: Scores, inflation: float) -> dict[str, Any]:
    summary = {}
    for metric, overall in pooled.items():
        values = np.array([scores[metric] for scores in by_subject], float)
        own = mean_over_people(values).inflated(inflation)
        summary[metric] = {
            "mean": _or_none(own.value),
            "sd": float(np.nanstd(values, ddof=1)) if own.subjects > 1 else None,
            "interval": own.ends(*bounds_of(metric)),
            "subjects": own.subjects,
            "pooled": overall,
            "pooled_interval": None,
        }
    return summary


def _or_none(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
