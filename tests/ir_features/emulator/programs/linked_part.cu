// Goes with linked_main.cu.
static __device__ int own = 2;
static __global__ void read_own(int* out) { *out = own; }

__device__ int exported = 5;

__device__ int staged_sum(int value) {
  __shared__ int values[64];
  values[threadIdx.x] = value;
  __syncthreads();
  int sum = 0;
  for (int each : values) sum += each;
  return sum;
}

int launch_part() {
  int *device, result = 0;
  cudaMalloc(&device, sizeof result);
  read_own<<<1, 1>>>(device);
  cudaMemcpy(&result, device, sizeof result, cudaMemcpyDeviceToHost);
  return result;
}
