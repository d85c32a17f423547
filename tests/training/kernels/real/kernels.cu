__global__ void scale_add(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

__device__ double twice(double value) { return value + value; }

__global__ void double_plane(const double* in, double* out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) out[y * width + x] = twice(in[y * width + x]);
}

__global__ void reverse_in_block(const int* in, int* out) {
  __shared__ int staged[256];
  staged[threadIdx.x] = in[blockIdx.x * 256 + threadIdx.x];
  __syncthreads();
  out[blockIdx.x * 256 + threadIdx.x] = staged[255 - threadIdx.x];
}

__global__ void one_block(float* out) { out[threadIdx.x] = 1; }

__global__ void long_arithmetic(float* values, int steps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = values[i];
  while (steps-- && value > 0.1f) value = 3.9f * value * (1 - value);
  values[i] = value;
}
