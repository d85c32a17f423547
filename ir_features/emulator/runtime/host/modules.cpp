#include "modules.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "../device/arena.h"
#include "service.h"

namespace emulator {
namespace {

std::string bytes_of(const FatBinaryHeader* binary) {
  return {reinterpret_cast<const char*>(binary), binary->header_size + binary->size};
}

template <class T>
T symbol_in(void* library, const char* name) {
  return reinterpret_cast<T>(dlsym(library, name));
}

}  // namespace

bool Module::load() {
  if (is_loaded) return !id.empty();
  is_loaded = true;
  const auto& fat = *static_cast<const FatBinaryWrapper*>(wrapper);
  Message request = {"load", bytes_of(fat.binary)};
  if (fat.version == FatBinaryWrapper::kDeviceLinked)
    for (auto part = fat.linked_from; *part; ++part) request.push_back(bytes_of(*part));
  const Message reply = ask_service(request);
  id = reply[0];
  for (auto field = reply.begin() + 1; field != reply.end(); field += 5) {
    const u64 size = std::stoul(field[2]);
    const MemoryKind kind = field[1] == "const" ? MemoryKind::kConstant : MemoryKind::kVariable;
    char* address = static_cast<char*>(Arena::instance().allocate(size ? size : 1, kind, strdup(field[0].c_str())));
    if (!address) stop("the device variable " + field[0] + " does not fit in memory");
    variables.push_back({field[0], address, size, field[3], field[4]});
    addresses.push_back(u64(address));
  }
  initialise_variables();
  if (!id.empty() && (!settings().comparisons_path.empty() || settings().sampling == Sampling::kWithTwins)) {
    const Message pairs = ask_service({"twins", id});
    for (auto name = pairs.begin(); name != pairs.end(); name += 2) originals[name[0]] = name[1];
  }
  for (const auto& [host_pointer, name] : managed)
    if (const Variable* found = variable(name)) *host_pointer = found->address;
  return !id.empty();
}

void Module::initialise_variables() {
  for (const Variable& variable : variables) {
    variable.image.copy(variable.address, variable.size);
    for (size_t next = 0; next < variable.relocations.size(); next += 2 * sizeof(u64)) {
      u64 relocation[2], word;
      std::memcpy(relocation, &variable.relocations[next], sizeof relocation);
      std::memcpy(&word, variable.address + relocation[0], sizeof word);
      word += addresses[relocation[1]];
      std::memcpy(variable.address + relocation[0], &word, sizeof word);
    }
  }
}

const Module::Variable* Module::variable(const std::string& name) const {
  for (const Variable& variable : variables)
    if (variable.name == name) return &variable;
  return nullptr;
}

Kernel* Kernel::original() const {
  const auto paired = module->originals.find(name);
  return paired == module->originals.end() ? nullptr : kernel_named(paired->second, module);
}

const KernelCode& Kernel::code() {
  if (compiled.entry) return compiled;
  void* library = dlopen(ask_service({"compile", module->id, name})[0].c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) stop(format("cannot load the compiled kernel: %s", dlerror()));
  compiled.entry = symbol_in<decltype(compiled.entry)>(library, "kernel_entry");
  compiled.sites = symbol_in<const char*>(library, "kernel_sites");
  if (!settings().counts_path.empty()) {
    compiled.block_count = *symbol_in<const u32*>(library, "kernel_block_count");
    compiled.block_runs = *symbol_in<u64* const*>(library, "kernel_block_runs");
    compiled.block_classes = symbol_in<const u32*>(library, "kernel_block_classes");
    compiled.block_forks = symbol_in<const char*>(library, "kernel_block_forks");
    compiled.block_table = symbol_in<const char*>(library, "kernel_block_table");
    compiled.origin_table = symbol_in<const char*>(library, "kernel_origin_table");
  }
  compiled.shared_gaps = symbol_in<const u32*>(library, "kernel_shared_gaps");
  return compiled;
}

}  // namespace emulator
