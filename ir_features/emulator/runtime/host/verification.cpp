// Under `clangpass verify`: each launch of a twin is compared with its original. The bench_ functions serve bench.py.
#include <cstring>

#include "../trials/comparison.h"
#include "../trials/lazy.h"
#include "../trials/rehearsal.h"
#include "work.h"

namespace emulator {
namespace {

// On a bench, launches leave no trace and have a budget. In a program they take effect, however long they run.
std::optional<u64> bench_budget;

Json describe_call(const KernelCall& call) {
  std::vector<u32> offsets;
  for (const Kernel::Parameter& parameter : call.kernel->parameters) offsets.push_back(parameter.offset);
  Json record;
  record.text("kernel", call.kernel->name).triple("grid", &call.grid.x).triple("block", &call.block.x);
  return record.list("parameter_offsets", offsets);
}

bool has_twins(const Kernel& kernel) {
  for (const auto& [twin, original] : kernel.module->originals)
    if (original == kernel.name && kernel_named(twin, kernel.module)) return true;
  return false;
}

void write_record(const Json& record) { append_to_file(settings().comparisons_path, record.str() + "\n"); }

// JSON, valid until the next call: what `ask` says of the launch, or why it is invalid.
template <class Ask>
const char* answer(const char* entry, dim3 grid, dim3 block, size_t shared, void** arguments, Ask ask) {
  static ParameterSpace space;
  static std::string text;
  KernelCall call;
  const cudaError_t error = call.prepare(kernel_named(entry), grid, block, arguments, shared);
  text = (error ? Json().number("fault", error).text("message", cudaGetErrorString(error)) : ask(call.describe(space)))
             .str();
  return text.c_str();
}

}  // namespace

// Where the program's own launch was seen, the hook's word for it is not taken.
KernelCall original_of(const KernelCall& twin, Kernel& original) {
  u32 shape[4];
  std::memcpy(shape, twin.parameters.data(), sizeof shape);
  const auto size = [](u32 x, u32 y_and_z, u32 own_z) { return dim3(x, y_and_z & 0xffff, y_and_z >> 16 ? y_and_z >> 16 : own_z); };
  const Configuration asked = twin.requested.value_or(
      Configuration{size(shape[0], shape[1], twin.grid.z), size(shape[2], shape[3], twin.block.z), twin.shared_bytes});
  std::vector<void*> arguments;
  for (size_t index = 1; index < twin.kernel->parameters.size(); ++index)
    arguments.push_back(const_cast<char*>(&twin.parameters[twin.kernel->parameters[index].offset]));
  KernelCall call;
  if (const cudaError_t error = call.prepare(&original, asked.grid, asked.block, arguments.data(), asked.shared_bytes))
    stop(format("%s ran where its original cannot: %s", twin.kernel->name.c_str(), cudaGetErrorName(error)));
  return call;
}

Fault run_comparing(const KernelCall& call) {
  static ParameterSpace spaces[2];
  Kernel* const kernel = call.kernel->original();
  if (!kernel) {
    write_record(describe_call(call).flag("has_twins", has_twins(*call.kernel)));
    return bench_budget ? Fault::kNone : run_launch(call.describe(spaces[0]));
  }
  const KernelCall original = original_of(call, *kernel);
  Json record = describe_call(original).text("twin", call.kernel->name);
  if (bench_budget) {
    std::string bytes;
    for (const char byte : original.parameters) bytes += format("%02x", byte & 0xff);
    record.text("parameters", bytes);
  }
  const Trial kept =
      compare(original.describe(spaces[0]), call.describe(spaces[1]), bench_budget.value_or(~u64{0}), record);
  write_record(record);
  if (bench_budget) return Fault::kNone;
  kept.commit();
  if (int(kept.fault) < 0) stop(kept.message);
  if (kept.fault != Fault::kNone) report_fault(kept.message);
  return kept.fault;
}

EXPORT void bench_set_budget(u64 steps) { bench_budget = steps; }

// The host function, or null if the kernel is not registered.
EXPORT const void* bench_handle(const char* entry) {
  Kernel* const kernel = kernel_named(entry);
  return kernel && kernel->module->load() ? kernel->handle : nullptr;
}

EXPORT void* bench_variable(const char* entry, const char* name) {
  const Module::Variable* const variable = kernel_named(entry)->module->variable(name);
  return variable ? variable->address : nullptr;
}

EXPORT const char* bench_survey(const char* entry, dim3* grid, dim3* block, size_t shared, void** arguments,
                                u64 budget) {
  return answer(entry, *grid, *block, shared, arguments, [&](Launch launch) { return survey(launch, budget); });
}

EXPORT const char* bench_rehearse(const char* entry, dim3* grid, dim3* block, size_t shared, void** arguments,
                                  u64 budget, u64 thread_budget, Depth depth, const u64* blocks, u64 block_count) {
  return answer(entry, *grid, *block, shared, arguments, [&](Launch launch) {
    launch.chosen_blocks.assign(blocks, blocks + block_count);
    return rehearse(launch, budget, thread_budget, depth);
  });
}

EXPORT const char* bench_trace(const char* entry, dim3* grid, dim3* block, size_t shared, void** arguments, u64 budget,
                               Tracing tracing, const u64* blocks, u64 block_count) {
  return answer(entry, *grid, *block, shared, arguments, [&](Launch launch) {
    launch.chosen_blocks.assign(blocks, blocks + block_count);
    Conditions conditions{Order::kForward, budget};
    conditions.counts = true;
    conditions.tracing = tracing;
    const Trial trial = run_trial(launch, conditions);
    return Json().number("fault", int(trial.fault)).text("message", trial.message).raw("counts", trial.counts);
  });
}

EXPORT void* bench_reserve(u64 size) { return Arena::instance().allocate(size, MemoryKind::kLazy); }

EXPORT void bench_define(u64 start, u64 origin, u64 element_bytes, const Recipe* recipes, u32 count) {
  LazyBuffer::define(start, origin, element_bytes, recipes, count);
}

EXPORT void bench_release(u64 start) { LazyBuffer::release(start); }

}  // namespace emulator
