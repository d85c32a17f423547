// The launch hook: picks a twin or the original from the actual grid, block and device.
//
// This text goes into nvcc's launch stubs, after the user's preprocessed file. It can include nothing, and it names
// library functions by symbol, since the program may declare them differently or not at all.
// CLANGPASS_STREAM_SUFFIX is "_ptsz" where the default stream is per thread, and otherwise "".
namespace {
namespace clangpass_hook {

namespace library {
extern "C" {
char* clangpass_getenv(const char*) __asm__("getenv");
int clangpass_dprintf(int, const char*, ...) __asm__("dprintf");
unsigned clangpass_push(::dim3, ::dim3, ::size_t, void*) __asm__("__cudaPushCallConfiguration");
::cudaError_t clangpass_launch(const void*, ::dim3, ::dim3, void**, ::size_t, ::cudaStream_t)
    __asm__("cudaLaunchKernel" CLANGPASS_STREAM_SUFFIX);
::cudaError_t clangpass_is_capturing(::cudaStream_t, ::cudaStreamCaptureStatus*)
    __asm__("cudaStreamIsCapturing" CLANGPASS_STREAM_SUFFIX);
}
}  // namespace library

const int kMaxDevices = 64;
const unsigned kWarp = 32;
const unsigned kMinTwinWaves = 3;
const unsigned kDefaultRegisters = 32;
const unsigned kDefaultSharedLimit = 48 * 1024;

struct Twin {
  const char* variant;
  unsigned thread_x, thread_y, block_x, block_y;
  bool needs_even_split, needs_whole_warps;
};

// What is known of a twin on each device. Its address is the handle under which the twin is registered.
struct TwinState {
  struct alignas(4) Limits {
    unsigned short max_threads;
    unsigned char registers;
    unsigned char is_loaded;
  } limits[kMaxDevices];
  bool has_carveout;
};

// The first rule that matches a launch decides it. A twin of -1 is the original.
struct Rule {
  unsigned short sm;
  bool is_flat;
  unsigned short max_width, max_threads, min_waves;
  signed char twin;
};

struct Kernel {
  const char* name;
  const char* why_no_twin;
  bool is_forced;
  unsigned min_row;  // threads whose neighbouring accesses fill a sector
  unsigned single_axes;  // bits for the block's x, y, z and the grid's: see repeats_updates
  const Twin* twins;
  TwinState* states;
  int twin_count;
  const Rule* rules;
  int rule_count;
  unsigned long long logged;
};

struct Launch {
  ::dim3 grid, block;
  ::size_t shared;
  ::cudaStream_t stream;
  unsigned threads() const { return block.x * block.y * block.z; }
  unsigned long long blocks() const { return 1ull * grid.x * grid.y * grid.z; }
};

// An outcome is the index of the twin that ran, or one of these.
enum Reason {
  kNoTwin = -1, kDisabled = -2, kInvalid = -3, kNoDevice = -4, kCapturing = -5, kUndecided = -6, kTooSmall = -7,
  kNoGain = -8, kPoorShape = -9, kOccupancy = -10, kDoesNotFit = -11, kClusters = -12,
  kRace = -13, kUneven = -14, kSplitsWarps = -15
};

inline const char* explain(const Kernel& kernel, int reason) {
  switch (reason) {
    case kNoTwin: return kernel.why_no_twin;
    case kDisabled: return "CLANGPASS_DISABLE is set";
    case kInvalid: return "the launch is invalid";
    case kNoDevice: return "the device could not be queried";
    case kCapturing: return "the stream is being captured";
    case kUndecided: return "the build made no decision for this GPU";
    case kTooSmall: return "the launch is too small to gain";
    case kNoGain: return "the model estimates no gain for this launch";
    case kPoorShape: return "the twin's block would have partial warps or narrow rows";
    case kOccupancy: return "the twin would keep fewer threads resident";
    case kClusters: return "it is launched in clusters";
    case kRace: return "several of its threads update the same elements, which is a race";
    case kUneven: return "its threads cooperate, and the factor does not divide the block";
    case kSplitsWarps: return "it needs its warps intact, and the twin's rows would not be whole warps";
    default: return "the twin does not fit this launch";
  }
}

// Threads may race to fill a cache, but they all store the same value.
template <class T>
inline T read_cached(T& cache) {
  T value;
  __atomic_load(&cache, &value, __ATOMIC_RELAXED);
  return value;
}

template <class T>
inline T write_cached(T& cache, T value) {
  __atomic_store(&cache, &value, __ATOMIC_RELAXED);
  return value;
}

struct alignas(8) Settings {
  bool is_read, is_disabled, logs, coarsens_graphs;
  int pick;
};

inline int number_in(const char* variable) {
  const char* text = library::clangpass_getenv(variable);
  if (!text || !*text) return 0;
  if (*text < '0' || *text > '9') return 1;
  int number = 0;
  for (; *text >= '0' && *text <= '9' && number < 1000; ++text) number = 10 * number + (*text - '0');
  return number;
}

inline Settings settings() {
  static Settings cache;
  const Settings known = read_cached(cache);
  if (known.is_read) return known;
  return write_cached(cache, Settings{true, number_in("CLANGPASS_DISABLE") != 0, number_in("CLANGPASS_LOG") != 0,
                                      number_in("CLANGPASS_GRAPHS") != 0, number_in("CLANGPASS_PICK")});
}

// Keeps our own failed calls out of cudaGetLastError.
struct ErrorGuard {
  const bool was_clear = ::cudaPeekAtLastError() == ::cudaSuccess;
  bool failed(::cudaError_t status) const {
    if (status != ::cudaSuccess && was_clear) (void)::cudaGetLastError();
    return status != ::cudaSuccess;
  }
};

struct alignas(8) Device {
  unsigned short sm, sm_count, max_threads;
  unsigned char max_blocks, kilo_registers;

  // Each of an SM's four schedulers has its own registers, handed out in eights.
  unsigned resident_blocks(unsigned threads, unsigned registers) const {
    const unsigned by_registers = kilo_registers * 1024u / 4 / (((registers ? registers : 1) + 7) / 8 * 8 * kWarp) * 4;
    const unsigned warps = by_registers < max_threads / kWarp ? by_registers : max_threads / kWarp;
    const unsigned blocks = warps / ((threads + kWarp - 1) / kWarp);
    return blocks < max_blocks ? blocks : max_blocks;
  }

  unsigned long long waves(const Launch& launch, unsigned registers) const {
    const unsigned at_once = sm_count * resident_blocks(launch.threads(), registers);
    return at_once ? launch.blocks() / at_once : 0;
  }
};

inline Device describe(int ordinal) {
  static Device cache[kMaxDevices];
  const Device known = read_cached(cache[ordinal]);
  if (known.sm) return known;
  const ::cudaDeviceAttr wanted[] = {::cudaDevAttrComputeCapabilityMajor,      ::cudaDevAttrComputeCapabilityMinor,
                                     ::cudaDevAttrMultiProcessorCount,         ::cudaDevAttrMaxThreadsPerMultiProcessor,
                                     ::cudaDevAttrMaxBlocksPerMultiprocessor, ::cudaDevAttrMaxRegistersPerMultiprocessor};
  const ErrorGuard guard;
  int value[6];
  for (int i = 0; i < 6; ++i)
    if (guard.failed(::cudaDeviceGetAttribute(&value[i], wanted[i], ordinal))) return known;
  typedef unsigned short Short;
  typedef unsigned char Byte;
  return write_cached(cache[ordinal], Device{Short(10 * value[0] + value[1]), Short(value[2]), Short(value[3]),
                                             Byte(value[4]), Byte(value[5] / 1024)});
}

// Loading a kernel can synchronise, so the twins load when the original does: at its first launch.
inline void load_twins(const Kernel& kernel, int device) {
  const ErrorGuard guard;
  for (int i = 0; i < kernel.twin_count; ++i) {
    TwinState::Limits limits = {0, 0, 1};
    ::cudaFuncAttributes found;
    if (!guard.failed(::cudaFuncGetAttributes(&found, static_cast<const void*>(&kernel.states[i])))) {
      limits.max_threads = static_cast<unsigned short>(found.maxThreadsPerBlock);
      limits.registers = static_cast<unsigned char>(found.numRegs);
    }
    write_cached(kernel.states[i].limits[device], limits);
  }
}

inline bool is_valid(const Launch& launch) {
  const ::dim3 &grid = launch.grid, &block = launch.block;
  return grid.x - 1 < 0x7fffffffu && grid.y - 1 < 65535 && grid.z - 1 < 65535 && block.x - 1 < 1024 &&
         block.y - 1 < 1024 && block.z - 1 < 64 && launch.threads() <= 1024;
}

// Threads that differ only in an index that the kernel ignores do the same work. Where that work is `sum[i] += ...`,
// it is a race that often works, because each keeps the sum in a register. A twin may read it back from memory.
inline bool repeats_updates(const Kernel& kernel, const Launch& launch) {
  const unsigned sizes[] = {launch.block.x, launch.block.y, launch.block.z, launch.grid.x, launch.grid.y, launch.grid.z};
  for (int axis = 0; axis < 6; ++axis)
    if (sizes[axis] > 1 && (kernel.single_axes >> axis & 1)) return true;
  return false;
}

inline unsigned divide_up(unsigned size, unsigned factor) { return (size - 1) / factor + 1; }

// A block's copies use the same shared memory in turn, so a twin needs as much as the original.
inline Launch coarsen(const Launch& launch, const Twin& twin) {
  return Launch{::dim3(divide_up(launch.grid.x, twin.block_x), divide_up(launch.grid.y, twin.block_y), launch.grid.z),
                ::dim3(divide_up(launch.block.x, twin.thread_x), divide_up(launch.block.y, twin.thread_y), launch.block.z),
                launch.shared, launch.stream};
}

inline int check_shape(const Launch& launch, const Twin& twin) {
  if (twin.needs_even_split && (launch.block.x % twin.thread_x || launch.block.y % twin.thread_y)) return kUneven;
  return twin.needs_whole_warps && launch.block.x / twin.thread_x % kWarp ? int(kSplitsWarps) : 0;
}

inline int follow_rules(const Kernel& kernel, const Launch& launch, const Device& device) {
  const unsigned long long waves = device.waves(launch, kDefaultRegisters);
  if (waves < kMinTwinWaves) return kTooSmall;
  int outcome = kUndecided;
  for (const Rule* rule = kernel.rules; rule != kernel.rules + kernel.rule_count; ++rule) {
    if (rule->sm != device.sm) continue;
    outcome = kNoGain;
    if (rule->is_flat == (launch.block.y == 1) && launch.block.x <= rule->max_width &&
        launch.threads() <= rule->max_threads && waves >= rule->min_waves)
      return rule->twin < 0 ? int(kNoGain) : rule->twin;
  }
  return outcome;
}

// The model was asked about typical launches. These conditions hold it to the actual one.
inline int check_gain(const Kernel& kernel, int index, const Launch& launch, const Device& device,
                      unsigned original_registers, unsigned twin_registers) {
  const Twin& twin = kernel.twins[index];
  const Launch coarse = coarsen(launch, twin);
  const unsigned thread_copies = twin.thread_x * twin.thread_y, block_copies = twin.block_x * twin.block_y;
  if (coarse.threads() % kWarp || coarse.threads() * thread_copies != launch.threads() ||
      (twin.thread_x > 1 && coarse.block.x < kernel.min_row))
    return kPoorShape;
  // Blocks at a ragged edge of the grid run their copies in sequence, so they must be few.
  if (device.waves(coarse, twin_registers) < kMinTwinWaves || (twin.block_x > 1 && launch.grid.x % twin.block_x && coarse.grid.x < 8) ||
      (twin.block_y > 1 && launch.grid.y % twin.block_y && coarse.grid.y < 8))
    return kTooSmall;
  if (device.resident_blocks(coarse.threads(), twin_registers) * block_copies <
      device.resident_blocks(launch.threads(), original_registers))
    return kOccupancy;
  return index;
}

// Attributes can be set on the original at any time, so they are read for each launch that goes to a twin.
inline bool copy_attributes(const ::cudaFuncAttributes& from, TwinState& to, const Launch& launch, const ErrorGuard& guard) {
  const void* handle = &to;
  if (launch.shared + from.sharedSizeBytes > kDefaultSharedLimit &&
      guard.failed(::cudaFuncSetAttribute(handle, ::cudaFuncAttributeMaxDynamicSharedMemorySize, from.maxDynamicSharedSizeBytes)))
    return false;
  if (from.preferredShmemCarveout < 0 && !read_cached(to.has_carveout)) return true;
  write_cached(to.has_carveout, true);
  return !guard.failed(::cudaFuncSetAttribute(handle, ::cudaFuncAttributePreferredSharedMemoryCarveout, from.preferredShmemCarveout));
}

// After these errors nothing has run, so the original can still be launched.
inline bool was_refused(::cudaError_t status) {
  return status == ::cudaErrorInvalidValue || status == ::cudaErrorInvalidConfiguration ||
         status == ::cudaErrorLaunchOutOfResources || status == ::cudaErrorMemoryAllocation ||
         status == ::cudaErrorInvalidDeviceFunction || status == ::cudaErrorInvalidResourceHandle ||
         status == ::cudaErrorSymbolNotFound;
}

inline int check_capture(const Launch& launch, const ErrorGuard& guard) {
  ::cudaStreamCaptureStatus status = ::cudaStreamCaptureStatusNone;
  if (settings().coarsens_graphs) return 0;
  if (guard.failed(library::clangpass_is_capturing(launch.stream, &status))) return kInvalid;
  return status == ::cudaStreamCaptureStatusNone ? 0 : int(kCapturing);
}

// `arguments[0]` is free for the twin's first parameter.
inline int try_twin(const Kernel& kernel, const void* original, const Launch& launch, void** arguments, ::cudaError_t& status) {
  if (!kernel.twin_count) return kNoTwin;
  if (settings().is_disabled) return kDisabled;
  if (!is_valid(launch)) return kInvalid;
  const ErrorGuard guard;
  int ordinal = 0;
  if (guard.failed(::cudaGetDevice(&ordinal)) || ordinal >= kMaxDevices) return kNoDevice;
  const Device device = describe(ordinal);
  if (!device.sm) return kNoDevice;
  if (!read_cached(kernel.states[kernel.twin_count - 1].limits[ordinal]).is_loaded) {
    if (const int reason = check_capture(launch, guard)) return reason;
    load_twins(kernel, ordinal);
  }
  int index = kernel.is_forced ? settings().pick : follow_rules(kernel, launch, device);
  if (index < 0) return index;
  if (index >= kernel.twin_count) return kUndecided;
  if (repeats_updates(kernel, launch)) return kRace;
  if (const int reason = check_shape(launch, kernel.twins[index])) return reason;
  if (const int reason = check_capture(launch, guard)) return reason;

  ::cudaFuncAttributes attributes;
  if (guard.failed(::cudaFuncGetAttributes(&attributes, original)) ||
      launch.threads() > static_cast<unsigned>(attributes.maxThreadsPerBlock) ||
      launch.shared > static_cast<::size_t>(attributes.maxDynamicSharedSizeBytes))
    return kInvalid;
  if (attributes.clusterDimMustBeSet || attributes.requiredClusterWidth) return kClusters;
  TwinState& state = kernel.states[index];
  const TwinState::Limits limits = read_cached(state.limits[ordinal]);
  const Launch coarse = coarsen(launch, kernel.twins[index]);
  if (coarse.threads() > limits.max_threads) return kDoesNotFit;
  if (!kernel.is_forced)
    index = check_gain(kernel, index, launch, device, static_cast<unsigned>(attributes.numRegs), limits.registers);
  if (index < 0) return index;
  if (!copy_attributes(attributes, state, launch, guard)) return kDoesNotFit;

  unsigned shape[] = {launch.grid.x, launch.grid.y, launch.block.x, launch.block.y};
  arguments[0] = shape;
  status = library::clangpass_launch(&state, coarse.grid, coarse.block, arguments, coarse.shared, coarse.stream);
  return was_refused(status) && guard.failed(status) ? int(kDoesNotFit) : index;
}

// Each outcome is told once per kernel.
inline void log(Kernel& kernel, const Launch& launch, int outcome) {
  const unsigned long long bit = 1ull << ((outcome + 16) % 64);
  if (__atomic_fetch_or(&kernel.logged, bit, __ATOMIC_RELAXED) & bit) return;
  const char* why = outcome < 0 ? explain(kernel, outcome) : kernel.is_forced ? "forced" : "the model estimates a gain";
  library::clangpass_dprintf(2, "clangpass: %s<<<(%u, %u, %u), (%u, %u, %u)>>> ran %s: %s\n", kernel.name, launch.grid.x,
                             launch.grid.y, launch.grid.z, launch.block.x, launch.block.y, launch.block.z,
                             outcome < 0 ? "the original" : kernel.twins[outcome].variant, why);
}

template <::size_t N>
inline bool ran_twin(Kernel& kernel, const void* original, const Launch& launch, void** given, int count, ::cudaError_t& status) {
  void* arguments[N + 1];
  for (int i = 0; i < count; ++i) arguments[i + 1] = given[i];
  const int outcome = try_twin(kernel, original, launch, arguments, status);
  if (settings().logs) log(kernel, launch, outcome);
  return outcome >= 0;
}

// Whether a twin took the pending launch. If not, it is still pending, for nvcc's own code.
template <::size_t N>
inline bool launch_twin(Kernel& kernel, const void* original, void* (&given)[N], int given_count) {
  if (!kernel.twin_count && !settings().logs) return false;
  Launch pending;
  if (::__cudaPopCallConfiguration(&pending.grid, &pending.block, &pending.shared, &pending.stream) != ::cudaSuccess)
    return false;
  ::cudaError_t status;
  if (ran_twin<N>(kernel, original, pending, given, given_count, status)) return true;
  (void)library::clangpass_push(pending.grid, pending.block, pending.shared, pending.stream);
  return false;
}

inline ::cudaError_t launch_original(const void* original, const Launch& launch, void** given) {
  return library::clangpass_launch(original, launch.grid, launch.block, given, launch.shared, launch.stream);
}

// Stands in for cudaLaunchKernel, for a kernel with N parameters.
template <int N>
inline ::cudaError_t launch_by_address(Kernel& kernel, const void* original, const Launch& launch, void** given) {
  ::cudaError_t status;
  if ((given || !N) && ran_twin<N>(kernel, original, launch, given, N, status)) return status;
  return launch_original(original, launch, given);
}

}  // namespace clangpass_hook
}  // namespace
