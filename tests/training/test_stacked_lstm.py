"""A stacked LSTM gives each fold the outputs and gradients of its own `nn.LSTM`."""

import copy

import pytest
import torch
from torch import nn

from painnet.core.cuda_graphs import record
from painnet.models.networks.bilstm import BiLSTM
from painnet.training.networks.stacking import find_stacking, fold_weights, stack, stack_whole

FOLDS, BATCH, WIDTH, SIZE = 3, 5, 7, 4
KINDS = [
    {"bidirectional": True, "batch_first": True},
    {"bidirectional": True, "batch_first": True, "num_layers": 3},
    {"num_layers": 2, "bias": False},
]


def compare(settings, steps, given_state, device):
    torch.manual_seed(0)
    plains = [nn.LSTM(WIDTH, SIZE, **settings) for _ in range(FOLDS)]
    stacked = stack(plains[0], FOLDS)
    stacked.load_state_dict(
        {n: torch.stack([p.state_dict()[n] for p in plains]) for n in stacked.state_dict()}
    )
    stacked.to(device)
    axis = 0 if settings.get("batch_first") else 1
    inputs = torch.randn(FOLDS * BATCH, steps, WIDTH).transpose(0, axis).requires_grad_()
    depth = settings.get("num_layers", 1) * (1 + settings.get("bidirectional", False))
    state = [torch.randn(depth, FOLDS * BATCH, SIZE, requires_grad=True) for _ in range(2)]

    def results(lstm, rows, device):
        first = tuple(s[:, rows].to(device) for s in state) if given_state else None
        torch.manual_seed(1)
        outputs, last = lstm(inputs.transpose(0, axis)[rows].transpose(0, axis).to(device), first)
        return [outputs.transpose(0, 1 - axis).cpu(), *(s.cpu() for s in last)]

    together = results(stacked, slice(None), device)
    each = [results(p, slice(i * BATCH, (i + 1) * BATCH), "cpu") for i, p in enumerate(plains)]
    alone = [torch.cat(parts, dim=1) for parts in zip(*each, strict=True)]
    torch.testing.assert_close(together, alone)

    shared, pulls = [inputs, *state * given_state], [torch.randn_like(r) for r in alone]
    found = torch.autograd.grad(together, [*shared, *stacked.parameters()], pulls)
    torch.autograd.backward(alone, pulls)
    by_name = zip(*(plain.parameters() for plain in plains), strict=True)
    expected = [t.grad for t in shared] + [torch.stack([p.grad for p in ps]) for ps in by_name]
    torch.testing.assert_close([gradient.cpu() for gradient in found], expected)


@pytest.mark.parametrize("given_state", [False, True])
@pytest.mark.parametrize("steps", [1, 6])
@pytest.mark.parametrize("settings", [*KINDS, KINDS[1] | {"dropout": 0.5}])
def test_outputs_and_gradients_match(settings, steps, given_state):
    compare(settings, steps, given_state, "cpu")


@pytest.mark.gpu
@pytest.mark.parametrize("settings", KINDS)
def test_outputs_and_gradients_match_on_a_gpu(settings):
    compare(settings, 6, True, "cuda")


@pytest.mark.gpu
def test_a_step_replays_as_a_cuda_graph():
    stacked = stack(BiLSTM((6, WIDTH), 1, SIZE, 2, 0.0), FOLDS).cuda()
    inputs = torch.randn(2, FOLDS * BATCH, 6, WIDTH, device="cuda")
    gradients = [torch.zeros_like(p) for p in stacked.parameters()]

    def step(batch):
        found = torch.autograd.grad(stacked(batch).sum(), [*stacked.parameters()])
        for kept, gradient in zip(gradients, found, strict=True):
            kept.copy_(gradient)

    graph, _ = record(lambda: step(inputs[0]), torch.cuda.Stream())
    inputs[0] = inputs[1]
    graph.replay()
    replayed = copy.deepcopy(gradients)
    step(inputs[1])
    torch.testing.assert_close(replayed, gradients)


def test_a_saved_fold_loads_into_the_plain_network():
    network = BiLSTM((6, WIDTH), 2, SIZE, 2, 0.5).eval()
    assert find_stacking(network, (6, WIDTH)) is stack
    stacked = stack(network, FOLDS)
    for parameter in stacked.parameters():
        nn.init.normal_(parameter)
    inputs = torch.randn(FOLDS * BATCH, 6, WIDTH)
    last = fold_weights(stacked.state_dict(), network, FOLDS)[-1]
    network.load_state_dict({name: torch.from_numpy(array) for name, array in last.items()})
    torch.testing.assert_close(network(inputs[-BATCH:]), stacked(inputs)[-BATCH:])


def test_bf16_stays_near_float32():
    stacked = stack(BiLSTM((6, WIDTH), 1, SIZE, 2, 0.0), FOLDS)
    inputs = torch.randn(FOLDS * BATCH, 6, WIDTH)
    with torch.autocast("cpu", torch.bfloat16):
        outputs = stacked(inputs).float()
    outputs.sum().backward()
    torch.testing.assert_close(outputs, stacked(inputs), atol=0.02, rtol=0.02)


@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_projections_are_left_to_vmap():
    network = BiLSTM((6, WIDTH), 1, 2, 1, 0.0)
    network.lstm = nn.LSTM(WIDTH, SIZE, batch_first=True, bidirectional=True, proj_size=2)
    assert find_stacking(network, (6, WIDTH)) is stack_whole
