"""How busy painnet keeps a GPU with an image network. Weights are random, and pictures simulated.

Each function returns painnet's seconds, and those of the same network with its inputs ready.
"""

import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import timm
import torch
from safetensors.torch import save_file

from benchmarks.studies import prepared_study, race, settings_of
from painnet.core.cache import Cache
from painnet.core.progress import Reporter
from painnet.core.threads import count_cores, map_in_threads
from painnet.features.backbones.embedding import Embedder
from painnet.features.extraction import Extraction
from painnet.training.networks.learner import NetworkLearner

_BARE_BATCHES = (64, 256)
_MOST_RELATIVE_ERROR = 5e-3


def random_weights(name, folder):
    torch.manual_seed(0)
    save_file(timm.create_model(name).state_dict(), path := folder / f"{name}.safetensors")
    return path


def embedding(name, kind, clip_shape, scratch, clips=1000):
    """From pictures in memory to embeddings in the cache, against one batch on the GPU."""
    weights, workers = random_weights(name, scratch), count_cores(None)
    extraction = Extraction(Cache(str(scratch), None), Reporter(), workers, "cuda", False, True)
    embed = Embedder(extraction, name, str(weights), None, kind)
    random = np.random.default_rng(0)
    first, *others = random.integers(256, size=(clips + 1, *clip_shape), dtype=np.uint8)
    exact = kind(name, weights, None).cuda()
    expected = exact(torch.from_numpy(first).cuda()).cpu().numpy()
    error = np.linalg.norm(embed(first) - expected) / np.linalg.norm(expected)
    assert error < _MOST_RELATIVE_ERROR, f"the embeddings differ from float32's by {error:.1e}"
    (ours,), _ = race([lambda: list(map_in_threads(embed, others, workers))], 1)
    bare = partial(_seconds_for_picture, exact.halved().model, exact.size)
    return ours, clips * clip_shape[0] * min(map(bare, _BARE_BATCHES))


def _seconds_for_picture(model, size, batch):
    pictures = torch.rand(batch, 3, *size, device="cuda").half()
    pictures = pictures.contiguous(memory_format=torch.channels_last)

    def once():
        model(pictures)
        torch.cuda.synchronize()

    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        return race([once], 9)[0][0] / batch


def fine_tuning(name, overrides, scratch):
    """An epoch of one fold, against an epoch on a batch that stays on the GPU."""
    overrides = [*overrides, "model=vgg16_bilstm", "features.tune_blocks=1", "device=cuda"]
    overrides += [f"features.backbone={name}", f"features.weights={random_weights(name, scratch)}"]
    overrides += ["epochs=3", "checkpoint_seconds=1000", f"cache_dir={scratch}"]
    prepared = prepared_study(*overrides)
    learner = NetworkLearner(settings_of(*overrides), prepared.problem)

    def seconds_for_epoch():
        clock = _EpochClock()
        list(learner.fit(prepared.folds[:1], (), Path(tempfile.mkdtemp(dir=scratch)), clock))
        return np.diff(clock.times).mean()

    ours, data = seconds_for_epoch(), learner.trainer.data
    batch = data.inputs(torch.arange(learner.settings.batch_size), training=False)
    data.inputs = lambda rows, training: batch
    return ours, seconds_for_epoch()


class _EpochClock(Reporter):
    def __init__(self):
        self.times = []

    def epoch(self, points):
        self.times.append(perf_counter())
