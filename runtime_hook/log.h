// Under CLANGPASS_LOG, says what a launch ran and why. Written as tables.h is.
//
// The hook stops at the cheapest reason to keep an original. The log has the time to look for the one that matters.
namespace {
namespace clangpass_hook {

// Far beyond the chart's last level.
const Word kMostBlocksTried = 1 << 26;

// Larger launches like a given one. At a size, each of its grid's x and y that is in use is at least that long.
struct Growing {
  const Kernel& kernel;
  const Launch& launch;
  void* const* given;
  int ordinal;

  bool has_rows() const { return launch.grid.y > 1; }
  bool has_columns() const { return launch.grid.x > 1 || !has_rows(); }

  unsigned own_size() const { return has_rows() && (!has_columns() || launch.grid.y < launch.grid.x) ? launch.grid.y : launch.grid.x; }

  Launch at(unsigned size) const {
    Launch larger = launch;
    if (has_columns() && larger.grid.x < size) larger.grid.x = size;
    if (has_rows() && larger.grid.y < size) larger.grid.y = size;
    return larger;
  }

  // One of the two sizes is odd, so that a twin does not depend on its factor dividing the grid.
  int outcome_from(unsigned size) const {
    const int outcome = choose(kernel, at(size), given, ordinal);
    return outcome < 0 ? outcome : choose(kernel, at(size + 1), given, ordinal);
  }

  // From a size that keeps the original and a larger one that does not.
  Size first_with_twin(unsigned without, unsigned with) const {
    while (with - without > 1) {
      const unsigned middle = without + (with - without) / 2;
      (outcome_from(middle) < 0 ? without : with) = middle;
    }
    return at(with).grid;
  }
};

struct Account {
  int outcome;
  Size grid_with_twin;  // all zeros unless the launch needs only to be larger
};

inline Account plainly(int outcome) { return Account{outcome, {0, 0, 0}}; }

// A launch is called small only if a larger one would run a twin. If none would, what stops those is the reason.
inline Account account_of_small(const Kernel& kernel, const void* original, const Launch& launch, void* const* given, int own_reason) {
  int ordinal, reason = own_reason == kTooSmall ? int(kNoGain) : own_reason;
  ::cudaFuncAttributes attributes;
  if (const int obstacle = find_device(ordinal)) return plainly(obstacle);
  const Growing growing = {kernel, launch, given, ordinal};
  const unsigned start = growing.own_size();
  for (unsigned without = start, size = start + 1; is_valid(growing.at(size + 1)) && growing.at(size).blocks() <= kMostBlocksTried;
       without = size, size += size / 4 + 1) {
    const int outcome = growing.outcome_from(size);
    if (outcome >= 0) {
      if (const int obstacle = check_original(original, launch, attributes)) return plainly(obstacle);
      if (!is_loaded(kernel, outcome, Place{ordinal, current_context()})) return plainly(kNotLoaded);
      return Account{own_reason, growing.first_with_twin(without, size)};
    }
    if (outcome != kTooSmall && outcome != kNoGain) reason = outcome;
  }
  return plainly(reason);
}

inline Account account_of(const Kernel& kernel, const void* original, const Launch& launch, void* const* given, int outcome) {
  const bool is_small = outcome == kTooSmall || outcome == kNarrowGrid;
  if (!is_small && outcome != kNoGain && outcome != kIdleRows) return plainly(outcome);
  if (const int reason = check_threads_apart(kernel, launch, given)) return plainly(reason);
  return is_small ? account_of_small(kernel, original, launch, given, outcome) : plainly(outcome);
}

inline const char* why_twin(const Kernel& kernel, const Launch& launch, int ordinal) {
  if (kernel.is_forced) return "forced";
  if (kernel.tuned_as) return explain(kernel, kTimed);
  return measured_for(kernel, launch, describe(ordinal)) ? "the profile chooses it" : "the model estimates a gain";
}

// Every launch is counted, and each outcome is told once per kernel.
__attribute__((__cold__)) inline void log(Kernel& kernel, const void* original, const Launch& launch, void* const* given, Choice choice) {
  const ErrnoGuard errno_guard;
  const Account account = account_of(kernel, original, launch, given, choice.outcome);
  const int outcome = account.outcome;
  count_launch(kernel.name, outcome < 0 ? explain(kernel, outcome) : nullptr);
  const Word bit = 1ull << ((outcome + 32) % 64);
  if (__atomic_fetch_or(&kernel.logged, bit, __ATOMIC_RELAXED) & bit) return;
  const Size &grid = launch.grid, &block = launch.block, &larger = account.grid_with_twin;
  char advice[128] = "";
  if (larger.x)
    library::clangpass_snprintf(advice, sizeof advice, "; with this block and these arguments, a twin runs from a grid of (%u, %u, %u)",
                                larger.x, larger.y, larger.z);
  library::clangpass_dprintf(2, "clangpass: %s<<<(%u, %u, %u), (%u, %u, %u)>>> ran %s: %s%s\n", kernel.name, grid.x, grid.y, grid.z,
                             block.x, block.y, block.z, outcome < 0 ? "the original" : kernel.twins[outcome].variant,
                             outcome < 0 ? explain(kernel, outcome) : why_twin(kernel, launch, choice.place.ordinal), advice);
}

}  // namespace clangpass_hook
}  // namespace
