"""Whisper's encoder and the wav2vec 2.0 family, frozen, and cut off after one layer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download

from painnet.digests import digest
from painnet.errors import PainnetError, listed
from painnet.features.audio.whisper_layers import WhisperLayers, pad
from painnet.features.lanes import Lanes
from painnet.formats.sound import Sound

_KINDS = ("whisper", "wav2vec2", "hubert", "wavlm")
_FILES = [
    "config.json",
    "preprocessor_config.json",
    "model.safetensors*",
    "model-?????-of-?????.safetensors",
]
_PIECE_SECONDS = 20  # attention grows with the square of a piece, and Whisper takes at most 30
_LEAST_SECONDS = 0.05
_STEP_SECONDS = 0.02  # between states, in all these encoders
_PAUSE_DECIBELS = 30  # below the loudest step


class SpeechEncoder:
    """Each sound passes through alone, so no other can affect its result."""

    def __init__(
        self, name: str, layer: int | None, device: torch.device, half: bool = False
    ) -> None:
        model, self._preprocess = _load(name)
        self._whisper = model.config.model_type == "whisper"
        self._network = model.encoder if self._whisper else model
        self.width: int = model.config.hidden_size
        layers = model.encoder.layers
        if layer is not None and layer > len(layers):
            raise PainnetError(f"features.layer={layer}, but {name} has {len(layers)} layers.")
        del layers[len(layers) // 2 if layer is None else layer :]
        self.layers = max(len(layers), 1)
        self._network.eval().requires_grad_(False).to(device)
        self._device, self._in_lanes = device, self._whisper and device.type == "cuda"
        self.in_half = half and self._in_lanes
        self._layers: Callable[[torch.Tensor], torch.Tensor]
        self._layers = WhisperLayers(self._network, padded=self._in_lanes)
        if self._in_lanes:
            self._layers = Lanes(self._layers, device, half)

    def fingerprint(self) -> str:
        """A name or a folder may come to hold other weights, which must not get the old cache."""
        weights = (
            weight.cpu().numpy()
            for name, weight in self._network.state_dict().items()
            if name != "masked_spec_embed"
        )
        return digest(self._preprocess.to_json_string(), *map(digest, weights))

    def summarise(self, sound: Sound, each_layer: bool) -> np.ndarray:
        """The means, then the SDs: of the last layer, or of each layer without the pauses."""
        rate = self._preprocess.sampling_rate
        values = sound.at_rate(rate).values
        values = np.pad(values, (0, max(int(_LEAST_SECONDS * rate) - len(values), 0)), "symmetric")
        pieces = np.array_split(values, -(-len(values) // (_PIECE_SECONDS * rate)))
        powers = [_powers(piece, int(_STEP_SECONDS * rate)) for piece in pieces]
        quiet = max(map(np.max, powers)) * 10 ** (-_PAUSE_DECIBELS / 10)
        count, sums = 0, np.zeros((2, self.width * (self.layers if each_layer else 1)))
        for piece, own in zip(pieces, powers, strict=True):
            layers = self._states(piece, rate)[-self.layers if each_layer else -1 :]
            states = torch.cat(layers, dim=1).cpu().numpy().astype(float)
            if each_layer:
                steps = np.minimum(np.flatnonzero(own >= quiet), len(states) - 1)
                states = states[np.unique(steps)]
            count += len(states)
            sums += states.sum(0), (states**2).sum(0)
        mean, squares = sums / count
        return np.concatenate([mean, np.sqrt(np.maximum(squares - mean**2, 0))])

    @torch.no_grad()
    def _states(self, piece: np.ndarray, rate: int) -> list[torch.Tensor]:
        inputs = self._preprocess(piece, sampling_rate=rate, padding="longest", return_tensors="pt")
        heard = inputs[self._preprocess.model_input_names[0]].float()
        if self._whisper:
            states = self._layers(pad(heard[0]) if self._in_lanes else heard[0])
            return list(states[:, : (heard.shape[-1] + 1) // 2])
        # Their first layer normalises over time, so these encoders take no padding.
        result = self._network(heard.to(self._device), output_hidden_states=True)
        return [s[0] for s in (*result.hidden_states[:-1], result.last_hidden_state)]


def _powers(values: np.ndarray, step: int) -> np.ndarray:
    return values[: len(values) // step * step].reshape(-1, step).var(axis=1)


def _load(name: str) -> tuple[Any, Any]:
    folder = Path(name).expanduser()
    try:
        if not folder.is_dir():
            folder = Path(snapshot_download(name, allow_patterns=_FILES))
        with _quietly():
            config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
            if config.model_type not in _KINDS:
                raise PainnetError(
                    f"features.encoder={name} is a {config.model_type} model. "
                    f"Choose one of these kinds: {listed(_KINDS)}."
                )
            preprocess = transformers.AutoFeatureExtractor.from_pretrained(
                folder, trust_remote_code=False
            )
            model, loading = transformers.AutoModel.from_pretrained(
                folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True
            )
    except PainnetError:
        raise
    except Exception as error:  # the hub, its HTTP client and safetensors share no base class
        cause = str(error).strip().partition("\n")[0][:200]
        raise PainnetError(
            f"The weights of features.encoder={name} could not be loaded ({cause}). Check the name "
            "and the connection, or name a folder with config.json, preprocessor_config.json and "
            "model.safetensors."
        ) from None
    unused = ("masked_spec_embed", "decoder.")
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith(unused)):
        raise PainnetError(
            f"features.encoder={name} lacks weights for {listed(missing, 3)}. Download it again."
        )
    return model, preprocess


@contextmanager
def _quietly() -> Iterator[None]:
    """Without the report on a checkpoint's unused head, and leaving the random state alone."""
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
