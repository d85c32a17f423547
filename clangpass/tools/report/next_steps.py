"""What to type next for a kernel that has no twin."""

import os
import re
import shlex
from dataclasses import dataclass

from clangpass.records.decision import Decision
from clangpass.records.variant import Variant
from clangpass.tools.compiles import Compile, settings_only
from clangpass.tools.report.data import NextStep
from clangpass.tools.report.excerpts import lines_of

_TUNED = ("no-gain", "unsure", "sequential-only", "lasting-loop", "twin-spills", "twin-too-large")
_PINNED = {
    **dict.fromkeys(_TUNED, "Or have a twin at every launch, and time it yourself."),
    "lanes-may-exchange": "If no thread reads what another one writes, pin a twin.",
    "twin-unchecked": "If the results agree, pin the twin.",
    "tied-to-launch": "Pin a twin that keeps its launch.",
    "no-factor": "Pin a twin that merges threads.",
}
_VERIFIED = ("twin-unchecked", "twin-differs")
_MAIN = re.compile(r"\bint\s+main\s*\(")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_OWN_PROGRAM = "tuned-app"


@dataclass(frozen=True)
class Commands:
    job: Compile
    sources: tuple[str, ...]
    """All that the report is about."""
    program: tuple[str, ...]
    """What `--run` was given."""

    def steps(self, code: str, decision: Decision) -> list[NextStep]:
        steps = []
        if code in _TUNED and decision.source != "profile":
            steps.append(self._tune())
        if code in _VERIFIED:
            steps.append(NextStep("Compare the twin's results with the original's:", self._tool("verify")))
        if code in _PINNED:
            purpose = _PINNED[code] if steps else _PINNED[code].replace("Or have", "Have")
            line = f'static_assert(true, "clangpass: {_worth_pinning(decision)}");'
            steps.append(NextStep(f"{purpose} Put this line in the kernel's body:", line))
        if code == "assertion":
            steps.append(NextStep("See what that flag would give:", self._tool("analyze", "-DNDEBUG")))
        return steps or [NextStep("Then see what the build decides:", self._tool("analyze"))]

    def _tool(self, name: str, *flags: str) -> str:
        words = [*settings_only(self.job.flags), *flags]
        command = shlex.join(["clangpass", name, self.job.source, *(["--", *words] if words else [])])
        return command if self.job.folder == "." else f"cd {shlex.quote(self.job.folder)} && {command}"

    def _tune(self) -> NextStep:
        """The report is not told how the program is built, so it goes by the files that it finds."""
        purpose, program = "Time its twins on your GPU", list(self.program or ["./your-program"])
        if os.path.exists(os.path.join(self.job.folder, "CMakeCache.txt")):
            build = ["cmake", "--build", self.job.folder]
        elif self.job.folder != "." or any(map(os.path.exists, _MAKEFILES)):
            build = ["make", *(["-C", self.job.folder] if self.job.folder != "." else []), "NVCC=clangpass-nvcc"]
        else:
            is_whole = any(map(_MAIN.search, lines_of(os.path.abspath(self.job.source))))
            sources = [self.job.source] if is_whole and not self._has_one_main() else self.sources
            build = ["clangpass-nvcc", *settings_only(self.job.flags), *sources, "-o", _OWN_PROGRAM]
            program[0] = f"./{_OWN_PROGRAM}"
        command = shlex.join(["clangpass", "tune", "--build", shlex.join(build), "--", *program])
        return NextStep(f"{purpose}. Put in your own build command and program if they differ:", command)

    def _has_one_main(self) -> bool:
        return sum(any(map(_MAIN.search, lines_of(os.path.abspath(each)))) for each in self.sources) == 1


def _worth_pinning(decision: Decision) -> str:
    """The twin that was wanted, or else the model's best."""
    wanted = [each for each in map(str, decision.dropped) if decision.dropped[Variant.parse(each)].code in _PINNED]
    scored = sorted(decision.scores, key=decision.scores.__getitem__, reverse=True)
    for name in filter(None, [decision.hope, *wanted, *scored, "block:4", "thread:4"]):
        variant = Variant.parse(name)
        if set(variant.needed) <= set(decision.legal) and (name == decision.hope or not variant.remaps):
            return name
    return "block:4"
