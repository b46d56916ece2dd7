"""Measure which features, channels and moments a run's models rely on."""

from collections.abc import Sequence

from painnet.cli.commands import settings_parser


def run(arguments: Sequence[str]) -> None:
    parser = settings_parser(
        "explain",
        __doc__,
        "settings:\n"
        "  run_dir=RUN              the finished run; importance.csv and figures go there\n"
        "  metric=NAME              mean_recall, accuracy, balanced_accuracy, log_loss; mse, mae\n"
        "  levels=[channel,family]  what to shuffle; left out, every level of up to 2,000 parts\n"
        "  groups.NAME=[eda*,hr]    columns or channels of your choice, shuffled together\n"
        "  moments=N                spans of a window (10), or of a sequence (up to 50)\n"
        "  repeats=N                shuffles; left out, 1 to 20, for about 5,000 samples in all\n"
        "  within=auto              shuffle within each `subject`, or among `everyone`\n"
        "  seed=0                   of the shuffles\n"
        "  data.root, trust, device, cache_dir and workers, as for evaluate",
    )
    overrides = parser.parse_intermixed_args(arguments).settings

    from painnet.analysis.explanation import explain

    explain(*overrides)
