"""The paper's method, written as well as CVXPY allows: eq. 32 at full size, rho^2 a parameter, bisection."""

import time
import warnings

import cvxpy as cp
import numpy as np

warnings.filterwarnings("ignore")


def bisect(
    h: list[float], n: list[float], lr: float, beta: float, look: float, a: float, d1: float, d2: float, solver: str, tol: float = 1e-12
) -> tuple[float, float]:
    """Return the gap 1 - rho, and the seconds that the bisection took.

    The eigenvalues h have counts n, look is the look-ahead (beta for Nesterov),
    a scales the minibatch noise, and tol is the final width of the interval of rho.
    """
    m, eye = len(h), np.eye(len(h))
    J = np.diag(np.sqrt(h))
    B, C = np.kron([[-lr], [0]], eye), np.kron([[1 + look, -look]], eye)
    A = np.kron([[1 + beta, -beta], [1, 0]], eye) + B @ J @ J @ C
    P, lam, r2 = cp.Variable((2 * m, 2 * m), symmetric=True), cp.Variable(3, nonneg=True), cp.Parameter(nonneg=True)
    W = J @ B.T @ P @ B @ J
    noise = a * C.T @ J @ ((np.asarray(n) @ cp.diag(W)) * eye + 2 * W) @ J @ C
    if d1 == d2 == 0:
        lmi = A.T @ P @ A - r2 * P + noise
    else:
        AB, first = np.hstack([A, B @ J, B, B @ J @ J]), np.eye(2 * m, 5 * m)
        lmi = AB.T @ P @ AB + first.T @ (noise - r2 * P) @ first
        for i, (out, d) in enumerate([(J @ C, d1), (J @ J @ C, d2), (C, d2)]):
            p = np.eye(m, 5 * m, (2 + i) * m)
            lmi = lmi + lam[i] * (d * d * first.T @ out.T @ out @ first - p.T @ p)
    problem = cp.Problem(cp.Minimize(0), [P >> np.eye(2 * m), (lmi + lmi.T) / 2 << 0])
    lo, hi, start = 0.0, 1.0, time.perf_counter()
    while hi - lo > tol:
        mid = (lo + hi) / 2
        r2.value = mid * mid
        try:
            problem.solve(solver=solver)
            ok = problem.status == "optimal"
        except BaseException as error:  # Clarabel's Rust panics are not Exceptions
            if isinstance(error, KeyboardInterrupt):
                raise
            ok = False
        lo, hi = (lo, mid) if ok else (mid, hi)
    return 1 - hi, time.perf_counter() - start
