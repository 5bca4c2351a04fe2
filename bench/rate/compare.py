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
    print("|Problem|Tolerance|CVXOPT|Its gap is off by|optcert, in process|Faster by|optcert, whole process|Faster by|")
    print("|---|---|---|---|---|---|---|---|")
    for optimizer, lr, momentum, batch, delta1, delta2, tol in CASES:
        flags: dict[str, object] = dict(
            optimizer=optimizer, lr=lr, momentum=momentum, batch=batch, delta1=delta1, delta2=delta2, tol=tol, samples=SAMPLES
        )
        problem = json.dumps(flags | {"eigenvalues": h, "counts": n})
        gap, inside = map(float, subprocess.check_output([timer], input=problem, text=True).split())
        whole, _ = process.rate(optcert, flags | {"spectrum": SPECTRUM}, runs=41)

        # The peer's tolerance is absolute, and it stops at the paper's 1e-12.
        # Its time leaves out starting Python and building the model.
        noise = (1 / batch - 1 / SAMPLES) * sum(n) / (sum(n) + 2)
        look = momentum if optimizer == "nag" else 0.0
        peer_gap, peer = paper_pipeline.bisect(h, n, lr, momentum, look, noise, delta1, delta2, "CVXOPT", max(tol * gap, 1e-12))
        print(
            f"|{optimizer}, lr {lr}, β {momentum}, batch {batch}, δ₁ {delta1:g}, δ₂ {delta2:g}|{tol:g}"
            f"|{peer:.2f} s|{peer_gap / gap - 1:+.1e}"
            f"|{inside * 1e3:.2f} ms|{peer / inside:,.0f}×|{whole * 1e3:.2f} ms|{peer / whole:,.0f}×|",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
