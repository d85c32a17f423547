"""Grows a kernel's body one statement at a time, and keeps each statement only if the rules still hold."""

import itertools
import random
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from tests.fuzz import forms, formulas
from tests.fuzz.rules import Race, problem
from tests.fuzz.tree import BARE, HOLE_OF, LEVEL_OF_HOLE, Access, Kind, Level, Node, value

BLOCK, WARP, THREAD = Level
_INDICES = [f"{name}.{axis}" for name in ("threadIdx", "blockIdx", "blockDim", "gridDim") for axis in "xxyz"]
# A thread's rank in its block, the block's size and the block's rank, by the launch's number of dimensions.
_GEOMETRY = {
    1: ("threadIdx.x", "blockDim.x", "blockIdx.x"),
    2: ("threadIdx.y * blockDim.x + threadIdx.x", "blockDim.x * blockDim.y", "(blockIdx.y * gridDim.x + blockIdx.x)"),
    3: ("FLAT(threadIdx, blockDim)", "blockDim.x * blockDim.y * blockDim.z", "FLAT(blockIdx, gridDim)"),
}
_REALS = {"FLOATS": "float", "DOUBLES": "double"}
_SHARED_REALS = ["reals[7]", "reals[blockIdx.x % 64]"]
_OWN_REALS = ["reals[id % 64]", "reals[(id + 5) % 61]", "reals[(id + $v) % 64]", "(float(id % 64) * 0.03f)"]
_Form = TypeVar("_Form")


@dataclass(frozen=True)
class Variable:
    use: str
    level: Level
    is_writable: bool = False


@dataclass
class Scope:
    """What a statement can use. It only guides the choices; the rules have the last word."""

    variables: list[Variable]
    arrays: list[forms.Shared] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    jumps: tuple[str, ...] = ("return",)
    control: Level = BLOCK
    depth: int = 0

    def inner(self, control: Level, jumps: tuple[str, ...]) -> "Scope":
        return Scope([*self.variables], [*self.arrays], [*self.flags], jumps, control, self.depth + 1)


class BodyWriter:
    def __init__(self, chance: random.Random, features: Sequence[str], dimensions: int, element: str) -> None:
        self._chance, self._features, self._element = chance, features, element
        self._geometry = _GEOMETRY[dimensions]
        self._numbers = itertools.count(1)
        self._root = Node("", Kind.BLOCK)
        self._budget = chance.randint(8, 22)
        self._has_barriers = "barrier" in features
        self._has_warps = not {"warp", "ragged-warp", "tile"}.isdisjoint(features)
        changes = "parameters" in features
        self._parameters = [
            Variable(name, chance.choice([BLOCK, THREAD]) if changes else BLOCK, changes)
            for name in ("limit", "pair.first")
        ]

    def write(self, *, moves_own: bool) -> Node:
        block = self._root.children
        scope = self._prologue(block, "v0")
        own = "own += 4 * id;" if moves_own else f"{self._element}* own = out + 4 * id;"
        block.insert(3, Node(own, declares=("own",)))
        block.append(Node(f"{self._element} v0 = 1;", declares=("v0",)))
        if "alias" in self._features:
            block.append(Node("unsigned* alias = other + 4 * id;", declares=("alias",)))
        if "board" in self._features:
            block.append(Node(f"unsigned* board = other + {self._geometry[2]} * threads;", declares=("board",)))
            scope.arrays.append(forms.Shared("", "board[INDEX]", "board"))
        if self._chance.random() < 0.8:
            self._shared_array(block, scope)
        if "guard" in self._features:
            self._declare(block, self._complete(forms.GUARD, scope), scope, Variable("in[g0]", THREAD))
        if "tail" in self._features:
            self._fill(block, scope, self._chance.randint(0, 3))
            block.append(tail := self._complete(self._pick(*forms.TAILS), Scope(scope.variables), depth=0))
            block = tail.children[-1].children
        self._fill(block, scope, self._budget)
        self._observe(block, scope, scope.variables)
        for array in scope.arrays:
            self._read_neighbour(block, scope, array)
        return self._root

    def _prologue(self, block: list[Node], variable: str) -> Scope:
        rank, threads, block_rank = self._geometry
        lines = {
            "rank": f"const unsigned rank = {rank};",
            "threads": f"const unsigned threads = {threads};",
            "id": f"const unsigned id = {block_rank} * threads + rank;",
        }
        if "ragged-warp" in self._features:
            lines["mask"] = "const unsigned mask = (rank | 31) < threads ? ~0u : (1u << threads % 32) - 1;"
        if "group" in self._features:
            lines["team"] = f"{self._pick('auto', 'cg::thread_block')} team = cg::this_thread_block();"
        if "tile" in self._features:
            lines["tile"] = f"auto tile = cg::tiled_partition<{self._pick(4, 16, 32)}>(team);"
        block += [Node(text, declares=(name,)) for name, text in lines.items()]
        warp = [Variable("(rank / 32)", WARP)] * self._has_warps
        return Scope([*self._parameters, Variable("id", THREAD), *warp, Variable(variable, THREAD, True)])

    def _pick(self, *options: _Form) -> _Form:
        return self._chance.choice(options)

    def _form(self, table: Mapping[str, Sequence[_Form]]) -> _Form | None:
        """The kernel's features get a fair share, however many common forms there are."""
        groups = [table[feature] for feature in self._features if feature in table]
        if forms.ALWAYS in table and (not groups or self._chance.random() < 0.6):
            groups = [table[forms.ALWAYS]]
        return self._pick(*self._pick(*groups)) if groups else None

    def _numbered(self, form: Node, number: int | None = None) -> Node:
        mark = str(number or next(self._numbers))
        return replace(
            form,
            text=form.text.replace("@", mark).replace("ELEMENT", self._element),
            definition=form.definition.replace("@", mark),
            declares=tuple(name.replace("@", mark) for name in form.declares),
            targets=tuple(target.replace("@", mark) for target in form.targets),
        )

    def _complete(self, form: Node, scope: Scope, level: Level = THREAD, depth: int = 2) -> Node:
        """Fills the form's holes with values that diverge no further than `level`, and with empty blocks."""
        form, children = replace(form, text=re.sub("|".join(_REALS), self._formula, form.text)), []
        for hole in form.holes:
            most = min(THREAD if form.is_vote else level, LEVEL_OF_HOLE.get(hole, THREAD))
            if hole == "b":
                needs_braces = form.kind in (Kind.LAMBDA, Kind.FUNCTION)
                children.append(Node("" if needs_braces else self._pick("", BARE), Kind.BLOCK))
            elif hole == "p":
                children.append(self._place(scope))
            elif hole == "c":
                children.append(self._condition(scope, most, min(depth, 1)))
            else:
                children.append(self._value(scope, most, depth))
        fields = {name: content for name, content in vars(form).items() if name not in ("children", "serial")}
        return Node(**fields, children=children)

    def _formula(self, placeholder: re.Match[str]) -> str:
        real = _REALS[placeholder[0]]
        shared, own = ([formulas.cast(each, "float", real) for each in pool] for pool in (_SHARED_REALS, _OWN_REALS))
        return formulas.formula(self._chance, formulas.shared_operands(real) + shared, own)

    def _condition(self, scope: Scope, level: Level, depth: int) -> Node:
        limit = self._parameters[0].level
        options = [replace(each, level=limit) if "limit" in each.text else each for each in forms.CONDITIONS]
        return self._complete(self._pick(*(each for each in options if each.level <= level)), scope, level, depth)

    def _value(self, scope: Scope, level: Level, depth: int) -> Node:
        while True:
            form = self._form(forms.VALUES) if depth > 0 and self._chance.random() < 0.6 else self._leaf(scope)
            if form and form.level <= level and (depth >= 0 or not form.holes):
                return self._complete(form, scope, level, depth - 1)

    def _leaf(self, scope: Scope) -> Node:
        roll = self._chance.random()
        if roll < 0.15 and scope.flags:
            flag = self._pick(*scope.flags)
            return Node(flag, Kind.VALUE, events=((Access.READ_ANY, flag),))
        if roll < 0.3 and scope.arrays:
            array = self._pick(*scope.arrays)
            if self._has_barriers and self._chance.random() < 0.75:
                return self._slot(array, "$v % threads", Access.READ_ANY, BLOCK)
            return self._slot(array, "rank", Access.READ_OWN, THREAD)
        if roll < 0.75:
            variable = self._pick(*scope.variables, *scope.variables[-3:])
            return value(variable.use, variable.level)
        index = self._pick(*_INDICES)
        return self._pick(value(index, THREAD if "thread" in index else BLOCK), value(self._pick("3u", "5u", "77u")))

    def _slot(self, array: forms.Shared, index: str, access: Access, level: Level) -> Node:
        if "$" in index and array.slot.count("INDEX") > 1:
            index, level = "(rank + 5) % threads", THREAD
        return Node(array.slot.replace("INDEX", index), Kind.VALUE, level, events=((access, array.storage),))

    def _place(self, scope: Scope) -> Node:
        uses = [each.use for each in scope.variables if each.is_writable and each.level is THREAD]
        return self._complete(Node(self._pick(*uses, "own[$v % 4]"), Kind.PLACE, THREAD), scope, depth=0)

    def _add(self, block: list[Node], node: Node, scope: Scope) -> bool:
        """Appends the statement, with barriers where only they are missing."""
        kept = len(block)
        for before, after in ((0, 0), (1, 0), (0, 1), (1, 1)):
            block += [*self._barriers(before, scope), node, *self._barriers(after, scope)]
            found = problem(self._root)
            if not found:
                return True
            del block[kept:]
            if not (isinstance(found, Race) and self._has_barriers):
                break
        return False

    def _barriers(self, count: int, scope: Scope) -> list[Node]:
        chosen = [self._form(forms.BARRIERS) for _ in range(count)]
        return [self._complete(form, scope, depth=0) for form in chosen if form]

    def _fill(self, block: list[Node], scope: Scope, count: int) -> None:
        together = scope.control is BLOCK and self._has_barriers
        weights: dict[Callable[[list[Node], Scope], bool], float] = {
            self._simple: 4,
            self._local: 3,
            self._assign_uniform: 1,
            self._compound: 4 - scope.depth if scope.depth < 3 else 0,
            self._jump: 1.5 if scope.jumps != ("return",) else 0.5,
            self._barrier: 2 * together,
            self._collective: 4 * (scope.control < THREAD),
            self._shared_array: 0.7 * (scope.control is BLOCK),
            self._shared_access: 4 * bool(scope.arrays),
            self._flag: 2 * (together and "flag" in self._features),
        }
        for _ in range(4 * count):
            if count == 0 or (self._budget <= 0 and block):
                return
            if self._chance.choices(list(weights), list(weights.values()))[0](block, scope):
                count, self._budget = count - 1, self._budget - 1

    def _observe(self, block: list[Node], scope: Scope, variables: list[Variable]) -> None:
        """Makes the results depend on these variables."""
        for number, variable in enumerate(variables):
            if variable.is_writable or "v" in variable.use:
                use = self._complete(value(variable.use, variable.level), scope, depth=-1)
                self._add(block, Node(f"own[{number % 4}] += $v;", children=[use]), scope)

    def _simple(self, block: list[Node], scope: Scope) -> bool:
        form = self._form(forms.STATEMENTS)
        return form is not None and self._add(block, self._complete(self._numbered(form), scope), scope)

    def _barrier(self, block: list[Node], scope: Scope) -> bool:
        return self._add(block, self._barriers(1, scope)[0], scope)

    def _local(self, block: list[Node], scope: Scope) -> bool:
        form, number = self._form(forms.LOCALS), next(self._numbers)
        assert form
        level = THREAD if form.is_private else self._pick(THREAD, THREAD, BLOCK, WARP if self._has_warps else BLOCK)
        text = form.declaration.replace("$v", HOLE_OF[level])
        node = self._numbered(Node(text, declares=("v@",)), number)
        variable = Variable(form.use.replace("@", str(number)), level, form.is_writable)
        return self._declare(block, self._complete(node, scope), scope, variable)

    def _declare(self, block: list[Node], node: Node, scope: Scope, variable: Variable) -> bool:
        if is_added := self._add(block, node, scope):
            scope.variables.append(variable)
        return is_added

    def _assign_uniform(self, block: list[Node], scope: Scope) -> bool:
        usable = [each for each in scope.variables if each.is_writable and scope.control <= each.level < THREAD]
        if not usable:
            return False
        variable = self._pick(*usable)
        text = f"{variable.use} {self._pick('= $v', '+= $v % 5', '^= $v')};".replace("$v", HOLE_OF[variable.level])
        return self._add(block, self._complete(Node(text, needs=variable.level), scope), scope)

    def _collective(self, block: list[Node], scope: Scope) -> bool:
        if not (form := self._form(forms.COLLECTIVES)):
            return False
        result, name = self._complete(form, scope, depth=1), f"v{next(self._numbers)}"
        if self._chance.random() < 0.5:
            return self._add(block, Node(self._pick("own[1] ^= $v;", "own[2] = 3 * $v;"), children=[result]), scope)
        node = Node(f"unsigned {name} = {HOLE_OF[form.level]};", declares=(name,), children=[result])
        return self._declare(block, node, scope, Variable(name, form.level, True))

    def _shared_array(self, block: list[Node], scope: Scope) -> bool:
        if not (form := self._form(forms.SHARED)):
            return False
        number = next(self._numbers)
        array = forms.Shared(*(text.replace("@", str(number)) for text in (form.declaration, form.slot, form.storage)))
        text = f"{array.declaration}\n{array.slot.replace('INDEX', 'rank')} = id + $v;"
        node = self._numbered(Node(text, declares=("s@",), events=((Access.FILL, array.storage),)), number)
        if is_added := self._add(block, self._complete(node, scope), scope):
            scope.arrays.append(array)
        return is_added

    def _shared_access(self, block: list[Node], scope: Scope) -> bool:
        array, roll = self._pick(*scope.arrays), self._chance.random()
        own, partner = (array.slot.replace("INDEX", index) for index in ("rank", "rank ^ 1"))
        if roll < 0.35 and self._has_barriers:
            return self._read_neighbour(block, scope, array)
        if roll < 0.6 and "warp" in self._features:
            text = f"{own} = $v;\n__syncwarp();\nown[0] += {partner};\n__syncwarp();"
            form = Node(text, needs=WARP, events=((Access.WRITE_OWN, array.storage),))
        elif roll < 0.6 and "atomic" in self._features:
            slot = self._slot(array, "$v % threads", Access.ADD_ANY, THREAD)
            form = Node(f"atomicAdd(&{slot.text}, $v);", events=slot.events)
        else:
            form = Node(f"{own} {self._pick('=', '+=')} $v;", events=((Access.WRITE_OWN, array.storage),))
        return self._add(block, self._complete(form, scope), scope)

    def _read_neighbour(self, block: list[Node], scope: Scope, array: forms.Shared) -> bool:
        index = self._pick("(rank + 1) % threads", "threads - 1 - rank", "rank / 2", "(rank + 33) % threads")
        index, access = (index, Access.READ_ANY) if self._has_barriers else ("rank", Access.READ_OWN)
        return self._add(block, Node("own[3] += $v;", children=[self._slot(array, index, access, THREAD)]), scope)

    def _flag(self, block: list[Node], scope: Scope) -> bool:
        """A shared scalar that one thread sets."""
        if scope.flags and self._chance.random() < 0.6:
            name = self._pick(*scope.flags)
            form = Node(f"if (rank == $u % threads) {name} = $v;", events=((Access.WRITE_ALONE, name),))
            return self._add(block, self._complete(form, scope), scope)
        name = f"s{next(self._numbers)}"
        text = f"__shared__ unsigned {name};\nif (rank == 0) {name} = $v;"
        form = Node(text, declares=(name,), events=((Access.FILL, name),))
        if is_added := self._add(block, self._complete(form, scope), scope):
            scope.flags.append(name)
        return is_added

    def _control_level(self, scope: Scope) -> Level:
        levels = [THREAD, THREAD, BLOCK, *[BLOCK] * 4 * self._has_barriers, *[WARP] * 3 * self._has_warps]
        return max(scope.control, self._pick(*levels))

    def _header(self, form: Node, scope: Scope, level: Level) -> Node:
        """Half of the uniform ones are plainly so, since a rewriter may refuse what it cannot prove."""
        node, vote = self._complete(form, scope, level, depth=1), self._form(forms.COLLECTIVES)
        if level < THREAD and self._chance.random() < 0.5:
            node = self._complete(
                form, Scope([Variable("blockIdx.x", BLOCK), Variable("in[7]", BLOCK)]), level, depth=0
            )
        if vote and form.holes[0] == "c" and not vote.events and vote.level <= level and self._chance.random() < 0.5:
            node.children[0] = self._complete(vote, scope, depth=1)
        return node

    def _jump(self, block: list[Node], scope: Scope) -> bool:
        target = self._pick(*scope.jumps)
        leaves_early = target == "return" and "early-return" in self._features
        level = THREAD if leaves_early else self._control_level(scope)
        if target == "return" and self._has_barriers and not leaves_early and level > BLOCK:
            return False
        jump = Node(f"{target};", Kind.JUMP, targets=(target,))
        node = self._header(Node("if ($c) $b", Kind.BRANCH), scope, level)
        if self._chance.random() < 0.5:
            node.children[1].children.append(self._complete(Node("own[1] += $v;"), scope))
        node.children[1].children.append(jump)
        return self._add(block, node, scope)

    def _compound(self, block: list[Node], scope: Scope) -> bool:
        form, level = self._form(forms.COMPOUNDS), self._control_level(scope)
        assert form
        node = self._header(self._numbered(form), scope, level)
        if not self._add(block, node, scope):
            return False
        control = max(scope.control, form.level, level if set(form.holes) != {"b"} else BLOCK)
        hides_barriers = form.kind in (Kind.LAMBDA, Kind.FUNCTION) or re.search("switch|done|again", form.text)
        if hides_barriers and self._has_barriers and "nested-barrier" not in self._features:
            control = THREAD
        jumps = node.targets if form.kind in (Kind.LAMBDA, Kind.FUNCTION) else (*scope.jumps, *node.targets)
        for statements in (child.children for child in node.children if child.kind is Kind.BLOCK):
            inner = scope.inner(control, jumps)
            if form.kind is Kind.FUNCTION:
                inner = replace(self._prologue(statements, node.declares[1]), control=control, depth=inner.depth)
            elif form.kind is Kind.LOOP:
                inner.variables.append(Variable(node.declares[0], control))
            known = len(inner.variables)
            element, self._element = self._element, "unsigned" if form.kind is Kind.FUNCTION else self._element
            self._fill(statements, inner, self._chance.randint(1, 5))
            self._observe(statements, inner, inner.variables[known:])
            self._element = element
            if form.text.startswith("if") and self._chance.random() < 0.1:
                self._add(statements, Node("return;", Kind.JUMP, targets=("return",)), inner)
        return True
