"""Times a training step of the 784-1000-1000-10 network beside PyTorch with fused SGD.

usage: compare.py OUR_BINARY
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from reference import network

BATCHES = [1, 8, 32, 128, 512]
ROUNDS, SECONDS = 3, 0.25


def pytorch_step(x: torch.Tensor, y: torch.Tensor, batch: int, threads: int) -> float:
    """The median time of a step, in ms. Batches are slices, so nothing is gathered."""
    torch.set_num_threads(threads)
    model = network([784, 1000, 1000, 10])
    sgd = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9, nesterov=True, fused=True)
    times: list[float] = []
    while len(times) < 10 or sum(times[5:]) < SECONDS:
        first = len(times) * batch % (len(x) - batch)
        start = time.perf_counter()
        sgd.zero_grad()
        torch.nn.functional.mse_loss(model(x[first : first + batch]), y[first : first + batch]).backward()
        sgd.step()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[5:])


def main() -> None:
    torch.set_flush_denormal(True)
    cores = os.cpu_count() or 1
    binary = sys.argv[1]
    print(f"|Inputs|Batch|optcert, ms|PyTorch {torch.__version__}, ms|Ratio|\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        x_file, y_file = str(Path(scratch, "x.npy")), str(Path(scratch, "y.npy"))
        subprocess.run([binary, "mnist", x_file, y_file], check=True)
        pixels, y = (torch.from_numpy(np.load(file)).float() for file in (x_file, y_file))
        # Four fifths of MNIST's pixels are zero, which optcert skips. Standardized ones are not.
        for name, x in [("MNIST", pixels), ("MNIST, standardized (no zeros)", (pixels - pixels.mean()) / pixels.std())]:
            np.save(x_file, x.numpy())
            for batch in BATCHES:
                command = [binary, "time", x_file, y_file, str(batch), str(SECONDS)]
                ours, theirs = [], [pytorch_step(x, y, batch, 1)]
                for _ in range(ROUNDS):
                    ours.append(float(subprocess.check_output(command)))
                    theirs.append(pytorch_step(x, y, batch, cores))
                print(f"|{name}|{batch}|{min(ours):.3g}|{min(theirs):.3g}|{min(theirs) / min(ours):.1f}|", flush=True)


if __name__ == "__main__":
    main()
