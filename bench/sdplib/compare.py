"""Time four SDP solvers as whole processes, each asked for a relative 1e-7."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PEERS = ("CSDP", "SDPA", "DSDP")
ROUNDS = 7
SECONDS_PER_PROBLEM = 2.0
SMALL_SECONDS = 0.05

# Both programs read their parameters from the working directory. Only the
# tolerances and the printing differ from their defaults.
CSDP_PARAMETERS = "axtol=1.0e-7\natytol=1.0e-7\nobjtol=1.0e-7\n"
SDPA_PARAMETERS = "100\n1.0E-7\n1.0E2\n2.0\n-1.0E5\n1.0E5\n0.1\n0.2\n0.9\n1.0E-7\n" + 3 * "NOPRINT\n" + "%+10.16e\n"


@dataclass
class Run:
    """The quickest of a solver's runs on one problem."""

    seconds: float = float("inf")
    output: str = ""


def commands(optcert: str, problem: Path) -> dict[str, list[str]]:
    """Return each solver's command line."""
    file, cores = str(problem), str(os.cpu_count())
    return {
        "optcert": [optcert, "solve", file, "--json"],
        "CSDP": ["csdp", file],
        "SDPA": ["sdpa", "-ds", file, "-o", "sdpa.out", "-p", "param.sdpa", "-numThreads", cores],
        "DSDP": ["dsdp5", file, "-gaptol", "1e-7"],
    }


def race(lines: dict[str, list[str]]) -> dict[str, Run]:
    """Run the solvers in turn, so that a busy moment hits them alike."""
    runs = {name: Run() for name in lines}
    deadline = time.perf_counter() + SECONDS_PER_PROBLEM
    for done in range(ROUNDS):
        if done >= 2 and time.perf_counter() > deadline:
            break
        for name, line in lines.items():
            start = time.perf_counter()
            output = subprocess.run(line, capture_output=True, text=True, check=False).stdout
            runs[name] = Run(min(runs[name].seconds, time.perf_counter() - start), output)
    return runs


def megabytes(line: list[str]) -> float:
    """Return peak resident memory. A child of Python would count Python's own."""
    errors = subprocess.run(["time", "-f", "%M", *line], capture_output=True, text=True, check=False).stderr
    return int(errors.split()[-1]) / 1024


def csdp_error(output: str) -> str:
    """Return the largest DIMACS error that CSDP reports."""
    found = re.search(r"DIMACS error measures:(.*)", output)
    return f"{max(abs(float(e)) for e in found[1].split()):.0e}" if found else "-"


def row(problem: Path, runs: dict[str, Run], lines: dict[str, list[str]]) -> str:
    """Return one problem's line of the table."""
    answer = json.loads(runs["optcert"].output)
    errors = answer.get("dimacs_errors")
    cells = [
        problem.name.removesuffix(".dat-s"),
        answer["status"],
        f"{answer['primal_objective']:.7g}" if errors else "-",
        f"{max(map(abs, errors)):.0e}" if errors else "-",
        csdp_error(runs["CSDP"].output),
        *(f"{1000 * run.seconds:.1f}" for run in runs.values()),
        *(f"{megabytes(lines[name]):.0f}" for name in ("optcert", "CSDP")),
    ]
    return "| " + " | ".join(cells) + " |"


def summarise(results: list[dict[str, Run]]) -> None:
    """Print the geometric means of each peer's time over ours."""
    print("\n| Problems | " + " | ".join(f"{peer} / optcert" for peer in PEERS) + " |\n|---|--:|--:|--:|")
    large = [runs for runs in results if min(runs[peer].seconds for peer in PEERS) >= SMALL_SECONDS]
    for label, chosen in (("All", results), ("Every peer takes 50 ms or more", large)):
        if chosen:
            means = (statistics.geometric_mean(r[p].seconds / r["optcert"].seconds for r in chosen) for p in PEERS)
            print(f"| {label} ({len(chosen)}) | " + " | ".join(f"{mean:.2f}" for mean in means) + " |")
    worst = max(r["optcert"].seconds / min(r["CSDP"].seconds, r["SDPA"].seconds) for r in results)
    print(f"\nAt worst, optcert takes {worst:.2f} times as long as the faster of CSDP and SDPA.")


def main(optcert: str, folder: str, pattern: str) -> None:
    """Print the table."""
    problems = [path for path in sorted(Path(folder).glob("*.dat-s")) if re.search(pattern, path.name)]
    if not problems:
        sys.exit(f"no .dat-s file in {folder} matches {pattern!r}")
    print("| Problem | Status | Objective | Error | CSDP's error | optcert ms | CSDP ms | SDPA ms | DSDP ms | optcert MB | CSDP MB |")
    print("|---|---|" + 9 * "--:|")
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("param.csdp").write_text(CSDP_PARAMETERS)
        Path("param.sdpa").write_text(SDPA_PARAMETERS)
        for problem in problems:
            lines = commands(optcert, problem)
            results.append(race(lines))
            print(row(problem, results[-1], lines), flush=True)
    summarise(results)


if __name__ == "__main__":
    main(*sys.argv[1:])
