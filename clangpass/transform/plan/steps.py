"""The steps of a plan. A pass replaces those that it understands by simpler ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from clangpass.analysis.facts import Facts
from clangpass.analysis.helper_unit import HelperUnit
from clangpass.analysis.varying.copies import Sharing
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Node, Stmt
from clangpass.transform.layout import Layout
from clangpass.transform.plan.terms import Access, Each, Local, OfCopy, Support, Syntax, Term, Values, Written
from clangpass.transform.requirements import Requirement


@dataclass(frozen=True, eq=False)
class Step:
    at: Node | None = field(default=None, kw_only=True)
    """The user's code that it stands for."""


@dataclass(frozen=True, eq=False)
class Block(Step):
    steps: list[Step]
    is_opening: bool = field(default=False, kw_only=True)
    """Whether the twin starts over in the sequential form if its steps fall off the end."""


@dataclass(frozen=True, eq=False)
class Guard(Block):
    keyword: Literal["if", "else if", "else", "if constexpr", "while"]
    tests: Each = ()
    """All must hold. An `if` with none is no more than its steps."""
    covers: Sequence[Stmt] | None = None
    """The statements in it, if other code runs them where a test fails. A pass may then add tests."""
    fused: tree.Loop | None = None
    """A loop in which all copies have taken as many turns here."""
    may_be_discarded: bool = False
    """For both sides of an `if constexpr`."""


@dataclass(frozen=True, eq=False)
class SharedLoop(Block):
    """One of the kernel's, whose header is the same in all copies."""

    loop: tree.Loop
    skips: bool = False
    """Whether some copies may `continue` while others do not."""
    is_unrolled: bool = False


@dataclass(frozen=True, eq=False)
class Held:
    """Places whose values stay in variables while some turns of a loop run."""

    loads: list[Step]
    stand_ins: Values
    stores: list[Step]


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldLoop(SharedLoop):
    """It holds places in registers if tests show that it may, and otherwise runs as written."""

    tests: list[Step]
    """They set the next two."""
    may_hold: Local
    turns_left: Local
    """It stays zero where no turns may be taken together."""
    throughout: Held | None
    by_turns: Held | None
    turns: int
    turn: Local
    is_rolled: bool
    """Whether the compiler is told not to unroll the turns that seldom run."""


@dataclass(frozen=True, eq=False)
class Repeat(Block):
    """A loop of the twin's own."""

    header: Term
    pragma: Term | None = None


@dataclass(frozen=True, eq=False)
class StandIn(Step):
    """From here to the end of the block, these pieces of the kernel are spelled otherwise."""

    values: Values


@dataclass(frozen=True, eq=False)
class Divisions(Step):
    """Those that the next statement is sure to make in every copy, and that could be made before it."""

    nodes: list[tree.Binary | tree.Assign]


@dataclass(frozen=True, eq=False)
class Remainder(Block):
    """The turns that one copy has left of a fused loop."""

    loop: tree.Loop
    copy: int


@dataclass(frozen=True, eq=False)
class Together(Step):
    """A declaration, an expression or a `return` that every copy runs, with no branch in it."""

    node: tree.Declaration | Expr | tree.Return
    from_here: Sequence[Stmt]
    """Its statement and those that follow it."""
    may_merge: bool
    kept: Local | None = None
    """Holds what its store is about to replace."""


@dataclass(frozen=True, eq=False)
class Side:
    statements: list[Stmt]
    tests: Each
    """Whether each copy takes it."""
    is_interleaved: bool


@dataclass(frozen=True, eq=False)
class Decide(Step):
    """Every copy evaluates the condition of a branch, and keeps the outcome."""

    condition: Expr
    outcome: Local
    sides: list[Side]
    may_merge: bool


@dataclass(frozen=True, eq=False)
class Alone(Step):
    """Statements that one copy runs by itself."""

    statements: list[Stmt]
    copy: int
    replaced: tuple[tuple[Node, Term], ...] = ()
    side: Side | None = None


@dataclass(frozen=True, eq=False)
class Load(Step):
    access: Access
    place: Written
    tests: Each = ()


@dataclass(frozen=True, eq=False)
class Loads(Step):
    """Loads and calls that wait for no other among them, and that no store comes between."""

    steps: list[Step]
    later: Sequence[Expr]
    """Those of the next statements that could as well be made now."""
    may_merge: bool


@dataclass(frozen=True, eq=False)
class Run(Step):
    """One wide access to neighbouring elements. As a step, it loads them."""

    variable: Local
    accesses: tuple[Access, ...]
    places: Each
    tests: Each
    """Where they fail, the elements move one by one."""
    hint: str = ""


@dataclass(frozen=True, eq=False)
class Store(Step):
    """An assignment to memory by every copy. What they all load comes before the first store."""

    statements: tuple[Written, ...]
    places: tuple[Written, ...]
    operator: str
    values: tuple[Written, ...] | None
    results: list[Step]
    """These compute the values, where that still takes loads."""
    old: Each | None
    """Variables for what the places hold."""
    loads_old: bool
    may_merge: bool
    runs: tuple[Run, ...] = ()


@dataclass(frozen=True, eq=False)
class WriteBack(Step):
    """Stores what was held in variables."""

    places: tuple[Written, ...]
    values: Mapping[Access, Term]
    released: tuple[Node, ...]
    """No variable stands for these any longer."""
    runs: tuple[Run, ...] = ()


@dataclass(frozen=True, eq=False)
class Let(Step):
    variable: Local | OfCopy
    value: Term | None
    type: Term | str = "auto"


@dataclass(frozen=True, eq=False)
class Do(Step):
    term: Term


@dataclass(frozen=True, eq=False)
class Label(Step):
    label: Local


@dataclass(frozen=True, eq=False)
class Barrier(Step):
    vote: str = ""
    ballot: Term | None = None
    tally: Local | None = None


@dataclass(frozen=True, eq=False)
class Call(Step):
    """One call of a helper's clone, which serves all copies."""

    helper: HelperUnit
    plan: "Plan"
    arguments: list[tuple[Written, ...]]
    results: Local | None
    alone: tuple[Written, ...] | None
    """The calls that the copies make if the clone declines. One that has barriers never does."""

    @property
    def values(self) -> Each:
        """What it gave each copy."""
        copies = range(self.plan.sharing.count)
        if not self.results:
            return (Syntax("void()"),) * len(copies)
        return tuple(Support("value_of", (Syntax(f"{{}}.at[{copy}]", (self.results,)),)) for copy in copies)


@dataclass(frozen=True, eq=False)
class Plan:
    """What a thread whose copies are all live does in a kernel, or in a helper."""

    facts: Facts
    sharing: Sharing
    layout: Layout
    steps: list[Step]
    results: Local
    """The parameter in which a helper leaves what each copy returns."""
    assumes_whole_warps: bool = False
    overlaps_loads: bool = False
    """Whether the copies of some statement load with no store between them."""
    served: Mapping[Access, Term] = field(default_factory=dict)
    """The loads that need no access of their own, and what stands for each."""
    held: Mapping[Expr, float] = field(default_factory=dict)
    """The places for which a variable stands, each with the share of its accesses that still go to memory."""
    divided: frozenset[Expr] = frozenset()
    """The divisions that are made once for each run of copies along x."""
    requirements: tuple[Requirement, ...] = ()
    """It is right only where the kernel's inputs meet these."""

    def with_helpers(self) -> Iterator["Plan"]:
        yield self
        for step in all_steps(self.steps):
            if isinstance(step, Call):
                yield from step.plan.with_helpers()


def all_steps(steps: list[Step]) -> Iterator[Step]:
    pending = steps[::-1]
    while pending:
        yield (step := pending.pop())
        if isinstance(step, Block | Loads):
            pending += reversed(step.steps)


def runs_in(steps: list[Step]) -> Iterator[tuple[Run, bool]]:
    """Each wide access, and whether it is a store."""
    for step in all_steps(steps):
        if isinstance(step, Run):
            yield step, False
        elif isinstance(step, Store):
            yield from ((each, False) for each in step.runs if step.loads_old)
            yield from ((each, True) for each in step.runs)
        elif isinstance(step, WriteBack):
            yield from ((each, True) for each in step.runs)
