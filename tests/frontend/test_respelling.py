"""Kernels in modern C++ get the twins that plain ones do: the programs of cases/modern. These are counts, not times."""

import functools
import json
import re

import pytest

from clangpass.pipeline.closures import agrees, closures_in
from clangpass.records.position import Position
from ir_features.emulator.twins import variant_in
from ir_features.ptx import parse_module
from tests.support import CASES, CLANGPASS, FLAGS, WRAPPER, build, emulate, run

MODERN = CASES / "modern"
OPTIONS = ["-w", "--extended-lambda"]
VARIANTS = ["thread:4", "block:2"]
pytestmark = pytest.mark.xdist_group("respelling")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    @functools.cache
    def built(name):
        return build(tmp_path_factory.mktemp(name), [MODERN / f"{name}.cu"], *OPTIONS, force=";".join(VARIANTS))

    return built


@pytest.mark.parametrize("name", ["callables", "views", "cooperating", "hints", "meanings"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_launch_runs_a_twin_that_leaves_what_the_original_does(program, name, variant):
    original, twin = emulate(program(name), disable=1), emulate(program(name), pick=VARIANTS.index(variant))
    assert twin.stdout == original.stdout
    assert len(set(original.stdout.split())) > len(original.launches) / 2 > 2
    assert [each["kernel"] for each in twin.launches if variant_in(each["kernel"]) != variant] == []


@pytest.mark.parametrize("name", ["callables", "views", "hints"])
def test_addresses_are_seen_through_every_spelling(program, name):
    pairs = zip(emulate(program(name), disable=1).launches, emulate(program(name), pick=0).launches, strict=True)
    assert [one["kernel"] for one, twin in pairs if twin["global_loads"] > 0.55 * one["global_loads"]] == []


def test_merged_accesses_keep_their_hints(tmp_path):
    run([WRAPPER, *FLAGS, "--keep", "-c", MODERN / "hints.cu"], cwd=tmp_path, force="thread:4")
    entries = parse_module((tmp_path / "hints.ptx").read_text()).functions.values()
    twins = {re.search(r"(\w\w_\w\w)_clangpass", each.name)[1]: each for each in entries if variant_in(each.name)}
    assert len(twins) == 5
    for name, twin in twins.items():
        load, store = name.split("_")
        wide = [each for each in twin.instructions if "global" in each.modifiers and {"v2", "v4"} & {*each.modifiers}]
        assert any(each.opcode == "ld" and load in each.modifiers for each in wide), name
        assert {store in each.modifiers for each in twin.instructions if each.opcode == "st"} == {True}, name


def test_a_volatile_load_ties_a_kernel_to_its_launch(tmp_path):
    (tmp_path / "k.cu").write_text(
        "__global__ void k(const int* a, int* b) { b[threadIdx.x] = __ldcv(a + threadIdx.x); }"
    )
    done = run([WRAPPER, *FLAGS, "-c", "k.cu"], cwd=tmp_path, force="remap", log=1)
    assert "a volatile access, k.cu:1) [tied-to-launch]" in done.stderr


TWO_LAMBDAS = """#include "launcher.h"
void scale(int n, const float* in, float* out) {
  each<<<(n + 255) / 256, 256>>>(n, [=] __device__(int i) { out[i] = 2 * in[i]; });
  each<<<(n + 255) / 256, 256>>>(n, [=] __device__(int i) {
    out[i] = out[i + 1];
  });
}
"""
LAUNCHER = """template <class Body> __global__ void each(int n, Body body) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) body(i);
}
"""


@pytest.fixture
def two_lambdas(tmp_path):
    (tmp_path / "launcher.h").write_text(LAUNCHER)
    (tmp_path / "k.cu").write_text(TWO_LAMBDAS)
    return tmp_path


def test_two_lambdas_through_one_launcher_get_their_own_decisions_at_their_own_lines(two_lambdas):
    command = [CLANGPASS, "analyze", "--json", "k.cu", "--", *FLAGS, *OPTIONS]
    first, second = json.loads(run(command, cwd=two_lambdas).stdout)["kernels"]
    assert [(each["name"], each["instantiation"], each["file"], each["line"]) for each in (first, second)] == [
        ("each", "<lambda at k.cu:3>", "k.cu", 3),
        ("each", "<lambda at k.cu:4>", "k.cu", 4),
    ]
    assert first["variant"]
    assert second["reason"].endswith("(k.cu:5) [lanes-may-exchange]")


def test_a_pin_names_one_instantiation_or_all(two_lambdas):
    (two_lambdas / "clangpass.toml").write_text('[pin]\n"each<lambda at k.cu:4>" = "block:2"\neach = "thread:2"\n')
    done = run([WRAPPER, *FLAGS, *OPTIONS, "-c", "k.cu"], cwd=two_lambdas, log=1)
    assert re.findall(r"k.cu:(\d): kernel '(.*)' coarsened as (\S+):", done.stderr) == [
        ("3", "each<lambda at k.cu:3>", "thread:2"),
        ("4", "each<lambda at k.cu:4>", "block:2"),
    ]


def test_the_originals_and_the_symbols_that_the_host_registers_stay_as_nvcc_makes_them(two_lambdas):
    def made(compiler, **variables):
        run([compiler, *FLAGS, *OPTIONS, "--keep", "-c", "k.cu"], cwd=two_lambdas, **variables)
        entries = parse_module((two_lambdas / "k.ptx").read_text()).functions
        symbols = run(["nm", "--extern-only", "--defined-only", "-j", "k.o"], cwd=two_lambdas).stdout.split()
        texts = {name: re.sub(r"\$L__BB\d+", "", each.text) for name, each in entries.items()}
        return {name: text for name, text in texts.items() if not variant_in(name)}, symbols, len(texts)

    plain, wrapped = made("nvcc"), made(WRAPPER, force="thread:2")
    assert (*wrapped[:2], wrapped[2]) == (*plain[:2], 2 * plain[2])


def test_a_plain_kernel_stands_only_for_a_lambda_whose_captures_nvcc_lists_in_that_order(two_lambdas):
    run(["nvcc", *FLAGS, *OPTIONS, "--keep", "-c", "k.cu"], cwd=two_lambdas)
    listed = closures_in(two_lambdas / "k.cudafe1.cpp")
    assert listed == (("k.cu", 3, ("out", "in")), ("k.cu", 4, ("out",)))
    orders = [("out", "in"), ("", "in"), ("in", "out"), ("out",), ("out", "n", "in")]
    assert [agrees(listed, Position("k.cu", 3), each) for each in orders] == [True, True, False, False, False]


def test_volatile_stays_in_members_and_through_references(tmp_path):
    (tmp_path / "k.cu").write_text("""
        struct Flag { volatile int is_set; __device__ int get() const { return is_set; } };
        struct Plain { int is_set; __device__ int get() const volatile { return is_set; } };
        template <class T> __global__ void read(const T* in, int* out) { out[threadIdx.x] = in[threadIdx.x].get(); }
        void launch(const Flag* a, const Plain* b, int* out) { read<<<1, 64>>>(a, out), read<<<1, 64>>>(b, out); }
    """)
    run([WRAPPER, *FLAGS, "--keep", "-c", "k.cu"], cwd=tmp_path, force="block:2")
    twins = [
        e for e in parse_module((tmp_path / "k.ptx").read_text()).functions.values() if "plain_clangpass" in e.name
    ]
    loads = [[e for e in twin.instructions if e.opcode == "ld" and "param" not in e.modifiers] for twin in twins]
    assert [{"volatile" in each.modifiers for each in own} for own in loads] == [{True}, {True}]


def test_verify_and_the_report_find_each_lambdas_own_twins_and_line(two_lambdas):
    flags = ["--", *FLAGS, *OPTIONS]
    verified = run([CLANGPASS, "verify", "k.cu", *flags], cwd=two_lambdas, check=False).stdout
    assert re.search(r"k.cu:3: kernel 'each<scale.*#1}>' verified: .*thread:4 in", verified)
    run([CLANGPASS, "report", "k.cu", "-o", "page.html", *flags], cwd=two_lambdas)
    page = (two_lambdas / "page.html").read_text()
    assert ["k.cu:3" in page, "k.cu:4" in page, "2 kernels, 1 with twins" in page] == [True] * 3


FLUSHED_AND_COMPARED = """#include <cstdio>
struct Scale { float by; __device__ float operator()(float value) const { return value * by; } };
struct Limit { __device__ float least() const { return 1e-20f; } };
__global__ void flushed(int* out) {
  out[threadIdx.x] = __float_as_int(Scale{1e-20f}(1e-20f)) | __float_as_int(Limit().least() * 1e-20f);
}
struct Key { int kind, parts[2]; bool operator==(const Key&) const = default; };
__global__ void compared(const Key* keys, int* out) { out[threadIdx.x] += keys[threadIdx.x] == keys[0]; }
__managed__ int out[64];
__managed__ Key keys[64];
int main() {
  keys[5].parts[1] = 1;
  flushed<<<1, 64>>>(out), compared<<<1, 64>>>(keys, out);
  puts(!cudaDeviceSynchronize() && out[4] == 1 && out[5] == 0 ? "PASS" : "FAIL");
}
"""


def test_constants_are_flushed_as_in_the_original_and_a_defaulted_comparison_costs_no_twin(tmp_path):
    (tmp_path / "k.cu").write_text(FLUSHED_AND_COMPARED)
    run([WRAPPER, "-arch=sm_90", "-cudart=shared", "-std=c++20", "-ftz=true", "k.cu"], cwd=tmp_path, force="block:2")
    assert [variant_in(each["kernel"]) for each in emulate(tmp_path / "a.out").launches] == ["block:2", "block:2"]
