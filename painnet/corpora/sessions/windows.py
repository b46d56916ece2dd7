"""Cutting sessions into labelled windows, alike for signals, sound and video."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from painnet.core.threads import map_in_threads
from painnet.corpora.corpus import LeftOut
from painnet.corpora.faults import SKIP_BAD, BadSamples
from painnet.corpora.sample_rows import spelt_alike
from painnet.corpora.sessions.events import Log, Rule, Span, code_key, read_log, spans_of
from painnet.corpora.sessions.outlines import Outline, Outliner
from painnet.corpora.sessions.session import Session
from painnet.errors import BadSample, PainnetError, listed
from painnet.formats.signals.contents import DATED, Event
from painnet.formats.signals.triggers import IDLE

MOST_WINDOWS = 5_000_000
_SLACK = 1e-6  # seconds
_RATING_DIGITS = 5


@dataclass(frozen=True)
class Windowing:
    """`configs/data/manifest.yaml` describes each key."""

    window: float | None = None
    step: float | None = None
    rules: dict[str, Rule] = field(default_factory=dict)
    by_events: bool = False
    trigger: str | None = None
    rating: str | None = None
    label_column: str = "label"
    subject_column: str = "subject"

    def __post_init__(self) -> None:
        if self.step and not self.window:
            raise PainnetError("data.step moves a window along. Give its length in data.window.")
        if self.rating and not (self.window or self.by_events):
            raise PainnetError("data.rating labels windows. Give their length in data.window.")

    @property
    def cuts(self) -> bool:
        return bool(self.window or self.by_events)


class Windows(NamedTuple):
    samples: pd.DataFrame  # with `start` and `end`
    sessions: np.ndarray  # each one's place among the sessions
    left_out: list[LeftOut]


def cut_windows(
    rows: pd.DataFrame,
    sessions: Sequence[Session],
    windowing: Windowing,
    outliner: Outliner,
    skip_bad: bool,
    workers: int,
) -> Windows:
    """`rows` has each session's name, subject, label and metadata, which its windows inherit."""
    cutter = _Cutter(rows, sessions, windowing, outliner)
    faults, same_files = {}, defaultdict(list)
    for row, session in enumerate(sessions):
        same_files[session.sources].append(row)
    groups = list(same_files.values())
    for group, outlined in zip(
        groups, map_in_threads(cutter.outline, groups, workers), strict=True
    ):
        if fault := outlined if isinstance(outlined, str) else cutter.cut(group, outlined):
            faults[fault] = group
    if faults and not skip_bad:
        raise BadSamples(list(faults), SKIP_BAD)
    unread = "its file cannot be read, or holds none of its windows"
    cutter.left_out += [
        LeftOut("recording", rows["sample"][r], unread) for g in faults.values() for r in g
    ]
    return cutter.windows()


class _Cutter:
    def __init__(
        self, rows: pd.DataFrame, sessions: Sequence[Session], how: Windowing, outliner: Outliner
    ) -> None:
        self.rows, self.sessions, self.how, self.outliner = rows, sessions, how, outliner
        self.parts: dict[int, pd.DataFrame] = {}
        self.left_out: list[LeftOut] = []
        self.codes: dict[str, str] = {}  # all that were seen, by their keys
        self.count = 0
        self.named = {code_key(code): code for rule in how.rules.values() for code in rule.codes}

    def outline(self, group: list[int]) -> list[tuple[Outline, Log]] | str:
        """For sessions that share their files, or why those cannot be read."""
        how, outlined = self.how, []
        logs, outlines = cache(read_log), cache(self.outliner.of)
        try:
            for row in group:
                session, log = self.sessions[row], None
                if session.events and how.by_events and not how.trigger:
                    subject = self.rows["subject"][row]
                    log = logs(session.events, how.label_column, how.subject_column, subject)
                moments = [
                    session.start,
                    session.end,
                    *(e.onset for e in (log.events if log else ())),
                ]
                files = Session(session.sources, "", "", rating=session.rating)
                outline = outlines(files, any(moment > DATED for moment in moments))
                outlined.append((outline, log or Log(self._marked(outline), {})))
        except BadSample as error:
            return str(error)
        return outlined

    def cut(self, group: list[int], outlined: list[tuple[Outline, Log]]) -> str | None:
        """Returns a fault if the files hold no window, which says that their clock is another."""
        parts = {row: self._windows(row, *own) for row, own in zip(group, outlined, strict=True)}
        outline, wanted = outlined[0][0], pd.concat(parts.values())
        if len(wanted) and not wanted["inside"].any():
            session = self.sessions[group[0]]
            return (
                f"{session.place}: no window lies inside {session.name}, which runs from "
                f"{outline.origin:.12g} to {outline.finish:.12g} s. The windows run from "
                f"{wanted['start'].min():.12g} to {wanted['end'].max():.12g} s. Give times in "
                "seconds on that clock, or move it with a column clock_offset."
            )
        for (row, part), (outline, _) in zip(parts.items(), outlined, strict=True):
            part = self._only(part, part.pop("inside"), "it reaches outside its recording")
            if self.how.rating:
                part = self._rated(part, outline, self.sessions[row])
            self.parts[row] = part
        return None

    def windows(self) -> Windows:
        if unknown := [code for key, code in self.named.items() if key not in self.codes]:
            raise PainnetError(
                f"data.events names {listed(unknown)}, which no recording has. They have "
                f"{listed(self.codes.values(), 20) or 'no events'}."
            )
        parts = dict(sorted(self.parts.items()))
        if not any(map(len, parts.values())):
            reasons = listed(dict.fromkeys(item.reason for item in self.left_out), 3)
            raise PainnetError(f"There is no window to use: {reasons or 'no event was found'}.")
        owners = np.repeat(list(parts), list(map(len, parts.values())))
        cut = pd.concat([part for part in parts.values() if len(part)], ignore_index=True)
        samples = self.rows.iloc[owners].reset_index(drop=True)
        for name, column in cut.items():
            if name in ("sample", "label", "start", "end") or name not in samples:
                samples[name] = column if name in ("start", "end") else column.fillna("")
        if self.how.by_events and not self.how.rules and not self.how.rating:
            samples["label"] = spelt_alike(samples["label"].tolist())
        return Windows(samples, owners, self.left_out)

    def _marked(self, outline: Outline) -> list[Event]:
        """A trigger's idle stretches are events only for a rule that names their code."""
        if not self.how.trigger or code_key(IDLE) in self.named:
            return outline.events
        return [event for event in outline.events if event.code != IDLE]

    def _spans(self, row: int, outline: Outline, log: Log) -> list[Span]:
        session, name, how = self.sessions[row], self.rows["sample"][row], self.how
        start = outline.origin if math.isnan(session.start) else session.start
        end = outline.finish if math.isnan(session.end) else session.end
        if not how.by_events:
            return [Span(start, end, self.rows["label"][row], -1)]
        codes = {code_key(event.code): event.code for event in log.events}
        self.codes |= codes
        spans = list(spans_of(log.events, how.rules, how.window, end))
        unused = codes.keys() - {code_key(log.events[span.event].code) for span in spans}
        why = "data.events does not name it" if how.rules else "it has no label"
        self.left_out += [LeftOut("event code", f"{name}: {codes[k]}", why) for k in sorted(unused)]
        if not log.events:
            self.left_out.append(LeftOut("recording", name, "it has no events"))
        if endless := [span for span in spans if math.isnan(span.end)]:
            raise PainnetError(
                f"The events of {session.name} have no duration. Give their length in data.window, "
                f"or run each until the next, as in 'data.events={{{endless[0].label}:"
                f"{{code:{log.events[endless[0].event].code},seconds:next}}}}'."
            )
        return [
            span
            for span in spans
            if not log.events[span.event].onset < session.start
            and not log.events[span.event].onset >= session.end
        ]

    def _windows(self, row: int, outline: Outline, log: Log) -> pd.DataFrame:
        how, name = self.how, self.rows["sample"][row]
        spans = pd.DataFrame(self._spans(row, outline, log), columns=Span._fields)
        events = spans["event"].to_numpy(int)
        trials = [f"{name}-e{event + 1}" if event >= 0 else name for event in events.tolist()]
        names = np.array(trials, object)
        if len(how.rules) > 1:
            names = names + "-" + spans["label"].to_numpy(object)
        first, last = (spans[bound].to_numpy(float) for bound in ("start", "end"))
        counts, step = (last > first).astype(int), how.step or how.window or 0
        if how.window:
            counts = (
                np.floor((last - first - how.window + _SLACK) / step).clip(-1, MOST_WINDOWS) + 1
            )
        self.count += int(counts.sum())
        if self.count > MOST_WINDOWS:
            raise PainnetError(f"There are over {MOST_WINDOWS:,} windows. Raise data.step.")
        self.left_out += [
            LeftOut("span", n, "it is shorter than a window") for n in names[counts == 0]
        ]
        of = np.repeat(np.arange(len(spans)), counts.astype(int))
        places = np.arange(len(of)) - np.searchsorted(of, of)
        starts = (first[of] + places * step).round(6)
        ends = (starts + how.window if how.window else last[of]).round(6)
        numbers = [f"-w{place + 1}" if how.window else "" for place in places.tolist()]
        return pd.DataFrame(
            {
                key: np.array(cells, object)[events[of]]
                for key, cells in log.details.items()
                if key != "subject"
            }
            | {
                "sample": names[of] + np.array(numbers, object),
                "label": spans["label"].to_numpy()[of],
            }
            | {"trial": np.array(trials, object)[of], "start": starts, "end": ends}
            | {"inside": (starts >= outline.origin - _SLACK) & (ends <= outline.finish + _SLACK)}
        )

    def _rated(self, part: pd.DataFrame, outline: Outline, session: Session) -> pd.DataFrame:
        if outline.rating is None:
            raise PainnetError(
                f"data.rating={self.how.rating} is no channel of {session.name}, and no column "
                "of the manifest that names a file for it."
            )
        means = outline.rating.means(part["start"].to_numpy(), part["end"].to_numpy())
        labels = [f"{round(mean, 9) + 0.0:.{_RATING_DIGITS}g}" for mean in means.tolist()]
        return self._only(part.assign(label=labels), ~np.isnan(means), "it has no rating")

    def _only(self, part: pd.DataFrame, keep: np.ndarray, why: str) -> pd.DataFrame:
        self.left_out += [LeftOut("sample", name, why) for name in part["sample"][~keep]]
        return part[keep]
