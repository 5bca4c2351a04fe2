"""Time `optcert tune` as a whole process, and on large data beside torch_grid.py.

Usage: speed.py FOLDER, where FOLDER holds optcert. Each time is the least of three.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse

SGD = "--optimizer hb --momentum 0.9 --batch 32"
JOBS = [
    ("2,000 × 60", f"tune --data 60.npy --labels 60y.npy {SGD}"),
    ("2,000 × 60, shuffled", f"tune --data 60.npy --labels 60y.npy {SGD} --sampling shuffled"),
    ("2,000 × 60, full search", f"tune --data 60.npy --labels 60y.npy {SGD} --search lr,momentum,schedule"),
    ("2,000 × 100", "critical-batch --data 100.npy --labels 100y.npy --optimizer hb --momentum 0.9 --best-lr --target 0.05"),
    ("2,000 × 784", "design --data 784.npy --labels 784y.npy --batch 32"),
    ("50,000 × 2,000 float32", f"tune --data 2000.npy --labels 2000y.npy {SGD}"),
    ("50,000 × 2,000 float32, shuffled", f"tune --data 2000.npy --labels 2000y.npy {SGD} --sampling shuffled"),
    ("20,000 × 60,000 with 10⁶ nonzeros", f"tune --data sparse.npz --labels sparsey.npy {SGD}"),
    ("50,000 × 2,000 float32, full batch", "tune --data 2000.npy --labels 2000y.npy --optimizer hb --momentum 0.9"),
    ("20,000 × 60,000, full batch", "tune --data sparse.npz --labels sparsey.npy --optimizer hb --momentum 0.9"),
    ("20,000 × 60,000", f"risk --data sparse.npz --labels sparsey.npy {SGD} --lr 0.01 --steps 1000"),
]


def write_inputs(folder: Path) -> None:
    rng = np.random.default_rng(1)

    def labels(signal: np.ndarray) -> np.ndarray:
        return np.asarray(signal / signal.std() + 0.3 * rng.standard_normal(len(signal)), np.float32)

    for rows, columns in ((2000, 60), (2000, 100), (2000, 784), (50_000, 2000)):
        x = rng.standard_normal((rows, columns), np.float32)
        x /= np.sqrt(np.arange(1, columns + 1, dtype=np.float32))
        np.save(folder / f"{columns}.npy", x)
        np.save(folder / f"{columns}y.npy", labels(x @ rng.standard_normal(columns, np.float32)))
    places = np.repeat(np.arange(20_000), 50), rng.integers(0, 60_000, 10**6)
    matrix = sparse.csr_matrix((rng.standard_normal(10**6), places))
    sparse.save_npz(folder / "sparse.npz", matrix)
    np.save(folder / "sparsey.npy", labels(matrix @ rng.standard_normal(matrix.shape[1])))


def run(folder: Path, command: list[str]) -> tuple[float, float, float, str]:
    """Return the seconds, the CPU seconds, the peak megabytes and the first line of the answer."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        answer = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3, answer.split("\n")[0]


def report(folder: Path, name: str, size: str, command: list[str]) -> None:
    runs = [run(folder, command) for _ in range(3)]
    seconds, cpu, megabytes = (min(r[i] for r in runs) for i in (0, 1, 2))
    print(f"|`{name}`|{size}|{seconds:.2f}|{cpu:.2f}|{megabytes:.0f}|{min(runs)[3]}|", flush=True)


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    if len(sys.argv) > 2:
        write_inputs(folder)
        return
    # A child's peak memory starts from its parent's, so another process writes the inputs.
    subprocess.run([sys.executable, __file__, str(folder), "inputs"], check=True)
    print("|Command|Data|Seconds|CPU seconds|MB|Answer|\n|---|---|--:|--:|--:|---|")
    for size, command in JOBS:
        report(folder, command.split()[0], size, [str(folder / "optcert"), *command.split()])
    peer = [sys.executable, str(Path(__file__).resolve().with_name("torch_grid.py"))]
    report(folder, "torch_grid.py", "50,000 × 2,000 float32", [*peer, "2000.npy", "2000y.npy", "32", "0.9", "1000"])


if __name__ == "__main__":
    main()
