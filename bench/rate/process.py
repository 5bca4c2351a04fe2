"""Time `optcert rate` as a whole process."""

import json
import os
import statistics
import subprocess
import sys
import time


def rate(optcert: str, flags: dict[str, object], runs: int) -> tuple[float, float]:
    """Return the median seconds and the peak megabytes of runs that certify."""
    command = [optcert, "rate", "--json", *(f"--{name}={value}" for name, value in flags.items())]
    seconds, peak = [], 0
    for _ in range(runs):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            assert child.stdout is not None
            output = child.stdout.read()
            usage = os.wait4(child.pid, 0)[2]
        seconds.append(time.perf_counter() - start)
        peak = max(peak, usage.ru_maxrss)
        if json.loads(output).get("status") != "certified":
            sys.exit(f"{' '.join(command)} did not certify:\n{output.decode()}")
    return statistics.median(seconds), peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
