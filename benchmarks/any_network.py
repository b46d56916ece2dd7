"""Networks that painnet does not ship, in a 40-fold study, against a bare loop for each fold.

python -m benchmarks.any_network [LayerNorm GroupNorm GRU Transformer] [--device cuda]
"""

import sys
import tempfile
from pathlib import Path

import torch
from torch import nn

from benchmarks import loops
from benchmarks.fold_stack import WINDOWS, race_study, study_parser
from benchmarks.studies import speed_up, verdict

LEAST_SPEED_UPS = {"LayerNorm": 6, "GroupNorm": 6, "GRU": 2, "Transformer": 1.5}
EPOCHS = {"GRU": 6, "Transformer": 3}


def _dense(input_shape, outputs, norm):
    layers, before = [nn.Flatten()], input_shape[0] * input_shape[1]
    for width in (32, 16):
        layers += [nn.Linear(before, width), norm(width), nn.GELU(), nn.Dropout(0.2)]
        before = width
    return nn.Sequential(*layers, nn.Linear(before, outputs))


def layernorm(input_shape, outputs, **_):
    return _dense(input_shape, outputs, nn.LayerNorm)


def groupnorm(input_shape, outputs, **_):
    return _dense(input_shape, outputs, lambda width: nn.GroupNorm(4, width))


class GRU(nn.Module):
    def __init__(self, input_shape, outputs, **_):
        super().__init__()
        self.gru, self.head = nn.GRU(input_shape[0], 32, batch_first=True), nn.Linear(32, outputs)

    def forward(self, windows):
        return self.head(self.gru(windows.mT)[0][:, -1])


class Transformer(nn.Module):
    def __init__(self, input_shape, outputs, **_):
        super().__init__()
        self.embed, self.head = nn.Linear(input_shape[0], 32), nn.Linear(32, outputs)
        self.places = nn.Parameter(0.02 * torch.randn(input_shape[1], 32))
        self.encoder = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True)

    def forward(self, windows):
        return self.head(self.encoder(self.embed(windows.mT) + self.places).mean(dim=1))


def main() -> int:
    parser = study_parser(__doc__, epochs=None, peer_folds=4)
    parser.add_argument("networks", nargs="*", default=list(LEAST_SPEED_UPS))
    options, checks = parser.parse_args(), []
    loop = loops.graphed_loop if options.device == "cuda" else loops.bare_loop
    for name in options.networks:
        target = name if name in EPOCHS else name.lower()
        settings = ["data.events=60", *WINDOWS["short"], f"model._target_={__spec__.name}.{target}"]
        settings.append(f"epochs={options.epochs or EPOCHS.get(name, 30)}")
        with tempfile.TemporaryDirectory() as scratch:
            ours, theirs = race_study("cnn1d", settings, [loop], options, Path(scratch))
        checks.append(speed_up(name, theirs, ours, LEAST_SPEED_UPS[name]))
    return 0 if verdict(checks) else 1


if __name__ == "__main__":
    sys.exit(main())
