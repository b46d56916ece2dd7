"""A model's inputs as arrays, and the parts of them that can be shuffled one at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any

import numpy as np

from painnet.errors import PainnetError, listed
from painnet.features.column_groups import column_groups
from painnet.features.extraction import Features
from painnet.features.joined import block_of, lacks

USUAL_MOST_PARTS = 2000  # a finer level is left out unless it is asked for
MOST_PARTS = 20_000
_MOST_CHANNELS_BY_MOMENT = 16
_USUAL_MOMENTS, _USUAL_STEPS = 10, 50


@dataclass(frozen=True)
class InputPart:
    level: str
    name: str
    index: tuple[Any, ...]  # into one sample
    size: int  # in columns, channels or steps
    channel: str | None = None
    start: float | None = None
    stop: float | None = None


class Inputs:
    """A table: (samples, columns)."""

    def __init__(self, features: Features) -> None:
        self.features = features

    def take(self, rows: np.ndarray) -> np.ndarray:
        return self.features.values[rows]

    def as_features(self, values: np.ndarray) -> Features:
        return replace(self.features, values=values)

    def splice(self, own: np.ndarray, donors: np.ndarray, part: InputPart) -> None:
        own[:, *part.index] = donors[:, *part.index]

    def parts(self, moments: int | None) -> Iterator[InputPart]:
        names = self.features.names
        groups = column_groups(self.features)
        for level in sorted({level for level, _ in groups}):
            own = {name: columns for (kind, name), columns in groups.items() if kind == level}
            if len(own) < len(names):
                yield from (
                    InputPart(level, name, (np.array(c),), len(c)) for name, c in own.items()
                )
        yield from (InputPart("feature", name, (i,), 1) for i, name in enumerate(names))

    def matching(self, group: str, patterns: Sequence[str]) -> InputPart:
        names, found = self.features.names, set()
        for pattern in patterns:
            own = {i for i, n in enumerate(names) if n == pattern or fnmatchcase(n, pattern)}
            if not own:
                raise PainnetError(f"groups.{group}: {pattern} matches none of {listed(names)}.")
            found |= own
        return InputPart("group", group, (np.array(sorted(found)),), len(found))


class JoinedInputs(Inputs):
    """A table of blocks. Each is a part, and has the parts that its set has alone."""

    def splice(self, own: np.ndarray, donors: np.ndarray, part: InputPart) -> None:
        """Only between samples that both have a block: no model has seen half of one."""
        chosen = np.atleast_1d(part.index[0])
        for block in self.features.blocks:
            columns = chosen[(block.columns.start <= chosen) & (chosen < block.columns.stop)]
            if len(columns):
                either = lacks(self.as_features(own), block) | lacks(
                    self.as_features(donors), block
                )
                cells = np.ix_(np.flatnonzero(~either), columns)
                own[cells] = donors[cells]

    def parts(self, moments: int | None) -> Iterator[InputPart]:
        blocks, inner = self.features.blocks, []
        channels: dict[str, list[np.ndarray]] = {}
        for block in blocks:
            columns = np.arange(block.columns.start, block.columns.stop)
            if len(blocks) > 1:
                yield InputPart("block", block.name, (columns,), len(columns))
            for part in Inputs(block_of(self.features, block)).parts(moments):
                own = columns[part.index[0]]
                if part.level == "channel":  # one channel, however many sets describe it
                    channels.setdefault(part.name, []).append(own)
                else:
                    inner.append(replace(part, name=f"{block.name}:{part.name}", index=(own,)))
        for name, each in channels.items():
            inner.append(InputPart("channel", name, (np.hstack(each),), sum(map(np.size, each))))
        # Regions are drawn on one face, which two sets would share.
        faces = {part.name.partition(":")[0] for part in inner if part.level == "region"}
        kept = (part for part in inner if part.level != "region" or len(faces) == 1)
        yield from sorted(kept, key=lambda part: (part.level == "feature", part.level))


class WindowInputs(Inputs):
    """(samples, channels, time)."""

    def splice(self, own: np.ndarray, donors: np.ndarray, part: InputPart) -> None:
        """The network never sees a window's level, so a splice must not show it as a step."""
        if part.start is None or self.features.window_scaling == "paper":
            return super().splice(own, donors, part)
        channels, span = part.index
        gaps = np.delete(own[:, channels] - donors[:, channels], span, axis=-1)
        shift = gaps.mean(axis=-1, keepdims=True) if gaps.size else 0
        own[:, channels, span] = donors[:, channels, span] + shift

    def parts(self, moments: int | None) -> Iterator[InputPart]:
        channels, length = self.features.names, self.features.values.shape[2]
        rate, unit = (self.features.rate, "s") if self.features.rate else (1, "points")
        yield from (InputPart("channel", name, (i,), 1) for i, name in enumerate(channels))
        for first, end in _spans(length, moments or _USUAL_MOMENTS):
            start, stop, span = first / rate, end / rate, slice(first, end)
            when = f"{round(start, 2):g} to {round(stop, 2):g} {unit}"
            if stop - start < 0.02:
                when = f"{start:g} to {stop:g} {unit}"
            yield InputPart("moment", when, (slice(None), span), len(channels), None, start, stop)
            for i, name in enumerate(channels * (1 < len(channels) <= _MOST_CHANNELS_BY_MOMENT)):
                yield InputPart(
                    "channel_moment", f"{name}, {when}", (i, span), 1, name, start, stop
                )


class SequenceInputs(Inputs):
    """(samples, steps, width), or with augmented views, (samples, views, steps, width)."""

    def take(self, rows: np.ndarray) -> np.ndarray:
        values = self.features.values
        return values[rows, 0] if values.ndim == 4 else values[rows]

    def as_features(self, values: np.ndarray) -> Features:
        return super().as_features(values[:, None] if self.features.values.ndim == 4 else values)

    def parts(self, moments: int | None) -> Iterator[InputPart]:
        for first, end in _spans(self.take(np.arange(1)).shape[1], moments or _USUAL_STEPS):
            name = f"step {end}" if end == first + 1 else f"steps {first + 1} to {end}"
            yield InputPart("step", name, (slice(first, end),), end - first, None, first, end)

    def matching(self, group: str, patterns: Sequence[str]) -> InputPart:
        raise PainnetError(
            "groups apply to a table's columns or a window's channels. Leave it out."
        )


class ClipInputs(SequenceInputs):
    """(samples, steps, colours, height, width): the pictures that a fine-tuned backbone reads."""

    features: Any  # `Pictures`, whose module imports torch

    def take(self, rows: np.ndarray) -> np.ndarray:
        clips: np.ndarray = self.features.store.read(self.features.values[rows])
        return clips

    def as_features(self, values: np.ndarray) -> Features:
        features: Features = replace(
            self.features, values=np.arange(len(values)), store=_Held(values)
        )
        return features


class _Held:
    """Stands in for a `PictureStore`, with a clip's position as its key."""

    def __init__(self, clips: np.ndarray) -> None:
        self.read, self.clip_shape = clips.__getitem__, clips.shape[1:]


def inputs_of(features: Features) -> Inputs:
    if features.sequence:
        return (ClipInputs if features.sequence == "pictures" else SequenceInputs)(features)
    if features.values.ndim == 2:
        return JoinedInputs(features) if features.blocks else Inputs(features)
    return WindowInputs(features)


def chosen_parts(
    inputs: Inputs,
    levels: Sequence[str] | None,
    moments: int | None,
    groups: Mapping[str, Sequence[str]],
) -> tuple[list[InputPart], list[str]]:
    """The parts to shuffle, and notes on the levels that are too fine."""
    by_level: dict[str, list[InputPart]] = {}
    for part in [*(inputs.matching(*group) for group in groups.items()), *inputs.parts(moments)]:
        by_level.setdefault(part.level, []).append(part)
    if unknown := [level for level in levels or () if level not in by_level]:
        raise PainnetError(
            f"levels: this run has no {unknown[0]}. Choose from: {listed(by_level)}."
        )
    most = MOST_PARTS if levels else USUAL_MOST_PARTS
    wanted = list(dict.fromkeys(levels or by_level))
    too_fine = [level for level in wanted if len(by_level[level]) > most]
    if too_fine and (levels or too_fine == wanted):
        raise PainnetError(
            f"There are {len(by_level[too_fine[0]]):,} parts at the level {too_fine[0]}, and "
            f"the limit is {USUAL_MOST_PARTS:,}, or {MOST_PARTS:,} if levels names it. Choose a "
            "coarser level, or group columns as in groups.NAME=[PREFIX*]."
        )
    notes = [f"{len(by_level[n]):,} {n}s are too many to shuffle one by one." for n in too_fine]
    return [part for level in wanted if level not in too_fine for part in by_level[level]], notes


def _spans(length: int, count: int) -> Iterator[tuple[int, int]]:
    return pairwise(np.linspace(0, length, min(count, length) + 1).round().astype(int).tolist())
