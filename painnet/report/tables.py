"""The report's tables, as rows of text. The first row holds the headings."""

from collections import Counter, defaultdict

from painnet.config.overrides import dotted
from painnet.config.settings import Machine
from painnet.errors import listed
from painnet.report.breakdowns import Group
from painnet.report.diagnostics import Diagnostics
from painnet.report.methods import searched_keys, shown
from painnet.report.record import Record
from painnet.report.terminal import SCORE_TITLES, interval_text, score_text

Rows = list[list[str]]
_MOST_NAMES = 12


def main_result(record: Record) -> dict[str, str]:
    name, value, ends, chance = (
        record.metrics["headline"][key] for key in ("name", "value", "interval", "chance")
    )
    unit = "%" * bool(record.classes)
    return {
        "title": "Mean recall of the classes"
        if record.classes
        else "Squared error, against trivial",
        "value": score_text(name, value) + unit,
        "interval": interval_text(name, ends) + unit if ends else "",
        "chance": score_text(name, chance) + unit,
    }


def subjects(record: Record) -> Rows:
    names = [record.metrics["headline"]["name"], *record.metrics["scores"]]
    sizes = record.predictions["subject"].value_counts()
    return [["Subject", "Samples", *(SCORE_TITLES[name] for name in names)]] + [
        [subject, f"{sizes.get(subject, 0):,}", *(score_text(name, own[name]) for name in names)]
        for subject, own in record.metrics["by_subject"].items()
    ]


def classes(record: Record, found: Diagnostics) -> Rows:
    rows = [["Class", "People", "Samples", "Recall (%)", "Precision (%)", "AUROC"]]
    totals = zip(found.confusion.sum(axis=1), found.confusion.sum(axis=0), strict=True)
    for name, right, both in zip(record.classes, found.confusion.diagonal(), totals, strict=True):
        shares = [score_text("accuracy", right / total if total else None) for total in both]
        people = str(record.metrics["by_class"][name]["subjects"])
        area = found.curves[name].auroc if name in found.curves else None
        rows.append([name, people, f"{both[0]:,}", *shares, score_text("auroc", area)])
    return rows


def breakdowns(record: Record, columns: dict[str, list[Group]]) -> Rows:
    metric = record.metrics["headline"]["name"]
    return [["Group", "Subjects", "Samples", SCORE_TITLES[metric], "95% interval"]] + [
        [
            f"{column}: {group.name}",
            str(len(group.scores)),
            f"{group.samples:,}",
            score_text(metric, group.value),
            interval_text(metric, group.interval),
        ]
        for column, groups in columns.items()
        for group in groups
    ]


def choices(record: Record) -> Rows:
    rows = [["Setting", "Values, and how many folds chose each"]]
    for key in _chosen_keys(record):
        counts = Counter(_chosen(fold.get(key)) for fold in record.metrics["chosen"])
        rows.append([key, listed(f"{value} in {count}" for value, count in counts.most_common())])
    return rows


def choices_by_fold(record: Record) -> Rows:
    keys = _chosen_keys(record)
    held_out = record.predictions.groupby("fold")["subject"].unique()
    return [["Fold", "Held out", *keys]] + [
        [
            str(fold["fold"]),
            listed(held_out.get(fold["fold"], []), 3),
            *(_chosen(fold.get(key)) for key in keys),
        ]
        for fold in record.metrics["chosen"]
    ]


def left_out(record: Record) -> Rows:
    names = defaultdict(list)
    for item in record.metrics["left_out"]:
        names[item["unit"], record.without_paths(item["reason"])].append(item["name"])
    rows = [["What", "Why", "Which"]]
    for (unit, reason), group in names.items():
        which = listed(
            group if unit == "subject" else map(record.without_paths, group), _MOST_NAMES
        )
        rows.append([f"{len(group):,} {unit}{'s' * (len(group) > 1)}", reason, which])
    return rows


def settings(record: Record) -> Rows:
    """Those that decide the result, and the libraries' versions."""
    searched = searched_keys(record)
    values = dotted({k: v for k, v in record.settings.items() if k not in Machine.model_fields})
    return [
        ["Setting", "Value"],
        *(
            [key, "searched" if key in searched else shown(value)]
            for key, value in values.items()
            if not key.endswith((".root", ".token")) and not key.startswith("removed")
        ),
        *([f"{name} version", version] for name, version in record.libraries.items()),
    ]


def _chosen_keys(record: Record) -> list[str]:
    """A search's inner score is optimistic and no result, so it is not shown."""
    keys = dict.fromkeys(key for fold in record.metrics["chosen"] for key in fold)
    return [key for key in keys if key != "fold" and not key.startswith("inner")]


def _chosen(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else shown(value)
