"""Shows what the cache holds and has saved, and empties it."""

import json
import os
import shutil
from typing import Any

from clangpass.support.cache import statistics
from clangpass.support.cache.store import ANALYSES, HEADERS, size_limit
from clangpass.support.errors import UsageError
from ir_features.cache_root import cache_root

_OTHER_FOLDERS = ("emulator", "campaign", "wheels")


def show_cache(action: str, *, as_json: bool) -> int:
    try:
        if action == "clear":
            _clear()
        if action != "stats":
            statistics.reset()
    except OSError as error:
        raise UsageError(f"cannot remove {error.filename}: {error.strerror}") from None
    state = _state()
    print(json.dumps(state, indent=2) if as_json else _described(state))
    return 0


def _clear() -> None:
    """Only our own folders: CLANGPASS_CACHE_DIR may name one that holds other things too."""
    for name in (ANALYSES.name, HEADERS.name, *_OTHER_FOLDERS):
        folder = cache_root() / name
        shutil.rmtree(folder, ignore_errors=True)  # a running build may add and remove files meanwhile
        if folder.is_dir() and not os.access(folder, os.W_OK):
            raise UsageError(f"cannot empty {folder}: it is not writable")


def _state() -> dict[str, Any]:
    sizes, counts = [*ANALYSES.sizes(), *HEADERS.sizes()], statistics.read()
    others = (file for name in _OTHER_FOLDERS for file in (cache_root() / name).rglob("*") if not file.is_symlink())
    return {
        "folder": str(cache_root()),
        "entries": len(sizes),
        "bytes": sum(sizes),
        "max_bytes": size_limit(),
        "other_bytes": sum(file.stat().st_size for file in others if file.is_file()),
        "hits": counts["sources"]["hit"],
        "misses": counts["sources"]["miss"],
        "without_kernels": counts["sources"]["no kernels"],
        "kernels": {name: counts["kernels"][name] for name in ("seen", "legal", "coarsened")},
        "left_alone": dict(counts["left_alone"].most_common()),
        "fallbacks": dict(counts["fallbacks"].most_common()),
    }


def _described(state: dict[str, Any]) -> str:
    size = f"{state['bytes'] / 1e6:.1f} of {state['max_bytes'] / 1e6:g} MB, in {state['entries']} entries"
    lines = [
        f"Folder    {state['folder']}",
        f"Size      {size if state['max_bytes'] else 'CLANGPASS_CACHE_SIZE turns the cache off'}",
        *(
            [f"Besides   {state['other_bytes'] / 1e6:.1f} MB for the emulator and campaigns"]
            * bool(state["other_bytes"])
        ),
        f"Sources   {state['hits']} hits, {state['misses']} misses, {state['without_kernels']} with no kernels",
        f"Kernels   {', '.join(f'{number} {name}' for name, number in state['kernels'].items())}",
    ]
    for title, key in (
        ("Kernels left alone", "left_alone"),
        ("Compiles that fell back to the plain compiler", "fallbacks"),
    ):
        if state[key]:
            lines += ["", f"{title}:", *(f"{number:8}  {reason}" for reason, number in state[key].items())]
    return "\n".join(lines)
