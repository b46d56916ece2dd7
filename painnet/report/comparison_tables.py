"""A comparison as plain text, Markdown, LaTeX and CSV. Each carries the same notes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

import pandas as pd

from painnet.core.storage import write_atomically
from painnet.errors import PainnetError
from painnet.report.terminal import SCORE_TITLES, aligned, score_text
from painnet.runs.spreadsheets import write_csv

Rows = list[list[str]]

_IN_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break, it would open an argument
    "*": "{*}",
    "=": r"=\allowbreak{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
}


@dataclass(frozen=True)
class Comparison:
    """`print` shows it as the command does. Accuracies are shares, not percentages."""

    metric: str
    scores: pd.DataFrame  # a row for each method
    pairs: pd.DataFrame  # a row for each pair: `run` minus `against`
    by_subject: pd.DataFrame  # subjects by methods, each the mean over its seeds
    notes: list[str]  # what must be shown with the figures

    def __str__(self) -> str:
        return as_text(self)

    def _repr_markdown_(self) -> str:
        return as_markdown(self)

    def save(self, path: str | Path) -> None:
        """As Markdown (.md), LaTeX (.tex) or CSV (.csv), with the notes."""
        save(self, Path(path).expanduser())


def as_text(comparison: Comparison) -> str:
    tables = ["\n".join(aligned(rows)) for rows in _tables(comparison, _one_line)]
    notes = "\n".join(f"Note: {_one_line(note)}" for note in comparison.notes)
    return "\n\n".join(
        [_heading(comparison), *tables, "\n".join(_legend(comparison)), notes]
    ).strip()


def as_markdown(comparison: Comparison) -> str:
    blocks = [_heading(comparison)]
    for head, *body in _tables(comparison, _markdown):
        rule = [":--", *["--:"] * (len(head) - 1)]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body)))
    blocks.append(" ".join(_legend(comparison)))
    blocks += [f"Note: {_markdown(note)}" for note in comparison.notes]
    return "\n\n".join(blocks) + "\n"


def as_latex(comparison: Comparison) -> str:
    lines = [r"% Needs \usepackage{booktabs,tabularx}", r"\begin{table}", r"\footnotesize"]
    lines += [r"\setlength{\tabcolsep}{4pt}", rf"\caption{{{_latex(_heading(comparison))}}}"]
    for rows in _tables(comparison, str):
        head, *body = (" & ".join(map(_latex_cell, row)) + r" \\" for row in rows)
        columns = r">{\raggedright\arraybackslash}X" + "r" * (len(rows[0]) - 1)
        lines += [rf"\begin{{tabularx}}{{\linewidth}}{{{columns}}}", r"\toprule", head, r"\midrule"]
        lines += [*body, r"\bottomrule", r"\end{tabularx}\par\medskip"]
    lines += [r"\raggedright", *map(_latex, [*_legend(comparison), *comparison.notes])]
    return "\n".join([*lines, r"\end{table}", ""])


def as_frame(comparison: Comparison) -> pd.DataFrame:
    """Scores, then differences. Every row has the notes, so that none is sorted away from them."""
    parts = [comparison.scores.assign(row="score"), comparison.pairs.assign(row="difference")]
    table = pd.concat([part.astype(object) for part in parts if len(part)])
    table = table.assign(metric=comparison.metric, notes=" ".join(comparison.notes))
    first = [name for name in ("row", "metric", "run", "against") if name in table]
    return table[list(dict.fromkeys([*first, *table]))].reset_index(drop=True)


def save(comparison: Comparison, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix == ".csv":
        write_csv(path, as_frame(comparison))
    elif suffix in (".md", ".tex"):
        write_atomically(path, (as_markdown if suffix == ".md" else as_latex)(comparison))
    else:
        raise PainnetError(f"The format of {path} is unknown. End its name in .md, .tex or .csv.")


def _heading(comparison: Comparison) -> str:
    count = len(comparison.by_subject)
    return f"{SCORE_TITLES[comparison.metric]}, over {count} held-out subject{'s' * (count > 1)}"


def _tables(comparison: Comparison, escape: Callable[[str], str]) -> list[Rows]:
    metric, names = comparison.metric, comparison.scores["run"]
    marks = ascii_uppercase if len(names) <= 26 else [f"R{n + 1}" for n in range(len(names))]
    mark = dict(zip(names, marks, strict=False))
    seeded = bool(comparison.scores["seeds"].max() > 1)
    scores = [["Run", "Mean", "SD", "95% interval", *["Seeds", "Seed SD"] * seeded, ""]]
    for row in comparison.scores.to_dict("records"):
        scores.append(
            [
                f"{mark[row['run']]}: {escape(row['run'])}",
                _number(metric, row["mean"]),
                _number(metric, row["sd"]),
                _ends(metric, row["low"], row["high"]),
                *[str(row["seeds"]), _number(metric, row["seed_sd"])] * seeded,
                "best: optimistic" * row["optimistic"],
            ]
        )
    if comparison.pairs.empty:
        return [[row[:-1] for row in scores]]
    classifies = "shared_errors" in comparison.pairs
    overlap = "Shared errors" if classifies else "Error correlation"
    pairs = [["Pair", "Difference", "95% interval", "Better/worse", "p", "Holm p", overlap]]
    for row in comparison.pairs.to_dict("records"):
        pairs.append(
            [
                f"{mark[row['run']]} - {mark[row['against']]}",
                "+" * (row["difference"] > 0) + _number(metric, row["difference"]),
                _ends(metric, row["low"], row["high"]),
                f"{row['better']}/{row['worse']}",
                _p(row["p"]),
                _p(row["p_holm"]),
                _shared(row["shared_errors"], row["by_chance"])
                if classifies
                else _number("pcc", row["error_correlation"]),
            ]
        )
    return [scores, pairs]


def _legend(comparison: Comparison) -> list[str]:
    lines = []
    if comparison.scores["seeds"].max() > 1:
        lines.append(
            "A subject's score is their mean over seeds. Seed SD is that of the runs' means."
        )
    if len(comparison.pairs):
        lines.append(
            "Better/worse counts subjects. p is from a paired t test over them, corrected for "
            "the training data that folds share."
        )
    if "shared_errors" in comparison.pairs:
        lines.append(
            "Shared errors: of the samples that either gets wrong, those that both do (by chance)."
        )
    return lines


def _number(metric: str, value: float) -> str:
    return score_text(metric, None if pd.isna(value) else value)


def _ends(metric: str, low: float, high: float) -> str:
    return "-" if pd.isna(low) else f"{_number(metric, low)} to {_number(metric, high)}"


def _p(value: float) -> str:
    if pd.isna(value):
        return "-"
    return "<0.0001" if value < 1e-4 else f"{value:.4f}"


def _shared(observed: float, by_chance: float) -> str:
    return "-" if pd.isna(observed) else f"{observed:.0%} ({by_chance:.0%})"


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$!#@]|:(?=\S)|(?<=www)\.)", r"\\\1", _one_line(text))


def _latex(text: str) -> str:
    escaped = "".join(_IN_LATEX.get(character, character) for character in _one_line(text))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # or they would join into one character


def _latex_cell(text: str) -> str:
    return re.sub(r"(?<!\S)-(?=\d| [A-Z]\d*$)", "$-$", _latex(text))
