// Parameters of many kinds, each of which must reach its kernel as C++ would pass it.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define EACH if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n)

struct Base {
  int first;
};
struct Derived : Base {
  double scale;
  float *data, taps[3];
};
struct alignas(16) Wide {
  float4 a, b;
};
struct Node {
  Node* next;
  int value;
};
struct Twice {
  __device__ float operator()(float x) const { return 2 * x; }
};
enum Mode { kOff, kOn };
static __device__ float* table;
__managed__ int counter;

template <class Function>
__global__ void for_each(int n, Function function) {
  EACH function(i);
}
template <class Function>
__global__ void apply(Function function, float* x, int n) {
  EACH x[i] = function(x[i]);
}
__global__ void overloaded(float* x, int n) { EACH x[i] += 1; }
__global__ void overloaded(int* x, size_t n, bool adds, char term, Mode mode) { EACH x[i] += adds ? term + mode : 0; }
__global__ void records(Derived in, char, Wide wide, double2 pair, int3 triple, int n) {
  EACH in.data[i] = in.first * in.scale * in.taps[1] + wide.b.w + pair.y + triple.z;
}
__global__ void halves(__half* a, __half2* b, __nv_bfloat16* c, __half term, int n) {
  EACH atomicAdd(a, term), b[i] = __hadd2(b[i], b[i]), c[i] = c[i] * c[i];
}
__global__ void lists(const Node* heads, int* out, int n) {
  EACH for (const Node* node = heads + i; node; node = node->next) out[i] += node->value;
}
__global__ void variables(int n) { EACH table[i] = counter; }
__global__ void arrays(float rows[][8], void* raw, int n) { EACH rows[i][3] = static_cast<float*>(raw)[i]; }
__global__ void pitched(char* rows, size_t pitch, int n) { EACH reinterpret_cast<float*>(rows + blockIdx.y * pitch)[i] = 2; }
template <class T>
__global__ void integers_only(T* x, int n) {
  EACH x[i] <<= 1;
}

void instantiate(float* x) {
  for_each<<<1, 1>>>(5, [=] __device__(int i) { x[i] = i; });
  apply<<<1, 1>>>(Twice(), x, 1);
}
