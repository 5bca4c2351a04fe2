"""Train with what `optcert tune` recommends, beside a grid of 31 learning rates.

Usage: quality.py FOLDER [MNIST_FOLDER], where FOLDER holds optcert.

All rates and seeds are stepped at once. In each setting, one seed of that stepping is first
checked against the very lines of PyTorch that tune prints.
"""

import gzip
import json
import math
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn import datasets

STEPS, DECAY = 2000, 5e-4
GRID = np.logspace(-6, 0, 31).tolist()

Plan = dict[str, Any]


@dataclass
class Data:
    name: str
    x: torch.Tensor
    y: torch.Tensor
    seeds: int


def read_idx(folder: Path, name: str, header: int, count: int) -> np.ndarray:
    path = next(folder.glob(name + "*"))
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return np.frombuffer(content, np.uint8, count, header)


def data_sets(mnist: Path | None) -> Iterator[Data]:
    def data(name: str, x: np.ndarray, y: np.ndarray, seeds: int) -> Data:
        return Data(name, torch.tensor(x).float(), torch.tensor(y).float().reshape(len(x), -1), seeds)

    x, y = datasets.load_diabetes(return_X_y=True)
    yield data("diabetes", x / x.std(axis=0), (y - y.mean()) / y.std(), 256)
    x, y = datasets.load_digits(return_X_y=True)
    yield data("digits", x / 16, np.eye(10)[y], 8)
    if mnist:
        images, y = read_idx(mnist, "train-images", 16, 2000 * 784), read_idx(mnist, "train-labels", 8, 2000)
        yield data("MNIST", images.reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)).reshape(-1, 196) / 255, np.eye(10)[y], 4)
    rng = np.random.default_rng(1)
    x = rng.standard_normal((1030, 20)) * np.logspace(0, -1.5, 20) * rng.standard_t(2.5, (1030, 1))
    y = x @ (rng.standard_normal(20) * np.logspace(0, 1, 20))
    yield data("heavy tails", x, y / y.std() + 0.1 * rng.standard_t(3, 1030), 256)


def batches(samples: int, batch: int, seeds: int) -> Iterator[torch.Tensor]:
    """Yield the batches of shuffled epochs, with a row for each seed."""
    generator = torch.Generator().manual_seed(0)
    while True:
        yield from torch.rand(seeds, samples, generator=generator).argsort().split(batch, dim=1)


def train(d: Data, batch: int, rates: list[float], momentum: float, factor: Callable[[int], float]) -> torch.Tensor:
    """Return the final loss of each seed and learning rate."""
    outputs = d.y.shape[1]
    lr, y = torch.tensor(rates).repeat_interleave(outputs), d.y.repeat(1, len(rates))
    weights = torch.zeros(d.seeds, d.x.shape[1], len(lr))
    buffer = torch.zeros_like(weights)
    for step, rows in zip(range(STEPS), batches(len(y), batch, d.seeds), strict=False):
        x = d.x[rows]
        buffer.baddbmm_(x.mT, torch.baddbmm(y[rows], x, weights, beta=-1), beta=momentum, alpha=1 / rows.shape[1])
        weights.addcmul_(buffer.add_(weights, alpha=DECAY), lr, value=-factor(step))
    squares = (d.x @ weights - y).double().square().mean(1).reshape(d.seeds, len(rates), outputs)
    return (squares.sum(2) / 2).nan_to_num(nan=math.inf, posinf=math.inf)


def as_printed(d: Data, batch: int, plan: Plan) -> tuple[float, Callable[[int], float]]:
    """Run the plan's own code on the first seed's batches. Return the final loss and the schedule."""
    model = torch.nn.Linear(d.x.shape[1], d.y.shape[1], bias=False)
    torch.nn.init.zeros_(model.weight)
    code, names = plan["pytorch"], {"torch": torch, "math": math, "model": model}
    optimizer = names["optimizer"] = eval(code["optimizer"], names)
    scheduler = eval(code.get("scheduler", "torch.optim.lr_scheduler.LambdaLR(optimizer, lambda t: 1.0)"), names)
    loss = eval("lambda x, y: " + code["loss"], names)
    for _, rows in zip(range(STEPS), batches(len(d.y), batch, d.seeds), strict=False):
        optimizer.zero_grad()
        loss(d.x[rows[0]], d.y[rows[0]]).backward()
        optimizer.step()
        scheduler.step()
    return loss(d.x, d.y).item(), scheduler.lr_lambdas[0]


def measure(d: Data, batch: int, plan: Plan, others: list[float]) -> list[float]:
    """Return the mean final loss of the plan, and of its schedule and momentum at other learning rates."""
    loss, factor = as_printed(d, batch, plan)
    losses = train(d, batch, [plan["lr"], *others], plan["momentum"], factor)
    if not math.isclose(losses[0, 0].item(), loss, rel_tol=1e-3):
        sys.exit(f"{d.name}: torch.optim.SGD ends at {loss}, but its stand-in at {losses[0, 0].item()}")
    return losses.mean(0).tolist()


def tune(folder: Path, batch: int, momentum: float, search: str) -> Plan:
    flags = f"--optimizer hb --momentum {momentum} --batch {batch} --weight-decay {DECAY} --steps {STEPS}"
    command = f"tune --data x.npy --labels y.npy --sampling shuffled {flags} --search {search} --json"
    answer = subprocess.run([folder / "optcert", *command.split()], cwd=folder, check=True, stdout=subprocess.PIPE)
    plan: Plan = json.loads(answer.stdout)
    return plan


def main() -> None:
    folder = Path(sys.argv[1])
    torch.set_flush_denormal(True)
    print("|Data|Batch|Momentum|Best lr|Loss there|Against the grid|Predicted|Full search against the grid|")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for d in data_sets(Path(sys.argv[2]) if len(sys.argv) > 2 else None):
        np.save(folder / "x.npy", d.x.numpy())
        np.save(folder / "y.npy", d.y.numpy())
        for batch in (4, 32, 128):
            full = measure(d, batch, tune(folder, batch, 0.9, "lr,momentum,schedule"), [])[0]
            for momentum in (0.9, 0.99):
                plan = tune(folder, batch, momentum, "lr")
                loss, *grid = measure(d, batch, plan, GRID)
                ratios = "|".join(f"{r - 1:+.2%}" for r in (loss / min(grid), plan["loss"] / loss, full / min(grid)))
                print(f"|{d.name}|{batch}|{momentum}|{plan['lr']:.3g}|{loss:.4g}|{ratios}|", flush=True)


if __name__ == "__main__":
    main()
