"""A twin that remaps has a launch of its own, in which the kernel still sees the one that the program asked for."""

import math
import re

import pytest

from clangpass.records.mapping import Mapping
from clangpass.records.variant import Variant
from ir_features.emulator.run import Sampling, emulation
from ir_features.emulator.twins import variant_in
from predictor.tiling import LANES, lane_in
from tests.support import WRAPPER, build, emulate, environment, run

H100_SMS = 132
VARIANTS = ["remap", "thread:2x2,block:2,remap"]
SHAPES = [
    ((5, 3, 2), (7, 4, 3)),
    ((700, 1, 1), (1, 1, 1)),
    ((1, 1, 1), (1024, 1, 1)),
    ((2, 1, 9), (2, 2, 64)),
    ((70, 4, 1), (32, 8, 1)),
    ((600, 1, 1), (128, 1, 1)),
]
SIZES = [each.replace("threadIdx", "blockDim").replace("blockIdx", "gridDim") for each in LANES]


def position(first):
    """A flat index in which that built-in counts up by one."""
    index = ""
    for place in sorted(range(len(LANES)), key=lambda each: each == first):
        index = f"({index}) * {SIZES[place]} + {LANES[place]}" if index else LANES[place]
    return index


SEEN = " + ".join(
    f"{each} * {prime}u" for each, prime in zip([*LANES, *SIZES], range(100003, 10**8, 7777777), strict=False)
)
PROGRAM = "\n".join(
    [
        '#include "check.h"',
        *(
            f"__global__ void __launch_bounds__(1024) k{first}(unsigned* out) {{ out[{position(first)}] += {SEEN}; }}"
            for first in range(len(LANES))
        ),
        "int main() {",
        *(
            f"""{{
  const dim3 gridDim{grid}, blockDim{block};
  Array<unsigned> out({math.prod(grid) * math.prod(block)});
  k{first}<<<gridDim, blockDim>>>(out.dev);
  uint3 threadIdx, blockIdx;
  {" ".join(f"for ({each} = 0; {each} < {size}; ++{each})" for each, size in zip(LANES, SIZES, strict=True))}
    out[{position(first)}] += {SEEN};
  VERIFY(out);
}}"""
            for first in range(len(LANES))
            for grid, block in SHAPES
        ),
        "return finish(); }",
    ]
)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("remapping"), PROGRAM, force=";".join(VARIANTS))


@pytest.mark.xdist_group("remapping")
@pytest.mark.parametrize("variant", VARIANTS)
def test_lanes_follow_the_contiguous_index_and_every_thread_runs_once(program, variant):
    launches = emulate(program, gpu="sm_90", pick=VARIANTS.index(variant)).launches
    asked = [(lane, *shape) for lane in LANES for shape in SHAPES]
    for launch, (lane, grid, block) in zip(launches, asked, strict=True):
        assert (variant_in(launch["kernel"]), lane_in(launch["kernel"])) == (variant, lane)
        mapping = Mapping.of(Variant.parse(variant), launch["kernel"])
        assert (tuple(launch["grid"]), tuple(launch["block"])) == mapping.launch(grid, block, H100_SMS)


@pytest.mark.xdist_group("remapping")
def test_the_emulator_samples_a_twin_at_the_launch_that_the_hook_gives_it(program, tmp_path):
    def launches_of_twins(pick):
        records = []
        with (
            emulation(
                [str(program)], gpu="sm_90", sampling=Sampling.WITH_TWINS, env=environment(pick=pick)
            ) as prepared,
            (tmp_path / "output").open("w") as output,
        ):
            prepared.follow(records.append, 120, output, 1 << 32)
        versions = ((record, each) for record in records for each in record.get("versions", ()))
        return [(each["grid"], each["block"]) for _, each in versions if variant_in(each["kernel"]) == "remap"]

    by_the_hook = launches_of_twins(0)
    assert len(by_the_hook) == len(LANES) * len(SHAPES)
    assert launches_of_twins(1) == by_the_hook


def test_the_rule_packs_spreads_and_gives_up_on_what_no_grid_holds():
    def launch(grid, block, lane="threadIdx.x"):
        return Mapping(Variant.parse("remap"), (1, 1), lane).launch(grid, block, H100_SMS)

    assert launch((1 << 20, 1, 1), (1, 1, 1)) == ((4096, 1, 1), (256, 1, 1))
    assert launch((8, 1, 1), (1024, 1, 1)) == ((256, 1, 1), (32, 1, 1))
    assert launch((64, 1024, 1), (32, 8, 1), "threadIdx.y") == ((256, 256, 1), (32, 8, 1))
    assert launch((1 << 22, 1, 1), (1024, 1, 1)) is None
    assert launch((1 << 16, 4, 1), (32, 8, 1), "threadIdx.y") is None


TIED = {
    "__syncthreads(); p[i] = 1;": "tied-to-launch",
    "__shared__ int s[1024]; s[threadIdx.x] = i; p[i] = s[threadIdx.x];": "tied-to-launch",
    "p[i] = __shfl_sync(~0u, i, 0);": "tied-to-launch",
    "p[i] = *(volatile int*)q;": "tied-to-launch",
    "p[i] = 1; __threadfence(); q[i] = 2;": "tied-to-launch",
    "Fence at_end; p[i] = 1;": "tied-to-launch",
    "p[i] = __ldcv(q + i);": "tied-to-launch",
    'asm("mov.u32 %0, %%laneid;" : "=r"(p[i]));': "tied-to-launch",
    'asm("add.u32 %0, %0, 1;" : "+r"(p[i]));': "tied-to-launch",
    "p[i / 32] += 1;": "tied-to-launch",
    "p[blockIdx.x]++; q[i] = 1;": "tied-to-launch",
    "bump(p, blockIdx.x); q[i] = 1;": "tied-to-launch",
    "int& mine = p[blockIdx.x]; mine += 1; q[i] = 1;": "tied-to-launch",
    "p[i - i % 24] += 1;": "tied-to-launch",
    "atomicAdd_block(p + blockIdx.x, q[i]);": "tied-to-launch",
    "p[i] = p[i ^ 1];": "lanes-may-exchange",
    'asm("mov.u32 %0, %%smid;" : "=r"(p[i]));': "tied-to-launch",
}
FREE = ["atomicAdd(p + i / 32, q[i]);", "if (threadIdx.x == 0) p[blockIdx.x] += 1;", "p[i / 8 * 16 + i % 8] += 1;"]
HELPERS = """
__device__ void bump(int* p, int at) { p[at] += 1; }
struct Fence { __device__ ~Fence() { __threadfence_block(); } };
"""


def test_what_could_notice_another_block_or_lane_forbids_it_even_if_forced(tmp_path):
    bodies, start = [*TIED, *FREE], "(int* p, int* q) { int i = blockIdx.x * blockDim.x + threadIdx.x;"
    kernels = (f"__global__ void k{number}{start} {body} }}" for number, body in enumerate(bodies))
    (tmp_path / "k.cu").write_text("\n".join([HELPERS, *kernels]))
    log = run([WRAPPER, "-arch=sm_90", "-w", "-c", "k.cu"], cwd=tmp_path, force="remap", log=1).stderr
    outcomes = re.findall(
        r"kernel 'k\d+' (?:left alone: .*?\[([a-z-]{6,})\].*|coarsened as remap: forced)$", log, re.MULTILINE
    )
    assert dict(zip(bodies, outcomes, strict=True)) == TIED | dict.fromkeys(FREE, "")


def test_a_pin_can_name_it_and_thread_1_is_still_the_original(tmp_path):
    kernels = (
        f'__global__ void k{number}(int* p) {{ static_assert(true, "clangpass: {pin}"); p[blockIdx.x] = 1; }}'
        for number, pin in enumerate(["remap", "thread:1", "block:2,strided,remap"])
    )
    main = "int main() { Array<int> p(99); for (auto k : {k0, k1, k2}) k<<<99, 1>>>(p.dev); return finish(); }"
    done = emulate(build(tmp_path, "\n".join(['#include "check.h"', *kernels, main])))
    assert [variant_in(each["kernel"]) for each in done.launches] == ["remap", None, "block:2,strided,remap"]
