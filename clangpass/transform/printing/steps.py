"""Prints a plan's steps."""

from collections.abc import Callable
from contextlib import nullcontext
from itertools import takewhile

from clangpass.frontend.tree import Expr, Loop, Node
from clangpass.records.marks import BARRIER_MARK
from clangpass.records.position import Position
from clangpass.transform.plan import steps
from clangpass.transform.plan.steps import Plan, Run, Step
from clangpass.transform.plan.terms import IfLive, Loaded, Support, Term, Written
from clangpass.transform.printing.code import Code, Line
from clangpass.transform.printing.copier import Copier
from clangpass.transform.printing.held_loops import versions_of

MARK = f'asm volatile("// {BARRIER_MARK}");'


class StepPrinter:
    def __init__(self, plan: Plan, copier: Copier, clone: Callable[[steps.Call], str]) -> None:
        """`clone` prints a helper's, and gives its name."""
        self._plan, self._copier, self._spell, self._clone = plan, copier, copier.spell, clone
        self._source, self._code = plan.facts.kernel.source, Code()

    def lines(self) -> list[Line]:
        for declaration in self._copier.inputs():
            self._code.add(declaration)
        self._steps(self._plan.steps)
        return self._code.lines

    def _steps(self, given: list[Step]) -> None:
        outer = self._copier.stand_ins
        for step in given:
            if isinstance(step, steps.HeldLoop):
                self._steps([versions_of(step, self._pragmas_of(step.loop))])
            elif isinstance(step, steps.Block):
                header, position = self._header(step)
                with nullcontext() if header is None else self._code.block(header, position):
                    self._steps(step.steps)
            else:
                self._simple(step)
        self._copier.stand_ins = outer

    def _pragmas_of(self, loop: Loop) -> Node | None:
        found = list(takewhile(lambda each: each.kind == "directive", self._source.tokens(loop.start, loop.header_end)))
        return Node(loop.start, found[-1].end, []) if found else None

    def _header(self, block: steps.Block) -> tuple[str | None, Position | None]:
        match block:
            case steps.Guard(keyword="else"):
                return "else", None
            case steps.Guard():
                return f"{block.keyword} ({self._copier.all_of(block.tests)})" if block.tests else None, self._at(block)
            case steps.SharedLoop(loop=loop):
                *pragmas, last = self._copier.lines(Written(Node(loop.start, loop.header_end, [])))
                self._code.extend(
                    [Line("#pragma unroll")] * (block.is_unrolled and not self._pragmas_of(loop)) + pragmas
                )
                return last.text, self._source.position(loop.start)
            case steps.Repeat(pragma=pragma):
                if isinstance(pragma, Written):
                    self._code.extend(self._copier.lines(pragma))
                elif pragma:
                    self._code.add(self._spell(pragma))
                return self._spell(block.header), self._at(block)
            case steps.Remainder(loop=loop, copy=copy):
                self._code.add("#pragma unroll 1")
                parts = (self._spell(Written(each, copy)) if each else "" for each in (loop.condition, loop.step))
                return "for (; {}; {})".format(*parts), None
        return "", None

    def _simple(self, step: Step) -> None:
        spell = self._spell
        match step:
            case steps.Alone():
                for statement in step.statements:
                    self._code.extend(self._copier.lines(Written(statement, step.copy, step.replaced)))
            case steps.Load(access=access, place=place):
                value = IfLive(step.tests, place) if step.tests else place
                self._add(f"{self._auto(access.node)} {spell(Loaded(access))} = {spell(value)};", step)
            case Run():
                self._add(f"{self._auto(step.accesses[0].node)} {spell(step.variable)} = {self._load(step)};", step)
            case steps.Store():
                self._store(step)
            case steps.WriteBack():
                self._write_back(step)
            case steps.StandIn():
                self._copier.stand_in(step.values)
            case steps.Let(type=kind, value=value):
                declared = f"{kind if isinstance(kind, str) else spell(kind)} {spell(step.variable)}"
                self._add(f"{declared} = {spell(value)};" if value else f"{declared}{{}};", step)
            case steps.Do(term=Written() as written):
                *lines, last = self._copier.lines(written)
                self._code.extend([*lines, Line(f"{last.text};", last.position)])
            case steps.Do():
                self._add(f"{spell(step.term)};", step)
            case steps.Label():
                self._add(f"{spell(step.label)}:;", step)
            case steps.Barrier(ballot=ballot, tally=tally) if ballot and tally:
                self._add(f"{MARK} const int {spell(tally)} = __syncthreads_{step.vote}({spell(ballot)});", step)
            case steps.Barrier():
                self._add(f"{MARK} __syncthreads();", step)
            case steps.Call():
                self._call(step)
            case _:
                raise TypeError(f"a pass has left {type(step).__name__} in the plan")

    def _load(self, run: Run) -> str:
        if run.tests:
            given = f"{self._copier.all_of(run.tests)}, {self._listed(*run.places)}"
            return f"::clangpass::load_run_if{_template(*_hint(run))}({given})"
        return f"::clangpass::load_run{_template(str(len(run.places)), *_hint(run))}({self._spell(run.places[0])})"

    def _store(self, store: steps.Store) -> None:
        spell, wide = self._spell, dict[int, str]()
        for run in store.runs:
            blank = f"::clangpass::blank_run<{len(run.places)}>({spell(run.places[0])})"
            self._add(f"auto {spell(run.variable)} = {self._load(run) if store.loads_old else blank};", run)
            wide |= {each.copy: f"{spell(run.variable)}.at[{place}]" for place, each in enumerate(run.accesses)}
        for place in (each for each in store.places if store.loads_old and each.copy not in wide):
            assert store.old
            self._add(f"auto {spell(store.old[place.copy])} = {spell(place)};", store)
        self._steps(store.results)
        for copy, place in enumerate(store.places):
            if not (store.old or copy in wide):
                self._add(f"{spell(store.statements[copy])};", store)
                continue
            is_apart = store.old and not (store.loads_old and copy in wide)
            updated = spell(store.old[copy]) if store.old and is_apart else wide[copy]
            self._add(f"{updated} {store.operator}{f' {spell(store.values[copy])}' if store.values else ''};", store)
            if is_apart:
                self._add(f"{wide.get(copy) or spell(place)} = {updated};", store)
        for run in store.runs:
            self._store_run(run, run.variable)

    def _write_back(self, step: steps.WriteBack) -> None:
        self._copier.stand_ins = {
            node: own for node, own in self._copier.stand_ins.items() if node not in step.released
        }
        for run in step.runs:
            self._store_run(run, Support("run_of", tuple(step.values[each] for each in run.accesses)))
        merged = {each for run in step.runs for each in run.accesses}
        for place, (access, value) in zip(step.places, step.values.items(), strict=True):
            if access not in merged:
                self._code.add(f"{self._spell(place)} = {self._spell(value)};", self._source.position(place.node.start))

    def _store_run(self, run: Run, values: Term) -> None:
        if run.tests:
            given = f"{self._copier.all_of(run.tests)}, {self._listed(values, *run.places)}"
            call = f"store_run_if{_template(*_hint(run))}({given})"
        else:
            call = f"store_run{_template(*_hint(run))}({self._listed(values, run.places[0])})"
        self._add(f"::clangpass::{call};", run)

    def _call(self, call: steps.Call) -> None:
        helper, count = call.helper, self._plan.sharing.count
        template, results = self._spell(Written(helper.template_arguments)), call.results and self._spell(call.results)
        parameters = zip(helper.unit.function.parameters, call.arguments, strict=True)
        given = [one for each, own in parameters for one in own[: count if each in call.plan.sharing.per_copy else 1]]
        arguments = ", ".join(
            [self._copier.names.copies, f"&{results}" if results else "nullptr", *map(self._spell, given)]
        )
        joined = f"{helper.qualified(self._clone(call))}{template}({arguments})"
        if results:
            name = self._source.tokens(helper.call.start, helper.template_arguments.start)
            callee = " ".join(each.text for each in name) + template
            first = f"{callee}({self._listed(*(each[0] for each in call.arguments))})"
            self._add(f"::clangpass::Results<decltype({first}), {count}> {results};", call)
        if call.alone is None:
            self._add(f"{joined};", call)
            return
        with self._code.block(f"if (!{joined})", self._at(call)):
            for each in call.alone:
                self._add(
                    f"{results}.set({each.copy}, {self._spell(each)});" if results else f"{self._spell(each)};", call
                )

    def _auto(self, node: Expr) -> str:
        """Overload resolution must see what it saw before."""
        return "const auto" if self._plan.facts.effects.types.of(node).is_const else "auto"

    def _listed(self, *given: Term) -> str:
        return ", ".join(map(self._spell, given))

    def _add(self, text: str, step: Step) -> None:
        self._code.add(text, self._at(step))

    def _at(self, step: Step) -> Position | None:
        return self._source.position(step.at.start) if step.at else None


def _hint(run: Run) -> list[str]:
    return [f"::clangpass::{run.hint.capitalize()}"] if run.hint else []


def _template(*arguments: str) -> str:
    return f"<{', '.join(arguments)}>" if arguments else ""
