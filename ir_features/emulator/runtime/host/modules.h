// The program's fat binaries, kernels and variables. Nothing is read or compiled before its first use.
#pragma once
#include <map>
#include <string>
#include <vector>

#include "../device/abi.h"
#include "api.h"

namespace emulator {

struct FatBinaryHeader {
  u32 magic;
  std::uint16_t version, header_size;
  u64 size;
};

struct FatBinaryWrapper {
  static constexpr int kDeviceLinked = 2;
  int magic, version;
  const FatBinaryHeader* binary;
  const FatBinaryHeader* const* linked_from;  // null-terminated; these hold the PTX of an -rdc build
};

struct Module {
  struct Variable {
    std::string name;
    char* address;
    u64 size;
    std::string image;        // its first bytes
    std::string relocations;  // pairs of 64-bit words: an offset, and the variable whose address is added there
  };

  // False if it holds no code for the emulated GPU.
  bool load();
  void initialise_variables();
  const Variable* variable(const std::string& name) const;

  const void* wrapper;
  bool is_loaded = false;
  std::string id;
  std::vector<Variable> variables;
  std::vector<u64> addresses;
  std::vector<std::pair<void**, std::string>> managed;  // the host's pointers to its managed variables
  std::map<std::string, std::string> originals;         // when comparing or sampling: by the entry of each twin
};

struct Kernel {
  struct Parameter {
    u32 offset, size;
  };
  static constexpr int kDefaultSharedLimit = 48 << 10;

  const KernelCode& code();
  Kernel* original() const;  // null unless it is a twin
  int max_threads() const;
  int resident_blocks_per_sm(int threads, size_t dynamic_shared_bytes) const;

  Module* module;
  const void* handle;  // the host address that it was registered under
  std::string name;
  bool is_described = false;
  u32 registers, local_bytes, static_shared_bytes, shared_begin, dynamic_shared_offset;
  u32 ptx_version, binary_version, declared_max_threads, required_block[3];
  std::vector<Parameter> parameters;
  int max_dynamic_shared_bytes, preferred_carveout;
  KernelCode compiled{};
};

// `handle` is a host function, any other registered address, or a cudaKernel_t.
cudaError_t find_kernel(const void* handle, Kernel*& kernel);
cudaError_t find_symbol(const void* symbol, const Module::Variable*& variable);
// The last that was registered, in any module unless one is given.
Kernel* kernel_named(const std::string& name, const Module* module = nullptr);
void reset_modules();
Module* add_module(const void* wrapper);
Kernel* add_kernel(Module* module, const void* handle, const char* name);
void remove_module(Module* module);

}  // namespace emulator
