// What nvcc's generated code registers at start-up, and the look-up of kernels and variables by host address.
#include <cstring>
#include <map>
#include <set>

#include "modules.h"
#include "service.h"

namespace emulator {
namespace {

struct Registry {
  std::set<Module*> modules;
  // Several modules may register one address, that of a template or inline definition. The first counts.
  std::multimap<const void*, Kernel*> kernels;
  std::multimap<std::string, Kernel*> by_name;
  std::multimap<const void*, std::pair<Module*, std::string>> symbols;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

template <class Map>
auto* first_of(Map& map, const void* key) {
  const auto found = map.lower_bound(key);
  return found != map.end() && found->first == key ? &found->second : nullptr;
}

template <class Map, class Condition>
void erase_where(Map& map, Condition condition) {
  for (auto entry = map.begin(); entry != map.end();) entry = condition(entry->second) ? map.erase(entry) : ++entry;
}

cudaError_t describe(Kernel& kernel) {
  if (!kernel.module->load()) return cudaErrorNoKernelImageForDevice;
  const Message reply = ask_service({"describe", kernel.module->id, kernel.name});
  if (reply.empty()) return cudaErrorInvalidDeviceFunction;
  auto field = reply.begin();
  for (u32* number :
       {&kernel.registers, &kernel.local_bytes, &kernel.static_shared_bytes, &kernel.shared_begin,
        &kernel.dynamic_shared_offset, &kernel.ptx_version, &kernel.binary_version, &kernel.declared_max_threads,
        kernel.required_block, kernel.required_block + 1, kernel.required_block + 2})
    *number = std::stoul(*field++);
  kernel.parameters.clear();
  for (; field != reply.end(); field += 2)
    kernel.parameters.push_back({u32(std::stoul(field[0])), u32(std::stoul(field[1]))});
  kernel.max_dynamic_shared_bytes = Kernel::kDefaultSharedLimit - kernel.static_shared_bytes;
  kernel.preferred_carveout = cudaSharedmemCarveoutDefault;
  kernel.is_described = true;
  return cudaSuccess;
}

}  // namespace

cudaError_t find_kernel(const void* handle, Kernel*& kernel) {
  Kernel** const found = first_of(registry().kernels, handle);
  if (!found) return cudaErrorInvalidDeviceFunction;
  kernel = *found;
  return kernel->is_described ? cudaSuccess : describe(*kernel);
}

cudaError_t find_symbol(const void* symbol, const Module::Variable*& variable) {
  if (const auto* found = first_of(registry().symbols, symbol)) {
    if (!found->first->load()) return cudaErrorNoKernelImageForDevice;
    return (variable = found->first->variable(found->second)) ? cudaSuccess : cudaErrorInvalidSymbol;
  }
  // Host code knows a managed variable by its device address.
  for (const Module* module : registry().modules)
    for (const auto& [host_pointer, name] : module->managed)
      if (*host_pointer == symbol && (variable = module->variable(name))) return cudaSuccess;
  return cudaErrorInvalidSymbol;
}

Kernel* kernel_named(const std::string& name, const Module* module) {
  const auto [first, end] = registry().by_name.equal_range(name);
  for (auto entry = end; entry != first;)
    if (Kernel* const kernel = (--entry)->second; !module || kernel->module == module) return kernel;
  return nullptr;
}

void reset_modules() {
  for (Module* module : registry().modules) {
    for (const Module::Variable& variable : module->variables) std::memset(variable.address, 0, variable.size);
    module->initialise_variables();
  }
  for (const auto& entry : registry().kernels) entry.second->is_described = false;
}

Module* add_module(const void* wrapper) {
  const std::lock_guard lock(api_mutex());
  return *registry().modules.insert(new Module{wrapper}).first;
}

// The records stay allocated, because graphs may point to them.
void remove_module(Module* module) {
  const std::lock_guard lock(api_mutex());
  erase_where(registry().kernels, [module](const Kernel* kernel) { return kernel->module == module; });
  erase_where(registry().by_name, [module](const Kernel* kernel) { return kernel->module == module; });
  erase_where(registry().symbols, [module](const auto& symbol) { return symbol.first == module; });
  registry().modules.erase(module);
}

// A kernel of a loaded library has no host function, and so no handle but itself.
Kernel* add_kernel(Module* module, const void* handle, const char* name) {
  const std::lock_guard lock(api_mutex());
  Kernel* const kernel = new Kernel{module, handle, name};
  if (handle) registry().kernels.insert({handle, kernel});
  else kernel->handle = kernel;
  registry().kernels.insert({kernel, kernel});
  registry().by_name.insert({name, kernel});
  return kernel;
}

EXPORT Module* __cudaRegisterFatBinary(const void* wrapper) { return add_module(wrapper); }

EXPORT void __cudaRegisterFatBinaryEnd(Module*) {}

EXPORT void __cudaUnregisterFatBinary(Module* module) { remove_module(module); }

EXPORT void __cudaRegisterFunction(Module* module, const void* handle, char*, const char* name, int, uint3*, uint3*,
                                   dim3*, dim3*, int*) {
  add_kernel(module, handle, name);
}

EXPORT void __cudaRegisterVar(Module* module, const void* symbol, char*, const char* name, int, size_t, int, int) {
  const std::lock_guard lock(api_mutex());
  registry().symbols.insert({symbol, {module, name}});
}

EXPORT void __cudaRegisterManagedVar(Module* module, void** host_pointer, char*, const char* name, int, size_t, int,
                                     int) {
  const std::lock_guard lock(api_mutex());
  module->managed.emplace_back(host_pointer, name);
}

// Called before host code first touches a managed variable, which another module may define.
EXPORT char __cudaInitModule(Module*) {
  const std::lock_guard lock(api_mutex());
  for (Module* module : registry().modules)
    if (!module->managed.empty()) module->load();
  return 1;
}

EXPORT cudaError_t cudaGetKernel(cudaKernel_t* result, const void* handle) {
  return query([&] {
    Kernel** const found = first_of(registry().kernels, handle);
    return found ? answer(result, reinterpret_cast<cudaKernel_t>(*found)) : cudaErrorInvalidDeviceFunction;
  });
}

EXPORT cudaError_t __cudaGetKernel(cudaKernel_t* result, const void* handle) { return cudaGetKernel(result, handle); }

}  // namespace emulator
