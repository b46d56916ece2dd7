"""A simulated cohort that follows the heat protocol of Shoukry et al. 2020. It needs no files."""

from functools import partial

import numpy as np
import pandas as pd

from painnet.corpora.channels import named_channels
from painnet.corpora.corpus import Clips, Corpus, Recording, Signals, Trace
from painnet.corpora.simulation.events import LEVELS, Visit, simulate_visit
from painnet.corpora.simulation.physiology import CHANNELS, RATE, simulate_physiology
from painnet.digests import digest
from painnet.errors import PainnetError

VERSION = 1  # raise it whenever the output changes, or caches will serve the old signals
WINDOW_SECONDS = 6.5
MOST_PEOPLE = 10_000
MOST_EVENTS = 1_000


def read(people: int = 40, events: int = 30, seed: int = 0, modality: str = "signals") -> Corpus:
    """Simulate `people` subjects, each with `events` stimuli at every heat level."""
    _require_whole_number("people", people, 1, MOST_PEOPLE)
    _require_whole_number("events", events, 1, MOST_EVENTS)
    _require_whole_number("seed", seed, 0, 2**32 - 1)
    visits = [simulate_visit(seed, person, events) for person in range(people)]
    samples = pd.concat([_samples(visit) for visit in visits], ignore_index=True)
    numbers = {level: str(number) for number, level in enumerate(LEVELS)}
    if modality != "signals":
        return Corpus(samples, _clips(visits, modality), simulated=True, numbers=numbers)
    each = events * len(LEVELS)
    recordings = [
        Recording(
            rows=visit.person * each + np.arange(each),
            digest=digest("simulated", VERSION, seed, visit.person, events),
            load=partial(_traces, visit),
        )
        for visit in visits
    ]
    channels = named_channels(dict.fromkeys(CHANNELS, float(RATE)))
    return Corpus(samples, Signals(channels, recordings), simulated=True, numbers=numbers)


def _clips(visits: list[Visit], modality: str) -> Clips:
    if modality == "audio":
        from painnet.corpora.simulation.voices import voice_clips

        return Clips("audio", [clip for visit in visits for clip in voice_clips(visit)])
    from painnet.corpora.simulation.faces import face_clips

    return Clips("video", [clip for visit in visits for clip in face_clips(visit)])


def _samples(visit: Visit) -> pd.DataFrame:
    subject = f"sim{visit.person + 1:02d}"
    return pd.DataFrame(
        {
            "sample": [f"{subject}-{event + 1:03d}" for event in range(len(visit.levels))],
            "subject": subject,
            "label": [LEVELS[level] for level in visit.levels],
            "sex": visit.sex,
            "age": visit.age,
            "responder": "yes" if visit.responder else "no",
        }
    )


def _traces(visit: Visit) -> dict[str, Trace]:
    starts = np.rint(visit.onsets * RATE).astype(np.int64)
    stops = starts + round(WINDOW_SECONDS * RATE)
    signals = simulate_physiology(visit)
    return {name: Trace(values, float(RATE), starts, stops) for name, values in signals.items()}


def _require_whole_number(key: str, value: object, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise PainnetError(f"data.{key}={value} must be a whole number from {least} to {most:,}.")
