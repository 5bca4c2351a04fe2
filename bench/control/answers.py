"""Store python-control's and PyTorch's answers for the tests of pkg/control.

From the repository's root: python3 bench/control/answers.py > pkg/control/testdata/peers.json
"""

import json
from typing import Any

import control
import numpy as np
import torch
from systems import matrices, random_equation, random_system


def pairs(values: Any) -> list[list[float]]:
    """Return complex numbers as pairs of reals."""
    return [[z.real, z.imag] for z in np.ravel(values).astype(complex)]


def system_answers(rng: np.random.Generator, order: int, dt: float, size: int) -> dict[str, Any]:
    """Return one system with what python-control says of it."""
    g = random_system(rng, order, dt, size)
    omega = np.array([0.03, 0.7, 2.9]) / (dt or 1)
    first = g[0, 0]
    answers = matrices(g) | {
        "Frequencies": omega.tolist(),
        "Response": pairs(control.frequency_response(first, omega).complex),
        "Poles": pairs(g.poles()),
        "Zeros": pairs(first.zeros()),
        "ClosedPoles": pairs(control.feedback(g, g).poles()),
        "HInf": control.linfnorm(g, tol=1e-12)[0],
    }
    if dt or not g.D.any():
        answers["H2"] = control.norm(g, 2)
    if not dt:
        held = control.c2d(first, 0.25)
        answers["Held"] = pairs(control.frequency_response(held, omega).complex)
    gain, phase, _, at_gain, at_phase, _ = control.stability_margins(first, True, method="poly")
    # python-control reports some crossovers that its own response does not have.
    for name, found in (
        ("PhaseCrossovers", [(w, m, -1 / m) for w, m in zip(at_gain, gain, strict=True)]),
        (
            "GainCrossovers",
            [(w, m, -np.exp(1j * np.radians(m))) for w, m in zip(at_phase, phase, strict=True)],
        ),
    ):
        answers[name] = [[w, margin] for w, margin, value in found if np.isclose(first(np.exp(1j * w * dt) if dt else 1j * w), value)]
    return answers


def equation_answers(rng: np.random.Generator, order: int) -> dict[str, Any]:
    """Return one plant with the solutions of its four equations."""
    a, b, q, r = random_equation(rng, order)
    solutions = {
        "Lyapunov": control.lyap(a, q),
        "DiscreteLyapunov": control.dlyap(a, q),
        "Riccati": control.care(a, b, q, r)[0],
        "DiscreteRiccati": control.dare(a, b, q, r)[0],
    }
    return {k: v.tolist() for k, v in ({"A": a, "B": b, "Q": q, "R": r} | solutions).items()}


def torch_iterates(**options: Any) -> list[float]:
    """Return the parameter after each step of SGD on cosh(θ), from θ = 1."""
    theta = torch.ones(1, dtype=torch.float64, requires_grad=True)
    sgd = torch.optim.SGD([theta], lr=0.1, **options)
    iterates = []
    for _ in range(8):
        sgd.zero_grad()
        theta.grad = torch.sinh(theta.detach())
        sgd.step()
        iterates.append(theta.item())
    return iterates


def main() -> None:
    """Print the answers, one case a line."""
    rng = np.random.default_rng(2024)
    shapes = [(n, dt, 1) for n in (1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 7, 9) for dt in (0, 0.1)]
    shapes += [(n, dt, size) for n, size in ((2, 2), (4, 3), (6, 2)) for dt in (0, 0.1)]
    answers = {
        "Version": 1,
        "Source": f"python-control {control.__version__}, PyTorch {torch.__version__}",
        "Systems": [system_answers(rng, *shape) for shape in shapes],
        "Equations": [equation_answers(rng, n) for n in (1, 2, 3, 6)],
        "Torch": {
            "plain": torch_iterates(),
            "momentum": torch_iterates(momentum=0.9),
            "nesterov": torch_iterates(momentum=0.9, nesterov=True),
            "dampening": torch_iterates(momentum=0.9, dampening=0.3),
            "weight_decay": torch_iterates(momentum=0.9, weight_decay=0.2),
        },
    }
    print(json.dumps(answers, separators=(",", ":")).replace('{"A"', '\n{"A"'))


if __name__ == "__main__":
    main()
