"""The page. Jinja escapes all text; only the highlighter's output, which escapes too, is markup."""

import base64
import struct
import zlib
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pygments
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from pygments.formatters import HtmlFormatter
from pygments.lexers import CudaLexer
from pygments.token import Token

from clangpass.tools.report.data import KernelReport, Report
from clangpass.tools.report.static import MAX_LINES

_FOLDER = Path(__file__).with_name("page")
_COLD, _HOT = np.array([247, 249, 252]), np.array([8, 48, 107])
_UNCOLOURED = {Token.Name, Token.Operator, Token.Punctuation, Token.Text.Whitespace}
"""Markup for these would be most of the page."""


def render(report: Report) -> str:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(highlighted=_highlighted, heat_map=_heat_map, percent=_percent, number="{:,}".format)
    total = sum(map(instructions_of, report.kernels))
    from_run = any(each.dynamic and each.dynamic.origin == "run" for each in report.kernels)
    kernels = [
        asdict(each)
        | {"share": instructions_of(each) / total if from_run else None, "share_elsewhere": _elsewhere(each)}
        for each in report.kernels
    ]
    colours = Markup("\n".join(HtmlFormatter(style="xcode").get_token_style_defs(".code")))
    template = environment.get_template("report.html")
    return template.render(kernels=kernels, problems=report.problems, from_run=from_run, colours=colours)


def instructions_of(kernel: KernelReport) -> int:
    return kernel.dynamic.counts["original"]["instructions"] if kernel.dynamic else 0


def _elsewhere(kernel: KernelReport) -> float:
    shares = kernel.dynamic.line_shares if kernel.dynamic else {}
    return 1 - sum(shares.get(line, 0) for line in kernel.lines)


def _highlighted(text: str) -> list[Markup]:
    lines = text.split("\n")
    shown = lines if len(lines) <= MAX_LINES else [*lines[:MAX_LINES], f"// {len(lines) - MAX_LINES} more lines"]
    tokens = CudaLexer(stripnl=False).get_tokens("\n".join(shown))
    coloured = ((Token.Text if kind in _UNCOLOURED else kind, word) for kind, word in tokens)
    markup = pygments.format(coloured, HtmlFormatter(nowrap=True))
    return list(map(Markup, markup.split("\n")[: len(shown)]))


def _percent(share: float) -> str:
    """Neither 0% nor 100% unless it is so."""
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share:.0%}"


def _heat_map(matrix: list[list[int]]) -> str:
    """A PNG with a pixel for each cell, as an address."""
    shares = np.array(matrix)[..., None] / max(np.max(matrix), 1)
    pixels = (_COLD + (_HOT - _COLD) * shares).astype(np.uint8)
    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    chunks = (b"IHDR" + header, b"IDAT" + rows, b"IEND")
    content = b"".join(struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks)
    return "data:image/png;base64," + base64.b64encode(b"\x89PNG\r\n\x1a\n" + content).decode()
