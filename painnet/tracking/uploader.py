"""The process that runs the W&B client. It reads the run folder, and nothing else.

A line on its input says how the study ended. If the input closes first, the study was killed.
"""

import json
import os
import secrets
import shutil
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from painnet.core.storage import write_atomically
from painnet.runs.claims import Shard
from painnet.runs.folder import RunFolder
from painnet.tracking.contents import log_results, public_config, public_name
from painnet.tracking.journal import follow_rows, sent_marker, tracking_folder
from painnet.tracking.loggers import WandbSettings

_SECONDS_TO_CONNECT = 20
_SECONDS_BETWEEN_LOOKS = 0.5
# By default the client records the host, the command line, git's state and all that is printed.
_PRIVATE = {
    "console": "off",
    "disable_git": True,
    "disable_job_creation": True,
    "host": "painnet",
    "program": "painnet",
    "program_abspath": "painnet",
    "program_relpath": "painnet",
    "save_code": False,
    "silent": True,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


def upload(run: RunFolder, shard: Shard, settings: WandbSettings, ending: list[str]) -> None:
    client = _start(run, shard, settings)
    if client.disabled:
        print("it is disabled, so nothing is sent.", flush=True)
        return
    client.define_metric("epoch", summary="none")
    client.define_metric("*", step_metric="epoch")
    step, ended = 0, False
    for row in follow_rows(run.path, shard):
        if row is not None:
            # On resuming, the client drops the steps that the server already has.
            client.log(row, step=step, commit=True)
            step += 1
        elif ended:
            break
        elif ending:
            ended = True  # look once more, for rows written just before the end
        else:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
    finished = ending == ["finished"]
    whole = finished and run.finished
    if whole:
        log_results(client, run, settings.models, in_sweep="WANDB_SWEEP_ID" in os.environ)
    online, folder = not client.offline, Path(client.dir).parent
    client.finish(exit_code=0 if finished else 1)
    if whole and online:
        write_atomically(sent_marker(run.path), "")
    elif finished and not online:
        print(f"logged offline. Send it with: wandb sync {folder}", flush=True)


def _start(run: RunFolder, shard: Shard, settings: WandbSettings) -> Any:
    import wandb

    folder, config = tracking_folder(run.path, shard), run.settings()
    name, study = public_name(config), _study_id(run)
    own_id = study if shard.count == 1 else f"{study}-{shard.name}"
    title = os.environ.get("WANDB_NAME") or name
    tags = [*settings.tags, *map(str.strip, os.environ.get("WANDB_TAGS", "").split(","))]
    tags += ["simulated"] * (config["data"].get("_name_") == "simulated")
    arguments: dict[str, Any] = {
        "project": settings.project or os.environ.get("WANDB_PROJECT") or "painnet",
        "entity": settings.entity,
        "group": settings.group or (f"{name}-{study}" if shard.count > 1 else None),
        "tags": list(dict.fromkeys(filter(None, tags))),
        "name": title if shard.count == 1 else f"{title} ({shard})",
        "id": os.environ.get("WANDB_RUN_ID", own_id) if "WANDB_SWEEP_ID" in os.environ else own_id,
        "dir": folder,
        "config": public_config(config),
    }
    private: dict[str, Any] = {**_PRIVATE, "init_timeout": _SECONDS_TO_CONNECT}
    # Offline, a resumed run would start again at step 0. This one replaces it, whole.
    for superseded in folder.glob("wandb/offline-run-*"):
        shutil.rmtree(superseded)
    if not settings.offline and os.environ.get("WANDB_MODE") not in ("offline", "dryrun"):
        try:
            client = wandb.init(**arguments, resume="allow", settings=wandb.Settings(**private))
        except wandb.Error as error:
            print(f"logging offline, since it cannot connect: {_first_line(error)}", flush=True)
        else:
            print(client.url, flush=True)
            return client
    return wandb.init(**arguments, mode="offline", settings=wandb.Settings(**private))


def _study_id(run: RunFolder) -> str:
    """Random, since W&B refuses the id of a run that was deleted."""
    path = run.path / "tracking" / "id"
    with run.claims.turn():
        if not path.exists():
            write_atomically(path, secrets.token_hex(4))
    return path.read_text("utf-8").strip()


def _first_line(error: Exception) -> str:
    return (str(error).splitlines() or [type(error).__name__])[0]


def _main() -> None:
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    run_dir, number, count, settings = json.loads(sys.argv.pop())
    ending: list[str] = []
    study = os.fdopen(os.dup(0))

    def listen() -> None:
        for line in study:
            ending.append(line.strip())
        if hasattr(os, "killpg"):
            os.killpg(0, signal.SIGKILL)
        os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    try:
        upload(RunFolder(run_dir), Shard(number, count), WandbSettings(**settings), ending)
    except Exception as error:  # whatever the client raises, the study goes on
        print(_first_line(error), flush=True)
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    _main()
