"""Files and folders that were recorded side by side, as one session to slide along."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from painnet.corpora.corpus import RECORDING, Corpus
from painnet.corpora.joining import join_modalities
from painnet.corpora.sessions import Reading, read_sessions
from painnet.corpora.sessions.session import Session, Source
from painnet.corpora.sessions.windows import Windowing
from painnet.errors import BadSample, PainnetError, listed
from painnet.formats.signals import files_of, read_signal_file
from painnet.formats.signals.units import match_channels
from painnet.prediction.card import Card

_SOUNDS = (".wav", ".flac", ".mp3", ".ogg", ".m4a", ".aac", ".opus", ".aif", ".aiff")
_VIDEOS = (".mp4", ".mov", ".mkv", ".avi", ".webm", ".m4v", ".mpg", ".wmv", ".mts")
_MANIFEST = "Name one session's files, or list them in a manifest: data=manifest data.root=PATH."

Names = dict[str, dict[str, str]]  # by device, the model's name for each of its columns


def stand_alone(paths: Sequence[Path], card: Card, reading: Reading) -> bool:
    """Whether each input holds all that the model takes, under the model's names."""
    if card.modalities != ["signals"]:
        return len(card.modalities) == 1
    wanted = [channel.name for channel in card.channels]
    if len(paths) == 1 and paths[0].is_file() and paths[0].stat().st_size > 2**23:
        return True  # it may be too long to read whole
    with suppress(PainnetError):
        own = read_signal_file(paths[0], reading.settings).signals
        return len(match_channels(wanted, list(own))) == len(wanted)
    return False


def samples_of_session(
    paths: Sequence[Path], card: Card, subject: str, reading: Reading, windowing: Windowing
) -> Corpus:
    if "table" in card.modalities:
        raise PainnetError("This model also takes a table of features. Name the data with data=.")
    sounds, videos = ([p for p in paths if p.suffix.lower() in own] for own in (_SOUNDS, _VIDEOS))
    signals = [path for path in paths if path not in sounds + videos]
    sources, names = _devices(signals, card, reading) if signals else ([], {})
    for modality, own in (("audio", sounds or list(filter(_has_sound, videos))), ("video", videos)):
        sources += [Source(modality, modality, path) for path in own if modality in card.modalities]
    if not sources or len({source[:2] for source in sources}) < len(sources):
        raise PainnetError(f"The model takes {listed(card.modalities)}. {_MANIFEST}")
    session, reading = (
        Session(tuple(sources), str(paths[0]), "input"),
        replace(reading, names=names),
    )
    rows = pd.DataFrame({"sample": [paths[0].name], "subject": subject, "label": ""})
    modalities = dict.fromkeys(source.modality for source in sources)
    corpus = join_modalities(
        *(read_sessions(rows, [session], m, reading, windowing) for m in modalities)
    )
    return replace(corpus, samples=corpus.samples.drop(columns=RECORDING, errors="ignore"))


def _has_sound(video: Path) -> bool:
    from painnet.formats.sound import read_sound

    with suppress(BadSample):
        return read_sound(video, 0, 0.1) is not None
    return False


def _devices(paths: list[Path], card: Card, reading: Reading) -> tuple[list[Source], Names]:
    """Which file is which device. Training may have put a device's name before its channels."""
    wanted = [channel.name for channel in card.channels_taken]
    devices = {"", *reading.rates} | {n[:at] for n in wanted for at, c in enumerate(n) if c == "_"}
    members = [file for path in paths if path.is_dir() for file in files_of(path)]
    columns, errors = {}, {}
    for path in [*paths, *members]:
        for settings in dict.fromkeys(map(reading.of, devices)):
            try:
                columns[path, settings] = list(read_signal_file(path, settings).signals)
            except PainnetError as error:
                errors[path] = error
    for path in set(paths) - {path for path, _ in columns}:
        raise errors[path]

    sources: list[Source] = []
    names: Names = {}
    while wanted:
        # The file that gives most channels wins, and then the one that is named for its device.
        fits = [
            (
                (
                    len(own),
                    _is_named(path, device),
                    device in reading.rates or not device,
                    path in paths,
                ),
                path,
                device,
                own,
            )
            for (path, settings), held in columns.items()
            for device in sorted(devices - names.keys())
            if settings == reading.of(device) and (own := _fitting(wanted, device, held))
        ]
        if not fits:
            others = listed(dict.fromkeys(n for held in columns.values() for n in held), 12)
            raise PainnetError(
                f"The model needs the channel {listed(wanted)}, but the input has "
                f"{others or 'no other'}."
            )
        rank, path, device, own = max(fits, key=lambda fit: fit[0])
        for other_rank, other, _, theirs in fits:
            if other_rank == rank and other != path and {*theirs.values()} == {*own.values()}:
                raise PainnetError(
                    f"{path} and {other} could both be {listed(own.values())}. {_MANIFEST}"
                )
        if device not in reading.rates:  # it needs a name of its own, and has the usual settings
            device = f"{len(sources)} {path.name}"
        sources.append(Source("signals", device, path))
        names[device], wanted = own, [name for name in wanted if name not in own.values()]
        columns = {key: held for key, held in columns.items() if key[0] != path}
    return sources, names


def _fitting(wanted: list[str], device: str, columns: list[str]) -> dict[str, str]:
    prefixed = {f"{device}_{column}": column for column in columns if device}
    own = {prefixed[n]: name for name, n in match_channels(wanted, list(prefixed)).items()}
    plain = match_channels(wanted, [column for column in columns if column not in own])
    return own | {column: name for name, column in plain.items()}


def _is_named(path: Path, device: str) -> bool:
    return bool(device) and device.casefold() in f"{path.parent.name}/{path.name}".casefold()
