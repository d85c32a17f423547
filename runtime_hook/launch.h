// The launch hook: picks a twin or the original from the actual grid, block and device.
//
// This text goes into nvcc's launch stubs, after the user's preprocessed file. It can include nothing, and it names
// library functions by symbol, since the program may declare them differently or not at all.
// CLANGPASS_STREAM_SUFFIX is "_ptsz" where the default stream is per thread, and otherwise "".

// nvcc compiles host code unoptimised by default, and there GCC inlines only what it must.
#ifdef __OPTIMIZE__
#define CLANGPASS_FAST inline
#else
#define CLANGPASS_FAST __attribute__((__optimize__("O1"))) inline
#endif
#define CLANGPASS_INLINE __attribute__((__always_inline__)) inline

namespace {
namespace clangpass_hook {

namespace library {
extern "C" {
char* clangpass_getenv(const char*) __asm__("getenv");
int clangpass_dprintf(int, const char*, ...) __asm__("dprintf");
::cudaError_t clangpass_launch(const void*, ::dim3, ::dim3, void**, ::size_t, ::cudaStream_t)
    __asm__("cudaLaunchKernel" CLANGPASS_STREAM_SUFFIX);
::cudaError_t clangpass_launch_with(const ::cudaLaunchConfig_t*, const void*, void**)
    __asm__("cudaLaunchKernelExC" CLANGPASS_STREAM_SUFFIX);
::cudaError_t clangpass_is_capturing(::cudaStream_t, ::cudaStreamCaptureStatus*)
    __asm__("cudaStreamIsCapturing" CLANGPASS_STREAM_SUFFIX);
}
}  // namespace library

const int kMaxDevices = 64;
const unsigned kWarp = 32;
const unsigned kMinTwinWaves = 3;
const unsigned kDefaultRegisters = 32;
const unsigned kDefaultSharedLimit = 48 * 1024;
const bool kDefaultStreamIsLegacy = sizeof CLANGPASS_STREAM_SUFFIX == 1;
const ::size_t kLegacyStream = 1;  // cudaStreamLegacy
const int kCarveoutAttribute = 14;  // cudaLaunchAttributePreferredSharedMemoryCarveout, which older headers lack

// An argument that a twin's wide accesses want to be a multiple of a power of two, at most 16.
struct Multiple {
  unsigned parameter, of;
};

struct Twin {
  const char* variant;
  unsigned thread_x, thread_y, block_x, block_y;
  bool needs_even_split, needs_whole_warps;
  const Multiple* multiples;
  int multiple_count;
};

// What is known of a twin on each device. Its address is the handle under which the twin is registered.
struct TwinState {
  struct alignas(8) Limits {
    unsigned short max_threads;
    unsigned char registers, original_registers;
    bool needs_more_memory;  // than the original, so it may be refused where the original is not
  } limits[kMaxDevices];
};

// The first rule that matches a launch decides it. A twin of -1 is the original.
struct Rule {
  bool is_flat;
  unsigned short max_width, max_threads, min_waves;
  signed char twin;
};

// The rules for one architecture.
struct Target {
  unsigned sm;
  const Rule* rules;
  int rule_count;
  bool has_one_twin;
};

struct Kernel {
  const char* name;
  const char* why_no_twin;
  bool is_forced;
  unsigned min_row;  // threads whose neighbouring accesses fill a sector
  unsigned single_axes;  // bits for the block's x, y, z and the grid's: see repeats_updates
  TwinState* states;
  const Twin* twins;
  int twin_count;
  const Target* targets;
  int target_count;
  unsigned long long logged;
  unsigned long long loaded;  // a bit for each device on which the twins are loaded
};

// Unlike dim3, it has no constructor to call.
struct Size {
  unsigned x, y, z;
};

struct Launch {
  Size grid, block;
  ::size_t shared;
  ::cudaStream_t stream;
  CLANGPASS_INLINE unsigned threads() const { return block.x * block.y * block.z; }
  CLANGPASS_INLINE unsigned long long blocks() const { return 1ull * grid.x * grid.y * grid.z; }
};

CLANGPASS_INLINE Size size_of(const ::dim3& size) { return Size{size.x, size.y, size.z}; }
inline ::dim3 dim3_of(const Size& size) { return ::dim3(size.x, size.y, size.z); }

// An outcome is the index of the twin that ran, or one of these.
enum Reason {
  kNoTwin = -1, kDisabled = -2, kInvalid = -3, kNoDevice = -4, kCapturing = -5, kUndecided = -6, kTooSmall = -7,
  kNoGain = -8, kPoorShape = -9, kOccupancy = -10, kDoesNotFit = -11, kClusters = -12,
  kRace = -13, kUneven = -14, kSplitsWarps = -15, kMisaligned = -16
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
    case kMisaligned: return "an argument is not aligned for the twin's wide accesses";
    default: return "the twin does not fit this launch";
  }
}

// Threads may race to fill a cache, but they all store the same value.
template <class T>
CLANGPASS_INLINE T read_cached(T& cache) {
  T value;
  __atomic_load(&cache, &value, __ATOMIC_RELAXED);
  return value;
}

template <class T>
CLANGPASS_INLINE T write_cached(T& cache, T value) {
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

inline Settings read_settings() {
  return Settings{true, number_in("CLANGPASS_DISABLE") != 0, number_in("CLANGPASS_LOG") != 0,
                  number_in("CLANGPASS_GRAPHS") != 0, number_in("CLANGPASS_PICK")};
}

CLANGPASS_INLINE Settings settings() {
  static Settings cache;
  const Settings known = read_cached(cache);
  return known.is_read ? known : write_cached(cache, read_settings());
}

// Keeps our own failed calls out of cudaGetLastError, where an error of the program's must stay.
struct ErrorGuard {
  bool clears;
  CLANGPASS_INLINE bool failed(::cudaError_t status) const {
    if (status != ::cudaSuccess && clears) (void)::cudaGetLastError();
    return status != ::cudaSuccess;
  }
};

inline ErrorGuard peek_at_errors() { return ErrorGuard{::cudaPeekAtLastError() == ::cudaSuccess}; }

// Needs no peek: it is for calls that fail only where the original's launch will, which replaces any earlier error.
constexpr ErrorGuard kFailsWithOriginal = {true};

struct alignas(8) Device {
  unsigned short sm, sm_count, max_threads;
  unsigned char max_blocks, kilo_registers;

  // Each of an SM's four schedulers has its own registers, handed out in eights.
  CLANGPASS_INLINE unsigned resident_blocks(unsigned threads, unsigned registers) const {
    const unsigned by_registers = kilo_registers * 1024u / 4 / (((registers ? registers : 1) + 7) / 8 * 8 * kWarp) * 4;
    const unsigned warps = by_registers < max_threads / kWarp ? by_registers : max_threads / kWarp;
    const unsigned blocks = warps / ((threads + kWarp - 1) / kWarp);
    return blocks < max_blocks ? blocks : max_blocks;
  }

  CLANGPASS_INLINE unsigned long long waves(const Launch& launch, unsigned registers) const {
    const unsigned at_once = sm_count * resident_blocks(launch.threads(), registers);
    return at_once ? launch.blocks() / at_once : 0;
  }
};

inline Device query_device(int ordinal) {
  const ::cudaDeviceAttr wanted[] = {::cudaDevAttrComputeCapabilityMajor,      ::cudaDevAttrComputeCapabilityMinor,
                                     ::cudaDevAttrMultiProcessorCount,         ::cudaDevAttrMaxThreadsPerMultiProcessor,
                                     ::cudaDevAttrMaxBlocksPerMultiprocessor, ::cudaDevAttrMaxRegistersPerMultiprocessor};
  const ErrorGuard guard = peek_at_errors();
  int value[6];
  for (int i = 0; i < 6; ++i)
    if (guard.failed(::cudaDeviceGetAttribute(&value[i], wanted[i], ordinal))) return Device{0, 0, 0, 0, 0};
  typedef unsigned short Short;
  typedef unsigned char Byte;
  return Device{Short(10 * value[0] + value[1]), Short(value[2]), Short(value[3]), Byte(value[4]), Byte(value[5] / 1024)};
}

CLANGPASS_INLINE Device describe(int ordinal) {
  static Device cache[kMaxDevices];
  const Device known = read_cached(cache[ordinal]);
  return known.sm ? known : write_cached(cache[ordinal], query_device(ordinal));
}

// The devices that the process sees, which never change. Where they are alike, a decision holds for all of them.
struct alignas(4) Machine {
  unsigned short device_count;
  bool are_alike;
};

inline Machine query_machine() {
  int count = 0;
  if (kFailsWithOriginal.failed(::cudaGetDeviceCount(&count))) return Machine{0, false};
  const Device first = describe(0);
  bool are_alike = first.sm && count <= kMaxDevices;
  for (int ordinal = 1; ordinal < count && are_alike; ++ordinal) {
    const Device other = describe(ordinal);
    are_alike = !__builtin_memcmp(&first, &other, sizeof first);
  }
  return Machine{static_cast<unsigned short>(count), are_alike};
}

CLANGPASS_INLINE Machine this_machine() {
  static Machine cache;
  const Machine known = read_cached(cache);
  return known.device_count ? known : write_cached(cache, query_machine());
}

inline int check_capture(::cudaStream_t stream) {
  ::cudaStreamCaptureStatus status = ::cudaStreamCaptureStatusNone;
  if (settings().coarsens_graphs) return 0;
  if (kFailsWithOriginal.failed(library::clangpass_is_capturing(stream, &status))) return kInvalid;
  return status == ::cudaStreamCaptureStatusNone ? 0 : int(kCapturing);
}

// The legacy stream cannot be captured. While another stream's capture bars its use, a twin fails as the original does.
CLANGPASS_INLINE bool can_be_captured(::cudaStream_t stream) {
  return stream ? reinterpret_cast<::size_t>(stream) != kLegacyStream : !kDefaultStreamIsLegacy;
}

// Loading a kernel can synchronise, so the twins load when the original does: at its first launch on the device.
inline int load_twins(Kernel& kernel, const void* original, ::cudaStream_t stream, int ordinal) {
  if (!describe(ordinal).sm) return kNoDevice;
  if (const int reason = check_capture(stream)) return reason;
  const ErrorGuard guard = peek_at_errors();
  ::cudaFuncAttributes plain, twin;
  if (guard.failed(::cudaFuncGetAttributes(&plain, original))) return kInvalid;
  for (int i = 0; i < kernel.twin_count; ++i) {
    TwinState::Limits limits = {0, 0, static_cast<unsigned char>(plain.numRegs), false};
    if (!guard.failed(::cudaFuncGetAttributes(&twin, static_cast<const void*>(&kernel.states[i])))) {
      limits.max_threads = static_cast<unsigned short>(twin.maxThreadsPerBlock);
      limits.registers = static_cast<unsigned char>(twin.numRegs);
      limits.needs_more_memory = twin.localSizeBytes > plain.localSizeBytes || twin.sharedSizeBytes > plain.sharedSizeBytes;
    }
    write_cached(kernel.states[i].limits[ordinal], limits);
  }
  __atomic_fetch_or(&kernel.loaded, 1ull << ordinal, __ATOMIC_RELEASE);
  return 0;
}

CLANGPASS_INLINE bool is_valid(const Launch& launch) {
  const Size &grid = launch.grid, &block = launch.block;
  return grid.x - 1 < 0x7fffffffu && grid.y - 1 < 65535 && grid.z - 1 < 65535 && block.x - 1 < 1024 &&
         block.y - 1 < 1024 && block.z - 1 < 64 && launch.threads() <= 1024;
}

// Threads that differ only in an index that the kernel ignores do the same work. Where that work is `sum[i] += ...`,
// it is a race that often works, because each keeps the sum in a register. A twin may read it back from memory.
CLANGPASS_INLINE bool repeats_updates(const Kernel& kernel, const Launch& launch) {
  const unsigned sizes[] = {launch.block.x, launch.block.y, launch.block.z, launch.grid.x, launch.grid.y, launch.grid.z};
  for (int axis = 0; axis < 6; ++axis)
    if (sizes[axis] > 1 && (kernel.single_axes >> axis & 1)) return true;
  return false;
}

// Factors are powers of two.
CLANGPASS_INLINE unsigned divide_up(unsigned size, unsigned factor) { return ((size - 1) >> __builtin_ctz(factor)) + 1; }

// A block's copies use the same shared memory in turn, so a twin needs as much as the original.
CLANGPASS_INLINE Launch coarsen(const Launch& launch, const Twin& twin) {
  return Launch{{divide_up(launch.grid.x, twin.block_x), divide_up(launch.grid.y, twin.block_y), launch.grid.z},
                {divide_up(launch.block.x, twin.thread_x), divide_up(launch.block.y, twin.thread_y), launch.block.z},
                launch.shared, launch.stream};
}

CLANGPASS_INLINE int check_shape(const Launch& launch, const Twin& twin) {
  if (twin.needs_even_split && (launch.block.x % twin.thread_x || launch.block.y % twin.thread_y)) return kUneven;
  return twin.needs_whole_warps && launch.block.x / twin.thread_x % kWarp ? int(kSplitsWarps) : 0;
}

// A misaligned twin takes its scalar path, which touches more sectors than the original.
CLANGPASS_INLINE bool is_aligned(const Twin& twin, void* const* given) {
  for (const Multiple* each = twin.multiples; each != twin.multiples + twin.multiple_count; ++each) {
    const unsigned char lowest_byte = *static_cast<const unsigned char*>(given[each->parameter]);
    if (lowest_byte & (each->of - 1)) return false;
  }
  return true;
}

CLANGPASS_INLINE const Target* target_for(const Kernel& kernel, const Device& device) {
  for (const Target* target = kernel.targets; target != kernel.targets + kernel.target_count; ++target)
    if (target->sm == device.sm) return target;
  return nullptr;
}

CLANGPASS_INLINE int follow_rules(const Kernel& kernel, const Launch& launch, const Device& device) {
  const unsigned long long waves = device.waves(launch, kDefaultRegisters);
  if (waves < kMinTwinWaves) return kTooSmall;
  const Target* target = target_for(kernel, device);
  if (!target) return kUndecided;
  for (const Rule* rule = target->rules; rule != target->rules + target->rule_count; ++rule)
    if (rule->is_flat == (launch.block.y == 1) && launch.block.x <= rule->max_width &&
        launch.threads() <= rule->max_threads && waves >= rule->min_waves)
      return rule->twin < 0 ? int(kNoGain) : rule->twin;
  return kNoGain;
}

// The model was asked about typical launches. These conditions hold it to the actual one.
CLANGPASS_INLINE int check_gain(const Kernel& kernel, const Twin& twin, const Launch& launch, const Launch& coarse,
                                const Device& device, const TwinState::Limits& limits) {
  const unsigned thread_copies = twin.thread_x * twin.thread_y, block_copies = twin.block_x * twin.block_y;
  if (coarse.threads() % kWarp || coarse.threads() * thread_copies != launch.threads() ||
      (twin.thread_x > 1 && coarse.block.x < kernel.min_row))
    return kPoorShape;
  // Blocks at a ragged edge of the grid run their copies in sequence, so they must be few.
  if (device.waves(coarse, limits.registers) < kMinTwinWaves ||
      (twin.block_x > 1 && launch.grid.x % twin.block_x && coarse.grid.x < 8) ||
      (twin.block_y > 1 && launch.grid.y % twin.block_y && coarse.grid.y < 8))
    return kTooSmall;
  if (device.resident_blocks(coarse.threads(), limits.registers) * block_copies <
      device.resident_blocks(launch.threads(), limits.original_registers))
    return kOccupancy;
  return 0;
}

// Makes no call of the runtime. The twins must be loaded on the device.
CLANGPASS_FAST int choose(const Kernel& kernel, const Launch& launch, void* const* given, int ordinal) {
  const Device device = describe(ordinal);
  const int index = kernel.is_forced ? settings().pick : follow_rules(kernel, launch, device);
  if (index < 0) return index;
  if (index >= kernel.twin_count) return kUndecided;
  const Twin& twin = kernel.twins[index];
  if (repeats_updates(kernel, launch)) return kRace;
  if (const int reason = check_shape(launch, twin)) return reason;
  const TwinState::Limits limits = read_cached(kernel.states[index].limits[ordinal]);
  const Launch coarse = coarsen(launch, twin);
  if (coarse.threads() > limits.max_threads) return kDoesNotFit;
  if (kernel.is_forced) return index;
  if (const int reason = check_gain(kernel, twin, launch, coarse, device, limits)) return reason;
  return is_aligned(twin, given) ? index : int(kMisaligned);
}

struct Choice {
  int outcome;
  int ordinal;  // of the current device, or of one like it
};

CLANGPASS_INLINE bool has_one_twin(const Kernel& kernel, int ordinal) {
  return kernel.is_forced || target_for(kernel, describe(ordinal))->has_one_twin;
}

// Among devices that are alike, it matters which is current only while one of them may still have to load the twins.
// A sole twin loads by being launched.
CLANGPASS_INLINE Choice choose_for_current_device(Kernel& kernel, const void* original, const Launch& launch, void* const* given) {
  const Machine machine = this_machine();
  if (!machine.device_count) return Choice{kNoDevice, 0};
  const unsigned long long loaded = __atomic_load_n(&kernel.loaded, __ATOMIC_ACQUIRE);
  const bool is_chosen = machine.are_alike && loaded;
  Choice choice = {kNoDevice, 0};
  if (is_chosen) {
    choice.ordinal = __builtin_ctzll(loaded);
    choice.outcome = choose(kernel, launch, given, choice.ordinal);
    const bool is_loaded_everywhere = loaded == ~0ull >> (kMaxDevices - machine.device_count);
    if (is_loaded_everywhere || (choice.outcome >= 0 && has_one_twin(kernel, choice.ordinal))) return choice;
  }
  int ordinal = 0;
  if (machine.device_count > 1 && (kFailsWithOriginal.failed(::cudaGetDevice(&ordinal)) || ordinal >= kMaxDevices))
    return Choice{kNoDevice, 0};
  if (loaded >> ordinal & 1) {
    if (is_chosen) return choice;
  } else if (const int reason = load_twins(kernel, original, launch.stream, ordinal)) {
    return Choice{reason, ordinal};
  }
  return Choice{choose(kernel, launch, given, ordinal), ordinal};
}

inline ::cudaError_t launch_kernel(const void* handle, const Launch& launch, void** arguments) {
  return library::clangpass_launch(handle, dim3_of(launch.grid), dim3_of(launch.block), arguments, launch.shared, launch.stream);
}

// The carveout goes with the launch, which saves the call that would set it on the twin.
inline ::cudaError_t launch_with_carveout(const void* handle, const Launch& launch, void** arguments, int carveout) {
  ::cudaLaunchAttribute attribute = {};
  attribute.id = static_cast<::cudaLaunchAttributeID>(kCarveoutAttribute);
  __builtin_memcpy(&attribute.val, &carveout, sizeof carveout);
  const ::cudaLaunchConfig_t config = {dim3_of(launch.grid), dim3_of(launch.block), launch.shared, launch.stream, &attribute, 1};
  return library::clangpass_launch_with(&config, handle, arguments);
}

// After these errors nothing has run, so the original can still be launched.
CLANGPASS_INLINE bool was_refused(::cudaError_t status) {
  return status == ::cudaErrorInvalidValue || status == ::cudaErrorInvalidConfiguration ||
         status == ::cudaErrorLaunchOutOfResources || status == ::cudaErrorMemoryAllocation ||
         status == ::cudaErrorInvalidDeviceFunction || status == ::cudaErrorInvalidResourceHandle ||
         status == ::cudaErrorSymbolNotFound;
}

// Attributes can be set on the original at any time and from any file, and a reset of the device clears the twin's.
// So none is remembered. `arguments[0]` is free for the twin's first parameter.
CLANGPASS_INLINE int run_twin(const Kernel& kernel, Choice choice, const void* original, const Launch& launch, void** arguments,
                              ::cudaError_t& status) {
  if (can_be_captured(launch.stream))
    if (const int reason = check_capture(launch.stream)) return reason;
  ::cudaFuncAttributes attributes;
  if (kFailsWithOriginal.failed(::cudaFuncGetAttributes(&attributes, original)) ||
      launch.threads() > static_cast<unsigned>(attributes.maxThreadsPerBlock) ||
      launch.shared > static_cast<::size_t>(attributes.maxDynamicSharedSizeBytes))
    return kInvalid;
  if (attributes.clusterDimMustBeSet || attributes.requiredClusterWidth) return kClusters;

  TwinState& state = kernel.states[choice.outcome];
  const void* handle = &state;
  const ErrorGuard guard = read_cached(state.limits[choice.ordinal]).needs_more_memory ? peek_at_errors() : kFailsWithOriginal;
  if (launch.shared + attributes.sharedSizeBytes > kDefaultSharedLimit &&
      guard.failed(::cudaFuncSetAttribute(handle, ::cudaFuncAttributeMaxDynamicSharedMemorySize, attributes.maxDynamicSharedSizeBytes)))
    return kDoesNotFit;

  unsigned shape[] = {launch.grid.x, launch.grid.y, launch.block.x, launch.block.y};
  arguments[0] = shape;
  const Launch coarse = coarsen(launch, kernel.twins[choice.outcome]);
  const int carveout = attributes.preferredShmemCarveout;
  status = carveout < 0 ? launch_kernel(handle, coarse, arguments) : launch_with_carveout(handle, coarse, arguments, carveout);
  return was_refused(status) && guard.failed(status) ? int(kDoesNotFit) : choice.outcome;
}

CLANGPASS_INLINE int try_twin(Kernel& kernel, const void* original, const Launch& launch, void* const* given, int count,
                              void** arguments, ::cudaError_t& status) {
  if (!kernel.twin_count) return kNoTwin;
  if (settings().is_disabled) return kDisabled;
  if (!is_valid(launch)) return kInvalid;
  const Choice choice = choose_for_current_device(kernel, original, launch, given);
  if (choice.outcome < 0) return choice.outcome;
  for (int i = 0; i < count; ++i) arguments[i + 1] = given[i];
  return run_twin(kernel, choice, original, launch, arguments, status);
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

// `arguments` has room for one more than the `count` that are given.
CLANGPASS_FAST bool ran_twin(Kernel& kernel, const void* original, const Launch& launch, void* const* given, int count,
                             void** arguments, ::cudaError_t& status) {
  const int outcome = try_twin(kernel, original, launch, given, count, arguments, status);
  if (settings().logs) log(kernel, launch, outcome);
  return outcome >= 0;
}

// A stub declares one of these under the name __cudaPopCallConfiguration, so nvcc's own code calls it. That code goes on
// to launch the original unless this fails, so it fails where a twin has taken the launch.
struct Pop {
  Kernel& kernel;
  const void* original;
  void* const* given;
  int count;
  void** arguments;

  CLANGPASS_FAST ::cudaError_t operator()(::dim3* grid, ::dim3* block, ::size_t* shared, ::cudaStream_t* stream) const {
    ::cudaError_t status = ::__cudaPopCallConfiguration(grid, block, shared, stream);
    if (status != ::cudaSuccess) return status;
    const Launch launch = {size_of(*grid), size_of(*block), *shared, *stream};
    return ran_twin(kernel, original, launch, given, count, arguments, status) ? ::cudaErrorMissingConfiguration : ::cudaSuccess;
  }
};

// Stands in for cudaLaunchKernel, for a kernel with N parameters.
template <int N>
inline ::cudaError_t launch_by_address(Kernel& kernel, const void* original, const Launch& launch, void** given) {
  void* arguments[N + 1];
  ::cudaError_t status;
  if ((given || !N) && ran_twin(kernel, original, launch, given, N, arguments, status)) return status;
  return launch_kernel(original, launch, given);
}

}  // namespace clangpass_hook
}  // namespace

#undef CLANGPASS_INLINE
#undef CLANGPASS_FAST
