"""Compare the Riccati solutions of `optcert lqr` and SciPy with 200-digit ones, on seeded hard plants.

From the repository's root: python3 bench/control/accuracy.py PATH-OF-OPTCERT [PLANTS-PER-ROW]
"""

import json
import subprocess
import sys
import tempfile
import warnings
from dataclasses import dataclass
from itertools import product
from typing import Any

import mpmath as mp
import numpy as np
import scipy.linalg
from systems import Array

FAMILIES = ("close poles", "weak input", "one input", "high gain", "slow mode")


def hard_plant(rng: np.random.Generator, family: str, *, discrete: bool) -> list[Array]:
    """Return A, B, Q and R. Half of the plants are rotated, and a third have uneven units."""
    n = int(rng.integers(2, 6))
    a, b, c = rng.standard_normal((n, n)), rng.standard_normal((n, 1)), rng.standard_normal((n, n))
    small = 10 ** rng.uniform(-9, -1)
    if family == "close poles":
        a = np.diag(rng.uniform(1.1, 2) + small ** (1 / (n - 1)) * np.arange(n))
    elif family == "weak input":
        a[-1], b[-1] = 1.5 * np.eye(n)[-1], small
    elif family == "one input":
        n = 2 * n + 2
        a, b, c = np.diag(rng.uniform(1, 3, n)), np.ones((n, 1)), np.eye(n)
    elif family == "high gain":
        c /= small
    else:
        a[-1], b[-1] = discrete * np.eye(n)[-1], small
    turn = np.linalg.qr(rng.standard_normal((n, n)))[0] if rng.random() < 0.5 else np.eye(n)
    units = 10 ** rng.uniform(-4, 4, n) if rng.random() < 1 / 3 else np.ones(n)
    back = turn.T / units
    q = back.T @ c.T @ c @ back
    return [units[:, None] * turn @ a @ back, units[:, None] * turn @ b, (q + q.T) / 2, np.eye(1)]


def exact(plant: list[Array], *, discrete: bool) -> Any:
    """Return P by doubling in 200 digits, checked in the equation. Q and R are raised by 1e-80."""
    mp.mp.dps = 200
    a, b, q, r = (mp.matrix(m.tolist()) for m in plant)
    unit, lift = mp.eye(a.rows), mp.mpf(10) ** -80
    r += lift * mp.eye(r.rows)
    f, g, x = a, b * r**-1 * b.T, q + lift * unit
    if not discrete:
        m = (a - mp.e * unit) ** -1
        w = 2 * mp.e * (a - mp.e * unit + g * m.T * x) ** -1
        f, g, x = unit + w, w * g * m.T, w.T * x * m
    for _ in range(200):
        w = (unit + g * x) ** -1
        f, g, x = f * w * f, g + f * w * g * f.T, x + f.T * x * w * f
        if mp.mnorm(f, 1) < 1e-40:
            break
    if discrete:
        defect = a.T * x * a - x - a.T * x * b * (r + b.T * x * b) ** -1 * b.T * x * a + q
    else:
        defect = a.T * x + x * a - x * b * r**-1 * b.T * x + q
    if max(mp.mnorm(f, 1), mp.mnorm(defect, 1)) > 1e-40:
        raise ArithmeticError
    return x


def distance(p: Any, truth: Any) -> float:
    """Return the largest error beside the largest entry."""
    return float(max(abs(v) for v in mp.matrix(p) - truth) / max(abs(v) for v in truth))


def scipy_error(plant: list[Array], truth: Any, *, discrete: bool) -> float:
    """Return SciPy's error, which is infinite for a refusal."""
    solve = scipy.linalg.solve_discrete_are if discrete else scipy.linalg.solve_continuous_are
    try:
        return distance(solve(*plant).tolist(), truth)
    except (np.linalg.LinAlgError, ValueError):
        return np.inf


@dataclass
class Outcome:
    """The errors on one plant, and the one that optcert reported."""

    ours: float
    reported: float
    scipy: float


def compare(plant: list[Array], *, discrete: bool) -> Outcome:
    """Solve one plant in all three ways."""
    truth = exact(plant, discrete=discrete)
    outcome = Outcome(np.inf, np.inf, scipy_error(plant, truth, discrete=discrete))
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump({name: m.tolist() for name, m in zip("ABQR", plant, strict=True)}, file)
        file.flush()
        run = subprocess.run([sys.argv[1], "lqr", file.name, "--json", f"--discrete={discrete}"], capture_output=True, check=False)
    if run.returncode == 0:
        answer = json.loads(run.stdout)
        outcome.ours, outcome.reported = distance(answer["P"], truth), answer["error_estimate"]
    return outcome


def main() -> None:
    """Print a Markdown table."""
    warnings.simplefilter("ignore")
    count = int(sys.argv[2]) if sys.argv[2:] else 50
    print("| Family | Time | Right to 1e-9 | SciPy | Refused | Worse than SciPy | Past the estimate |\n|---|---|--:|--:|--:|--:|--:|")
    for family, discrete in product(FAMILIES, (False, True)):
        rows = [compare(hard_plant(np.random.default_rng(seed), family, discrete=discrete), discrete=discrete) for seed in range(count)]
        counts = [
            sum(o.ours <= 1e-9 for o in rows),
            sum(o.scipy <= 1e-9 for o in rows),
            sum(o.ours == np.inf for o in rows),
            # A refusal is no worse than an answer without one right digit.
            sum(min(o.ours, 0.1) > max(o.scipy, 2**-52) for o in rows),
            sum(o.ours > o.reported for o in rows),
        ]
        print("|", family, "|", "discrete" if discrete else "continuous", "|", " | ".join(map(str, counts)), "|", flush=True)


if __name__ == "__main__":
    main()
