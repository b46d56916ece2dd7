"""What the report adds to the default study: python -m benchmarks.report

Each round is a fresh process with empty caches. It runs the study without a report, then writes
the report, with whatever that still has to import. Both are thus timed under the same load.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TARGET = 0.10
ROUND = """
import json, os, sys, time
from painnet.cli.program import main

run_dir, cache_dir = sys.argv[1:]
os.environ["PAINNET_REPORT"] = "off"
assert main(["train", f"run_dir={run_dir}", f"cache_dir={cache_dir}"]) == 0
assert not os.path.exists(f"{run_dir}/report.html")

began, began_cpu = time.perf_counter(), time.process_time()
from painnet.report.page import redraw_report
from painnet.runs.folder import RunFolder

redraw_report(RunFolder(run_dir))
print(json.dumps([time.perf_counter() - began, time.process_time() - began_cpu]))
"""


def one_round() -> tuple[float, float, float]:
    """Seconds of the study, of the report, and of the report's CPU time."""
    with tempfile.TemporaryDirectory() as scratch:
        run, began = Path(scratch, "run"), time.perf_counter()
        command = [sys.executable, "-c", ROUND, str(run), os.fspath(Path(scratch, "cache"))]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        whole = time.perf_counter() - began
        report, cpu = json.loads(output.splitlines()[-1])
        page = (run / "report.html").read_text("utf-8")
        accuracy = json.loads((run / "metrics.json").read_bytes())["headline"]["value"]
        assert f"{100 * accuracy:.1f}%" in page, "the page does not give the study's result"
        assert page.count("<img") == len(list(run.glob("figures/*.pdf"))) >= 5
    return whole - report, report, cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = [one_round() for _ in range(parser.parse_args().rounds)]
    study, report, cpu = map(statistics.median, zip(*rounds, strict=True))
    share = statistics.median(own / rest for rest, own, _ in rounds)
    print(f"Default study without a report: {study:.1f} s")
    print(f"Its report, with PDF and PNG figures: {report:.2f} s ({cpu:.2f} s of CPU)")
    verdict = "met" if share < TARGET else "MISSED"
    print(f"The report adds {share:.1%}. Target: under {TARGET:.0%}, {verdict}.")


if __name__ == "__main__":
    main()
