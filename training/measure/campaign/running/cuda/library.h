// One kernel and its twins, loaded from a fat binary.
#pragma once

#include <map>
#include <vector>

#include "memory.cuh"

class Library {
 public:
  struct Variable {
    char* address;
    std::vector<char> initial;
  };

  explicit Library(const std::string& path) {
    require(cudaLibraryLoadFromFile(&library_, path.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0), "load the kernels");
  }

  Library(const Library&) = delete;
  ~Library() { cudaLibraryUnload(library_); }

  // The runtime takes a cudaKernel_t wherever it takes a kernel's address.
  const void* kernel(const std::string& name) const {
    cudaKernel_t found;
    require(cudaLibraryGetKernel(&found, library_, name.c_str()), "find a kernel");
    return found;
  }

  // Null if ptxas dropped it. It must first be asked for before any kernel of the library has run.
  const Variable* variable(const std::string& name, Word bytes) {
    if (const auto known = variables_.find(name); known != variables_.end()) return &known->second;
    void* address;
    size_t size;
    const cudaError_t status = cudaLibraryGetGlobal(&address, &size, library_, name.c_str());
    if (status == cudaErrorSymbolNotFound) return cudaGetLastError(), nullptr;
    require(status, "find a variable");
    if (size < bytes) throw Error("a variable is smaller than its type");
    return &(variables_[name] = {static_cast<char*>(address), clangpass_timer::download(static_cast<char*>(address), bytes)});
  }

 private:
  cudaLibrary_t library_;
  std::map<std::string, Variable> variables_;
};
