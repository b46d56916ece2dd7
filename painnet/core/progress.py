"""Telling the user what is happening, and how long is left."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Advance = Callable[[float], None]
CurvePoint = dict[str, Any]  # fold, stage, epoch, training_loss and validation_loss

_SECONDS_BETWEEN_LINES = 15
_SECONDS_BETWEEN_REDRAWS = 0.2
_BAR_WIDTH = 24


class Reporter:
    """Says nothing. Subclasses show a study's messages and progress somewhere."""

    def say(self, text: str) -> None:
        pass

    def epoch(self, points: list[CurvePoint]) -> None:
        """Some folds have finished an epoch."""

    @contextmanager
    def progress(self, title: str, total: float, done: float = 0) -> Iterator[Advance]:
        """Track a task, of which `done` was finished by an earlier command."""
        yield lambda amount: None


class Aside(Reporter):
    """Shows progress, but not the words or curves of fits that are no folds of the study."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter

    def progress(self, title: str, total: float, done: float = 0) -> Any:
        return self._reporter.progress(title, total, done)


class Terminal(Reporter):
    """A bar on a terminal, and occasional plain lines in a log file."""

    def say(self, text: str) -> None:
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr, flush=True)
        # Names come from users' files, and must not steer the terminal.
        print("".join(c if c.isprintable() or c == "\n" else "?" for c in text), flush=True)

    @contextmanager
    def progress(self, title: str, total: float, done: float = 0) -> Iterator[Advance]:
        redraws = sys.stderr.isatty()
        began = due = time.monotonic()
        # The pace is measured from the first advance, since warming up says little about it.
        first: tuple[float, float] | None = None

        def show(share: float, words: str) -> None:
            if redraws:
                bar = ("#" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, ".")
                line = f"\r{title} [{bar}] {share:.0%}, {words}\033[K"
            else:
                line = f"{title}: {share:.0%}, {words}\n"
            print(line, end="", file=sys.stderr, flush=True)

        def advance(amount: float) -> None:
            nonlocal done, due, first
            done += amount
            now = time.monotonic()
            if first is None:
                first, due = (now, done), now + (_SECONDS_BETWEEN_REDRAWS if redraws else 1)
            elif now >= due and first[1] < done < total:
                due = now + (_SECONDS_BETWEEN_REDRAWS if redraws else _SECONDS_BETWEEN_LINES)
                remaining = (now - first[0]) * (total - done) / (done - first[1])
                show(done / total, f"{duration(remaining)} remaining")

        try:
            yield advance
            show(1, f"took {duration(time.monotonic() - began)}")
        finally:
            if redraws:
                print(file=sys.stderr)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
