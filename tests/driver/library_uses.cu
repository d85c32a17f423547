// Each use reaches built-ins of GCC's that libclang lacks. The host computes what each kernel must.
#include <thrust/complex.h>
#include <thrust/tuple.h>

#include <cuda/std/optional>
#include <cuda/std/tuple>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>
#include <variant>
#if __cplusplus >= 202002L
#include <bit>
#include <source_location>
#endif

#include "check.h"

#define USE(name, ...)                                   \
  template <class T>                                     \
  __global__ void name(T* p) {                           \
    const int i = blockIdx.x * blockDim.x + threadIdx.x; \
    int x = p[i];                                        \
    p[i] = __VA_ARGS__;                                  \
  }                                                      \
  const bool name##_is_listed = (uses.push_back({name<int>, [](int x) -> int { return __VA_ARGS__; }}), true);

std::vector<std::pair<void (*)(int*), int (*)(int)>> uses;

struct Twice {
  constexpr int operator()(int v) const noexcept { return 2 * v; }
};
struct MayThrow {
  constexpr MayThrow(int) {}
};
template <class T>
__host__ __device__ int forwarded(T&& v) { return Twice{}(std::forward<T>(v)); }
template <size_t... I>
__host__ __device__ int summed(int v, std::index_sequence<I...>) { return (v + ... + I); }
// With any other answer than GCC's, a call does not parse.
template <bool holds, std::enable_if_t<holds, int> = 0>
__host__ __device__ int provided(int v) { return v + 1; }

USE(moves, forwarded(std::move(x)))
USE(sequences, summed(x, std::make_index_sequence<4>{}))
USE(tuples, std::apply(std::plus<>{}, std::make_tuple(x, 3)) + cuda::std::get<1>(cuda::std::make_tuple(1, x)))
USE(variants, int(std::variant<float, int>(x).index()) + cuda::std::optional<int>(x).value_or(0))
USE(complexes, int((thrust::complex<float>(x % 8, 1) * thrust::complex<float>(2, 3)).real()))
USE(thrust_tuples, thrust::get<0>(thrust::make_tuple(x + 1, 2)))
USE(invocables, provided<std::is_nothrow_invocable_v<Twice, short> && !std::is_invocable_v<Twice, int*>>(x))
USE(divisors, provided<std::gcd(48, 180) == 12>(x))
#if __cplusplus >= 202002L
USE(conversions, provided<std::is_nothrow_convertible_v<int, long> && std::is_nothrow_convertible_v<void, void> &&
                          !std::is_nothrow_convertible_v<int, MayThrow> && !std::is_nothrow_convertible_v<int, int*>>(x))
USE(bits, provided<std::popcount(0xf1u) == 5 && std::countr_zero(std::uint8_t(0x80)) == 7 && std::countl_zero(5ull) == 61 &&
                   std::countl_zero(std::uint8_t(0)) == 8 && std::bit_width(std::uint16_t(300)) == 9>(x))
#endif

int main() {
  for (const auto& [kernel, expected] : uses) {
    Array<int> a(512);
    kernel<<<4, 128>>>(a.dev);
    for (int i = 0; i < 512; ++i) a[i] = expected(a[i]);
    VERIFY(a);
  }
  return finish();
}
