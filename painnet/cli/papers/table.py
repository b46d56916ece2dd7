"""A paper's table: one study for each experiment preset that names it under `published`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from painnet.config.composition import compose_settings
from painnet.config.overrides import key_of, override_values
from painnet.config.parts import CONFIGS
from painnet.config.settings import Machine, Settings, check
from painnet.core.progress import Reporter
from painnet.digests import digest
from painnet.errors import PainnetError, listed
from painnet.report.published import Published, Row, describe_table, tabulate
from painnet.report.terminal import describe_results
from painnet.runs.spreadsheets import write_csv
from painnet.study import run_study


def run_table(
    name: str,
    overrides: Sequence[str],
    reporter: Reporter,
    config_dir: str | None = None,
    only: Sequence[str] | None = None,
) -> pd.DataFrame | None:
    """Run or resume each row, then show and save the table. None if shards are outstanding."""
    presets = _presets(name, config_dir, only)
    values = override_values(overrides)
    if fixed := [key for key in ("experiment", "model") if key in values]:
        raise PainnetError(f"Each row sets its own {fixed[0]}. Leave it out, or pick --rows.")
    parent = Path(values["run_dir"]).expanduser() if values.get("run_dir") else None
    overrides = [o for o in overrides if _group(o) != "run_dir"]
    studies, skipped = _studies(presets, overrides, config_dir)
    results = {}
    for number, (preset, settings) in enumerate(studies.items(), start=1):
        reporter.say(f"\nRow {number} of {len(studies)}: experiment={preset}")
        if parent is not None:
            settings = settings.model_copy(update={"run_dir": str(parent / preset)})
        if (result := run_study(settings, reporter)) is not None:
            results[preset] = result
            reporter.say(describe_results(result.metrics))
    if len(results) < len(studies):
        reporter.say("When every shard is done, the same command without `shard` prints the table.")
        return None
    rows = [Row(p, presets[p], results.get(p), skipped.get(p)) for p in presets]
    changes = [o for o in overrides if _group(o) not in {"data", *Machine.model_fields}]
    runs = digest([result.run_dir.name for result in results.values()])
    folder = parent or Path("runs") / f"table-{name}-{runs[:8]}"
    table = tabulate(rows, changes)
    write_csv(folder / "table.csv", table)
    reporter.say(describe_table(rows, changes))
    reporter.say(f"The table is in {folder / 'table.csv'}")
    if only is None and name == "face":
        from painnet.cli.papers import face_table  # matplotlib is slow to import

        face_table.finish(overrides, config_dir, folder, reporter)
    return table


def _presets(name: str, config_dir: str | None, only: Sequence[str] | None) -> dict[str, Published]:
    folders = [CONFIGS] if config_dir is None else [Path(config_dir), CONFIGS]
    paths = {path.stem: path for folder in folders for path in folder.glob("experiment/*.yaml")}
    everything = {
        preset: check(Published, section, f"{path}: published")
        for preset, path in sorted(paths.items())
        if (section := _published_in(path))
    }
    ordered = sorted(everything.items(), key=lambda item: item[1].order)
    presets = {preset: published for preset, published in ordered if published.table == name}
    if not presets:
        known = sorted({published.table for published in everything.values()})
        raise PainnetError(f"There is no table named {name}. Choose from: {listed(known)}.")
    if unknown := [preset for preset in only or () if preset not in presets]:
        raise PainnetError(
            f"--rows {unknown[0]} is no row here. Choose from: {listed(presets, 20)}."
        )
    return {preset: presets[preset] for preset in presets if only is None or preset in only}


def _published_in(path: Path) -> Any:
    text = path.read_bytes()
    try:
        return dict(yaml.safe_load(text) or {}).get("published") if b"published" in text else None
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise PainnetError(f"{path} is not a valid preset: {error}") from None


def _studies(
    presets: dict[str, Published], overrides: list[str], config_dir: str | None
) -> tuple[dict[str, Settings], dict[str, str]]:
    """Every row is checked before the first one trains. Some may not suit the corpus."""
    corpus = [o for o in overrides if _group(o) == "data"]
    studies, skipped = {}, {}
    for preset in presets:
        try:
            config = compose_settings([f"experiment={preset}", *corpus], config_dir)
        except PainnetError as error:
            skipped[preset] = str(error)
            continue
        try:
            if corpus != overrides:
                config = compose_settings([f"experiment={preset}", *overrides], config_dir)
            studies[preset] = check(Settings, config)
        except PainnetError as error:
            raise PainnetError(f"experiment={preset}: {error}") from None
    if not studies:
        raise PainnetError(next(iter(skipped.values())))
    return studies, skipped


def _group(override: str) -> str:
    return key_of(override).partition(".")[0]
