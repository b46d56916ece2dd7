"""Predict new samples, or a long recording's pain curve, with a run's final model."""

from collections.abc import Sequence

from painnet.cli.commands import settings_parser
from painnet.errors import PainnetError


def run(arguments: Sequence[str]) -> None:
    parser = settings_parser(
        "predict",
        __doc__,
        "settings:\n"
        "  run_dir=RUN                   the finished run\n"
        "  output=FILE                   the CSV file to write; a curve's plot goes beside it\n"
        "  data=manifest data.root=DIR   samples, read as for train; they need no labels\n"
        "  input=FILE                    or a file or a device's folder; repeat it for several\n"
        "                                short files, or for those of one session\n"
        "  window=SECONDS step=SECONDS   for a long file; as in training, and half of that\n"
        "  data.sampling_rate=HZ         for a table of signals with no time column\n"
        "  subject=NAME                  whose files they are, for subject_zscore\n"
        "  baseline=FILE                 that person at rest, for a run with baseline=LABEL\n"
        "  features.weights=FILE         where pretrained weights lie, if they have moved\n"
        "  trust=[my.Net]                code of your own that the run may import\n"
        "  device and workers, as for train",
    )
    overrides = parser.parse_intermixed_args(arguments).settings
    if not any(o.startswith("output=") and o != "output=" for o in overrides):
        raise PainnetError("Name the file for the predictions: output=FILE.csv.")

    from painnet.api import predict

    predict(*overrides)
