"""A kernel's origin, licence and family, where the user names none."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path

UNKNOWN = "unknown"
_HEAD_BYTES = 8192
_SPDX = re.compile(r"SPDX-License-Identifier:[ \t]*([\w(][\w.+:() -]*?)[ \t]*(?:\*/|-->|\r|$)", re.MULTILINE | re.ASCII)
_LICENCE_FILE = re.compile(r"(licen[cs]e|copying|unlicense)([-_]\w+)?(\.(txt|md|rst|lesser))?", re.IGNORECASE)
# Over a text's words. The earliest match wins, since licences mention one another.
_NOTICES = {
    "AGPL-3.0": "gnu affero general public license",
    "LGPL-3.0": r"gnu lesser general public license( \w+){0,10} version 3",
    "LGPL-2.1": r"gnu lesser general public license( \w+){0,10} version 2 1",
    "GPL-3.0": r"gnu general public license( \w+){0,10} version 3",
    "GPL-2.0": r"gnu general public license( \w+){0,10} version 2",
    "Apache-2.0": "apache license version 2 0",
    "MPL-2.0": "mozilla public license (version|v) 2 0",
    "BSL-1.0": "boost software license version 1 0",
    "MIT": "permission is hereby granted free of charge to any person obtaining a copy of this software",
    "BSD-4-Clause": "redistribution and use in source and binary forms .* all advertising materials",
    "BSD-3-Clause": "redistribution and use in source and binary forms .* to endorse or promote",
    "BSD-2-Clause": "redistribution and use in source and binary forms .* in binary form must reproduce",
    "Unlicense": "free and unencumbered software released into the public domain",
}
# Over a name's words. The first family that matches wins.
FAMILIES = {
    "sparse": "spmv|spmm|csr|sparse",
    "gemv": "[sdczh]?gemv|mat(rix)? ?vec(tor)?",
    "gemm": "[sdczh]?gemm|mat(rix)? ?(mul|mult|multiply|multiplication|product)",
    "transpose": "transpose",
    "fft": "i?fft|dft|i?dct",
    "convolution": "conv|convolution|convolve|fir|filter|blur|sobel",
    "stencil": "stencil|jacobi|laplace|laplacian|diffusion|heat",
    "pooling": "(max|avg)?pool(ing)?",
    "normalisation": "soft ?max|normali[sz](e|ation)|(batch|layer) ?norm",
    "histogram": "hist|histo|histogram",
    "scan": "scan|prefix|cumsum",
    "sort": "sort|bitonic|radix",
    "reduction": "reduce|reduction|dot|argmax|argmin|mean|variance",
    "graph": "bfs|sssp|graph|pagerank|dijkstra",
    "n-body": "n ?body|particles?|forces?",
    "gather-scatter": "gather|scatter|permute",
    "copy": "copy|memcpy",
    "fill": "fill|memset|init|initiali[sz]e|zeros?|clear|reset",
    "elementwise": "[sd]?axpy|add|sub|subtract|mul|multiply|div|divide|scale?|relu|sigmoid|tanh|element ?wise",
}


@dataclass(frozen=True)
class Labels:
    """What the user said. None leaves it to us."""

    origin: str | None = None
    licence: str | None = None
    family: str | None = None
    has_family_folders: bool = False

    def licence_of(self, path: str) -> str:
        return self.licence or _in_text(_head(Path(path))) or _above(Path(path).parent)

    def family_of(self, name: str, path: str) -> str | None:
        return self.family or (Path(path).parent.name if self.has_family_folders else family_by_name(name))


def default_origin(named: Path, source: str) -> str:
    """The name of the source's repository, or else that of the folder that the user named."""
    folder = Path(os.path.abspath(named if named.is_dir() else named.parent))
    return next((each for each in Path(source).parents if _is_repository(each)), folder).name or UNKNOWN


def family_by_name(name: str) -> str | None:
    """Its author's own word for what it does, of which no feature knows."""
    bare = name.partition("<")[0].rpartition("::")[2]
    words = " ".join(re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", bare)).lower()
    return next((family for family, pattern in FAMILIES.items() if re.search(rf"\b({pattern})\b", words)), None)


@functools.cache
def _is_repository(folder: Path) -> bool:
    return os.path.exists(folder / ".git")


@functools.cache
def _above(folder: Path) -> str:
    """The nearest licence files, up to the top of the repository."""
    try:
        files = sorted(each for each in folder.iterdir() if _LICENCE_FILE.fullmatch(each.name) and each.is_file())
    except OSError:
        files = []
    if files:
        return " AND ".join(dict.fromkeys(_in_text(_head(each)) or f"see {each}" for each in files))
    return UNKNOWN if _is_repository(folder) or folder.parent == folder else _above(folder.parent)


def _head(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES).decode("latin-1")
    except OSError:
        return ""


def _in_text(text: str) -> str | None:
    if identifier := _SPDX.search(text):
        return identifier[1]
    words = " ".join(re.findall("[a-z0-9]+", text.lower()))
    found = {name: match.start() for name, notice in _NOTICES.items() if (match := re.search(notice, words))}
    return min(found, key=found.__getitem__, default=None)
