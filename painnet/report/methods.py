"""A methods paragraph from a run's settings.

Each part gives its own words. They say only what holds under all of its settings, whose values
follow in brackets.
"""

import re
from dataclasses import replace
from typing import Any

from painnet.config.overrides import dotted
from painnet.config.parts import about, is_shipped
from painnet.config.settings import (
    DESCRIPTIVE_KEYS,
    FURTHER_TRAINING_KEYS,
    USUAL_VALIDATION,
    Removals,
    Section,
)
from painnet.errors import listed
from painnet.features.joined import is_joined
from painnet.models.auto import by_trees
from painnet.protocol.preparation.notes import describe_removals
from painnet.report.phrases import CHANGES, FILTERING, SCALING, SEARCHES
from painnet.report.record import Record

_SEARCHED = "searched"
_UNLISTED = {*DESCRIPTIVE_KEYS, "token", "root"}
_CUTTING = ("task", "window", "step", "events", "trigger", "rating", "min_quality")
_TRAINING = (
    "optimizer",
    "learning_rate",
    "weight_decay",
    "clip_norm",
    "momentum",
    *FURTHER_TRAINING_KEYS,
)


def methods_paragraph(record: Record) -> str:
    painnet = f"painnet {record.libraries.get('painnet', '')}".rstrip()
    if "fused" in record.settings:
        method, closing = _fusion(record), f"The runs were fused with {painnet}."
    elif "scored_on" in record.settings:
        method, closing = _transfer(record), f"The model was scored with {painnet}."
    else:
        method = [_corpus(record.settings["data"]), *_task(record), *_method(record)]
        closing = f"The study was run with {painnet} and seed {record.settings['seed']}."
    caveats = map(record.without_paths, record.metrics["caveats"])
    return " ".join([*method, _scoring(record), *caveats, closing])


def searched_keys(record: Record) -> list[str]:
    """The search's space. Folds may choose more than that, as with `model.C=auto`."""
    search = record.settings.get("search")
    if not search:
        return []
    usual = {"model": about(record.settings["model"]).search}
    space = dotted(search.get("space") or usual)
    return [key for key, values in space.items() if values not in (None, {})]


def shown(value: object) -> str:
    """A setting's value. Of a path, only the last part."""
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, float):
        return f"{value:g}"
    if value is None or isinstance(value, bool):
        return {None: "none", True: "true", False: "false"}[value]
    text = str(value)
    # A hub's `owner/model` is no path.
    is_path = re.search(r"^[~./]|\\|/.*/|/.*\.[A-Za-z]+$", text)
    return re.split(r"[/\\]", text.rstrip("/\\"))[-1] if is_path else text


def _marked(settings: Section, searched: list[str], prefix: str = "") -> Section:
    """A searched setting's value in the config is not the one that was used."""
    return {
        key: _SEARCHED
        if f"{prefix}{key}" in searched
        else _marked(value, searched, f"{prefix}{key}.")
        if isinstance(value, dict)
        else value
        for key, value in settings.items()
    }


def _own(section: Section, thing: str) -> str:
    code = "" if is_shipped(section) else f", {section.get('_target_')}"
    return f"a user-supplied {thing}{code}"


def _values(section: Section, *omitted: str) -> str:
    kept = dotted({k: v for k, v in section.items() if k not in (*_UNLISTED, *omitted)})
    pairs = [f"{key} = {shown(value)}" for key, value in kept.items() if key]
    return f" [{'; '.join(pairs)}]" if pairs else ""


def _method(record: Record) -> list[str]:
    searched = searched_keys(record)
    settings = _marked(record.settings, searched)
    return [
        *describe_removals(Removals(**record.settings.get("removed") or {})),
        *_features(settings["features"]),
        *_model(record, settings),
        *_techniques(record, settings),
        *_evaluation(record, searched),
    ]


def _transfer(record: Record) -> list[str]:
    settings = record.settings
    return [
        f"One model was fitted to all subjects of its training data. {_corpus(settings['data'])}",
        *_features(settings["features"]),
        f"The model was {about(settings['model']).methods or _own(settings['model'], 'model')}.",
        f"It was then scored on other people. {_corpus(settings['scored_on'])}",
        *_task(record),
    ]


def _fusion(record: Record) -> list[str]:
    """Runs that differ by seed alone are described once."""
    runs = record.settings["fused"].values()
    corpora = list(dict.fromkeys(_corpus(settings["data"]) for settings in runs))
    seeds: dict[str, list[int]] = {}
    for settings, counts in zip(runs, record.metrics["fused"], strict=True):
        method = _method(replace(record, settings=settings, metrics=record.metrics | counts))
        corpus = [_corpus(settings["data"])] * (len(corpora) > 1)
        seeds.setdefault(" ".join([*corpus, *method]), []).append(settings["seed"])
    averaged = "predictions were averaged with equal weights"
    if record.classes:
        averaged = "class probabilities were averaged with equal weights, and the likeliest chosen"
    return [
        *(corpora if len(corpora) == 1 else []),
        *_task(record),
        f"{len(runs)} separately trained runs were fused: for each sample, their held-out "
        f"{averaged}. Nothing was fitted in the fusion.",
        *(
            f"Method {number}, with seed{'s' * (len(own) > 1)} {listed(own, 100)}: {method}"
            for number, (method, own) in enumerate(seeds.items(), 1)
        ),
    ]


def _corpus(data: Section) -> str:
    corpus = about(data).methods
    choices = ("part", "signals", "source", "target", "label", "trial_seconds", "where")
    used = {k: data[k] for k in (*choices, "channels", "shift", "seconds") if data.get(k)}
    used |= {k: data[k] for k in _CUTTING if data.get(k)}
    return f"The data came from {corpus or _own(data, 'corpus')}{_values(used)}."


def _task(record: Record) -> list[str]:
    metrics, task = record.metrics, "to predict a number for each sample"
    if record.classes:
        task = f"to tell {len(record.classes)} classes apart ({listed(record.classes, 10)})"
    return [
        f"The task was {task}.",
        f"Testing covered {metrics['samples']:,} samples of {metrics['subjects']:,} "
        f"subject{'s' * (metrics['subjects'] > 1)}.",
    ]


def _features(features: Section) -> list[str]:
    if is_joined(features):
        sets = features["sets"]
        each = [sentence for own in sets.values() for sentence in _features(own)]
        joined = f"These {len(sets)} feature sets ({listed(sets, 20)}) were joined in one table."
        return [*dict.fromkeys(each), *[joined] * (len(sets) > 1)]
    text = about(features).methods
    if text is None:
        return [f"The inputs came from {_own(features, 'feature set')}{_values(features)}."]
    before, after = [], []
    if "filters" in features:
        where = FILTERING.get(features["filter_over"])
        before.append(
            f"Signals were Butterworth-filtered by kind of channel{f', {where}' if where else ''}."
        )
    if features.get("three_planes") is True:
        text += " on three orthogonal planes (LBP-TOP; Zhao and Pietikäinen, 2007)"
    if study := about(features).as_in:
        text += f", as in {study}"
    if features.get("cropped") is False:
        before.append("The face in each clip was located, aligned and cropped.")
    if str(features.get("backbone")).startswith("vgg"):
        text += " (VGG; Simonyan and Zisserman, 2014)"
    if features.get("scaling") in SCALING:
        after.append(SCALING[features["scaling"]])
    values = _values(features, "filters", "filter_over", "scaling", "three_planes", "cropped")
    return [*before, f"{text}{values}.", *after]


def _model(record: Record, settings: Section) -> list[str]:
    model = settings["model"]
    is_network = model.get("family", "network") == "network"
    words = about(model).methods
    known = words and is_shipped(model)
    own = _own(model, "network" if is_network else "estimator")
    unused = _unused_by_svm(record, model) if known and "kernel" in model else []
    values = _values(model, "features", *unused, *(_TRAINING if is_network else ()))
    sentences = [f"The model was {words or own}{values}."]
    holds = model | {"always": True, "classes": record.classes}
    holds["trees"] = any(by_trees(name) in _members(record) for name in _members(record))
    sentences += [text for when, text in about(model).details.items() if holds.get(when)]
    sentences += [
        f"Each fold chose {key} by cross-validation on its own training subjects."
        for key in ("C", "alpha")
        if known and model.get(key) == "auto"
    ]
    if is_network:
        sentences += _training(record, settings)
    if record.classes and settings["class_weight"] == "balanced":
        sentences.append("Classes were weighted equally in training.")
    if record.metrics["balancing"] == "people":
        sentences.append("Every fit had equally many subjects, and samples, of each class.")
    elif record.metrics["balancing"] == "samples" and not (
        is_network or about(model).weighs_samples
    ):
        but = ", except those of ridge regression," * (model.get("family") == "recipe")
        sentences.append(f"Fits{but} were averaged over balanced subsets of the samples.")
    return sentences


def _members(record: Record) -> list[str]:
    """Those of a late fusion, each of which has a share in every fold."""
    keys: dict[str, Any] = next(iter(record.metrics["chosen"]), {})
    return [key.removesuffix(": share") for key in keys if key.endswith(": share")]


def _unused_by_svm(record: Record, model: Section) -> list[str]:
    by_kernel = {"linear": ["gamma", "degree", "coef0"], "rbf": ["degree", "coef0"]}
    return by_kernel.get(model["kernel"], []) + ["epsilon"] * bool(record.classes)


def _training(record: Record, settings: Section) -> list[str]:
    model, patience = settings["model"], settings["patience"]
    names = {"adam": "Adam (Kingma and Ba, 2015)", "sgd": "stochastic gradient descent"}
    recipe: dict[str, Any] = {key: model[key] for key in _TRAINING[1:] if model.get(key)}
    if model.get("optimizer", "adam") == "adam":
        recipe.pop("momentum", None)  # only SGD reads it
    epochs = settings["epochs"]
    if epochs is None and record.curves is not None and not patience:
        epochs = record.curves["epoch"].astype(int).max()
    recipe |= {"batch_size": settings["batch_size"]} | ({"epochs": epochs} if epochs else {})
    loss = "cross-entropy" if record.classes else "the squared error, once standardised"
    optimiser = names.get(model.get("optimizer", "adam"), "a searched optimiser")
    if recipe.pop("loss", None):
        loss = "the authors' own"
    sentences = [f"Training used {optimiser}{_values(recipe)}, and the loss on labels was {loss}."]
    if record.metrics.get("own_steps"):
        sentences = ["It was a LightningModule with its own steps, loss and optimiser."]
    validated = record.curves is not None and record.curves["validation_loss"].str.len().gt(0).any()
    if patience or settings["validation"] or validated:
        share = settings["validation"] or USUAL_VALIDATION
        sentences.append(
            f"Each fold set aside {share:.0%} of its training subjects for validation."
        )
    if patience:
        sentences.append(
            f"Training stopped early after {patience} epoch{'s' * (patience > 1)} without a "
            "better validation loss, and the best epoch was kept."
        )
    return sentences


def _techniques(record: Record, settings: Section) -> list[str]:
    """A run from before a technique existed has no key for it."""
    sentences = []
    if used := {k: v for k, v in (settings.get("augment") or {}).items() if k in CHANGES and v}:
        changes = listed([CHANGES[key] for key in used], len(used))
        sentences.append(f"Training batches alone were augmented with {changes}{_values(used)}.")
    if settings.get("ordinal") and len(record.classes) > 2:
        sentences.append("The classes were modelled as ordered levels, and the median predicted.")
    if (size := settings.get("ensemble", 1)) != 1:
        sentences.append(f"Each fold averaged the predictions of {size} models of different seeds.")
    if part := settings.get("late_fusion"):
        part = "channel, and for any other feature set" if part == "channel" else "feature set"
        sentences.append(f"One such model was fitted for each {part}.")
    inner = "on its own training subjects that inner fits left out"
    if part or _members(record):
        outputs = "calibrated log-probabilities" if record.classes else "predictions"
        sentences.append(
            f"Late fusion combined the {outputs} of the models that had a sample's features, "
            f"with weights that each fold learnt {inner}."
        )
    elif settings.get("calibrate") and record.classes:
        sentences.append(f"Each fold calibrated its probabilities by temperature scaling, {inner}.")
    if others := settings.get("train_also"):
        sentences.append(
            f"Each fold also trained on {len(others)} other corp{'ora' if others[1:] else 'us'}, "
            "without the people known to be its held-out ones. That data was never scored."
        )
    if settings.get("init_from"):
        share = settings.get("init_rate") or "0.1 (1 if its head was new)"
        slower = f", at {share} times the learning rate" * (not record.metrics.get("own_steps"))
        sentences.append(f"Each fold's network started from one trained on other people{slower}.")
    if callbacks := settings.get("callbacks"):
        sentences.append(f"Training ran under Lightning callbacks ({listed(callbacks, 20)}).")
    if baseline := settings.get("baseline"):
        labels = listed(baseline if isinstance(baseline, list) else [baseline])
        sentences.append(
            f"Each person's features were taken relative to samples of theirs labelled {labels}, "
            "which were neither trained on nor scored."
        )
    if (adapt := settings.get("adapt")) and adapt.get("use"):
        sentences.append(_adaptation(adapt, settings["model"], bool(record.classes)))
    return sentences


def _adaptation(adapt: Section, model: Section, classifies: bool) -> str:
    samples = f"up to {adapt['samples']} labelled sample{'s' * (adapt['samples'] != 1)}"
    samples += " of each class from" if classifies else " from"
    how, keys = "was then fine-tuned on", ["steps", "learning_rate", "share"]
    if model.get("family", "network") != "network":
        how, keys = "was also fitted on", ["weight"]
    values = _values({key: adapt[key] for key in keys if adapt.get(key)})
    return f"Each fold's model {how} {samples} its held-out person{values}."


def _evaluation(record: Record, searched: list[str]) -> list[str]:
    protocol, search = record.settings["protocol"], record.settings.get("search")
    folds = record.metrics["folds"]
    if known := about(protocol).methods:
        sentences = [known.replace("{folds}", str(folds)) + "."]
    else:
        sentences = [f"The {folds} folds came from {_own(protocol, 'split')}{_values(protocol)}."]
    if search:
        how = SEARCHES[search["method"]].format(trials=search.get("trials"))
        sentences.append(
            f"Each fold chose {listed(searched, 20) or 'its settings'} by {how}, nested in up to "
            f"{search['folds']} inner folds of its own training subjects."
        )
    adapted = ", adaptation aside" * bool((record.settings.get("adapt") or {}).get("use"))
    return [
        *sentences,
        "Each fold's model, and any dropping of columns, median imputation and scaling across "
        f"samples that precedes it, was fitted on that fold's training samples{adapted}.",
    ]


def _scoring(record: Record) -> str:
    metrics = record.metrics
    headline = "the mean squared error over subjects, divided by that of each fold's training mean"
    if record.classes:
        headline = (
            "each class's recall, averaged over the subjects who had it, and then over classes"
        )
    sentences = [f"The main score was {headline}."]
    if metrics["headline"]["interval"]:
        factor = metrics["headline"]["inflation"]
        sentences.append(
            "Its 95% interval is Student's, over subjects"
            + f", with the variance multiplied by {factor:.2f} since folds share training data"
            * (factor > 1)
            + "."
        )
    if test := metrics["permutations"]:
        sentences.append(
            f"It was tested against {test['count']:,} repeats of the whole study with the labels "
            "of whole trials or subjects shuffled."
        )
    return " ".join(sentences)
