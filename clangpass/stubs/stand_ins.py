"""The runtime's functions that take a kernel's address, and the C++ that stands in for each in a hooked file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from clangpass.stubs.hooked import Hooked, table_name


@dataclass(frozen=True)
class StandIn:
    replaces: str
    parameters: Mapping[str, str]
    """Each name, and its type."""
    real: str
    """The hook's name for the runtime's own function."""
    hook: str = ""
    """The hook's function, which takes the kernel's table first. `{}` is the kernel's count of parameters.
    Without one, the twins are loaded and the runtime's function is called."""
    takes_stream: bool = False
    """A per-thread default stream renames such a function."""
    callers: tuple[str, ...] = ()
    """The toolkit's templates that call it under another name."""

    @property
    def symbol(self) -> str:
        return f"clangpass_{self.replaces}"

    def runtime_name(self, *, is_per_thread: bool) -> str:
        return f"{self.replaces}_ptsz" if is_per_thread and self.takes_stream else self.replaces

    def definition(self, name: str, addresses: Mapping[int, str], kernels: Sequence[Hooked]) -> str:
        """`addresses` has an expression for each of the kernels that the host can name."""
        parameters = ", ".join(f"{kind} {each}" for each, kind in self.parameters.items())
        arguments = ", ".join(self.parameters)
        lines = [f"cudaError_t {name}({parameters}) {{"]
        for number, address in addresses.items():
            table, hook = table_name(number), self.hook.format(kernels[number].parameter_count)
            lines.append(f"  if (__kernel && __kernel == (const void*){address})")
            if hook:
                lines.append(f"    return clangpass_hook::{hook}({table}, {arguments});")
            else:
                lines.append(f"    clangpass_hook::preload({table}, __kernel);")
        return "\n".join([*lines, f"  return clangpass_hook::library::{self.real}({arguments});", "}"])


_KERNEL, _GIVEN = {"__kernel": "const void*"}, {"__given": "void**"}
LAUNCH = StandIn(
    replaces="cudaLaunchKernel",
    takes_stream=True,
    parameters={**_KERNEL, "__grid": "dim3", "__block": "dim3", **_GIVEN, "__bytes": "size_t", "__in": "cudaStream_t"},
    hook="launch_by_address<{}>",
    real="clangpass_launch",
)
LAUNCH_CONFIGURED = StandIn(
    replaces="cudaLaunchKernelExC",
    takes_stream=True,
    parameters={"__config": "const cudaLaunchConfig_t*", **_KERNEL, **_GIVEN},
    hook="launch_configured<{}>",
    real="clangpass_launch_with",
    callers=("cudaLaunchKernelEx",),
)
SET_CACHE_CONFIG = StandIn(
    replaces="cudaFuncSetCacheConfig",
    parameters={**_KERNEL, "__preference": "cudaFuncCache"},
    hook="set_cache_config",
    real="clangpass_set_cache_config",
)
_OCCUPANCY = "cudaOccupancyMaxActiveBlocksPerMultiprocessor"
_OCCUPANCY_PARAMETERS = {"__blocks": "int*", **_KERNEL, "__threads": "int", "__bytes": "size_t"}
_BLOCK_SIZE = tuple(
    f"cudaOccupancyMaxPotentialBlockSize{shared}{flags}"
    for shared in ("", "VariableSMem")
    for flags in ("", "WithFlags")
)
PRELOADS = (
    StandIn(
        replaces="cudaFuncGetAttributes",
        parameters={"__attributes": "cudaFuncAttributes*", **_KERNEL},
        real="clangpass_get_attributes",
        callers=_BLOCK_SIZE,
    ),
    StandIn(
        replaces="cudaFuncSetAttribute",
        parameters={**_KERNEL, "__which": "cudaFuncAttribute", "__value": "int"},
        real="clangpass_set_attribute",
    ),
    StandIn(replaces=_OCCUPANCY, parameters=_OCCUPANCY_PARAMETERS, real="clangpass_occupancy"),
    StandIn(
        replaces=f"{_OCCUPANCY}WithFlags",
        parameters={**_OCCUPANCY_PARAMETERS, "__flags": "unsigned"},
        real="clangpass_occupancy_with",
        callers=(_OCCUPANCY,),
    ),
    StandIn(
        replaces="cudaOccupancyAvailableDynamicSMemPerBlock",
        parameters={"__bytes": "size_t*", **_KERNEL, "__blocks": "int", "__threads": "int"},
        real="clangpass_spare_shared",
    ),
)
"""A kernel that any other call loads runs without its twins."""
STAND_INS = (LAUNCH, LAUNCH_CONFIGURED, SET_CACHE_CONFIG, *PRELOADS)
