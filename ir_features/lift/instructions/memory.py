"""Loads and stores. The runtime checks each access, and turns its address into a host pointer."""

from ir_features.lift.abi import Access
from ir_features.lift.builder import THREAD, Value, i32
from ir_features.lift.context import Context, base_and_offset, elements
from ir_features.lift.instructions.table import lifts

SPACES = "global shared shared::cta local const param param::entry param::func"
# One thread runs at a time, so every memory order holds already, and caches do not exist.
ORDERS = "weak volatile relaxed acquire release acq_rel sc mmio cta cluster gpu sys"
CACHE_HINTS = (
    "nc ca cg cs lu cv wb wt L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate "
    "L2::evict_normal L2::evict_first L2::evict_last L2::cache_hint L2::64B L2::128B L2::256B"
)
_FLAGS = f"{SPACES} {ORDERS} {CACHE_HINTS} v2 v4 v8"


def state_space(c: Context) -> str:
    return c.flag_among(SPACES).partition("::")[0] or "generic"


def access(c: Context, space: str, operand: str, size: int, kind: Access) -> Value:
    if space == "param":
        name, offset = base_and_offset(operand)
        if variable := c.variable(name):
            return c.offset(c.frame.parameter_pointer(variable), offset)
        space = "param" if c.function.is_entry else "local"
    return c.call("ptr", f"ptx_access_{space}", THREAD, c.address(operand), i32(size), i32(kind), c.site())


@lifts("ld ldu", "int float half", _FLAGS)
def load(c: Context) -> None:
    targets, size = elements(c.operands[0]), c.type.bits // 8
    kind = Access.POLL if c.flag_among("volatile relaxed acquire cv cg") else Access.LOAD
    pointer = access(c, state_space(c), c.operands[1], size * len(targets), kind)
    for index, target in enumerate(targets):
        c.write(target, c.load(c.type.llvm, c.offset(pointer, index * size)), c.type.signed)


@lifts("st", "int float half", _FLAGS)
def store(c: Context) -> None:
    values, size = [c.read(source, c.type) for source in elements(c.operands[1])], c.type.bits // 8
    pointer = access(c, state_space(c), c.operands[0], size * len(values), Access.STORE)
    for index, value in enumerate(values):
        c.store(value, c.offset(pointer, index * size))


@lifts("membar fence", flags=f"{ORDERS} {SPACES} gl proxy async mbarrier_init")
def fence(c: Context) -> None:
    if c.unit.for_trials:
        c.call("void", "ptx_trial_fence", THREAD)


@lifts("prefetch prefetchu", flags=f"{SPACES} {CACHE_HINTS} L1 L2")
@lifts("griddepcontrol", flags="wait launch_dependents")  # kernels never overlap
def no_effect(c: Context) -> None:
    pass
