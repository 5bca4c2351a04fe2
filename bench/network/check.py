"""Tests examples/gram.py against explicit Jacobians, and end to end through the optcert named by the argument."""

import copy
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gram import write_gram
from torch import Tensor, nn

OPTCERT = sys.argv.pop(1)
SAMPLES, CLASSES = 12, 3


def optcert(*args: object) -> dict[str, Any]:
    return json.loads(subprocess.run([OPTCERT, *map(str, args), "--json"], check=True, stdout=subprocess.PIPE).stdout)


def jacobian(model: nn.Module, x: Tensor) -> Tensor:
    """Samples × outputs × trainable parameters, by one backward pass an entry."""
    model, trainable = copy.deepcopy(model).double().eval(), [p.requires_grad for p in model.parameters()]
    weights = [p for p, wanted in zip(model.parameters(), trainable) if wanted]
    f = model(x.double())
    rows = [torch.cat([g.flatten() for g in torch.autograd.grad(entry, weights, retain_graph=True)]) for entry in f.flatten()]
    return torch.stack(rows).reshape(len(x), f[0].numel(), -1)


class GramTest(unittest.TestCase):
    def setUp(self) -> None:
        torch.manual_seed(0)
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.path = str(self.folder / "gram.npy")
        self.x, self.y, self.classes = torch.randn(SAMPLES, 1, 4, 4), torch.randn(SAMPLES, CLASSES), torch.arange(SAMPLES) % CLASSES
        layers = nn.Conv2d(1, 3, 2), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(2, 1), nn.Flatten(), nn.Dropout(), nn.Linear(12, CLASSES)
        self.model = nn.Sequential(*layers)
        layers[0].bias.requires_grad = False

    def write(self, loss: nn.Module, y: Tensor, adam: torch.optim.Optimizer | None = None) -> np.ndarray:
        loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(self.x, y), batch_size=5)
        self.assertEqual(write_gram(self.path, self.model, loss, loader, adam=adam, chunk=7), y[0].numel() if y.is_floating_point() else CLASSES)
        self.assertTrue(self.model.training)
        return np.load(self.path)

    def assert_answers_as(self, x: Tensor) -> None:
        """The matrix must lead to the learning rate that the explicit rows x lead to."""
        np.save(self.folder / "x.npy", x.detach().numpy())
        question = "tune", "--steps", 10, "--optimizer", "hb", "--momentum", 0.9, "--batch", 3, "--sampling", "fixed"
        got, want = optcert(*question, "--gram", self.path, "--outputs", x.shape[1]), optcert(*question, "--data", self.folder / "x.npy")
        self.assertEqual(got["status"], "estimated")
        self.assertAlmostEqual(got["max_lr"] / want["max_lr"], 1, delta=1e-3)

    def test_squared_error_has_the_factor_of_mseloss(self) -> None:
        gram, x = self.write(nn.MSELoss(), self.y), jacobian(self.model, self.x) * (2 / CLASSES) ** 0.5
        np.testing.assert_allclose(gram, x.flatten(0, 1) @ x.flatten(0, 1).T, atol=1e-5)
        self.assert_answers_as(x)

    def test_cross_entropy(self) -> None:
        self.write(nn.CrossEntropyLoss(), self.classes)
        p = self.model.eval()(self.x).double().softmax(1)
        root = p.sqrt()[:, :, None] * (torch.eye(CLASSES) - p[:, None, :])  # Its square is diag(p) − ppᵀ.
        self.assert_answers_as(root @ jacobian(self.model, self.x))

    def test_adam_is_heavy_ball_on_the_scaled_columns(self) -> None:
        """Real Adam, with its second moments held, turns unstable where optcert says."""
        self.model = nn.Sequential(nn.Flatten(), nn.Linear(16, CLASSES)).double()
        self.x, self.y, loss = self.x.double() * torch.logspace(-1, 1, 4), self.y.double(), nn.MSELoss()
        weight, bias = self.model.parameters()
        adam = torch.optim.Adam([{"params": [weight]}, {"params": [bias], "lr": 0.05}], lr=0.01)

        def step() -> float:
            adam.zero_grad()
            value = loss(self.model(self.x), self.y)
            value.backward()
            adam.step()
            return value.item()

        first = [step() for _ in range(20)][0]
        self.write(loss, self.y, adam)
        question = "tune", "--steps", 10, "--optimizer", "qhm", "--nu", 1, "--momentum", 0.9
        edge = optcert(*question, "--gram", self.path, "--outputs", CLASSES)["max_lr"]
        for state in adam.state.values():  # So late, and with such a β₂, the corrected moments stay as they are.
            state["exp_avg_sq"] /= 1 - 0.999 ** float(state["step"])
            state["step"].fill_(1e30)
        for share, grows in (0.97, False), (1.03, True):
            for group, factor in zip(adam.param_groups, (1, 5)):
                group.update(lr=share * edge * factor, betas=(0.9, 1 - 1e-15))
            self.assertEqual([step() for _ in range(200)][-1] > first, grows, f"at {share} of the edge")

    def test_attention(self) -> None:
        encoder = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
        self.model = nn.Sequential(nn.Flatten(1, 2), encoder, nn.Flatten(), nn.Linear(16, CLASSES))
        x = jacobian(self.model, self.x).flatten(0, 1)
        np.testing.assert_allclose(self.write(nn.MSELoss(), self.y), 2 / CLASSES * x @ x.T, atol=1e-4)

    def test_one_output_without_an_axis(self) -> None:
        self.model = nn.Sequential(nn.Flatten(), nn.Linear(16, 1, bias=False), nn.Flatten(0))
        np.testing.assert_allclose(self.write(nn.MSELoss(), self.y[:, 0]), 2 * self.x.flatten(1) @ self.x.flatten(1).T, atol=1e-4)

    def test_refusals(self) -> None:
        for loss, y, adam, cause in (
            (nn.MSELoss(reduction="sum"), self.y, None, "not the mean"),
            (nn.CrossEntropyLoss(weight=torch.tensor([1.0, 2, 3])), self.classes, None, "not the mean"),
            (nn.NLLLoss(), self.classes, None, "logits"),
            (nn.MSELoss(), self.y, torch.optim.Adam(self.model.parameters()), "taken a step"),
        ):
            with self.subTest(cause), self.assertRaisesRegex(ValueError, cause):
                self.write(loss, y, adam)

    def test_memory_does_not_follow_samples_times_parameters(self) -> None:
        script = f"""
import resource, torch, gram
def peak(n):
    gram.write_gram({self.path!r}, model, torch.nn.MSELoss(), [(torch.randn(n, 700), torch.randn(n, 1))], samples=n, chunk=8)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
model = torch.nn.Sequential(torch.nn.Linear(700, 700), torch.nn.Tanh(), torch.nn.Linear(700, 1))
print(-peak(24) + peak(160))"""
        kilobytes = int(subprocess.run([sys.executable, "-B", "-c", script], check=True, stdout=subprocess.PIPE).stdout)
        self.assertLess(kilobytes, 130_000)  # The further rows of the Jacobian would take 260,000.


if __name__ == "__main__":
    unittest.main()
