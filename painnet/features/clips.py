"""Describing a corpus's sounds or videos in cached, parallel parts."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from painnet.core.cache import Cache
from painnet.core.storage import Arrays, nest
from painnet.core.threads import map_in_threads
from painnet.corpora.corpus import Clip, Clips, Corpus
from painnet.errors import BadSample, PainnetError
from painnet.features.extraction import Extraction

# A clip's arrays, or why it has none.
Described = Arrays | str


def distinct_frames(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frames that differ from the one before, and the index that gives all of them back.

    A short clip repeats its frames, and a still picture is all repeats.
    """
    flat = frames.reshape(len(frames), -1)
    is_new = np.r_[True, (flat[1:] != flat[:-1]).any(axis=1)]
    return frames[is_new], is_new.cumsum() - 1


def describe_clips(
    corpus: Corpus,
    extraction: Extraction,
    describe: Callable[[Sequence[Clip]], Sequence[Described]],
    clips_in_part: int,
    title: str = "Features",
    cache: Cache | None = None,
    workers: int | None = None,
) -> Iterator[Described]:
    """Describe each sample's clip, in order. A part is described, and cached, as a whole."""
    assert isinstance(corpus.source, Clips)
    clips = corpus.source.clips
    parts = [clips[i : i + clips_in_part] for i in range(0, len(clips), clips_in_part)]

    def fetch(part: Sequence[Clip]) -> list[Described]:
        try:
            content = [clip.digest for clip in part]
            arrays = (cache or extraction.cache).fetch(content, lambda: _pack(describe(part)))
        except BadSample as error:
            if not extraction.skip_bad:
                raise PainnetError(f"{error} Or set data.skip_bad=true.") from None
            return [str(error)] if len(part) == 1 else [fetch([clip])[0] for clip in part]
        return _unpack(arrays, len(part))

    with extraction.reporter.progress(title, len(clips)) as advance:
        outcomes = map_in_threads(fetch, parts, workers or extraction.workers)
        for number, described in enumerate(outcomes):
            if number == 0:  # the first clips show what all will take
                own = [a.nbytes for d in described if not isinstance(d, str) for a in d.values()]
                needed = sum(own) / len(described) * len(clips)
                (cache or extraction.cache).require_room(needed, f"Caching {len(clips):,} clips")
            yield from described
            advance(len(described))


def _pack(described: Sequence[Described]) -> Arrays:
    groups = {
        str(index): {"_reason": np.frombuffer(item.encode(), np.uint8)}
        if isinstance(item, str)
        else item
        for index, item in enumerate(described)
    }
    return nest(**groups)


def _unpack(arrays: Arrays, count: int) -> list[Described]:
    groups: list[Arrays] = [{} for _ in range(count)]
    for key, array in arrays.items():
        index, _, name = key.partition(".")
        groups[int(index)][name] = array
    return [g["_reason"].tobytes().decode() if "_reason" in g else g for g in groups]
