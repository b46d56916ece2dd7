"""`model=deep` against TabM and LITE: trained on the design subjects, tested on the other third.

    python -m benchmarks.deep_peers data=manifest data.root=DIR

TabM (Gorishniy et al., 2025) gets the same features, with its package's defaults, and needs
`pip install tabm`. LITE (Ismail-Fawaz et al., 2023) gets raw windows, and is written here from its
paper. Both stop early on validation subjects.
"""

import sys
import tempfile
import time

import pytorch_lightning as pl
import torch
from torch import nn
from torch.nn import functional

import painnet
from benchmarks.studies import settings_of
from benchmarks.subject_thirds import split_subjects
from painnet.protocol.preparation import read_corpus


class TabM(pl.LightningModule):
    def __init__(self, input_shape, outputs):
        import tabm

        super().__init__()
        self.members = tabm.TabM.make(n_num_features=input_shape[0], d_out=1)

    def forward(self, table):
        return self.members(table.clamp(-5, 5)).sigmoid().mean(dim=1).logit(1e-6)

    def training_step(self, batch, _):
        scores = self.members(batch[0].clamp(-5, 5))[..., 0]
        labels = batch[1].float()[:, None].expand_as(scores)
        return functional.binary_cross_entropy_with_logits(scores, labels)

    def validation_step(self, batch, _):
        scores, labels = self(batch[0])[:, 0], batch[1].float()
        self.log("val/loss", functional.binary_cross_entropy_with_logits(scores, labels))

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), 2e-3, weight_decay=3e-4)


class LITE(nn.Module):
    def __init__(self, input_shape, outputs):
        super().__init__()
        channels, fixed = input_shape[0], _hand_made_filters()
        self.learnt = nn.ModuleList(
            nn.Conv1d(channels, 32, width, padding="same", bias=False) for width in (40, 20, 10)
        )
        self.register_buffer("fixed", fixed[:, None].repeat(1, channels, 1))
        before = 96 + len(fixed)
        self.layers = nn.Sequential(nn.BatchNorm1d(before), nn.ReLU())
        for width, dilation in ((20, 2), (10, 4)):
            along = nn.Conv1d(before, before, width, 1, "same", dilation, before, bias=False)
            across = nn.Conv1d(before, before := 32, 1, bias=False)
            self.layers.extend([along, across, nn.BatchNorm1d(before), nn.ReLU()])
        self.head = nn.Linear(before, outputs)

    def forward(self, windows):
        fixed = functional.conv1d(windows, self.fixed, padding="same").relu()
        first = torch.cat([*(layer(windows) for layer in self.learnt), fixed], dim=1)
        return self.head(self.layers(first).mean(dim=2))


def _hand_made_filters():
    """For rises, falls and peaks, at widths up to 96."""
    widths = [2, 4, 8, 16, 32, 64]
    rises = [torch.tensor([-1.0, 1.0]).repeat(width // 2) for width in widths]
    peaks = []
    for width in widths[1:]:
        left = torch.linspace(0, 1, width // 4 + 1)[1:] ** 2
        hill = torch.cat([left, left.flip(0)])
        peaks.append(torch.cat([-hill, 2 * hill, -hill]))
    filters = [*rises, *(-rise for rise in rises), *peaks]
    return torch.stack([functional.pad(own, [(96 - len(own)) // 2] * 2) for own in filters])


def main(data: list[str]) -> None:
    deep = settings_of("model=deep", *data)
    tested = split_subjects(read_corpus(deep).samples["subject"])[1]
    split = [
        "protocol=holdout",
        f"protocol.subjects={tested}".replace(" ", ""),
        "final_model=false",
    ]
    sets = f"features.of=[{','.join(deep.features['of'])}]"
    methods = {
        "auto": (["model=auto"], None),
        "deep": (["model=deep"], None),
        "TabM": ([sets, "batch_size=256", "epochs=200", "patience=16", "model.clip_norm=1"], TabM),
    }
    if "physio" in sets:
        raw = ["features=raw", "features.rate=25", "model.schedule=plateau"]
        methods["LITE"] = ([*raw, "model.plateau_factor=0.5", "epochs=100", "patience=16"], LITE)
    for name, (settings, model) in methods.items():
        began = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            own = [*data, *split, *settings, f"run_dir={folder}"]
            headline = painnet.train(*own, model=model, quiet=True).metrics["headline"]
        print(f"{name}: {headline['value']:.1%}, {time.perf_counter() - began:.0f} s", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
