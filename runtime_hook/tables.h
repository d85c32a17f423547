// The launch hook's tables, and the reasons that it gives. LAUNCH_HEADERS lists the hook's parts in order.
//
// This text goes into nvcc's launch stubs, after the user's preprocessed file. It can include nothing, and it names
// library functions by symbol, since the program may declare them differently or not at all.
// Their types must be the library's own, or link-time optimisation warns.
// A call whose arguments have only CUDA's types is qualified, or it would find the program's function of that name too.
// CLANGPASS_STREAM_SUFFIX is "_ptsz" where the default stream is per thread, and otherwise "".
// CLANGPASS_STUBS_USE_HANDLES is defined where nvcc's stubs launch with __cudaLaunchKernel, as CUDA 13's do.
// Under CLANGPASS_PREBUILT, the file has took_launch as assembly that was made from this text.

// nvcc compiles host code unoptimised by default, and there GCC inlines only what it must.
#if defined __OPTIMIZE__ || defined CLANGPASS_PREBUILT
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
int clangpass_snprintf(char*, ::size_t, const char*, ...) __asm__("snprintf");
int* clangpass_errno() __asm__("__errno_location");
#ifdef CLANGPASS_STUBS_USE_HANDLES
::cudaError_t clangpass_get_handle(::cudaKernel_t*, const void*) __asm__("__cudaGetKernel");
::cudaError_t clangpass_launch_handle(::cudaKernel_t, ::dim3, ::dim3, void**, ::size_t, ::cudaStream_t)
    __asm__("__cudaLaunchKernel" CLANGPASS_STREAM_SUFFIX);
#endif
::cudaError_t clangpass_launch(const void*, ::dim3, ::dim3, void**, ::size_t, ::cudaStream_t)
    __asm__("cudaLaunchKernel" CLANGPASS_STREAM_SUFFIX);
::cudaError_t clangpass_launch_with(const ::cudaLaunchConfig_t*, const void*, void**)
    __asm__("cudaLaunchKernelExC" CLANGPASS_STREAM_SUFFIX);
::cudaError_t clangpass_set_cache_config(const void*, ::cudaFuncCache) __asm__("cudaFuncSetCacheConfig");
::cudaError_t clangpass_get_attributes(::cudaFuncAttributes*, const void*) __asm__("cudaFuncGetAttributes");
::cudaError_t clangpass_set_attribute(const void*, ::cudaFuncAttribute, int) __asm__("cudaFuncSetAttribute");
::cudaError_t clangpass_occupancy(int*, const void*, int, ::size_t) __asm__("cudaOccupancyMaxActiveBlocksPerMultiprocessor");
::cudaError_t clangpass_occupancy_with(int*, const void*, int, ::size_t, unsigned)
    __asm__("cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags");
::cudaError_t clangpass_spare_shared(::size_t*, const void*, int, int) __asm__("cudaOccupancyAvailableDynamicSMemPerBlock");
::cudaError_t clangpass_is_capturing(::cudaStream_t, ::cudaStreamCaptureStatus*)
    __asm__("cudaStreamIsCapturing" CLANGPASS_STREAM_SUFFIX);
}
}  // namespace library

typedef unsigned long long Word;

const int kMaxDevices = 64;
const unsigned kWarp = 32;
const unsigned kDefaultSharedLimit = 48 * 1024;
const bool kDefaultStreamIsLegacy = sizeof CLANGPASS_STREAM_SUFFIX == 1;
const ::size_t kLegacyStream = 1;  // cudaStreamLegacy

// An argument that a twin's wide accesses want to be a multiple of a power of two, at most 16.
struct Multiple {
  unsigned short parameter, offset, of;
};

struct Twin {
  const char* variant;
  unsigned thread_x, thread_y, block_x, block_y;
  int lane;  // the index that its lanes follow, from threadIdx.x to blockIdx.z; negative unless it remaps
  bool needs_even_split, needs_whole_warps;
  unsigned harmless_local_bytes;  // it may have these without spilling
  const Multiple* multiples;
  int multiple_count;
};

// What is known of a twin on each device. Its address is the handle under which the twin is registered.
struct TwinState {
  struct alignas(8) Limits {
    unsigned short max_threads;
    bool spills;
    signed char obstacle;  // the reason, if it is not loaded
    unsigned context;      // in which this holds
  } limits[kMaxDevices];
  void* stub_handle;
  bool has_had_carveout;
};

// A dimension of the launch, from the grid's x to the block's z; or, with `bytes`, an integer at `offset` in an argument.
struct Operand {
  unsigned short place, offset;
  unsigned char bytes;
};

struct Factor {
  Operand operand;
  bool divides;
};

struct Term {
  unsigned long long above;
  unsigned below;
  bool is_negative;
  unsigned char factor_count;
  Factor factors[8];
};

struct Formula {
  const Term* terms;
  int term_count;
};

// In a test of which the results depend.
struct Summand {
  Operand operand;
  bool is_signed;
  int coefficient;
};

// It holds if the sum is at least zero. Of the limits up to and including one that is last, one must hold.
struct Limit {
  long long constant;
  bool is_last;
  unsigned char summand_count;
  Summand summands[4];
};

// The picks for one architecture: a letter for each launch of chart.h. The second serves where the first does not suit.
const char kFirstTwinLetter = 'A', kNoGainLetter = '-';

struct Target {
  unsigned sm;
  bool is_usual;
  const char *first, *second;
};

struct Chart {
  const Target* targets;  // the oldest first
  int target_count, class_count;
  Formula turns, bytes;  // of a thread, and of the launch; empty where no argument decides them
};

// What a profile says to run at one shape on one GPU. It outranks the chart.
struct Measured {
  unsigned long long shape;
  unsigned gpu;
  signed char twin;
};

constexpr unsigned long long bit_length(unsigned long long number) { return number ? 64 - __builtin_clzll(number) : 0; }

// Launches have one shape if their blocks are equal, and their grids and shared bytes lie between the same powers of two.
constexpr unsigned long long shape_key(unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                                       unsigned block_z, ::size_t shared) {
  return bit_length(grid_x) << 56 | bit_length(grid_y) << 48 | bit_length(grid_z) << 40 | bit_length(shared) << 32 |
         block_x << 20 | block_y << 8 | block_z;
}

// The memory bus tells an H200 from an H100.
constexpr unsigned gpu_key(unsigned sm, unsigned sm_count, unsigned bus_bits) { return sm << 24 | sm_count << 12 | bus_bits / 8; }

struct Kernel {
  const char* name;
  const char* why_no_twin;
  bool is_forced;
  unsigned single_axes;  // bits for the block's x, y, z and the grid's: see repeats_updates
  const Limit* limits;   // within which no thread loads what another stores
  int limit_count;
  TwinState* states;
  const Twin* twins;
  int twin_count;
  Chart chart;
  const Measured* measured;
  int measured_count;
  const char* tuned_as;  // in a build for tuning: the JSON fields that name it and its twins
  unsigned long long logged;
  unsigned long long settled;  // a bit for each device on which the twins are loaded, or will not be
};

// Unlike dim3, it has no constructor to call.
struct Size {
  unsigned x, y, z;
};

// The runtime's function that the program's launch was on its way to.
enum Route { kByStub, kByAddress, kConfigured };

struct Launch {
  Size grid, block;
  ::size_t shared;
  ::cudaStream_t stream;
  ::cudaLaunchAttribute* attributes;  // those of cudaLaunchKernelEx
  unsigned attribute_count;
  Route route;
  CLANGPASS_INLINE unsigned threads() const { return block.x * block.y * block.z; }
  CLANGPASS_INLINE unsigned long long blocks() const { return 1ull * grid.x * grid.y * grid.z; }
  CLANGPASS_INLINE unsigned long long shape() const { return shape_key(grid.x, grid.y, grid.z, block.x, block.y, block.z, shared); }
};

CLANGPASS_INLINE Size size_of(const ::dim3& size) { return Size{size.x, size.y, size.z}; }
inline ::dim3 dim3_of(const Size& size) { return ::dim3(size.x, size.y, size.z); }

// An outcome is the index of the twin that ran, or one of these.
enum Reason {
  kNoTwin = -1, kDisabled = -2, kInvalid = -3, kNoDevice = -4, kCapturing = -5, kUndecided = -6, kTooSmall = -7,
  kNoGain = -8, kPoorShape = -9, kSpills = -10, kDoesNotFit = -11, kClusters = -12,
  kRace = -13, kUneven = -14, kSplitsWarps = -15, kMisaligned = -16, kProfiled = -17, kTimed = -18, kUntimed = -19,
  kCooperative = -20, kOverlaps = -21, kUpdatableNode = -22, kUnknownAttribute = -23, kEarlierError = -24, kRefused = -25,
  kNotLoaded = -26, kLoadsUnseen = -27, kExchanges = -28, kNarrowGrid = -29, kIdleRows = -30
};

inline const char* explain(const Kernel& kernel, int reason) {
  switch (reason) {
    case kNoTwin: return kernel.why_no_twin;
    case kDisabled: return "CLANGPASS_DISABLE is set";
    case kInvalid: return "the launch is invalid";
    case kNoDevice: return "the device could not be queried";
    case kCapturing: return "the stream is being captured";
    case kUndecided: return "the build has no such twin";
    case kTooSmall: return "the launch is too small to gain";
    case kNoGain: return "the model estimates no gain for this launch";
    case kNarrowGrid: return "the grid is narrow, and the twin's factor does not divide it";
    case kIdleRows: return "its block has several rows, and the kernel never reads threadIdx.y";
    case kPoorShape: return "the twin's block would have partial warps or narrow rows";
    case kSpills: return "the twin spills registers on this GPU";
    case kClusters: return "it is launched in clusters";
    case kCooperative: return "the launch is cooperative";
    case kOverlaps: return "the launch may overlap the kernel before it";
    case kUpdatableNode: return "the launch makes a graph node that the device can update";
    case kUnknownAttribute: return "the launch's attributes are not known to suit a twin";
    case kRace: return "several of its threads update the same elements, which is a race";
    case kExchanges: return "at these sizes, its threads may exchange data through memory with no barrier";
    case kUneven: return "its threads cooperate, and the factor does not divide the block";
    case kSplitsWarps: return "it needs its warps intact, and the twin's rows would not be whole warps";
    case kMisaligned: return "an argument is not aligned for the twin's wide accesses";
    case kProfiled: return "the profile keeps it for this launch";
    case kTimed: return "it is being timed";
    case kUntimed: return "this launch is not timed";
    case kEarlierError: return "cudaGetLastError has an error to report";
    case kRefused: return "the runtime refused the twin";
    case kNotLoaded: return "it was loaded without its twins, and loading them now could deadlock; set CUDA_MODULE_LOADING=EAGER";
    case kLoadsUnseen: return "this driver or toolkit cannot tell whether loading a twin is safe; set CUDA_MODULE_LOADING=EAGER";
    default: return "the twin does not fit this launch";
  }
}

}  // namespace clangpass_hook
}  // namespace
