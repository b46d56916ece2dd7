"""Windows of PainMonit's whole recordings, found from the heater or from the pain labels."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import multimode

import numpy as np

from painnet.core.storage import Arrays
from painnet.corpora.corpus import RECORDING, Trace
from painnet.corpora.locations import files_like
from painnet.corpora.public.inventory import Inspected, Inventory
from painnet.digests import digest
from painnet.errors import BadSample
from painnet.formats.tables.numeric_files import read_numbers, require_rate

RATE = 250.0
RESTING_CELSIUS = 32
HEAT_WINDOW = 2500  # values: 10 s
BASELINE_LEAD = 3750  # values: a baseline starts 15 s before a stimulus
BASELINES = 8
TEMPERATURES = 5
CLINICAL_WINDOW = 1000  # values: 4 s

_RUN_UP = "_runUp"


def experimental_files(top: Path) -> dict[str, str]:
    return files_like(top, r"(S_\d+)-synchroni[sz]ed-data\.csv", lambda match: match[1].upper())


def clinical_files(top: Path) -> dict[str, str]:
    return files_like(
        top, rf"(P\d+_\d+)({_RUN_UP})?\.csv", lambda m: m[1].upper() + _RUN_UP * bool(m[2])
    )


def add_experimental(
    inventory: Inventory, files: dict[str, str], channels: Sequence[str], target: str
) -> None:
    people = inventory.inspect("subject", {name: [files[name]] for name in sorted(files)}, _stimuli)
    levels = {name: np.unique(found.facts["celsius"]) for name, found in people.items()}
    usual = min(TEMPERATURES, max(multimode(map(len, levels.values())), default=0))
    for subject, found in people.items():
        facts = found.facts
        # Temperatures are set for each person, so a class is a rank, and needs them all.
        if target == "heater" and len(levels[subject]) != usual:
            reason = f"their stimuli do not have {usual} temperatures, so the classes are unknown"
            inventory.leave_out("subject", subject, reason)
            continue
        for number in facts["broken"]:
            reason = "the heater did not hold its temperature for 10 s"
            inventory.leave_out("trial", f"{subject}-heat-{number:02d}", reason)
        if target == "heater":
            classes = 1 + np.searchsorted(levels[subject], facts["celsius"])
        else:
            classes = _quarters(facts["ratings"])
        names = [f"{subject}-baseline-{n:02d}" for n in range(1, len(facts["baselines"]) + 1)]
        names += [f"{subject}-heat-{number:02d}" for number in facts["numbers"]]
        labels = [0] * len(facts["baselines"]) + classes.tolist()
        samples = [
            {"sample": name, "subject": subject, "label": str(label)}
            for name, label in zip(names, labels, strict=True)
        ]
        starts = np.concatenate([facts["baselines"], facts["onsets"]])
        _add(inventory, samples, found, channels, starts, HEAT_WINDOW)


def add_clinical(inventory: Inventory, files: dict[str, str], channels: Sequence[str]) -> None:
    groups = {name: [files[name]] for name in sorted(files)}
    runs = inventory.inspect("run", {n: g for n, g in groups.items() if _RUN_UP not in n}, _ratings)
    runs |= inventory.inspect("run", {n: g for n, g in groups.items() if _RUN_UP in n}, _rest)
    for run, found in sorted(runs.items()):
        subject, visit = run.split("_")[:2]
        samples, starts = [], []
        for index, label in enumerate(found.facts["labels"].tolist()):
            name = f"{run}-{index:04d}"
            if label < 0:
                inventory.leave_out("sample", name, "it has no pain label")
            elif label == 0 and run + _RUN_UP in files:
                inventory.leave_out("sample", name, "class 0 is taken from the rest before therapy")
            else:
                samples.append(
                    {"sample": name, "subject": subject, "label": str(label), "visit": visit}
                )
                starts.append(index * CLINICAL_WINDOW)
        _add(inventory, samples, found, channels, np.array(starts), CLINICAL_WINDOW)


def _timed_columns(path: str, names: Sequence[str]) -> dict[str, np.ndarray]:
    columns = read_numbers(path, ("Seconds", *names))
    clock = columns["Seconds"]
    timed = np.flatnonzero(~np.isnan(clock))
    if not len(timed):
        raise BadSample(f"{path}: 'Seconds' is empty. Unpack the file again.")
    require_rate(path, clock[timed[-1]] - clock[timed[0]], int(timed[-1] - timed[0] + 1), RATE)
    return columns


def _stimuli(paths: list[str]) -> Arrays:
    columns = _timed_columns(paths[0], ("Heater_cleaned", "COVAS"))
    heater = columns["Heater_cleaned"]
    known = np.flatnonzero(~np.isnan(heater))
    resting = heater[known] == RESTING_CELSIUS
    onsets = known[1:][resting[:-1] & ~resting[1:]]

    def holds(start: int, celsius: float) -> bool:
        window = heater[max(start, 0) : max(start + HEAT_WINDOW, 0)]
        return len(window) == HEAT_WINDOW and bool((window == celsius).all())

    whole = np.array([holds(onset, heater[onset]) for onset in onsets], bool)
    if not whole.any():
        raise BadSample(
            f"{paths[0]}: 'Heater_cleaned' never leaves {RESTING_CELSIUS} for a steady 10 s. "
            "Unpack the file again."
        )
    baselines = [start for start in onsets - BASELINE_LEAD if holds(start, RESTING_CELSIUS)]
    numbers, onsets = 1 + np.arange(len(onsets)), onsets[whole]
    return {
        "onsets": onsets,
        "numbers": numbers[whole],
        "broken": numbers[~whole],
        "celsius": heater[onsets],
        "ratings": np.nansum(columns["COVAS"][onsets[:, None] + np.arange(HEAT_WINDOW)], axis=1),
        "baselines": np.array(baselines[:BASELINES], np.int64),
    }


def _quarters(ratings: np.ndarray) -> np.ndarray:
    """0 for no rating; else 1 to 4, by quarters of the person's highest."""
    shares = ratings / (ratings.max() or 1)
    return np.where(shares > 0, np.minimum(4, 1 + np.floor(4 * shares)), 0).astype(int)


def _ratings(paths: list[str]) -> Arrays:
    """The highest label in each window, or -1."""
    labels = np.nan_to_num(_timed_columns(paths[0], ("Pain labels",))["Pain labels"], nan=-1)
    if (odd := ~np.isin(labels, (-1, 0, 1, 2))).any():
        row = int(odd.argmax())
        raise BadSample(
            f"{paths[0]}, row {row + 1}: 'Pain labels' is {labels[row]:g}, not 0, 1 or 2. "
            "Unpack the file again."
        )
    windows = labels[: len(labels) - len(labels) % CLINICAL_WINDOW].reshape(-1, CLINICAL_WINDOW)
    return {"labels": windows.max(axis=1).astype(np.int64)}


def _rest(paths: list[str]) -> Arrays:
    rows = len(_timed_columns(paths[0], ())["Seconds"])
    return {"labels": np.zeros(rows // CLINICAL_WINDOW, np.int64)}


def _add(
    inventory: Inventory,
    samples: list[dict[str, str]],
    found: Inspected,
    channels: Sequence[str],
    starts: np.ndarray,
    length: int,
) -> None:
    load = partial(_traces, found.paths[0], channels, starts, starts + length)
    bounds = zip((starts / RATE).tolist(), ((starts + length) / RATE).tolist(), strict=True)
    timed = [
        {**sample, RECORDING: Path(found.paths[0]).name, "start": start, "end": end}
        for sample, (start, end) in zip(samples, bounds, strict=True)
    ]
    inventory.add(timed, digest(found.digest, starts, length), load, found.paths)


def _traces(
    path: str, channels: Sequence[str], starts: np.ndarray, stops: np.ndarray
) -> dict[str, Trace]:
    columns = read_numbers(path, channels)
    return {name: Trace(values, RATE, starts, stops) for name, values in columns.items()}
