"""How figures, code and maps are written on the page. Whatever returns markup has escaped its text."""

import base64
import functools
import re
import struct
import zlib

import numpy as np
import pygments
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexers import CudaLexer
from pygments.token import Token

from clangpass.tools.report.excerpts import MAX_LINES

_COLD, _HOT = np.array([247, 249, 252]), np.array([8, 48, 107])
_UNCOLOURED = {Token.Name, Token.Operator, Token.Punctuation, Token.Text.Whitespace}
"""Markup for these would be most of the page."""
_SPEEDUP = re.compile(r"(?<![\w.])\d+\.\d\dx\b")


def speedup(value: float, clock: str) -> Markup:
    """Spelt as the build spells it."""
    return _figure(f"{value:.2f}x", clock)


def microseconds(value: float, clock: str) -> Markup:
    return _figure(f"{value:.1f} µs", clock)


def with_speedups(sentence: str, clock: str) -> Markup:
    return Markup(_SPEEDUP.sub(lambda found: _figure(found[0], clock), str(escape(sentence))))


def _figure(text: str, clock: str) -> Markup:
    return Markup('<span class="{0}" title="{0}">{1}{2}</span>').format(
        clock, "" if clock == "measured" else "≈ ", text
    )


def percent(share: float) -> str:
    """Neither 0% nor 100% unless it is so."""
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.0%}"


def colours() -> Markup:
    return Markup("\n".join(HtmlFormatter(style="xcode").get_token_style_defs(".code")))


@functools.lru_cache(maxsize=64)  # a template's instantiations have one text
def highlighted(text: str) -> list[Markup]:
    lines = text.split("\n")
    shown = lines if len(lines) <= MAX_LINES else [*lines[:MAX_LINES], f"// {len(lines) - MAX_LINES} more lines"]
    tokens = CudaLexer(stripnl=False).get_tokens("\n".join(shown))
    coloured = ((Token.Text if kind in _UNCOLOURED else kind, word) for kind, word in tokens)
    markup = pygments.format(coloured, HtmlFormatter(nowrap=True))
    return list(map(Markup, markup.split("\n")[: len(shown)]))


def packed(markup: str) -> str:
    """report.js unpacks it."""
    return base64.b64encode(zlib.compress(markup.encode(errors="replace"), 9)).decode()


def heat_map(matrix: list[list[int]]) -> str:
    """A PNG with a pixel for each cell, as an address."""
    shares = np.array(matrix)[..., None] / max(np.max(matrix), 1)
    pixels = (_COLD + (_HOT - _COLD) * shares).astype(np.uint8)
    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    chunks = (b"IHDR" + header, b"IDAT" + rows, b"IEND")
    content = b"".join(struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks)
    return "data:image/png;base64," + base64.b64encode(b"\x89PNG\r\n\x1a\n" + content).decode()
