"""The tokenizer that training and compiling share.

    static __attribute__((global)) void scale(float* v) { v[threadIdx.x] *= expf(2.5f); }
    __global__ void A ( float * a ) { a [ threadIdx .x ] *= <expf> ( <1.0f> ) ; }

It takes one kernel definition, preprocessed or plain, and accepts any text.
"""

import re

from predictor import vocabulary

SEQUENCE_LENGTH = 1024

_LEXEME = re.compile(
    r"""
      (?P<comment>//[^\n]*|/\*.*?\*/)
    | (?P<directive>\#[^\n]*|_Pragma\s*\(\s*"[^"]*"\s*\))
    | "(?:\\.|[^"\\\n])*"
    | '(?:\\.|[^'\\\n])+'
    | \.?[0-9](?:[eEpP][+-]|'(?=\w)|[\w.])*
    | \w+
    | <<= | >>= | \.\.\. | :: | -> | \+\+ | -- | && | \|\| | << | >> | [-+*/%&|^<>=!]= | \S
    """,
    re.VERBOSE | re.DOTALL,
)
_UNROLL = re.compile(r'(?:#\s*pragma\s+|_Pragma\s*\(\s*"\s*)unroll\b([^"]*)')
_INTEGER = re.compile(r"(0x[0-9a-f]{1,32}|0b[01]{1,64}|[0-9]{1,32})[ulz]*")
_KEPT_ATTRIBUTES = frozenset({"global", "device", "shared", "constant", "launch_bounds"})
_FIXED = frozenset(vocabulary.KEYWORDS + vocabulary.PUNCTUATION + vocabulary.BUILT_INS)
_TYPES = frozenset(vocabulary.TYPE_KEYWORDS) | frozenset(vocabulary.LIBRARY_TYPES.values())


def encode_tokens(tokens: list[str]) -> list[int]:
    """SEQUENCE_LENGTH token numbers: padded in front, cut at the end."""
    numbers = [vocabulary.TOKEN_IDS[token] for token in tokens[:SEQUENCE_LENGTH]]
    return [vocabulary.TOKEN_IDS[vocabulary.PAD]] * (SEQUENCE_LENGTH - len(numbers)) + numbers


def tokenize(source: str) -> list[str]:
    """Tokens of the vocabulary, with the program's own names replaced in order of appearance."""
    lexemes = _normalize(_resolve_attributes(_split(source)))
    names = _Names()
    tokens: list[str] = []
    for lexeme, following in zip(lexemes, [*lexemes[1:], ""], strict=False):
        previous = tokens[-1] if tokens else ""
        if lexeme in _FIXED:
            tokens.append(lexeme)
        elif previous == "." and f".{lexeme}" in vocabulary.COMPONENTS:
            tokens[-1] = f".{lexeme}"
        elif lexeme.isidentifier():
            tokens.append(names.token(lexeme, tokens, is_called=following == "("))
        else:
            tokens.append(_literal(lexeme))
    return tokens


class _Names:
    """Tells the library's names from the program's, which may well be `half` or `max`."""

    def __init__(self) -> None:
        self._variables: dict[str, str] = {}
        self._functions: dict[str, str] = {}

    def token(self, name: str, before: list[str], is_called: bool) -> str:
        if name in self._variables:
            return self._variables[name]
        if not _expects_declared_name(before):
            if name in vocabulary.LIBRARY_TYPES:
                return vocabulary.LIBRARY_TYPES[name]
            if is_called and name in vocabulary.LIBRARY_FUNCTIONS:
                return vocabulary.LIBRARY_FUNCTIONS[name]
        known, supply = (
            (self._functions, vocabulary.FUNCTIONS) if is_called else (self._variables, vocabulary.VARIABLES)
        )
        return known.setdefault(name, supply[min(len(known), len(supply) - 1)])


def _expects_declared_name(before: list[str]) -> bool:
    if before and before[-1] in vocabulary.VARIABLES:
        return True
    for token in reversed(before):
        if token not in ("*", "&", "const", "__restrict__"):
            return token in _TYPES
    return False


def _split(source: str) -> list[str]:
    lexemes = []
    for match in _LEXEME.finditer(source.replace("\\\n", "")):
        if match["directive"]:
            if unroll := _UNROLL.match(match["directive"]):
                lexemes += ["#unroll", *_split(unroll[1])]
        elif not match["comment"]:
            lexemes.append(match[0])
    return lexemes


def _resolve_attributes(lexemes: list[str]) -> list[str]:
    """Undoes the preprocessor's `__global__` to `__attribute__((global))`, and drops attributes that do no work."""
    resolved = []
    position = 0
    while position < len(lexemes):
        lexeme = lexemes[position]
        position += 1
        if lexeme in ("__attribute__", "__align__"):
            end = _after_parentheses(lexemes, position)
            attribute = lexemes[position + 2 : end - 2]
            if attribute and attribute[0].strip("_") in _KEPT_ATTRIBUTES:
                resolved += [f"__{attribute[0].strip('_')}__", *attribute[1:]]
            position = end
        elif lexeme != "__grid_constant__":
            resolved.append(lexeme)
    return resolved


def _after_parentheses(lexemes: list[str], start: int) -> int:
    depth = 0
    for position in range(start, len(lexemes)):
        depth += (lexemes[position] == "(") - (lexemes[position] == ")")
        if depth <= 0:
            return position + 1
    return len(lexemes)


def _normalize(lexemes: list[str]) -> list[str]:
    """Drops linkage and the qualifiers of names, and settles on one spelling of each keyword."""
    normal = []
    for previous, lexeme, following in zip(["", *lexemes], lexemes, [*lexemes[1:], ""], strict=False):
        is_linkage = previous == "extern" and lexeme.startswith('"')
        is_qualifier = following == "::" and lexeme.isidentifier() and lexeme not in _FIXED
        spelling = vocabulary.RESPELLINGS.get(lexeme, lexeme)
        if spelling not in ("", "::") and not is_linkage and not is_qualifier:
            normal.append(spelling)
    return normal


def _literal(lexeme: str) -> str:
    if lexeme[0] in "\"'":
        return vocabulary.STRING
    if lexeme[0] not in ".0123456789":
        return vocabulary.UNKNOWN
    text = lexeme.lower().replace("'", "")
    if integer := _INTEGER.fullmatch(text):
        value = int(integer[1], {"0x": 16, "0b": 2}.get(text[:2], 10))
        return next((str(step) for step in vocabulary.INTEGER_STEPS if value <= step), vocabulary.LARGE_INTEGER)
    return vocabulary.FLOAT_LITERAL if text.endswith("f") else vocabulary.DOUBLE_LITERAL
