"""Finds the line of a refusal that was made in PTX, which has no lines. Where several could be meant, it gives all."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from clangpass.analysis.facts import Facts
from clangpass.analysis.legality import assembly_text
from clangpass.frontend import tree
from clangpass.frontend.cuda_calls import reads_thread_index
from clangpass.frontend.tree import Kind, Node
from clangpass.records.position import Position
from clangpass.records.refusals import Refusal, Refused
from clangpass.records.spread import Spread

_Test = Callable[[Node], bool]
_OBSERVING = re.compile(r"atomic|fence|^__ld(cv|cg|lu)$|^(load|exchange|compare_exchange\w*|fetch_\w+)$")
_WAITING = re.compile(r"^(sync|lock|acquire|(\w+_)?wait\w*)$")
_PTX_NAME = re.compile(r"(%?\w+)(\.|$)")
_UNIFORM_WITHIN = {"divergent-barrier": Spread.BLOCK, "warp-operation": Spread.WARP}


def located(refusal: Refusal, facts: Facts) -> Refusal:
    if refusal.position:
        return refusal
    if named := _own_nodes(facts, partial(_is_named, refusal, facts)):
        return refusal.at(facts.kernel.source.position(each.start) for each in named)
    found = next(filter(None, (_own_nodes(facts, each) for each in _tests(refusal, facts))), [])
    if len(found) > 1 and refusal.code in _UNIFORM_WITHIN:
        with suppress(Refused, RecursionError):  # it is too large to follow
            found = [each for each in found if _may_diverge(facts, each, _UNIFORM_WITHIN[refusal.code])] or found
    return replace(refusal, is_at_one_of=True).at(facts.kernel.source.position(each.start) for each in found)


def library_index_reads(facts: Facts) -> list[Position]:
    source = facts.kernel.source

    def reads(node: Node) -> bool:
        return isinstance(node, tree.Call) and any(reads_thread_index(source, each) for each in node.callees)

    optional = [
        each for each in facts.kernel.function.nodes_in_reach if isinstance(each, tree.If) and each.is_constexpr
    ]
    calls = (each for each in _own_nodes(facts, reads) if not any(one.start < each.start < one.end for one in optional))
    return [source.position(each.start) for each in calls]


def _is_named(refusal: Refusal, facts: Facts, node: Node) -> bool:
    """Whether the refusal's detail is a function that it calls, or an instruction or register of its assembly."""
    if isinstance(node, tree.Call):
        return any(each.name == refusal.detail.rpartition("::")[2] for each in node.callees if not each.body)
    name = _PTX_NAME.match(refusal.detail) if _is_assembly(node) else None
    return bool(name and re.search(rf"{name[1]}\b", re.sub("//.*", "", assembly_text(facts.kernel.source, node))))


def _tests(refusal: Refusal, facts: Facts) -> list[_Test]:
    """The surest first."""
    source = facts.kernel.source

    def is_pure_loop(node: Node) -> bool:
        return _is_loop(node) and not any(_is_access(each) or facts.is_barrier(each) for each in _reach(node))

    def is_toolkit_call(node: Node) -> bool:
        callees = node.callees if isinstance(node, tree.Call) else []
        return any(source.in_toolkit(each.offset) and not (each.is_intrinsic or each.is_trivial) for each in callees)

    hiding: list[_Test] = [is_toolkit_call, _is_object]
    tests: dict[str, list[_Test]] = {
        "barrier": [
            *([_is_unfollowed, _is_object] if "interleaved" in refusal.detail else []),
            facts.is_barrier,
            *hiding,
        ],
        "divergent-barrier": [facts.is_barrier, *hiding],
        "warp-operation": [facts.concerns_warp, _is_object],
        "tied-to-launch": [facts.shares_at, facts.concerns_warp, _is_assembly, _observes, _is_object],
        "shared-memory": [*hiding, facts.shares_at],
        "volatile-access": [_is_assembly, _observes, *hiding],
        "static-local": [lambda node: isinstance(node, tree.Variable) and node.is_static and not node.is_shared],
        "index-outside-body": hiding,
        "special-register": [_is_assembly, *hiding],
        "unknown-instruction": [_is_assembly, *hiding],
        "inline-assembly": [_is_long_division, is_toolkit_call, _is_assembly, _is_object],
        "unknown-callee": [lambda node: isinstance(node, tree.Call) and not node.callees],
        "may-wait": [lambda node: _is_watching_loop(node) or _is_wait(node), _observes, is_toolkit_call, _is_loop],
        "lasting-loop": [is_pure_loop],
        "assertion": [lambda node: isinstance(node, tree.Call) and any("assert" in e.name for e in node.callees)],
        "escaping-lambda": [lambda node: isinstance(node, tree.NestedScope) and node.is_lambda],
        "non-trivial-parameter": [lambda node: node in facts.kernel.function.parameters and _is_object(node)],
        "sequential-only": [_is_unfollowed, _is_object, _is_call_of_helper],
        "twin-spills": [_is_local_array],
    }
    return tests.get(refusal.code, [])


def _own_nodes(facts: Facts, test: _Test) -> list[Node]:
    """What is in a library is found at the user's call."""
    source = facts.kernel.source

    def is_behind(call: tree.Call) -> bool:
        callees = (each for each in call.callees if source.in_library(each.offset) and not each.is_intrinsic)
        return any(test(node) for each in callees for node in each.nodes_in_reach)

    own = (each for each in facts.kernel.function.reachable if not source.in_library(each.offset))
    return [
        node for each in own for node in each.nodes if test(node) or (isinstance(node, tree.Call) and is_behind(node))
    ]


def _may_diverge(facts: Facts, node: Node, limit: Spread) -> bool:
    """Only the kernel's own `if` statements, loops and returns are followed."""
    body = facts.kernel.body
    choices = (
        each
        for each in body.walk_own()
        if (isinstance(each, tree.Return) and each.start < node.start)
        or ((isinstance(each, tree.If) or _is_loop(each)) and each.start < node.start < each.end)
    )
    is_unknown = not body.start < node.start < body.end or any(
        _is_other_choice(each) and each.start <= node.start < each.end for each in body.walk()
    )
    return is_unknown or any(facts.uniformity.spread(each) > limit for each in choices)


def _is_other_choice(node: Node) -> bool:
    is_logical = isinstance(node, tree.Binary) and node.operator in ("&&", "||")
    return is_logical or isinstance(node, tree.Conditional | tree.OtherStmt | tree.NestedScope)


def _is_wait(node: Node) -> bool:
    return isinstance(node, tree.Call) and any(_WAITING.search(each.name) for each in node.callees)


def _is_long_division(node: Node) -> bool:
    """nvcc writes it in assembly."""
    return isinstance(node, tree.Binary | tree.Assign) and node.operator[0] in "/%" and "128" in node.type.number


def _reach(root: Node) -> list[Node]:
    nodes = list(root.walk())
    callees = (each for node in nodes if isinstance(node, tree.Call) for each in node.callees)
    return [*nodes, *(node for each in callees for node in each.nodes_in_reach)]


def _is_assembly(node: Node) -> bool:
    return isinstance(node, tree.OtherStmt) and node.keyword == "asm"


def _is_loop(node: Node) -> bool:
    return isinstance(node, tree.Loop | tree.DoLoop)


def _is_access(node: Node) -> bool:
    return isinstance(node, tree.Subscript) or (isinstance(node, tree.Unary) and node.operator == "*")


def _observes(node: Node) -> bool:
    is_call = isinstance(node, tree.Call) and any(_OBSERVING.search(each.name) for each in node.callees)
    return is_call or (isinstance(node, tree.Expr) and node.type.is_volatile)


def _is_watching_loop(node: Node) -> bool:
    return _is_loop(node) and any(map(_observes, _reach(node)))


def _is_object(node: Node) -> bool:
    """Its constructor and destructor run code that the tree does not show."""
    return isinstance(node, tree.Variable) and node.type.innermost.kind is Kind.OPAQUE and not node.type.group


def _is_unfollowed(node: Node) -> bool:
    is_statement = isinstance(node, tree.OtherStmt) and node.keyword not in ("null", "asm")
    return (
        is_statement or isinstance(node, tree.NestedScope) or (isinstance(node, tree.Jump) and node.keyword == "goto")
    )


def _is_call_of_helper(node: Node) -> bool:
    callees = node.callees if isinstance(node, tree.Call) else []
    return any(not each.is_intrinsic and any(map(_is_access, each.nodes_in_reach)) for each in callees)


def _is_local_array(node: Node) -> bool:
    return (
        isinstance(node, tree.Variable) and node.type.kind is Kind.ARRAY and not (node.is_shared or node.is_parameter)
    )
