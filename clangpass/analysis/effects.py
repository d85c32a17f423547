"""What running a piece of the tree does: its loads, its side effects, and the variables that it may change.

Only what is recognised is harmless. Anything else counts as a side effect, and the variables that it is handed escape.
"""

from dataclasses import dataclass, field
from enum import Enum

from clangpass.analysis.completeness import is_complete
from clangpass.analysis.template_types import Types, is_settled
from clangpass.frontend import tree
from clangpass.frontend.cuda_calls import hint_of, is_warp_operation
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Expr, Function, Kind, Node, Type, Variable, unparenthesized

_VALUES = (Kind.NUMBER, Kind.ENUM, Kind.POINTER, Kind.PLAIN_RECORD)
_IMAGE_READS = ("tex", "surf")


class _Storage(Enum):
    MEMORY = 1
    TEMPORARY = 2


@dataclass
class Summary:
    effects: list[Node] = field(default_factory=list)
    """Assignments, calls that may have side effects, and whatever is not understood."""
    stores: list[tree.Assign] = field(default_factory=list)
    """The effects that are plain assignments to memory."""
    assigned: dict[Node, Variable] = field(default_factory=dict)
    """The effects that are plain assignments to a variable."""
    escaped: set[Variable] = field(default_factory=set)
    loads: list[Expr] = field(default_factory=list)
    """Every read of memory, inner ones first."""
    movable_loads: list[Expr] = field(default_factory=list)
    """The loads that always happen, and for which a copy of the value can stand."""
    loading_calls: list[tree.Call] = field(default_factory=list)
    """The calls among the loads that always happen."""
    forks: list[Expr] = field(default_factory=list)
    """The `?:`, `&&` and `||` whose first operand is always evaluated."""

    @property
    def is_pure(self) -> bool:
        return not self.effects

    @property
    def only_changes_variables(self) -> bool:
        return all(effect in self.assigned for effect in self.effects)


class Effects:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.types = Types(source)
        self._summaries: dict[Node, Summary] = {}
        self._pure: dict[Function, Summary | None] = {}

    def of(self, node: Node) -> Summary:
        if node not in self._summaries:
            walker = _Walker(self)
            walker.run(node, certain=True)
            self._summaries[node] = walker.summary
        return self._summaries[node]

    def is_helper(self, node: Node) -> bool:
        """Whether it calls anything but the built-in library."""
        return isinstance(node, tree.Call) and not self.types.calls_intrinsic(node)

    def pure_body(self, function: Function) -> Summary | None:
        """The summary of a function that changes nothing but its own variables."""
        if function not in self._pure:
            self._pure[function] = None
            body = function.body
            if body and not (function.error or function.is_virtual or function.is_constructor):
                signature = [function.result, *(parameter.type for parameter in function.parameters)]
                is_plain = all(each.kind in (*_VALUES, Kind.REFERENCE) for each in signature)
                if is_plain and is_complete(self.source, body) and self.of(body).only_changes_variables:
                    self._pure[function] = self.of(body)
        return self._pure[function]


class _Walker:
    """`certain` says that an expression is evaluated whenever the root is."""

    def __init__(self, effects: Effects) -> None:
        self.summary = Summary()
        self._effects = effects
        self._types = effects.types

    def run(self, node: Node, certain: bool) -> None:
        match node:
            case Expr():
                self._value(node, certain)
            case Variable():
                self._declare(node, certain)
            case tree.Declaration() | tree.ExprStmt():
                for child in node.children:
                    self.run(child, certain and len(node.children) == 1)
            case tree.OtherStmt(keyword="null"):
                pass
            case tree.Block() | tree.If() | tree.Loop() | tree.DoLoop() | tree.Return() | tree.Jump():
                for child in node.children:
                    self.run(child, False)
            case _:
                self._unknown(node)

    def _declare(self, variable: Variable, certain: bool) -> None:
        declared, value = self._types.of(variable), variable.value
        element = declared.innermost if declared.kind is Kind.ARRAY else declared
        is_lasting = variable.is_static or variable.is_shared
        if declared.kind is Kind.REFERENCE and value and is_place(unparenthesized(value)):
            self._escape(value, certain)
            if self._may_bind_copy(variable, unparenthesized(value)):
                self._load(value, False)
            if self._types.of(value).kind not in (*_VALUES, Kind.ARRAY) or declared.innermost.kind not in _VALUES:
                self.summary.effects.append(variable)
        elif element.kind not in _VALUES or is_lasting or (value and not self._converts(value, declared)):
            self._unknown(variable)
        elif value:
            self._value(value, certain)

    def _may_bind_copy(self, reference: Variable, place: Expr) -> bool:
        """As `const int& v` does for an element of another type."""
        referent = reference.type.element
        is_rvalue = "&&" in self._effects.source.text[reference.start : reference.name_offset]
        is_same = referent and referent.number and referent.number == place.type.number
        is_bitfield = isinstance(place, tree.Member) and place.is_bitfield
        return (is_rvalue or not referent or referent.is_const) and (is_bitfield or not is_same)

    def _converts(self, value: Expr, target: Type) -> bool:
        """In a template, clang does not yet show the constructor or operator that a conversion will call."""
        if Kind.PLAIN_RECORD in (target.kind, self._types.of(value).kind):
            return target.kind is value.type.kind is Kind.PLAIN_RECORD
        return True

    def _value(self, expression: Expr, certain: bool) -> None:
        node = unparenthesized(expression)
        kind = self._types.of(node).kind
        if isinstance(node, tree.Call):
            self._call(node, certain)
        elif isinstance(node, tree.Barrier):
            if node.predicate:
                self._value(node.predicate, certain)
            self.summary.effects.append(node)
        elif is_place(node):
            self._read(node, certain)
        elif kind not in (*_VALUES, Kind.ARRAY, Kind.VOID) or not self._operation(node, certain):
            self._unknown(node)

    def _read(self, place: Expr, certain: bool) -> None:
        kind = self._types.of(place).kind
        # In a template, clang does not yet show the `operator bool` that a condition will call.
        may_convert = kind is Kind.PLAIN_RECORD and place.type.kind is not kind
        if kind is Kind.ARRAY:
            self._escape(place, certain)
        elif kind not in _VALUES or self._types.of(place).is_volatile or may_convert:
            self.summary.effects.append(place)
            self._escape(place, False)
        elif self._place(place, certain) is _Storage.MEMORY:
            self._load(place, certain and not (isinstance(place, tree.Member) and place.is_bitfield))

    def _load(self, node: Expr, is_movable: bool) -> None:
        self.summary.loads.append(node)
        if is_movable:
            self.summary.movable_loads.append(node)

    def _operation(self, node: Expr, certain: bool) -> bool:
        types, operands = self._types, tree.operands(node)
        match node:
            case tree.Literal() | tree.GroupQuery():
                pass
            case tree.Assign():
                return self._assign(node, certain)
            case tree.Unary(operator="&"):
                self._escape(node.operand, certain)
            case tree.Binary(operator="&&" | "||" | ",") | tree.Conditional():
                if certain and not (isinstance(node, tree.Binary) and node.operator == ","):
                    self.summary.forks.append(node)
                for operand in operands:
                    self._value(operand, certain and operand is operands[0])
            case tree.Unary() | tree.Binary() if types.are_builtin_operands(node, *operands):
                for operand in operands:
                    self._value(operand, certain)
            case tree.Cast(to_reference=False) if types.of(node).kind is Kind.VOID:
                self._value(node.operand, False)
            case tree.Cast(to_reference=False) if self._converts(node.operand, types.of(node)):
                self._value(node.operand, certain)
            case tree.InitializerList() if self._is_list_of_numbers(node):
                for operand in operands:
                    self._value(operand, certain)
            case _:
                return False
        return True

    def _is_list_of_numbers(self, node: Expr) -> bool:
        """libclang hides the constructors and conversions of a list's elements."""
        element = self._types.of(node).innermost
        return (element.kind is Kind.NUMBER or element.is_intrinsic) and all(
            isinstance(each, tree.InitializerList) or self._types.of(each).kind is Kind.NUMBER
            for each in tree.operands(node)
        )

    def _assign(self, node: tree.Assign, certain: bool) -> bool:
        target = self._types.of(node.target)
        if target.is_volatile or (node.value and not self._converts(node.value, target)):
            return False
        storage = self._place(node.target, certain)
        if node.value:
            self._value(node.value, certain)
        self.summary.effects.append(node)
        if isinstance(storage, Variable):
            self.summary.assigned[node] = storage
        elif storage is _Storage.MEMORY:
            self.summary.stores.append(node)
            if node.operator != "=":
                self._load(unparenthesized(node.target), False)
        return True

    def _place(self, expression: Expr, certain: bool) -> Variable | _Storage:
        """Evaluates an address, and tells whose it is."""
        node = unparenthesized(expression)
        match node:
            case tree.Name() if self._types.of(node.variable).kind is Kind.OPAQUE and node.variable.type.is_deduced:
                self.summary.escaped.add(node.variable)
                return _Storage.MEMORY
            case tree.Name():
                is_memory = node.variable.type.kind is Kind.REFERENCE or node.variable.is_shared
                return _Storage.MEMORY if is_memory else node.variable
            case tree.Builtin():
                return _Storage.TEMPORARY
            case tree.Global():
                is_constant = node.type.kind is not Kind.POINTER and node.type.innermost.is_const
                return _Storage.TEMPORARY if is_constant or node.type.is_const else _Storage.MEMORY
            case tree.Member(base=None):
                return _Storage.MEMORY
            case tree.Member(base=Expr() as base, is_arrow=False):
                return self._place(base, certain)
            case tree.Member(base=Expr() as pointer):
                self._value(pointer, certain)
                return _Storage.MEMORY
            case tree.Unary(operator="*") if self._types.are_builtin_operands(node, node.operand):
                self._value(node.operand, certain)
                return _Storage.MEMORY
            case tree.Subscript() if self._types.are_builtin_operands(node, node.base, node.index):
                self._value(node.index, certain)
                if self._types.of(node.base).kind is Kind.ARRAY:
                    return self._place(node.base, certain)
                self._value(node.base, certain)
                return _Storage.MEMORY
        self._unknown(node)
        return _Storage.TEMPORARY

    def _call(self, call: tree.Call, certain: bool) -> None:
        is_intrinsic = self._types.calls_intrinsic(call)
        if not (is_intrinsic or (call.callees and is_settled(call))):
            self._unsettled_call(call)
            return
        callees = [each for each in call.callees if len(each.parameters) == len(call.arguments)]
        is_library = is_intrinsic or call.callees[0].is_trivial
        for index, argument in enumerate(call.arguments):
            is_plain = is_library or all(self._converts(argument, each.parameters[index].type) for each in callees)
            if callees and is_plain and all(_takes_value(each, index, is_library) for each in callees):
                self._value(argument, certain)
            else:
                self._escape(argument, certain and is_settled(call))
        if call.receiver and is_library and call.callees[0].is_const_method:
            self._value(call.receiver, certain)
        elif call.receiver:
            self._escape(call.receiver, False)
        if is_intrinsic and hint_of(call):
            self._load(call, certain)
        elif is_library and callees and all(_is_pure_signature(each, call) for each in callees):
            if callees[0].name.startswith(_IMAGE_READS):
                self._load(call, False)
        elif not is_library and callees and (body := self._effects.pure_body(callees[0])) is not None:
            if body.loads:
                self._load(call, False)
                self.summary.loading_calls += [call] * certain
        else:
            self.summary.effects.append(call)

    def _unsettled_call(self, call: tree.Call) -> None:
        """In a template. It may do anything, but not to a number that every candidate takes by value."""
        self.summary.effects.append(call)
        are_in_sight = all(self._types.of(each).innermost.kind is Kind.NUMBER for each in call.arguments)
        is_deduced = not call.arguments or "<" not in self._effects.source.text[call.start : call.arguments[0].start]
        plain = (Kind.NUMBER, Kind.POINTER, *([Kind.GENERIC] if is_deduced else []))
        by_value = [
            argument
            for index, argument in enumerate(call.arguments if call.callees and are_in_sight else ())
            if all(index < len(each.parameters) and each.parameters[index].type.kind in plain for each in call.callees)
        ]
        for child in call.children:
            if isinstance(child, Expr) and child not in by_value:
                self._escape(child, False)
            else:
                self.run(child, False)

    def _escape(self, expression: Expr, certain: bool) -> None:
        """Evaluates an expression to which a reference may be bound."""
        node = unparenthesized(expression)
        match node:
            case _ if is_place(node):
                if isinstance(storage := self._place(node, certain), Variable):
                    self.summary.escaped.add(storage)
            case tree.Conditional() | tree.Assign() | tree.Binary(operator=",") | tree.InitializerList():
                self._unknown(node)
            case _:
                self._value(node, certain)

    def _unknown(self, node: Node) -> None:
        self.summary.effects.append(node)
        # A lambda may return a reference to what it has captured.
        for inner in node.walk() if isinstance(node, tree.NestedScope) else ():
            if isinstance(inner, tree.Return) and inner.value:
                self._escape(inner.value, False)
        for child in node.children:
            if isinstance(child, Expr):
                self._escape(child, False)
            else:
                self.run(child, False)


def is_place(node: Expr) -> bool:
    places = (tree.Name, tree.Builtin, tree.Global, tree.Member, tree.Subscript)
    return isinstance(node, places) or (isinstance(node, tree.Unary) and node.operator == "*")


def _takes_value(callee: Function, index: int, is_library: bool) -> bool:
    """The user's own functions could look at the address behind a const reference."""
    declared = callee.parameters[index].type
    if declared.kind is Kind.REFERENCE and declared.element and callee.result.kind is not Kind.REFERENCE:
        return callee.is_trivial or (is_library and declared.element.is_const)
    return declared.kind in _VALUES or (is_library and declared.kind is Kind.GENERIC)


def _is_pure_signature(callee: Function, call: tree.Call) -> bool:
    """Library functions that take and give only values compute and do nothing else."""
    if callee.is_trivial:
        return callee.is_constructor
    if is_warp_operation(callee) or (call.receiver and not callee.is_const_method):
        return False
    gives_value = callee.is_constructor or callee.result.kind not in (Kind.VOID, Kind.POINTER, Kind.REFERENCE)
    takes_values = all(
        _takes_value(callee, index, True) and Kind.POINTER not in (parameter.type.kind, argument.type.kind)
        for index, (parameter, argument) in enumerate(zip(callee.parameters, call.arguments, strict=True))
    )
    return gives_value and takes_values and bool(call.arguments or call.receiver or callee.is_constructor)
