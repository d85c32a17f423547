// What merging accesses and interleaving helpers must not change.
#include "compare.h"

// No load may move above an assignment to the variable that it reads.
__global__ void scalar_alias(PARAMETERS) {
  unsigned t = in[ID];
  unsigned* p = &t;
  unsigned a = *p;
  t = a + 7;
  unsigned b = *p;
  out[ID] = a * 1000 + b;
}

__global__ void vector_alias(PARAMETERS) {
  unsigned i = ID;
  uint4 v = reinterpret_cast<const uint4*>(in)[i];
  const unsigned* lanes = &v.x;
  unsigned a = lanes[i % 4];
  v = make_uint4(1, 2, 3, 4);
  unsigned b = lanes[i % 4];
  out[i] = a + b;
}

// A discarded result is destroyed at once, and once.
struct Receipt {
  unsigned* p = nullptr;
  Receipt() = default;
  __device__ Receipt(unsigned* q) : p(q) {}
  __device__ ~Receipt() { if (p) *p += 10; }
};
template <class R> __device__ R write(unsigned* out, unsigned i) { out[i] = 1; return R(out + i); }
__global__ void result_destructor(PARAMETERS) { write<Receipt>(out, ID); out[ID] *= 2; }

// An argument converts once, even where a clone would decline.
struct Counted { __device__ Counted(unsigned* q) { *q += 1; } };
__device__ void add(const Counted&, unsigned* out, unsigned i) { if (i >= 301) return; out[i] += 3; }
template <class U> __global__ void converted_twice(PARAMETERS) { U* p = out + ID; add(p, out, ID); }

// An empty base shares its byte with a member.
struct Tag {};
struct Tagged : Tag { unsigned char value; };
__global__ void empty_base(PARAMETERS) {
  Tagged* items = reinterpret_cast<Tagged*>(out);
  Tag* tag = items + ID;
  Tag fresh;
  *tag = fresh;
  out[1000 + ID] = 1;
}

// A reference to a packed member loses its alignment of one.
struct __attribute__((packed)) Packet { unsigned char tag; unsigned words[1000]; };
__global__ void packed_load(PARAMETERS) {
  unsigned a = in[ID];
  const Packet* packet = reinterpret_cast<const Packet*>(in);
  out[ID] = a + packet->words[ID];
}

__global__ void packed_store(PARAMETERS) {
  unsigned a = in[ID];
  Packet* packet = reinterpret_cast<Packet*>(out);
  packet->words[ID] = a;
}

// The user's functions may have the names of ours.
struct Pixel { unsigned short lo, hi; };
__device__ unsigned low_bits(const Pixel* p) { return p->lo & 0xff00; }
__global__ void own_low_bits(PARAMETERS) {
  const Pixel* p = reinterpret_cast<const Pixel*>(in + 1);
  Pixel v = p[ID];
  out[ID] = v.lo + 1;
}

// Each of these must keep a twin that compiles.
__device__ void put(unsigned* out, unsigned i, unsigned v) { out[i] = v; }
__device__ void forward(const unsigned* in, unsigned* out, unsigned i) { return put(out, i, in[i] + 1); }
__global__ void returns_void(PARAMETERS) { forward(in, out, ID); }

template <unsigned K = 2> __device__ void scale(unsigned* out, unsigned i);
template <unsigned K> __device__ void scale(unsigned* out, unsigned i) { out[i] *= K; }
__global__ void default_on_prototype(PARAMETERS) { scale(out, ID); }

__device__ void put_same(unsigned* out, unsigned i, decltype(i) v) { out[i] = v; }
__global__ void parameter_of_same_type(PARAMETERS) { put_same(out, ID, ID + 1); }

template <class T, std::enable_if_t<sizeof(T) < 8, int> = 0> __device__ void triple(T* out, unsigned i) { out[i] *= 3; }
__global__ void comparison_in_head(PARAMETERS) { triple(out, ID); }

template <class R> __device__ R bump(unsigned* p, unsigned i) { p[i] += 1; return p[i]; }
__global__ void reference_result(PARAMETERS) { bump<unsigned&>(out, ID); }

template <class R> __device__ R nudge(unsigned* p, unsigned i) { p[i] += 1; return R(); }
__global__ void void_result(PARAMETERS) { nudge<void>(out, ID); }

struct Frozen { const unsigned v; };
template <class T> __device__ T fetch(const T* p, unsigned i) { return p[i]; }
__global__ void constant_member(PARAMETERS) { Frozen f = fetch((const Frozen*)in, ID); out[ID] = f.v + 1; }

struct NoDefault { NoDefault() = delete; unsigned v; };
__global__ void no_default_constructor(PARAMETERS) {
  const NoDefault* p = (const NoDefault*)in;
  NoDefault* q = (NoDefault*)out;
  NoDefault v = p[ID + 4];
  q[ID] = v;
}

template <int N, class T> __device__ bool is_aligned(const T* p) { return (size_t)p % N == 0; }
__global__ void own_is_aligned(PARAMETERS) {
  const Pixel* p = (const Pixel*)in + 4;
  Pixel v = *(p + ID);
  out[ID] = v.lo + 1;
}

struct A { unsigned v; };
struct B { unsigned w; };
struct D : A, B {};
__global__ void two_bases(PARAMETERS) {
  const D* d = (const D*)in + ID;
  const A* a = d;
  const B* b = d;
  A x = *a;
  B y = *b;
  out[ID] = x.v * 100 + y.w;
}

__global__ void volatile_pointers(PARAMETERS) {
  volatile unsigned *from = out, *to = out + 1;
  out[ID] = in[ID + (to - from)];
}

// The sum is also read by another name, and the loop may not run at all.
__global__ void sum_in_memory(PARAMETERS) {
  const unsigned i = ID, *alias = out;
  for (unsigned k = 0; k < 5; ++k) out[i] += alias[i] + in[k];
  for (unsigned k = 0; k < 3; ++k) out[i] = in[k] % 2 ? out[i] * 3 : out[i] + alias[i];
  for (unsigned k = 0; k < 3; ++k) out[i] = out[i] + (in[k] % 2 ? out[i] * 3 : alias[i]);
  for (unsigned k = n; k < 5; ++k) out[i + 100000000] += k;
}

// An odd `n` selects a second version of the twin, and both have labels.
__global__ void returns_in_two_versions(PARAMETERS) {
  const unsigned v = in[blockIdx.y * n + ID];
  out[ID] = v;
  if (v % 3 == 0) return;
  if (v % 5 == 0) return;
  atomicAdd(out + 3000, v);
}

// A result may point into a temporary, which lives to the end of the caller's statement.
__device__ const unsigned* lane(const uint4& v, const unsigned* which, unsigned i) { return &v.x + which[i] % 4; }
__global__ void result_into_temporary(PARAMETERS) { out[ID] = *lane(make_uint4(ID, 2, 3, 4), in, ID); }

// Each of these must keep a twin that compiles.
template <class T, class = typename std::enable_if<std::is_integral<T>::value>::type>
__device__ void twice(T* out, unsigned i) { out[i] *= 2; }
__global__ void unnamed_type_parameter(PARAMETERS) { twice(out, ID); }

namespace blur {
__device__ void blur(const unsigned* in, unsigned* out, unsigned i) { out[i] = in[i] + in[i + 1]; }
}
__global__ void namespace_of_same_name(PARAMETERS) { blur::blur(in, out, ID); }

int main() {
  COMPARE(result_into_temporary);
  COMPARE(unnamed_type_parameter);
  COMPARE(namespace_of_same_name);
  COMPARE(returns_in_two_versions);
  COMPARE(sum_in_memory);
  COMPARE(scalar_alias);
  COMPARE(vector_alias);
  COMPARE(result_destructor);
  COMPARE(converted_twice<unsigned>);
  COMPARE(empty_base);
  COMPARE(packed_load);
  COMPARE(packed_store);
  COMPARE(own_low_bits);
  COMPARE(returns_void);
  COMPARE(default_on_prototype);
  COMPARE(parameter_of_same_type);
  COMPARE(comparison_in_head);
  COMPARE(reference_result);
  COMPARE(void_result);
  COMPARE(constant_member);
  COMPARE(no_default_constructor);
  COMPARE(own_is_aligned);
  COMPARE(two_bases);
  COMPARE(volatile_pointers);
  return finish();
}
