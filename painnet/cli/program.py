"""The command line. Each module in `painnet.cli.commands` is one command."""

import argparse
import atexit
import gc
import os
import pkgutil
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from painnet.cli import commands
from painnet.core.interruption import ABANDONABLE, Interrupted, immediate_stop
from painnet.errors import PainnetError


def process(arguments: Sequence[str] | None = None) -> int:
    """`main` in a process of its own, where painnet may tune the interpreter."""
    # Importing torch makes a million lasting objects, which the collector would search repeatedly.
    gc.set_threshold(200_000)
    # On a busy machine, torch's threads would spin for milliseconds at each operation.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    ended: list[int] = []
    # Registered first, so that it runs last. Taking the libraries apart would cost a second more.
    atexit.register(lambda: _leave(ended[0]) if ended else None)
    ended.append(status := main(arguments))
    if any(thread.name == ABANDONABLE for thread in threading.enumerate()) and status:
        _leave(status)  # a usual exit would wait for those threads
    return status


def _leave(status: int) -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    modules = {
        found.name: import_module(f"painnet.cli.commands.{found.name}")
        for found in pkgutil.iter_modules(commands.__path__)
    }
    parser = argparse.ArgumentParser(
        prog="painnet",
        description="Pain recognition, evaluated on people that the model has never seen.",
        epilog="\n".join(f"  {name:10}{module.__doc__}" for name, module in modules.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=modules, help="each has its own --help")
    command = modules[parser.parse_args(arguments[:1]).command]
    # As for `python train.py`, a user's own modules may lie in the current folder.
    sys.path.append(str(Path.cwd()))
    return guarded(command.run, arguments[1:])


def guarded(command: Callable[[Sequence[str]], None], arguments: Sequence[str]) -> int:
    """Run a command, turning what the user can act on into a message and an exit status."""
    try:
        with immediate_stop():
            command(arguments)
    except Interrupted as interruption:
        print(interruption, file=sys.stderr)
        return interruption.exit_status
    except (PainnetError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    return 0
