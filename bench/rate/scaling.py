"""Show how time and memory grow with the number of modes.

This imports no peer, because a child's peak memory starts at its parent's.
"""

import os
import sys

import process


def main(optcert: str, scratch: str) -> None:
    spectrum = os.path.join(scratch, "spectrum.csv")
    print("|Modes|δ₁, δ₂|Whole process|Per mode|Peak memory|")
    print("|---|---|---|---|---|")
    uncertain = [(modes, 0.05, 5e-4) for modes in (100, 1000, 10_000)]
    for modes, delta1, delta2 in uncertain + [(modes, 0.0, 0.0) for modes in (1000, 10_000, 100_000)]:
        with open(spectrum, "w") as file:
            file.writelines(f"{1e-3 ** (i / (modes - 1))!r}\n" for i in range(modes))
        problem = dict(optimizer="nag", lr=0.01, momentum=0.9, delta1=delta1, delta2=delta2)
        seconds, megabytes = process.rate(optcert, problem | dict(spectrum=spectrum, samples=2 * modes, batch=modes // 5), runs=3)
        print(f"|{modes:,}|{delta1:g}, {delta2:g}|{seconds:.3f} s|{seconds / modes * 1e6:.0f} µs|{megabytes:.0f} MB|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
