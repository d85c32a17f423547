"""Inline PTX is safe to copy only if each statement stands alone.

A carry flag, register, scope or label that lives from one statement to the next would be shared by the copies.
"""

import re
from functools import lru_cache

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_BLOCK = re.compile(r"// begin inline asm(.*?)// end inline asm", re.DOTALL)
_WORD = re.compile(r"[{}]|[\w$%.]+(?:\s*:(?!:))?")
_DECLARATIONS = (".reg", ".local", ".shared", ".global", ".const", ".param")


def blocks_in(ptx: str) -> list[str]:
    return _BLOCK.findall(ptx)


@lru_cache(maxsize=1024)
def stands_alone(assembly: str) -> bool:
    words = [re.sub(r"\s", "", word) for word in _WORD.findall(_COMMENT.sub(" ", assembly))]
    depth, has_carry = 0, False
    for word, following in zip(words, [*words[1:], ""], strict=False):
        opcode, *modifiers = word.split(".")
        depth += (word == "{") - (word == "}")
        is_declaration = word.startswith(_DECLARATIONS) or word.endswith(":")
        if depth < 0 or (is_declaration and depth == 0) or opcode in ("ret", "brx"):
            return False
        if (opcode in ("addc", "subc", "madc") and not has_carry) or (opcode == "bra" and f"{following}:" not in words):
            return False
        has_carry |= "cc" in modifiers
    return depth == 0
