// Each operation runs on the device and on the host, for edge cases and random inputs, and must give the same bits.
// The host's half conversions are the toolkit's own software ones.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cfenv>
#include <random>

#include "scenario.h"

using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

template <class To, class From>
__host__ __device__ To bits_as(From from) {
  To to{};
  memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

template <class T>
T sample(std::mt19937_64& random) {
  const u64 bits = random(), kind = random() % 4;
  if constexpr (std::is_floating_point_v<T>) {
    const double edges[] = {0,       0.5,      1,        1.5,    2.5,    65504,    65520, 0x1p-24,
                            0x1p-25, 0x1p-126, 0x1p-149, 0x1p31, 0x1p63, INFINITY, NAN};
    const double moderate = std::ldexp(double(bits >> (11 + bits % 50)), -int(random() % 60));
    return kind == 0 ? bits_as<T>(bits)
                     : T((kind == 1 ? edges[bits % std::size(edges)] : moderate) * (random() % 2 ? 1 : -1));
  } else {
    return T(kind == 0 ? bits % 70 : kind == 1 ? (u64{1} << bits % (8 * sizeof(T))) - random() % 3 : bits);
  }
}

template <class T, class Result, class Operation>
__global__ void apply(const T* in, Result* out, Operation operation) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = operation(in[3 * i], in[3 * i + 1], in[3 * i + 2]);
}

template <class T, class Device, class Host>
void compare(const char* text, double tolerance, Device on_device, Host on_host) {
  using Result = decltype(on_host(T(), T(), T()));
  constexpr int kCount = 8192;
  std::mt19937_64 random(1);
  T* in = managed<T>(3 * kCount);
  Result* out = managed<Result>(kCount);
  for (int i = 0; i < 3 * kCount; ++i) in[i] = sample<T>(random);
  apply<<<kCount / 128, 128>>>(in, out, on_device);
  wait();
  for (int i = 0; i < kCount; ++i, in += 3) {
    const Result have = out[i], want = on_host(in[0], in[1], in[2]);
    if (!memcmp(&have, &want, sizeof have) || (have != have && want != want)) continue;
    if (tolerance && std::fabs(have - want) <= tolerance * (std::fabs(want) + 1e-30)) continue;
    std::printf("%s of %llx, %llx, %llx is %llx, not %llx\n", text, bits_as<u64>(in[0]), bits_as<u64>(in[1]),
                bits_as<u64>(in[2]), bits_as<u64>(have), bits_as<u64>(want));
    ++check_failures;
    return;
  }
}

#define COMPARE(T, tolerance, device, host) \
  compare<T>(#device, tolerance, [] __device__(T a, T b, T c) { return device; }, [](T a, T b, T c) { return host; })
#define EQUAL(T, device, host) COMPARE(T, 0, device, host)
#define SAME(T, both) COMPARE(T, 0, both, both)
#define NEAR(T, both, tolerance) COMPARE(T, tolerance, both, both)
#define PTX(text)                                     \
  [](u32 x, u32 y, u32 z) {                           \
    u32 d;                                            \
    asm(text ";" : "=r"(d) : "r"(x), "r"(y), "r"(z)); \
    return d;                                         \
  }(a, b, c)
#define ROUNDED(mode, T, expression)                      \
  [](volatile auto a, volatile auto b, volatile auto c) { \
    std::fesetround(mode);                                \
    const volatile T result = expression;                 \
    std::fesetround(FE_TONEAREST);                        \
    return T(result);                                     \
  }(a, b, c)

template <class T>
T saturated(long double value) {
  return value <= std::numeric_limits<T>::min()   ? std::numeric_limits<T>::min()
         : value >= std::numeric_limits<T>::max() ? std::numeric_limits<T>::max()
                                                  : T(value);
}

template <class Bit>
u32 from_bits(Bit bit) {
  u32 result = 0;
  for (u32 i = 0; i < 32; ++i) result |= u32(bit(i) & 1) << i;
  return result;
}

SCENARIO(integers) {
  SAME(u32, a * b + c - (a ^ ~b));
  SAME(u64, a * b + c - (a | b));
  SAME(short, short(a * b + (c >> 3)));
  SAME(signed char, (signed char)(a < b ? a / 3 : c % 5));
  SAME(int, b == 0 || b == -1 ? 0u : u32(a / b) * 3 + c % b);
  SAME(u64, b ? a / b + c % b : a / 7);
  SAME(i64, b == 0 || b == -1 ? a % 10 : a / b);
  SAME(int, i64(a) * b + c);
  SAME(u64, u64(((unsigned __int128)a * b + ((unsigned __int128)c << 37) - b) >> 50));
  SAME(u64, u64((unsigned __int128)a * b % (c | 1)));
  EQUAL(int, __mulhi(a, b), int(i64(a) * b >> 32));
  EQUAL(u64, __umul64hi(a, b), u64((unsigned __int128)a * b >> 64));
  EQUAL(i64, __mul64hi(a, b), i64(__int128(a) * b >> 64));
  EQUAL(int, __mul24(a, b), int(i64(int(u32(a) << 8) >> 8) * (int(u32(b) << 8) >> 8)));
  EQUAL(int, max(min(a, b), abs(c | 1)), std::max(std::min(a, b), std::abs(c | 1)));
  EQUAL(int, __sad(a, b, c), u32(std::llabs(i64(a) - b) + c));
  EQUAL(int, PTX("add.sat.s32 %0, %1, %2"), saturated<int>(i64(a) + b));
  EQUAL(int, PTX("cvt.sat.u8.s32 %0, %1"), u32(saturated<unsigned char>(a)));
  EQUAL(u32, PTX("div.s32 %0, %1, %2"), b ? u32(i64(int(a)) / int(b)) : ~0u);
  EQUAL(u32, PTX("add.cc.u32 %0, %1, %2; addc.u32 %0, %3, 0"), c + u32((u64(a) + b) >> 32));
  EQUAL(u32, PTX("sub.cc.u32 %0, %1, %2; subc.u32 %0, %3, 0"), c - (a < b));
  EQUAL(int, __dp4a(a, b, c), ([&] {
          u32 sum = c;
          for (int s = 0; s < 32; s += 8) sum += int8_t(a >> s) * int8_t(b >> s);
          return int(sum);
        }()));
}

SCENARIO(bit_operations) {
  SAME(u64, (a << b % 64) ^ (c >> a % 64) ^ u64(i64(b) >> c % 64));
  EQUAL(u32, PTX("shl.b32 %0, %1, %2"), b < 32 ? a << b : 0);
  EQUAL(u32, PTX("shr.s32 %0, %1, %2"), int(a) >> std::min(b, 31u));
  EQUAL(u64, __popcll(a) + 100 * __clzll(b), __builtin_popcountll(a) + 100 * (b ? __builtin_clzll(b) : 64));
  EQUAL(int, __ffs(a) + 100 * __clz(b), __builtin_ffs(a) + 100 * (b ? __builtin_clz(b) : 32));
  EQUAL(u32, __brev(a), from_bits([&](u32 i) { return a >> (31 - i); }));
  EQUAL(u32, __funnelshift_l(a, b, c), u32((u64(b) << 32 | a) << c % 32 >> 32));
  EQUAL(u32, __funnelshift_rc(a, b, c), u32((u64(b) << 32 | a) >> std::min(c, 32u)));
  EQUAL(u32, __byte_perm(a, b, c & 0x7777),
        from_bits([&](u32 i) { return (u64(b) << 32 | a) >> (8 * (c >> i / 8 * 4 & 7) + i % 8); }));
  EQUAL(u32, PTX("prmt.b32.f4e %0, %1, %2, %3"), u32((u64(b) << 32 | a) >> 8 * (c & 3)));
  EQUAL(u32, PTX("lop3.b32 %0, %1, %2, %3, 0xCA"), (a & b) | (~a & c));
  EQUAL(u32, PTX("bfind.s32 %0, %1"), a + 1 < 2 ? ~0u : 31 - __builtin_clz(int(a) < 0 ? ~a : a));
  EQUAL(u32, PTX("bfe.u32 %0, %1, %2, %3"),
        from_bits([&](u32 i) { return i < c % 256 && b % 256 + i < 32 ? a >> (b % 256 + i) : 0; }));
  EQUAL(u32, PTX("bfe.s32 %0, %1, %2, %3"),
        from_bits([&](u32 i) { return c % 256 ? a >> std::min(b % 256 + std::min(i, c % 256 - 1), 31u) : 0; }));
  EQUAL(u32, PTX("bfi.b32 %0, %1, %2, %3, 9"),
        from_bits([&](u32 i) { return i - c % 256 < 9 ? a >> (i - c % 256) : b >> i; }));
  EQUAL(u32, __vaddus4(a, b),
        from_bits([&](u32 i) { return std::min((a >> i / 8 * 8 & 255) + (b >> i / 8 * 8 & 255), 255u) >> i % 8; }));
  EQUAL(u32, __vabsdiffu4(a, b),
        from_bits([&](u32 i) { return std::abs(int(a >> i / 8 * 8 & 255) - int(b >> i / 8 * 8 & 255)) >> i % 8; }));
  EQUAL(u32, __vmaxs2(a, b),
        from_bits([&](u32 i) { return std::max(short(a >> i / 16 * 16), short(b >> i / 16 * 16)) >> i % 16; }));
  EQUAL(u32, __vsads4(a, b), ([&] {
          u32 sum = 0;
          for (int s = 0; s < 32; s += 8) sum += std::abs(int8_t(a >> s) - int8_t(b >> s));
          return sum;
        }()));
  EQUAL(u32, PTX("vsub2.s32.s32.s32.sat %0, %1, %2, %3"), from_bits([&](u32 i) {
          return saturated<short>(short(a >> i / 16 * 16) - short(b >> i / 16 * 16)) >> i % 16;
        }));
}

SCENARIO(floats) {
  SAME(float, (a * b - c) / a);
  SAME(double, (a * b - c) / a);
  SAME(float, fmaf(a, b, c) + sqrtf(fabsf(a)));
  SAME(double, fma(a, -b, c) + sqrt(a) + 1 / b);
  SAME(float, copysignf(a, b));
  SAME(float, (a < b) + 2 * (a >= b) + 4 * (a != c) + 8 * !(b > c) + 16 * isnan(a) + 32 * isinf(b) + 64 * isfinite(c));
  SAME(float, floorf(a) + ceilf(b) * 3 + truncf(c) * 7 + rintf(a) + roundf(b));
  SAME(float, fmodf(a, b));
  EQUAL(float, fminf(a, b), a != a ? b : b != b ? a : a == b ? (std::signbit(a) ? a : b) : std::min(a, b));
  EQUAL(double, fmax(a, b), a != a ? b : b != b ? a : a == b ? (std::signbit(a) ? b : a) : std::max(a, b));
  EQUAL(float, __saturatef(a), a > 0 ? std::min(a, 1.f) : 0.f);
  EQUAL(float, __fadd_rz(a, b), ROUNDED(FE_TOWARDZERO, float, a + b));
  EQUAL(float, __fmaf_rd(a, b, c), ROUNDED(FE_DOWNWARD, float, std::fma(a, b, c)));
  EQUAL(double, __ddiv_ru(a, b), ROUNDED(FE_UPWARD, double, a / b));
  EQUAL(float, __fsqrt_ru(a), ROUNDED(FE_UPWARD, float, std::sqrt(a)));
  EQUAL(u32, PTX("mul.ftz.f32 %0, %1, 0f3F800000") * ((a & 0x7F800000) != 0x7F800000),
        (a & 0x7F800000) == 0x7F800000 ? 0
        : a & 0x7F800000               ? a
                                       : a & 0x80000000);
}

SCENARIO(conversions) {
  SAME(i64, float(a) + double(b) + float(int(c)) + float(short(c)));
  SAME(u64, float(a) + double(b) + float(u32(c)));
  SAME(double, double(float(a)));
  EQUAL(float, __float2int_rz(a), a != a ? 0 : saturated<int>(a));
  EQUAL(float, __float2uint_rn(a), a != a ? 0 : saturated<u32>(std::rint(a)));
  EQUAL(double, __double2ll_rd(a), a != a ? i64(1ull << 63) : saturated<i64>(std::floor(a)));
  EQUAL(double, __double2float_rz(a), ROUNDED(FE_TOWARDZERO, float, float(a)));
  EQUAL(u64, __ull2float_ru(a), ROUNDED(FE_UPWARD, float, float(a)));
  EQUAL(int, __int2float_rd(a), ROUNDED(FE_DOWNWARD, float, float(a)));
}

#define HALF(bits) bits_as<__half>(bits)
#define BRAIN(bits) bits_as<__nv_bfloat16>(bits)

SCENARIO(halves) {
  SAME(float, float(__float2half_rn(a)));
  SAME(float, float(__float2half_rz(a)));
  SAME(float, float(__float2half_rd(a)));
  SAME(float, float(__float2half_ru(a)));
  SAME(double, float(__double2half(a)));
  SAME(float, float(__float2bfloat16_rn(a)));
  SAME(float, float(__float2bfloat16_rd(a)));
  SAME(float, __high2float(__floats2half2_rn(a, b)));
  SAME(int, float(__int2half_rn(a)));
  SAME(u32, __half2int_rz(HALF(a)));
  SAME(u32, float(HALF(a) * HALF(b) - HALF(c)));
  SAME(u32, float(BRAIN(a) * BRAIN(b) + BRAIN(c)));
  SAME(u32, float(__hmax(-HALF(a), __habs(HALF(b)))));
  SAME(u32, float(__hadd_sat(HALF(a), HALF(b))));
  SAME(u32, (HALF(a) < HALF(b)) + 2 * (HALF(a) != HALF(c)));
  SAME(u32, __high2float(bits_as<__half2>(a) + bits_as<__half2>(b)) -
                __low2float(bits_as<__half2>(a) * bits_as<__half2>(c)));
  SAME(u32, __high2float(__hgt2(bits_as<__half2>(a), bits_as<__half2>(b))));
  EQUAL(u32, float(__hfma(HALF(a), HALF(b), HALF(c))),
        float(__double2half(std::fma<double>(float(HALF(a)), float(HALF(b)), float(HALF(c))))));
}

// These expand to long stretches of NVIDIA's PTX, so they try many instructions together.
SCENARIO(library_functions) {
  NEAR(float, sinf(a), 1e-6);
  NEAR(float, expf(a), 1e-6);
  NEAR(float, logf(a), 1e-6);
  NEAR(float, atan2f(a, b), 1e-6);
  NEAR(float, tanhf(a), 1e-6);
  NEAR(float, erff(a), 1e-6);
  NEAR(float, powf(a, b), 1e-5);
  NEAR(double, cos(a), 1e-14);
  NEAR(double, exp(a), 1e-14);
  NEAR(double, log(a), 1e-14);
  NEAR(double, pow(a, b), 1e-14);
  NEAR(double, cbrt(a), 1e-14);
  COMPARE(float, 1e-6, rsqrtf(a), float(1 / std::sqrt(double(a))));
  COMPARE(float, 1e-6, __log2f(a), std::log2(a));
}
