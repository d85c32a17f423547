"""The constructs that kernels are made of, by feature. `@` stands for a number that makes a name unique.

`FLOATS` and `DOUBLES` stand for a formula in that type.
"""

from dataclasses import dataclass

from tests.fuzz import formulas
from tests.fuzz.tree import BARRIER, Access, Kind, Level, Node, value

BLOCK, WARP, THREAD = Level
ALWAYS = "always"


@dataclass(frozen=True)
class Local:
    """A way to declare a variable. Its holes take the variable's level."""

    declaration: str
    use: str = "v@"
    is_writable: bool = True
    is_private: bool = False
    """It differs between threads, whatever fills its holes."""


@dataclass(frozen=True)
class Shared:
    """A way to declare storage with a slot for each thread of the block."""

    declaration: str
    slot: str = "s@[INDEX]"
    storage: str = "s@"


def _private(*texts: str) -> list[Node]:
    return [value(text, THREAD) for text in texts]


def _values(*texts: str) -> list[Node]:
    return [value(text) for text in texts]


def _statements(*texts: str, needs: Level = THREAD) -> list[Node]:
    return [Node(text, needs=needs) for text in texts]


def _barriers(*texts: str) -> list[Node]:
    return [Node(text, needs=BLOCK, events=(BARRIER,)) for text in texts]


def _votes(level: Level, *texts: str) -> list[Node]:
    return [Node(text, Kind.VALUE, level, is_vote=True, needs=level) for text in texts]


def _lanes(*texts: str) -> list[Node]:
    return [Node(text, Kind.VALUE, THREAD, needs=WARP) for text in texts]


def _exchange(text: str, storage: str, level: Level) -> Node:
    events = ((Access.FILL, storage), BARRIER, (Access.READ_ANY, storage))
    return Node(text, Kind.VALUE, level, is_vote=True, needs=BLOCK, events=events)


def _loop(text: str, level: Level = BLOCK, targets: tuple[str, ...] = ("break", "continue")) -> Node:
    return Node(text, Kind.LOOP, level, declares=("k@",), targets=targets)


def _helper(head: str) -> Node:
    parameters = "const unsigned* in, unsigned* own, unsigned* sums, unsigned& limit, Pair& pair, unsigned& v@"
    parameters += f", const float* reals, {formulas.PARAMETERS}"
    return Node(
        f"KERNEL_helper@(in, own, sums, limit, pair, v0, reals, {formulas.ARGUMENTS});",
        Kind.FUNCTION,
        declares=("own", "v@"),
        targets=("return",),
        definition=f"{head} void KERNEL_helper@({parameters}) $b",
    )


# Values have the type unsigned, and no side effects.
VALUES = {
    ALWAYS: [
        *_values("($v + $v)", "($v ^ $v)", "($v * $v)", "($v - $v)", "in[$v % 64]", "in[$v % 64]", "in[$v % 64]"),
        *_values("($v % 3 ? $v : $v)", "mix($v, $v)", "peek(in, $v)", "min($v, $v)"),
        *_private("own[$v % 4]", "own[$v % 4]"),
        # These loads are valid only under their guards.
        *_private("(id < 64 ? in[id] : $v)"),
        *_values("(blockIdx.x ? in[blockIdx.x - 1] : $v)"),
    ],
    "alias": _private("alias[$v % 4]"),
    "helper-index": [
        *_private("thread_rank()", "grid_rank()", "far_column($v)", "where::along($v)"),
        *_values("block_rank()", "block_size()", "where::along(Pair{$v, 1})"),
    ],
    "template-index": [*_private("axis<0>()", "axis<1>()"), *_values("plus_block($v)", "plus_block<unsigned>($v)")],
    "member-index": [*_private("Locator{$v}.column()", "Locator::row()"), value("Locator{3}($v)")],
    "constructor-index": [*_private("Origin($v).at", "Preset{}.lane"), value("Preset{}.group")],
    "default-index": [*_private("shifted($v)", "shifted($v, threadIdx.y)"), value("shifted($v, 2)")],
    "lambda": [
        *_private("([&] { return threadIdx.x + $v; }())", "([] { return threadIdx.x; }())"),
        value("([=](unsigned a) { return a + blockIdx.x; }($v))"),
    ],
    "macro": _private("COLUMN", "FLAT(threadIdx, blockDim)"),
    "half": _values(
        "__half2uint_rn(__uint2half_rn($v % 512) + __half(3.0f))",
        "unsigned(__high2float(__hmul2(__floats2half2_rn(1, $v % 32), __half2half2(__half(5.0f)))))",
    ),
    "float": [
        *_values("unsigned(float($v % 4096) * 0.37f + float($v % 64))", "unsigned(double($v) / 3)"),
        *_values("__float_as_uint(gain * bias + reals[$v % 64] * gain)"),
        *_private(*["__float_as_uint(FLOATS)"] * 3, "fold(__double_as_longlong(DOUBLES))"),
        *_private("__float_as_uint(sqrtf(fabsf(FLOATS)))", "__float_as_uint(blend(gain, bias, reals[id % 64]))"),
    ],
    "vector": _values("reinterpret_cast<const uint4*>(in)[$v % 16].z", "make_uint2($v, $v).y", "__ldg(in + $v % 64)"),
    "group": [
        *_private("team.thread_rank()", "team.thread_index().x", "group_rank(team)"),
        *_private("cg::this_thread_block().thread_rank()"),
        *_values("team.size()", "team.group_index().x", "team.dim_threads().y"),
    ],
    "grid-group": _private("unsigned(cg::this_grid().thread_rank())"),
    "tile": _private("tile.thread_rank()", "tile.meta_group_rank()"),
}
CONDITIONS = [
    *_values("$v % 16 != 3", "$v % 8 == 1", "$v < limit", "$v % 2", "$v > 2 && in[$v % 64] > 99"),
    *_private("id >= 64 || in[id] > $v % 999"),
]

# Values that a group computes together. They stand at the top of a statement, where their order is certain.
COLLECTIVES = {
    "vote": [
        *_votes(BLOCK, "unsigned(__syncthreads_count($c))", "unsigned(__syncthreads_or($c) != 0)"),
        *_votes(BLOCK, "unsigned(__syncthreads_and($c) != 0)", "unsigned($u % 2 && __syncthreads_or($c))"),
    ],
    "helper-barrier": [_exchange("rotate($v, $v % 7)", "rotate", THREAD)],
    "template-barrier": [_exchange("block_sum($v)", "block_sum", BLOCK)],
    "hidden-barrier": _votes(BLOCK, "turnout()", "unsigned(Census{}.present)"),
    "warp": [
        *_votes(WARP, "__ballot_sync(~0u, $c)", "unsigned(__any_sync(~0u, $c) != 0)", "__shfl_sync(~0u, $v, $w % 32)"),
        *_votes(WARP, "unsigned(__all_sync(~0u, $c) != 0)", "__reduce_add_sync(~0u, $v)", "__reduce_max_sync(~0u, $v)"),
        *_lanes("__shfl_sync(~0u, $v, $v % 32)", "__shfl_down_sync(~0u, $v, 3)", "__shfl_up_sync(~0u, $v, 1, 8)"),
        *_lanes("(__shfl_xor_sync(~0u, $v, 5) - __shfl_xor_sync(~0u, $v, 16))", "__match_any_sync(~0u, $v % 4)"),
    ],
    "helper-warp": _votes(WARP, "warp_sum($v)"),
    "ragged-warp": _votes(WARP, "__ballot_sync(mask, $c)", "__reduce_xor_sync(mask, $v)", "__shfl_sync(mask, $v, 0)"),
    "tile": _lanes("tile.shfl($v, 2)", "tile.shfl_xor($v, 1)", "tile.ballot($c)", "unsigned(tile.any($c) != 0)"),
}

BARRIERS = {
    "barrier": _barriers("__syncthreads();"),
    "vote": _barriers("own[2] += __syncthreads_count($c);"),
    "helper-barrier": _barriers("wait_for_all();", "wait_far();", "Crew{}.wait();"),
    "template-barrier": _barriers("wait_times<1>();", "wait_times<2>();"),
    "hidden-barrier": _barriers(
        "Fence{};", "{ LateFence fence; }", "{ Census census; }", "turnout();", "[] { __syncthreads(); }();"
    ),
    "macro": _barriers("SYNC();"),
    "group": _barriers("team.sync();", "cg::sync(team);", "cg::this_thread_block().sync();"),
}

STATEMENTS = {
    ALWAYS: _statements(
        *["$p = $v;", "$p += $v;", "$p++;", "own[@ % 4] ^= $v;", "own[@ % 4] += $v;", "$p = $v;", "$p -= $v;"],
        *["bump($p);", "own[0] += 0u, take(&$p);", "if ($c) $p += $v;", "if (id < 64) $p ^= in[id];"],
    ),
    "alias": _statements("alias[$v % 4] = $v;", "alias[@ % 4] += own[$v % 4];"),
    # Each word of `sums` sees one commutative operation, and nobody reads it.
    "atomic": _statements(
        "atomicAdd(&sums[$v % 4], $v);",
        "atomicXor(sums + 4, $v);",
        "atomicMax(&sums[5], $v);",
        "$p = atomicAdd(own, $v);",
    ),
    "assert": _statements("assert(in[$v % 64] < 1000);", "assert(threadIdx.x < blockDim.x && blockIdx.x < gridDim.x);"),
    "vector": _statements("reinterpret_cast<uint2*>(own)[$v % 2] = make_uint2($v, $v);"),
    "float": _statements(
        "own[@ % 4] ^= __float_as_uint(FLOATS);",
        "own[@ % 4] += __float_as_uint(FLOATS + FLOATS);",
        "{\nfloat sum = bias;\nfor (unsigned n = $v % 5; n; --n) sum += reals[n] * FLOATS;\n"
        "own[@ % 4] += __float_as_uint(sum);\n}",
    ),
    "macro": _statements("SWAP($p, $p)"),
    "object": _statements("{ Tally tally($v); tally.add($v); $p ^= tally.total; }"),
    "warp": _statements(
        "__syncwarp();",
        "for (int step = 16; step; step /= 2) v0 += __shfl_down_sync(~0u, v0, step);",
        "const bool joins@ = $c;\nconst unsigned lanes@ = __ballot_sync(~0u, joins@);\n"
        "if (joins@) own[0] += __reduce_add_sync(lanes@, $v);",
        needs=WARP,
    ),
    "ragged-warp": _statements("__syncwarp(mask);", needs=WARP),
    "tile": _statements("tile.sync();", needs=WARP),
}

LOCALS = {
    ALWAYS: [
        *[Local("ELEMENT v@ = $v;")] * 4,
        Local("auto v@ = $v;"),
        Local("const ELEMENT v@ = $v;", is_writable=False),
        Local("ELEMENT& v@ = $p;", is_private=True),
    ],
    "pointer": [
        Local("ELEMENT* v@ = &$p;", "(*v@)", is_private=True),
        Local("auto* const v@ = own + $v % 2;", "v@[$v % 3]", is_private=True),
        Local("const ELEMENT* v@ = in + $v % 32;", "v@[$v % 32]", is_writable=False),
        Local("const auto& v@ = in[$v % 64];", is_writable=False),
        Local("const unsigned& v@ = $v + 1;", is_writable=False),
    ],
    "aggregate": [
        Local("ELEMENT v@[3] = {$v, $v};", "v@[$v % 3]"),
        Local("Pair v@{$v, $v};", "v@.second"),
        Local("Pair v@; v@.first = $v;", "v@.first"),
        Local("ELEMENT other@ = $v, v@ = other@ + 1;"),
        Local("ELEMENT v@; v@ = $v;"),
        Local("constexpr unsigned v@ = @;", is_writable=False),
    ],
    "object": [
        Local("Tally v@($v);", "v@.total"),
        Local("Receipt v@{own + 1, $v};", "v@.amount"),
    ],
    "float": [
        Local("const float v@ = gain * bias;", "__float_as_uint(v@ + reals[id % 64] * gain)", False, True),
        Local("const float v@ = reals[$v % 64] * gain;", "__float_as_uint(v@ - reals[id % 61] * bias)", False, True),
        Local("float v@ = FLOATS;", "__float_as_uint(v@ * gain + bias)", False, True),
    ],
    "binding": [Local("auto [other@, v@] = Pair{$v, $v};")],
    "vector": [
        Local("uint4 v@ = reinterpret_cast<const uint4*>(in)[$v % 16];", "v@.w"),
        Local("uint3 v@ = threadIdx;", "v@.x", is_private=True),
        Local("dim3 v@ = gridDim;", "v@.x"),
    ],
    "half": [Local("__half v@ = __uint2half_rn($v % 999);", "__half2uint_rn(v@)", is_writable=False)],
    "constructor-index": [Local("Origin v@($v);", "v@.at", is_private=True), Local("Preset v@;", "v@.group")],
    "lambda": [Local("auto v@ = [&](unsigned a) { return a * v0 + blockIdx.x; };", "v@($v)", False, True)],
}

SHARED = {
    "shared": [
        *[Shared("__shared__ ELEMENT s@[256];")] * 3,
        Shared("__shared__ unsigned s@[16][17];", "s@[(INDEX) / 16][(INDEX) % 16]"),
        Shared("__shared__ Pair s@[256];", "s@[INDEX].second"),
        Shared("__shared__ unsigned store@[300]; unsigned* s@ = store@ + 7;"),
    ],
    "dynamic-shared": [
        Shared("extern __shared__ unsigned s@[];", storage="dynamic"),
        Shared("extern __shared__ unsigned store@[]; unsigned* s@ = store@ + threads;", storage="dynamic, upper half"),
    ],
    "helper-shared": [
        Shared("unsigned* s@ = scratch<unsigned>();", storage="scratch"),
        Shared("unsigned* s@ = dynamic_slots();", storage="dynamic"),
        Shared("auto& s@ = common_slots;", storage="common"),
    ],
}

# `in[g0]` can be loaded only by the threads that pass.
GUARD = Node(
    "const unsigned g0 = (limit - 1 - id) / 64;\nif (id >= limit) return;",
    declares=("g0",),
    events=((Access.LEAVE, ""),),
)
TAILS = [
    *[Node("if (id < limit) $b", Kind.TAIL, THREAD)] * 2,
    # Unrolled, it would have a remainder loop, and lanes would wait at different barriers.
    Node(
        "#pragma unroll 1\nfor (unsigned turn = 0; turn < id % 3 + $v % 2; ++turn) $b",
        Kind.TAIL_LOOP,
        THREAD,
        targets=("continue",),
    ),
]

COMPOUNDS = {
    ALWAYS: [
        Node("if ($c) $b", Kind.BRANCH),
        Node("if ($c) $b", Kind.BRANCH),
        Node("if ($c) $b else $b", Kind.BRANCH),
        _loop("for (unsigned k@ = 0; k@ < 3; ++k@) $b"),
        _loop("for (unsigned k@ = 0; k@ < $v % 4; k@++) $b"),
    ],
    "loops": [
        _loop("{\nunsigned k@ = $v % 3;\nwhile (k@++ < 3) $b\n}"),
        _loop("{\nunsigned k@ = 0;\ndo $b while (++k@ < $v % 4);\n}"),
        _loop("{\nunsigned k@ = 0;\nwhile (k@++ < 3 && ($c)) $b\n}"),
        _loop("for (unsigned k@ = rank; k@ < threads + $v % 9 % threads; k@ += threads) $b", THREAD),
        _loop("for (unsigned k@ = min(threads, 8u) / 2; k@; k@ >>= 1) $b"),
        _loop("#pragma unroll\nfor (unsigned k@ = 0; k@ < 2; ++k@) $b"),
        _loop("{\nconst unsigned steps@[] = {2, 7};\nfor (unsigned k@ : steps@) $b\n}"),
        _loop("for (unsigned k@ = 0;; ++k@) {\nif (k@ >= $v % 4) break;\n$b\n}"),
    ],
    "branches": [
        Node("$b", Kind.BRANCH),
        Node("if constexpr (sizeof(ELEMENT) == 4) $b else $b", Kind.BRANCH),
        Node("if ($c) $b else if ($c) $b else $b", Kind.BRANCH),
        Node("if (const unsigned rest@ = $v % 3) {\nown[0] += rest@;\n$b\n}", Kind.BRANCH),
    ],
    "switch": [
        Node("switch ($v % 3) {\ncase 0: $b break;\ncase 1: own[1]++;\n}", Kind.BRANCH, targets=("break",)),
        Node("switch ($v % 4) {\ncase 1: $b\ncase 2: $b break;\ndefault: v0++;\n}", Kind.BRANCH, targets=("break",)),
    ],
    "goto": [
        Node("$b\ndone@:;", Kind.BRANCH, targets=("goto done@",)),
        _loop("{\nunsigned k@ = 0;\nagain@: $b\nif (++k@ < $v % 3) goto again@;\n}", targets=()),
    ],
    "lambda": [Node("auto step@ = [&] $b;\nstep@();", Kind.LAMBDA, targets=("return",))],
    "function": [
        _helper("__device__"),
        _helper("__device__ __forceinline__"),
        _helper("template <int = 0> __device__"),
    ],
}
