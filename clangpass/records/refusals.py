"""Why a kernel is left alone."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace

from clangpass.records.position import Position
from clangpass.records.variant import STRATEGIES, Strategy

CAUSES = {
    "barrier": "it has a barrier that its copies cannot share",
    "divergent-barrier": "not all threads of a block may reach one of its barriers",
    "shared-memory": "it uses shared memory that the rewriter could not trace",
    "shared-race": "several of its threads store to one variable, and each reads its own value back",
    "warp-operation": "one of its warp operations would meet other lanes",
    "index-outside-body": "a thread or block index is read in code that cannot be cloned",
    "special-register": "it reads a clock or a hardware register",
    "volatile-access": "it has a volatile access that the rewriter could not trace",
    "may-wait": "one of its loops may wait for another thread",
    "static-local": "it has a static local variable",
    "unknown-callee": "it calls code that is not in sight",
    "unknown-instruction": "it has an instruction that is not known to be safe",
    "inline-assembly": "its inline assembly carries state or control from one statement to another",
    "launch-attribute": "an attribute ties it to its launch",
    "non-trivial-parameter": "copying one of its parameters would run code",
    "large-parameters": "its parameters leave no room for the one that a twin adds",
    "function-name": "it reads its own signature or call site",
    "lasting-pragma": "it has a pragma that would act on its twin and on the code after it",
    "escaping-lambda": "a lambda that reads a thread or block index may be called by another thread",
    "friend": "a class names it as a friend",
    "auto-parameter": "it has an auto parameter, and cannot be rewritten for the types that it is given",
    "clang-only": "clang would compile a part of it otherwise in a twin",
    "parse-error": "libclang could not parse it",
    "too-large": "it is too large or too deeply nested",
    "excluded": "its own text excludes it",
    "not-selected": "the configuration leaves it out",
    "twin-failed": "its twin did not compile",
    "twin-differs": "its twin failed the check",
    "twin-rounds": "the compiler fuses other products in its twin, which would round differently",
    "twin-unchecked": "its twin could not be checked",
    "assertion": "a failed assertion in its twin would name the wrong thread",
    "twin-unmatched": "its twin could not be paired with it in every architecture",
    "sequential-only": "its copies cannot be interleaved, and the model scores only twins that are",
    "lasting-loop": "it has a loop from which coarsening brings no gain",
    "twin-spills": "its twin needs more local memory",
    "twin-too-large": "its twin has too much code",
    "tied-to-launch": "its threads must keep their blocks and lanes",
    "lanes-may-exchange": "its threads may exchange data through memory with no barrier",
}
_PLACES_SHOWN = 3


@dataclass(frozen=True)
class Refusal:
    code: str
    detail: str = ""
    position: Position | None = None
    elsewhere: tuple[Position, ...] = ()
    is_at_one_of: bool = False
    """Whether its places are those that could be meant. Otherwise each is at fault."""
    strategy: Strategy | None = None
    """Set where the other one is known to be open."""

    @property
    def places(self) -> tuple[Position, ...]:
        return (self.position, *self.elsewhere) if self.position else ()

    def at(self, places: Iterable[Position]) -> "Refusal":
        distinct = list({(each.spelled_file, each.line): each for each in places}.values())
        return replace(self, position=next(iter(distinct), None), elsewhere=tuple(distinct[1:]))

    def __str__(self) -> str:
        """Files go without their folders, so that the text is the same wherever a tool runs."""
        lines = [f"{os.path.basename(each.file)}:{each.line}" for each in self.places]
        if len(lines) > _PLACES_SHOWN + 1:
            lines[_PLACES_SHOWN:] = [f"{len(lines) - _PLACES_SHOWN} more lines"]
        where = (" or " if self.is_at_one_of else " and ").join(lines)
        detail = ", ".join(part for part in (self.detail, where) if part)
        scope = f", which rules out {self.strategy} variants" if self.strategy else ""
        return f"{CAUSES[self.code]}{f' ({detail})' if detail else ''}{scope} [{self.code}]"


class Refused(Exception):
    def __init__(self, refusal: Refusal) -> None:
        super().__init__(str(refusal))
        self.refusal = refusal


Refusals = dict[Strategy, Refusal]


def refuse_all(refusal: Refusal) -> Refusals:
    return dict.fromkeys(STRATEGIES, refusal)
