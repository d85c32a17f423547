// What the hook learns once and keeps: its settings and the devices. Written as tables.h is.
namespace {
namespace clangpass_hook {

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

// Exact for a number under 2048 and a divisor from 1 to 32. A division is slow.
CLANGPASS_INLINE unsigned divide_small(unsigned number, unsigned divisor) {
#define CLANGPASS_FOUR(n) 65536 / (n) + 1, 65536 / (n + 1) + 1, 65536 / (n + 2) + 1, 65536 / (n + 3) + 1
  static const unsigned reciprocals[] = {CLANGPASS_FOUR(1),  CLANGPASS_FOUR(5),  CLANGPASS_FOUR(9),  CLANGPASS_FOUR(13),
                                         CLANGPASS_FOUR(17), CLANGPASS_FOUR(21), CLANGPASS_FOUR(25), CLANGPASS_FOUR(29)};
#undef CLANGPASS_FOUR
  return number * reciprocals[divisor - 1] >> 16;
}

struct alignas(8) Device {
  unsigned short sm_count, bus_bits;
  unsigned char sm, max_warps, max_blocks, l2_mib;

  CLANGPASS_INLINE unsigned key() const { return gpu_key(sm, sm_count, bus_bits); }

  // The blocks that run at once, if registers and shared memory allow.
  CLANGPASS_INLINE unsigned wave(const Launch& launch) const {
    const unsigned blocks = divide_small(max_warps, (launch.threads() + kWarp - 1) / kWarp);
    return sm_count * (blocks < max_blocks ? blocks : max_blocks);
  }
};

inline Device query_device(int ordinal) {
  const ::cudaDeviceAttr wanted[] = {::cudaDevAttrComputeCapabilityMajor,      ::cudaDevAttrComputeCapabilityMinor,
                                     ::cudaDevAttrMultiProcessorCount,         ::cudaDevAttrMaxThreadsPerMultiProcessor,
                                     ::cudaDevAttrMaxBlocksPerMultiprocessor, ::cudaDevAttrL2CacheSize,
                                     ::cudaDevAttrGlobalMemoryBusWidth};
  int value[7];
  for (int i = 0; i < 7; ++i)
    if (failed(::cudaDeviceGetAttribute(&value[i], wanted[i], ordinal))) return Device{0, 0, 0, 0, 0, 0};
  typedef unsigned short Short;
  typedef unsigned char Byte;
  return Device{Short(value[2]),        Short(value[6]), Byte(10 * value[0] + value[1]),
                Byte(value[3] / kWarp), Byte(value[4]),  Byte(value[5] >> 28 ? 255 : value[5] >> 20)};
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
  if (failed(::cudaGetDeviceCount(&count))) return Machine{0, false};
  const Device first = describe(0);
  bool are_alike = first.sm && count <= kMaxDevices;
  for (int ordinal = 1; ordinal < count && are_alike; ++ordinal) {
    const Device other = describe(ordinal);
    are_alike = !__builtin_memcmp(&first, &other, sizeof first);
  }
  return Machine{static_cast<unsigned short>(count), are_alike};
}

// It has no devices until find_device has asked.
CLANGPASS_INLINE Machine& known_machine() {
  static Machine cache;
  return cache;
}

// Comes before any other call of the runtime, since none may be made while there is an error.
CLANGPASS_INLINE int find_device(int& ordinal) {
  if (has_unchecked_error()) return kEarlierError;
  Machine machine = read_cached(known_machine());
  if (!machine.device_count) machine = write_cached(known_machine(), query_machine());
  ordinal = 0;
  if (machine.device_count == 1) return 0;
  return !machine.device_count || failed(::cudaGetDevice(&ordinal)) || ordinal >= kMaxDevices ? int(kNoDevice) : 0;
}

inline int check_capture_status(::cudaStream_t stream) {
  ::cudaStreamCaptureStatus status = ::cudaStreamCaptureStatusNone;
  if (failed(library::clangpass_is_capturing(stream, &status))) return kInvalid;
  return status == ::cudaStreamCaptureStatusNone ? 0 : int(kCapturing);
}

CLANGPASS_INLINE int check_capture(::cudaStream_t stream) { return settings().coarsens_graphs ? 0 : clangpass_hook::check_capture_status(stream); }

// The legacy stream cannot be captured. While another stream's capture bars its use, a twin fails as the original does.
CLANGPASS_INLINE bool can_be_captured(::cudaStream_t stream) {
  return stream ? reinterpret_cast<::size_t>(stream) != kLegacyStream : !kDefaultStreamIsLegacy;
}

}  // namespace clangpass_hook
}  // namespace
