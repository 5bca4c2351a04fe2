"""Times the exact finite-step loss beside the same recursion in jitted JAX.

usage: compare.py OUR_BINARY SCRATCH_FILE

JAX's time leaves out compilation and the eigendecomposition. Ours includes set-up.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

jax.config.update("jax_enable_x64", True)

Array = NDArray[np.float64]
State = tuple[Any, ...]

LR, BETA, BATCH, LABEL_NOISE = 1e-3, 0.9, 32, 0.1
MILLION = 1_000_000


def nesterov(t: Any, steps: int, kind: str) -> State:
    """The gain, carry and beta of y' = y + h(gain y + carry w), w' = y + beta w."""
    lr: Any = LR
    beta = BETA
    if kind == "scheduled":
        lr, beta = LR * (1 + jnp.cos(jnp.pi * t / steps)) / 2, 0.5 + 0.4 * t / steps
    return -lr * (1 + beta), -lr * beta * beta, beta


def spectrum_loss(steps: int, kind: str) -> Callable[[], Any]:
    h = 1 / np.arange(1.0, 1001)
    a = (1 / BATCH - 1 / 2000) * 1000 / 1002

    def step(t: Any, state: State) -> State:
        yy, yw, ww = state[:3]
        gain, carry, beta = nesterov(t, steps, kind)
        alpha, pi = gain * h, carry * h
        noise = a * (yy.sum() + 2 * yy) + LABEL_NOISE / BATCH
        with_y, with_w = yy + alpha * yy + pi * yw, yw + alpha * yw + pi * ww
        with_input = with_y + alpha * noise
        ww = yy + noise + 2 * beta * yw + beta * beta * ww
        yy, yw = with_y + alpha * with_input + pi * with_w, with_input + beta * with_w
        if kind != "averaged":
            return yy, yw, ww
        ay, aw, aa = state[3:]
        new, old = 1 / (t + 2), 1 - 1 / (t + 2)
        ay, aw = ay + alpha * ay + pi * aw, ay + beta * aw
        aa = old * old * aa + 2 * new * old * ay + new * new * yy
        return yy, yw, ww, old * ay + new * yy, old * aw + new * yw, aa

    if kind == "averaged":
        return lambda: jax.lax.fori_loop(0, steps, step, (h, 0 * h, 0 * h, h, 0 * h, h))[5].sum() / 2
    return lambda: jax.lax.fori_loop(0, steps, step, (h, 0 * h, 0 * h))[0].sum() / 2


def data_loss(x: Array, steps: int, kind: str) -> Callable[[], Any]:
    n, d = x.shape
    u, s, vt = np.linalg.svd(x / np.sqrt(n), full_matrices=False)
    h, y = s * s, s * vt.sum(axis=1)

    def step(t: Any, state: State) -> State:
        yy, yw, ww = state
        gain, carry, beta = nesterov(t, steps, kind)
        alpha, pi = gain * h[:, None], carry * h[:, None]
        weights = (n / BATCH - 1) * ((u @ yy) * u).sum(axis=1)
        noise = (u.T * weights) @ u + LABEL_NOISE / BATCH * np.eye(d)
        with_y, with_w = yy + alpha * yy + pi * yw.T, yw + alpha * yw + pi * ww
        with_input = with_y + alpha * noise
        ww = yy + noise + beta * (yw + yw.T) + beta * beta * ww
        return with_y + with_input * alpha.T + with_w * pi.T, with_input + beta * with_w, ww

    start = (np.outer(y, y), np.zeros((d, d)), np.zeros((d, d)))
    return lambda: jnp.trace(jax.lax.fori_loop(0, steps, step, start)[0]) / 2


def ours(steps: int, *arguments: str) -> tuple[float, float]:
    seconds, loss = subprocess.check_output([sys.argv[1], str(steps), *arguments]).split()
    return float(seconds), float(loss)


def compare(name: str, peer: Callable[[], Any], steps: int, *arguments: str) -> None:
    compiled = jax.jit(peer).lower().compile()
    start = time.perf_counter()
    peer_loss = float(compiled())
    peer_seconds = time.perf_counter() - start
    seconds, loss = ours(steps, *arguments)
    difference = abs(loss / peer_loss - 1)
    if not difference < 1e-8:
        sys.exit(f"the losses differ: {loss} and {peer_loss}")
    print(
        f"| {name}, {arguments[0]} | {steps:,} | {seconds:.2f} s | {peer_seconds:.2f} s "
        f"| {peer_seconds / seconds:.1f}x | {difference:.0e} |",
        flush=True,
    )


def main() -> None:
    print(f"Nesterov with batches of {BATCH} and label noise.\n")
    print("| Problem | Steps | optcert | JAX | Speed | Relative difference |")
    print("|---|--:|--:|--:|--:|--:|")
    for kind in ["constant", "scheduled", "averaged"]:
        compare("1,000 modes", spectrum_loss(MILLION, kind), MILLION, kind)
    x = np.random.default_rng(0).normal(size=(600, 36)) / np.arange(1, 37)
    np.save(sys.argv[2], x)
    name, steps = "600 × 36 data", 50_000
    for kind in ["constant", "scheduled"]:
        compare(name, data_loss(x, steps, kind), steps, kind, sys.argv[2])
    seconds, _ = ours(MILLION, "scheduled", sys.argv[2])
    print(f"| {name}, scheduled | {MILLION:,} | {seconds:.2f} s | not run | | |")


if __name__ == "__main__":
    main()
