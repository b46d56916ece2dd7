"""Run a study. The same command again resumes it."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from painnet.cli.commands import settings_parser
from painnet.core.progress import Terminal

_CONFIGS = Path(__file__).parents[2] / "configs"


def run(arguments: Sequence[str]) -> None:
    parser = settings_parser("train", __doc__, _help())
    parser.add_argument("--cfg", "-c", choices=["job"], help="print the settings, and run nothing")
    parser.add_argument("--resolve", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument(
        "--multirun", "-m", action="store_true", help="run each combination, as in seed=0,1,2"
    )
    parser.add_argument("--config-dir", "-cd", metavar="DIR", help="a folder of your own configs")
    options = parser.parse_intermixed_args(arguments)

    import yaml

    from painnet.config.composition import compose_settings
    from painnet.config.overrides import expand_sweep

    sweep = [options.settings]
    if options.multirun:
        sweep = expand_sweep(options.settings, options.config_dir)
    configs = [compose_settings(overrides, options.config_dir) for overrides in sweep]
    if options.cfg:
        print(yaml.safe_dump_all(configs, sort_keys=False, allow_unicode=True), end="")
        return

    from painnet.launching.sweep import run_sweep

    run_sweep(sweep, configs, Terminal())


def _help() -> str:
    groups = {
        folder.name: sorted(path.stem for path in folder.glob("*.yaml"))
        for folder in sorted(_CONFIGS.iterdir())
    }
    choices = [f"  {group}: {', '.join(names)}" for group, names in groups.items() if names]
    settings = (_CONFIGS / "config.yaml").read_text("utf-8").partition("\n\n")[2]
    return "\n".join(
        [
            "example:\n  painnet train data=heat_pain data.root=DIR model=mlp epochs=30\n",
            "choices (`--cfg job` shows the settings of each):",
            *choices,
            "\nsettings:",
            *(f"  {line}".rstrip() for line in settings.splitlines()),
        ]
    )
