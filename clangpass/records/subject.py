"""What is compared with what: one kernel, at one shape of launch, on one model of GPU."""

from dataclasses import asdict, dataclass

from clangpass.support.fields import Fields
from predictor.gpus import is_emulator

Dim = tuple[int, int, int]


@dataclass(frozen=True, order=True)
class KernelId:
    name: str
    file: str
    """Without its folder, so that a profile holds in any checkout."""
    signature: str
    digest: str
    """Of its source and what that refers to. An instantiation over the user's types adds `-` and a digest of those."""

    @classmethod
    def read(cls, fields: Fields) -> "KernelId":
        return cls(*(fields.get(name, str) for name in ("name", "file", "signature", "digest")))

    @property
    def written_digest(self) -> str:
        return self.digest.partition("-")[0]

    @property
    def title(self) -> str:
        """With a template's arguments."""
        head = self.signature.removeprefix("void ").rpartition(">(")[0]
        return f"{head}>" if head.startswith(f"{self.name}<") else self.name


@dataclass(frozen=True, order=True)
class GpuId:
    name: str
    sm: int
    sm_count: int
    bus_bits: int

    @classmethod
    def read(cls, fields: Fields) -> "GpuId":
        sizes = fields.whole("sm", 1, 255), fields.whole("sm_count", 1, 4095), fields.whole("bus_bits", 0, 32767)
        return cls(fields.get("name", str), *sizes)

    @property
    def clock(self) -> str:
        return "estimated" if is_emulator(self.name) else "measured"


@dataclass(frozen=True, order=True)
class Shape:
    """Grids and dynamic shared bytes stand for all from there up to their double, as in the hook's `shape_key`."""

    block: Dim
    grid: Dim
    shared: int

    @classmethod
    def read(cls, fields: Fields) -> "Shape":
        x, y, z = map(_power_below, fields.triple("grid", 2**31 - 1))
        return cls(fields.triple("block", 1024), (x, y, z), _power_below(fields.whole("shared")))

    def __str__(self) -> str:
        grid = "x".join(f"{each}+" if each > 1 else "1" for each in _significant(self.grid))
        shared = f", {self.shared}+" if self.shared else ""
        return f"<<<{grid}, {'x'.join(map(str, _significant(self.block)))}{shared}>>>"


@dataclass(frozen=True, order=True)
class Subject:
    kernel: KernelId
    gpu: GpuId
    shape: Shape

    @classmethod
    def read(cls, fields: Fields) -> "Subject":
        return cls(KernelId.read(fields.part("kernel")), GpuId.read(fields.part("gpu")), Shape.read(fields))

    def as_json(self) -> dict[str, object]:
        return {"kernel": asdict(self.kernel), "gpu": asdict(self.gpu), **asdict(self.shape)}


def _power_below(number: int) -> int:
    return 1 << number.bit_length() >> 1


def _significant(sizes: Dim) -> tuple[int, ...]:
    return sizes[: 3 if sizes[2] > 1 else 2 if sizes[1] > 1 else 1]
