// Libraries: fat binaries that a program loads while it runs.
#include <cstring>
#include <fstream>
#include <iterator>

#include "modules.h"

struct CUlib_st {
  std::string bytes;
  emulator::FatBinaryWrapper wrapper;
  emulator::Module* module;
};

namespace emulator {
namespace {

bool is_whole_fat_binary(const std::string& bytes) {
  constexpr u32 kMagic = 0xBA55ED50;
  FatBinaryHeader header{};
  bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
  return header.magic == kMagic && header.size < bytes.size() && header.header_size + header.size <= bytes.size();
}

}  // namespace

// The options concern only the driver's compiler and what it keeps.
EXPORT cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t* result, const char* path, cudaJitOption*, void**, unsigned,
                                           cudaLibraryOption*, void**, unsigned) {
  return call([&] {
    std::ifstream file(path ? path : "", std::ios::binary);
    if (!result || !file) return cudaErrorInvalidValue;
    auto* const library = new CUlib_st{{std::istreambuf_iterator<char>(file), {}}};
    if (!is_whole_fat_binary(library->bytes))
      stop(format("the emulator loads only fat binaries with PTX, as `nvcc -fatbin` makes them; %s is none", path));
    library->wrapper.binary = reinterpret_cast<const FatBinaryHeader*>(library->bytes.data());
    library->module = add_module(&library->wrapper);
    if (library->module->load()) return answer(result, library);
    cudaLibraryUnload(library);
    return cudaErrorNoKernelImageForDevice;
  });
}

EXPORT cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  return query([&] {
    if (!library) return cudaErrorInvalidValue;
    remove_module(library->module);
    delete library;
    return cudaSuccess;
  });
}

EXPORT cudaError_t cudaLibraryGetKernel(cudaKernel_t* result, cudaLibrary_t library, const char* name) {
  return call([&] {
    if (!library || !name) return cudaErrorInvalidValue;
    Kernel* kernel = kernel_named(name, library->module);
    if (!kernel) kernel = add_kernel(library->module, nullptr, name);
    return find_kernel(kernel, kernel) ? cudaErrorSymbolNotFound : answer(result, reinterpret_cast<cudaKernel_t>(kernel));
  });
}

EXPORT cudaError_t cudaLibraryGetGlobal(void** address, size_t* bytes, cudaLibrary_t library, const char* name) {
  return call([&] {
    if (!library || !name || (!address && !bytes)) return cudaErrorInvalidValue;
    const Module::Variable* variable = library->module->variable(name);
    if (!variable) return cudaErrorSymbolNotFound;
    answer(address, variable->address);
    answer(bytes, variable->size);
    return cudaSuccess;
  });
}

}  // namespace emulator
