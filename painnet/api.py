"""The commands as Python functions. Settings are written as on the command line."""

from collections.abc import Sequence

import pandas as pd

from painnet.config.composition import compose_settings
from painnet.core.progress import Reporter, Terminal
from painnet.corpora.arrays import corpus_from_table, corpus_from_windows
from painnet.corpora.corpus import Corpus
from painnet.corpora.joining import join_modalities
from painnet.errors import PainnetError, Unfinished
from painnet.launching.sweep import run_sweep
from painnet.prediction.model import Model
from painnet.prediction.request import Request
from painnet.report.terminal import describe_results
from painnet.runs.folder import Result
from painnet.runs.python_objects import holding

__all__ = [
    "Corpus",
    "Model",
    "Result",
    "corpus_from_table",
    "corpus_from_windows",
    "evaluate",
    "join_modalities",
    "load_model",
    "predict",
    "train",
]


def train(
    *settings: str,
    data: Corpus | None = None,
    model: object = None,
    loss: object = None,
    callbacks: Sequence[object] = (),
    config_dir: str | None = None,
    quiet: bool = False,
) -> Result:
    """Run a study, or resume it: `train("data=heat_pain", "data.root=DIR", "model=mlp")`.

    `data` is a corpus of your own. `model` is a scikit-learn estimator, an `nn.Module` or
    LightningModule, or a class or function that builds one from `(input_shape, outputs)`. `loss`
    and Lightning's `callbacks` are for networks.
    """
    with holding(data, model, loss, callbacks) as choices:
        for key, value in (("data", data), ("model", model)):
            if value is not None and any(s.startswith(f"{key}=") for s in settings):
                raise PainnetError(f"{key} is both named in the settings and given. Keep one.")
        config = compose_settings([*settings, *choices], config_dir)
        if choices and config.get("launcher"):
            raise PainnetError("A launcher's jobs cannot be given Python objects. Use a config.")
        results = run_sweep([settings], [config], Reporter() if quiet else Terminal())
    if not results:
        raise Unfinished("The study is not finished. Call again once its shards or jobs are.")
    return results[0]


def evaluate(
    *settings: str, data: Corpus | None = None, model: object = None, quiet: bool = False
) -> Result:
    """Predict again with a run's saved models: `evaluate("run_dir=RUN")`.

    With other data, score the run's final model on the people there that it has never seen.
    The predictions and a report then go to `output=DIR`, or to a new folder under `runs/`.
    """
    from painnet.prediction.reproduction import OtherData, reproduce
    from painnet.prediction.transfer import transfer

    request = Request.of("evaluate", settings, ["data", "labels", "same_people", "output"])
    reporter = Reporter() if quiet else Terminal()
    with holding(data, None) as choices, holding(None, model):
        if request.may_be_own_data(data):
            try:
                reproduction = reproduce(request.machine, request.root, request.trusted, reporter)
            except OtherData:
                if request.root is None:
                    raise
            else:
                reporter.say(describe_results(reproduction.result.metrics))
                difference = reproduction.largest_difference
                closeness = f"to within {difference:.1g}" if difference else "exactly"
                reporter.say(f"The saved models reproduce the run's predictions {closeness}.")
                return reproduction.result
        result = transfer(request.load_model(model), request, choices, reporter)
    reporter.say(describe_results(result.metrics))
    return result


def predict(
    *settings: str, data: Corpus | None = None, model: object = None, quiet: bool = False
) -> pd.DataFrame:
    """Use a run's final model: `predict("run_dir=RUN", "input=FILE")`.

    Nothing is written without `output=FILE`. `model` is the one that `train` was given, if any.
    """
    from painnet.prediction import predicting

    keys = ["data", "input", "output", "window", "step", "subject"]
    request = Request.of("predict", settings, keys)
    with holding(data, None) as choices:
        reporter = Reporter() if quiet else Terminal()
        return predicting.predict(request.load_model(model), request, choices, reporter)


def load_model(*settings: str, model: object = None) -> Model:
    """Load a run's final model once, to `predict` with often: `load_model("run_dir=RUN")`."""
    return Request.of("load_model", settings, []).load_model(model)
