// What a variable cannot stand for, though it looks like an element that a loop or a row of statements could hold.
#include "compare.h"

struct Packet { unsigned sequence : 4, rest : 28; };
struct Pair { unsigned x, y; };

__global__ void narrow_field(PARAMETERS) {
  Packet* packets = (Packet*)out;
  unsigned wraps = 0;
  for (unsigned k = 0; k < n / 16; ++k) {
    packets[2 * ID].sequence += 1;
    wraps += packets[2 * ID].sequence == 0;
  }
  packets[2 * ID].rest = wraps;
}

// Only the thread that finds the key stores.
__global__ void flag_for_all(PARAMETERS) {
  for (unsigned k = 0; k < n / 64; ++k)
    if (out[0] != 777 && ID * 16 + k == 1029) out[0] = 777;
}

__global__ void pointer_to_a_variable(PARAMETERS) {
  unsigned mine = 1, seen = 0;
  unsigned* sum = n < 5 ? (unsigned*)in + ID : &mine;
  for (unsigned k = 0; k < n / 64; ++k) {
    *sum += k;
    seen ^= mine;
  }
  out[ID] = seen;
}

__global__ void members_of_a_variable(PARAMETERS) {
  Pair mine;
  mine.x = 1;
  mine.y = 2;
  Pair* pair = (Pair*)in + ID;
  if (n > 5) pair = &mine;
  pair[0].x += ID;
  pair[0].y += mine.x;
  if (n > 6) out[ID] = mine.y;
}

template <class T>
__global__ void bound_reference(const T* in, T* out, unsigned n) {
  T sum = 0;
  for (unsigned k = 0; k < n / 64; ++k) {
    const T& here = in[k];
    sum += (&here)[4] ^ ID;
  }
  out[ID] = sum;
}

template <class T>
__global__ void discarded_index(PARAMETERS) {
  const T at = n / 64;
  for (unsigned k = 0; k < n / 64; ++k) {
    out[ID] += in[k];
    if constexpr (T(0.5) == T(0)) out[ID] += in[at];
  }
}

int main() {
  COMPARE(narrow_field);
  COMPARE(flag_for_all);
  COMPARE(pointer_to_a_variable);
  COMPARE(members_of_a_variable);
  COMPARE(bound_reference<unsigned>);
  COMPARE(discarded_index<float>);
  return finish();
}
