"""BioVid Heat Pain, parts A and B: a file of signals, and in part A a video, for each stimulus."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median_high
from typing import Literal

import numpy as np
import pandas as pd

from painnet.core.file_digests import file_digests
from painnet.corpora.channels import named_channels
from painnet.corpora.clips import read_clips
from painnet.corpora.corpus import Corpus, Recording, Signals, Trace
from painnet.corpora.locations import existing_folder, files_like, walk, wrong_layout
from painnet.corpora.public.inventory import Inventory
from painnet.errors import BadSample, PainnetError, listed
from painnet.formats.tables.numeric_files import read_numbers, require_rate
from painnet.formats.tables.sheet import folded, read_records

RATE = 512.0
CHANNELS = ("gsr", "ecg", "emg_trapezius")
FACIAL_CHANNELS = ("emg_corrugator", "emg_zygomaticus")  # part A has their columns, but no signal
CLASSES = {"BL1": "0", "PA1": "1", "PA2": "2", "PA3": "3", "PA4": "4"}

_FOLDERS = {"starting_point", "biosignals_filtered", "biosignals_raw", "video"}
_SAMPLE = r"[^/]+-(?:BL1|PA[1-4])-\d+"
_PERSON = re.compile(r".*_([wm])_(\d+)", re.IGNORECASE)
_PROBED_FILES = 9
_FIX = "Point it at the folder that holds starting_point and the signals or videos."


def read(
    root: str,
    part: Literal["A", "B"] | None = None,
    signals: Literal["filtered", "raw"] | None = None,
    modality: str = "signals",
    cache_dir: str | None = None,
    skip_bad: bool = False,
) -> Corpus:
    """Labels are 0 (no heat) to 4 (pain tolerance). Files are parsed when they are loaded."""
    folders = _folders_of_part(root, part)
    if modality == "video":
        choices, ending = ["video"], ".mp4"
    else:
        choices = [f"biosignals_{kind}" for kind in ([signals] if signals else ["filtered", "raw"])]
        ending = "_bio.csv"
    folder = next((folders[name] for name in choices if name in folders), None)
    pattern = f"({_SAMPLE}){re.escape(ending)}"
    files = files_like(folder, pattern, lambda match: match[1]) if folder else {}
    if folder is None or not files:
        wanted = " or ".join(f"{name}/<subject>/<subject>-BL1-081{ending}" for name in choices)
        raise wrong_layout(root, wanted, _FIX)

    inventory = Inventory(cache_dir, skip_bad)
    if "starting_point" in folders:
        files = _listed_files(folders["starting_point"], files, folder, ending, inventory)
    names = sorted(files)
    samples, paths = _samples(names), [files[name] for name in names]
    if modality == "video":
        whole = np.full(len(paths), np.nan)
        clips = read_clips("video", [Path(path) for path in paths], whole, whole, cache_dir)
        return Corpus(samples, clips, inventory.left_out)

    channels, length = _usual_contents(paths)
    for name in FACIAL_CHANNELS:
        if name not in channels:
            inventory.leave_out("column", name, "it holds no signal in this part of BioVid")
    columns = ("time", *channels)
    rows = np.arange(len(paths))[:, None]
    recordings = [
        Recording(row, f"{content}:{length}", _SignalFile(path, columns, length))
        for row, content, path in zip(rows, file_digests(paths, cache_dir), paths, strict=True)
    ]
    source = Signals(named_channels(dict.fromkeys(channels, RATE)), recordings)
    return Corpus(samples, source, inventory.left_out)


def modalities(root: str, part: str | None = None, **_: object) -> list[str]:
    """What this copy holds, since the videos are often left out."""
    folders = _folders_of_part(str(root), part)
    has_signals = any(name.startswith("biosignals") for name in folders)
    return ["signals"] * has_signals + ["video"] * ("video" in folders)


def _folders_of_part(root: str, part: str | None) -> dict[str, Path]:
    top = existing_folder(root, _FIX).absolute()
    while top.name.lower() in _FOLDERS:
        top = top.parent
    places = {}
    for folder, below, _ in walk(top):
        found = {name.lower(): Path(folder, name) for name in below if name.lower() in _FOLDERS}
        if found:
            places[folder] = found
            below.clear()
    fitting = [place for place in places if part is None or _part_of(place) == part]
    fitting = fitting or [place for place in places if _part_of(place) is None]
    if len(fitting) > 1:
        raise PainnetError(
            f"data.root={root} holds several parts: {listed(fitting)}. "
            "Set data.part=A or data.part=B, or point at one."
        )
    if places and not fitting:
        raise PainnetError(f"data.part={part}, but data.root holds only {listed(places)}.")
    return places[fitting[0]] if fitting else {}


def _part_of(folder: str) -> str | None:
    named = re.findall(r"(?<![a-z])part[ _-]?([a-e])(?![a-z])", folder.lower())
    return named[-1].upper() if named else None


def _listed_files(
    starting_point: Path, files: dict[str, str], folder: Path, ending: str, inventory: Inventory
) -> dict[str, str]:
    """The files that samples.csv lists. It must agree with their names."""
    index = files_like(starting_point, r"samples\.csv", lambda _: "index").get("index")
    if index is None:
        return files
    columns = ["sample_name", "subject_name", "class_id"]
    sheet = read_records(Path(index), columns)
    name, subject, label = (sheet.require(column, "Unpack it again.") for column in columns)
    cells = zip(sheet.text(name), sheet.text(subject), sheet.numbers(label).tolist(), strict=True)
    numbers = {level: float(number) for level, number in CLASSES.items()}
    kept, missing = {}, {}
    for row, (sample, person, number) in enumerate(cells):
        owner, level, _ = sample.rsplit("-", 2) if sample.count("-") > 1 else ("", "", "")
        if numbers.get(level.upper()) != number or owner.lower() != person.lower():
            raise sheet.fault(
                row,
                f"'{sample}' is not a sample of subject '{person}' in class {number:g}. "
                "Unpack the file again.",
            )
        if sample in kept:
            inventory.leave_out("sample", sample, "samples.csv lists it again")
        elif sample in files:
            kept[sample] = files[sample]
        else:
            missing[sample] = f"{folder} has no {sample}{ending}, which samples.csv lists."
    inventory.refuse("sample", missing)
    if not kept:
        raise PainnetError(f"{folder} has none of the files that {index} lists.")
    for sample in sorted(files.keys() - kept.keys()):
        inventory.leave_out("sample", sample, "samples.csv does not list it")
    return kept


def _samples(names: list[str]) -> pd.DataFrame:
    spellings: dict[str, str] = {}
    subjects, labels = [], []
    for name in names:
        person, level, _ = name.rsplit("-", 2)
        subjects.append(spellings.setdefault(person.lower(), person))
        labels.append(CLASSES[level.upper()])
    samples = pd.DataFrame({"sample": names, "subject": subjects, "label": labels})
    people = {name: match for name in spellings.values() if (match := _PERSON.fullmatch(name))}
    sexes = {name: "m" if match[1].lower() == "m" else "f" for name, match in people.items()}
    samples["sex"] = samples["subject"].map(sexes)
    samples["age"] = samples["subject"].map({name: int(m[2]) for name, m in people.items()})
    return samples


def _usual_contents(paths: list[str]) -> tuple[list[str], int]:
    """The channels that hold a signal, and the rows in a file, from files across the corpus."""
    tables = []
    for path in paths[:: 1 + len(paths) // _PROBED_FILES]:
        with suppress(BadSample):  # it is reported when it is loaded
            table = _without_empty_end(read_numbers(path))
            tables.append({folded(name): values for name, values in table.items()})
    tables = tables or [read_numbers(paths[0], ("time", *CHANNELS))]
    facial = [
        name
        for name in FACIAL_CHANNELS
        if any((abs(np.diff(table[name])) > 0).any() for table in tables if name in table)
    ]
    return [*CHANNELS, *facial], median_high(len(next(iter(t.values()))) for t in tables)


def _without_empty_end(table: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A spreadsheet may save rows of empty cells below the last moment."""
    if not math.isnan(next(iter(table.values()))[-1]):
        return table
    filled = np.flatnonzero(~np.isnan([*table.values()]).all(axis=0))
    return {name: values[: filled.max(initial=0) + 1] for name, values in table.items()}


@dataclass(slots=True)
class _SignalFile:
    """A loader. A `partial` is three objects, which the garbage collector feels at this number."""

    path: str
    columns: tuple[str, ...]
    usual_rows: int

    def __call__(self) -> dict[str, Trace]:
        channels = _without_empty_end(read_numbers(self.path, self.columns))
        clock = channels.pop("time")
        if abs(len(clock) - self.usual_rows) > 0.01 * self.usual_rows:
            raise BadSample(
                f"{self.path} has {len(clock):,} rows, but the other files have "
                f"{self.usual_rows:,}. Unpack it again."
            )
        require_rate(self.path, float(clock[-1] - clock[0]) / 1e6, len(clock), RATE)
        starts, stops = np.array([0]), np.array([min(len(clock), self.usual_rows)])
        return {name: Trace(values, RATE, starts, stops) for name, values in channels.items()}
