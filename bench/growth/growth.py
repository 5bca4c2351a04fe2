"""Time each command, as a whole process, on seeded inputs of two sizes."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

NAG = "--optimizer nag --momentum 0.9 --batch 16"
SPECTRUM = "--spectrum spectrum.csv --samples 100000"
DELTAS = "--delta1 0.02 --delta2 0.0005"
WIDE = "--data wide.npy --labels labels.npy"
NOISE = "--covariance 0.01 --time 10"

# What grows tenfold, and the command. {n} is 1 or 10.
JOBS = [
    ("300 modes", f"rate {SPECTRUM} {NAG} --lr 0.05 --certificate proof.json"),
    ("300 modes", "verify proof.json"),
    ("300 modes, δ > 0", f"rate {SPECTRUM} {NAG} --lr 0.05 {DELTAS}"),
    ("300 modes", f"tune {SPECTRUM} {NAG}"),
    ("300 modes, δ > 0", f"tune {SPECTRUM} {NAG} {DELTAS}"),
    ("300 modes", f"design {SPECTRUM} --batch 16"),
    ("300 modes", f"risk {SPECTRUM} {NAG} --lr 0.05 --steps 100000"),
    ("300 modes", f"critical-batch {SPECTRUM} --optimizer nag --momentum 0.9 --lr 0.05 --target 0.01"),
    ("100 points", f"sweep --bins 10 {NAG} --lr 1e-4:1:{{n}}00 {DELTAS}"),
    ("2,000 × 10 data", f"rate --data data.csv --drop y {NAG} --lr 0.01"),
    ("2,000 × 10 data, δ > 0", f"rate --data data.csv --drop y {NAG} --lr 0.01 {DELTAS}"),
    ("2,000 × 10 data", f"tune --data data.csv --drop y {NAG}"),
    ("2,000 × 10 data, δ > 0", f"tune --data data.csv --drop y {NAG} {DELTAS}"),
    ("2,000 × 10 data", "design --data data.csv --drop y --batch 16"),
    ("2,000 × 10 data, shuffled, full search", f"tune --data data.csv --label y {NAG} --sampling shuffled --search lr,momentum,schedule"),
    ("2,000 × 10 data", f"train --data data.csv --label y {NAG} --lr 1e-3:1:10 --no-cache"),
    ("2,000 × 10 data", "stability logistic data.csv"),
    ("2,000 × 10 data", f"simulate logistic data.csv {NOISE} --paths 1000"),
    ("60 columns of 2,000 rows", f"rate {WIDE} {NAG} --lr 0.001"),
    ("60 columns of 2,000 rows, shuffled", f"rate {WIDE} {NAG} --lr 0.001 --sampling shuffled"),
    ("60 columns of 2,000 rows", f"sweep {WIDE} {NAG} --lr 1e-4:1e-2:10"),
    ("60 columns of 2,000 rows", f"tune {WIDE} {NAG}"),
    ("60 columns of 2,000 rows, shuffled", f"tune {WIDE} {NAG} --sampling shuffled"),
    ("60 columns of 2,000 rows, --steps inf", f"tune {WIDE} {NAG} --steps inf"),
    ("60 columns of 2,000 rows", f"design {WIDE} --batch 16"),
    ("60 columns of 2,000 rows, --steps inf", f"design {WIDE} --batch 16 --steps inf"),
    ("60 columns of 2,000 rows", f"risk {WIDE} {NAG} --lr 0.001 --steps 1000"),
    ("60 columns of 2,000 rows", f"critical-batch {WIDE} --optimizer nag --momentum 0.9 --best-lr --target 0.1"),
    ("L/m = 100", "design --mu 1 --lipschitz {n}00"),
    ("6 states", "lqr plant.json"),
    ("6 states", "stability lqr plant.json"),
    ("1,000 paths", f"simulate lqr small.json {NOISE} --paths {{n}}000"),
]


def write_plant(path: Path, states: int, rng: np.random.Generator) -> None:
    inputs = max(2, states // 3)
    a = rng.standard_normal((states, states)) / np.sqrt(states) - 0.5 * np.eye(states)
    plant = {"A": a, "B": rng.standard_normal((states, inputs)), "Q": np.eye(states), "R": np.eye(inputs)}
    path.write_text(json.dumps({name: matrix.tolist() for name, matrix in plant.items()}))


def write_inputs(folder: Path, n: int) -> None:
    rng = np.random.default_rng(9)
    write_plant(folder / "small.json", 6, rng)
    write_plant(folder / "plant.json", 6 * n, rng)
    np.savetxt(folder / "spectrum.csv", 10 ** rng.uniform(-3, 0, 300 * n) / n)  # The same trace, so the same noise.
    x = rng.standard_t(5, (2000 * n, 10)) * np.logspace(0, -1, 10)
    y = rng.random(len(x)) < 1 / (1 + np.exp(-x.sum(axis=1)))
    header = ",".join([f"x{j}" for j in range(10)] + ["y"])
    np.savetxt(folder / "data.csv", np.column_stack([x, y]), delimiter=",", header=header, comments="")
    wide = rng.standard_normal((2000, 60 * n)) / np.sqrt(np.arange(1, 60 * n + 1))
    signal = wide @ rng.standard_normal(60 * n)
    np.save(folder / "wide.npy", wide)
    np.save(folder / "labels.npy", signal / signal.std() + 0.3 * rng.standard_normal(2000))


def seconds(folder: Path, command: str) -> float:
    start = time.perf_counter()
    subprocess.run([folder / "optcert", *command.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    folder = Path(sys.argv[1])
    columns = []
    for n in (1, 10):
        write_inputs(folder, n)
        columns.append([seconds(folder, command.format(n=n)) for _, command in JOBS])
    print("|Command|Usual size|Seconds|At ten times the size|\n|---|---|--:|--:|")
    for (size, command), usual, large in zip(JOBS, *columns, strict=True):
        name = command.split()[: 2 if command.startswith(("simulate", "stability")) else 1]
        print(f"|`{' '.join(name)}`|{size}|{usual:.3f}|{large:.3f}|")


if __name__ == "__main__":
    main()
