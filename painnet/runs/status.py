"""How far a run has come, read from its folder."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby

from painnet.core.storage import DamagedFile, read_facts
from painnet.errors import WriteError
from painnet.runs.folder import RunFolder


def describe_status(run: RunFolder) -> str:
    count = run.record()["folds"]
    running = []
    with suppress(WriteError), run.claims.turn():  # a colleague's run may be read-only
        running = run.claims.running()
    states: dict[str, list[int]] = {state: [] for state in ("Done", "Failed", "Running", "Left")}
    for number in range(count):
        try:
            state = "Failed" if run.load_fold(number).model.failure else "Done"
        except DamagedFile:
            state = "Running" if any(shard.holds(number) for shard in running) else "Left"
        states[state].append(number)
    lines = [f"{run.path}: {count} folds"]
    lines += [
        f"  {state + ':':9}{len(numbers):4}  {_ranges(numbers)}".rstrip()
        for state, numbers in states.items()
        if numbers or state != "Failed"
    ]
    begun: dict[str, list[int]] = defaultdict(list)
    for path in sorted((run.path / "checkpoints").glob("**/stack-*.safetensors")):
        if path.parent in (run.path / "checkpoints", *run.path.glob("checkpoints/shard-*")):
            with suppress(DamagedFile):
                facts = read_facts(path)
                begun[f"{facts['share']:.0%}"] += [n for n in facts["folds"] if n < count]
    lines += [f"  Saved at {share} of training: {_ranges(n)}" for share, n in begun.items() if n]
    with suppress(DamagedFile):
        lines.append(f"  The final model: {run.load_final().model.failure or 'saved'}.")
    if run.finished:
        lines.append("The run is finished.")
    elif running:
        shards = [f"shard {shard}" for shard in running if shard.count > 1]
        lines.append(f"Training now: {', '.join(shards) or 'one command, for all folds'}.")
    else:
        lines.append("Nothing is training. Run the same command again to go on.")
    return "\n".join(lines)


def _ranges(numbers: Iterable[int]) -> str:
    """As in 0-3, 7."""
    stretches = groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in stretch] for _, stretch in stretches]
    return ", ".join(f"{r[0]}-{r[-1]}" if len(r) > 1 else str(r[0]) for r in runs)
