"""Running one study or several, and showing their results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from painnet.config.settings import Settings, check
from painnet.core.progress import Reporter
from painnet.digests import digest
from painnet.errors import PainnetError, listed
from painnet.launching.slurm import submit
from painnet.report.terminal import describe_sweep
from painnet.runs.folder import Result
from painnet.study import run_study


def run_sweep(
    sweep: Sequence[Sequence[str]], configs: Sequence[dict[str, Any]], reporter: Reporter
) -> list[Result]:
    """`sweep` holds the overrides that gave each config. Each study resumes on its own."""
    studies = plan_sweep(sweep, configs)
    if studies[0][1].launcher is not None:
        submit([settings for _, settings in studies], reporter)
        return []
    results, failed = {}, []
    for number, (title, settings) in enumerate(studies, start=1):
        if len(studies) > 1:
            shard = f" shard={settings.shard}" if settings.shard else ""
            reporter.say(f"\nStudy {number} of {len(studies)}: {(title + shard).strip()}")
        try:
            result = _run(settings, reporter)
        except PainnetError as error:
            if len(studies) == 1:
                raise
            reporter.say(f"Error: {error}")
            failed.append(title or f"shard={settings.shard}")
            continue
        if result is not None:
            results[title] = result
            reporter.say(f"Results are in {result.run_dir}")
    if len(results) > 1:
        reporter.say(describe_sweep([(title, result.metrics) for title, result in results.items()]))
    if failed:
        raise PainnetError(f"{len(failed)} of {len(studies)} studies failed: {listed(failed)}.")
    return list(results.values())


def _run(settings: Settings, reporter: Reporter) -> Result | None:
    try:
        return run_study(settings, reporter)
    except MemoryError as error:
        raise PainnetError(
            f"The study ran out of memory ({str(error) or 'no size is known'}). Set workers=1, or "
            "choose fewer features or samples. Its finished folds are kept."
        ) from None


def plan_sweep(
    sweep: Sequence[Sequence[str]], configs: Sequence[dict[str, Any]]
) -> list[tuple[str, Settings]]:
    """Name each study by what sets it apart, and give it its own folder inside any `run_dir`."""
    studies = []
    for own, config in zip(sweep, configs, strict=True):
        distinct = [o for o in own if any(o not in other for other in sweep)]
        title = " ".join(o for o in distinct if not o.startswith("shard="))
        if title and config["run_dir"] is not None:
            folder = quote(title.replace(" ", ","), safe="=,")
            config = config | {"run_dir": str(Path(config["run_dir"]) / folder)}
        if title and config["logger"].get("group", "") is None:
            group = f"sweep-{digest([list(overrides) for overrides in sweep])[:8]}"
            config = config | {"logger": config["logger"] | {"group": group}}
        studies.append((title, check(Settings, config)))
    return studies
