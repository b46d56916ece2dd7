"""Ctrl-C, SIGTERM and a closed terminal: stop at a safe point, and exit with a failure."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

ABANDONABLE = "painnet-fit"  # the name of threads that no exit waits for
_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__("Interrupted. Run the same command again to go on from here.")
        self.exit_status = 128 + number


class _Insisted(BaseException):
    """Lightning would turn a KeyboardInterrupt into an exit of its own."""


class Stop:
    """Remembers a signal until the work can be saved. A second Ctrl-C does not wait."""

    def __init__(self) -> None:
        self._number: int | None = None

    @property
    def requested(self) -> bool:
        return self._number is not None

    def request(self, number: int) -> None:
        if self.requested and number == signal.SIGINT:
            raise _Insisted
        self._number = number

    def raise_if_requested(self) -> None:
        if self._number is not None:
            raise Interrupted(self._number)


@contextmanager
def deferred_stop() -> Iterator[Stop]:
    stop = Stop()
    with _handling(stop.request), suppress(_Insisted):
        yield stop
    stop.raise_if_requested()


@contextmanager
def immediate_stop() -> Iterator[None]:
    """For work that writes whole files only, and so can stop anywhere."""

    def interrupt(number: int) -> None:
        raise Interrupted(number)

    with _handling(interrupt):
        yield


@contextmanager
def _handling(handler: Callable[[int], None]) -> Iterator[None]:
    earlier = {}
    if threading.current_thread() is threading.main_thread():
        for number in _SIGNALS:
            # `nohup` asks to outlive the terminal.
            if number.name != "SIGHUP" or signal.getsignal(number) is not signal.SIG_IGN:
                earlier[number] = signal.signal(number, lambda n, _: handler(n))
    try:
        yield
    finally:
        for number, previous in earlier.items():
            signal.signal(number, previous)
