"""A study in plain text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from painnet.core.ordering import natural_order
from painnet.corpora.corpus import Corpus, LeftOut, Signals, Table, modality_of, shares_of
from painnet.errors import listed

SCORE_TITLES = {
    "mean_recall": "Mean recall (%)",
    "relative_mse": "MSE against trivial",
    "accuracy": "Accuracy (%)",
    "balanced_accuracy": "Balanced accuracy (%)",
    "f1": "F1, macro (%)",
    "auroc": "AUROC",
    "average_precision": "Average precision",
    "brier": "Brier, by class",
    "mae": "MAE",
    "mse": "MSE",
    "pcc": "PCC",
    "icc": "ICC(3,1)",
}
_UNITS = {"signals": "windows", "audio": "clips", "video": "clips"}


def describe_corpus(corpus: Corpus) -> str:
    samples, shares = corpus.samples, shares_of(corpus)
    unit = _UNITS.get(modality_of(corpus), "samples")
    inputs = []
    if unit == "clips":
        inputs.append(f"Modality: {modality_of(corpus)}.")
    elif len(shares) > 1:
        inputs.append(f"Modalities: {listed(f'{m} ({len(s.rows):,})' for m, s in shares.items())}.")
    for source in (share.corpus.source for share in shares.values()):
        if isinstance(source, Signals):
            channels = (f"{c.name} ({c.kind}, {c.rate:g} Hz)" for c in source.channels)
            inputs.append(f"Channels: {listed(channels, 12)}.")
        elif isinstance(source, Table):
            inputs.append(f"Features: {len(source.names):,}.")
    counts = samples["label"].value_counts()
    labels = listed(
        f"{name} ({counts[name]:,})" for name in sorted(counts.index, key=natural_order)
    )
    people = f"{samples['subject'].nunique()} {'simulated ' * corpus.simulated}people"
    found = f"Found {len(samples):,} {unit} from {people}."
    return "\n".join([found, *inputs, f"Labels: {labels}.", *describe_left_out(corpus.left_out)])


def describe_left_out(left_out: Iterable[LeftOut]) -> list[str]:
    names = defaultdict(list)
    for item in left_out:
        names[item.unit, item.reason].append(item.name)
    return [
        f"Left out {len(group):,} {unit}{'s' * (len(group) > 1)}: {reason} ({listed(group, 2)})."
        for (unit, reason), group in names.items()
    ]


def describe_results(metrics: dict[str, Any]) -> str:
    task = "Classification" if metrics["classes"] else "Regression"
    return "\n".join(
        [
            "",
            *metrics["verdict"],
            *(f"Note: {caveat}" for caveat in metrics["caveats"]),
            f"\n{task} of {metrics['samples']:,} held-out samples, over {metrics['subjects']} "
            f"subject{'s' * (metrics['subjects'] > 1)}:\n",
            *aligned(score_rows(metrics)),
            "",
            *_describe_recalls(metrics["by_class"]),
            explain_scores(metrics),
            *_describe_choices(metrics["chosen"]),
        ]
    )


def score_rows(metrics: dict[str, Any]) -> list[list[str]]:
    rows = [["", "Mean", "SD", "95% interval", "People", "Pooled", "95% interval", "Trivial"]]
    for name, own in metrics["scores"].items():
        rows.append(
            [
                SCORE_TITLES[name],
                *(score_text(name, own[key]) for key in ("mean", "sd")),
                interval_text(name, own["interval"]),
                str(own["subjects"]),
                score_text(name, own["pooled"]),
                interval_text(name, own["pooled_interval"]),
                score_text(name, metrics["baseline"][name]["pooled"]),
            ]
        )
    return rows


def explain_scores(metrics: dict[str, Any]) -> str:
    guess = "the commonest class" if metrics["classes"] else "each fold's training mean"
    positive = f" The positive class is {metrics['positive']}." * bool(metrics["positive"])
    return (
        "A mean is over the people for whom that score is defined. Trivial is the pooled score of "
        f"predicting {guess}.{positive}"
    )


def _describe_recalls(by_class: dict[str, dict[str, Any]]) -> list[str]:
    recalls = [f"{name} {own['recall']:.1%}" for name, own in by_class.items() if own["subjects"]]
    return [f"Recall of each class: {listed(recalls, 12)}."] * bool(recalls)


def _describe_choices(chosen: list[dict[str, Any]]) -> list[str]:
    lines = []
    for key in [key for key in (chosen[0] if chosen else ()) if "." in key or ": " in key]:
        values = [fold.get(key) for fold in chosen]
        counts = Counter(f"{v:.3g}" if isinstance(v, float) else str(v) for v in values)
        common = listed((f"{value} in {count}" for value, count in counts.most_common()), 4)
        if len(counts) > 4 and all(isinstance(value, float) for value in values):
            low, middle, high = np.quantile(np.array(values), [0, 0.5, 1])
            common = f"{low:.3g} to {high:.3g}, with a median of {middle:.3g}"
        lines.append(f"Each fold chose its own {key}: {common}.")
    return lines


def describe_sweep(results: Sequence[tuple[str, dict[str, Any]]]) -> str:
    """One line for each study. Picking the best of them uses the held-out subjects."""
    rows = [["Settings", "Score", "Value", "95% interval", "Chance", ""]]
    merits = []
    for title, metrics in results:
        name, value, ends, chance = (
            metrics["headline"][key] for key in ("name", "value", "interval", "chance")
        )
        merits.append(
            -np.inf if value is None else (value - chance) * (1 if metrics["classes"] else -1)
        )
        figures = score_text(name, value), interval_text(name, ends), score_text(name, chance)
        rows.append([title, SCORE_TITLES[name], *figures, ""])
    rows[1 + merits.index(max(merits))][-1] = "best: optimistic"
    caveats = dict.fromkeys(caveat for _, metrics in results for caveat in metrics["caveats"])
    warning = "The best is picked on the held-out subjects, so its score overstates new people's."
    return "\n".join(["", *aligned(rows), "", warning, *(f"Note: {c}" for c in caveats)])


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True)]
        lines.append("   ".join([row[0] + gaps[0], *cells]).rstrip())
    return lines


def score_text(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    if "%" in SCORE_TITLES[name]:
        return f"{100 * value:.1f}"
    return f"{value:.4g}" if name in ("mae", "mse") else f"{value:.3f}"


def interval_text(name: str, ends: list[float] | None) -> str:
    return " to ".join(score_text(name, end) for end in ends) if ends else "-"
