"""Send a finished run to Weights & Biases, from its folder."""

import argparse
from collections.abc import Sequence

from painnet.core.progress import Terminal
from painnet.errors import PainnetError


def run(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="painnet upload", description=__doc__)
    parser.add_argument("run_dir", metavar="RUN")
    parser.add_argument("settings", nargs="*", metavar="logger.key=value", help="as for train")
    options = parser.parse_args(arguments)

    from painnet.config.overrides import override_values
    from painnet.runs.folder import RunFolder
    from painnet.tracking.journal import sent_marker
    from painnet.tracking.loggers import WandbLogger, WandbSettings

    folder = RunFolder(options.run_dir.removeprefix("run_dir="))
    folder.require_finished()
    folder.require_models()
    given = {k.removeprefix("logger."): v for k, v in override_values(options.settings).items()}
    # Whether models may leave the machine is for this command to say, not for the folder.
    saved = folder.settings()["logger"] | {"offline": False, "models": False, "wait": 600}
    settings = WandbSettings.of(saved | given)
    sent_marker(folder.path).unlink(missing_ok=True)
    WandbLogger(settings).upload(folder, Terminal())
    if not settings.offline and not sent_marker(folder.path).exists():
        raise PainnetError("The run was not sent. Check the connection, and `wandb login`.")
