"""Whatever its layers, a stacked fold gets the gradients that it would alone."""

import pytest
import torch
import toy
from torch import nn
from torch.nn import functional

import painnet
from painnet.training.networks.stacking import find_stacking, set_fold_weights

SHAPE = 2, 10


class Around(nn.Module):
    """Applies `use(core, steps)` to (batch, 10, 4) steps, and averages what comes out."""

    def __init__(self, core, use=lambda core, steps: core(steps), loose=False):
        super().__init__()
        self.embed, self.core, self.use, self.head = nn.Linear(2, 4), core, use, nn.Linear(4, 1)
        self.places = nn.Parameter(torch.randn(10, 4)) if loose else 0

    def forward(self, windows):
        steps = self.use(self.core, self.embed(windows.mT) + self.places)
        return self.head(steps.reshape(len(windows), -1, 4).tanh().mean(dim=1))


def encoder(batch_first):
    layer = nn.TransformerEncoderLayer(4, 2, 8, dropout=0, batch_first=batch_first)
    return nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)


def tied():
    network = Around(nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4)))
    network.core[1].weight = network.core[0].weight
    return network


def causally(core, steps):
    return core(steps, mask=torch.ones(10, 10, dtype=torch.bool).triu(1))


NETWORKS = {
    "LayerNorm": lambda: Around(nn.Sequential(nn.LayerNorm(4), nn.Dropout(0.3), nn.PReLU())),
    "GroupNorm": lambda: Around(nn.GroupNorm(2, 10)),
    "Conv2d": lambda: Around(
        nn.Sequential(nn.Unflatten(1, (2, 5)), nn.Conv2d(2, 3, (3, 1)), nn.BatchNorm2d(3))
    ),
    "GRU": lambda: Around(nn.GRU(4, 4, batch_first=True), lambda core, steps: core(steps)[0]),
    "GRU's last states": lambda: Around(
        nn.GRU(4, 4, 2, bidirectional=True, dropout=0.3),
        lambda core, steps: core(steps.transpose(0, 1))[1].transpose(0, 1),
    ),
    "RNN": lambda: Around(nn.RNN(4, 4, batch_first=True), lambda core, steps: core(steps)[0]),
    "LSTM and a loose weight": lambda: Around(
        nn.LSTM(4, 4, batch_first=True), lambda core, steps: core(steps)[1][1][0], loose=True
    ),
    "attention": lambda: Around(
        nn.MultiheadAttention(4, 2, batch_first=True),
        lambda core, steps: core(steps, steps, steps, need_weights=False)[0],
    ),
    "transformer": lambda: Around(encoder(True), loose=True),
    "transformer, steps first": lambda: Around(
        encoder(False), lambda core, steps: core(steps.transpose(0, 1)).transpose(0, 1)
    ),
    "masked transformer": lambda: Around(encoder(True), causally),
    "tied weights": tied,
    "own dropout": lambda: Around(None, lambda _, steps: functional.dropout(steps, 0.5)),
    "own noise": lambda: Around(None, lambda _, steps: steps + torch.randn_like(steps)),
    "mixed rows": lambda: Around(None, lambda _, steps: steps - steps.mean(dim=0)),
    "read weights": lambda: Around(nn.Linear(4, 4), lambda core, x: core(x) * core.weight.mean()),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_each_fold_gets_its_own_gradients(name):
    torch.manual_seed(0)
    plains, inputs = [NETWORKS[name]() for _ in range(3)], torch.randn(3, 6, *SHAPE)
    stacked = find_stacking(plains[0], SHAPE)(plains[0], 3)
    assert stacked.state_dict().keys() == plains[0].state_dict().keys()
    for fold, plain in enumerate(plains):
        set_fold_weights(stacked, 3, fold, plain.state_dict())
    torch.manual_seed(1)
    stacked(inputs.flatten(0, 1)).square().sum().backward()
    for fold, plain in enumerate(plains):
        torch.manual_seed(1)
        plain(inputs[fold]).square().sum().backward()
        for key, weight in plain.named_parameters():
            found = stacked.get_parameter(key).grad.reshape(3, -1)[fold]
            torch.testing.assert_close(found, weight.grad.flatten(), atol=1e-4, rtol=1e-3)
        for key, buffer in plain.named_buffers():
            if buffer.is_floating_point():
                torch.testing.assert_close(stacked.get_buffer(key).view(3, -1)[fold], buffer)


def test_a_transformer_with_dropout_is_stacked():
    layer = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
    assert callable(find_stacking(Around(layer), SHAPE))


class Recurrent(nn.Module):
    def __init__(self, input_shape, outputs):
        super().__init__()
        self.scale, self.norm = nn.Parameter(torch.ones(())), nn.LayerNorm(8)
        self.recurrent = nn.GRU(input_shape[0], 8, batch_first=True)
        self.head = nn.Linear(8, outputs)

    def forward(self, windows):
        return self.head(self.norm(self.recurrent(windows.mT * self.scale)[1][0]))


class Branching(Recurrent):
    def forward(self, windows):
        return super().forward(windows if windows.abs().max() < 1e9 else windows.sign())


def test_a_study_is_the_same_stacked_or_singly_and_says_why(tmp_path, capsys):
    settings = toy.Study(tmp_path, toy.cohort(), "patience=4", "model.learning_rate=0.02").settings
    found = []
    for network in (Recurrent, Branching):
        own = [*settings, f"run_dir={tmp_path / network.__name__}"]
        result = painnet.train(*own, model=network, config_dir=str(toy.TESTS / "configs"))
        found.append((toy.probabilities(result), capsys.readouterr().out))
    (stacked, said), (single, explained) = found
    assert "in stacks of 4" in said
    assert "train singly, because its forward reads the values of a tensor" in explained
    torch.testing.assert_close(stacked, single, atol=1e-3, rtol=0)
