// Originals, and twins written by hand as thread:2 with adjacent copies. Each twin's name ends in the check's finding.
#include <cstdio>
struct Shape { unsigned grid_x, grid_y, block_x, block_y; };
#define ARGUMENTS float* out, float* in, int* count, float s, int n
#define ORIGINAL(name, ...) extern "C" __global__ void name(ARGUMENTS) { \
  const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t; __VA_ARGS__ }
#define TWIN(name, ...) extern "C" __global__ void name(Shape shape, ARGUMENTS) { \
  const int t = 2 * threadIdx.x, i = blockIdx.x * shape.block_x + t; \
  const bool first = i < n, second = i + 1 < n && t + 1 < shape.block_x; __VA_ARGS__ }
#define EACH(...) _Pragma("unroll") for (int k = 0; k < 2; ++k) { __VA_ARGS__ }
#define LIVE(...) EACH(if (const int j = i + k; k ? second : first) { __VA_ARGS__ })

ORIGINAL(twice, if (i < n) out[i] = 2 * in[i];)
TWIN(twice__right__same, LIVE(out[j] = 2 * in[j];))
TWIN(twice__dropped_copy__differs, if (first) out[i] = 2 * in[i];)
TWIN(twice__swapped_index__differs, LIVE(out[j] = 2 * in[j ^ 1];))
TWIN(twice__past_the_edge__differs, if (first) EACH(if (t + k < shape.block_x) out[i + k] = 2 * in[i + k];))
TWIN(twice__wide_without_alignment__differs,
     if (second && i % 2 == 0) { const float2 v = *(float2*)&in[i]; out[i] = 2 * v.x, out[i + 1] = 2 * v.y; }
     else LIVE(out[j] = 2 * in[j];))
TWIN(twice__wrong_fallback__differs,
     if (((size_t)in & 7) == 0) { LIVE(out[j] = 2 * in[j];) } else { LIVE(out[j] = 3 * in[j];) })
TWIN(twice__endless__differs, LIVE(out[j] = 2 * in[j];) while (*(volatile int*)count != -77) {})

ORIGINAL(constant, if (i < n) out[i] = s;)
TWIN(constant__idle_load__same, LIVE(out[j] = in[j]; asm volatile("" ::: "memory"); out[j] = s;))

ORIGINAL(increment, if (i < n) count[i] += 1;)
TWIN(increment__past_a_ragged_block__differs, EACH(if (i + k < n) count[i + k] += 1 + (t + k >= shape.block_x);))

ORIGINAL(reload, if (i < n) { out[i] = s; count[i] = in[i] > 1; })
TWIN(reload__right__same, LIVE(out[j] = s;) LIVE(count[j] = in[j] > 1;))
TWIN(reload__load_before_store__differs, LIVE(const float v = in[j]; out[j] = s; count[j] = v > 1;))

ORIGINAL(shifted, if (i < n) { out[i] = s; count[i] = 100 * in[i + 3]; })
TWIN(shifted__load_before_store__differs, LIVE(const float v = in[j + 3]; out[j] = s; count[j] = 100 * v;))

ORIGINAL(rows, if (i < n) { float sum = 0; for (int m = 0; m < n; ++m) sum += in[i * n + m]; out[i] = sum; })
TWIN(rows__right__same, LIVE(float sum = 0; _Pragma("unroll 1") for (int m = 0; m < n; ++m) sum += in[j * n + m]; out[j] = sum;))
TWIN(rows__lost_remainder__differs, LIVE(float sum = 0; for (int m = 0; m < n / 2 * 2; ++m) sum += in[j * n + m]; out[j] = sum;))

ORIGINAL(threshold, if (i < n) count[i] = (in[i] + out[i]) + s > 0;)
TWIN(threshold__reordered_sum__rounds, LIVE(count[j] = in[j] + (out[j] + s) > 0;))

ORIGINAL(large, if (i < n) out[i] = (float(count[3 * i]) + float(count[3 * i + 1])) + float(count[3 * i + 2]) > 0;)
TWIN(large__reordered_sum__rounds,
     LIVE(out[j] = float(count[3 * j]) + (float(count[3 * j + 1]) + float(count[3 * j + 2])) > 0;))

ORIGINAL(planes, if (i < n) out[i] = in[i] + in[i + n * n] + in[i + 8 * n * n];)
TWIN(planes__right__same, LIVE(out[j] = in[j] + in[j + n * n] + in[j + 8 * n * n];))
TWIN(planes__wrapped_index__differs, LIVE(out[j] = in[j & 1023] + in[j + n * n] + in[j + 8 * n * n];))

ORIGINAL(copy, if (i < n) { const float v = in[i]; out[i] = v; count[i] = v + s; })
TWIN(copy__product_by_one__rounds,
     LIVE(float one = 1; asm("" : "+f"(one)); const float v = in[j]; out[j] = one * v; count[j] = v + s;))

ORIGINAL(squares, if (i < n) out[i] = s * s - in[i] * in[i];)
TWIN(squares__own_products__same, LIVE(float own = s; asm("" : "+f"(own) : "r"(k)); out[j] = own * own - in[j] * in[j];))
TWIN(squares__shared_product__rounds,
     if (second) { const float a = in[i], b = in[i + 1]; out[i] = s * s - a * a, out[i + 1] = s * s - b * b; }
     else if (first) out[i] = s * s - in[i] * in[i];)

// No made-up data meets this condition.
#define SELDOM(at, ...) out[at] = s; if (count[at] * 7 + count[at + 1] * count[at + 1] == 1234) { const float d = in[at] - s; out[at] = __VA_ARGS__; }
ORIGINAL(seldom, if (i < n) { SELDOM(i, fmaf(d, d, in[i + 1] * in[i + 2])) })
TWIN(seldom__right__same, LIVE(SELDOM(j, fmaf(d, d, in[j + 1] * in[j + 2]))))
TWIN(seldom__other_product__rounds, LIVE(SELDOM(j, fmaf(in[j + 1], in[j + 2], d * d))))

ORIGINAL(zero, if (i < n) out[i] = fmaf(in[i] - s, .37f, float(blockIdx.x == 77) * in[i]);)
TWIN(zero__other_product__rounds, LIVE(out[j] = fmaf(float(blockIdx.x == 77), in[j], (in[j] - s) * .37f);))

ORIGINAL(level, if (i < n) count[i] = in[i] * s + out[i];)
TWIN(level__unfused_before_a_conversion__rounds, LIVE(count[j] = __fmul_rn(in[j], s) + out[j];))

ORIGINAL(ratio, if (i < n) out[i] = in[i] / s;)
TWIN(ratio__approximate__differs, LIVE(out[j] = __fdividef(in[j], s);))

ORIGINAL(tally, if (i < n) atomicAdd(&count[int(in[i])], i);)
TWIN(tally__right__same, LIVE(atomicAdd(&count[int(in[j])], j);))
TWIN(tally__not_atomic__differs, LIVE(count[int(in[j])] += j;))

ORIGINAL(show, if (i < n) printf("%s %d %f\n", "at", i, in[i]);)
TWIN(show__right__same, LIVE(printf("%s %d %f\n", "at", j, in[j]);))
TWIN(show__physical_index__differs, LIVE(printf("%s %d %f\n", "at", i, in[j]);))

#define MIRROR(between, after) __shared__ float tile[64]; \
  for (int m = 0; m < 2; ++m) { \
    EACH(tile[t + k] = in[i + k + m];) between; EACH(out[2 * (i + k) + m] = tile[shape.block_x - 1 - t - k];) after; }
ORIGINAL(block_mirror, __shared__ float tile[64];
         for (int m = 0; m < 2; ++m) {
           tile[t] = in[i + m]; __syncthreads(); out[2 * i + m] = tile[blockDim.x - 1 - t]; __syncthreads(); })
TWIN(block_mirror__right__same, MIRROR(__syncthreads(), __syncthreads()))
TWIN(block_mirror__no_barrier_after_stores__differs, MIRROR(, __syncthreads()))
TWIN(block_mirror__no_barrier_after_loads__differs, MIRROR(__syncthreads(), ))

ORIGINAL(block_vote, count[i] = __syncthreads_count(in[i] > 1);)
TWIN(block_vote__right__same, int sum = 0; EACH(sum += __syncthreads_count(in[i + k] > 1);) EACH(count[i + k] = sum;))
TWIN(block_vote__first_copy_only__differs, const int sum = __syncthreads_count(in[i] > 1); EACH(count[i + k] = sum;))

ORIGINAL(warp_shift, out[i] = __shfl_xor_sync(~0u, in[i], 2);)
TWIN(warp_shift__right__same, EACH(out[i + k] = __shfl_xor_sync(~0u, in[i + k], 1);))
TWIN(warp_shift__physical_lanes__differs, EACH(out[i + k] = __shfl_xor_sync(~0u, in[i + k], 2);))

__device__ float scratch;
ORIGINAL(temporary, if (i < n) { scratch = in[i]; out[i] = 3 * scratch; })
TWIN(temporary__last_copys_value__races, LIVE(scratch = in[j];) LIVE(out[j] = 3 * scratch;))

ORIGINAL(lasting, float v = in[i]; for (int m = 0; m < 1000000; ++m) v = v * s + 1; out[i] = v;)
TWIN(lasting__right__unknown, LIVE(float v = in[j]; for (int m = 0; m < 1000000; ++m) v = v * s + 1; out[j] = v;))

ORIGINAL(remote, if (i == 123456) out[i] = fmaf(s, s, in[i] * out[i]);)
TWIN(remote__other_product_in_code_never_reached__rounds,
     EACH(if (i + k == 123456) out[i + k] = fmaf(in[i + k], out[i + k], __fmul_rn(s, s));))

ORIGINAL(rare, if (i == 123456) out[i] = s;)
TWIN(rare__never_reached__unknown, EACH(if (i + k == 123456) out[i + k] = -s;))
