"""Predicted edges against real training on scikit-learn's digits. The first argument is a folder that holds optcert."""

import copy
import functools
import json
import math
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gram import write_gram
from sklearn.datasets import load_digits
from torch import Tensor, nn

FOLDER = Path(sys.argv[1])
GRAM = str(FOLDER / "gram.npy")
# A run has left its start if, within so many steps, an epoch's mean loss is so many times the start's.
# Near the edge the loss comes in bursts, so no one factor tells the whole story.
STEPS, RISES = 1000, (10, 100, 1000)
SPACING = 1.04  # That of the learning rates tried.
# The Gram matrix holds so many samples, which in most rows of the table is the whole training set.
PART = 200
SETTINGS = (8, 0.0), (32, 0.9)  # Batch and momentum.

digits = load_digits()
ORDER = np.random.default_rng(0).permutation(len(digits.target))
X, CLASSES = torch.tensor(digits.data[ORDER] / 16, dtype=torch.float32), torch.tensor(digits.target[ORDER])


def mlp(width: int = 128, activation: type[nn.Module] = nn.ReLU) -> nn.Module:
    return nn.Sequential(nn.Linear(64, width), activation(), nn.Linear(width, 10))


def cnn() -> nn.Module:
    convolutions = nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Conv2d(8, 16, 3, stride=2, padding=1), nn.ReLU()
    return nn.Sequential(nn.Unflatten(1, (1, 8, 8)), *convolutions, nn.Flatten(), nn.Linear(144, 64), nn.ReLU(), nn.Linear(64, 10))


def tune(*flags: object) -> dict[str, Any]:
    command = [str(FOLDER / "optcert"), "tune", "--json", "--steps", "1", *map(str, flags)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


class Checkpoint:
    """A model with its loss, its training set and, if it was trained with Adam, that optimizer."""

    def __init__(self, build: Callable[[], nn.Module], squared: bool, samples: int = PART) -> None:
        torch.manual_seed(0)
        self.model, self.x = build(), X[:samples]
        self.loss = nn.MSELoss() if squared else nn.CrossEntropyLoss()
        self.y = nn.functional.one_hot(CLASSES[:samples]).float() if squared else CLASSES[:samples]
        self.adam: torch.optim.Optimizer | None = None
        self.rises: tuple[float, ...] = RISES
        # A new network can fail without a rise, as its units die, so it is judged by its last epoch.
        self.by_end = False

    def epochs(self, optimizer: torch.optim.Optimizer, batch: int, steps: int) -> Iterator[float]:
        """Trains on the batches of a shuffling DataLoader, and yields each epoch's mean loss."""
        while steps > 0:
            total = 0.0
            for rows in torch.randperm(len(self.x)).split(batch):
                optimizer.zero_grad()
                value = self.loss(self.model(self.x[rows]), self.y[rows])
                value.backward()
                optimizer.step()
                total, steps = total + value.item() * len(rows), steps - 1
            yield total / len(self.x)

    def trained(self, lr: float, steps: int = 6000, adam: bool = False, batch: int = 32) -> "Checkpoint":
        self.adam = torch.optim.Adam(self.model.parameters(), lr) if adam else None
        list(self.epochs(self.adam or torch.optim.SGD(self.model.parameters(), lr, momentum=0.9), batch, steps))
        return self

    def exact(self) -> "Checkpoint":
        """Makes the weights an exact minimum, by taking their outputs as the targets, and then nudges them off it."""
        with torch.no_grad():
            self.y, self.rises = self.model(self.x), (1e6,)
            for p in self.model.parameters():
                p += 1e-6 * torch.randn_like(p)
        return self

    def start(self) -> float:
        return self.loss(self.model(self.x), self.y).item()

    def rise(self, lr: float, batch: int, momentum: float, frozen: bool) -> float:
        """The highest or the last of a run's epoch losses, over the loss at its start. A run that is past every rise stops."""
        run = copy.deepcopy(self)
        optimizer = run.adam or torch.optim.SGD(run.model.parameters(), lr, momentum=momentum)
        optimizer.param_groups[0]["lr"] = lr
        if frozen:  # So late, and with such a β₂, the corrected second moments stay as they are.
            for state in optimizer.state.values():
                state["exp_avg_sq"] /= 1 - 0.999 ** float(state["step"])
                state["step"].fill_(1e30)
            optimizer.param_groups[0]["betas"] = momentum, 1 - 1e-15
        torch.manual_seed(1)
        start, level = self.start(), 0.0
        for loss in run.epochs(optimizer, batch, STEPS):
            if not loss < (1e6 if self.by_end else self.rises[-1]) * start:
                return math.inf
            level = loss / start if self.by_end else max(level, loss / start)
        return level

    def ratios(self, predicted: float, batch: int, momentum: float, frozen: bool) -> Iterator[float]:
        """For each of the rises, the predicted edge over the learning rate at which real training starts to rise so far."""
        rise = functools.cache(lambda i: self.rise(predicted * SPACING**i, batch, momentum, frozen))
        for limit in self.rises:
            low, high = -4, 4
            while rise(low) >= limit:
                low, high = 3 * low, low
            while rise(high) < limit:
                low, high = high, 3 * high
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (low, middle) if rise(middle) >= limit else (middle, high)
            yield SPACING ** -(low + 0.5)

    def compare(self, name: str, sampling: str = "shuffled") -> None:
        outputs = write_gram(GRAM, self.model, self.loss, [(self.x, self.y)], PART, self.adam)
        for batch, momentum in SETTINGS[1:] if self.adam else SETTINGS:
            method = ("qhm", "--nu", 1) if self.adam else ("hb",)
            flags = "--optimizer", *method, "--momentum", momentum, "--batch", batch, "--sampling", sampling, "--samples", len(self.x)
            predicted = tune("--gram", GRAM, "--outputs", outputs, *flags)["max_lr"]
            for frozen in (True, False) if self.adam else (False,):
                label = name + ", second moments held" * frozen
                ratios = "".join(f"{ratio:.2f}|" for ratio in self.ratios(predicted, batch, momentum, frozen))
                print(f"|{label}|{self.start():.1g}|{batch}|{momentum:g}|{predicted:.3g}|{ratios}", flush=True)


def minima() -> None:
    print("|Checkpoint|Its loss|Batch|Momentum|Predicted edge|Predicted ÷ real|\n" + "|---" * 6 + "|")
    for name, build in ("MLP", mlp), ("CNN", cnn):
        Checkpoint(build, True).trained(0.2).exact().compare(name)
    Checkpoint(mlp, True, len(X)).trained(0.2).exact().compare(f"MLP, {PART} of {len(X):,} samples")


def edges() -> None:
    print("|Checkpoint|Its loss|Batch|Momentum|Predicted edge|" + "".join(f"{rise:,}×|" for rise in RISES) + "\n" + "|---" * 8 + "|")
    for name, build in ("MLP", mlp), ("CNN", cnn):
        Checkpoint(build, True).trained(0.2).compare(f"{name}, squared error")
    classifier = Checkpoint(mlp, False).trained(0.03, 2000)
    classifier.compare("MLP, cross-entropy")
    classifier.compare("MLP, cross-entropy, predicted for fixed-size batches", "fixed")
    Checkpoint(mlp, True).trained(1e-3, adam=True).compare("MLP, squared error, Adam")
    Checkpoint(mlp, True, len(X)).trained(0.2).compare(f"MLP, squared error, {PART} of {len(X):,} samples")


def starts() -> None:
    print("|From initialization|Its loss|Batch|Momentum|Predicted edge|Predicted ÷ real|\n" + "|---" * 6 + "|")
    for name, squared in ("MLP, cross-entropy", False), ("MLP, squared error", True):
        start = Checkpoint(mlp, squared)
        start.rises, start.by_end = (0.25,), True
        start.compare(name)


def parts() -> None:
    """Edges from five random parts of a table, over the edge of the whole table."""
    rng = np.random.default_rng(0)
    pixels, flat = X.double().numpy(), rng.standard_normal((5000, 50))
    tables = {"Digits": pixels, "Gaussian, eigenvalues 1/i": flat / np.arange(1, 51) ** 0.5, "Gaussian, flat": flat}
    tables["Heavy tails"] = tables["Gaussian, eigenvalues 1/i"] * rng.standard_t(4, (5000, 1))
    cases = [(16, "fixed"), (16, "shuffled"), (1000, "fixed")]
    print("|Data|" + "".join(f"Batch {batch}, {sampling}|" for batch, sampling in cases) + "\n|---|---|---|---|")
    for name, table in tables.items():

        def edges_of(rows: np.ndarray, samples: int = len(table)) -> list[float]:
            np.save(FOLDER / "x.npy", rows)
            flags = "--data", FOLDER / "x.npy", "--samples", samples, "--optimizer", "hb", "--momentum", 0.9, "--method", "estimate"
            return [tune(*flags, "--batch", batch, "--sampling", sampling)["max_lr"] for batch, sampling in cases]

        ratios = np.array([edges_of(rng.permutation(table)[:300]) for _ in range(5)]) / edges_of(table)
        spans = "".join(f"{low:.2f} to {high:.2f}|" for low, high in zip(ratios.min(0), ratios.max(0)))
        print(f"|{name}, {len(table):,} × {table.shape[1]}|{spans}", flush=True)


def jacobian(c: Checkpoint) -> Tensor:
    def blocks(x: Tensor) -> dict[str, Tensor]:
        return torch.func.jacrev(lambda w: torch.func.functional_call(c.model, w, (x,)))(dict(c.model.named_parameters()))

    return torch.cat([block.detach().flatten(2) for block in torch.func.vmap(blocks)(c.x).values()], 2).flatten(0, 1).double()


def delta() -> None:
    """A lower bound on ‖N‖ in J' = J(I + N)ᵀ, where J' is the Jacobian one training step later."""
    print("|Activation|After steps|Change of J|δ₂ at least|\n|---|---|---|---|")
    for activation in nn.ReLU, nn.Tanh:
        c = Checkpoint(functools.partial(mlp, 32, activation), True, 60)
        for steps in 0, 1000:
            before = jacobian(c.trained(0.05, steps))
            change = jacobian(c.trained(0.05, 1, batch=60)) - before
            # Faint singular values are left out, since rounding could explain what they ask for.
            needed = torch.linalg.matrix_norm(torch.linalg.pinv(before, rtol=1e-3) @ change, 2)
            print(f"|{activation.__name__}|{steps:,}|{change.norm() / before.norm():.2g}|{needed:.2g}|", flush=True)


for table in sys.argv[2:] or ["minima", "edges", "starts", "parts", "delta"]:
    {"minima": minima, "edges": edges, "starts": starts, "parts": parts, "delta": delta}[table]()
    print()
