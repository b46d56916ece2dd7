"""The runs that go into a fusion, and whether averaging their predictions gives a true score."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from painnet.analysis.grouping import results_of
from painnet.core.caveats import CaveatKind
from painnet.corpora.selection import Selection
from painnet.digests import digest
from painnet.errors import PainnetError, listed
from painnet.report.record import Record
from painnet.runs.folder import Result, RunFolder
from painnet.runs.identity import CONTENT, SOURCE, differences

_WHICH_PART = {*Selection.model_fields, "_name_", "people"}  # they leave each name its meaning


@dataclass(frozen=True)
class FusedRun:
    path: Path
    identity: dict[str, Any]
    record: Record
    samples: pd.DataFrame  # all that it could use, tested or not

    @classmethod
    def of(cls, result: Result) -> "FusedRun":
        run = RunFolder(result.run_dir)
        if "fold" not in result.predictions:
            raise PainnetError(
                f"This result of {run.path} is its final model's, on other data. Only a study's "
                "held-out predictions can be fused."
            )
        if run.fused:
            raise PainnetError(
                f"{run.path} is itself fused. Name its runs, so that each has the same weight."
            )
        record = Record.of(run)
        if record.samples is None:
            raise PainnetError(f"{run.path} has lost its samples.csv. Restore it, or train again.")
        return cls(run.path, run.record()["identity"], record, record.samples)

    @property
    def method(self) -> str:
        """The same for runs that differ by seed alone."""
        return digest(
            sorted((k, str(v)) for k, v in self.identity.items() if k not in ("seed", SOURCE))
        )

    @property
    def mixes_subjects(self) -> bool:
        return CaveatKind.MIXED_SUBJECTS in self.record.metrics["caveat_kinds"].values()

    def set_aside(self) -> set[str]:
        """Samples of tested people that it picked by their label, to adapt to those people."""
        settings, tested, names = self.record.settings, self.record.predictions, set()
        if settings.get("adapt"):
            names |= set(self.samples["sample"][self.samples["subject"].isin(tested["subject"])])
        names |= set(self.record.metrics["baseline_samples"])
        return names - set(tested["sample"])


def members_of(
    runs: Sequence[Result | str | Path], output: Path, same_data: bool
) -> list[FusedRun]:
    """In an order that does not depend on how they were named."""
    results = results_of(runs, "fuse", passed_over=output)
    members = sorted(map(FusedRun.of, results), key=lambda m: (m.method, m.identity["seed"]))
    if len(members) < 2:
        raise PainnetError("Name at least two finished runs to fuse.")
    for before, member in pairwise(members):
        _check_pair(before, member)
    _check_names(members)
    if not same_data:
        _check_corpus(members)
    return members


def _check_pair(first: FusedRun, second: FusedRun) -> None:
    if not differences(first.identity, second.identity):
        how = "is named twice" if first.path.samefile(second.path) else f"repeats {first.path}"
        raise PainnetError(f"{second.path} {how}, and would get twice the weight. Name it once.")
    if first.record.classes != second.record.classes:
        one, other = (listed(m.record.classes) or "numbers" for m in (first, second))
        raise PainnetError(
            f"{first.path} predicts {one}, but {second.path} predicts {other}. "
            "Fuse runs with the same task and data.classes."
        )
    if first.mixes_subjects != second.mixes_subjects:
        mixed, clean = (first, second) if first.mixes_subjects else (second, first)
        raise PainnetError(
            f"{mixed.path} has the same people in training and test, but {clean.path} does not, "
            "so their average would measure neither. Train both with protocol=loso."
        )


def _check_names(members: list[FusedRun]) -> None:
    """One name must be one sample, and every run must share some."""
    named = pd.concat(
        [m.samples[["sample", "subject", "label"]].assign(run=str(m.path)) for m in members]
    )
    if not members[0].record.classes:  # a number may be saved with another last digit
        named["label"] = named["label"].astype(float).astype("float32")
    for column in ("subject", "label"):
        versions = named.drop_duplicates(["sample", column])
        disputed = versions["sample"][versions.duplicated("sample")].unique()
        if len(disputed):
            both = versions[versions["sample"] == disputed[0]].head(2)
            said = " and ".join(f"{row[column]} in {row['run']}" for _, row in both.iterrows())
            raise PainnetError(
                f"These runs disagree on the {column} of {len(disputed):,} samples "
                f"({disputed[0]}: {said}). Fuse runs of one corpus, with the same labels."
            )
    counts = pd.concat([m.record.predictions["sample"] for m in members]).value_counts()
    for member in members:
        if counts[member.record.predictions["sample"]].max() < 2:
            raise PainnetError(
                f"No other run tested any sample of {member.path}, so there is nothing to average. "
                "Samples are paired by name."
            )


def _check_corpus(members: list[FusedRun]) -> None:
    """Names and labels can coincide, as in two corpora that number their samples."""
    alike, rest = members[:1], members[1:]
    for known in alike:  # it grows, since two runs may be linked through a third
        alike += [member for member in rest if _same_corpus(known, member)]
        rest = [member for member in rest if not _same_corpus(known, member)]
    if rest:
        raise PainnetError(
            f"{members[0].path} and {rest[0].path} read different data, whose sample names may "
            "only coincide. If each name is the same event in both, add same_data=true."
        )


def _same_corpus(first: FusedRun, second: FusedRun) -> bool:
    if first.identity[CONTENT] == second.identity[CONTENT]:
        return True
    one, other = first.record.settings, second.record.settings
    if _reading(one) == _reading(other):  # asked for the same, they found something else
        return False
    keys = {*one["data"], *other["data"]} - _WHICH_PART
    return all(one["data"].get(key) == other["data"].get(key) for key in keys)


def _reading(settings: dict[str, Any]) -> list[object]:
    """All that decides which of a corpus's recordings a study reads."""
    features = settings["features"]
    sets = [own.get("modality") for own in (features.get("sets") or {}).values()]
    whole_people = [settings.get(key) for key in ("subject_zscore", "baseline")]
    return [settings["data"], features.get("modality"), sets, whole_people, settings["task"]]
