// Launches what was picked, for `<<<>>>`, cudaLaunchKernel and cudaLaunchKernelEx. Written as tables.h is.
namespace {
namespace clangpass_hook {

CLANGPASS_INLINE ::cudaError_t launch_kernel(const void* handle, const Launch& launch, void** arguments) {
  const ::dim3 grid = dim3_of(launch.grid), block = dim3_of(launch.block);
  if (!launch.attribute_count) return library::clangpass_launch(handle, grid, block, arguments, launch.shared, launch.stream);
  const ::cudaLaunchConfig_t config = {grid, block, launch.shared, launch.stream, launch.attributes, launch.attribute_count};
  return library::clangpass_launch_with(&config, handle, arguments);
}

// The original's carveout goes with the launch, which saves the call that would set it on the twin. The launch's own outranks it.
CLANGPASS_FAST ::cudaError_t launch_with_carveout(const void* handle, Launch launch, void** arguments, int carveout) {
  ::cudaLaunchAttribute room[kMaxAttributes + 1];
  if (!names_carveout(launch)) add_carveout(launch, carveout, room);
  return launch_kernel(handle, launch, arguments);
}

struct NoStopwatch {
  CLANGPASS_INLINE void start() const {}
};

// Attributes can be set on the original at any time and from any file, and a reset of the device clears the twin's.
// So none is remembered. `arguments[0]` is free for the twin's first parameter.
template <class Stopwatch>
CLANGPASS_INLINE int run_twin(const Kernel& kernel, Choice choice, const void* original, const Launch& launch, void** arguments,
                              ::cudaError_t& status, Stopwatch&& stopwatch) {
  if (!is_loaded(kernel, choice.outcome, choice.place)) return kNotLoaded;
  if (const int reason = check_attributes(launch)) return reason;
  if (clangpass_hook::can_be_captured(launch.stream))
    if (const int reason = clangpass_hook::check_capture(launch.stream)) return reason;
  ::cudaFuncAttributes attributes;
  if (failed(library::clangpass_get_attributes(&attributes, original)) ||
      launch.threads() > static_cast<unsigned>(attributes.maxThreadsPerBlock) ||
      launch.shared > static_cast<::size_t>(attributes.maxDynamicSharedSizeBytes))
    return kInvalid;
  if (attributes.clusterDimMustBeSet || attributes.requiredClusterWidth) return kClusters;

  const void* handle = &kernel.states[choice.outcome];
  if (launch.shared + attributes.sharedSizeBytes > kDefaultSharedLimit &&
      failed(library::clangpass_set_attribute(handle, ::cudaFuncAttributeMaxDynamicSharedMemorySize, attributes.maxDynamicSharedSizeBytes)))
    return kDoesNotFit;

  const Twin& twin = kernel.twins[choice.outcome];
  const unsigned with_z = twin.lane < 0 ? 0 : 1 << 16;
  unsigned shape[] = {launch.grid.x, launch.grid.y + launch.grid.z * with_z, launch.block.x, launch.block.y + launch.block.z * with_z};
  arguments[0] = shape;
  const Launch coarse = coarsen(launch, twin, choice.place.ordinal);
  const int carveout = attributes.preferredShmemCarveout;
  stopwatch.start();
  status = carveout < 0 ? launch_kernel(handle, coarse, arguments) : launch_with_carveout(handle, coarse, arguments, carveout);
  return clangpass_hook::was_refused(status) ? int(kRefused) : choice.outcome;
}

#ifdef CLANGPASS_TUNING
inline int run_timed(Kernel& kernel, const void* original, const Launch& launch, void** arguments, ::cudaError_t& status);
#endif

CLANGPASS_INLINE Choice try_twin(Kernel& kernel, const void* original, const Launch& launch, void* const* given, int count,
                                 void** arguments, ::cudaError_t& status) {
  if (!kernel.twin_count) return keep_original(kNoTwin);
  if (settings().is_disabled) return keep_original(kDisabled);
  if (!is_valid(launch)) return keep_original(kInvalid);
  for (int i = 0; i < count; ++i) arguments[i + 1] = given[i];
#ifdef CLANGPASS_TUNING
  if (kernel.tuned_as) return Choice{run_timed(kernel, original, launch, arguments, status), {0, kUnknownContext}};
#endif
  const Choice choice = choose_for_current_device(kernel, original, launch, given);
  if (choice.outcome < 0) return choice;
  return Choice{run_twin(kernel, choice, original, launch, arguments, status, NoStopwatch()), choice.place};
}

inline const char* why_twin(const Kernel& kernel, const Launch& launch, int ordinal) {
  if (kernel.is_forced) return "forced";
  if (kernel.tuned_as) return explain(kernel, kTimed);
  return measured_for(kernel, launch, describe(ordinal)) ? "the profile chooses it" : "the model estimates a gain";
}

// Each outcome is told once per kernel.
inline void log(Kernel& kernel, const Launch& launch, Choice choice) {
  const int outcome = choice.outcome;
  const unsigned long long bit = 1ull << ((outcome + 32) % 64);
  if (__atomic_fetch_or(&kernel.logged, bit, __ATOMIC_RELAXED) & bit) return;
  const char* why = outcome < 0 ? explain(kernel, outcome) : why_twin(kernel, launch, choice.place.ordinal);
  library::clangpass_dprintf(2, "clangpass: %s<<<(%u, %u, %u), (%u, %u, %u)>>> ran %s: %s\n", kernel.name, launch.grid.x,
                             launch.grid.y, launch.grid.z, launch.block.x, launch.block.y, launch.block.z,
                             outcome < 0 ? "the original" : kernel.twins[outcome].variant, why);
}

// `arguments` has room for one more than the `count` that are given.
#ifdef CLANGPASS_PREBUILT
extern "C" bool clangpass_took_launch(void*, const void*, const void*, void* const*, int, void**, ::cudaError_t*);

CLANGPASS_INLINE bool took_launch(Kernel& kernel, const void* original, const Launch& launch, void* const* given, int count,
                                  void** arguments, ::cudaError_t& status) {
  return clangpass_took_launch(&kernel, original, &launch, given, count, arguments, &status);
}
#else
CLANGPASS_FAST bool took_launch(Kernel& kernel, const void* original, const Launch& launch, void* const* given, int count,
                                void** arguments, ::cudaError_t& status) {
  const Choice choice = try_twin(kernel, original, launch, given, count, arguments, status);
  if (settings().logs) log(kernel, launch, choice);
  return choice.outcome >= 0 || choice.outcome == kTimed;
}
#endif

// A stub declares one of these under the name __cudaPopCallConfiguration, so nvcc's own code calls it. That code goes on
// to launch the original unless this fails, so it fails where the hook has taken the launch.
struct Pop {
  Kernel& kernel;
  const void* original;
  void* const* given;
  int count;
  void** arguments;

  CLANGPASS_FAST ::cudaError_t operator()(::dim3* grid, ::dim3* block, ::size_t* shared, ::cudaStream_t* stream) const {
    ::cudaError_t status = ::__cudaPopCallConfiguration(grid, block, shared, stream);
    if (status != ::cudaSuccess) return status;
    const Launch launch = {clangpass_hook::size_of(*grid), clangpass_hook::size_of(*block), *shared, *stream, nullptr, 0};
    return took_launch(kernel, original, launch, given, count, arguments, status) ? ::cudaErrorMissingConfiguration : ::cudaSuccess;
  }
};

// Stands in for cudaLaunchKernel, for a kernel with N parameters.
template <int N>
inline ::cudaError_t launch_by_address(Kernel& kernel, const void* original, const ::dim3& grid, const ::dim3& block,
                                       void** given, ::size_t shared, ::cudaStream_t stream) {
  const Launch launch = {clangpass_hook::size_of(grid), clangpass_hook::size_of(block), shared, stream, nullptr, 0};
  void* arguments[N + 1];
  ::cudaError_t status;
  if ((given || !N) && took_launch(kernel, original, launch, given, N, arguments, status)) return status;
  return library::clangpass_launch(original, grid, block, given, shared, stream);
}

// Stands in for cudaLaunchKernelExC.
template <int N>
inline ::cudaError_t launch_configured(Kernel& kernel, const ::cudaLaunchConfig_t* config, const void* original, void** given) {
  if (config && (given || !N)) {
    const Launch launch = {clangpass_hook::size_of(config->gridDim), clangpass_hook::size_of(config->blockDim),
                           config->dynamicSmemBytes, config->stream, config->attrs, config->numAttrs};
    void* arguments[N + 1];
    ::cudaError_t status;
    if (took_launch(kernel, original, launch, given, N, arguments, status)) return status;
  }
  return library::clangpass_launch_with(config, original, given);
}

}  // namespace clangpass_hook
}  // namespace

#undef CLANGPASS_INLINE
#undef CLANGPASS_FAST
