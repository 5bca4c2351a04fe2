"""Seeded random problems, shared by the benchmark and the stored answers."""

from typing import Any

import control
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def random_system(rng: np.random.Generator, order: int, dt: float, size: int = 1) -> Any:
    """Return a stable, dense state-space system with `size` inputs and outputs."""
    a = rng.standard_normal((order, order)) / np.sqrt(order)
    poles = np.linalg.eigvals(a)
    if dt:
        a *= rng.uniform(0.6, 0.97) / np.abs(poles).max()
    else:
        a -= (poles.real.max() + rng.uniform(0.03, 0.5)) * np.eye(order)
    b, c = rng.standard_normal((order, size)), rng.standard_normal((size, order))
    d = rng.standard_normal((size, size)) * (rng.random() < 0.3)
    return control.ss(a.round(4), b.round(4), c.round(4), d.round(4), dt)


def random_equation(rng: np.random.Generator, order: int) -> list[Array]:
    """Return A, B, Q and R for a plant that is unstable as a rule."""
    inputs = 1 + order // 4
    a = 1.1 * rng.standard_normal((order, order)) / np.sqrt(order)
    b, c = rng.standard_normal((order, inputs)), rng.standard_normal((order, order))
    q = c.T @ c
    return [a.round(4), b.round(4), ((q + q.T) / 2).round(4) + np.eye(order), np.eye(inputs)]


def matrices(system: Any) -> dict[str, Any]:
    """Return a system's matrices as lists of rows."""
    return {name: getattr(system, name).tolist() for name in "ABCD"} | {"Dt": system.dt}
