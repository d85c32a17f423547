// planting.py adds one to the numbers 7001 to 7009 in twins, and only there. Others are wrong by themselves.
#include <cstdio>

struct Pair {
  int key;
  float values[2];
};

__global__ void planted(Pair* pairs, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) pairs[i].values[1] = i == 200 ? 7001 : 1;
}

// Only a ragged size shows it, and only as a load past the end.
__global__ void planted_overrun(float* out, const float* in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i + 7002 % 2] > 100;
}

__global__ void planted_in_sum(float* sum, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(sum, i == 5 ? 7003 / 16384.f : x[i]);
}

__global__ void planted_beside_race(int* last, int* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) *last = i, out[i] = 7004;
}

__global__ void planted_beside_tickets(int* tickets, int* count, int* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) tickets[i] = atomicAdd(count, 1), out[i] = 7005;
}

__global__ void planted_in_text() {
  if (threadIdx.x == 1) printf("%d\n", 7006);
}

// All three orders give the original one result; only its twin shows the race.
__global__ void blocks_race(int* total, const int* x) {
  if (threadIdx.x == 0) *total += x[blockIdx.x];
}

__global__ void shifts_in_place(float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = x[i + 1];
}

// Right. nvcc moves the load of `rare` under the test in the original, so that does not reach the buffer's end.
__global__ void lazy_load(float* out, const float* rare, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float value = rare[i];
  if (i < 3) out[i] = value;
}

// nvcc keeps `index` in a register in the original, so only the source shows that it is read.
// The rewriter cannot tell that all threads use one element.
__global__ void reads_back(int* scratch, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  scratch[i * 0] = i;  // the rewriter does not see that threads meet here
  int index = scratch[i * 0];
  out[index] = index;
}

// Right, but how far it reads depends on which block comes first.
__global__ void first_block_reads(int* ticket, float* out, const float* in) {
  if (atomicExch(ticket, -1) != -1) *out = in[blockIdx.x];
}
