// Asks the driver what the runtime does not tell: which context is current, and which kernels it has loaded.
// Written as tables.h is. The program need not link the driver, so its functions are found through the runtime.
namespace {
namespace clangpass_hook {

namespace library {
// Each is missing from some toolkit.
static ::cudaError_t entry_point_by_version(const char*, void**, unsigned, Word, void*)
    __attribute__((__weakref__("cudaGetDriverEntryPointByVersion")));
static ::cudaError_t entry_point(const char*, void**, Word, void*) __attribute__((__weakref__("cudaGetDriverEntryPoint")));
static ::cudaError_t get_kernel(void**, const void*) __attribute__((__weakref__("cudaGetKernel")));
}  // namespace library

// A call says whether it succeeded.
template <class... Parameters>
struct DriverFunction {
  void* address;
  CLANGPASS_INLINE bool operator()(Parameters... arguments) const {
    return address && !reinterpret_cast<int (*)(Parameters...)>(address)(arguments...);
  }
};

// Null if the driver is older than `version`. The runtime alone would find none that is newer than itself.
inline void* find_in_driver(const char* name, int version) {
  DriverFunction<const char*, void**, int, Word, void*> find = {nullptr};
  if (library::entry_point_by_version) failed(library::entry_point_by_version("cuGetProcAddress", &find.address, 12000, 0, nullptr));
  else failed(library::entry_point("cuGetProcAddress", &find.address, 0, nullptr));
  void* found = nullptr;
  return find(name, &found, version, 0, nullptr) ? found : nullptr;
}

inline bool loads_eagerly() {
  const bool can_ask = library::entry_point_by_version || library::entry_point;
  const DriverFunction<int*> get_mode = {can_ask ? find_in_driver("cuModuleGetLoadingMode", 11070) : nullptr};
  if (!get_mode.address) {  // before CUDA 12, loading is lazy only on request
    const char* requested = library::clangpass_getenv("CUDA_MODULE_LOADING");
    return !requested || __builtin_strcmp(requested, "LAZY");
  }
  const int kEager = 1;
  int mode = 0;
  return get_mode(&mode) && mode == kEager;
}

// A reset of the device makes a new context. Where loading is eager, they need not be told apart.
const unsigned kUnknownContext = 0, kAnyContext = 1;

CLANGPASS_FAST unsigned current_context() {
  static bool is_eager;
  static void* cache;
  DriverFunction<void*, Word*> get_id = {read_cached(cache)};
  if (!get_id.address) {
    if (read_cached(is_eager) || (loads_eagerly() && write_cached(is_eager, true))) return kAnyContext;
    get_id.address = write_cached(cache, find_in_driver("cuCtxGetId", 12000));
  }
  Word id;
  ::size_t unused;
  // A thread has no context until it makes a call that needs one.
  const bool is_known = get_id(nullptr, &id) || (!failed(::cudaDeviceGetLimit(&unused, ::cudaLimitStackSize)) && get_id(nullptr, &id));
  return is_known ? kAnyContext + 1 + static_cast<unsigned>(id) : kUnknownContext;
}

// The kernels that are loaded in the current context, among those of the module that one is in. It loads that module,
// but no kernel: asking for a function by its name or address would, so they are enumerated.
class LoadedKernels {
 public:
  explicit LoadedKernels(const void* member) : library_(nullptr), names_(nullptr), count_(0) {
    const int version = 12050;
    get_library_.address = find_in_driver("cuKernelGetLibrary", version);
    get_name_.address = find_in_driver("cuKernelGetName", version);
    const DriverFunction<void**, void*> get_module = {find_in_driver("cuLibraryGetModule", version)};
    const DriverFunction<unsigned*, void*> get_count = {find_in_driver("cuModuleGetFunctionCount", version)};
    const DriverFunction<void**, unsigned, void*> enumerate = {find_in_driver("cuModuleEnumerateFunctions", version)};
    const DriverFunction<int*, void*> is_loaded = {find_in_driver("cuFuncIsLoaded", version)};
    const DriverFunction<const char**, void*> get_function_name = {find_in_driver("cuFuncGetName", version)};
    void* module;
    unsigned count;
    const char* name = name_of(member, library_);
    if (!name || !get_module(&module, library_) || !get_count(&count, module)) return;
    void** functions = static_cast<void**>(__builtin_calloc(count, sizeof(void*)));
    names_ = static_cast<const char**>(__builtin_calloc(count, sizeof(char*)));
    is_known_ = functions && names_ && enumerate(functions, count, module);
    for (unsigned i = 0; is_known_ && i < count; ++i) {
      int state;
      is_known_ = is_loaded(&state, functions[i]) && (!state || get_function_name(&names_[count_++], functions[i]));
    }
    __builtin_free(functions);
    has_member_ = is_known_ && has_name(name);
  }

  LoadedKernels(const LoadedKernels&) = delete;
  ~LoadedKernels() { __builtin_free(names_); }

  bool are_known() const { return is_known_; }
  bool has_member() const { return has_member_; }

  bool has(const void* handle) const {
    void* its_library;
    const char* name = name_of(handle, its_library);
    return name && its_library == library_ && has_name(name);
  }

 private:
  bool has_name(const char* name) const {
    for (unsigned i = 0; i < count_; ++i)
      if (!__builtin_strcmp(name, names_[i])) return true;
    return false;
  }

  const char* name_of(const void* handle, void*& its_library) const {
    void* kernel;
    const char* name;
    if (!library::get_kernel || failed(library::get_kernel(&kernel, handle))) return nullptr;
    return get_library_(&its_library, kernel) && get_name_(&name, kernel) ? name : nullptr;
  }

  DriverFunction<void**, void*> get_library_;
  DriverFunction<const char**, void*> get_name_;
  void* library_;
  const char** names_;
  unsigned count_;
  bool is_known_ = false, has_member_ = false;
};

}  // namespace clangpass_hook
}  // namespace
