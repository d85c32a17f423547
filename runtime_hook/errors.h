// Keeps cudaGetLastError and errno as a plain build has them. Written as tables.h is.
//
// A failed call replaces the thread's last error, and nothing can put that back. So the hook calls the runtime only
// while there is none, and clears its own.
namespace {
namespace clangpass_hook {

CLANGPASS_INLINE bool has_unchecked_error() { return ::cudaPeekAtLastError() != ::cudaSuccess; }

// An object, so that a call cannot find the program's function of this name.
constexpr struct Failed {
  CLANGPASS_INLINE bool operator()(::cudaError_t status) const {
    if (status != ::cudaSuccess) (void)::cudaGetLastError();
    return status != ::cudaSuccess;
  }
} failed = {};

// Whether a launch's status stands, so that nothing may be launched in its place. By number, as older headers lack some.
CLANGPASS_INLINE bool is_final(int status) {
  switch (status) {
    case 0:
    // Faults of a kernel that ran, which a blocking launch reports.
    case 214: case 220: case 226: case 700: case 702: case 710: case 714: case 715: case 716: case 717: case 718: case 719: case 721:
    // Using the legacy stream has spoilt a capture, after which a second launch might fail otherwise.
    case 906: return true;
    default: return false;
  }
}

// Then nothing has run, and no error is left.
CLANGPASS_INLINE bool was_refused(::cudaError_t status) { return !is_final(status) && failed(status); }

struct ErrnoGuard {
  const int saved = *library::clangpass_errno();
  ~ErrnoGuard() { *library::clangpass_errno() = saved; }
};

}  // namespace clangpass_hook
}  // namespace
