"""Time python-control with Slycot beside pkg/control, and print a Markdown table.

The arguments are the Go side's executable and a regular expression that selects rows.
"""

import json
import re
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import control
import numpy as np
from systems import matrices, random_equation, random_system

Case = tuple[str, dict[str, Any], Callable[[], Any]]


def quickest(work: Callable[[], Any]) -> float:
    """Return the seconds of the quickest of several runs."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.1:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def bode(system: Any, omega: Any) -> Any:
    """Return the magnitude and the unwrapped phase."""
    response = control.frequency_response(system, omega)
    return response.magnitude, np.unwrap(response.phase)


def cases() -> Iterator[Case]:
    """Yield each row's name, the Go side's request, and the same work for the peer."""
    rng = np.random.default_rng(7)
    omega = np.geomspace(0.01, 30, 1000)
    for order in (2, 5, 20):
        for dt in (0, 0.1):
            ss = random_system(rng, order, dt)
            tf = control.tf(ss)
            polynomials = {"Num": tf.num[0][0].tolist(), "Den": tf.den[0][0].tolist(), "Dt": dt}
            for form, system, data in (("tf", tf, polynomials), ("ss", ss, matrices(ss))):
                data = data | {"Frequencies": omega.tolist()}
                label = f"{order} | {'discrete' if dt else 'continuous'} {form}"
                for name, work in (
                    ("response", partial(control.frequency_response, system, omega)),
                    ("bode", partial(bode, system, omega)),
                    ("margins", partial(control.margin, system)),
                ):
                    yield f"{name} | {label}", data | {"Work": name}, work
    for order in (2, 5, 10, 20, 50, 200):
        a, b, q, r = random_equation(rng, order)
        data = {"A": a.tolist(), "B": b.tolist(), "Q": q.tolist(), "R": r.tolist()}
        for name, domain, work in (
            ("lyap", "continuous", partial(control.lyap, a, q, method="slycot")),
            ("dlyap", "discrete", partial(control.dlyap, a, q, method="slycot")),
            ("care", "continuous", partial(control.care, a, b, q, r, method="slycot")),
            ("dare", "discrete", partial(control.dare, a, b, q, r, method="slycot")),
        ):
            yield f"{name} | {order} | {domain}", data | {"Work": name}, work


def main() -> None:
    """Run both sides on each case in turn."""
    warnings.simplefilter("ignore")
    ours, pattern = sys.argv[1:]
    print(f"python-control {control.__version__} with Slycot. Microseconds for the quickest run.")
    print("Responses have 1,000 frequencies. Both sides start from a system that was just built,")
    print("but only our time includes building it.\n")
    print("| Work | Order | System | Ours | Peer | Speed |\n|---|--:|---|--:|--:|--:|")
    for name, request, work in sorted(cases(), key=lambda case: case[1]["Work"]):
        if re.search(pattern, name):
            mine = float(subprocess.check_output([ours], input=json.dumps(request), text=True))
            peer = quickest(work)
            print(f"| {name} | {1e6 * mine:.1f} | {1e6 * peer:.1f} | {peer / mine:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
