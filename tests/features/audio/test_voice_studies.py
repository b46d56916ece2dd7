"""Voice features as a study uses them, and z-scores within each person."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import painnet
from painnet.config.composition import compose_settings
from painnet.config.parts import CONFIGS
from painnet.config.settings import Settings, check
from painnet.core.progress import Reporter
from painnet.corpora.simulation import cohort as simulated
from painnet.errors import PainnetError
from painnet.protocol.preparation import prepare, read_corpus


@pytest.fixture
def folder(tmp_path):
    corpus = simulated.read(people=3, events=2, modality="audio")
    rows = corpus.samples[["sample", "subject", "label"]].assign(
        audio=lambda t: t["sample"] + ".wav"
    )
    root = tmp_path / "voices"
    root.mkdir()
    for name, clip in zip(rows["audio"], corpus.source.clips, strict=True):
        soundfile.write(root / name, clip.load().values[:16_000], 16_000)
    rows.to_csv(root / "samples.csv", index=False)
    return root


def prepared(root, *more):
    given = [
        "data=manifest",
        f"data.root={root}",
        "model=svm_rbf",
        f"cache_dir={root.parent}/cache",
    ]
    settings = check(Settings, compose_settings([*given, *more], None))
    return prepare(read_corpus(settings), settings, Reporter())


def table(root, *more):
    study = prepared(root, *more)
    features = study.problem.features
    return pd.DataFrame(features.values, study.samples["sample"], features.names)


def train(tmp_path, *settings):
    places = f"run_dir={tmp_path}/run", f"cache_dir={tmp_path}/cache"
    result = painnet.train(*settings, *places, quiet=True)
    predictions = pd.read_csv(tmp_path / "run" / "predictions.csv")
    return result, (predictions["label"] == predictions["prediction"]).mean()


def test_a_bad_file_is_named_or_skipped_and_changes_no_other(folder):
    clean = table(folder)
    assert clean.shape == (24, 980)
    (folder / "sim02-003.wav").write_bytes(b"RIFF")
    with pytest.raises(PainnetError, match=r"sim02-003\.wav.*skip_bad"):
        table(folder)
    assert table(folder, "data.skip_bad=true").equals(clean.drop("sim02-003"))


def test_a_telephone_clip_does_not_stand_out_by_its_rate(folder):
    from painnet.formats.sound import read_sound

    narrow = read_sound(folder / "sim01-001.wav").at_rate(8000)
    soundfile.write(folder / "sim01-002.wav", narrow.values, 8000)
    mixed = table(folder)
    assert mixed.columns[0] == "mfcc0.mean@8000Hz"
    assert ((mixed.iloc[0] - mixed.iloc[1]).abs() / mixed.std()).median() < 0.01
    assert "8000 Hz" in prepared(folder).problem.features.notes[0]
    np.testing.assert_array_equal(table(folder, "features.rate=8000"), mixed)


def test_zscores_are_off_by_default_and_declared_when_on(folder):
    assert not prepared(folder).caveats
    assert "z-scored within each person" in prepared(folder, "subject_zscore=true").caveats[0]


def test_zscores_use_all_of_a_persons_samples_before_classes_are_chosen(folder):
    raw = table(folder).filter(regex="mean$")
    expected = raw.groupby(raw.index.str[:5]).transform(lambda x: (x - x.mean()) / x.std(ddof=0))
    chosen = table(folder, "subject_zscore=true", "data.classes=[T0,T3]")
    assert len(chosen) == 12
    np.testing.assert_allclose(chosen[raw.columns], expected.loc[chosen.index], atol=1e-6)


def test_zscores_depend_on_no_label_and_on_nobody_else(folder):
    before = table(folder, "subject_zscore=true")
    rows = pd.read_csv(folder / "samples.csv")
    rows.assign(label=np.roll(rows["label"], 1)).to_csv(folder / "samples.csv", index=False)
    soundfile.write(folder / "sim03-001.wav", np.zeros(999), 16_000)
    after = table(folder, "subject_zscore=true")
    assert after[:16].equals(before[:16])
    assert not after[17:].equals(before[17:])


def test_the_simulated_voices_are_neither_at_chance_nor_perfect(tmp_path):
    cohort = "data.people=8", "data.events=10", "data.classes=[T0,T3]"
    assert 0.6 < train(tmp_path, "experiment=voice_svm_rbf", *cohort)[1] < 0.9


def test_the_presets_cover_the_papers_rows():
    presets = [path.stem for path in CONFIGS.glob("experiment/voice_*.yaml")]
    rows = [compose_settings([f"experiment={name}"], None)["published"] for name in presets]
    assert sorted(row["order"] for row in rows) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(("setting", "least"), [("false", 0.88), ("true", 0.92)])
def test_acted_intensity_is_recognised(tmp_path, setting, least):
    root = Path(os.environ.get("PAINNET_TEST_DATA", "")).absolute() / "voices"
    if not root.is_dir():
        pytest.skip("PAINNET_TEST_DATA does not name a folder that holds voices/")
    data = "data=manifest", f"data.root={root}", f"subject_zscore={setting}"
    assert train(tmp_path, "experiment=voice_svm_rbf", *data)[1] >= least


@pytest.fixture(params=["whisper", "wav2vec2"])
def encoder(request, tmp_path):
    """A folder with a tiny network of that kind."""
    import transformers

    if request.param == "whisper":
        sizes = {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "decoder_layers": 1}
        config = transformers.WhisperConfig(d_model=16, encoder_layers=2, **sizes)
        preprocess = transformers.WhisperFeatureExtractor()
    else:
        sizes = {"num_attention_heads": 2, "conv_dim": [8] * 7, "intermediate_size": 16}
        config = transformers.Wav2Vec2Config(hidden_size=16, num_hidden_layers=2, **sizes)
        preprocess = transformers.Wav2Vec2FeatureExtractor()
    transformers.set_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path / "encoder")
    preprocess.save_pretrained(tmp_path / "encoder")
    return tmp_path / "encoder"


def test_speech_states_are_those_of_the_librarys_own_forward_pass(encoder):
    import torch
    import transformers

    from painnet.features.audio.speech_encoder import SpeechEncoder

    model = transformers.AutoModel.from_pretrained(encoder).eval()
    whisper = model.config.model_type == "whisper"
    values = np.random.default_rng(0).normal(0, 0.1, 16_000 * (30 if whisper else 1)).astype("f4")
    preprocess = transformers.AutoFeatureExtractor.from_pretrained(encoder)
    inputs = preprocess(values, sampling_rate=16_000, return_tensors="pt")
    with torch.no_grad():
        outputs = (model.encoder if whisper else model)(**inputs, output_hidden_states=True)
    ours = SpeechEncoder(str(encoder), 1, torch.device("cpu"))._states(values, 16_000)
    torch.testing.assert_close(ours[-1], outputs.hidden_states[1][0])


@pytest.mark.parametrize("frames", [5, 100, 137])
def test_padding_changes_no_step_of_whisper_and_needs_no_wait_on_a_gpu(frames):
    import torch
    from transformers import WhisperConfig, WhisperModel

    from painnet.features.audio.whisper_layers import WhisperLayers, pad

    sizes = {"d_model": 12, "encoder_layers": 2, "decoder_layers": 1, "encoder_ffn_dim": 8}
    network = (
        WhisperModel(WhisperConfig(**sizes, init_std=0.3)).encoder.eval().requires_grad_(False)
    )
    mels = torch.randn(80, frames)
    plain, padded = WhisperLayers(network, False)(mels), WhisperLayers(network, True)(pad(mels))
    torch.testing.assert_close(padded[:, : (frames + 1) // 2], plain, atol=1e-4, rtol=1e-4)
    assert WhisperLayers(network.to("meta"), True).halved()(pad(mels).to("meta")).is_meta


def test_each_layer_is_summarised_without_the_pauses(encoder):
    import torch

    from painnet.features.audio.speech_encoder import SpeechEncoder
    from painnet.formats.sound import Sound

    values = np.random.default_rng(0).normal(0, 0.1, 32_000).astype("f4")
    values[:16_000] /= 1000
    network = SpeechEncoder(str(encoder), 2, torch.device("cpu"))
    states = torch.cat(network._states(values, 16_000)[1:], dim=1)[50:].numpy()
    summary = network.summarise(Sound(values, 16_000), each_layer=True)
    assert states.shape[1] == 32
    np.testing.assert_allclose(summary, np.r_[states.mean(0), states.std(0)], atol=1e-4)


def test_speech_features_follow_the_clip_and_the_weights_alone(folder, encoder):
    from safetensors.torch import load_file, save_file

    speech = "features=speech", f"features.encoder={encoder}"
    soundfile.write(folder / "sim01-001.wav", np.zeros(1), 48_000)
    soundfile.write(folder / "sim01-002.wav", np.ones(16_000 * 31), 16_000)
    everyone = table(folder, *speech)
    assert everyone.shape == (24, 32)
    assert np.isfinite(everyone).all(axis=None)
    shutil.rmtree(folder.parent / "cache")
    assert table(folder, *speech, "data.exclude_subjects=[sim01]").equals(everyone[8:])

    file = encoder / "model.safetensors"
    weights = {name: 2 * weight for name, weight in load_file(file).items()}
    save_file(weights, file)
    assert not table(folder, *speech, "data.exclude_subjects=[sim01]").equals(everyone[8:])
    save_file({name: w for name, w in weights.items() if "layers.0." not in name}, file)
    with pytest.raises(PainnetError, match="lacks weights"):
        table(folder, *speech)
    file.unlink()
    with pytest.raises(PainnetError, match="could not be loaded"):
        table(folder, *speech)


@pytest.mark.gpu
def test_a_gpu_gives_the_same_speech_features(folder, encoder):
    speech = "features=speech", f"features.encoder={encoder}"
    expected = table(folder, *speech, "device=cpu")
    shutil.rmtree(folder.parent / "cache")
    np.testing.assert_allclose(table(folder, *speech, "device=cuda"), expected, atol=0.02)
    halved = table(folder, *speech, "device=cuda", "+half_embeddings=true")
    np.testing.assert_allclose(halved, expected, atol=0.05)
