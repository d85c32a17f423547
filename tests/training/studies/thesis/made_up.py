"""Small tables in the published layouts, whose right answers follow from the code or the sizes."""

import csv
from random import Random

from training.studies.thesis.opencl import opencl_tokens


def source(number, loops=False):
    """Each number gives other tokens."""
    terms = " ".join(f"{'+-'[number >> bit & 1]} n" for bit in range(6))
    work = f"out[i] = in[i] {terms};"
    body = f"for (int j = 0; j < n; j++) {{ {work} }}" if loops else work
    return (
        f"__kernel void k(__global float* in, __global float* out, int n) {{\n int i = get_global_id(0);\n {body}\n}}"
    )


def kernels(count):
    """Odd ones loop."""
    return [opencl_tokens(source(number, number % 2)) for number in range(count)]


def write_csv(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write_mapping(folder):
    """On AMD the GPU wins where the kernel loops, and on NVIDIA where the transfer is large.

    The last kernel has the source of the first, under another name and in another suite.
    """
    random = Random(1)
    cases = [(number, size, 10**size + random.randrange(10**size)) for number in range(13) for size in (3, 8)]
    for gpu in ("amd", "nvidia"):
        rows = [
            {
                "benchmark": f"suite{number // 5}-1.0-kernel{number}",
                "dataset": size,
                "transfer": transfer,
                "wgsize": 64,
                "runtime_cpu": 2.0,
                "runtime_gpu": 1.0 if (number % 2 if gpu == "amd" else size == 8) else 4.0,
                "src": source(number % 12, number % 2),
            }
            for number, size, transfer in cases
        ]
        write_csv(folder / "case-study-a" / f"cgo17-{gpu}.csv", rows)


def magni_rows(count=6):
    """Kernels that loop run twice as fast at factor 4, and the others lose at every factor. None has 32."""
    return [
        {
            "kernel": f"kernel{number}",
            "cf": factor,
            **{
                f"runtime_{gpu}": {1: 100, 4: 50}.get(factor, 125) if number % 2 else 100 * factor
                for gpu in ("Fermi", "Kepler", "Cypress", "Tahiti")
            },
            "src": source(number, number % 2),
            **{f"PCA{axis}": -factor * (number % 2) for axis in range(1, 8)},
        }
        for number in range(count)
        for factor in (1, 2, 4, 8, 16)
    ]


def write_magni(folder, rows=None):
    path = folder / "case-study-b" / "pact-2014-runtimes.csv"
    write_csv(path, rows or magni_rows())
    return path


def rows_of(output):
    """The cells of printed tables, by the first one."""
    rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in output.splitlines() if line[:1] == "|")
    return {first: rest for first, *rest in rows}
