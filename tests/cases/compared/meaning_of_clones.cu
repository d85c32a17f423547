// Clones and written-out defaults must mean what the user wrote, and change nothing for the originals.
#include <cassert>

#include "compare.h"

struct Options { unsigned stride = 1000; };
struct Cursor {
  unsigned position;
  __device__ Cursor(unsigned base) : position(base + threadIdx.x) {}
  __device__ Cursor(Options options, int base) : position(base + options.stride) {}
};
__global__ void constructor_with_rival(PARAMETERS) {
  Cursor cursor(n);
  out[ID] = cursor.position;
}
__global__ void braces_pick_the_users_constructor(PARAMETERS) {
  Cursor cursor({}, n);
  assert(cursor.position == n + 1000);
  out[ID] = cursor.position;
}

struct Cell {
  unsigned v;
  __device__ Cell() : v(threadIdx.x) {}
  __device__ Cell(uint3 p) : v(p.x + p.y + p.z) {}
};
__device__ unsigned fixed() {
  Cell cell({1, 2, 3});
  return cell.v;
}
__global__ void braces_stay_unambiguous(PARAMETERS) {
  Cell cell;
  out[ID] = cell.v + fixed();
}

__device__ unsigned shifted(int t = threadIdx.x) { return t + 1; }
__device__ unsigned shifted(unsigned bits) { return bits << 4; }
__global__ void default_picks_overload(PARAMETERS) { out[ID] = shifted(); }

template <class T = float>
__device__ T halved(T t = threadIdx.x) { return t / 2; }
__global__ void default_changes_deduction(PARAMETERS) { out[ID] = halved() * 2; }

namespace origin {
constexpr unsigned x = 8;
__device__ unsigned column(unsigned c = x + threadIdx.x) { return c; }
}  // namespace origin
__global__ void default_captures_local(PARAMETERS) {
  unsigned x = n / 2;
  out[ID] = origin::column() + x;
}

template <class T>
struct Layout {
  __device__ unsigned slot() const { return threadIdx.x; }
  __device__ unsigned offset() const { return 3 * slot(); }
};
template <>
__device__ inline unsigned Layout<double>::slot() const { return 2 * threadIdx.x; }
__global__ void specialised_member(PARAMETERS) {
  Layout<double> layout;
  out[ID] = layout.offset();
}

template <int N>
struct Pad {
  static __device__ unsigned pad() { return blockIdx.x; }
  static __device__ unsigned offset() { return threadIdx.x + pad(); }
};
template <>
__device__ inline unsigned Pad<0>::pad() { return 0; }
__global__ void specialised_static(PARAMETERS) { out[ID] = Pad<0>::offset(); }

class Private {
  unsigned t = threadIdx.x;

 public:
  __device__ unsigned get() const { return t; }
};
__global__ void private_field(PARAMETERS) { Private p; out[ID] = p.get(); }

struct Defaulted {
  unsigned t = threadIdx.x;
  Defaulted() = default;
};
__global__ void defaulted_constructor(PARAMETERS) { Defaulted p; out[ID] = p.t; }

__global__ void constant_lambda(PARAMETERS) {
  constexpr auto lane = [] { return threadIdx.x % 32; };
  out[ID] = lane();
}

int main() {
  COMPARE(constructor_with_rival);
  COMPARE(braces_pick_the_users_constructor);
  COMPARE(braces_stay_unambiguous);
  COMPARE(default_picks_overload);  // refused: thread=index-outside-body
  COMPARE(default_changes_deduction);  // refused: thread=index-outside-body
  COMPARE(default_captures_local);  // refused: thread=index-outside-body
  COMPARE(specialised_member);
  COMPARE(private_field);
  COMPARE(defaulted_constructor);  // refused: thread=index-outside-body
  COMPARE(constant_lambda);
  COMPARE(specialised_static);
  return finish();
}
