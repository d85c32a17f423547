"""Spells a kernel's body as modern C++ does: in a lambda, and with its arrays behind views."""

import re
from collections.abc import Sequence
from random import Random

_VIEW = """template <class E> struct View {{
  E* data;
  __device__ E& operator[]({index} at) const {{ return data[at]; }}
}};
template <class E> __device__ View<E> view_of(E* data) {{ return {{data}}; }}"""
_LAUNCHER = "template <class Body> __device__ void run(Body body) { body(); }"


def modern(random: Random, arrays: Sequence[str], body: list[str]) -> tuple[list[str], list[str]]:
    """The declarations that it needs, and the new body."""
    declarations, has_views, has_lambda = [], *random.choice([(True, False), (False, True), (True, True)])
    viewed = [name for name in arrays if has_views and any(re.search(rf"\b{name}\[", line) for line in body)]
    if viewed:
        declarations.append(_VIEW.format(index=random.choice(["int", "int", "size_t", "long long"])))
        body = [re.sub(rf"\b({'|'.join(viewed)})\[", r"\1_view[", line) for line in body]
    if has_lambda or not viewed:
        declarations.append(_LAUNCHER)
        body = [f"run([{random.choice('&&=')}]() mutable {{", *(f"  {line}" for line in body), "});"]
    return declarations, [*(f"const auto {name}_view = view_of({name});" for name in viewed), *body]
