// Loads twins. Written as tables.h is.
//
// Loading a kernel may wait for all running ones, and one of those may be waiting for the program. Programs avoid that
// by loading their kernels early, from any file and in many ways. So twins load only in a call that loads their original.
namespace {
namespace clangpass_hook {

struct Place {
  int ordinal;
  unsigned context;
};

CLANGPASS_INLINE TwinState::Limits limits_of(const Kernel& kernel, int twin, int ordinal) {
  return read_cached(kernel.states[twin].limits[ordinal]);
}

CLANGPASS_INLINE bool is_loaded(const Kernel& kernel, int twin, Place place) {
  const TwinState::Limits limits = limits_of(kernel, twin, place.ordinal);
  return !limits.obstacle && limits.context == place.context;
}

// Whether load_twins has had its chance there.
CLANGPASS_INLINE bool is_settled(const Kernel& kernel, Place place) {
  return __atomic_load_n(&kernel.settled, __ATOMIC_ACQUIRE) >> place.ordinal & 1 && limits_of(kernel, 0, place.ordinal).context == place.context;
}

// A bit for each twin that some launch on this device would get.
inline Word twins_with_rules(const Kernel& kernel, const Device& device) {
  if (kernel.tuned_as) return ~0ull;
  Word twins = 0;
  for (const Measured* each = kernel.measured; each != kernel.measured + kernel.measured_count; ++each)
    if (each->gpu == device.key() && each->twin >= 0) twins |= 1ull << each->twin;
  if (kernel.is_forced) return settings().pick < kernel.twin_count ? twins | 1ull << settings().pick : twins;
  if (!kernel.chart.target_count) return twins;
  const Target& target = target_for(kernel.chart, device);
  const char* const picks[] = {target.first, target.second};
  for (const char* letter : picks)
    for (; *letter; ++letter)
      if (*letter >= kFirstTwinLetter) twins |= 1ull << (*letter - kFirstTwinLetter);
  return twins;
}

// Leaves in `twins` those that can be had without a wait that the program does not have, and says why others cannot.
inline Reason keep_harmless(Word& twins, const Kernel& kernel, const void* original, unsigned context) {
  if (!twins || context == kAnyContext) return kUndecided;
  const LoadedKernels loaded(original);
  if (context == kUnknownContext || !loaded.are_known()) return twins = 0, kLoadsUnseen;
  if (!loaded.has_member()) return kUndecided;
  for (int i = 0; i < kernel.twin_count; ++i)
    if (!loaded.has(&kernel.states[i])) twins &= ~(1ull << i);
  return kNotLoaded;
}

// What nvcc's stubs name a kernel by, if they do. It holds on every device. Says whether it succeeded.
inline bool find_stub_handle(const void* address, void*& handle) {
#ifdef CLANGPASS_STUBS_USE_HANDLES
  ::cudaKernel_t found = nullptr;
  return !failed(library::clangpass_get_handle(&found, address)) && write_cached<void*>(handle, found);
#else
  return (void)address, (void)handle, true;
#endif
}

// The caller is about to use the original.
inline int load_twins(Kernel& kernel, const void* original, Place place) {
  const Device device = describe(place.ordinal);
  if (!device.sm) return kNoDevice;
  Word twins = twins_with_rules(kernel, device);
  const Reason obstacle = keep_harmless(twins, kernel, original, place.context);
  ::cudaFuncAttributes plain, twin;
  if (twins && failed(library::clangpass_get_attributes(&plain, original))) return kInvalid;
  for (int i = 0; i < kernel.twin_count; ++i) {
    TwinState::Limits limits = {0, false, 0, place.context}, &kept = kernel.states[i].limits[place.ordinal];
    if (!(twins >> i & 1)) {
      // Another thread may have loaded the original a moment ago, and then goes on to the twins.
      TwinState::Limits known = read_cached(kept);
      limits.obstacle = static_cast<signed char>(obstacle);
      if (!known.max_threads || known.context != place.context)
        __atomic_compare_exchange(&kept, &known, &limits, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
      continue;
    }
    if (failed(library::clangpass_get_attributes(&twin, &kernel.states[i])) || !find_stub_handle(&kernel.states[i], kernel.states[i].stub_handle)) {
      limits.obstacle = kRefused;
    } else {
      limits.max_threads = static_cast<unsigned short>(twin.maxThreadsPerBlock);
      limits.spills = twin.localSizeBytes > plain.localSizeBytes && twin.localSizeBytes > kernel.twins[i].harmless_local_bytes;
    }
    write_cached(kept, limits);
  }
  __atomic_fetch_or(&kernel.settled, 1ull << place.ordinal, __ATOMIC_RELEASE);
  return 0;
}

// Goes before the file's own calls that load a kernel without launching it, such as cudaFuncGetAttributes.
inline Place preload(Kernel& kernel, const void* original) {
  Place place = {0, kUnknownContext};
  if (!kernel.twin_count || settings().is_disabled || find_device(place.ordinal)) return place;
  place.context = current_context();
  if (!is_settled(kernel, place)) load_twins(kernel, original, place);
  return place;
}

// Stands in for cudaFuncSetCacheConfig. No call reads the preference back, so the twins get it when the original does.
// The runtime then keeps theirs as it keeps the original's: for the current device, until that is reset.
inline ::cudaError_t set_cache_config(Kernel& kernel, const void* original, ::cudaFuncCache preference) {
  const Place place = preload(kernel, original);
  const ::cudaError_t status = library::clangpass_set_cache_config(original, preference);
  for (int i = 0; status == ::cudaSuccess && place.context != kUnknownContext && i < kernel.twin_count; ++i)
    if (is_loaded(kernel, i, place)) failed(library::clangpass_set_cache_config(&kernel.states[i], preference));
  return status;
}

}  // namespace clangpass_hook
}  // namespace
