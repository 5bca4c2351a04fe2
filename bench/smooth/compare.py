"""Times optcert beside the lifted inequality of Van Scoy and Lessard, bisected in CVXPY.

The peer's problem has rho squared as a parameter, and compiling it is not timed. Its time
is the least of three runs, with the fastest solver whose gap is within 1e-4 of optcert's.
"""

import itertools
import json
import math
import subprocess
import sys
import time
import warnings
from dataclasses import asdict, dataclass

import cvxpy as cp
import numpy as np

TOL = 1e-6
AGREEMENT = 1e-4


@dataclass(frozen=True)
class Case:
    """Momentum with look-ahead on the 1-strongly convex functions."""

    lr: float
    momentum: float
    lookahead: float
    lipschitz: float
    history: int = 1


def nesterov(kappa: float, history: int = 1) -> Case:
    beta = (math.sqrt(kappa) - 1) / (math.sqrt(kappa) + 1)
    return Case(1 / kappa, beta, beta, kappa, history)


def triple_momentum(kappa: float) -> Case:
    rho = 1 - 1 / math.sqrt(kappa)
    beta = rho**2 / (2 - rho)
    return Case((1 + rho) / kappa, beta, beta / (1 + rho), kappa)


def inequality(case: Case) -> tuple[cp.Problem, cp.Parameter]:
    """Asks for V >= |state|^2 and V+ <= rho^2 V. The gradient is y + (L - 1)u."""
    n = case.history
    k = 2 if case.momentum else 1
    a = np.array([[1, case.momentum], [0, case.momentum]])[:k, :k]
    c = np.array([1, case.lookahead])[:k]
    rows = np.eye(k + n + 1)  # The oldest state, and then each u from the oldest.
    states, ys, us = [rows[:k]], [], list(rows[k:])
    for u in us:
        ys.append(c @ states[-1])
        states.append(a @ states[-1] - case.lr * (ys[-1] + (case.lipschitz - 1) * u))
    values = np.eye(n + 2, n + 1)  # The last point is the minimiser.
    ys.append(0 * rows[0])
    us.append(0 * rows[0])
    forms, lines = [], []
    for i, j in itertools.permutations(range(n + 2), 2):
        form = -np.outer(us[j], ys[i] - ys[j]) - np.outer(us[i] - us[j], us[i] - us[j]) / 2
        forms.append((form + form.T).ravel() / 2)
        lines.append(values[i] - values[j])

    rho2 = cp.Parameter(nonneg=True)
    p, q = cp.Variable((k + n, k + n), symmetric=True), cp.Variable(n)
    now, then = rows[:-1], np.vstack([states[1], rows[k + 1 :]])
    v_form, v_line = now.T @ p @ now, q @ values[:n]
    constraints = []
    for matrix, line in [
        (then.T @ p @ then - rho2 * v_form, q @ values[1 : n + 1] - rho2 * v_line),
        (states[n].T @ states[n] - v_form, -v_line),
    ]:
        weights = cp.Variable(len(forms), nonneg=True)
        constraints += [
            matrix + cp.reshape(weights @ np.array(forms), rows.shape, order="C") << 0,
            line + weights @ np.array(lines) <= 0,
        ]
    return cp.Problem(cp.Minimize(0), constraints), rho2


def bisect(case: Case, solver: str, give_up: float) -> tuple[float, float]:
    """Returns the gap and the seconds taken. The gap is 0 if it took too long."""
    problem, rho2 = inequality(case)
    rho2.value = 1
    problem.get_problem_data(solver)  # Compiles it.
    start = time.perf_counter()
    lo, hi = 0.0, 1.0
    while hi - lo > TOL * lo and hi > 1e-9:
        gap = (lo + hi) / 2
        rho2.value = (1 - gap) ** 2
        try:
            problem.solve(solver=solver)
            feasible = problem.status == cp.OPTIMAL
        except (cp.SolverError, ArithmeticError):
            feasible = False
        lo, hi = (gap, hi) if feasible else (lo, gap)
        if time.perf_counter() - start > give_up:
            return 0, math.inf
    return lo, time.perf_counter() - start


def main() -> None:
    warnings.simplefilter("ignore")
    print("|Problem|optcert gap|optcert|CVXPY gap|CVXPY|Solver|Ratio|\n|---|---|---|---|---|---|---|")
    for name, case in {
        "Gradient descent, L = 10": Case(2 / 11, 0, 0, 10),
        "Nesterov, L = 100": nesterov(100),
        "Triple momentum, L = 100": triple_momentum(100),
        "Heavy ball, L = 10": Case(0.1, 0.4, 0, 10),
        "Nesterov, L = 1,000": nesterov(1000),
        "Nesterov, L = 100, history 3": nesterov(100, 3),
    }.items():
        runs = [(*bisect(case, s, 1.5), s) for s in (cp.CLARABEL, cp.SCS, cp.CVXOPT) for _ in range(3)]
        ours = subprocess.run(sys.argv[1:2], input=json.dumps(asdict(case)), text=True, capture_output=True, check=True)
        gap, seconds = map(float, ours.stdout.split())
        theirs, took, solver = min(runs, key=lambda run: (max(abs(run[0] / gap - 1), AGREEMENT), run[1]))
        if abs(theirs / gap - 1) > AGREEMENT:
            solver += " (nearest; none agrees)"
        print(f"|{name}|{gap:.7g}|{seconds * 1e3:.3f} ms|{theirs:.7g}|{took * 1e3:.0f} ms|{solver}|{took / seconds:.0f}x|")


if __name__ == "__main__":
    main()
