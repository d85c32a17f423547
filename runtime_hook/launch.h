// Launches what was picked, for `<<<>>>`, cudaLaunchKernel and cudaLaunchKernelEx. Written as tables.h is.
namespace {
namespace clangpass_hook {

// By the function that the program's launch was on its way to, so that a tracer of that function sees every launch.
CLANGPASS_INLINE ::cudaError_t launch_kernel(const void* address, void* stub_handle, const Launch& launch, void** arguments) {
  const ::dim3 grid = dim3_of(launch.grid), block = dim3_of(launch.block);
#ifdef CLANGPASS_STUBS_USE_HANDLES
  if (launch.route == kByStub)
    return library::clangpass_launch_handle(static_cast<::cudaKernel_t>(stub_handle), grid, block, arguments, launch.shared, launch.stream);
#else
  (void)stub_handle;
#endif
  if (launch.route != kConfigured) return library::clangpass_launch(address, grid, block, arguments, launch.shared, launch.stream);
  const ::cudaLaunchConfig_t config = {grid, block, launch.shared, launch.stream, launch.attributes, launch.attribute_count};
  return library::clangpass_launch_with(&config, address, arguments);
}

struct NoStopwatch {
  CLANGPASS_INLINE void start() const {}
};

// `arguments[0]` is free for the twin's first parameter.
template <class Stopwatch>
CLANGPASS_INLINE int run_twin(const Kernel& kernel, Choice choice, const void* original, const Launch& launch, void** arguments,
                              ::cudaError_t& status, Stopwatch&& stopwatch) {
  if (!is_loaded(kernel, choice.outcome, choice.place)) return kNotLoaded;
  ::cudaFuncAttributes attributes;
  if (const int reason = check_original(original, launch, attributes)) return reason;
  TwinState& state = kernel.states[choice.outcome];
  if (!pass_on(attributes, launch, state)) return kDoesNotFit;

  const Twin& twin = kernel.twins[choice.outcome];
  const unsigned with_z = twin.lane < 0 ? 0 : 1 << 16;
  unsigned shape[] = {launch.grid.x, launch.grid.y + launch.grid.z * with_z, launch.block.x, launch.block.y + launch.block.z * with_z};
  arguments[0] = shape;
  const Launch coarse = coarsen(launch, twin, choice.place.ordinal);
  stopwatch.start();
  status = launch_kernel(&state, read_cached(state.stub_handle), coarse, arguments);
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
  if (settings().logs) log(kernel, original, launch, given, choice);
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
    const Launch launch = {clangpass_hook::size_of(*grid), clangpass_hook::size_of(*block), *shared, *stream, nullptr, 0, kByStub};
    return took_launch(kernel, original, launch, given, count, arguments, status) ? ::cudaErrorMissingConfiguration : ::cudaSuccess;
  }
};

// Stands in for cudaLaunchKernel, for a kernel with N parameters.
template <int N>
inline ::cudaError_t launch_by_address(Kernel& kernel, const void* original, const ::dim3& grid, const ::dim3& block,
                                       void** given, ::size_t shared, ::cudaStream_t stream) {
  const Launch launch = {clangpass_hook::size_of(grid), clangpass_hook::size_of(block), shared, stream, nullptr, 0, kByAddress};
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
                           config->dynamicSmemBytes, config->stream, config->attrs, config->numAttrs, kConfigured};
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
