"""Show what the feature cache holds, or clear it."""

import argparse
import shutil
import time
from collections.abc import Sequence

from painnet.core.progress import Terminal


def run(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="painnet cache", description=__doc__)
    parser.add_argument("folder", nargs="?", metavar="cache_dir=DIR", help="if not the usual one")
    parser.add_argument("--clear", action="store_true", help="delete it; no run loses anything")
    parser.add_argument(
        "--older-than", type=float, default=0, metavar="DAYS", help="only what is as old as this"
    )
    options = parser.parse_args(arguments)

    from painnet.core.cache import cache_root, entries_in
    from painnet.core.room import size_of

    root = cache_root((options.folder or "").removeprefix("cache_dir="))
    entries = [e for e in entries_in(root) if time.time() - e.written >= options.older_than * 86400]
    say, total = Terminal().say, size_of(sum(entry.size for entry in entries))
    for entry in sorted(entries, key=lambda entry: -entry.size):
        if options.clear:
            shutil.rmtree(entry.folder)
        else:
            day = time.strftime("%Y-%m-%d", time.localtime(entry.written))
            say(f"{size_of(entry.size):>12}  {day}  {entry.title}")
    say(f"Cleared {total} from {root}" if options.clear else f"{total} in {root}")
