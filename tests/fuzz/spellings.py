"""Spells a kernel's body as modern C++ does: in a lambda that a helper calls, and with its arrays behind views."""

import random
import re

THEME = "modern"
DECLARATIONS = """template <class E> struct Behind {
  E* data;
  template <class I> __device__ E& operator[](I at) const { return data[at]; }
};
template <class E> __device__ Behind<E> behind(E* data) { return {data}; }
template <class Body> __device__ void run_body(Body&& body) { body(); }"""


def modern(seed: int, parameters: str, body: str) -> str:
    chance = random.Random(f"{seed}/{THEME}")
    for name in re.findall(r"\*\s*(?:__restrict__ )?(\w+)", parameters):
        if chance.random() < 0.7:
            body = re.sub(rf"(?<![\w.>]){name}\[", f"behind({name})[", body)
    return f"{{\nrun_body([{chance.choice('&&=')}]() mutable {body});\n}}" if chance.random() < 0.7 else body
