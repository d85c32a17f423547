"""Code that reads its caller's name or line costs only the kernels that can reach it their twins."""

import pytest

from tests.support import analyze

HEAD = """#include <source_location>
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
using Place = std::source_location;
"""
BYSTANDERS = """
template <class T> __global__ void fill(T* p) { T current = p[ID]; p[ID] = current < 3 ? current : T(1); }
template <class T> __global__ void with_lambda(T* p) { auto twice = [](T v) { return v + v; }; p[ID] = twice(p[ID]); }
"""
ON_THE_HOST = """
int where(int line = __builtin_LINE()) { return line; }
struct Error { Error(const char* text, Place at = Place::current()) : line(at.line()) {} int line; };
void check(cudaError_t status, Place at = Place::current()) { if (status) throw Error(__PRETTY_FUNCTION__, at); }
void go(int* p) { fill<<<where(), 64>>>(p); check(cudaGetLastError()); }
"""
NAMED = """
struct Tracer {
  __device__ int letter(const char* name = __builtin_FUNCTION()) const { return name[5]; }
  __device__ static int relayed(int letter = Tracer().letter()) { return letter; }
  __device__ int placed(Place at = Place::current()) const { return at.function_name()[9]; }
};
template <class T> __global__ void by_member(T t, int* p) { p[ID] = t.letter(); }
template <class T> __global__ void in_brackets(T t, int* p) { p[ID] = (t.letter)(); }
template <class T> __global__ void by_relay(T t, int* p) { p[ID] = t.relayed(); }
template <class T> __global__ void by_place(T t, int* p) { p[ID] = t.placed(); }
__global__ void directly(int* p) { p[ID] = Place::current().function_name()[9]; }
template <class T> __device__ int helper(T t) { return t.letter() + blockIdx.x + threadIdx.x; }
template <class T> struct Made { __device__ Made(T t) : value(t.letter() + blockIdx.x + threadIdx.x) {} int value; };
template <class T> __global__ void by_helper(T t, int* p) { p[ID] = helper(t); }
template <class T> __global__ void by_initialiser(T t, int* p) { p[ID] = Made<T>(t).value; }
template __global__ void by_initialiser(Tracer, int*);
template <class T> __device__ int letter_of() { return Place::current().function_name()[30]; }
__global__ void by_local_type(int* p) { struct Local {}; p[ID] = letter_of<Local>(); }
"""
DEFAULT = "const char* name = __builtin_FUNCTION()"
UNNAMED = {
    "constructor": f"struct A {{ __device__ A(int, {DEFAULT}); }};",
    "constructor template": f"template <class> struct A {{ template <class T> constexpr A(T, {DEFAULT}) {{}} }};",
    "member": f"struct A {{ {DEFAULT}; }};",
    "operator": f"struct A {{ __device__ int operator()({DEFAULT}); }};",
    "range": f"struct A {{ __device__ int* begin({DEFAULT}); }};",
    "launched lambda": f"template <class F> __global__ void each(F);\n"
    f"void go() {{ each<<<1, 1>>>([] __device__({DEFAULT}) {{}}); }}",
}


def verdicts(folder, text):
    kernels = analyze(folder, HEAD + text, "-arch=sm_90", "-std=c++20", "--extended-lambda", "--expt-relaxed-constexpr")
    return {name: set(kernel["refusals"].values()) for name, kernel in kernels.items()}


def test_the_header_and_its_use_on_the_host_cost_no_kernel_its_twin(tmp_path):
    assert verdicts(tmp_path, BYSTANDERS + ON_THE_HOST) == {"fill": set(), "with_lambda": set()}


def test_a_kernel_or_helper_that_names_a_reader_is_not_copied(tmp_path):
    found = verdicts(tmp_path, BYSTANDERS + NAMED)
    assert found.pop("fill") == set()
    assert found.pop("by_helper") == found.pop("by_initialiser") == {"index-outside-body"}
    assert len(found) == 7 and all(codes == {"function-name"} for codes in found.values())


@pytest.mark.parametrize("name", UNNAMED)
def test_a_reader_that_needs_no_name_refuses_every_kernel_that_could_reach_it(name, tmp_path):
    plain = "__global__ void plain(int* p) { p[ID] = 1; }"
    found = verdicts(tmp_path, BYSTANDERS + UNNAMED[name] + plain)
    assert (found["fill"], found["plain"]) == ({"function-name"}, set())
