"""Compare one rate on ten bins with the paper's method in CVXPY and CVXOPT."""

import json
import subprocess
import sys

import numpy as np
import paper_pipeline
import process

SPECTRUM, SAMPLES = "examples/spectrum.csv", 2000

# optimizer, lr, momentum, batch, delta1, delta2, tolerance
CASES = [
    ("hb", 0.1, 0.9, 100, 0.0, 0.0, 1e-6),
    ("nag", 0.01, 0.999, 100, 0.0, 0.0, 1e-6),
    ("nag", 0.01, 0.999, 100, 0.0, 0.0, 1e-12),
    ("hb", 0.1, 0.9, 100, 0.05, 5e-4, 1e-6),
    ("nag", 0.01, 0.99, 100, 0.05, 5e-4, 1e-6),
]


def main(optcert: str, timer: str) -> None:
    h, n = np.loadtxt(SPECTRUM, delimiter=",", skiprows=2).T.tolist()

    def ours(flags: dict[str, object], first_order: bool) -> tuple[float, float, float]:
        """Return the gap, and the seconds in process and as a whole process."""
        problem = json.dumps(flags | {"eigenvalues": h, "counts": n, "firstorder": first_order})
        gap, inside = map(float, subprocess.check_output([timer], input=problem, text=True).split())
        whole, _ = process.rate(optcert, flags | {"spectrum": SPECTRUM} | ({"first-order": True} if first_order else {}), runs=41)
        return gap, inside, whole

    print("|Problem|Tolerance|CVXOPT|Its gap is off by|optcert, in process|Faster by|optcert, whole process|Faster by|")
    print("|---|---|---|---|---|---|---|---|")
    for optimizer, lr, momentum, batch, delta1, delta2, tol in CASES:
        flags: dict[str, object] = dict(
            optimizer=optimizer, lr=lr, momentum=momentum, batch=batch, delta1=delta1, delta2=delta2, tol=tol, samples=SAMPLES
        )
        uncertain = delta1 > 0 or delta2 > 0
        gap, inside, whole = ours(flags, first_order=uncertain)

        # The peer's tolerance is absolute, and it stops at the paper's 1e-12.
        # Its time leaves out starting Python and building the model.
        noise = (1 / batch - 1 / SAMPLES) * sum(n) / (sum(n) + 2)
        look = momentum if optimizer == "nag" else 0.0
        peer_gap, peer = paper_pipeline.bisect(h, n, lr, momentum, look, noise, delta1, delta2, "CVXOPT", max(tol * gap, 1e-12))
        name = f"{optimizer}, lr {lr}, β {momentum}, batch {batch}, δ₁ {delta1:g}, δ₂ {delta2:g}" + (", first order" if uncertain else "")
        print(f"|{name}|{tol:g}|{peer:.2f} s|{peer_gap / gap - 1:+.1e}|{beside(inside, peer)}|{beside(whole, peer)}|", flush=True)
        if uncertain:  # The peer has only the first-order model, whose program is as large.
            _, inside, whole = ours(flags, first_order=False)
            print(f"|The same for the Jacobian set|{tol:g}|||{beside(inside, peer)}|{beside(whole, peer)}|", flush=True)


def beside(seconds: float, peer: float) -> str:
    return f"{seconds * 1e3:.2f} ms|{peer / seconds:,.0f}×"


if __name__ == "__main__":
    main(*sys.argv[1:])
