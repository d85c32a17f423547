"""A kernel while it is being written: its parameters, and its author's habits."""

import re
from collections.abc import Mapping
from random import Random
from typing import NamedTuple, TypeVar

from training.kernels.generator.elements import FLOAT, HALF, Element
from training.kernels.generator.kernel import Argument, Array, Contents, GeneratedKernel, Shape
from training.kernels.generator.spellings import modern

_Option = TypeVar("_Option")

WIDE_MARK = "/wide/"
"""In the seed of a draft that may use the later families and habits. No other draft draws a number for them."""
MODERN_MARK = f"{WIDE_MARK}modern/"


class _Parameter(NamedTuple):
    declaration: str
    argument: Argument


class Draft:
    """`scale` multiplies each side of the problem, and a length by its square. It changes no random choice."""

    def __init__(self, seed: str, scale: int = 1) -> None:
        self.seed = seed
        self.is_wide = WIDE_MARK in seed
        self.is_turned = False
        """Neighbouring threads take neighbouring rows. The planes must then be square."""
        self.random = Random(seed)
        # Light kernels run on enough threads that the edges hardly count. Kernels with long loops run on fewer.
        self.length = 4096 * scale**2
        self.short_length = 1024 * scale**2
        self.plane: Shape = (128 * scale, 128 * scale)
        self.wide_plane: Shape = (512 * scale, 64 * scale)
        self.small_plane: Shape = (128 * scale, 16 * scale)
        self.area = self.plane[0] * self.plane[1]
        self.element = FLOAT
        self.type = FLOAT.name
        self.threads: Shape = (0, 0)
        self.block: Shape = (0, 0)
        self.shared_bytes = 0
        self.declarations: list[str] = []
        self._helper_bodies: list[str] = []
        self._has_fixed_block = False
        self._parameters: list[_Parameter] = []
        self._sizes: dict[str, str] = {}
        self._names = 0
        self._is_template = False
        self._const = "const " if self.chance(0.7) else ""
        self._restrict = " __restrict__" if self.chance(0.2) else ""
        self._has_constant_sizes = self.chance(0.12)
        self._size_type = self.weighted({"int": 70, "const int": 10, "unsigned int": 10, "size_t": 10})

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, *options: _Option) -> _Option:
        return self.random.choice(options)

    def weighted(self, options: Mapping[_Option, int]) -> _Option:
        return self.random.choices(list(options), list(options.values()))[0]

    def choose_element(self, options: Mapping[Element, int]) -> None:
        """Sets the element type, and `type` to its spelling: itself, a template parameter or a typedef."""
        self.element = self.weighted(options)
        spellings = {self.element.name: 76, "T": 17, "value_t": 7}
        self.type = self.element.name if self.element == HALF else self.weighted(spellings)
        self._is_template = self.type == "T"
        if self.type == "value_t":
            self.declarations.append(f"typedef {self.element.name} value_t;")

    @property
    def arithmetic(self) -> str:
        return self.type if self.element.arithmetic == self.element.name else self.element.arithmetic

    def fresh(self, stem: str) -> str:
        self._names += 1
        return f"{stem}{self._names}"

    def fix_launch(self, threads: Shape, block: Shape) -> None:
        self.threads, self.block, self._has_fixed_block = threads, block, True

    def helper(self, result: str, parameters: str, body: list[str]) -> str:
        """Declares a function, and gives its name."""
        name = self.fresh("helper")
        template = "template <typename T>\n" if re.search(r"\bT\b", parameters) else ""
        self._helper_bodies.append("\n".join(["{", *(f"  {line}" for line in body), "}"]))
        self.declarations.append(f"{template}__device__ inline {result} {name}({parameters}) {self._helper_bodies[-1]}")
        return name

    def input(self, length: int, element: Element | None = None) -> str:
        return self._array("in", self._const, element, "values", length)

    def output(self, length: int, element: Element | None = None) -> str:
        return self._array("out", "", element, "values", length)

    def accumulator(self, length: int, element: Element | None = None) -> str:
        """An output of atomics, whose last bits depend on the order of threads."""
        return self._array("total", "", element, "unordered", length)

    def records(self, record: str, fields: int, length: int, is_output: bool) -> str:
        """An array of structures, whose fields all are elements."""
        name = self.fresh("record")
        buffer = Array(self.element.name, "values", length * fields, is_output=is_output, record=record)
        self._add(f"{'' if is_output else self._const}{record}*{self._restrict} {name}", buffer)
        return name

    def indices(self, length: int, limit: int) -> str:
        """Indices below `limit`. They are all different if there are no more than that, and it is a multiple of 64."""
        return self._integers("index", "indices", length, limit)

    def offsets(self, rows: int, most_per_row: int) -> str:
        return self._integers("start", "offsets", rows, most_per_row)

    def scalar(self) -> str:
        name = self.fresh("scale")
        value = "0.5" if self.element.is_real else "3"
        self._add(f"{self.pick('', '', 'const ')}{self.arithmetic} {name}", f"({self.element.arithmetic}){value}")
        return name

    def size(self, name: str, value: int) -> str:
        """A size as the kernel spells it: a parameter, or what a macro left behind."""
        if name not in self._sizes:
            self._sizes[name] = str(value) if self._has_constant_sizes else name
            if not self._has_constant_sizes:
                self._add(f"{self._size_type} {name}", value)
        return self._sizes[name]

    def use_signed_sizes(self) -> None:
        """For a kernel that computes with them. Call it before the first size."""
        self._size_type = self.weighted({"int": 65, "const int": 30, "int32_t": 5})

    def setting(self, stem: str, value: int | bool) -> str:
        """A parameter that does not grow with the problem, and whose value the compiler never knows."""
        name, kind = self.fresh(stem), "bool" if isinstance(value, bool) else "int"
        self._add(f"{self._const if self.chance(0.3) else ''}{kind} {name}", str(value).lower())
        return name

    def local(self, name: str, value: str, kind: str | None = None) -> str:
        """The declaration of a variable that never changes."""
        return f"{self._const if self.chance(0.3) else ''}{kind or self.arithmetic} {name} = {value};"

    def nest(self, head: str, body: list[str]) -> list[str]:
        indented = [f"  {line}" for line in body]
        is_one_statement = len(body) == 1 and not body[0].startswith("if")
        return [head, *indented] if is_one_statement and self.chance(0.5) else [f"{head} {{", *indented, "}"]

    def loop(self, counter: str, first: object, end: object, body: list[str]) -> list[str]:
        step = self.pick(f"++{counter}", f"{counter}++")
        return self.nest(f"for (int {counter} = {first}; {counter} < {end}; {step})", body)

    def finish(self, name: str, family: str, body: list[str]) -> GeneratedKernel:
        parameters = self._ordered_parameters()
        if MODERN_MARK in self.seed:
            arrays = [each.declaration.split()[-1] for each in parameters if isinstance(each.argument, Array)]
            declarations, body = modern(self.random, arrays, body)
            self.declarations += declarations
        template = f"template <{self.pick('typename', 'class')} T>\n" if self._is_template else ""
        head = f"{template}__global__ void {name}({', '.join(each.declaration for each in parameters)})"
        return GeneratedKernel(
            name=name,
            family=family,
            seed=self.seed,
            declarations="\n".join(self.declarations),
            definition="\n".join([f"{head} {{", *(f"  {line}" for line in body), "}"]),
            helper_bodies=tuple(self._helper_bodies),
            template_arguments=f"<{self.element.name}>" if self._is_template else "",
            arguments=tuple(each.argument for each in parameters),
            threads=self.threads,
            block=self.block,
            has_fixed_block=self._has_fixed_block,
            shared_bytes=self.shared_bytes,
        )

    def _ordered_parameters(self) -> list[_Parameter]:
        if self.chance(0.3):
            return self.random.sample(self._parameters, len(self._parameters))
        arrays_first = self.chance(0.8)
        return sorted(self._parameters, key=lambda each: ("*" in each.declaration) != arrays_first)

    def _array(self, stem: str, qualifier: str, element: Element | None, contents: Contents, length: int) -> str:
        name = self.fresh(stem)
        declaration = f"{qualifier}{element.name if element else self.type}*{self._restrict} {name}"
        self._add(declaration, Array((element or self.element).name, contents, length, is_output=stem != "in"))
        return name

    def _integers(self, stem: str, contents: Contents, length: int, limit: int) -> str:
        name = self.fresh(stem)
        kind = self.weighted({"int": 85, "unsigned int": 10, "long long": 5})
        self._add(f"{self._const}{kind}*{self._restrict} {name}", Array(kind, contents, length, limit))
        return name

    def _add(self, declaration: str, argument: Argument) -> None:
        self._parameters.append(_Parameter(declaration, argument))
