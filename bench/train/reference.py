"""Writes PyTorch's first steps in float64, which the tests of pkg/train compare with.

usage: reference.py > pkg/train/testdata/pytorch.json
"""

import json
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


def rate_factors(widths: list[int]) -> list[float]:
    """muP's factors on SGD's learning rate, for each weight matrix and bias in turn."""
    factors: list[float] = []
    for i, width in enumerate(widths[1:-1]):
        factors += [width if i == 0 else 1, width]
    return [*factors, 1 / widths[-2], 1]


def case(hidden: list[int], form: str, optimizer: str, lr: float, momentum: float) -> dict[str, object]:
    x = pattern(SAMPLES * INPUTS, 0).view(SAMPLES, INPUTS)
    y = pattern(SAMPLES * OUTPUTS, 300).view(SAMPLES, OUTPUTS)
    widths = [INPUTS, *hidden, OUTPUTS]
    model = network(widths, bias=bool(hidden))
    tensors = list(model.parameters())
    vector_to_parameters(pattern(sum(t.numel() for t in tensors), 700) / 8, tensors)
    factors = rate_factors(widths) if form == "mup" else [1.0] * len(tensors)
    groups = [{"params": [t], "lr": lr * factor} for t, factor in zip(tensors, factors)]
    sgd = torch.optim.SGD(groups, momentum=momentum, nesterov=optimizer == "nag")
    losses = []
    for _ in range(STEPS):
        sgd.zero_grad()
        loss = (model(x) - y).square().sum() / (2 * SAMPLES)
        loss.backward()
        sgd.step()
        losses.append(loss.item())
    kept = parameters_to_vector(tensors)[::STRIDE].tolist()
    settings = {"hidden": hidden, "parameterization": form, "optimizer": optimizer, "lr": lr, "momentum": momentum}
    return {**settings, "losses": losses, "parameters": [float(f"{v:.9g}") for v in kept]}


def main() -> None:
    torch.set_default_dtype(torch.float64)
    cases = [
        case([], "sp", "nag", 0.05, 0.9),
        case([70, 9], "sp", "gd", 0.3, 0),
        case([70, 9], "sp", "hb", 0.1, 0.999),
        case([70, 9], "sp", "nag", 0.1, 0.999),
        case([70, 9], "mup", "nag", 0.02, 0.9),
    ]
    sizes = {"samples": SAMPLES, "inputs": INPUTS, "outputs": OUTPUTS, "stride": STRIDE}
    json.dump({"torch": torch.__version__, **sizes, "cases": cases}, sys.stdout)
    print()


if __name__ == "__main__":
    main()
