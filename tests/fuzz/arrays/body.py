"""Writes the statements of an array kernel. They are few, so that one that cannot be merged does not hide the rest."""

import itertools
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from tests.fuzz import formulas
from tests.fuzz.arrays import frames
from tests.fuzz.arrays.elements import FLOAT, Element
from tests.fuzz.arrays.frames import ITEM
from tests.fuzz.arrays.indices import Counters, IndexWriter, Window, plus
from tests.fuzz.arrays.views import PLANES, Signature, Slots, View
from tests.fuzz.tree import HOLE, Kind, Level, Node

_Option = TypeVar("_Option")
_OPERATIONS = ["($v + $v)", "($v * 3 + $v)", "($v ^ $v)", "($v - $v)", "mix($v, $v)"]
_CHOICES = ["($c ? $v : $v)", "unsigned($c && $c)", "unsigned($c || $c)"]
_CONDITIONS = ["$v % 2", "$v % 8 != 1", "$v % 64 < 50", "i % 3", "i % 64 < 40", "shift > 1", "blockIdx.x % 2"]
_CURSOR_MOVES = [
    "@ = (@ + 1) % n;",
    "if (@ + 1 < n) ++@;",
    "@ = n - 1 - @;",
    "if ($c) @ /= 2;",
    "wrap_forward(@, n);",
    "@ = (@ + w) % n;",
]
_SPELLINGS = ["subscript", "subscript", "subscript", "sum", "row"]
_HEADS = ["__device__", "__device__ __forceinline__", "static __device__ inline", "template <int = 0> __device__"]


@dataclass(frozen=True)
class _Place:
    text: str
    view: View


@dataclass
class _Scope:
    is_inside: bool
    """Only items that are within bounds get here."""
    jumps: tuple[str, ...]
    depth: int = 0
    counters: Counters = field(default_factory=Counters)
    sums: list[str] = field(default_factory=list)
    """Unsigned variables, which hold nothing that an address depends on."""
    values: list[str] = field(default_factory=list)
    reals: list[str] = field(default_factory=list)
    """Floats that all threads of a block agree on."""
    places: list[_Place] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    """Statements that change a variable of a subscript, and keep it valid."""

    def inner(self, *jumps: str) -> "_Scope":
        lists = {name: [*getattr(self, name)] for name in ("sums", "values", "reals", "places", "changes")}
        return replace(self, jumps=jumps or self.jumps, depth=self.depth + 1, counters=self.counters.copy(), **lists)


def parameters(signature: Signature, *, restricts: bool = False, generic: Element | None = None) -> str:
    """The `generic` element is spelled `T`."""
    pointers = [
        f"{'const ' * (not view.is_written)}{'T' if view.element == generic else view.element.name}* "
        f"{'__restrict__ ' * (restricts and not signature.is_aliased(view))}{view.name}"
        for view in signature.views
    ]
    sizes = [f"{signature.size_type} {name}" for name in ("n", "w", "h", "shift")]
    return ", ".join([*pointers, *sizes, "int count", formulas.PARAMETERS])


class ArrayWriter:
    def __init__(self, chance: random.Random, features: Sequence[str], signature: Signature) -> None:
        self._chance, self._features, self._signature = chance, features, signature
        self._indices = IndexWriter(chance, features, signature)
        self._numbers = itertools.count(1)
        self._outputs = [view for view in signature.views if view.is_written]
        self._inputs = [view for view in signature.views if not view.is_written]
        self._inside = frames.inside(signature)
        self._aliased = [view for view in signature.views if signature.is_aliased(view)]
        self._spellings = {view: self._pick(*_SPELLINGS) for view in signature.views}
        self._stored: set[View] = set()

    def write(self) -> Node:
        root, block = frames.frame(self._chance, self._features, self._signature)
        jump = "continue" if "grid-stride" in self._features else "return"
        self._fill(block, _Scope("guarded-accesses" not in self._features, (jump,)), self._pick(1, 1, 1, 2, 2, 3, 5))
        return root

    def _pick(self, *options: _Option) -> _Option:
        return self._chance.choice(options)

    def _has(self, feature: str, share: float = 1) -> bool:
        return feature in self._features and self._chance.random() < share

    def _name(self, letter: str) -> str:
        return f"{letter}{next(self._numbers)}"

    def _node(self, text: str, scope: _Scope, kind: Kind = Kind.STATEMENT, depth: int = 2, **fields: object) -> Node:
        """Fills the holes: `$p` is the name of a new helper, whose text is the next of `helpers`."""
        helpers = iter(fields.pop("helpers", ()))
        makers: dict[str, Callable[[], Node]] = {
            "v": lambda: self._value(scope, depth),
            "c": lambda: self._node(f"({self._pick(*_CONDITIONS)})", scope, Kind.VALUE, min(depth, 0)),
            "b": lambda: Node("", Kind.BLOCK),
            "p": lambda: self._helper(next(helpers)),
        }
        children = [makers[hole]() for hole in HOLE.findall(text)]
        return Node(text, kind, Level.THREAD, requires=(ITEM,), children=children, **fields)

    def _helper(self, definition: str) -> Node:
        name = self._name("KERNEL_access")
        return Node(name, Kind.PLACE, definition=f"{self._pick(*_HEADS)} {definition.replace('@', name)}")

    def _at(self, view: View, index: str) -> str:
        spelling = self._pick(*_SPELLINGS) if self._has("mixed-spellings") else self._spellings[view]
        if spelling == "row" and index.endswith(" + x") and index.startswith("y * w"):
            return f"({view.name} + {index.removesuffix(' + x')})[x]"
        return f"(*({view.name} + ({index})))" if spelling == "sum" else f"{view.name}[{index}]"

    def _known_place(self, view: View, scope: _Scope) -> str | None:
        places = [place.text for place in scope.places if place.view is view]
        return self._pick(*places) if places and self._chance.random() < 0.7 else None

    def _source(self, view: View, scope: _Scope) -> str:
        return self._known_place(view, scope) or self._at(view, self._indices.readable(view, scope.counters))

    def _value(self, scope: _Scope, depth: int) -> Node:
        roll = self._chance.random()
        if depth > 0 and roll < 0.5:
            form = self._pick(*(_CHOICES if self._has("choices", 0.5) else _OPERATIONS))
            return self._node(form, scope, Kind.VALUE, depth - 1)
        if depth < 0 or self._chance.random() < (0.4 if scope.values else 0.15):
            text = self._pick("unsigned(i)", "unsigned(shift)", "7u", "threadIdx.x", *scope.values * 3)
            return self._node(text, scope, Kind.VALUE)
        view = self._pick(*self._inputs * 3, *self._outputs)
        if view.slots is Slots.ANY and (scope.counters.windows or self._has("stencil", 0.3 + 0.2 * depth)):
            return self._stencil(view, scope)
        if self._has("helpers", 0.5):
            return self._load_in_helper(view, scope)
        return self._read(self._source(view, scope), view.element, [], scope)

    def _read(self, place: str, element: Element, conditions: list[str], scope: _Scope, **fields: object) -> Node:
        member, scalar = self._pick(*element.members)
        text = scalar.read.format(place + member)
        if guard := " && ".join([*[self._inside] * (not scope.is_inside), *conditions]):
            text = self._pick(*[f"({guard} ? {text} : 5u)"] * 3, f"unsigned({guard} && {text} % 3)")
        return self._node(text, scope, Kind.VALUE, -1, **fields)

    def _stencil(self, view: View, scope: _Scope) -> Node:
        clamps, total = self._has("clamped"), None
        for offset in self._indices.stencil(scope.counters):
            index, conditions = self._indices.neighbour(view, offset, scope.counters, clamps=clamps)
            point = self._read(self._at(view, index), view.element, conditions, scope)
            total = Node("($v * 3 + $v)", Kind.VALUE, children=[total, point]) if total else point
        assert total
        return total

    def _load_in_helper(self, view: View, scope: _Scope) -> Node:
        element = view.element.name
        index_type = self._signature.index_type.replace("short", "int")  # planes reach further than a short
        index = self._indices.readable(view, scope.counters)
        call, definition = self._pick(
            (f"$p({view.name}, {index})", f"{element} @(const {element}* p, {index_type} at) {{ return p[at]; }}"),
            (f"$p({view.name} + ({index}))", f"{element} @(const {element}* p) {{ const auto v = *p; return v; }}"),
            (f"$p({view.name}[{index}])", f"{element} @(const {element}& v) {{ return v; }}"),
            (
                f"$p({view.name}, {index}, n)",
                f"{element} @(const {element}* p, long at, long n) {{\nif (at >= n) return {{}};\nreturn p[at];\n}}",
            ),
            (f"element_at({view.name}, {index})", ""),
        )
        return self._read(call, view.element, [], scope, helpers=[definition])

    def _fill(self, block: list[Node], scope: _Scope, count: int) -> None:
        known, has_room = len(scope.values), scope.depth < 2
        weights: dict[Callable[[list[Node], _Scope], None], float] = {
            self._store: 3,
            self._local: 2,
            self._formula: 12 * self._has("formulas"),
            self._read_back: 3 * bool(self._aliased),
            self._accumulate: 4 * (scope.depth > 0),
            self._pointer: 3 * self._has("pointers"),
            self._cursor: 3 * self._has("changing"),
            self._change: 4 * self._has("changing"),
            self._branch: 3 * self._has("branches") * has_room,
            self._jump: 1.5 * self._has("jumps") * (1 + scope.depth),
            self._loop: 5 * self._has("loops") * has_room,
            self._window: 3 * self._has("windows") * has_room * (len(scope.counters.windows) < len(self._indices.axes)),
            self._function: 2 * self._has("helpers") * (scope.depth == 0),
        }
        for _ in range(count):
            self._chance.choices(list(weights), list(weights.values()))[0](block, scope)
        # The results depend on every variable.
        if (fresh := scope.values[known:]) or not (scope.depth and scope.sums):
            total = self._value(scope, 1)
            for name in fresh:
                total = Node("($v * 3 + $v)", Kind.VALUE, children=[total, self._node(name, scope, Kind.VALUE)])
            view = self._pick(*self._outputs)
            member, scalar = self._pick(*view.element.members)
            place = self._target(view, scope)
            text = f"{place}{member} += {scalar.made};" if view in self._stored else f"{place} = {view.element.made};"
            self._stored.add(view)
            block.append(store := self._node(self._guarded(text, scope), scope, depth=0))
            store.children[0] = total

    def _guarded(self, statement: str, scope: _Scope) -> str:
        return statement if scope.is_inside else f"if ({self._inside}) {statement}"

    def _target(self, view: View, scope: _Scope) -> str:
        return self._known_place(view, scope) or self._at(view, self._indices.own(view, scope.counters))

    def _read_back(self, block: list[Node], scope: _Scope) -> None:
        """A store, and before or after it a load through another view of the same memory."""
        written = self._pick(*(view for view in self._aliased if view.is_written))
        other = self._pick(*(view for view in self._aliased if view is not written))
        for step in self._pick("SL", "SL", "LS", "LSL"):
            if step == "S":
                self._store(block, scope, written)
            else:
                self._load(block, scope, other)

    def _store(self, block: list[Node], scope: _Scope, view: View | None = None) -> None:
        view = view or self._pick(*self._outputs)
        self._stored.add(view)
        element, place = view.element, self._target(view, scope)
        member, scalar = self._pick(*element.members)
        alike = [each for each in self._signature.views if each.element == element]
        first, second = (self._source(self._pick(*alike), scope) for _ in range(2))
        forms = [f"{place} = {element.made};", f"{place}{member} += {scalar.made};", f"{place} = {first};"]
        if not scalar.is_integer:
            forms += [f"{place}{member} = {first}{member} * {second}{member} - {place}{member};"]
        elif scalar.name != "int":  # it could overflow
            forms += [self._pick(f"++{place}{member};", f"{place}{member} = {first}{member} + {second}{member};")]
        if element.name == "unsigned" and self._has("jumps"):
            forms += [f"atomicAdd(&{place}, $v);"]
        if len(written := [each for each in alike if each.is_written]) > 1:
            forms += [f"{place} = {self._target(self._pick(*written), scope)} = {element.made};"]
        if self._has("choices"):
            forms += [f"{place} = $c ? {first} : {second};"]
        text, helpers = self._pick(*forms), []
        if self._has("helpers", 0.4):
            text = f"$p({view.name}, {self._indices.own(view, scope.counters)}, {element.made});"
            helpers = [f"void @({element.name}* p, long at, {element.name} v) {{ p[at] = v; }}"]
        inside = replace(scope, is_inside=True)
        block.append(self._node(self._guarded(text, scope), inside, depth=1, helpers=helpers))

    def _formula(self, block: list[Node], scope: _Scope) -> None:
        """Its operands are never written, so they stay small."""
        view = self._pick(*self._outputs)
        member, scalar = self._pick(*view.element.members)
        real = FLOAT if scalar.is_integer else scalar
        if self._chance.random() < 0.3:
            name, factors = self._name("v"), [self._pick(*formulas.shared_operands("float")) for _ in range(2)]
            block.append(self._node(f"const float {name} = {' * '.join(factors)};", scope, declares=(name,)))
            scope.reals.append(name)
        own = [
            formulas.cast(self._source(each, scope) + part, kind.name, real.name)
            for each in self._inputs * 3
            for part, kind in each.element.members
            if not kind.is_integer and each not in self._aliased
        ]
        own.append(formulas.cast("(float($v % 64) * 0.03f)", "float", real.name))
        shared = formulas.shared_operands(real.name) + [formulas.cast(each, "float", real.name) for each in scope.reals]
        result, place = formulas.formula(self._chance, shared, own), self._target(view, scope) + member
        if scalar.is_integer:
            text = f"{place} ^= {real.read.format(result)};"
        else:
            text = f"{place} {self._pick('=', '+=', '-=', f'= {place} * {self._pick(*shared)} +')} {result};"
        self._stored.add(view)
        block.append(self._node(self._guarded(text, scope), replace(scope, is_inside=True), depth=0))

    def _local(self, block: list[Node], scope: _Scope) -> None:
        view = self._pick(*self._signature.views)
        if self._chance.random() < (0.3 if view.element.is_scalar else 0.8):
            self._load(block, scope, view)
        else:
            self._sum(block, scope, "$v")

    def _sum(self, block: list[Node], scope: _Scope, first: str) -> None:
        name = self._name("v")
        block.append(self._node(f"unsigned {name} = {first};", scope, declares=(name,)))
        scope.sums.append(name)
        scope.values.append(name)

    def _load(self, block: list[Node], scope: _Scope, view: View) -> None:
        name, source, element = self._name("v"), self._source(view, scope), view.element
        if not scope.is_inside:
            source = f"{self._inside} ? {source} : zero<{element.name}>()"
        kind = self._pick("auto", f"const {element.name}", element.name)
        block.append(self._node(f"{kind} {name} = {source};", scope, depth=-1, declares=(name,)))
        scope.values += [scalar.read.format(name + member) for member, scalar in element.members]

    def _accumulate(self, block: list[Node], scope: _Scope) -> None:
        if not scope.sums:
            return self._store(block, scope)
        name = self._pick(*scope.sums)
        return block.append(self._node(self._pick(f"{name} += $v;", f"{name} = {name} * 5 + $v;"), scope))

    def _pointer(self, block: list[Node], scope: _Scope) -> None:
        name, view = self._name("p"), self._pick(*self._signature.views)
        kind = "const " * (not view.is_written) + view.element.name
        first, second = (self._indices.own(view, scope.counters) for _ in range(2))
        forms = [
            (f"{kind}* {name} = {view.name} + ({first});", f"(*{name})"),
            (f"{kind}* {name} = {view.name};\n{name} += {first};", f"{name}[0]"),
            (f"{kind}* {name} = {view.name} + shift;", f"{name}[long({first}) - long(shift)]"),
        ]
        if scope.is_inside:
            forms.append((f"{kind}& {name} = {view.name}[{first}];", name))
        text, use = self._pick(*forms)
        block.append(self._node(text, scope, declares=(name,)))
        scope.places.append(_Place(use, view))
        if use in (f"(*{name})", f"{name}[0]"):
            scope.changes.append(self._pick("", "if ($c) ") + f"{name} = &{view.name}[{second}];")

    def _cursor(self, block: list[Node], scope: _Scope) -> None:
        name = self._name("j")
        if self._has("planes", 0.6):
            block.append(self._node(f"int {name} = 0;", scope, declares=(name,)))
            scope.counters.planes.append(name)
            scope.changes.append(self._pick("", "if ($c) ") + f"{name} = ({name} + 1) % {PLANES};")
        else:
            block.append(self._node(f"{self._signature.index_type} {name} = i;", scope, declares=(name,)))
            scope.counters.items.append(name)
            scope.changes.append(self._pick(*_CURSOR_MOVES).replace("@", name))

    def _change(self, block: list[Node], scope: _Scope) -> None:
        """Between two uses of what it changes, with luck."""
        if not scope.changes:
            self._cursor(block, scope)
        self._local(block, scope)
        block.append(self._node(self._pick(*scope.changes), scope))
        self._local(block, scope)

    def _branch(self, block: list[Node], scope: _Scope) -> None:
        block.append(node := self._node(self._pick("if ($c) $b", "if ($c) $b else $b"), scope, Kind.BRANCH))
        for side in node.children[1:]:
            self._fill(side.children, scope.inner(), self._chance.randint(1, 2))

    def _jump(self, block: list[Node], scope: _Scope) -> None:
        target = self._pick(*scope.jumps)
        uniform = [f"{each} == {self._chance.randint(0, 2)}" for each in scope.counters.steps]
        block.append(node := self._node(f"if ({self._pick('$c', *uniform)}) $b", scope, Kind.BRANCH))
        node.children[-1].children.append(Node(f"{target};", Kind.JUMP, targets=(target,)))

    def _repeat(
        self, block: list[Node], scope: _Scope, text: str, declares: tuple[str, ...]
    ) -> tuple[list[Node], _Scope]:
        """Adds a loop, after a variable for it to add to."""
        if not scope.sums:
            self._sum(block, scope, "0")
        jumps = ("continue", "break")
        block.append(node := self._node(text, scope, Kind.LOOP, declares=declares, targets=jumps))
        return node.children[-1].children, scope.inner("continue", *jumps)

    def _loop(self, block: list[Node], scope: _Scope) -> None:
        name, pointer, view = self._name("k"), self._name("p"), self._pick(*self._signature.views)
        text = self._pick(
            f"for (int {name} = 0; {name} < count; ++{name}) $b",
            f"for ({self._signature.index_type} {name} = 0; {name} < count; {name}++) $b",
            f"for (int {name} = count - 1; {name} >= 0; {name} -= 2) $b",
            f"#pragma unroll\nfor (int {name} = 0; {name} < 3; ++{name}) {{\nif ({name} >= count) break;\n$b\n}}",
        )
        walks = view.planes > 1 and self._chance.random() < 0.5
        if walks:
            start = f"auto* {pointer} = {view.name} + ({self._indices.own(replace(view, planes=1), scope.counters)});"
            text = f"{{\n{start}\nfor (int {name} = 0; {name} < count; ++{name}, {pointer} += n) $b\n}}"
        statements, inner = self._repeat(block, scope, text, (name, pointer))
        inner.counters.steps.append(name)
        inner.places += [_Place(f"(*{pointer})", view)] * walks
        self._fill(statements, inner, self._chance.randint(1, 3))

    def _window(self, block: list[Node], scope: _Scope) -> None:
        taken = [window.axis for window in scope.counters.windows]
        axis = self._pick(*(each for each in range(len(self._indices.axes)) if each not in taken))
        window = Window(self._name("d"), axis, "interior" not in self._features and self._chance.random() < 0.5)
        text = f"for (int {window.name} = -1; {window.name} <= 1; ++{window.name}) "
        index, size = self._indices.axes[axis]
        moved = plus(self._indices.signed(index), window.name)
        text += f"{{\nif ({moved} < 0 || {moved} >= {size}) continue;\n$b\n}}" if window.is_checked else "$b"
        statements, inner = self._repeat(block, scope, text, (window.name,))
        inner.counters.windows.append(window)
        self._accumulate(statements, inner)
        self._fill(statements, inner, self._chance.randint(0, 1))

    def _function(self, block: list[Node], scope: _Scope) -> None:
        name, signature = self._name("KERNEL_part"), self._signature
        indices = ["i"] if signature.dimensions == 1 else ["i", "x", "y"]
        declared = ", ".join([parameters(signature), *(f"{signature.index_type} {each}" for each in indices)])
        given = ", ".join(
            [*(view.name for view in signature.views), "n, w, h, shift, count", formulas.ARGUMENTS, *indices]
        )
        statements = Node("", Kind.BLOCK)
        self._fill(statements.children, _Scope(scope.is_inside, ("return",), depth=1), self._chance.randint(1, 2))
        definition = f"{self._pick(*_HEADS)} void {name}({declared}) $b"
        fields = {"declares": (ITEM,), "targets": ("return",), "definition": definition, "children": [statements]}
        block.append(Node(f"{name}({given});", Kind.FUNCTION, requires=(ITEM,), **fields))
