// Picks a twin or the original from the actual grid, block and device. Written as tables.h is.
namespace {
namespace clangpass_hook {

CLANGPASS_INLINE bool is_valid(const Launch& launch) {
  const Size &grid = launch.grid, &block = launch.block;
  return grid.x - 1 < 0x7fffffffu && grid.y - 1 < 65535 && grid.z - 1 < 65535 && block.x - 1 < 1024 &&
         block.y - 1 < 1024 && block.z - 1 < 64 && launch.threads() <= 1024;
}

// Threads that differ only in an index that the kernel ignores do the same work. Where that work is `sum[i] += ...`,
// it is a race that often works, because each keeps the sum in a register. A twin may read it back from memory.
CLANGPASS_INLINE bool repeats_updates(const Kernel& kernel, const Launch& launch) {
  const Size &block = launch.block, &grid = launch.grid;
  const unsigned wide_axes =
      (block.x > 1) | (block.y > 1) << 1 | (block.z > 1) << 2 | (grid.x > 1) << 3 | (grid.y > 1) << 4 | (grid.z > 1) << 5;
  return wide_axes & kernel.single_axes;
}

// An argument of 2^31 or more, or as far below zero, meets no limit.
CLANGPASS_INLINE bool holds(const Limit& limit, const Launch& launch, void* const* given) {
  long long sum = limit.constant;
  for (const Summand* each = limit.summands; each != limit.summands + limit.summand_count; ++each) {
    const long long value = value_of(each->operand, launch, given);
    if (value != static_cast<int>(value) || (value < 0 && !each->is_signed)) return false;
    sum += value * each->coefficient;
  }
  return sum >= 0;
}

CLANGPASS_FAST bool is_within_limits(const Kernel& kernel, const Launch& launch, void* const* given) {
  bool is_met = false;
  for (const Limit* limit = kernel.limits; limit != kernel.limits + kernel.limit_count; ++limit) {
    is_met = is_met || holds(*limit, launch, given);
    if (limit->is_last && !is_met) return false;
    if (limit->is_last) is_met = false;
  }
  return true;
}

// Factors are powers of two.
CLANGPASS_INLINE unsigned divide_up(unsigned size, unsigned factor) { return ((size - 1) >> __builtin_ctz(factor)) + 1; }

CLANGPASS_INLINE bool divides(unsigned factor, unsigned size) { return !(size & (factor - 1)); }

// A block's copies use the same shared memory in turn, so a twin needs as much as the original.
CLANGPASS_INLINE Launch merge(const Launch& launch, const Twin& twin) {
  return Launch{{divide_up(launch.grid.x, twin.block_x), divide_up(launch.grid.y, twin.block_y), launch.grid.z},
                {divide_up(launch.block.x, twin.thread_x), divide_up(launch.block.y, twin.thread_y), launch.block.z},
                launch.shared, launch.stream, launch.attributes, launch.attribute_count, launch.route};
}

CLANGPASS_INLINE Launch coarsen(const Launch& launch, const Twin& twin, int ordinal) {
  Launch coarse = merge(launch, twin);
  if (twin.lane >= 0) remap(coarse, twin.lane, describe(ordinal).sm_count);
  return coarse;
}

CLANGPASS_INLINE int check_shape(const Launch& launch, const Twin& twin) {
  if (twin.needs_even_split && !(divides(twin.thread_x, launch.block.x) && divides(twin.thread_y, launch.block.y))) return kUneven;
  return twin.needs_whole_warps && launch.block.x / twin.thread_x % kWarp ? int(kSplitsWarps) : 0;
}

// A misaligned twin takes its scalar path, which touches more sectors than the original.
CLANGPASS_INLINE bool is_aligned(const Twin& twin, void* const* given) {
  for (const Multiple* each = twin.multiples; each != twin.multiples + twin.multiple_count; ++each) {
    const unsigned char lowest_byte = static_cast<const unsigned char*>(given[each->parameter])[each->offset];
    if (lowest_byte & (each->of - 1)) return false;
  }
  return true;
}

CLANGPASS_INLINE const Measured* measured_for(const Kernel& kernel, const Launch& launch, const Device& device) {
  if (!kernel.measured_count) return nullptr;
  const unsigned long long shape = launch.shape();
  const unsigned gpu = device.key();
  for (const Measured* each = kernel.measured; each != kernel.measured + kernel.measured_count; ++each)
    if (each->shape == shape && each->gpu == gpu) return each;
  return nullptr;
}

CLANGPASS_INLINE int check_threads_apart(const Kernel& kernel, const Launch& launch, void* const* given) {
  if (repeats_updates(kernel, launch)) return kRace;
  return kernel.limit_count && !is_within_limits(kernel, launch, given) ? int(kExchanges) : 0;
}

// What a twin needs to give the original's results. Neither force nor a profile waives it.
CLANGPASS_INLINE int check_soundness(const Kernel& kernel, const Launch& launch, void* const* given, int index, int ordinal) {
  if (const int reason = check_threads_apart(kernel, launch, given)) return reason;
  if (const int reason = check_shape(launch, kernel.twins[index])) return reason;
  const TwinState::Limits limits = limits_of(kernel, index, ordinal);
  if (limits.obstacle) return limits.obstacle;
  const Launch coarse = coarsen(launch, kernel.twins[index], ordinal);
  return !coarse.grid.x || coarse.threads() > limits.max_threads ? int(kDoesNotFit) : 0;
}

// The model was asked about typical launches, and knew nothing of what the driver compiles. This holds it to the real one.
CLANGPASS_FAST int check_pick(const Kernel& kernel, const Launch& launch, void* const* given, int index, int block_class,
                              int ordinal) {
  if (const int reason = check_soundness(kernel, launch, given, index, ordinal)) return reason;
  const Twin& twin = kernel.twins[index];
  const Launch coarse = merge(launch, twin);
  const unsigned copies = twin.thread_x * twin.thread_y, threads = launch.threads();
  if (copies > 1 && ((twin.lane < 0 && coarse.threads() % kWarp) || coarse.threads() * copies != threads)) return kPoorShape;
  if (twin.thread_x > 1 && threads > launch.block.x && launch.block.x < kClasses[block_class].width) return kPoorShape;
  // Blocks at a ragged edge of the grid run their copies in sequence, so they must be few.
  if ((!divides(twin.block_x, launch.grid.x) && coarse.grid.x < 8) || (!divides(twin.block_y, launch.grid.y) && coarse.grid.y < 8))
    return kNarrowGrid;
  if (limits_of(kernel, index, ordinal).spills) return kSpills;
  return is_aligned(twin, given) ? 0 : int(kMisaligned);
}

CLANGPASS_INLINE int follow_chart(const Kernel& kernel, const Launch& launch, void* const* given, const Device& device, int ordinal) {
  const int waves = wave_level(launch, device);
  if (waves < 0) return kTooSmall;
  if (!kernel.chart.target_count) return kNoGain;
  const Target& target = target_for(kernel.chart, device);
  const int block_class = class_of(launch), cell = cell_of(kernel.chart, target, block_class, waves, launch, given, device);
  if (cell < 0) return cell;
  const int first = target.first[cell] - kFirstTwinLetter, second = target.second[cell] - kFirstTwinLetter;
  if (first < 0) return target.first[cell] == kNoGainLetter ? kNoGain : kTooSmall;
  const int reason = check_pick(kernel, launch, given, first, block_class, ordinal);
  if (!reason) return first;
  return second >= 0 && !check_pick(kernel, launch, given, second, block_class, ordinal) ? second : reason;
}

// Makes no call of the runtime. The kernel must be settled on the device.
CLANGPASS_FAST int choose(const Kernel& kernel, const Launch& launch, void* const* given, int ordinal) {
  const Device device = describe(ordinal);
  const Measured* measured = measured_for(kernel, launch, device);
  if (!measured && !kernel.is_forced) return follow_chart(kernel, launch, given, device, ordinal);
  const int index = measured ? measured->twin : settings().pick;
  if (index < 0) return kProfiled;
  if (index >= kernel.twin_count) return kUndecided;
  if (const int reason = check_soundness(kernel, launch, given, index, ordinal)) return reason;
  return !measured || is_aligned(kernel.twins[index], given) ? index : int(kMisaligned);
}

struct Choice {
  int outcome;
  Place place;
};

CLANGPASS_INLINE Choice keep_original(int reason) { return Choice{reason, {0, kUnknownContext}}; }

// Among devices that are alike and have all had the kernel's first launch, keeping the original takes no call.
CLANGPASS_INLINE Choice choose_for_current_device(Kernel& kernel, const void* original, const Launch& launch, void* const* given) {
  const Machine machine = read_cached(known_machine());
  const Word settled = __atomic_load_n(&kernel.settled, __ATOMIC_ACQUIRE);
  const bool is_chosen_for_first = machine.are_alike && settled == ~0ull >> (kMaxDevices - machine.device_count);
  int outcome = is_chosen_for_first ? choose(kernel, launch, given, 0) : 0, ordinal;
  if (outcome < 0) return keep_original(outcome);
  if (const int reason = find_device(ordinal)) return keep_original(reason);
  const bool was_settled = settled >> ordinal & 1;
  if (was_settled && (ordinal || !is_chosen_for_first)) outcome = choose(kernel, launch, given, ordinal);
  if (outcome < 0) return keep_original(outcome);
  const Place place = {ordinal, current_context()};
  if (was_settled && is_settled(kernel, place)) return Choice{outcome, place};
  if (const int reason = clangpass_hook::check_capture(launch.stream)) return keep_original(reason);
  if (const int reason = load_twins(kernel, original, place)) return keep_original(reason);
  return Choice{choose(kernel, launch, given, ordinal), place};
}

}  // namespace clangpass_hook
}  // namespace
