"""Simulated sessions, written as recording programs write them."""

import gzip
import json
import struct

import numpy as np
import pandas as pd

UNIX = 1_700_000_000


def pulse_wave(time, per_minute):
    phase = 2 * np.pi * per_minute / 60 * time
    return np.sin(phase) + 0.4 * np.sin(2 * phase + 0.6)


def write_empatica(folder, seed, seconds=240, stressed=(60, 180)):
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True)

    def sensor(name, rate, make, late=0):
        time = np.arange(late * rate, seconds * rate) / rate
        values = np.reshape(
            make(time, (time >= stressed[0]) & (time < stressed[1])), (len(time), -1)
        )
        head = np.outer([UNIX + late, rate], np.ones(values.shape[1]))
        np.savetxt(folder / f"{name}.csv", np.vstack([head, values]), "%.6f", ", ")

    sensor("EDA", 4, lambda t, on: 2 + np.cumsum(on * 0.002 + random.normal(0, 0.002, len(t))))
    sensor("BVP", 64, lambda t, on: pulse_wave(t, 65 + 25 * on) + random.normal(0, 0.05, len(t)))
    sensor("TEMP", 4, lambda t, _: 32 + random.normal(0, 0.02, len(t)))
    sensor("ACC", 32, lambda t, _: random.integers(-9, 9, (len(t), 3)))
    sensor("HR", 1, lambda t, on: 65 + 25 * on + random.normal(0, 1, len(t)), late=10)
    beats = "".join(f"{20 + 0.8 * n:.3f},{random.normal(0.8, 0.02):.3f}\n" for n in range(50))
    (folder / "IBI.csv").write_text(f"{UNIX}.000000, IBI\n{beats}")
    (folder / "tags.csv").write_text("".join(f"{UNIX + at}.00\n" for at in stressed))
    (folder / "info.txt").write_text("The first row is the initial time.")


def heat_session(seed, onsets=(10, 30, 50, 70), codes=(1, 2, 1, 2), rate=50, seconds=90):
    """Skin conductance rises for 5 s after each event of code 2."""
    random, time = np.random.default_rng(seed), np.arange(seconds * rate) / rate
    eda, trigger = 5 + np.cumsum(random.normal(0, 0.003, len(time))), np.zeros(len(time), int)
    for onset, code in zip(onsets, codes, strict=True):
        since = time - onset
        eda += (code == 2) * ((since >= 0) & (since < 5)) * np.sin(np.pi * since / 5) ** 2
        trigger[(since >= 0) & (since < 0.1)] = code
    return pd.DataFrame({"time": time, "eda": eda, "trigger": trigger})


def write_bids(root, people=4):
    root.mkdir(parents=True)
    (root / "dataset_description.json").write_text("{}")
    about = {"SamplingFrequency": 50, "StartTime": -10, "Columns": ["eda", "trigger"]}
    (root / "task-heat_physio.json").write_text(json.dumps(about | {"eda": {"Units": "uS"}}))
    rows = [f"sub-0{n}\t{'fm'[n % 2]}\t{['control', 'patient'][n % 2]}\n" for n in range(people)]
    (root / "participants.tsv").write_text("participant_id\tsex\tgroup\n" + "".join(rows))
    for number in range(people):
        stem = root / f"sub-0{number}/ses-1/beh/sub-0{number}_ses-1_task-heat"
        stem.parent.mkdir(parents=True)
        text = heat_session(number).iloc[:, 1:].to_csv(sep="\t", header=False, index=False)
        stem.with_name(f"{stem.name}_physio.tsv.gz").write_bytes(gzip.compress(text.encode()))
        events = "0\t5\twarm\t1\n20\t5\theat\t7\n40\t5\twarm\t2\n60\t5\theat\tn/a\n"
        stem.with_name(f"{stem.name}_events.tsv").write_text(
            f"onset\tduration\ttrial_type\trating\n{events}"
        )


def write_xdf(path, streams):
    """Each stream is its name, type, rate, labels, times and rows, after the XDF 1.0 standard."""

    def counted(number):
        return struct.pack("<BI", 4, number)

    def chunk(tag, content):
        return counted(len(content) + 2) + struct.pack("<H", tag) + content

    data = b"XDF:" + chunk(1, b"<info><version>1.0</version></info>")
    for number, (name, kind, rate, labels, times, rows) in enumerate(streams, 1):
        channels = "".join(f"<channel><label>{label}</label></channel>" for label in labels)
        header = (
            f"<info><name>{name}</name><type>{kind}</type><nominal_srate>{rate}</nominal_srate>"
            f"<channel_count>{len(rows[0])}</channel_count>"
            f"<channel_format>{'double64' if rate else 'string'}</channel_format>"
            f"<desc><channels>{channels}</channels></desc></info>"
        )
        samples = b"".join(
            struct.pack("<Bd", 8, time)
            + (np.array(row, "<f8").tobytes() if rate else counted(len(row[0])) + row[0].encode())
            for time, row in zip(times, rows, strict=True)
        )
        stream = struct.pack("<I", number)
        data += chunk(2, stream + header.encode()) + chunk(3, stream + counted(len(rows)) + samples)
    path.write_bytes(data)
