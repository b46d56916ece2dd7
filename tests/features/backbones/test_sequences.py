"""Spectrograms and face frames through a timm backbone, frozen or fine-tuned."""

import copy
import pickle
import signal
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from backbones import WAYS, random_weights
from safetensors.torch import load_file, save_file

import painnet
from painnet.config.composition import compose_settings
from painnet.config.settings import Settings
from painnet.core.cache import Cache
from painnet.core.progress import Reporter
from painnet.core.threads import map_in_threads
from painnet.corpora.corpus import Clip, Clips
from painnet.datamodules.pictures import PictureDataModule
from painnet.datamodules.sequences import SequenceDataModule
from painnet.errors import BadSample, PainnetError
from painnet.features.backbones.augmentation import augment
from painnet.features.backbones.backbone import Backbone
from painnet.features.backbones.embedding import Embedder
from painnet.features.backbones.mel_pictures import BANDS, COLUMNS, FLOOR_DB, mel_pictures
from painnet.features.backbones.tuning import Tunable
from painnet.features.extraction import Extraction
from painnet.formats.sound import Sound
from painnet.protocol.preparation import prepare, read_corpus
from painnet.runs.folder import RunFolder
from painnet.training.networks.learner import NetworkLearner

RATE = 16_000


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return random_weights("test_resnet", tmp_path_factory.mktemp("weights"))


@pytest.fixture(scope="module")
def small(weights, tmp_path_factory):
    return [
        *("model=vgg16_bilstm", "data.people=3", "data.events=2", "epochs=2", "batch_size=4"),
        *("features.backbone=test_resnet", f"features.weights='{weights}'", "features.size=32"),
        *("features.steps=3", "device=cpu", f"cache_dir={tmp_path_factory.mktemp('cache')}"),
    ]


@pytest.fixture
def seen(monkeypatch):
    """The number of pictures in each batch that a backbone has been shown."""
    counts, forward = [], Backbone.forward
    monkeypatch.setattr(Backbone, "forward", lambda s, x: counts.append(len(x)) or forward(s, x))
    return counts


def tone(hertz, seconds=1.0, level=0.1):
    return (level * np.sin(2 * np.pi * hertz * np.arange(seconds * RATE) / RATE)).astype("f4")


def pictures(*shape):
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def embedder(folder, weights, device="cpu", half=False):
    extraction = Extraction(Cache(str(folder), None), Reporter(), 1, device, False, half)
    return Embedder(extraction, "test_resnet", str(weights), 32)


def fit(overrides, folder, change=lambda corpus: corpus):
    settings = Settings(**compose_settings(overrides))
    prepared = prepare(change(read_corpus(settings)), settings, Reporter())
    learner = NetworkLearner(settings, prepared.problem)
    return learner, prepared, list(learner.fit(prepared.folds, [], folder, Reporter()))


def test_spectrograms_match_librosa():
    librosa = pytest.importorskip("librosa")
    hop = 100
    values = np.random.default_rng(0).normal(0, 0.05, 2 * COLUMNS * hop).astype("f4")
    values *= np.linspace(0.01, 1, len(values))
    filters = {"n_mels": BANDS, "htk": True, "norm": 1}
    power = librosa.feature.melspectrogram(
        y=values[hop // 2 :], sr=RATE, n_fft=1024, win_length=400, hop_length=hop, **filters
    )
    expected = 255 * (1 - 10 * np.log10(power / 100**2) / FLOOR_DB)
    found = np.hstack(mel_pictures(values, RATE, 2)[:, 0])[::-1]
    np.testing.assert_allclose(found[:, 3:-3], expected.clip(0)[:, 3:-3], atol=0.6)


def test_spectrograms_keep_level_and_agree_across_rates():
    loud, quiet = (mel_pictures(tone(440, level=level), RATE, 2) for level in (0.1, 0.01))
    assert int(loud.max()) - int(quiet.max()) == pytest.approx(255 * 20 / -FLOOR_DB, abs=1)
    again = Sound(tone(440), RATE).at_rate(44_100).at_rate(RATE).values
    assert np.abs(mel_pictures(again, RATE, 2).astype(int) - loud).mean() < 1


@pytest.mark.parametrize("length", [1, 100, 401, 90 * RATE])
def test_any_length_is_drawn_and_no_click_is_missed(length):
    values = np.zeros(length, "f4")
    assert not mel_pictures(values, RATE, 10).any()
    values[length * 3 // 4] = 1
    drawn = mel_pictures(values, RATE, 10)
    assert drawn.shape == (10, 1, BANDS, COLUMNS)
    if length > RATE:
        assert np.flatnonzero(drawn.any(axis=(1, 2, 3))).tolist() == [7]


def test_downloaded_weights_see_what_timm_would_show_them():
    from PIL import Image

    try:
        backbone = Backbone("timm/resnet18.a1_in1k", None, None)
    except PainnetError as error:
        pytest.skip(f"the model hub cannot be reached: {error}")
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    config = timm.data.resolve_model_data_config(model) | {"crop_pct": 1.0}
    picture = pictures(3, 40, 40) // 2 + 64
    inputs = timm.data.create_transform(**config)(Image.fromarray(np.moveaxis(picture, 0, 2)))
    expected = model(inputs[None]).detach()
    assert (backbone(torch.from_numpy(picture)[None]) - expected).norm() < 0.02 * expected.norm()


def test_weights_that_cannot_be_had_are_an_error(monkeypatch, weights, tmp_path):
    def offline(*_, **__):
        raise ConnectionError("no route to host")

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", offline)
    with pytest.raises(PainnetError, match=r"could not be downloaded.*features\.weights=FILE"):
        Backbone("test_resnet.r160_in1k", None, None)
    with pytest.raises(PainnetError, match="is no timm model"):
        Backbone("vgg61", None, None)
    with pytest.raises(PainnetError, match="does not hold the weights of test_vit"):
        Backbone("test_vit", weights, None)
    with pytest.raises(PainnetError, match=r"features\.size=null"):
        Backbone("test_vit", random_weights("test_vit", tmp_path), 70)
    with pytest.raises(PainnetError, match="no such file"):
        embedder(tmp_path, tmp_path / "absent.safetensors")
    (tmp_path / "weights.pth").touch()
    with pytest.raises(PainnetError, match=r"must be a \.safetensors file"):
        embedder(tmp_path, tmp_path / "weights.pth")


def test_repeated_frames_are_embedded_once_and_new_weights_afresh(tmp_path, seen):
    path = random_weights("test_resnet", tmp_path)
    clip = pictures(2, 3, 20, 20)[[0, 0, 0, 1, 1]]
    found = embedder(tmp_path, path)(clip)
    assert sum(seen) == 1 + 2  # loading probes the backbone with one picture
    expected = Backbone("test_resnet", path, 32)(torch.from_numpy(clip))
    np.testing.assert_allclose(found, expected, atol=1e-5)
    random_weights("test_resnet", tmp_path, seed=1)
    assert not np.allclose(embedder(tmp_path, path)(clip), found)


def test_one_backbone_pass_serves_all_folds_seeds_and_forms(small, tmp_path, seen):
    small = [*small, f"cache_dir={tmp_path}"]
    painnet.train(*small, f"run_dir={tmp_path / 'first'}", quiet=True)
    assert sum(seen) == 1 + 12 * 3
    table = ["features=spectrogram_embeddings", "model=mlp", "seed=1"]
    settings = Settings(**compose_settings([*small[1:], *table]))
    features = prepare(read_corpus(settings), settings, Reporter()).problem.features
    assert sum(seen) == 2 + 12 * 3  # it is loaded again, for the digest of its weights
    steps = fit(small, tmp_path)[1].problem.features.values
    for name, column in {
        "unit5_mean": steps[..., 5].mean(1),
        "unit5_max": steps[..., 5].max(1),
    }.items():
        np.testing.assert_allclose(features.values[:, features.names.index(name)], column, 1e-5)


@pytest.mark.parametrize("name", ["test_resnet", "test_vit", "test_efficientnet", "test_convnext"])
def test_tuning_starts_from_the_pretrained_weights_and_moves_only_the_top(name, tmp_path):
    backbone = Backbone(name, random_weights(name, tmp_path), None)
    clips = torch.from_numpy(pictures(2, 2, 1, 20, 20))
    before = backbone(clips[0])
    top, deeper = (Tunable(copy.deepcopy(backbone), blocks, 0.1).train() for blocks in (1, 2))
    torch.testing.assert_close(top.backbone(clips[0]), before)
    sizes = [sum(p.numel() for p in m.parameters()) for m in (top, deeper, backbone)]
    assert 0 < sizes[0] < sizes[1] < sizes[2]
    saved = {key for key in top.state_dict() if key.startswith("backbone.")}
    assert saved == dict(top.named_parameters()).keys()
    top(clips)[0].sum().backward()
    assert all(parameter.grad is not None for parameter in top.parameters())
    with pytest.raises(PainnetError, match=r"tune_blocks=99, but \w+ has \d+ blocks"):
        Tunable(backbone, 99, 0.1)


def test_a_clips_frames_are_augmented_alike():
    clip = torch.from_numpy(pictures(1, 3, 24, 24)).repeat(4, 1, 1, 1)
    torch.manual_seed(0)
    first, second = augment(clip), augment(clip)
    assert (first == first[0]).all()
    assert not first.equal(second)
    assert not first.equal(clip)


@pytest.mark.parametrize("way", WAYS)
def test_the_held_out_subject_leaves_no_trace(way, small, tmp_path):
    def replace_first_subject(corpus):
        own = np.flatnonzero(corpus.samples["subject"] == "sim01")
        clips, samples = list(corpus.source.clips), corpus.samples.copy()
        for row in own:
            clips[row] = clips[-1 - row]
        samples.loc[own, "label"] = samples["label"][0]
        return replace(corpus, samples=samples, source=Clips(corpus.source.modality, clips))

    learner, prepared, models = fit([*small, *WAYS[way]], tmp_path / "a")
    others = fit([*small, *WAYS[way]], tmp_path / "b", replace_first_subject)[2]
    np.testing.assert_equal(models[0].arrays, others[0].arrays)
    assert any((a != others[1].arrays[name]).any() for name, a in models[1].arrays.items())

    rows = torch.from_numpy(prepared.folds[-1].train)[None]
    learner.predict(models[-1], prepared.folds[-1].test)
    plain, again, trained = (learner.trainer.data.inputs(rows, training) for training in (0, 0, 1))
    assert plain.equal(again)
    assert plain.equal(trained) == ("augmented" not in way)


@pytest.mark.parametrize("way", WAYS)
def test_an_interrupted_study_resumes_and_reproduces(way, small, tmp_path, monkeypatch):
    overrides = [*small, *WAYS[way]]
    whole = painnet.train(*overrides, f"run_dir={tmp_path / 'whole'}", quiet=True)
    kind = PictureDataModule if "tuned" in way else SequenceDataModule
    labels, steps = kind.labels, []

    def interrupt_third_step(self, rows, *more):
        steps.append(rows)
        if len(steps) == 3:
            signal.raise_signal(signal.SIGINT)
        return labels(self, rows, *more)

    monkeypatch.setattr(kind, "labels", interrupt_third_step)
    run_dir = f"run_dir={tmp_path / 'resumed'}"
    with pytest.raises(KeyboardInterrupt):
        painnet.train(*overrides, run_dir, quiet=True)
    resumed = painnet.train(*overrides, run_dir, quiet=True)
    # The folds and the final model, by epochs, by steps: none is repeated.
    assert sum(len(rows) for rows in steps) == (3 + 1) * 2 * 2
    assert resumed.predictions.equals(whole.predictions)
    again = painnet.evaluate(run_dir, "device=cpu", small[-1], quiet=True)
    np.testing.assert_allclose(again.predictions.iloc[:, -1], whole.predictions.iloc[:, -1])


def test_a_folds_views_do_not_depend_on_its_stack(small, tmp_path):
    together, alone = (
        fit([*small, *WAYS["augmented"], f"stack_size={size}"], tmp_path / str(size))[2][1].arrays
        for size in (3, 1)
    )
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)


def test_a_skipped_clip_does_not_shift_the_others(small, tmp_path):
    def unreadable():
        raise BadSample("a.wav cannot be read.")

    def spoil(corpus):
        clips = [Clip("bad", unreadable), *corpus.source.clips[1:]]
        return replace(corpus, source=Clips("audio", clips))

    overrides = [*small, *WAYS["tuned"], "data.skip_bad=true", "epochs=1"]
    whole = fit(overrides, tmp_path / "a")[0]
    learner, prepared, _ = fit(overrides, tmp_path / "b", spoil)
    assert "a.wav cannot be read." in [item.reason for item in prepared.left_out]
    rows = torch.arange(11)[None]
    assert learner.trainer.data.inputs(rows, False).equal(
        whole.trainer.data.inputs(rows + 1, False)
    )


def test_pictures_for_tuning_can_be_sent_to_a_worker_process(small):
    settings = Settings(**compose_settings([*small, *WAYS["tuned"]]))
    features = prepare(read_corpus(settings), settings, Reporter()).problem.features
    received = pickle.loads(pickle.dumps(features))
    assert received.store.read(received.values).shape == (12, 3, 1, BANDS, COLUMNS)


@pytest.mark.gpu
def test_a_gpu_embeds_as_a_cpu_does(weights, tmp_path):
    clip = pictures(4, 1, 128, 64)
    found, expected = (embedder(tmp_path / d, weights, d)(clip) for d in ("cuda", "cpu"))
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)


@pytest.mark.gpu
def test_half_precision_is_near_has_its_own_cache_and_ignores_other_clips(weights, tmp_path):
    clips = [clip[: 1 + i % 5] for i, clip in enumerate(pictures(60, 5, 1, 128, 64))]
    exact = np.concatenate([*map(embedder(tmp_path, weights, "cuda"), clips)])
    alone = np.concatenate([*map(embedder(tmp_path, weights, "cuda", half=True), clips)])
    assert 0 < np.linalg.norm(alone - exact) < 3e-3 * np.linalg.norm(exact)
    embed = embedder(tmp_path / "threads", weights, "cuda", half=True)
    np.testing.assert_array_equal(np.concatenate([*map_in_threads(embed, clips, 8)]), alone)


@pytest.mark.gpu
def test_what_overflows_half_precision_is_embedded_in_float32(weights, tmp_path):
    state = load_file(weights)
    save_file(state | {"bn1.weight": 1e6 * state["bn1.weight"]}, large := tmp_path / weights.name)
    clip = pictures(4, 1, 128, 64)
    found, expected = (embedder(tmp_path, large, d, half=True)(clip) for d in ("cuda", "cpu"))
    assert np.linalg.norm(found - expected) < 1e-4 * np.linalg.norm(expected)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("first", "half"), [("device=cuda", True), ("device=cpu", False), ("precision=float32", False)]
)
def test_a_run_keeps_the_precision_of_its_embeddings(first, half, small, tmp_path):
    run_dir = f"run_dir={tmp_path}"
    study = [*small, *WAYS["frozen"], "device=cuda", run_dir]
    assert painnet.train(*study, first, "shard=1/2", quiet=True) is None
    trained = painnet.train(*study, quiet=True).predictions.iloc[:, -1]
    assert RunFolder(tmp_path).embeds_in_half == half
    for device, tolerance in (("cuda", 2e-5), ("cpu", 5e-3 if half else 2e-5)):
        again = painnet.evaluate(run_dir, f"device={device}", small[-1], quiet=True).predictions
        np.testing.assert_allclose(again.iloc[:, -1], trained, atol=tolerance)


@pytest.mark.gpu
@pytest.mark.parametrize("way", ["augmented", "tuned and augmented"])
def test_a_study_on_a_gpu_reproduces(way, small, tmp_path):
    run_dir = f"run_dir={tmp_path}"
    trained = painnet.train(*small, *WAYS[way], "device=cuda", run_dir, quiet=True).predictions
    again = painnet.evaluate(run_dir, "device=cuda", small[-1], quiet=True).predictions
    assert trained.iloc[:, -1].std() > 0
    np.testing.assert_allclose(again.iloc[:, -1], trained.iloc[:, -1], atol=1e-4)
