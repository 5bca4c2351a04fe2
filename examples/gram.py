"""Writes the Gram matrix of a PyTorch model for optcert's --gram. docs/networks.md explains it.

    outputs = write_gram("gram.npy", model, loss, loader, samples=300)

The matrix is XXᵀ, where XᵀX/N is the Gauss-Newton matrix of the loss as it is given. So a
learning rate that optcert finds is one for that very loss, whatever its factor.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call, hessian, jvp, vjp, vmap
from torch.nn.attention import SDPBackend, sdpa_kernel


def write_gram(
    path: str,
    model: torch.nn.Module,
    loss: Callable[[Tensor, Tensor], Tensor],
    loader: Iterable[Sequence[Tensor]],
    samples: int = 300,
    adam: torch.optim.Optimizer | None = None,
    chunk: int = 32,
) -> int:
    """Writes the matrix of the loader's first samples, and returns the value for --outputs.

    The loader yields (inputs, targets), and loss(model(inputs), targets) is a mean over the batch
    that is convex in the outputs. With adam, that optimizer's preconditioner is frozen and included.
    Memory holds the result, and the parameters and one pass's activations chunk times over.
    """
    pairs = list(islice(((x, y) for inputs, targets in loader for x, y in zip(inputs, targets)), samples))
    weights = {name: p.detach() for name, p in model.named_parameters() if p.requires_grad}
    if len(pairs) < 2 or not weights:
        raise ValueError(f"there are {len(pairs)} samples and {len(weights)} trainable tensors; at least 2 and 1 are needed")
    device = next(iter(weights.values())).device
    x, y = (torch.stack(column).to(device) for column in zip(*pairs))
    scales = {name: preconditioner(adam, p) if adam else 1.0 for name, p in model.named_parameters() if p.requires_grad}
    with evaluating(model):
        roots = curvature_roots(loss, model(x), y)
        gram = products(lambda w, inputs: functional_call(model, w, (inputs,)), weights, scales, x, roots, chunk)
    with open(path, "wb") as file:
        np.save(file, gram.numpy())
    return roots.shape[1]


@contextmanager
def evaluating(model: torch.nn.Module) -> Iterator[None]:
    """Turns off dropout and batch statistics, and the fused attention that has no forward derivative."""
    modes, fused = [(module, module.training) for module in model.modules()], torch.backends.mha.get_fastpath_enabled()
    model.eval()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with torch.no_grad(), sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fused)
        for module, training in modes:
            module.training = training


def preconditioner(adam: torch.optim.Optimizer, p: Tensor) -> Tensor:
    """Adam's factor on the step of p, relative to the first group's learning rate."""
    state = adam.state.get(p)
    if not state or "exp_avg_sq" not in state:
        raise ValueError("adam has no second moments for a trainable parameter; pass an Adam or AdamW that has taken a step")
    group = next(g for g in adam.param_groups if any(q is p for q in g["params"]))
    squares = state.get("max_exp_avg_sq", state["exp_avg_sq"]) / (1 - group["betas"][1] ** float(state["step"]))
    first = adam.param_groups[0]["lr"]
    return (1.0 if group["lr"] == first else group["lr"] / first) / (squares.sqrt() + group["eps"])


def curvature_roots(loss: Callable[[Tensor, Tensor], Tensor], outputs: Tensor, y: Tensor) -> Tensor:
    """For each sample an R with RᵀR the loss's Hessian in the outputs, such as diag(p) − ppᵀ for cross-entropy."""
    # In float32, 1 − p of a confident sample is all rounding.
    f, y = outputs.cpu().double(), y.cpu().double() if y.is_floating_point() else y.cpu()
    if isinstance(loss, torch.nn.Module):
        loss = copy.deepcopy(loss).cpu().double()
    alone = [loss(f[j : j + 1], y[j : j + 1]) for j in range(len(f))]
    if not torch.isclose(loss(f, y), torch.stack(alone).mean(), atol=0):
        raise ValueError("the loss of a batch is not the mean of its samples' finite losses; use reduction='mean', without class weights")
    k = f[0].numel()
    blocks = [hessian(loss)(f[j : j + 1], y[j : j + 1]).reshape(k, k) for j in range(len(f))]
    values, vectors = torch.linalg.eigh(torch.stack(blocks))
    if values.min() < -1e-9 * values.max() or not values.max() > 0:
        raise ValueError("the loss has no positive semidefinite curvature in the outputs; for classes, give it logits")
    return (values.clamp(min=0).sqrt()[:, :, None] * vectors.mT).to(outputs)


def products(
    forward: Callable[[dict[str, Tensor], Tensor], Tensor],
    weights: dict[str, Tensor],
    scales: dict[str, Tensor | float],
    x: Tensor,
    roots: Tensor,
    chunk: int,
) -> Tensor:
    """The matrix RJDJᵀRᵀ. A backward pass gives a row of RJ, and a forward pass its products with all later rows."""
    n, k, _ = roots.shape
    gram = torch.zeros(n * k, n * k, dtype=roots.dtype)

    def row(sample: Tensor, root: Tensor) -> dict[str, Tensor]:
        (gradient,) = vjp(lambda w: forward(w, sample[None]).flatten(), weights)[1](root)
        return {name: g * scales[name] for name, g in gradient.items()}

    def images(tangent: dict[str, Tensor], inputs: Tensor) -> Tensor:
        return jvp(lambda w: forward(w, inputs), (weights,), (tangent,))[1].reshape(len(inputs), k)

    for start in range(0, n * k, chunk):
        rows, first = torch.arange(start, min(start + chunk, n * k)), start // k
        tangents = vmap(row)(x[rows // k], roots.flatten(0, 1)[rows])
        moved = vmap(images, in_dims=(0, None))(tangents, x[first:])
        gram[rows, first * k :] = torch.einsum("jab,cjb->cja", roots[first:], moved).flatten(1).cpu()
    return gram.triu_().add_(gram.triu(1).T)
