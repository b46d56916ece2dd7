"""What the manual's placeholders stand for: tiny corpora of simulated noise, and finished runs."""

import shutil
from itertools import product
from pathlib import Path

import corpus_trees
import lab_files
import numpy as np
import pandas as pd
import soundfile
from corpus_trees import noise, save
from face_files import landmarks_of, moved, portrait, write_sequence
from PIL import Image

import painnet
from painnet.features.face.warping import Pose

RATE = 256
PEOPLE = range(1, 5)


def write_page_files(folder: Path) -> None:
    """The files that a page may take for granted in the folder where it is followed."""
    random = np.random.default_rng(0)
    write_manifest(folder / "DIR")
    shutil.copytree(folder / "DIR", folder / "NEW_PLACE")
    write_manifest(folder / "OTHER_LAB", seed=1)
    write_table(folder / "features.csv")
    write_recording(folder / "night.csv", random)
    for name in ("a", "b", "moan"):
        write_sound(folder / f"{name}.wav", random)
    (folder / "arrays").mkdir()
    for person in PEOPLE:
        write_recording(folder / f"my study/P0{person}.csv", random)
        windows = random.normal(size=(8, 160)) * np.tile([1, 5], 4)[:, None]
        np.save(folder / f"arrays/{person}.npy", windows.ravel())
    studies = {
        "RUN": ["data=manifest", f"data.root={folder / 'DIR'}"],
        "VOICE_RUN": ["features=audio", "data.people=3", "data.events=2"],
    }
    for name, study in studies.items():
        painnet.train(*study, "model=ridge", f"run_dir={folder / name}", "workers=1", quiet=True)


def write_recording(path, random):
    rows = 26 * RATE
    save(path, {"time": np.arange(rows) / RATE} | noise(random, ["eda", "ecg"], rows))


def write_sound(path, random):
    soundfile.write(path, random.normal(0, 0.1, 64_000), 16_000)


def write_manifest(root, seed=0):
    random = np.random.default_rng([1, seed])
    for person in PEOPLE:
        write_recording(root / f"{person}.csv", random)
    rows = [
        (f"L{seed}P{person}", ["rest", "pain"][n % 2], f"{person}.csv", 6 * n, 6 * n + 5)
        for person, n in product(PEOPLE, range(4))
    ]
    columns = ["subject", "label", "signals", "start", "end"]
    save(root / "samples.csv", pd.DataFrame(rows, columns=columns))


def write_media_manifest(root):
    random, rows = np.random.default_rng(2), []
    root.mkdir()
    for person, label in product(PEOPLE[:3], ["rest", "pain"]):
        name = f"{person}-{label}"
        write_sound(root / f"{name}.wav", random)
        picture = moved(portrait(), complex(*random.normal(0, 3, 2)))
        Image.fromarray(picture).save(root / f"{name}.png")
        rows.append((person, label, f"{name}.wav", f"{name}.png"))
    save(root / "samples.csv", pd.DataFrame(rows, columns=["subject", "label", "audio", "video"]))


def write_table(path):
    random = np.random.default_rng(3)
    known = {"subject": np.repeat(PEOPLE, 8), "label": ["rest", "pain"] * 16, "site": "north"}
    save(path, known | noise(random, ["rating", "eda_mean", "ecg_mean"], 32))


def write_heat_pain(root):
    random, onsets = np.random.default_rng(4), 600 + 1200 * np.arange(3)
    for subject in (f"sub-0{person}" for person in PEOPLE):
        func, physio = root / subject / "ses-01/func", root / f"derivatives/{subject}/ses-01/physio"
        for folder, ending, table in [
            (func, "events", {"onset_scr": onsets}),
            (physio, "scr", noise(random, ["scr"], 4000)),
            (physio, "eyetrack", noise(random, ["pupil_size"], 4000)),
            (physio, "eyetrack_events", {"onset_eyetrackfile": onsets}),
        ]:
            name = f"{subject}_ses-01_task-heat_acq-te40_run-01_{ending}.tsv"
            save(folder / name, table, sep="\t")


def write_senseemotion(root):
    random = np.random.default_rng(5)
    for person in PEOPLE[:3]:
        windows = random.normal(size=(4, 4, 1664))
        corpus_trees.write_senseemotion(root, "Test", f"S{person}", windows, range(4))


def write_painmonit(root):
    for person in PEOPLE[:3]:
        corpus_trees.write_heat_session(root / "PMED", person)


def write_ai4pain(root):
    trials = dict.fromkeys(["Baseline_1", "ARM_1", "HAND_1"], 500)
    for person in PEOPLE[:3]:
        corpus_trees.write_ai4pain(root, "train", person, trials)


def write_unbc(root):
    random, points = np.random.default_rng(6), [landmarks_of(Pose(16 + 16j, 20 + 0j))] * 4
    for person, level in product(PEOPLE[:3], (0, 3)):
        pictures = random.integers(256, size=(4, 32, 32), dtype=np.uint8)
        name = f"ab00{person}"
        write_sequence(root, f"00{person}-{name}", f"{name}t{level}aaaff", pictures, level, points)


# For each reader, the corpora to try in turn until one suits a command.
WRITERS = {
    "manifest": {"signals": write_manifest, "media": write_media_manifest},
    "bids": {"bids": lab_files.write_bids},
    "feature_table": {"table.csv": write_table},
    "heat_pain": {"ds004926": write_heat_pain},
    "senseemotion": {"senseemotion": write_senseemotion},
    "biovid": {"biovid": lambda root: corpus_trees.write_biovid(root / "PartA", repeats=1)},
    "painmonit": {"painmonit": write_painmonit},
    "ai4pain": {"ai4pain": write_ai4pain},
    "unbc": {"unbc": write_unbc},
}
