"""The typed tree. Every node spans the bytes `start` to `end` of the preprocessed source.

Implicit conversions are left out. What has no class of its own is an `OtherExpr` or `OtherStmt`, about which
analyses must assume the worst.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from clangpass.frontend.lexer import Token
from clangpass.frontend.source import Source
from clangpass.records.arguments import Argument
from clangpass.records.position import Position

BUILTINS = ("threadIdx", "blockIdx", "blockDim", "gridDim")
COMPARISONS = ("<", ">", "<=", ">=", "==", "!=")
GROUP_QUERIES = {
    "thread_rank": ("threadIdx", "blockDim"),
    "thread_index": ("threadIdx",),
    "group_index": ("blockIdx",),
    **dict.fromkeys(("size", "num_threads", "group_dim", "dim_threads"), ("blockDim",)),
    "grid_thread_rank": BUILTINS,
    "grid_block_rank": ("blockIdx", "gridDim"),
    "grid_num_blocks": ("gridDim",),
    **dict.fromkeys(("grid_size", "grid_num_threads"), ("blockDim", "gridDim")),
}
_NUMBER_BYTES = {
    **dict.fromkeys(("BOOL", "CHAR", "SCHAR", "CHAR_S", "CHAR_U"), 1),
    **dict.fromkeys(("SHORT", "CHAR16"), 2),
    **dict.fromkeys(("INT", "FLOAT", "CHAR32", "WCHAR"), 4),
    **dict.fromkeys(("LONG", "LONGLONG", "DOUBLE"), 8),
    "INT128": 16,
}


class Kind(Enum):
    VOID = auto()
    NUMBER = auto()
    ENUM = auto()
    POINTER = auto()
    REFERENCE = auto()
    ARRAY = auto()
    PLAIN_RECORD = auto()
    """Copying and destroying it run none of the user's code."""
    GENERIC = auto()
    """A template's type parameter, or a type that is deduced in a template."""
    OPAQUE = auto()


@dataclass(frozen=True)
class Type:
    kind: Kind
    is_const: bool = False
    is_volatile: bool = False
    size: int | None = None
    element: "Type | None" = None
    is_deduced: bool = False
    is_intrinsic: bool = False
    number: str = ""
    """Which one, as clang names it: `UINT`."""
    group: str = ""
    """`thread_block` or `grid_group`: handles of cooperative groups, which hold nothing of a thread's own."""
    is_restrict: bool = False
    record: str = ""
    """Tells plain records apart."""
    alignment: int = field(default=1, compare=False)
    """Known for a number and a record."""

    @property
    def is_scalar(self) -> bool:
        return self.kind in (Kind.NUMBER, Kind.ENUM, Kind.POINTER)

    @property
    def is_wide_integer(self) -> bool:
        """Of 32 or 64 bits."""
        return self.number.removeprefix("U") in ("INT", "LONG", "LONGLONG")

    @property
    def bytes(self) -> int | None:
        """Unknown for arrays, enumerations and a template's types."""
        return 8 if self.kind is Kind.POINTER else self.size or _NUMBER_BYTES.get(self.number.removeprefix("U"))

    @property
    def innermost(self) -> "Type":
        return self.element.innermost if self.element else self


@dataclass(eq=False, repr=False)
class Node:
    start: int
    end: int
    children: list["Node"]

    def walk(self) -> Iterator["Node"]:
        pending: list[Node] = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))

    def walk_own(self) -> Iterator["Node"]:
        """Without the insides of lambdas and local classes."""
        pending: list[Node] = [self]
        while pending:
            node = pending.pop()
            yield node
            if not isinstance(node, NestedScope):
                pending.extend(reversed(node.children))


@dataclass(eq=False, repr=False)
class Expr(Node):
    type: Type


@dataclass(eq=False, repr=False)
class Variable(Node):
    """A parameter or a local."""

    name: str
    name_offset: int
    type: Type
    value: Expr | None = None
    is_parameter: bool = False
    is_static: bool = False
    is_extern: bool = False
    is_shared: bool = False


@dataclass(frozen=True)
class Declarator:
    """One declaration or definition of a function."""

    start: int
    name_offset: int
    end: int
    namespaces: list[str]
    """Those that it stands in, which for `void a::f() {}` are not the function's."""


@dataclass(frozen=True)
class Origin:
    """Where a function is written."""

    pattern: "Function"
    """The function itself, or the template that it comes from."""
    declarators: list[Declarator]
    namespaces: list[str] | None
    """None for a member."""
    is_only_one_of_its_name: bool
    has_template_namesake: bool
    """Itself included."""
    template: list["TemplateParameter"]


@dataclass(eq=False, repr=False)
class NameReaders:
    """The offsets at which a file may read the name or position of a function."""

    visible: list[int] = field(default_factory=list)
    """Each reads that of the function in whose text it stands."""
    hidden: list[int] = field(default_factory=list)
    """Each may read that of any function that makes an object or calls an operator."""
    showing_types: list[int] = field(default_factory=list)
    """Each may read a signature, which names a template's arguments."""


@dataclass(frozen=True)
class ParseError:
    message: str
    offset: int


@dataclass(eq=False, repr=False)
class Function:
    name: str
    offset: int
    result: Type
    parameters: list[Variable] = field(default_factory=list)
    body: Node | None = None
    is_intrinsic: bool = False
    """Part of CUDA's or C's built-in library, and known by name and signature alone."""
    is_trivial: bool = False
    """The implicit constructor or assignment of a plain record."""
    is_member: bool = False
    is_constructor: bool = False
    is_const_method: bool = False
    is_virtual: bool = False
    is_lambda: bool = False
    reads_call_site: bool = False
    name_readers: NameReaders = field(default_factory=NameReaders)
    """Those of its whole file."""
    fields: list[Variable] = field(default_factory=list)
    """For the implicit constructor of an aggregate. Their initialisers are its body, which spans the class."""
    find_origin: Callable[[], Origin | None] = lambda: None
    """Slow the first time. None where the text cannot be copied."""
    error: "ParseError | None" = None

    @cached_property
    def nodes(self) -> list[Node]:
        return [node for root in (*self.parameters, self.body) if root is not None for node in root.walk()]

    @cached_property
    def reachable(self) -> "list[Function]":
        """Itself first, then all that it may call."""
        found, pending = {self: None}, [self]
        while pending:
            calls = (node for node in pending.pop().nodes if isinstance(node, Call))
            new = {each: None for call in calls for each in call.callees if each not in found}
            found |= new
            pending += new
        return list(found)

    @cached_property
    def nodes_in_reach(self) -> list[Node]:
        return [node for each in self.reachable for node in each.nodes]


@dataclass(eq=False, repr=False)
class Literal(Expr):
    """A literal, enumerator, template argument or `sizeof`. Children are not evaluated."""

    integer: int | None = None


@dataclass(eq=False, repr=False)
class Name(Expr):
    variable: Variable


@dataclass(eq=False, repr=False)
class Builtin(Expr):
    name: str


@dataclass(eq=False, repr=False)
class Global(Expr):
    name: str
    is_shared: bool
    integer: int | None = None
    """The value of a constant."""


@dataclass(eq=False, repr=False)
class Parenthesized(Expr):
    operand: Expr


@dataclass(eq=False, repr=False)
class Cast(Expr):
    operand: Expr
    to_reference: bool


@dataclass(eq=False, repr=False)
class Unary(Expr):
    operator: str
    operand: Expr


@dataclass(eq=False, repr=False)
class Binary(Expr):
    operator: str
    left: Expr
    right: Expr


@dataclass(eq=False, repr=False)
class Assign(Expr):
    """`=`, a compound assignment, or `++` and `--`, which have no value."""

    operator: str
    target: Expr
    value: Expr | None
    hint: str = ""
    """`stcs` for `__stcs(&target, value)`, and so on."""


@dataclass(eq=False, repr=False)
class Conditional(Expr):
    condition: Expr


@dataclass(eq=False, repr=False)
class Subscript(Expr):
    base: Expr
    index: Expr


@dataclass(eq=False, repr=False)
class Member(Expr):
    base: Expr | None
    """None for a member of `this`."""
    name: str
    is_arrow: bool
    is_bitfield: bool
    offset: int | None = None
    """In bytes, where the base is a plain record that declares it."""


@dataclass(eq=False, repr=False)
class Call(Expr):
    callees: list[Function]
    """One function; in a template, every overload in sight. Empty if unknown."""
    receiver: Expr | None
    arguments: list[Expr]
    is_resolved: bool


@dataclass(eq=False, repr=False)
class Barrier(Expr):
    """`__syncthreads`, its voting forms, or the `sync` of a thread block's handle."""

    vote: str
    """`count`, `and`, `or`, or empty."""
    predicate: Expr | None


@dataclass(eq=False, repr=False)
class GroupQuery(Expr):
    """A member of a group's handle that only reads built-ins, such as `thread_rank()`. The grid's are prefixed."""

    name: str


@dataclass(eq=False, repr=False)
class InitializerList(Expr):
    pass


@dataclass(eq=False, repr=False)
class NestedScope(Expr):
    """A lambda or a local class: code that runs in a function of its own."""

    is_lambda: bool


@dataclass(eq=False, repr=False)
class OtherExpr(Expr):
    pass


@dataclass(eq=False, repr=False)
class Stmt(Node):
    pass


@dataclass(eq=False, repr=False)
class Block(Stmt):
    statements: list[Stmt]


@dataclass(eq=False, repr=False)
class Declaration(Stmt):
    variables: list[Variable]
    """Empty for a type alias, an enumeration, `using` or `static_assert`."""


@dataclass(eq=False, repr=False)
class ExprStmt(Stmt):
    expression: Expr


@dataclass(eq=False, repr=False)
class If(Stmt):
    condition: Expr
    then: Stmt
    otherwise: Stmt | None
    is_constexpr: bool


@dataclass(eq=False, repr=False)
class Loop(Stmt):
    """`for` or `while`. Its span includes the pragmas before it."""

    init: Stmt | None
    condition: Expr | None
    step: Expr | None
    body: Stmt
    header_end: int


@dataclass(eq=False, repr=False)
class DoLoop(Stmt):
    body: Stmt
    condition: Expr


@dataclass(eq=False, repr=False)
class Return(Stmt):
    value: Expr | None


@dataclass(eq=False, repr=False)
class Jump(Stmt):
    keyword: str
    """`break`, `continue`, `goto` or `label`."""


@dataclass(eq=False, repr=False)
class OtherStmt(Stmt):
    keyword: str


@dataclass(eq=False, repr=False)
class TemplateParameter:
    start: int
    end: int
    """Without its default."""
    name: str
    name_offset: int
    is_type: bool
    is_pack: bool


@dataclass(frozen=True)
class Respelling:
    """How a plain kernel stands for one instantiation of a written one."""

    written: "Kernel"
    signature: str
    """The original's, demangled."""
    namesakes: frozenset[str]
    """Those that differ from it only in their lambdas' numbers, itself included."""
    label: str
    """The template's arguments, as in `<lambda at scale.cu:12>`."""
    position: Position
    """Its lambda's, if it has one."""
    last_line: int
    structs: list[str]
    packed: list[str]
    """A twin's parameters, which are laid out as the original's."""
    unpacking: list[str]
    """The statements that declare the plain kernel's parameters from those."""
    arguments: tuple[Argument, ...]
    """For each of the plain kernel's parameters."""
    layouts: tuple[tuple[int, int], ...]
    """The sizes and alignments of the original's parameters."""
    closures: tuple[tuple[Position, tuple[str, ...]], ...]
    """The extended lambdas among those, and the captures that they are taken to have."""
    has_restrict: bool


@dataclass(eq=False, repr=False)
class Kernel:
    source: Source
    name: str
    start: int
    name_offset: int
    function: Function
    body: Block
    namespaces: list[str]
    """Outermost first; an anonymous one is empty."""
    namespaces_to_open: list[str]
    """Those that a definition such as `void a::k() {}` stands outside of."""
    template: list[TemplateParameter]
    pack_parameters: set[Variable]
    symbol: str | None
    """As clang mangles it. A template has none."""
    befriended_at: int | None
    parameter_layouts: tuple[tuple[int, int], ...] = ()
    """Each one's size and alignment. Empty for a template."""
    ordinal: int = 0
    """Tells it from other kernels of the same name."""
    digest: Callable[[], str] = str
    """Of its source, and of the user's code that it refers to."""
    digest_of_arguments: Callable[[str], str] = str
    """From an instantiation's signature; empty if its template arguments name nothing of the user's."""
    respelling: Respelling | None = None
    respelt: list[Respelling] = field(default_factory=list)
    """The instantiations for which plain kernels stand."""
    not_respelt: dict[str, tuple[str, Position]] = field(default_factory=dict)
    """The others' signatures, and what is in the way."""
    has_auto_parameter: bool = False
    """Then no twin can be its template, and it needs respelling."""
    instance_count: int = 1
    """The instantiations that clang has seen, respelt or not."""
    has_own_instances: bool = True
    """Unless all that clang has seen are respelt."""

    @property
    def written(self) -> "Kernel":
        return self.respelling.written if self.respelling else self

    @cached_property
    def tokens(self) -> list[Token]:
        return self.source.tokens(self.start, self.body.end)

    @property
    def position(self) -> Position:
        return self.source.position(self.name_offset)

    @property
    def place(self) -> Position:
        """The one that messages give."""
        return self.respelling.position if self.respelling else self.position

    @property
    def last_line(self) -> int:
        return self.respelling.last_line if self.respelling else self.source.position(self.body.end).line

    @property
    def label(self) -> str:
        return self.respelling.label if self.respelling else ""

    @property
    def qualified_name(self) -> str:
        return "::".join([*(name or "(anonymous namespace)" for name in self.written.namespaces), self.name])


def unparenthesized(expression: Expr) -> Expr:
    while isinstance(expression, Parenthesized):
        expression = expression.operand
    return expression


def operands(node: Node) -> list[Expr]:
    return [child for child in node.children if isinstance(child, Expr)]
