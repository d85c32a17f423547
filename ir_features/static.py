"""Static features of a kernel, computed from its lifted LLVM IR. docs/reference/emulator.md explains some."""

from ir_features.errors import UnsupportedPtx
from ir_features.ptx import Module

FEATURES_VERSION = 1

FEATURE_NAMES: tuple[str, ...] = (
    # Magni et al.
    "basic_blocks",
    "branches",
    "divergent_instructions",
    "divergent_region_instructions",
    "divergent_region_ratio",
    "divergent_regions",
    "instructions",
    "float_instructions",
    "ilp",
    "integer_float_ratio",
    "integer_instructions",
    "math_functions",
    "mlp",
    "loads",
    "stores",
    "uniform_loads",
    "barriers",
    # Grewe et al.
    "compute_operations",
    "global_accesses",
    "shared_accesses",
    "coalesced_accesses",
    "coalesced_ratio",
    "shared_global_ratio",
    "compute_memory_ratio",
    # Typed counts
    "float16_instructions",
    "float32_instructions",
    "float64_instructions",
    "conversions",
    "comparisons",
    "atomics",
    "warp_operations",
    "calls",
    "global_loads",
    "global_stores",
    "local_accesses",
    "global_load_bytes",
    "global_store_bytes",
    "static_shared_bytes",
    # Loops
    "loops",
    "loop_depth",
    "loop_instructions",
    "loop_global_accesses",
    # Global accesses by their stride along threadIdx.x
    "uniform_accesses",
    "unit_accesses",
    "strided_accesses",
    "indirect_accesses",
    # The highest axis whose thread or block index is read: 1 for x, 2 for y, 3 for z
    "dimensions",
)

_SUMS = {
    "float_instructions": ("float16_instructions", "float32_instructions", "float64_instructions"),
    "compute_operations": (
        "integer_instructions",
        "float_instructions",
        "math_functions",
        "conversions",
        "comparisons",
    ),
    "coalesced_accesses": ("uniform_accesses", "unit_accesses"),
    "memory_accesses": ("global_accesses", "shared_accesses"),
}
_RATIOS = {
    "divergent_region_ratio": ("divergent_region_instructions", "instructions"),
    "ilp": ("instructions", "instruction_path"),
    "mlp": ("global_loads", "load_path"),
    "integer_float_ratio": ("integer_instructions", "float_instructions"),
    "coalesced_ratio": ("coalesced_accesses", "global_accesses"),
    "shared_global_ratio": ("shared_accesses", "global_accesses"),
    "compute_memory_ratio": ("compute_operations", "memory_accesses"),
}


def kernel_features(module: Module, entry_name: str) -> dict[str, float]:
    """Raises UnsupportedPtx if the kernel is missing, or if it or a callee holds anything that cannot be lifted."""
    # Late, so that FEATURE_NAMES can be had without LLVM.
    from ir_features.analysis.tally import Tally
    from ir_features.lift.kernel import lift_kernel
    from ir_features.lift.program import Program
    from ir_features.lift.ssa import to_ssa

    lifted = lift_kernel(Program([module]), entry_name)
    if unknown := lifted.unsupported + lifted.image_accesses:  # no feature describes a texture's cache
        raise UnsupportedPtx(f"unsupported PTX instruction {unknown[0]}")
    counts = Tally(str(to_ssa(lifted.ir, entry_name))).counts
    counts["static_shared_bytes"] = lifted.static_shared_bytes
    for total, parts in _SUMS.items():
        counts[total] = sum(counts[part] for part in parts)
    ratios = {name: counts[above] / max(counts[below], 1) for name, (above, below) in _RATIOS.items()}
    return {name: float(ratios.get(name, counts[name])) for name in FEATURE_NAMES}
