// A private copy of a library of kernels. The hook reads CLANGPASS_PICK once, so each pick needs its own.
#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <vector>

#include "support.h"

struct Launch {
  unsigned position;  // of the kernel in its library
  dim3 grid, block;
  std::vector<Word> arguments;
};

// What reached the GPU, as opposed to what was asked for.
struct Observed {
  dim3 grid, block;
  int registers = 0, local_bytes = 0;
};

class Contender {
 public:
  Contender(const std::string& library, int pick) : pick_(std::to_string(pick)) {
    // The loader takes a path that it has seen for the same library.
    static int copies = 0;
    const std::string path = library + "." + std::to_string(copies++);
    std::filesystem::copy_file(library, path, std::filesystem::copy_options::overwrite_existing);
    handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    std::filesystem::remove(path);
    launch_ = reinterpret_cast<decltype(launch_)>(handle_ ? dlsym(handle_, "launch_kernel") : nullptr);
    if (!launch_) throw Error("cannot load a copy of " + library + ": " + dlerror());
  }

  Contender(const Contender&) = delete;
  ~Contender() { dlclose(handle_); }

  void enqueue(const Launch& launch, cudaStream_t stream) {
    if (!has_launched_) setenv("CLANGPASS_PICK", pick_.c_str(), 1);
    has_launched_ = true;
    launch_(launch.position, launch.grid, launch.block, stream, launch.arguments.data());
  }

  // The hook's log tells each outcome only once for a kernel. A captured launch tells it every time.
  Observed observe(const Launch& launch, cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaKernelNodeParams parameters;
    size_t count = 1;
    require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "capture a launch");
    enqueue(launch, stream);
    require(cudaStreamEndCapture(stream, &graph), "capture a launch");
    require(cudaGraphGetNodes(graph, &node, &count), "find the captured launch");
    require(cudaGraphKernelNodeGetParams(node, &parameters), "read the captured launch");
    cudaFuncAttributes attributes{};
    if (cudaFuncGetAttributes(&attributes, parameters.func) != cudaSuccess) cudaGetLastError();
    cudaGraphDestroy(graph);
    return {parameters.gridDim, parameters.blockDim, attributes.numRegs, int(attributes.localSizeBytes)};
  }

 private:
  std::string pick_;
  bool has_launched_ = false;
  void* handle_;
  void (*launch_)(unsigned, dim3, dim3, cudaStream_t, const Word*);
};
