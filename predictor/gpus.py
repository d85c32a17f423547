"""The GPUs that a build can decide for, without having one.

Sizes, clocks and bandwidths are the vendor's nominal figures. Latencies and block dispatch rates are published for
A100, Ada and Hopper only; the other cards' are assumed (docs/training/cost-model.md).
"""

from dataclasses import dataclass
from typing import NamedTuple

WARP_SIZE = 32
MAX_THREADS_PER_BLOCK = 1024
MAX_REGISTERS_PER_THREAD = 255

_REGISTER_GRANULE = 8
_SCHEDULERS_PER_SM = 4
_RESERVED_SHARED_BYTES = 1024  # for each block
_FIRST_TO_RESERVE = 80


@dataclass(frozen=True)
class Gpu:
    name: str
    sm: int
    sm_count: int
    max_threads_per_sm: int
    max_blocks_per_sm: int
    registers_per_sm: int
    shared_kib_per_sm: int
    clock_ghz: float
    fp32_lanes_per_sm: int
    fp64_lanes_per_sm: int
    access_lanes_per_sm: int  # lanes whose load or store an SM takes in a clock
    bandwidth_gb_s: float
    l2_mib: float
    l2_latency_ns: float
    dram_latency_ns: float
    blocks_per_us: float


class _Architecture(NamedTuple):
    max_threads: int
    max_blocks: int
    shared_kib: int
    fp32_lanes: int
    fp64_lanes: int
    access_lanes: int
    dram_latency_ns: float
    l2_latency_ns: float = 145
    blocks_per_clock: float = 0.8  # an A100 starts 0.96, an H200 0.84 and an L40 0.745


_ARCHITECTURES = {
    75: _Architecture(1024, 16, 64, 64, 2, 16, 350),
    80: _Architecture(2048, 32, 164, 64, 32, 32, 390, blocks_per_clock=0.96),
    86: _Architecture(1536, 16, 100, 128, 2, 16, 350),
    87: _Architecture(1536, 16, 164, 128, 2, 16, 550),
    89: _Architecture(1536, 24, 100, 128, 2, 16, 255, l2_latency_ns=111, blocks_per_clock=0.745),
    90: _Architecture(2048, 32, 228, 128, 64, 32, 335, blocks_per_clock=0.84),
    100: _Architecture(2048, 32, 228, 128, 64, 32, 400),
    103: _Architecture(2048, 32, 228, 128, 2, 32, 400),
    110: _Architecture(1536, 24, 228, 128, 2, 16, 550),
    120: _Architecture(1536, 24, 100, 128, 2, 16, 330),
    121: _Architecture(1536, 24, 100, 128, 2, 16, 450),
}


def card(
    name: str, sm: int, *, sms: int, ghz: float, gb_s: float, l2_mib: float, blocks_per_us: float | None = None
) -> Gpu:
    architecture = _ARCHITECTURES[sm]
    return Gpu(
        name=name,
        sm=sm,
        sm_count=sms,
        max_threads_per_sm=architecture.max_threads,
        max_blocks_per_sm=architecture.max_blocks,
        registers_per_sm=65536,
        shared_kib_per_sm=architecture.shared_kib,
        clock_ghz=ghz,
        fp32_lanes_per_sm=architecture.fp32_lanes,
        fp64_lanes_per_sm=architecture.fp64_lanes,
        access_lanes_per_sm=architecture.access_lanes,
        bandwidth_gb_s=gb_s,
        l2_mib=l2_mib,
        l2_latency_ns=architecture.l2_latency_ns,
        dram_latency_ns=architecture.dram_latency_ns,
        blocks_per_us=blocks_per_us or round(architecture.blocks_per_clock * ghz * 1000),
    )


# The first card of each architecture represents it.
GPUS: tuple[Gpu, ...] = (
    card("T4", 75, sms=40, ghz=1.59, gb_s=320, l2_mib=4),
    card("RTX 2080 Ti", 75, sms=68, ghz=1.545, gb_s=616, l2_mib=5.5),
    card("A100 80GB", 80, sms=108, ghz=1.41, gb_s=2039, l2_mib=40, blocks_per_us=1350),
    card("A100 40GB", 80, sms=108, ghz=1.41, gb_s=1555, l2_mib=40, blocks_per_us=1350),
    card("A30", 80, sms=56, ghz=1.44, gb_s=933, l2_mib=24),
    card("RTX 3090", 86, sms=82, ghz=1.695, gb_s=936, l2_mib=6),
    card("RTX 3060", 86, sms=28, ghz=1.777, gb_s=360, l2_mib=3),
    card("A10", 86, sms=72, ghz=1.695, gb_s=600, l2_mib=6),
    card("Jetson AGX Orin", 87, sms=16, ghz=1.3, gb_s=205, l2_mib=4),
    card("RTX 4090", 89, sms=128, ghz=2.52, gb_s=1008, l2_mib=72),
    card("L4", 89, sms=58, ghz=2.04, gb_s=300, l2_mib=48),
    card("L40S", 89, sms=142, ghz=2.52, gb_s=864, l2_mib=96),
    card("H100 SXM", 90, sms=132, ghz=1.98, gb_s=3350, l2_mib=50, blocks_per_us=1660),
    card("H100 PCIe", 90, sms=114, ghz=1.755, gb_s=2000, l2_mib=50),
    card("H200", 90, sms=132, ghz=1.98, gb_s=4800, l2_mib=50, blocks_per_us=1660),
    card("B200", 100, sms=148, ghz=1.965, gb_s=8000, l2_mib=126),
    card("B300", 103, sms=148, ghz=2.03, gb_s=8000, l2_mib=126),
    card("Jetson AGX Thor", 110, sms=20, ghz=1.575, gb_s=273, l2_mib=32),
    card("RTX 5090", 120, sms=170, ghz=2.41, gb_s=1792, l2_mib=96),
    card("RTX 5070", 120, sms=48, ghz=2.51, gb_s=672, l2_mib=48),
    card("GB10", 121, sms=48, ghz=2.42, gb_s=273, l2_mib=24),
)


def is_emulator(gpu_name: str) -> bool:
    """Its times are estimates, whatever a file calls them."""
    return gpu_name.startswith("clangpass emulator")


def gpu_for(sm: int) -> Gpu | None:
    """The card that represents an architecture (90 for sm_90), or None where the table has none."""
    return next((gpu for gpu in GPUS if gpu.sm == sm), None)


REPRESENTATIVES: tuple[Gpu, ...] = tuple(gpu for gpu in GPUS if gpu is gpu_for(gpu.sm))
COMMON: tuple[Gpu, ...] = tuple(gpu for gpu in REPRESENTATIVES if gpu.sm in (75, 80, 86, 89, 90, 100, 120))


def nearest_relative(sm: int) -> Gpu:
    """For an architecture that the table lacks, the newest common one before it, or else the oldest."""
    return gpu_for(sm) or next((gpu for gpu in reversed(COMMON) if gpu.sm < sm), COMMON[0])


def resident_blocks(gpu: Gpu, threads_per_block: int, registers: int = 32, shared_bytes: int = 0) -> int:
    """Blocks that one SM holds at once; 0 where such a block cannot be launched."""
    if not 0 < threads_per_block <= MAX_THREADS_PER_BLOCK:
        return 0
    warps_per_block = -(-threads_per_block // WARP_SIZE)
    allocated = -(-max(registers, 1) // _REGISTER_GRANULE) * _REGISTER_GRANULE
    # Each scheduler has its own quarter of the register file, and a warp cannot straddle two.
    warps_per_scheduler = gpu.registers_per_sm // _SCHEDULERS_PER_SM // (allocated * WARP_SIZE)
    warps = min(warps_per_scheduler * _SCHEDULERS_PER_SM, gpu.max_threads_per_sm // WARP_SIZE)
    reserved = _RESERVED_SHARED_BYTES if gpu.sm >= _FIRST_TO_RESERVE else 0
    by_shared_memory = gpu.shared_kib_per_sm * 1024 // max(shared_bytes + reserved, 1)
    return min(warps // warps_per_block, gpu.max_blocks_per_sm, by_shared_memory)
