"""Other spellings of a kernel that do the same work, so that a network learns the work and not the spelling."""

from random import Random

from predictor import vocabulary

_NAMES = frozenset(vocabulary.VARIABLES)
_REAL_TYPES = ("float", "double")
_MAKE_TEMPLATE = 0.15
_NAME_TILE_SIZE = 0.25
_DROP_CONST = 0.3
_ADD_PARAMETER = 0.15
_SHUFFLE_PARAMETERS = 0.5


def respell(tokens: list[str], random: Random) -> list[str]:
    """Hides types and sizes, drops `const`, adds or reorders parameters; then renames as the tokenizer would have."""
    if random.random() < _MAKE_TEMPLATE:
        tokens = _as_template(tokens)
    if "__shared__" in tokens and random.random() < _NAME_TILE_SIZE:
        tokens = _with_named_size(tokens)
    if random.random() < _DROP_CONST:
        tokens = [token for token in tokens if token != "const"]
    if not (bounds := _parameter_list(tokens)):
        return _renamed(tokens)
    start, end = bounds
    parameters = [each.split() for each in " ".join(tokens[start:end]).split(",")]
    if random.random() < _ADD_PARAMETER:
        parameters.append(["int", vocabulary.VARIABLES[-1]])
    if random.random() < _SHUFFLE_PARAMETERS:
        random.shuffle(parameters)
    listed = [token for parameter in parameters for token in (*parameter, ",")][:-1]
    return _renamed([*tokens[:start], *listed, *tokens[end:]])


def _as_template(tokens: list[str]) -> list[str]:
    """With the type hidden, a network has to learn its size from the IR features."""
    real, name = max(_REAL_TYPES, key=tokens.count), vocabulary.VARIABLES[-2]
    if real not in tokens or "template" in tokens or name in tokens:
        return tokens
    return ["template", "<", "typename", name, ">", *(name if token == real else token for token in tokens)]


def _with_named_size(tokens: list[str]) -> list[str]:
    """The first shared array's size becomes a name, as a `constexpr` or a template parameter leaves it."""
    declaration = tokens[tokens.index("__shared__") :]
    sizes = [token for token in declaration[: declaration.index(";")] if token.isdecimal()]
    return [vocabulary.VARIABLES[-3] if token in sizes[:1] else token for token in tokens]


def _parameter_list(tokens: list[str]) -> tuple[int, int] | None:
    """Where the parameters lie, if there are any and no bracket among them could hide a comma."""
    if vocabulary.FUNCTIONS[0] not in tokens or ")" not in tokens[tokens.index(vocabulary.FUNCTIONS[0]) :]:
        return None
    start = tokens.index(vocabulary.FUNCTIONS[0]) + 2
    end = tokens.index(")", start)
    return (start, end) if end > start and not {"(", "<"} & set(tokens[start:end]) else None


def _renamed(tokens: list[str]) -> list[str]:
    names: dict[str, str] = {}
    for token in tokens:
        if token in _NAMES and token not in names:
            names[token] = vocabulary.VARIABLES[len(names)]
    return [names.get(token, token) for token in tokens]
