"""Measures the hook's own time: `python -m tests.runtime_hook.cost`.

One program is built by nvcc and by the wrapper, against a runtime whose calls do next to nothing. The difference
between their times for a launch is the hook's code. What its calls cost in the real runtime is not in it.
"""

import tempfile
from pathlib import Path

from tests.runtime_hook.mocked import LARGE, SMALL, build_launches, build_runtime, follow
from tests.support import WRAPPER

MACHINES = {"one GPU": "132", "two alike": "132,132", "two unlike": "132,114"}
ROUTES = {"<<<>>>": "", "cudaLaunchKernel": "by_address", "cudaLaunchKernelEx": "attribute=8"}


def main() -> None:
    print(f"{'host code':10}{'machine':12}{'route':20}{'ran':10}{'plain ns':>9}{'hook ns':>9}  calls")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runtime = build_runtime(folder)
        for level in ("-O0", "-O3"):
            programs = [build_launches(each, runtime, folder / Path(each).name, level) for each in ("nvcc", WRAPPER)]
            for machine, devices in MACHINES.items():
                for route, step in ROUTES.items():
                    for blocks in (SMALL, LARGE):
                        steps = f"{step} stream=64 time={blocks} launch={blocks}"
                        (plain, _), (hooked, calls) = (follow(program, steps, devices) for program in programs)
                        times = f"{plain:>9}{float(hooked) - float(plain):>+9.1f}"
                        print(f"{level:10}{machine:12}{route:20}{calls.split()[-1]:10}{times}  {calls}")


if __name__ == "__main__":
    main()
