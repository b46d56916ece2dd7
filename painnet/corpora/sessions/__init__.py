"""A corpus from a lab's own sessions, however they were listed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from painnet.core.cache import Cache
from painnet.core.threads import count_cores, workers_for_files
from painnet.corpora.channels import named_channels
from painnet.corpora.clips import read_clips
from painnet.corpora.corpus import RECORDING, Clips, Corpus, LeftOut, Recording, Signals
from painnet.corpora.sessions.devices import Cuts, Device, cut_traces, name_channels_apart
from painnet.corpora.sessions.outlines import Outliner
from painnet.corpora.sessions.session import Contents, Session
from painnet.corpora.sessions.windows import Windowing, Windows, cut_windows
from painnet.digests import digest
from painnet.errors import PainnetError
from painnet.formats.signals import SignalSettings
from painnet.formats.signals.units import match_channels

VERSION = 2  # raise it whenever the same files would load as other signals


@dataclass(frozen=True)
class Reading:
    """How the files are read. `rates` are for the devices whose files state none."""

    settings: SignalSettings = field(default_factory=SignalSettings)
    rates: Mapping[str, float] = field(default_factory=dict)
    kinds: Mapping[str, str] | None = None
    skip_bad: bool = False
    cache_dir: str | None = None
    # By device, the columns to use and their names. Otherwise all, as the files name them.
    names: Mapping[str, dict[str, str]] = field(default_factory=dict)

    def of(self, device: str) -> SignalSettings:
        return replace(
            self.settings, sampling_rate=self.rates.get(device, self.settings.sampling_rate)
        )


def read_sessions(
    rows: pd.DataFrame,
    sessions: Sequence[Session],
    modality: str,
    reading: Reading,
    windowing: Windowing,
) -> Corpus:
    """`rows` has each session's name, subject, label and metadata. Some may lack `modality`."""
    paths: dict[str, list[Path]] = defaultdict(list)
    for session in sessions if windowing.cuts or modality == "signals" else ():
        for file in session.of("signals"):
            paths[file.device].append(file.path)
    devices = {name: Device(name, own, reading.of(name)) for name, own in paths.items()}
    contents = Contents((path for own in paths.values() for path in own), reading.cache_dir)
    samples, owners, left_out = _windows(rows, sessions, windowing, reading, devices, contents)

    held = np.array([bool(session.of(modality)) for session in sessions])[owners]
    left_out += [
        LeftOut("sample", n, f"it has no {modality} file") for n in samples["sample"][~held]
    ]
    samples, own = samples[held].reset_index(drop=True), [sessions[row] for row in owners[held]]
    starts, ends = (samples.pop(name).to_numpy(float) for name in ("start", "end"))
    if not np.isnan([starts, ends]).all():
        samples = samples.assign(**{RECORDING: [s.name for s in own]}, start=starts, end=ends)
    source: Signals | Clips
    if modality == "signals":
        _set_rating_aside(devices, windowing.rating)
        source = _signals(
            samples["subject"], own, starts, ends, list(devices.values()), contents, reading
        )
        unused = {n: why for device in devices.values() for n, why in device.left_out.items()}
        left_out += [LeftOut("column", name, why) for name, why in unused.items()]
    else:
        files = [session.of(modality)[0] for session in own]
        late = np.array([file.offset for file in files])
        source = read_clips(
            modality, [f.path for f in files], starts - late, ends - late, reading.cache_dir
        )
    return Corpus(samples, source, left_out)


def _windows(
    rows: pd.DataFrame,
    sessions: Sequence[Session],
    windowing: Windowing,
    reading: Reading,
    devices: dict[str, Device],
    contents: Contents,
) -> Windows:
    if not windowing.cuts:
        bounds = {"start": [own.start for own in sessions], "end": [own.end for own in sessions]}
        return Windows(rows.assign(**bounds), np.arange(len(sessions)), [])
    of_ratings = SignalSettings(sampling_rate=reading.rates.get(windowing.rating or "", None))
    cache = Cache(reading.cache_dir, "outlines")
    outliner = Outliner(devices, contents, cache, windowing.rating, of_ratings)
    workers = workers_for_files(count_cores(None), contents.files.values())
    return cut_windows(rows, sessions, windowing, outliner, reading.skip_bad, workers)


def _set_rating_aside(devices: dict[str, Device], rating: str | None) -> None:
    """The label must be no input."""
    for device in devices.values():
        for column in match_channels([rating] if rating else [], list(device.signals)).values():
            del device.channel_names[column]
    if not any(device.channel_names for device in devices.values()):
        raise PainnetError(f"The files hold no signal but {rating}, which is the label.")


def _signals(
    subjects: pd.Series,
    sessions: list[Session],
    starts: np.ndarray,
    ends: np.ndarray,
    devices: list[Device],
    contents: Contents,
    reading: Reading,
) -> Signals:
    for device in devices:
        device.channel_names = reading.names.get(device.name, device.channel_names)
    if not reading.names:
        name_channels_apart(devices)
    first = {n: d.signals[column] for d in devices for column, n in d.channel_names.items()}
    known = {name: own.kind for name, own in first.items() if own.kind}
    channels = named_channels(
        {n: own.rate for n, own in first.items()}, known | dict(reading.kinds or {})
    )
    groups = defaultdict(list)
    for row, (subject, session) in enumerate(zip(subjects, sessions, strict=True)):
        groups[subject, session.of("signals")].append(row)
    recordings, settings = [], [device.identity for device in devices]
    for (_, sources), rows in groups.items():
        paths, late_by = tuple(s.path for s in sources), tuple(s.offset for s in sources)
        places = [sessions[row].place for row in rows]
        cuts = Cuts(starts[rows], ends[rows], late_by, places, reading.skip_bad)
        content = list(map(contents.digest, paths))
        identity = digest(
            "manifest", VERSION, content, settings, cuts.starts, cuts.ends, late_by, cuts.skip_bad
        )
        files = tuple(file for path in paths for file in contents.files[path])
        recordings.append(
            Recording(np.array(rows), identity, partial(cut_traces, devices, paths, cuts), files)
        )
    return Signals([replace(own, unit=first[own.name].unit) for own in channels], recordings)


def with_lost_subjects(corpus: Corpus, everyone: pd.Series, earlier: list[LeftOut]) -> Corpus:
    gone = sorted(set(everyone) - set(corpus.samples["subject"]))
    lost = [LeftOut("subject", name, "none of their samples is usable") for name in gone]
    return replace(corpus, left_out=earlier + corpus.left_out + lost)
