"""After an edit, what is kept for single kernels gives exactly what a new analysis would."""

import json
import re
import sys

import pytest

from clangpass.pipeline.images import Code
from ir_features.ptx import parse_module
from tests.driver.programs import write
from tests.support import run

SOURCE = """__constant__ float weights[2] = {1.5f, 2.5f};
__device__ __noinline__ float shaped(float x) { return x * 3 + 1; }
__global__ void first(float* y, int n) { int i = INDEX; if (i < n) y[i] += 1.5f; }
__global__ void alike(float* v, int m) { int i = INDEX; if (i < m) v[i] += 2.5f; }
__global__ void weigh(float* y, int n) { int i = INDEX; if (i < n) y[i] = y[i] * weights[i & 1]; }
__global__ void calls(float* y, int n) { int i = INDEX; if (i < n) y[i] = shaped(y[i]); }
""".replace("INDEX", "blockIdx.x * blockDim.x + threadIdx.x")
# Runs `analyze`, and tells of each piece of work that the cache did not spare.
WATCHED = """import functools, sys
from clangpass import cli
from clangpass.pipeline.remembering import Memo
call = Memo.call
def watched(memo, work, *arguments):
    @functools.wraps(work)
    def told(*own):
        print(work.__name__, *(each.entry.name for each in own if hasattr(each, "entry")), file=sys.stderr)
        return work(*own)
    return call(memo, told, *arguments)
Memo.call = watched
sys.exit(cli.main())
"""
PTX = """.target sm_90
.const .f32 table[2] = {0f3F800000, 0f40000000};
.global .u64 link = table;
.global .u32 unused;
.func leaf() { .reg .b64 %rd<2>; ld.global.u64 %rd1, [link]; ret; }
.func helper() { call leaf, (); ret; }
.entry other(.param .u32 p) { trap; }
.entry k(.param .u32 n) .maxntid 64 { bra $L__BB3_1; $L__BB3_1: call helper, (); $L__BB3_2: ret; }
"""


def analyzed(folder, text, **variables):
    command = [sys.executable, "-c", WATCHED, "analyze", "--json", "a.cu", "--", "-arch=sm_90"]
    done = run(command, cwd=write(folder, {"a.cu": text}), cache_dir=folder / "cache", **variables)
    return json.loads(done.stdout), done.stderr


def test_an_edit_is_analysed_alone_and_as_it_would_be_with_no_cache(tmp_path):
    before, work = analyzed(tmp_path, SOURCE)
    assert all(each["variants"] for each in before["kernels"][:3])
    assert len(re.findall("^choose", work, re.MULTILINE)) == 3, "the first two kernels have the same tokens"
    assert {*re.findall(r"^_check _Z5(\w{5})", work, re.MULTILINE)} >= {"first", "alike", "weigh"}

    # The first kernel loses its twins, so all later functions get other numbers.
    edited = SOURCE.replace("+= 1.5f", "+= clock()").replace("2.5f}", "3.5f}")
    after, work = analyzed(tmp_path, edited)
    assert {*re.findall(r" _Z5([a-z]{5})P", work)} == {"first", "weigh"}
    assert after == analyzed(tmp_path, edited, cache_size=0)[0] != before


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("sm_90", "sm_80", True),
        ("0f40000000", "0f40400000", True),
        ("ld.global", "ld.volatile.global", True),
        (".func leaf", ".weak .func leaf", True),
        (".u32 n", ".u64 n", True),
        ("maxntid", "reqntid", True),
        ("bra $L__BB3_1", "bra $L__BB3_2", True),
        ("$L__BB3_", "$L__BB12_", False),
        ("trap", "ret", False),
        (".u32 unused", ".u64 unused", False),
    ],
)
def test_a_key_has_all_that_a_kernel_reaches_and_no_more(old, new, counts):
    before, after = (repr(Code(parse_module(text), "k")) for text in (PTX, PTX.replace(old, new)))
    assert old in PTX
    assert (before != after) == counts
