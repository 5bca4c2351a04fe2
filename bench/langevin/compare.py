"""Times Euler-Maruyama Langevin ensembles in optcert, JAX and SciPy, and checks that their means agree.

JAX runs the whole ensemble as one jitted scan, and its compilation is not timed. Each of its variants is tried, and the
fastest is reported.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg
import scipy.special

jax.config.update("jax_enable_x64", True)

Array = Any
PATHS, STEP, COVARIANCE = 1000, 0.01, 0.01


def fastest(work: Callable[[], Array]) -> tuple[float, Array]:
    result, best = work(), float("inf")
    for _ in range(3):
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
    return best, result


def jax_ensemble(gradient: Callable[[Array], Array], start: Array, steps: int, generator: str) -> tuple[float, Array]:
    def step(z: Array, key: Array) -> tuple[Array, None]:
        return z - STEP * gradient(z) + np.sqrt(COVARIANCE * STEP) * jax.random.normal(key, z.shape), None

    run = jax.jit(lambda z, key: jax.lax.scan(step, z, jax.random.split(key, steps))[0])
    return fastest(lambda: np.asarray(run(start, jax.random.key(0, impl=generator))))


def report(work: str, peer: str, speed: float, gaps: Array, ours: dict[str, float]) -> None:
    error = np.hypot(ours["stderr"], ours["stderr"] * np.sqrt(PATHS / len(gaps)))
    if not abs(np.mean(gaps) - ours["mean"]) < 4 * error:
        sys.exit(f"{work}: {peer} has mean h {np.mean(gaps)}, and optcert {ours['mean']}")
    print(f"|{work}|{ours['speed'] / 1e6:.3g}|{peer}|{speed / 1e6:.3g}|{ours['speed'] / speed:.1f}|", flush=True)


def optcert(problem: dict[str, Array], steps: int) -> dict[str, float]:
    job = {key: value.tolist() for key, value in problem.items()} | {"Covariance": COVARIANCE, "Step": STEP, "Paths": PATHS, "Steps": steps}
    result: dict[str, float] = json.loads(subprocess.check_output([sys.argv[1]], input=json.dumps(job), text=True))
    return result | {"speed": PATHS * steps / result["seconds"]}


def logistic(samples: int, features: int, steps: int) -> None:
    random = np.random.default_rng(samples + features)
    x = random.normal(size=(samples, features))
    y = (random.random(samples) < scipy.special.expit(x @ random.normal(size=features) / np.sqrt(features))).astype(float)
    best = np.zeros(features)
    for _ in range(20):
        p = scipy.special.expit(x @ best)
        best -= np.linalg.solve((x.T * p * (1 - p)) @ x, x.T @ (p - y))
    signed = x * (1 - 2 * y)[:, None]

    def loss(z: Array) -> Array:
        return np.logaddexp(0, z @ signed.T).mean(axis=-1)

    def by_rows(z: Array) -> Array:
        return jax.nn.sigmoid(z @ signed.T) @ (signed / samples)

    def by_columns(z: Array) -> Array:
        return (signed.T / samples) @ jax.nn.sigmoid(signed @ z)

    start = np.tile(best, (PATHS, 1))
    runs = []
    for generator in ("threefry2x32", "rbg"):
        runs.append(jax_ensemble(by_rows, start, steps, generator))
        seconds, final = jax_ensemble(by_columns, start.T.copy(), steps, generator)
        runs.append((seconds, final.T))
    seconds, final = min(runs, key=lambda run: run[0])
    report(f"Logistic, {samples}×{features}", "JAX", PATHS * steps / seconds, loss(final) - loss(best), optcert({"X": x, "Y": y}, steps))


def eliminate(system: Array, right: Array) -> Array:
    """Solves a system with a path along the last axis, without pivoting, so that XLA can vectorise it."""

    def clear_column(k: Array, rows: Array) -> Array:
        pivot = rows[k] / rows[k, k]
        return (rows - rows[:, k, None] * pivot).at[k].set(pivot)

    return jax.lax.fori_loop(0, len(system), clear_column, jnp.concatenate([system, right[:, None]], axis=1))[:, -1]


def lqr(steps: int) -> None:
    plant = json.loads(Path("examples/plant-unstable-mimo.json").read_text())
    a, f, q, r = (np.array(plant[key], dtype=float) for key in "AFQR")
    n = len(a)
    optimal = scipy.linalg.solve_continuous_are(a, f, q, r)
    best = np.linalg.solve(r, f.T @ optimal)

    def value(k: Array) -> Array:
        return scipy.linalg.solve_continuous_lyapunov((a - f @ k).T, -q - k.T @ r @ k)

    def gaps(gains: Array) -> Array:
        return np.array([np.trace(value(k) - optimal) for k in gains])

    # A Lyapunov equation is a linear system in the upper triangle, whose matrix is linear in the closed loop.
    i, j = np.triu_indices(n)
    unpack = np.zeros((len(i), n, n))
    unpack[range(len(i)), i, j] = unpack[range(len(i)), j, i] = 1
    half = np.einsum("ia,ubj->ijuab", np.eye(n), unpack)
    operator = (half + half.transpose(1, 0, 2, 3, 4))[i, j]

    # Both equations go in one call, since two batched LAPACK calls at once can deadlock JAX's thread pool.
    def by_lapack(loops: Array, sources: Array) -> Array:
        return jnp.linalg.solve(jnp.einsum("euab,spab->speu", operator, loops), -sources[..., i, j, None])[..., 0]

    # Elimination needs pivots that are not zero, which this change of the equations gives near the optimum.
    inverse = np.linalg.inv(np.einsum("euab,sab->seu", operator, np.stack([a - f @ best, (a - f @ best).T])))
    changed = np.einsum("sde,euab->sduab", inverse, operator)

    def across_paths(loops: Array, sources: Array) -> Array:
        return jax.vmap(eliminate)(jnp.einsum("seuab,spab->seup", changed, loops), -inverse @ sources[..., i, j].mT).mT

    def gradient(solve: Callable[[Array, Array], Array]) -> Callable[[Array], Array]:
        def at(k: Array) -> Array:
            loop = a - f @ k
            upper = solve(jnp.stack([loop, loop.mT]), jnp.stack([jnp.broadcast_to(np.eye(n), loop.shape), q + k.mT @ r @ k]))
            y, p = jnp.einsum("spu,uij->spij", upper, unpack)
            return 2 * (r @ k - f.T @ p) @ y

        return at

    def scipy_loop() -> Array:
        random, gains = np.random.default_rng(0), []
        for _ in range(20):
            k = best
            for _ in range(steps):
                y = scipy.linalg.solve_continuous_lyapunov(a - f @ k, -np.eye(n))
                k = k - STEP * 2 * (r @ k - f.T @ value(k)) @ y + np.sqrt(COVARIANCE * STEP) * random.normal(size=k.shape)
            gains.append(k)
        return np.array(gains)

    work, start = "LQR, 4 states, 2 inputs", np.tile(best, (PATHS, 1, 1))
    runs = [jax_ensemble(gradient(solve), start, steps, "threefry2x32") for solve in (by_lapack, across_paths)]
    seconds, final = min(runs, key=lambda run: run[0])
    ours = optcert({"A": a, "F": f, "Q": q, "R": r}, steps)
    report(work, "JAX", PATHS * steps / seconds, gaps(final), ours)
    seconds, final = fastest(scipy_loop)
    report(work, "SciPy loop", len(final) * steps / seconds, gaps(final), ours)


def main() -> None:
    print(f"|{PATHS} paths|optcert, million path-steps/s|Peer|Peer, million path-steps/s|Speed-up|\n|---|--:|---|--:|--:|")
    logistic(569, 30, 200)
    logistic(569, 11, 200)
    logistic(50, 2, 1000)
    lqr(200)


if __name__ == "__main__":
    main()
