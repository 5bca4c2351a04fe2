"""Count the badly scaled Riccati programs that optcert and CSDP solve.

Usage: riccati.py OPTCERT [COUNT [SEED]]. It needs mpmath, and csdp on the path.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from mpmath import mp

mp.dps = 90
Rows = list[list[str]]


def plant(rng: random.Random, *, wide: bool) -> tuple[Rows, list[str]]:
    """Return A and B as decimals. The last state is an integrator."""
    n, low, high = (rng.randint(2, 5), -6, 5) if wide else (3, -5, 3)

    def coupling() -> str:
        value = f"{rng.choice('+-')}{rng.randint(1, 9)}e{rng.randint(low, high)}"
        return value if rng.random() < 2 / 3 else "0"

    a = [["0"] * n for _ in range(n)]
    for i in range(n):
        for j in range(n - 1):
            if i == j:
                a[i][j] = f"-{rng.randint(1, 9)}e{rng.randint(-1, 0)}"
            elif j < i or rng.random() < 1 / 2:
                a[i][j] = coupling()
    return a, [coupling() for _ in range(n)]


def optimum(rows: Rows, inputs: list[str]) -> float | None:
    """Return -tr P by the matrix sign function, or None without a stabilizing P."""
    n, a, b = len(rows), mp.matrix(rows), mp.matrix(inputs)
    z = mp.zeros(2 * n)
    z[:n, :n], z[:n, n:], z[n:, :n], z[n:, n:] = a, -b * b.T, -mp.eye(n), -a.T
    try:
        for _ in range(100):
            inverse = z**-1
            scale = mp.sqrt(mp.mnorm(z, 1) / mp.mnorm(inverse, 1))
            previous, z = z, (z / scale + scale * inverse) / 2
            if mp.mnorm(z - previous, 1) < 1e-20:
                z += mp.eye(2 * n)
                p = -((z[:, n:].T * z[:, n:]) ** -1) * z[:, n:].T * z[:, :n]
                poles = mp.eig(a - b * b.T * p, right=False)
                stable = max(pole.real for pole in poles) < -1e-25
                return -float(sum(p[i, i] for i in range(n))) if stable else None
    except (ZeroDivisionError, TypeError):  # Both are how mpmath reports a singular matrix.
        pass
    return None


def program(rows: Rows, inputs: list[str]) -> str:
    """Return max tr P with [A'P + PA + I, PB; B'P, 1] >= 0 in SDPA's format."""
    n, a, b = len(rows), mp.matrix(rows), mp.matrix(inputs)
    places = [(i, j) for i in range(n) for j in range(i, n)]
    lines = [f"{len(places)}\n1\n{n + 1}", " ".join(str(-(i == j)) for i, j in places)]
    lines += [f"0 1 {i + 1} {i + 1} -1" for i in range(n + 1)]
    for k, (row, col) in enumerate(places, 1):
        p, f = mp.zeros(n), mp.zeros(n, n + 1)
        p[row, col] = p[col, row] = 1
        f[:, :n], f[:, n] = a.T * p + p * a, p * b
        upper = [(i, j) for i in range(n) for j in range(i, n + 1) if f[i, j]]
        lines += [f"{k} 1 {i + 1} {j + 1} {float(f[i, j])}" for i, j in upper]
    return "\n".join(lines) + "\n"


def outcomes(optcert: str, file: Path, want: float) -> tuple[bool, bool, bool, bool]:
    """Return the columns of the table for one program."""
    tolerance = 1e-6 * (1 - want)
    peer = subprocess.run(["csdp", file], capture_output=True, text=True, check=False)
    found = re.search(r"Dual objective value: (\S+)", peer.stdout)
    theirs = peer.returncode == 0 and found is not None and abs(float(found[1]) - want) < tolerance
    answer = json.loads(subprocess.check_output([optcert, "solve", file, "--json"]))
    ours = answer["status"] == "optimal" and abs(answer["primal_objective"] - want) < tolerance
    return theirs, ours, theirs and not ours, "infeasible" in answer["status"]


def main(optcert: str, count: str = "1000", seed: str = "1") -> None:
    """Print a Markdown table."""
    print("| Plants | Solved by CSDP | By optcert | By CSDP alone | Called infeasible by optcert |")
    print("|---|---|---|---|---|")
    for name, wide in ("3 states, 1e-5 to 9e3", False), ("2 to 5 states, 1e-6 to 9e5", True):
        rng = random.Random(seed)
        results: list[tuple[bool, ...]] = []
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "riccati.dat-s")
            while len(results) < int(count):
                a, b = plant(rng, wide=wide)
                if want := optimum(a, b):
                    file.write_text(program(a, b))
                    results.append(outcomes(optcert, file, want))
        print("|", name, *(f"| {sum(column)}" for column in zip(*results, strict=True)), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
