"""Estimates integers and pointers as polynomials of the built-ins. It ignores overflow and the order of assignments."""

from collections.abc import Callable
from operator import add, mul, sub

from clangpass.analysis.addresses.places import field_of
from clangpass.analysis.addresses.polynomial import Atom, Part, Polynomial
from clangpass.analysis.addresses.scope import Scope
from clangpass.analysis.varying.index_reads import IndexReads
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Type, Variable, unparenthesized

_MAX_ATOMS = 64
_MAX_COEFFICIENT = 2**64
_MAX_SHIFT = 32
_LANE, _SHORTEST_ROW = "threadIdx.x", 4
_INDICES = ("threadIdx", "blockIdx")
_ADDRESSES = (Kind.POINTER, Kind.ARRAY)
_OPERATIONS: dict[str, Callable[[Polynomial, Polynomial], Polynomial]] = {"+": add, "-": sub, "*": mul}
_FLOATS = ("FLOAT", "DOUBLE", "LONGDOUBLE")


def builtin(name: str) -> Polynomial:
    """Such as `threadIdx.x`."""
    return Polynomial.of(Atom(name, frozenset([name] if name.startswith(_INDICES) else [])))


class Affine:
    """Pointers count in elements."""

    def __init__(self, reads: IndexReads) -> None:
        self._reads = reads
        self._known: dict[tuple[Expr | Variable, Scope], Polynomial] = {}

    def of(self, node: Expr, scope: Scope) -> Polynomial:
        if (node, scope) not in self._known:
            self._known[node, scope] = Polynomial()  # for `int i = i`
            value = self._understand(node, scope)
            is_usable = value is not None and _is_modest(value)
            self._known[node, scope] = value if value is not None and is_usable else self._opaque(node, scope)
        return self._known[node, scope]

    def element(self, place: Expr, scope: Scope) -> tuple[Polynomial, Type]:
        """The address and type of the whole element that a place, or a call that takes a pointer, touches."""
        types = scope.effects.types
        while isinstance(place, tree.Member) and place.base and not place.is_arrow:
            place = unparenthesized(place.base)
        if isinstance(place, tree.Name) and place.variable.type.kind is Kind.REFERENCE and place.variable.value:
            place = unparenthesized(place.variable.value)
        pointers = (each for each in tree.operands(place) if types.of(each).element)
        if isinstance(place, tree.Call | tree.Member) and (pointer := next(pointers, None)):
            return self.of(pointer, scope), types.of(pointer).innermost
        return self._address(place, scope), types.of(place)

    def scalar(self, place: Expr, scope: Scope) -> tuple[Polynomial, Type]:
        """The same, but a struct's member counts in its own size, so that the next member is its neighbour."""
        types = scope.effects.types
        field, size = field_of(place, types), types.of(place).bytes
        if not (field and size and field.record.size and (field.record.size | field.offset) % size == 0):
            return self.element(place, scope)
        whole = self.of(field.whole, scope) if field.whole.type.element else self.element(field.whole, scope)[0]
        base, position = whole.split(lambda atom: atom.is_address)
        scale, offset = (Polynomial.of(each // size) for each in (field.record.size, field.offset))
        return base + position * scale + offset, types.of(place)

    def _address(self, place: Expr, scope: Scope) -> Polynomial:
        match node := unparenthesized(place):
            case tree.Subscript():
                return self.of(node.base, scope) + self.of(node.index, scope)
            case tree.Unary(operator="*"):
                return self.of(node.operand, scope)
        return self._opaque(node, scope)

    def _understand(self, node: Expr, scope: Scope) -> Polynomial | None:
        types = scope.effects.types
        if not _counts(types.of(node)):
            return None
        if found := scope.resolve(node):
            return self.of(*found) if _records_match(types.of(node), *found) else None
        if scope.is_input(node) and (types.of(node).element or types.of(node)).kind not in (Kind.VOID, Kind.OPAQUE):
            name = scope.effects.source.spelling(node.start, node.end)
            return Polynomial.of(Atom(name, input=node, is_address=types.of(node).kind in _ADDRESSES))
        match node:
            case tree.Literal(integer=int(value)) | tree.Global(integer=int(value)):
                return Polynomial.of(value)
            case tree.Member(base=tree.Builtin(name=name)):
                return builtin(f"{name}.{node.name}")
            case tree.Name() if _is_only_divided(node.variable, scope) and (found := scope.untouched_value(node)):
                return self.of(*found)
            case tree.Name() if scope.is_in_sight(node.variable):
                return self._changing(node.variable, scope)
            case tree.Cast() if types.of(node).kind is Kind.NUMBER and (types.of(node).bytes or 4) > 1:
                return None if types.of(node.operand).kind in _ADDRESSES else self.of(node.operand, scope)
            case tree.Unary(operator="&"):
                return self._address(node.operand, scope)
            case tree.Unary(operator="-"):
                return Polynomial() - self.of(node.operand, scope)
            case tree.Binary():
                return _operate(node.operator, self.of(node.left, scope), self.of(node.right, scope))
        return None

    def _changing(self, variable: Variable, scope: Scope) -> Polynomial:
        """Its first value, plus any number of each step that is the same in all threads."""
        if (variable, scope) in self._known:
            return self._known[variable, scope]
        is_address = scope.effects.types.of(variable).kind in _ADDRESSES
        name = f"{variable.name}@{variable.name_offset}"
        first = scope.first_value(variable)
        value = self.of(*first) if first else Polynomial.of(Atom(name, is_address=is_address))
        given = [(each.value, scope) for each in scope.assignments.get(variable, []) if each.value]
        is_known = all(_records_match(variable.type, *each) for each in [*given, *([first] if first else [])])
        self._known[variable, scope] = start = value
        has_value = bool(first) or variable.is_parameter
        for assignment in scope.assignments.get(variable, []):
            step = self.of(assignment.value, scope) if assignment.value else Polynomial.of(1)
            if assignment.operator == "=" and not has_value:
                self._known[variable, scope] = start = value = step
                has_value = True
                continue
            step = step - start if assignment.operator == "=" else step
            is_known &= assignment.operator in ("+=", "-=", "++", "--") or (
                assignment.operator == "=" and not step.axes
            )
            times = Polynomial.of(1 if step.axes else Atom(f"times@{assignment.start}"))
            value += step * times * Polynomial.of(-1 if assignment.operator[0] == "-" else 1)
        if not is_known:
            part: Part | None = "quotient" if _is_only_divided(variable, scope) else None
            value = Polynomial.of(Atom(name, value.axes | start.axes, is_address=is_address, part=part))
        self._known[variable, scope] = value
        return value

    def _opaque(self, node: Expr, scope: Scope) -> Polynomial:
        own = scope.effects.types.of(node)
        axes = frozenset(f"{name}.{axis}" for name in self._reads.of_node(node) if name in _INDICES for axis in "xy")
        axes = axes.union(*(self.of(each, scope).axes for each in tree.operands(node)))
        if isinstance(node, tree.Name):
            first = scope.first_value(node.variable)
            values = [(each.value, scope) for each in scope.assignments.get(node.variable, []) if each.value]
            axes = axes.union(*(self.of(*each).axes for each in [*values, *([first] if first else [])]))
        name = f"({scope.effects.source.spelling(node.start, node.end)})@{scope.call[0].start if scope.call else ''}"
        part = self._part(node, scope) if _LANE in axes and not self._reads.of_node(node) else None
        return Polynomial.of(Atom(name, axes, None, own.kind in _ADDRESSES, own.bytes == 1, part))

    def _part(self, node: Expr, scope: Scope) -> Part | None:
        """Whatever is made from quotients alone is one too."""
        if not (isinstance(node, tree.Binary) and node.type.is_wide_integer):
            return None
        left, right = self.of(node.left, scope), self.of(node.right, scope)
        moving, _ = (left + right).split(lambda atom: _LANE in atom.axes and atom.part != "quotient")
        match moving.terms:
            case ():
                return "quotient"
            case (((atom,), 1),) if node.operator in "/%" and (atom == _LANE or atom.part):
                is_row = not right.axes and right.constant % _SHORTEST_ROW == 0
                return ("quotient" if node.operator == "/" else "remainder") if is_row else None
        return None


def _is_only_divided(variable: Variable, scope: Scope) -> bool:
    """As a flat index is, by `x = i % w;  i /= w;`."""
    return {each.operator for each in scope.assignments.get(variable, ())} == {"/="}


def _is_modest(value: Polynomial) -> bool:
    return len(value.atoms) <= _MAX_ATOMS and all(abs(each) <= _MAX_COEFFICIENT for _, each in value.terms)


def _counts(own: Type) -> bool:
    return own.kind in (*_ADDRESSES, Kind.ENUM) or (own.kind is Kind.NUMBER and own.number not in _FLOATS)


def _records_match(pointer: Type, value: Expr, scope: Scope) -> bool:
    """A pointer to a base class stands for only a part of each element."""
    given = scope.effects.types.of(value).element
    return not (pointer.element and given and pointer.element.record) or pointer.element.record == given.record


def _operate(operator: str, left: Polynomial, right: Polynomial) -> Polynomial | None:
    if operator == "<<" and not right.atoms and 0 <= right.constant < _MAX_SHIFT:
        return left * Polynomial.of(1 << right.constant)
    return _OPERATIONS[operator](left, right) if operator in _OPERATIONS else None
