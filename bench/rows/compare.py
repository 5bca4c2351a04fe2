"""Times the edge of stability on MNIST beside a plain iteration in NumPy.

usage: compare.py OUR_BINARY IMAGE_FILE
"""

import gzip
import subprocess
import sys
import time

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

BETA = 0.999
POWER_STEPS = 8
EDGE_TOLERANCE = 1e-4
REPEATS = 2


def read_images(path: str, count: int) -> Array:
    with gzip.open(path) as file:
        pixels = np.frombuffer(file.read(16 + 784 * count), np.uint8, offset=16)
    return pixels.reshape(count, 784) / 255.0


def gains(step: Array, lookahead: float) -> Array | None:
    """Inner products of the modes' impulse responses, or None if one diverges.

    step is lr times each eigenvalue. The sums are taken in closed form, after
    the map z = (1 + s)/(1 - s).
    """
    lead = 2 * (1 + BETA) - step * (1 + 2 * lookahead)
    if lead.min() <= 0:
        return None
    a, b = 2 * (1 - BETA + step * lookahead) / lead, step / lead
    total, cross = np.add.outer(a, a), np.outer(a, b)
    cross = cross + cross.T
    top = 2 * np.outer(b, b) * ((1 + 2 * lookahead) ** 2 * cross + total)
    result: Array = top / (np.subtract.outer(b, b) ** 2 + total * cross)
    return result


def plain_edge(x: Array, lookahead: float, batch: int) -> float:
    """Bisects the learning rate, with the power method on the noise map."""
    n = len(x)
    h, axes = np.linalg.eigh(x.T @ x / n)
    keep = h > 1e-6 * h[-1]
    h = h[keep]
    u = x @ axes[:, keep] / np.sqrt(n * h)

    def stable(lr: float) -> bool:
        k = gains(lr * h, lookahead)
        if k is None:
            return False
        t, growth = np.ones(n) / np.sqrt(n), 0.0
        for _ in range(POWER_STEPS):
            w = k * (u.T @ (t[:, None] * u))
            t = (n / batch - 1) * np.einsum("ij,ij->i", u @ w, u)
            growth = float(np.linalg.norm(t))
            t /= growth
        return growth < 1

    high = 4 / h[-1]
    low = 1e-4 * high
    while high > low * (1 + EDGE_TOLERANCE):
        middle = np.sqrt(low * high)
        low, high = (middle, high) if stable(middle) else (low, middle)
    return float(low)


def ours(question: str, images: int, optimizer: str, batch: int) -> list[float]:
    """Seconds, learning rate and megabytes."""
    command = [sys.argv[1], question, sys.argv[2], str(images), optimizer, str(batch)]
    return [float(word) for word in subprocess.check_output(command).split()]


def main() -> None:
    x = read_images(sys.argv[2], 2000)
    print(f"Largest stable lr on 2,000 MNIST images at momentum {BETA}, set-up included.\n")
    print("| Optimizer, batch | optcert | lr | NumPy | lr | Speed |")
    print("|---|--:|--:|--:|--:|--:|")
    for optimizer, lookahead in [("nag", BETA), ("hb", 0.0)]:
        for batch in [8, 64]:
            seconds, lr, _ = min(ours("edge", 2000, optimizer, batch) for _ in range(REPEATS))
            peer_seconds = np.inf
            for _ in range(REPEATS):
                start = time.perf_counter()
                peer_lr = plain_edge(x, lookahead, batch)
                peer_seconds = min(peer_seconds, time.perf_counter() - start)
            if abs(peer_lr / lr - 1) > 10 * EDGE_TOLERANCE:
                sys.exit(f"the edges differ: {lr} and {peer_lr}")
            print(
                f"| {optimizer}, {batch} | {seconds:.2f} s | {lr:.5g} "
                f"| {peer_seconds:.2f} s | {peer_lr:.5g} | {peer_seconds / seconds:.1f}x |"
            )

    print("\n| Nesterov, batch 64 | Images | Time | lr | Memory |")
    print("|---|--:|--:|--:|--:|")
    for name, question, images in [("Best lr", "tune", 2000), ("Largest lr", "edge", 60000)]:
        seconds, lr, megabytes = ours(question, images, "nag", 64)
        print(f"| {name} | {images:,} | {seconds:.1f} s | {lr:.5g} | {megabytes:.0f} MB |")


if __name__ == "__main__":
    main()
