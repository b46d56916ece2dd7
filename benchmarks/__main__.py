"""Time every reader, feature set, model, protocol and command, against its fastest peer.

    python -m benchmarks [--only readers,svm_rbf] [--sizes small,subjects] [--full]

All inputs are simulated. The sizes are 5 subjects (small), 200 subjects, ten times the samples,
ten times a window's length or a table's columns (long), and 10 classes.

ratio        the fastest peer's time over painnet's. Their outputs must agree.
times_limit  painnet's time over the least that this machine's arithmetic or memory allows.
peak_mb      for a command line, all that its processes hold; from Python, what the call adds.
cold         the cache is empty. Libraries are loaded already, except on the command line.

The CSV file also has CPU times, the gap between outputs, each input, and any subset that a time
is scaled from.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import psutil

from benchmarks.suite.catalogue import case_of, shipped_parts
from benchmarks.suite.contest import SIZES
from benchmarks.suite.rows import FAULTS, Row, as_markdown, as_text, table_of
from benchmarks.suite.timing import dismiss_peers, follow_parent, time_part


class Worker:
    """One process for all cases, replaced when a case kills it or outlasts its time."""

    def __init__(self) -> None:
        self._start()

    def rows(self, kind: str, name: str, size: str, scratch: Path, full: bool) -> list[Row]:
        patience, most_seconds = (10, 3600) if full else (0.8, 90)
        try:
            job = self._pool.submit(time_part, kind, name, size, scratch, patience)
            return job.result(most_seconds)
        except Exception as error:
            if isinstance(error, BrokenExecutor | TimeoutError):
                self._kill()
                self._start()
            return [Row(kind, name, size, fault="FAILED", note=f"{type(error).__name__}: {error}")]

    def close(self) -> None:
        """joblib's idle processes would hold the worker for minutes."""
        with suppress(BrokenExecutor, TimeoutError):
            self._pool.submit(dismiss_peers).result(10)
            return self._pool.shutdown()
        self._kill()

    def _kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            for process in [*self._process.children(recursive=True), self._process]:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()
        self._pool.shutdown()

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(1, get_context("spawn"), follow_parent)
        self._process = psutil.Process(self._pool.submit(os.getpid).result())


def rows_of(parts: list[tuple[str, str]], sizes: list[str], full: bool) -> Iterator[list[Row]]:
    worker = Worker()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            for kind, name in parts:
                if (case := case_of(kind, name)) is None:
                    note = f"Add one to benchmarks/suite/{kind}.py."
                    yield [Row(kind, name, fault="NO CASE", note=note)]
                    continue
                for size in sizes:
                    if size in case.sizes and (full or size not in case.slow_sizes):
                        yield worker.rows(kind, name, size, Path(scratch), full)
        finally:
            worker.close()


def main() -> int:
    def names(text: str) -> list[str]:
        return text.split(",")

    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", type=names, default=[], help="kinds of parts, or their names")
    parser.add_argument("--skip", type=names, default=[], help="the same, to leave out")
    parser.add_argument("--sizes", type=names, default=list(SIZES), help=",".join(SIZES))
    parser.add_argument("--full", action="store_true", help="also the slow sizes, and more rounds")
    parser.add_argument("--output", type=Path, default=Path("runs/benchmarks.csv"))
    options = parser.parse_args()
    parts = shipped_parts()
    known = {word for part in parts for word in part}
    if unknown := ({*options.only, *options.skip} - known) | (set(options.sizes) - set(SIZES)):
        parser.error(f"no kind, part or size is named {', '.join(sorted(unknown))}")
    parts = [p for p in parts if set(p) & set(options.only or p) and not set(p) & set(options.skip)]

    rows, began = [], time.perf_counter()
    options.output.parent.mkdir(parents=True, exist_ok=True)
    for new in rows_of(parts, options.sizes, options.full):
        rows += new
        table_of(rows).to_csv(options.output, index=False, float_format="%.4g")
        first = new[0]
        progress = f"{time.perf_counter() - began:5.0f} s  {first.part} {first.size}"
        print(f"{progress}: {first.fault and first.note}", file=sys.stderr)
    if not rows:
        parser.error("these parts have no such size, or only with --full")
    table = table_of(rows)
    print(as_text(table))
    print(f"\n{as_markdown(table)}\n")
    print(f"This took {time.perf_counter() - began:.0f} s. The rows are in {options.output}")
    return int(table["fault"].isin(FAULTS).any())


if __name__ == "__main__":
    sys.exit(main())
