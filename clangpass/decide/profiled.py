"""What a profile says about the kernels of a build."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from clangpass.records.decision import Decision
from clangpass.records.profile import ORIGINAL, Entry, Profile
from clangpass.records.subject import KernelId
from clangpass.records.variant import Variant
from clangpass.settings.environment import MAX_FORCED
from ir_features.symbols import lasting_name


@dataclass(frozen=True)
class Guide:
    path: Path
    by_name: Mapping[str, list[Entry]]
    """Those that decide something, the greatest gains first."""

    @classmethod
    def load(cls, path: Path) -> "Guide":
        by_name = defaultdict(list)
        for entry in sorted(Profile.load(path).entries.values(), key=_rank):
            if entry.use:
                by_name[entry.subject.kernel.name].append(entry)
        return cls(path, dict(by_name))

    def twins_for(self, name: str, written_digest: str | None, signature: str) -> list[Variant]:
        """With no signature, those of every instantiation. With no digest, those of every kernel of that name."""
        entries = (each for each in self.by_name[name] if written_digest in (None, each.subject.kernel.written_digest))
        entries = (
            each for each in entries if not signature or lasting_name(each.subject.kernel.signature) == signature
        )
        return list(dict.fromkeys(each.twin for each in entries if each.twin))[:MAX_FORCED]

    def entries_for(self, kernel: KernelId) -> list[Entry]:
        """A kernel that has moved to another file keeps them."""
        own = ((each, each.subject.kernel) for each in self.by_name.get(kernel.name, ()))
        return [each for each, known in own if (known.signature, known.digest) == (kernel.signature, kernel.digest)]

    def explain(
        self,
        decision: Decision,
        kernels: list[KernelId],
        followed: Collection[Entry],
        namesakes: Collection[str | None],
    ) -> None:
        """For one kernel's instantiations. `namesakes` are the digests of all the file's kernels of that name."""
        unbuilt = [each.use or "" for kernel in kernels for each in self.entries_for(kernel) if each not in followed]
        refusal = unbuilt and f"cannot have {unbuilt[0]}, which {os.path.relpath(self.path)} names: {decision.obstacle}"
        decision.warning = refusal or self._expiry(kernels, namesakes)
        if followed:
            best = min(followed, key=_rank)
            decision.source, decision.labels = "profile", best.subject.gpu.clock
            decision.finding, decision.profiled = _finding(best), best.twin

    def _expiry(self, kernels: list[KernelId], namesakes: Collection[str | None]) -> str | None:
        is_known = any(map(self.entries_for, kernels))
        for kernel in (each for each in kernels if not self.entries_for(each)):
            for old in (each.subject.kernel for each in self.by_name[kernel.name]):
                is_predecessor = old.signature == kernel.signature or not (is_known or old.written_digest in namesakes)
                if is_predecessor and old.file == kernel.file:
                    where = os.path.relpath(self.path)
                    return f"has changed since it was tuned, so its entry in {where} has expired; run `clangpass tune`"
        return None


def _rank(entry: Entry) -> tuple[bool, bool, float]:
    return entry.subject.gpu.clock != "measured", entry.use == ORIGINAL, -(entry.speedup or 1)


def _finding(entry: Entry) -> str:
    gpu = entry.subject.gpu
    # A choice that the user edited in has no speedup of its own.
    is_judged = entry.speedup and any(trial.twins.get(entry.use or "") for trial in entry.trials)
    gain = f"{gpu.clock} {entry.speedup:.2f}x for" if is_judged else "chosen"
    what = f"{gain} {entry.use}" if entry.twin else f"{gpu.clock} no gain"
    return f"the profile has {what} at {entry.subject.shape} on {gpu.name}"
