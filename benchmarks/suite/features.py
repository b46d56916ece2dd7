"""Feature sets: from a corpus to its features, with the cache written, and then read.

A peer works through the first samples in a loop, and its time is scaled to all of them.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal

import painnet
from benchmarks.studies import settings_of
from benchmarks.suite.contest import UNLABELLED, Case, Contest, Peer, Size, relative_gap
from benchmarks.suite.limits import operations_of
from painnet.core.progress import Reporter
from painnet.corpora.corpus import Clip, Clips, Corpus
from painnet.corpora.simulation import cohort as simulated
from painnet.features.extraction import Features
from painnet.protocol.preparation import prepare

RATE, CHANNELS = 256, ["ecg", "emg", "eda", "rsp"]
_PICTURES = 2  # of each clip, where the default is 10: a backbone's time goes by the picture


def extracting(
    corpus: Corpus, overrides: list[str], note: str, peers: Sequence[Peer], **bounds: float
) -> Contest:
    settings = settings_of(*overrides, "data.classes=null", "protocol=holdout", "device=cpu")

    def extract(cache: Path) -> Features:
        placed = settings.model_copy(update={"cache_dir": str(cache)})
        return prepare(corpus, placed, Reporter()).problem.features

    return Contest(extract, note, peers, cached=extract, **bounds)


def values_gap(features: Features, theirs: np.ndarray) -> float:
    return relative_gap(features.values, theirs)


def samples_of(size: Size, usual: int) -> pd.DataFrame:
    subjects, labels = size.samples(usual)
    return pd.DataFrame({"subject": subjects, "label": labels}, dtype=str).assign(
        sample=[str(row) for row in range(len(labels))]
    )


def windows_of(size: Size, usual: int) -> tuple[np.ndarray, Corpus]:
    """Cut at random from one simulated recording."""
    subjects, labels = size.samples(usual)
    traces = simulated.read(1, 4).source.recordings[0].load()
    recording, length = np.stack([traces[name].values for name in CHANNELS]), 1408 * size.length
    starts = np.random.default_rng(0).integers(recording.shape[1] - length, size=len(labels))
    windows = np.stack([recording[:, start : start + length] for start in starts])
    corpus = painnet.corpus_from_windows(windows, subjects, labels, rate=RATE, channels=CHANNELS)
    return windows, corpus


def shape_of(values: np.ndarray) -> str:
    return " × ".join(f"{length:,}" for length in values.shape)


def neurokit(windows: np.ndarray, count: int = 4) -> Peer:
    from benchmarks.physio_features import MOST_HEART_RATE_GAP, with_neurokit

    def heart_rates_differ(features: Features, theirs: tuple[np.ndarray, int]) -> float:
        column = next(n for n, name in enumerate(features.names) if name.endswith("ecg.heart_rate"))
        return np.nanmedian(np.abs(features.values[:count, column] - theirs[0]))

    run = partial(with_neurokit, dict(zip(CHANNELS, windows[:count].swapaxes(0, 1), strict=True)))
    return Peer("NeuroKit2", run, len(windows) / count, heart_rates_differ, MOST_HEART_RATE_GAP)


def physio(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    windows, corpus = windows_of(size, 40)
    note = f"{shape_of(windows)}; the peer is scaled from 4 windows"
    yield extracting(corpus, [f"features={name}"], note, [neurokit(windows)])


def joined(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    """Of one set, so that the row differs from that set's own by the cost of joining."""
    windows, corpus = windows_of(size, 40)
    note = f"{shape_of(windows)}; the peer is scaled from 4 windows"
    yield extracting(corpus, ["features=joined", "features.of=[physio]"], note, [neurokit(windows)])


def with_scipy(windows: np.ndarray, filters: dict, rates: Sequence[float]) -> list[np.ndarray]:
    """All windows of a channel in one call."""

    def filtered(values: np.ndarray, low: float | None, high: float | None, order: int):
        corners = [corner for corner in (low, high) if corner]
        kind = "bandpass" if low and high else "highpass" if low else "lowpass"
        sections = signal.butter(order, np.squeeze(corners), kind, fs=RATE, output="sos")
        padding = min(values.shape[1] - 1, round(3 * RATE / corners[0]))
        return signal.sosfiltfilt(sections, values, padtype="even", padlen=padding)

    length = windows.shape[2]
    channels = []
    for name, values, rate in zip(CHANNELS, windows.swapaxes(0, 1), rates, strict=True):
        own = filters[name]
        values = filtered(values, own["highpass"], own["lowpass"], own["order"])
        if own.get("envelope"):
            values = filtered(np.abs(values), None, own["envelope"], own["order"])
        if rate != RATE:
            places = np.arange(round(length * rate / RATE)) * RATE / rate
            values = [np.interp(places, np.arange(length), row) for row in values]
        channels.append(np.asarray(values, np.float32))
    return channels


def raw(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    windows, corpus = windows_of(size, 60)
    overrides = [f"features={name}", "model=cnn1d"]
    section = settings_of(*overrides).features
    rate = RATE if section["rate"] == "native" else 50
    run = partial(with_scipy, windows, section["filters"], [rate] * len(CHANNELS))
    peer = Peer("SciPy", lambda: np.stack(run(), axis=1), gap=values_gap, most_gap=1e-5)
    yield extracting(corpus, overrides, shape_of(windows), [peer])


def rocket(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    """The peer convolves all windows at once with each of painnet's kernels."""
    import torch
    from torch.nn.functional import conv1d, pad

    from painnet.features.physio.rocket import WIDTH, random_kernels

    windows, corpus = windows_of(size, 60)
    section = settings_of("features=rocket").features
    each, segments = section["kernels"] // len(CHANNELS), section["segments"]

    def with_torch() -> np.ndarray:
        columns = []
        for place, values in enumerate(with_scipy(windows, section["filters"], [50, 10, 5, 5])):
            x, length = torch.from_numpy(values)[:, None], values.shape[1]
            x = (x - x.mean(2, keepdim=True)) / x.std(2, correction=0, keepdim=True)
            edges = [part * length // segments for part in range(1, segments)]
            for weights, step, bias in zip(*random_kernels(each, length, [0, place]), strict=True):
                padded = pad(x, [WIDTH // 2 * int(step)] * 2, "replicate")
                y = conv1d(padded, torch.from_numpy(weights)[None, None], dilation=int(step))[:, 0]
                above = (y > bias * y.square().mean(1, keepdim=True).sqrt()).float()
                columns += [part.mean(1) for part in above.tensor_split(edges, 1)]
        return torch.stack(columns, 1).numpy()

    def gap(features: Features, theirs: np.ndarray) -> float:
        return np.abs(features.values - theirs).mean()

    # Long windows are thinned out by painnet, and not by the peer.
    peers = [Peer("SciPy and torch", with_torch, gap=gap, most_gap=1e-3)] * (size.length == 1)
    yield extracting(corpus, ["features=rocket"], shape_of(windows), peers)


def course(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    """No library computes these features."""
    windows, corpus = windows_of(size, 60)
    yield extracting(corpus, ["features=course"], shape_of(windows), [], moved_bytes=windows.nbytes)


def table(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    subjects, labels = size.samples(200)
    values = np.random.default_rng(0).normal(size=(len(labels), 300 * size.length))
    corpus = painnet.corpus_from_table(values, subjects, labels)
    overrides = ["data=feature_table", "data.root=.", "features=table"]
    peer = Peer("pandas", partial(pd.DataFrame(values).dropna, how="all"), gap=values_gap)
    contest = extracting(corpus, overrides, shape_of(values), [peer], moved_bytes=values.nbytes)
    yield replace(contest, cached=None)


def sounds_of(size: Size, usual: int, scratch: Path) -> tuple[list[Path], Corpus, str]:
    from benchmarks.audio_features import write_files
    from painnet.corpora.clips import read_clips

    samples, folder = samples_of(size, usual), Path(tempfile.mkdtemp(dir=scratch))
    paths = write_files(folder, size.length, len(samples), 16_000)
    clips = read_clips("audio", paths, *np.full((2, len(paths)), np.nan), str(folder))
    return paths, Corpus(samples, clips), f"{len(paths):,} files of {size.length} s"


def audio(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    from benchmarks.audio_features import MOST_LIBROSA_GAP
    from benchmarks.audio_peers import OpenSmile, with_librosa

    def librosa_gap(features: Features, theirs: np.ndarray) -> float:
        ours = features.values[: len(theirs)]
        return (np.abs(ours - theirs).mean(0) / (np.abs(ours).mean(0) + 1e-3)).max()

    def widths_differ(features: Features, theirs: np.ndarray) -> float:
        """Its cepstra follow other conventions. `benchmarks.audio_features` compares its RMS."""
        return features.values.shape[1] != theirs.shape[1]

    def peer(title: str, describe: Callable[[Path], np.ndarray], *check: object) -> Peer:
        some = paths[:20]
        return Peer(title, lambda: np.array([*map(describe, some)]), len(paths) / len(some), *check)

    paths, corpus, note = sounds_of(size, 20, scratch)
    peers = [peer("librosa", with_librosa, librosa_gap, MOST_LIBROSA_GAP)]
    if find_spec("opensmile"):
        peers.append(peer("openSMILE", OpenSmile(paths[0].parent), widths_differ))
    overrides = ["features=audio", "features.filter_contours=false"]
    yield extracting(corpus, overrides, f"{note}; peers are scaled from 20", peers)


def spectrum(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    import librosa

    from benchmarks.audio_peers import FFT, HOP, WINDOW
    from painnet.features.audio.bands import FLOOR
    from painnet.features.audio.spectrum import BANDS, LOUD_DECIBELS, PERCENTILES

    paths, corpus, note = sounds_of(size, 20, scratch)
    mel = librosa.filters.mel(sr=16_000, n_fft=FFT, n_mels=BANDS, fmax=7200, norm=None)

    def describe(path: Path) -> np.ndarray:
        padded = np.pad(librosa.load(path, sr=16_000)[0], (FFT - WINDOW) // 2)
        spectra = librosa.stft(padded, n_fft=FFT, hop_length=HOP, win_length=WINDOW, center=False)
        powers = mel @ np.abs(spectra) ** 2 / (0.375 * WINDOW)
        loud = powers[:, powers.sum(0) >= powers.sum(0).max() * 10 ** (-LOUD_DECIBELS / 10)]
        return np.percentile(10 * np.log10(loud + FLOOR), PERCENTILES, axis=1).ravel()

    some = paths[:20]
    scale = len(paths) / len(some)
    peer = Peer("librosa", lambda: np.array([*map(describe, some)]), scale, values_gap, 1e-2)
    yield extracting(corpus, ["features=spectrum"], f"{note}; the peer is scaled from 20", [peer])


def speech(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    """The peer is spared Whisper's padding to 30 s and its later layers, as painnet is."""
    import soundfile
    import torch
    import transformers

    paths, corpus, note = sounds_of(size, 8, scratch)
    source = settings_of("features=speech").features["encoder"]

    @torch.inference_mode()
    def with_transformers() -> np.ndarray:
        transformers.utils.logging.disable_progress_bar()
        preprocess = transformers.AutoFeatureExtractor.from_pretrained(source)
        encoder = transformers.AutoModel.from_pretrained(source).encoder.eval()
        del encoder.layers[len(encoder.layers) // 2 :]
        encoder.layer_norm = torch.nn.Identity()
        encoder.config.max_source_positions = steps = 50 * size.length
        positions = encoder.embed_positions.weight[:steps]
        encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions)
        rows = []
        for path in paths:
            values, rate = soundfile.read(path, dtype="float32")
            inputs = preprocess(values, sampling_rate=rate, padding="longest", return_tensors="pt")
            states = encoder(inputs.input_features).last_hidden_state[0]
            rows.append(torch.cat([states.mean(0), states.std(0, correction=0)]))
        return torch.stack(rows).numpy()

    peer = Peer("transformers", with_transformers, gap=values_gap, most_gap=1e-3)
    operations = operations_of(with_transformers)
    peers = [peer] * (name == "speech")  # the same work bounds `speech_layers`
    yield extracting(corpus, [f"features={name}"], note, peers, operations=operations)


def faces_of(size: Size, usual: int, frames: int, side: int) -> tuple[list[np.ndarray], Corpus]:
    """Decoded and cropped already: `benchmarks.face_video` times those steps."""
    from benchmarks.face_descriptors import moving_face
    from painnet.formats.video import Frame, Video

    def video(clip: np.ndarray) -> Video:
        own = [Frame(n / 25, grey, partial(np.dstack, [grey] * 3)) for n, grey in enumerate(clip)]
        return Video(partial(iter, own), cropped=True)

    samples = samples_of(size, usual)
    film = moving_face(frames + len(samples), side, side)
    clips = [film[row : row + frames] for row in range(len(samples))]
    source = [Clip(f"clip {row}", partial(video, clip)) for row, clip in enumerate(clips)]
    return clips, Corpus(samples, Clips("video", source))


def descriptors(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    from benchmarks.face_descriptors import CONTESTS
    from tests.support.face_references import vlfeat

    title = {"lbp": "LBP", "lbp_top": "LBP-TOP", "dsift": "Dense SIFT", "sift3d": "3D-SIFT"}[name]
    _, peer, describe, _, most_gap = CONTESTS[title]
    clips, corpus = faces_of(size, 4, 24 * size.length, 128)

    def gap(features: Features, theirs: np.ndarray) -> float:
        return np.abs(features.values[0] ** (2 if "lbp" in name else 1) - theirs).max()

    peers = [Peer(peer, partial(describe, clips[0]), len(clips), gap, max(most_gap, 1e-6))]
    note = f"{len(clips)} clips of {shape_of(clips[0])}; the peer is scaled from one"
    yield extracting(corpus, [f"features={name}"], note, peers * bool(peer != "VLFeat" or vlfeat()))


def embeddings(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    """The peer gets ready-made pictures, and skips VGG's dense layers, as painnet does."""
    import timm
    import torch
    from torch.nn.functional import interpolate

    if name.startswith("frames"):
        clips, corpus = faces_of(size, 1, _PICTURES, 160)
        pictures = np.stack(clips)[:, :, None]
    else:
        import soundfile

        from painnet.features.backbones.mel_pictures import mel_pictures

        paths, corpus, _ = sounds_of(size, 1, scratch)
        sounds = (soundfile.read(path, dtype="float32") for path in paths)
        pictures = np.stack([mel_pictures(*sound, _PICTURES) for sound in sounds])
    summarised = name.endswith("embeddings")
    model = "model=mlp" if summarised else "model=vgg16_bilstm"
    overrides = [f"features={name}", model, f"features.steps={_PICTURES}"]
    backbone = settings_of(*overrides).features["backbone"]

    @torch.inference_mode()
    def with_timm(device: str = "cpu") -> torch.Tensor:
        with torch.device(device):
            network = timm.create_model(backbone, pretrained=device == "cpu", num_classes=0).eval()
        config = timm.data.resolve_model_data_config(network)
        mean, sd = (torch.tensor(config[key]).view(3, 1, 1) for key in ("mean", "std"))
        shape, mode = config["input_size"][1:], config["interpolation"]
        rows = []
        for clip in torch.from_numpy(pictures):
            inputs = interpolate(clip / 255, shape, mode=mode, antialias=True).clamp(0, 1)
            steps = network.forward_features(((inputs - mean) / sd).to(device)).mean((2, 3))
            rows.append(torch.cat([steps.mean(0), steps.amax(0)]) if summarised else steps)
        return torch.stack(rows)

    peer = Peer("timm", lambda: with_timm().numpy(), gap=values_gap, most_gap=1e-3)
    note = f"{len(pictures)} clips of {_PICTURES} pictures; both sides load {backbone}"
    operations = operations_of(partial(with_timm, "meta"))
    yield extracting(corpus, overrides, note, [peer], operations=operations)


def face_maps(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    import timm
    import torch

    clips, corpus = faces_of(size, 2, 6, 160)
    backbone = settings_of("features=face_maps").features["backbone"]
    with torch.device("meta"):
        network = timm.create_model(backbone, num_classes=0)
        pictures = torch.empty(6 * len(clips), *network.pretrained_cfg["input_size"])
    operations = operations_of(partial(network.forward_features, pictures))
    note = f"{len(clips)} clips of 6 pictures; loading {backbone} is included"
    yield extracting(corpus, ["features=face_maps"], note, [], operations=operations)


_BACKBONE = Case(embeddings, UNLABELLED[:3], ("subjects", "samples"))
CASES = {
    "physio": Case(physio, UNLABELLED),
    "joined": Case(joined, UNLABELLED),
    "table": Case(table, UNLABELLED),
    "audio": Case(audio, UNLABELLED),
    "rocket": Case(rocket, UNLABELLED),
    "course": Case(course, UNLABELLED),
    "spectrum": Case(spectrum, UNLABELLED),
    "face_maps": replace(_BACKBONE, contests=face_maps),
    **dict.fromkeys(["speech", "speech_layers"], Case(speech, UNLABELLED, UNLABELLED[1:])),
    **dict.fromkeys(["raw", "raw_paper"], Case(raw, UNLABELLED)),
    **dict.fromkeys(["lbp", "lbp_top", "dsift", "sift3d"], Case(descriptors, UNLABELLED)),
    **dict.fromkeys(["frames", "frames_embeddings"], _BACKBONE),
    **dict.fromkeys(["spectrogram", "spectrogram_embeddings"], _BACKBONE),
}
