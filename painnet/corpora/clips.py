"""Sound and video files as lazy clips. Their decoders are imported only when asked for."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from painnet.core.file_digests import digests_by_path
from painnet.corpora.corpus import Clip, Clips, Excerpt
from painnet.digests import digest
from painnet.errors import BadSample


def read_clips(
    modality: str,
    paths: Sequence[Path],
    starts: np.ndarray,
    ends: np.ndarray,
    cache_dir: str | None = None,
) -> Clips:
    """`starts` and `ends` are in seconds, and NaN for a file's own start or end."""
    clips_of = sound_clips if modality == "audio" else video_clips
    clips = [
        replace(clip, excerpt=Excerpt(path, float(start), float(end)))
        for clip, path, start, end in zip(
            clips_of(paths, starts, ends, cache_dir), paths, starts, ends, strict=True
        )
    ]
    return Clips("audio" if modality == "audio" else "video", clips)


def sound_clips(
    paths: Sequence[Path], starts: np.ndarray, ends: np.ndarray, cache_dir: str | None = None
) -> list[Clip]:
    from painnet.formats.sound import read_sound

    contents = digests_by_path(paths, cache_dir)
    clips = []
    for path, first, last in zip(paths, starts.tolist(), ends.tolist(), strict=True):
        span = (0.0 if math.isnan(first) else float(first), None if math.isnan(last) else last)
        clips.append(Clip(digest("sound", contents[path], span), partial(read_sound, path, *span)))
    return clips


def video_clips(
    paths: Sequence[Path], starts: np.ndarray, ends: np.ndarray, cache_dir: str | None = None
) -> list[Clip]:
    from painnet.formats.video import VERSION, open_video, pictures_in

    files = {path: pictures_in(path) if path.is_dir() else [path] for path in dict.fromkeys(paths)}
    of_file = digests_by_path((file for own in files.values() for file in own), cache_dir)
    contents = {path: [of_file[file] for file in own] for path, own in files.items()}
    return [
        Clip(
            digest("video", VERSION, contents[path], start, end),
            partial(open_video, path, start, end),
        )
        for path, start, end in zip(paths, map(float, starts), map(float, ends), strict=True)
    ]


def video_timing(excerpt: Excerpt) -> tuple[float, float]:
    """A clip's seconds and frame rate, from its header alone. NaN where that does not say."""
    import av

    from painnet.formats.video import FOLDER_RATE, PICTURE_SUFFIXES, pictures_in

    path = excerpt.path
    try:
        if path.is_dir():
            return len(pictures_in(path)) / FOLDER_RATE or math.nan, math.nan
        if path.suffix.lower() in PICTURE_SUFFIXES:
            return 1 / FOLDER_RATE, math.nan
        options = {"protocol_whitelist": "file"}
        with av.open(f"file:{path}", container_options=options) as file:
            rate = file.streams.video[0].average_rate if file.streams.video else None
            seconds = file.duration / av.time_base if file.duration else math.nan
    except (av.FFmpegError, OSError) as error:
        raise BadSample(f"{path} cannot be read ({error.strerror}). Replace the file.") from None
    start = 0.0 if math.isnan(excerpt.start) else excerpt.start
    end = seconds if math.isnan(excerpt.end) else excerpt.end
    if max(start, end) > seconds + 1:
        raise BadSample(f"{path} ends before {max(start, end):g} s. Correct start and end.")
    return end - start, float(rate or math.nan)
