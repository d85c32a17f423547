// The runtime API, and the parts of the device's language that need the runtime's help.
#include <thread>

#include "scenario.h"

__global__ void add(int* data, int amount) { data[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

__global__ void __launch_bounds__(128) bounded(int* out) {
  __shared__ int tile[100];
  tile[threadIdx.x % 100] = 1;
  __syncthreads();
  *out = tile[*out];
}

SCENARIO(attributes) {
  cudaFuncAttributes found;
  CHECK(cudaFuncGetAttributes(&found, bounded));
  EXPECT(found.maxThreadsPerBlock == 128 && found.sharedSizeBytes == 400 && found.numRegs > 0 && found.numRegs < 32);
  EXPECT(found.ptxVersion == 90 && found.binaryVersion == 90);
  EXPECT(found.maxDynamicSharedSizeBytes == 48 * 1024 - 400 && found.preferredShmemCarveout == -1);

  int* out = managed<int>(1);
  bounded<<<1, 129>>>(out);
  EXPECT(cudaPeekAtLastError() == cudaErrorInvalidValue && cudaGetLastError() == cudaErrorInvalidValue);
  bounded<<<1, 128, 100000>>>(out);
  EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
  bounded<<<dim3(1, 65536), 128>>>(out);
  EXPECT(cudaGetLastError() == cudaErrorInvalidConfiguration);
  EXPECT(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 227 * 1024) ==
         cudaErrorInvalidValue);
  EXPECT(cudaLaunchKernel((void*)wait, 1, 1, nullptr) == cudaErrorInvalidDeviceFunction);
  EXPECT(cudaGetLastError() == cudaErrorInvalidDeviceFunction && *out == 0);

  CHECK(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  CHECK(cudaFuncSetAttribute(bounded, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
  CHECK(cudaFuncGetAttributes(&found, bounded));
  EXPECT(found.maxDynamicSharedSizeBytes == 100000 && found.preferredShmemCarveout == 50);
  bounded<<<1, 100, 100000>>>(out);
  wait();
  EXPECT(*out == 1);

  int blocks;
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 128, 100000));
  EXPECT(blocks == 2);
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 256, 0));
  EXPECT(blocks == 8);
  EXPECT(!strcmp(cudaGetErrorName(cudaErrorIllegalAddress), "cudaErrorIllegalAddress"));
}

SCENARIO(memory) {
  int host[8] = {1, 2, 3, 4, 5, 6, 7, 8}, *device;
  size_t pitch;
  CHECK(cudaMallocPitch(&device, &pitch, 16, 2));
  CHECK(cudaMemcpy2D(device, pitch, host, 16, 16, 2, cudaMemcpyHostToDevice));
  add<<<1, 4>>>(device + pitch / 4, 10);
  CHECK(cudaMemcpy2D(host, 16, device, pitch, 16, 2, cudaMemcpyDefault));
  EXPECT(host[3] == 4 && host[4] == 15 && host[7] == 18);

  EXPECT(cudaMemset(device, 0, 2 * pitch + 1) == cudaErrorInvalidValue);
  EXPECT(cudaMemcpy(host, host + 4, 4, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);
  EXPECT(cudaFree(device + 1) == cudaErrorInvalidValue);
  CHECK(cudaFree(device));
  EXPECT(cudaFree(device) == cudaErrorInvalidValue);
  EXPECT(cudaMalloc(&device, size_t(1) << 50) == cudaErrorMemoryAllocation);
  cudaGetLastError();

  CHECK(cudaHostRegister(host, sizeof host, cudaHostRegisterMapped));
  CHECK(cudaHostGetDevicePointer(&device, host, 0));
  add<<<1, 8>>>(device, 1);
  wait();
  EXPECT(host[0] == 2);

  // More than the address range holds, so addresses have to be reused.
  for (int round = 0; round < 100; ++round) {
    CHECK(cudaMalloc(&device, size_t(4) << 30));
    add<<<1, 1>>>(device + (1 << 30) - 1, 1);
    CHECK(cudaMemcpy(host, device + (1 << 30) - 1, 4, cudaMemcpyDeviceToHost));
    EXPECT(host[0] == 1);
    CHECK(cudaFree(device));
  }
}

__device__ int table[3] = {10, 20, 30};
__device__ int* middle = &table[1];
__constant__ double scale = 0.5;
__constant__ int offsets[2];
__managed__ int visits = 7;

__global__ void use_variables() { table[2] = *middle * scale + offsets[1], ++visits; }

SCENARIO(variables) {
  int value = 100;
  CHECK(cudaMemcpyToSymbol(offsets, &value, 4, 4));
  visits += 1;
  use_variables<<<1, 1>>>();
  CHECK(cudaMemcpyFromSymbol(&value, table, 4, 8));
  EXPECT(value == 110 && visits == 9);
  EXPECT(cudaMemcpyToSymbol(offsets, &value, 4, 8) == cudaErrorInvalidValue);
  EXPECT(cudaMemcpyToSymbol(value, &value, 4) == cudaErrorInvalidSymbol);
  CHECK(cudaDeviceReset());
  CHECK(cudaMemcpyFromSymbol(&value, table, 4, 8));
  EXPECT(value == 30);
}

struct Shape {
  __device__ virtual int area() const = 0;
  __device__ virtual ~Shape() {}
};
struct Square : Shape {
  int side = 3;
  __device__ int area() const override { return side * side; }
};
struct Dot : Shape {
  __device__ int area() const override { return 1; }
};
struct Row {
  char tag;
  int values[9];
};

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ int pick(const Row& row, int index) { return row.values[index]; }
__device__ __noinline__ Row doubled(Row row, int index) { return row.values[index] *= 2, row; }
__device__ int (*chosen)(int) = fibonacci;

__global__ void call_things(int* out, const __grid_constant__ Row row) {
  const int t = threadIdx.x;
  Shape* shape = t % 2 ? static_cast<Shape*>(new Square) : new Dot;
  __syncthreads();
  out[t] = shape->area() + 10 * chosen(t) + 1000 * pick(row, t) + 100000 * pick(doubled(row, t), t);
  delete shape;
}

SCENARIO(calls) {
  int* out = managed<int>(8);
  call_things<<<1, 8>>>(out, {'r', {1, 2, 3, 4, 5, 6, 7, 8, 9}});
  wait();
  const int fibonaccis[] = {0, 1, 1, 2, 3, 5, 8, 13};
  for (int t = 0; t < 8; ++t) EXPECT(out[t] == (t % 2 ? 9 : 1) + 10 * fibonaccis[t] + 201000 * (t + 1));
}

__global__ void greet() {
  const char word[] = {'t', char('0' + threadIdx.x), 0};
  printf("%s %c|%5.2f|%-4d|%llx|%*u|%.2s|100%%\n", word, 'c', 1.5f, -7, 1ull << 40, 3, blockIdx.x, "abc");
}

SCENARIO(printing) {
  std::puts("before");
  greet<<<2, 2>>>();
}

SCENARIO(graphs) {
  int* data = managed<int>(64);
  cudaStream_t stream, side;
  cudaEvent_t event;
  cudaStreamCaptureStatus status;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamCreate(&side));
  CHECK(cudaEventCreate(&event));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  add<<<1, 32, 0, stream>>>(data, 1);
  CHECK(cudaEventRecord(event, stream));
  CHECK(cudaStreamWaitEvent(side, event));
  CHECK(cudaMemcpyAsync(data + 63, data, 4, cudaMemcpyDefault, side));
  CHECK(cudaStreamIsCapturing(side, &status));
  EXPECT(status == cudaStreamCaptureStatusActive);
  CHECK(cudaEventRecord(event, side));
  CHECK(cudaStreamWaitEvent(stream, event));
  cudaGraph_t graph;
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaStreamIsCapturing(side, &status));
  EXPECT(status == cudaStreamCaptureStatusNone && data[0] == 0);

  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphLaunch(executable, stream));
  CHECK(cudaGraphLaunch(executable, stream));
  wait();
  EXPECT(data[31] == 2 && data[32] == 0 && data[63] == 2);

  cudaGraphNode_t nodes[3];
  size_t count = 3;
  cudaKernelNodeParams launch;
  CHECK(cudaGraphGetNodes(graph, nodes, &count));
  CHECK(cudaGraphKernelNodeGetParams(nodes[0], &launch));
  EXPECT(count == 2 && launch.func == (void*)add && launch.blockDim.x == 32 && *(int*)launch.kernelParams[1] == 1);
  int amount = 10;
  void* arguments[] = {launch.kernelParams[0], &amount};
  launch.kernelParams = arguments;
  launch.gridDim.x = 2;
  CHECK(cudaGraphExecKernelNodeSetParams(executable, nodes[0], &launch));
  CHECK(cudaGraphLaunch(executable, stream));
  wait();
  EXPECT(data[31] == 12 && data[32] == 10 && data[63] == 12);

  // An edit of the graph itself shows in new executables and updated ones, and in no others.
  amount = 100;
  launch.blockDim.x = 8;
  CHECK(cudaGraphKernelNodeSetParams(nodes[0], &launch));
  amount = -1;  // the node has its own copy
  cudaGraphExec_t edited;
  cudaGraphExecUpdateResultInfo update;
  CHECK(cudaGraphInstantiate(&edited, graph));
  CHECK(cudaGraphLaunch(edited, stream));
  CHECK(cudaGraphLaunch(executable, stream));
  wait();
  EXPECT(data[15] == 122 && data[16] == 22);
  CHECK(cudaGraphExecUpdate(executable, graph, &update));
  CHECK(cudaGraphLaunch(executable, stream));
  wait();
  EXPECT(data[15] == 222 && data[16] == 22);

  // So does an edit in place, through the pointers that the node hands out.
  CHECK(cudaGraphKernelNodeGetParams(nodes[0], &launch));
  *(int*)launch.kernelParams[1] = 1000;
  CHECK(cudaGraphKernelNodeSetParams(nodes[0], &launch));
  CHECK(cudaGraphInstantiate(&edited, graph));
  CHECK(cudaGraphLaunch(edited, stream));
  wait();
  EXPECT(data[15] == 1222 && data[16] == 22);

  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT(cudaStreamSynchronize(stream) == cudaErrorStreamCaptureUnsupported);
  EXPECT(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
  cudaGetLastError();
}

SCENARIO(host_threads) {
  std::vector<std::thread> workers;
  int* data = managed<int>(4 * 64);
  for (int worker = 0; worker < 4; ++worker)
    workers.emplace_back([=] {
      for (int round = 0; round < 200; ++round) add<<<2, 32>>>(data + 64 * worker, worker + 1);
      add<<<0, 32>>>(data, 1);  // this error is the worker's own
    });
  for (std::thread& worker : workers) worker.join();
  wait();
  for (int i = 0; i < 4 * 64; ++i) EXPECT(data[i] == 200 * (i / 64 + 1));
}

// Only a per-thread default stream can be captured.
SCENARIO(default_stream_capture) {
  int* data = managed<int>(1);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CHECK(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
  add<<<1, 1>>>(data, 5);
  CHECK(cudaStreamEndCapture(0, &graph));
  EXPECT(*data == 0);
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphLaunch(executable, 0));
  wait();
  EXPECT(*data == 5);
}
