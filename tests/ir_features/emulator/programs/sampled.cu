// Launches that are far too large to run whole. Nothing is checked here.
__global__ void product(int n, int depth, const float* a, const float* b, float* c) {
  int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < depth; ++k) sum += a[i * depth + k] * b[k * n + j];
  c[i * n + j] = sum;
}

__global__ void transpose(int n, int pitch, const float* in, float* out) {
  __shared__ float tile[32 * 33];
  tile[threadIdx.y * pitch + threadIdx.x] = in[(blockIdx.y * 32 + threadIdx.y) * n + blockIdx.x * 32 + threadIdx.x];
  __syncthreads();
  out[(blockIdx.x * 32 + threadIdx.y) * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x * pitch + threadIdx.y];
}

__global__ void column(int n, const float* in, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i * n];
}

__global__ void endless(volatile int* flag) {
  while (!*flag) continue;
}

int main() {
  const int n = 4096;
  float* pool;
  cudaMalloc(&pool, 16ull * n * n * sizeof(float));
  float *a = pool, *b = pool + 4 * n * n, *c = pool + 8 * n * n;
  for (int depth : {256, 4 * n}) product<<<dim3(n / 32, n / 8), dim3(32, 8)>>>(n, depth, a, b, c);
  for (int pitch : {32, 33}) transpose<<<dim3(n / 32, n / 32), dim3(32, 32)>>>(n, pitch, a, b);
  column<<<n / 16, 16>>>(n, a, b);
  column<<<n, 256>>>(n, a, b);
  endless<<<1, 1>>>((int*)c + n * n);
  return cudaDeviceSynchronize();
}
