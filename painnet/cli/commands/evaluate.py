"""Check a run's saved models against its predictions, or score it on another corpus."""

from collections.abc import Sequence

from painnet.cli.commands import settings_parser


def run(arguments: Sequence[str]) -> None:
    parser = settings_parser(
        "evaluate",
        __doc__,
        "settings:\n"
        "  run_dir=RUN        the finished run\n"
        "  data.root=PATH     where its data lies, if that has moved\n"
        "  data=NAME data.root=PATH   another corpus, on which to score the final model\n"
        "  output=DIR         where its predictions and report go; by default under runs/\n"
        "  labels={pain:T3}   which of the model's labels each of that corpus's means\n"
        "  same_people=true   its subjects are the training subjects of the same name\n"
        "  trust=[my.Net]     code of your own that the run may import\n"
        "  device, cache_dir and workers, as for train",
    )
    overrides = parser.parse_intermixed_args(arguments).settings

    from painnet.api import evaluate

    evaluate(*overrides)
