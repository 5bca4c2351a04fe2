"""Time python-control with Slycot, and SciPy, beside pkg/control, and print a Markdown table.

The arguments are the Go side's executable and a regular expression that selects rows.
"""

import json
import re
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import control
import numpy as np
import scipy.linalg
from systems import matrices, random_equation, random_system


def quickest(work: Callable[[], Any]) -> float:
    """Return the CPU seconds of the quickest of several runs."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.06:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def bode(system: Any, omega: Any) -> Any:
    """Return the magnitude and the unwrapped phase."""
    response = control.frequency_response(system, omega)
    return response.magnitude, np.unwrap(response.phase)


def ours(request: dict[str, Any]) -> float:
    """Return the Go side's seconds."""
    return float(subprocess.check_output([sys.argv[1]], input=json.dumps(request), text=True))


def cells(*seconds: float) -> str:
    """Return times in microseconds."""
    return " ".join(f"{1e6 * s:,.0f} |" for s in seconds)


def after(build: Callable[[], Any], work: Callable[[Any], Any]) -> Any:
    """Build a system and work on it."""
    return work(build())


def time_systems(pattern: str) -> None:
    """Print the table of responses and margins."""
    omega = np.geomspace(0.01, 30, 1000)
    works: dict[str, Callable[[Any], Any]] = {
        "response": partial(control.frequency_response, omega=omega),
        "bode": partial(bode, omega=omega),
        "margins": control.margin,
    }
    print("Each job builds its system, and responses have 1,000 frequencies.\n")
    print("| Work | Order | System | Ours | python-control |\n|---|--:|---|--:|--:|")
    for name, order, dt in product(works, (2, 5, 20), (0, 0.1)):
        ss = random_system(np.random.default_rng(order), order, dt)
        tf = control.tf(ss)
        num, den = tf.num[0][0].tolist(), tf.den[0][0].tolist()
        for form, data, build in (
            ("tf", {"Num": num, "Den": den, "Dt": dt}, partial(control.tf, num, den, dt)),
            ("ss", matrices(ss), partial(control.ss, ss.A, ss.B, ss.C, ss.D, dt)),
        ):
            row = f"| {name} | {order} | {'discrete' if dt else 'continuous'} {form} |"
            if re.search(pattern, row):
                print(row, cells(ours(data | {"Work": name, "Frequencies": omega.tolist()}), quickest(partial(after, build, works[name]))))


def time_equations(pattern: str) -> None:
    """Print the table of Lyapunov and Riccati equations."""
    in_scipy = {
        "lyap": scipy.linalg.solve_continuous_lyapunov,
        "dlyap": scipy.linalg.solve_discrete_lyapunov,
        "care": scipy.linalg.solve_continuous_are,
        "dare": scipy.linalg.solve_discrete_are,
    }
    print("\n| Equation | Order | Ours | python-control | SciPy |\n|---|--:|--:|--:|--:|")
    for name, order in product(in_scipy, (2, 5, 10, 20, 50, 200)):
        row = f"| {name} | {order} |"
        if re.search(pattern, row):
            a, b, q, r = random_equation(np.random.default_rng(order), order)
            data = {"A": a.tolist(), "B": b.tolist(), "Q": q.tolist(), "R": r.tolist()}
            arguments = (a, q) if name.endswith("lyap") else (a, b, q, r)
            work = partial(getattr(control, name), *arguments, method="slycot")
            print(row, cells(ours(data | {"Work": name}), quickest(work), quickest(partial(in_scipy[name], *arguments))), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(f"python-control {control.__version__} with Slycot. CPU microseconds for the quickest run.")
    time_systems(sys.argv[2])
    time_equations(sys.argv[2])
