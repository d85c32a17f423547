"""Chooses the layout of a variant that names none, by writing the likely ones and comparing their traffic.

A twin may hold several versions. The first whose test holds runs, and since that is the same one in a whole launch,
their layouts may differ.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from clangpass.analysis.exchange import lane_exchange
from clangpass.analysis.facts import Facts
from clangpass.analysis.legality import nodes_of, reachable
from clangpass.frontend import tree
from clangpass.records.variant import Variant
from clangpass.transform.form import Interleaved
from clangpass.transform.layout import Layout
from clangpass.transform.requirements import Requirements
from clangpass.transform.signature import Signature
from clangpass.transform.traffic import Traffic

Writer = Callable[[Layout], Interleaved | None]


@dataclass(frozen=True)
class Version:
    layout: Layout
    form: Interleaved | None
    """None where the copies only run in sequence."""
    for_types: str = ""
    """A constant that tells the instantiations which it is for."""

    def requirements(self, kernel: tree.Kernel) -> Requirements:
        return Requirements(kernel, self.layout, self.form.requirements if self.form else [])


def versions_of(facts: Facts, signature: Signature, variant: Variant, write: Writer) -> list[Version]:
    kernel, layout = facts.kernel, Layout.plain(variant)
    has_lambda = any(isinstance(node, tree.NestedScope) for node in kernel.body.walk())
    plain = Version(layout, None if variant.layout == "loop" or has_lambda else write(layout))
    if not plain.form or variant.layout or "thread" not in variant.strategies or not _may_move_lanes(facts):
        return [plain]
    versions = [_best(plain, write)]
    if (is_wide := signature.eight_bytes_test) and versions[0].layout.runs[0] > 2:
        for_wide = replace(layout, generic_bytes=8)
        wider = _best(Version(for_wide, write(for_wide)), write)
        versions = [replace(versions[0], for_types=f"!{is_wide}"), replace(wider, for_types=is_wide)]
    elif versions[0] is plain or not versions[0].requirements(kernel):
        return versions
    may_well_fail = any(each.requirements(kernel).may_well_fail for each in versions)
    return [*versions, plain if may_well_fail else Version(layout, None)]


def _may_move_lanes(facts: Facts) -> bool:
    """Inline assembly may read the lane."""
    nodes = (node for function in reachable(facts.kernel.function) for node in nodes_of(function))
    has_assembly = any(isinstance(node, tree.OtherStmt) and node.keyword == "asm" for node in nodes)
    return not (facts.needs_lanes_together or has_assembly or lane_exchange(facts.kernel))


def _best(plain: Version, write: Writer) -> Version:
    """Adjacent rows may let the compiler share more, so they win a tie. Adjacent columns must gain."""
    strided = plain.layout
    across, down = strided.variant.thread
    options = [plain]
    for runs in dict.fromkeys([(1, down), (across, down), (across, 1)]):
        layout = replace(strided, runs=runs)
        form = write(layout) if runs != strided.runs else None
        if form and form.longest_run < runs[0]:
            layout = replace(layout, runs=(form.longest_run, runs[1]))
            form = write(layout)
        if form:
            options.insert(len(options) if layout.runs[0] > 1 else 0, Version(layout, form))
    return min(options, key=lambda option: option.form.traffic if option.form else Traffic())
