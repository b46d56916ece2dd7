"""What a study's result means, in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

from painnet.core.caveats import Caveat, CaveatKind
from painnet.errors import listed

_FEW_PEOPLE = 10
_FEWEST_PERMUTATIONS = 19  # with fewer, p cannot reach 0.05


def with_verdict(metrics: dict[str, Any], **findings: Any) -> dict[str, Any]:
    """The metrics with further findings, and the verdict that follows from all of them."""
    metrics = metrics | findings
    caveats = list(dict.fromkeys([*_of_drift(metrics), *metrics["caveats"]]))
    kinds = {str(own): own.kind.value for own in caveats if isinstance(own, Caveat)}
    metrics["caveat_kinds"] = metrics.get("caveat_kinds", {}) | kinds
    verdict = [_of_headline(metrics), *_of_permutations(metrics), *_of_classes(metrics)]
    if metrics["controls"] and not any(map(_drifts, metrics["controls"])):
        scores = "; ".join(f"{_percent(own)} in {own['within']}" for own in metrics["controls"])
        verdict.append(
            "The label goes with the order of recording, but the method tells early samples from "
            f"late ones no better than chance: {scores}."
        )
    return metrics | {"caveats": [*map(str, caveats)], "verdict": verdict}


def is_beyond_chance(metrics: Mapping[str, Any]) -> bool | None:
    """By the exact test where there is one. None if the people are too few to tell."""
    headline, test = metrics["headline"], metrics["permutations"]
    sign = 1 if metrics["classes"] else -1
    if headline["value"] is None:
        return None
    if test and test["count"] >= _FEWEST_PERMUTATIONS:
        return bool(test["p"] <= 0.05 and sign * (headline["value"] - headline["chance"]) > 0)
    if headline["interval"] is None:
        return None
    return all(sign * (end - headline["chance"]) > 0 for end in headline["interval"])


def _of_headline(metrics: Mapping[str, Any]) -> str:
    headline, beyond = metrics["headline"], is_beyond_chance(metrics)
    opening = {True: "Beyond chance", False: "Not beyond chance", None: "Too few people to judge"}[
        beyond
    ]
    if beyond and any(map(_drifts, metrics["controls"])):
        opening += ", but drift could explain it"
    people = _people(headline["subjects"])
    if headline["value"] is None:
        return f"{opening}: every tested rating equals the training mean."
    if metrics["classes"]:
        return (
            f"{opening}. The mean recall of the classes is {_percent(headline)} in {people}, "
            f"where guessing gets {100 * headline['chance']:.3g}%."
        )
    ends = (
        " (95% interval {:.2f} to {:.2f})".format(*headline["interval"])
        if headline["interval"]
        else ""
    )
    return (
        f"{opening}. The squared error is {headline['value']:.2f}{ends} times that of always "
        f"predicting the training mean, in {people}."
    )


def _of_permutations(metrics: Mapping[str, Any]) -> Iterator[str]:
    if test := metrics["permutations"]:
        yield (
            f"With the labels of {test['trials']:,} trials or people shuffled, {test['as_good']:,} "
            f"of {test['count']:,} studies did as well: p = {test['p']:.2g}."
        )


def _of_classes(metrics: Mapping[str, Any]) -> Iterator[str]:
    classes = metrics["by_class"]
    if never := [name for name, own in classes.items() if not own["predicted"]]:
        yield f"{_named(never)} never predicted."
    missed = [name for name, own in classes.items() if own["predicted"] and own["recall"] == 0]
    if missed:
        yield f"{_named(missed)} never predicted rightly."
    if untested := [name for name, own in classes.items() if not own["samples"]]:
        yield f"{_named(untested)} in no held-out person, and so not scored."
    few = [
        f"{_people(own['subjects'])} for class {name}"
        for name, own in classes.items()
        if 0 < own["subjects"] < min(_FEW_PEOPLE, metrics["subjects"])
    ]
    if few:
        yield f"The score rests on {listed(few)}."
    lone = [name for name, own in classes.items() if own["subjects"] == 1]
    if lone and metrics["folds"] > 1 and metrics["subjects"] > 1:
        yield f"{_named(lone)} in one person only, whose model had nobody else to learn it from."


def _drifts(control: Mapping[str, Any]) -> bool:
    return bool(control["interval"] and control["interval"][0] > control["chance"])


def _of_drift(metrics: Mapping[str, Any]) -> Iterator[str]:
    if not (drifting := [*filter(_drifts, metrics["controls"])]):
        return
    control, headline = max(drifting, key=lambda own: own["value"]), metrics["headline"]
    lead = (
        (headline["value"] - headline["chance"]) / (1 - headline["chance"])
        if metrics["classes"]
        else 0
    )
    extent = "this result" if 2 * control["value"] - 1 >= lead / 2 else "part of this result"
    yield (
        Caveat.of(
            CaveatKind.DRIFT,
            f"Drift can explain {extent}. The label goes with the order of recording, and within "
            f"{control['within']} alone, the same method tells early samples from late ones with a "
            f"mean recall of {_percent(control)}.",
        )
    )


def _percent(figure: Mapping[str, Any]) -> str:
    ends = [100 * end for end in figure["interval"] or ()]
    interval = " (95% interval {:.1f} to {:.1f})".format(*ends) if ends else ""
    return f"{figure['value']:.1%}{interval}"


def _people(count: int) -> str:
    return f"{count:,} people" if count > 1 else "1 person"


def _named(classes: list[str]) -> str:
    return f"Class {classes[0]} is" if len(classes) == 1 else f"The classes {listed(classes)} are"
