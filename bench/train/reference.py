"""Writes PyTorch's first steps in float64, which the tests of pkg/train compare with.

usage: reference.py > pkg/train/testdata/pytorch.json
"""

import json
import math
import sys

import torch
from torch import nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

SAMPLES, INPUTS, OUTPUTS, STEPS, STRIDE = 70, 67, 3, 8, 53


def pattern(count: int, start: int) -> torch.Tensor:
    """Values in [-1, 1) that Go computes too, exactly."""
    i = torch.arange(start, start + count)
    return (i * i * 31 + i * 17) % 1021 / 512.0 - 1


def network(widths: list[int], bias: bool = True) -> nn.Sequential:
    layers: list[nn.Module] = []
    for fan_in, fan_out in zip(widths, widths[1:]):
        layers += [nn.Linear(fan_in, fan_out, bias=bias), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class Divided(nn.Module):
    """The multiplier that muP puts before the output layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x / self.width


def to_mup(model: nn.Sequential) -> tuple[list[float], list[float]]:
    """Converts a network from base width 1, in the terms of the package mup.

    A hidden width is an "infinite" side of a tensor. The result is each tensor's factor
    on the learning rate, and the multiplier with which it enters the network.
    """
    layers = [m for m in model if isinstance(m, nn.Linear)]
    factors: list[float] = []
    for layer in layers:
        fan_in = [] if layer is layers[0] else [layer.in_features]
        fan_out = [] if layer is layers[-1] else [layer.out_features]
        for infinite in (fan_out + fan_in, fan_out):
            factors.append(infinite[0] / infinite[1] if len(infinite) == 2 else math.prod(infinite))
        layer.bias.data *= math.sqrt(math.prod(fan_in))
    width = layers[-1].in_features
    layers[-1].weight.data *= math.sqrt(width)
    model.insert(len(model) - 1, Divided(width))
    return factors, [1.0] * (len(factors) - 2) + [1 / width, 1.0]


def start(widths: list[int], form: str) -> dict[str, object]:
    """The root mean square of each tensor of a new network, times its multiplier."""
    torch.manual_seed(0)
    model = network(widths)
    multipliers = to_mup(model)[1] if form == "mup" else [1.0] * 2 * (len(widths) - 1)
    sizes = [m * t.square().mean().sqrt().item() for t, m in zip(model.parameters(), multipliers)]
    return {"widths": widths, "parameterization": form, "sizes": sizes}


def case(hidden: list[int], form: str, optimizer: str, lr: float, momentum: float, decay: float = 0) -> dict[str, object]:
    x = pattern(SAMPLES * INPUTS, 0).view(SAMPLES, INPUTS)
    y = pattern(SAMPLES * OUTPUTS, 300).view(SAMPLES, OUTPUTS)
    model = network([INPUTS, *hidden, OUTPUTS], bias=bool(hidden))
    tensors = list(model.parameters())
    factors, multipliers = to_mup(model) if form == "mup" else ([1.0] * len(tensors), [1.0] * len(tensors))
    multiplier = torch.cat([torch.full([t.numel()], m) for t, m in zip(tensors, multipliers)])
    vector_to_parameters(pattern(len(multiplier), 700) / 8 / multiplier, tensors)
    groups = [{"params": [t], "lr": lr * f, "weight_decay": decay / f} for t, f in zip(tensors, factors)]
    sgd = torch.optim.SGD(groups, momentum=momentum, nesterov=optimizer == "nag")
    losses = []
    for _ in range(STEPS):
        sgd.zero_grad()
        loss = (model(x) - y).square().sum() / (2 * SAMPLES)
        loss.backward()
        sgd.step()
        losses.append(loss.item())
    kept = (multiplier * parameters_to_vector(tensors))[::STRIDE].tolist()
    settings = {"hidden": hidden, "parameterization": form, "optimizer": optimizer, "lr": lr, "momentum": momentum}
    return {**settings, "decay": decay, "losses": losses, "parameters": [float(f"{v:.9g}") for v in kept]}


def main() -> None:
    torch.set_default_dtype(torch.float64)
    cases = [
        case([], "sp", "nag", 0.05, 0.9),
        case([70, 9], "sp", "gd", 0.3, 0),
        case([70, 9], "sp", "hb", 0.1, 0.999),
        case([70, 9], "sp", "nag", 0.1, 0.999),
        case([70, 9], "mup", "nag", 0.02, 0.9),
        case([9, 70, 20], "mup", "hb", 0.01, 0.9, decay=0.5),
        case([70, 9], "sp", "nag", 0.1, 0.9, decay=0.1),
        case([], "sp", "gd", 0.05, 0, decay=0.3),
    ]
    starts = [start([200, 500, 300, 400], form) for form in ("sp", "mup")]
    sizes = {"samples": SAMPLES, "inputs": INPUTS, "outputs": OUTPUTS, "stride": STRIDE}
    json.dump({"torch": torch.__version__, **sizes, "cases": cases, "starts": starts}, sys.stdout)
    print()


if __name__ == "__main__":
    main()
