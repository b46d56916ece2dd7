"""Comparing finished runs, subject by subject."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from painnet.analysis.grouping import Method, methods_of
from painnet.analysis.matching import match
from painnet.core.ordering import natural_order
from painnet.errors import PainnetError, listed
from painnet.evaluation.headline import Headline
from painnet.evaluation.held_out import HeldOut
from painnet.evaluation.intervals import Estimate, holm, mean_over_people
from painnet.evaluation.metrics import LOWER_IS_BETTER, bounds_of, scores_by_subject
from painnet.report.comparison_tables import Comparison
from painnet.runs.folder import Result

MOST_PAIRS = 1000
_PAIR_COLUMNS = ["run", "against", "subjects", "difference", "sd", "low", "high", "better"]
_PAIR_COLUMNS += ["worse", "p", "p_holm"]


def compare(
    *runs: Result | str | Path,
    metric: str | None = None,
    common: bool = False,
    against_first: bool = False,
    names: Sequence[str] | None = None,
) -> Comparison:
    """Compare results, run folders, or folders of runs: `compare(svm, "runs/mlp")`.

    `metric` is one of the runs' scores; left out, their headline. `common` allows runs with
    different samples, and compares those that they share. `against_first` tests each method against
    the first alone. `names` replace the generated ones, one for each row.
    """
    methods = methods_of(runs)
    _rename(methods, names)
    pairs = [(a, b) for a, b in combinations(methods, 2) if a is methods[0] or not against_first]
    if len(pairs) > MOST_PAIRS:
        raise PainnetError(
            f"{len(methods)} methods make {len(pairs):,} pairs, and the limit is {MOST_PAIRS:,}. "
            "Name fewer runs, or add --against-first."
        )
    samples, notes = match(methods, common)
    metric = _checked_metric(metric, methods[0].results[0])
    scored = {method.name: _Scored.of(method, samples, metric) for method in methods}
    by_subject = pd.DataFrame({name: own.by_subject for name, own in scored.items()})
    by_subject = by_subject.loc[sorted(by_subject.index, key=natural_order)].rename_axis("subject")
    if by_subject.isna().all().any():
        raise PainnetError(f"{metric} is undefined for every subject of a run. Choose another.")
    if gaps := int(by_subject.isna().any(axis=1).sum()):
        notes.append(f"{metric} is undefined for {gaps} of the subjects, who are left out there.")
    scores = _scores(scored, metric)
    if len(methods) > 1:
        notes.append("The best is picked on the held-out subjects, so its score is optimistic.")
    table = _pairs(pairs, scored, samples, metric)
    return Comparison(metric, scores, table, by_subject, [*_caveats(methods), *notes])


def _rename(methods: list[Method], names: Sequence[str] | None) -> None:
    if names is None:
        return
    if isinstance(names, str) or not len(set(names)) == len(names) == len(methods):
        raise PainnetError(
            f"Give {len(methods)} different names, one for each of: "
            f"{listed((method.name for method in methods), 20)}."
        )
    for method, name in zip(methods, names, strict=True):
        method.name = name


def _checked_metric(metric: str | None, result: Result) -> str:
    known = [result.metrics["headline"]["name"], *result.metrics["scores"]]
    if metric is not None and metric not in known:
        raise PainnetError(f"These runs have no metric {metric}. Choose from: {listed(known)}.")
    return metric or known[0]


@dataclass(frozen=True)
class _Scored:
    """A method on the compared samples. Each figure is a mean over its seeds."""

    by_subject: pd.Series
    parts: pd.DataFrame  # subjects by classes for the mean recall, else one column
    by_seed: list[float]
    interval: list[float] | None
    inflation: float

    @classmethod
    def of(cls, method: Method, samples: pd.Index, metric: str) -> "_Scored":
        seeds = [HeldOut.of(result.predictions, result.metrics) for result in method.results]
        seeds = [held.only(held.table["sample"].isin(samples)) for held in seeds]
        seeds = [held for held in seeds if len(held.table)]
        recalls = [_frame(held, held.headline.scores) for held in seeds]
        sizes = [_frame(held, held.headline.samples) for held in seeds if held.task.classes]
        counts = _mean(sizes).to_numpy() if sizes else None
        headline = Headline(_mean(recalls).to_numpy(), counts, seeds[0].headline.retrained)
        if metric == headline.name:
            own, parts = [held.headline_by_subject() for held in seeds], recalls
            interval = headline.interval
        else:
            own = [
                pd.Series({n: s[metric] for n, s in scores_by_subject(held).items()}, dtype=float)
                for held in seeds
            ]
            parts = [scores.to_frame() for scores in own]
            estimate = mean_over_people(_mean(parts).to_numpy()).inflated(headline.inflation)
            interval = estimate.ends(*bounds_of(metric))
        by_seed = [mean_over_people(part.to_numpy()).value for part in parts]
        return cls(_mean(own), _mean(parts), by_seed, interval, headline.inflation)


def _frame(held: HeldOut, values: np.ndarray | None) -> pd.DataFrame:
    return pd.DataFrame(values, held.subjects, held.task.classes)


def _mean(seeds: list[Any]) -> Any:
    return pd.concat(seeds).groupby(level=0).mean()


def _figures(estimate: Estimate, values: pd.Series, ends: list[float] | None) -> dict[str, float]:
    low, high = ends or (np.nan, np.nan)
    spread = {"sd": values.std(), "low": low, "high": high}
    return {"subjects": estimate.subjects, "mean": estimate.value, **spread}


def _scores(scored: dict[str, _Scored], metric: str) -> pd.DataFrame:
    scores = pd.DataFrame(
        {"run": name}
        | _figures(mean_over_people(own.parts.to_numpy()), own.by_subject, own.interval)
        | {"seeds": len(own.by_seed), "seed_sd": pd.Series(own.by_seed).std()}
        for name, own in scored.items()
    )
    best = scores["mean"].min() if metric in LOWER_IS_BETTER else scores["mean"].max()
    return scores.assign(optimistic=(scores["mean"] == best) & (len(scores) > 1))


def _difference(one: Any, other: Any) -> Any:
    """Means over seeds that are equal can differ in their last digit."""
    differences = one - other
    return differences.mask(differences.abs() <= 1e-12 * np.nanmax(one.abs()), 0)


def _pairs(
    pairs: list[tuple[Method, Method]], scored: dict[str, _Scored], samples: pd.Index, metric: str
) -> pd.DataFrame:
    involved = {method.name: method for pair in pairs for method in pair}
    errors = {name: _errors(method, samples) for name, method in involved.items()}
    rows = []
    for against, run in pairs:
        one, other = scored[run.name], scored[against.name]
        differences = _difference(one.by_subject, other.by_subject).dropna()
        gains = -differences if metric in LOWER_IS_BETTER else differences
        estimate = mean_over_people(_difference(one.parts, other.parts).to_numpy(), chance=0)
        estimate = estimate.inflated(max(one.inflation, other.inflation))
        summary = _figures(estimate, differences, estimate.ends())
        overlap = _shared_errors if run.results[0].metrics["classes"] else _error_correlation
        rows.append(
            {"run": run.name, "against": against.name, "difference": summary.pop("mean")}
            | summary
            | {"better": int((gains > 0).sum()), "worse": int((gains < 0).sum())}
            | {"p": estimate.p()}
            | overlap(errors[run.name], errors[against.name])
        )
    table = pd.DataFrame(rows)
    table = table.reindex(columns=list(dict.fromkeys([*_PAIR_COLUMNS, *table])))
    return table.assign(p_holm=holm(table["p"].to_numpy(float)))


def _errors(method: Method, samples: pd.Index) -> pd.DataFrame:
    """Samples by seeds: whether the class is wrong, or by how much the number is."""
    columns = []
    for result in method.results:
        own = result.predictions.set_index("sample")
        truth, predicted = own["label"], own["prediction"]
        errors = predicted != truth if result.metrics["classes"] else predicted - truth
        columns.append(errors.astype(float).reindex(samples))
    return pd.concat(columns, axis=1, ignore_index=True)


def _shared_errors(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, float]:
    """Of the samples that either gets wrong, the share that both do, over all pairs of seeds."""
    one, other = first.mean(axis=1), second.mean(axis=1)
    total = one.mean() + other.mean()
    both = {"shared_errors": (one * other).mean(), "by_chance": one.mean() * other.mean()}
    return {name: float(v / (total - v)) if total else np.nan for name, v in both.items()}


def _error_correlation(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, float]:
    between = pd.concat([first, second], axis=1).corr().iloc[: first.shape[1], first.shape[1] :]
    return {"error_correlation": float(between.mean().mean())}


def _caveats(methods: list[Method]) -> Iterator[str]:
    holders: dict[str, dict[str, None]] = {}
    for method in methods:
        for result in method.results:
            for caveat in result.metrics["caveats"]:
                holders.setdefault(caveat, {})[method.name] = None
    for caveat, names in holders.items():
        yield caveat if len(names) == len(methods) else f"{'; '.join(names)}: {caveat}"
