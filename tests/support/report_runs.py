"""Finished run folders with made-up predictions, for sizes and names that are slow to train."""

import numpy as np
import pandas as pd
import yaml
from scipy.special import softmax

from painnet.config.composition import compose_settings
from painnet.core.storage import write_atomically, write_json
from painnet.evaluation.held_out import HeldOut
from painnet.evaluation.metrics import score
from painnet.evaluation.verdict import with_verdict
from painnet.protocol.positive import positive_class
from painnet.protocol.task import Task
from painnet.runs.folder import FORMAT, RunFolder

HOSTILE = [
    "<script>document.title='ran'</script>",
    "\"><img src=missing.png onerror=document.title='ran'>",
    r"$\frac{a$_%&{{7*7}}",
    "=1+1",
    "../up",
    "_hidden",
    "NA",
    "007",
    "被験者\u3000痛み",
    "مريض",
    "a very long name " * 8 + "end",
]


def made_up_run(folder, subjects, classes, each=24, overrides=(), metadata=None, **metrics):
    """`classes` is None for regression. `metadata` maps the predictions to more columns."""
    random, task = np.random.default_rng(0), Task(classes)
    who = np.repeat(np.arange(len(subjects)), each)
    skill = random.uniform(0.3, 3, len(subjects))[who]
    table = pd.DataFrame(
        {"sample": [f"s{n}" for n in range(len(who))], "subject": np.array(subjects, object)[who]}
    ).assign(fold=who)
    if classes:
        truth = np.arange(len(who)) % len(classes)
        logits = random.normal(size=(len(who), len(classes)))
        chances = softmax(logits + skill[:, None] * np.eye(len(classes))[truth], axis=1)
        table = table.assign(label=task.decode(truth), prediction=task.decode(chances.argmax(1)))
        table = table.join(pd.DataFrame(chances, columns=[f"p_{name}" for name in classes]))
        held = HeldOut(table, task, None, positive_class(classes, None))
    else:
        truth = random.integers(0, 6, len(who)).astype(float)
        guess = 1 + 0.6 * truth + random.normal(size=len(who)) / np.sqrt(skill)
        table = table.assign(label=truth, prediction=guess)
        held = HeldOut(table, task, {str(fold): [2.5] for fold in range(len(subjects))})
    settings = compose_settings(list(overrides), None)
    write_atomically(folder / "config.yaml", yaml.safe_dump(settings, sort_keys=False))
    write_json(
        folder / "run.json",
        {"format": FORMAT, "folds": 1, "identity": {}, "libraries": {"painnet": "0.1.0"}},
    )
    usual = {"classes": classes, "samples": len(who), "subjects": len(subjects)}
    usual |= {"folds": len(subjects), "caveats": ["The data is simulated."]}
    usual |= {"chosen": [], "notes": [], "left_out": [], **score(held)}
    usual = with_verdict(usual, baseline_samples=[], balancing=None, controls=[], permutations=None)
    samples = table[["sample", "subject", "label"]].assign(**metadata(table) if metadata else {})
    run = RunFolder(folder)
    run.finish(usual | metrics, {"predictions": table, "samples": samples})
    return run


def hostile_run(folder):
    return made_up_run(
        folder,
        HOSTILE,
        HOSTILE,
        metadata=lambda table: {HOSTILE[0]: np.array(HOSTILE[2:4])[table["fold"] % 2]},
        caveats=HOSTILE[:3],
        notes=HOSTILE[:2],
        left_out=[{"unit": "subject", "name": name, "reason": name} for name in HOSTILE],
        chosen=[{"fold": fold, "model.kind": name} for fold, name in enumerate(HOSTILE)],
    )
