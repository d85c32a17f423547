"""Merges files of times, and other profiles, into a profile."""

from pathlib import Path

from clangpass.records.profile import Profile
from clangpass.settings.environment import TIMES_FOLDER
from clangpass.support.errors import UsageError
from clangpass.tools.tune.merging import add_profile, add_times, updating
from clangpass.tools.tune.progress import table, unsettled
from clangpass.tools.tune.session import entries_of, own_folder, say, wrote
from clangpass.tools.tune.times import SUFFIX, read_times

MAX_IMPORT_BYTES = 256 * 2**20


def import_times(paths: list[Path], into: Path) -> int:
    usual = [each for each in (Path(TIMES_FOLDER), own_folder(into)) if each.is_dir()]
    files = [file for path in paths or usual or [Path(TIMES_FOLDER)] for file in _files_in(path)]
    if sum(file.stat().st_size for file in files) > MAX_IMPORT_BYTES:
        raise UsageError(f"these files are past the limit of {MAX_IMPORT_BYTES // 2**20} MiB; import them in parts")
    files.sort(key=lambda file: file.stat().st_mtime)
    others = {file: Profile.load(file) for file in files if file.suffix.lower() != SUFFIX}
    found = [series for file in files if file not in others for series in read_times(file)]
    if not any(each.samples for each in found) and not any(each.entries for each in others.values()):
        raise UsageError(f"these files hold no times{'; no twin fitted any launch' * bool(found)}")
    with updating(into) as profile:
        add_times(profile, found)
        for file, other in others.items():
            if left_out := add_profile(profile, other):
                say(f"warning: left out {', '.join(left_out)} of {file}, some of whose processes are counted already")
    entries = list(profile.entries.values()) if others else entries_of(profile, found)
    print(*table(entries), f"{wrote(into)} Rebuild the program.", sep="\n")
    if count := len(unsettled(entries)):
        print(f"{count} of {len(entries)} comparisons need more launches: run the program again, and import again.")
    return 0


def _files_in(path: Path) -> list[Path]:
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder; has the program that `clangpass tune build` made run yet?")
    files = sorted(each for each in path.rglob(f"[!.]*{SUFFIX}") if each.is_file()) if path.is_dir() else [path]
    if not files:
        raise UsageError(f"{path} has no {SUFFIX} files; a program writes one once it launches a kernel that has twins")
    return files
