// Gives each launch to one variant, in an order that lets their times be compared. Written as tables.h is.
//
// With k variants, k launches of one shape are a round, and each variant has one of them. The order is drawn anew for each
// round, and moves on by one in each run of the workload. After k runs, every variant has had every launch of the round.
namespace {
namespace clangpass_hook {

const int kMaxSeries = 4096, kMaxVariants = 33;
const unsigned kRoundsPerDoubling = 32;

// The launches of one kernel, at one shape, on one device.
struct Series {
  const Kernel* kernel;
  Word shape, id, launches;
  int ordinal, variant_count;
  signed char variants[kMaxVariants];  // the original is -1

  int variant_for(Word launch, const Record& record) const {
    signed char order[kMaxVariants];
    const Word draw = mix(mix(mix(record.seed, id), launch / variant_count), record.run / variant_count);
    for (int i = 0; i < variant_count; ++i) {
      const int other = static_cast<int>(mix(draw, i) % (i + 1));
      order[i] = other == i ? 0 : order[other];
      order[other] = variants[i];
    }
    return order[(launch + record.run) % variant_count];
  }
};

// Timing makes the host wait, so later rounds are timed ever more rarely. They still cover the whole run.
inline bool is_timed(Word round) {
  return round < 2 * kRoundsPerDoubling || !(round & ((1ull << (bit_length(round / kRoundsPerDoubling) - 1)) - 1));
}

inline bool is_worth_timing(const Twin& twin, const Launch& launch) {
  const bool has_partial_warps = twin.lane < 0 && twin.thread_x * twin.thread_y > 1 && merge(launch, twin).threads() < kWarp;
  return !has_partial_warps && twin.thread_x <= launch.block.x && twin.thread_y <= launch.block.y &&
         twin.block_x <= launch.grid.x && twin.block_y <= launch.grid.y;
}

inline void declare(const Series& series, const Launch& launch, Record& record) {
  ::cudaDeviceProp gpu;
  if (failed(::CLANGPASS_DEVICE_PROPERTIES(&gpu, series.ordinal))) return record.stop("the GPU has no name");
  for (char* letter = gpu.name; *letter; ++letter)
    if (*letter < ' ' || *letter > '~' || *letter == '"' || *letter == '\\') *letter = '?';
  Word twins = 0;
  for (int i = 1; i < series.variant_count; ++i) twins |= 1ull << series.variants[i];
  const Device device = describe(series.ordinal);
  record.add("{\"format\":1,\"series\":\"%llx\",\"process\":\"%016llx\",\"seed\":\"%016llx\",\"run\":%u,%s,\"timed\":%llu,"
             "\"gpu\":{\"name\":\"%s\",\"sm\":%u,\"sm_count\":%u,\"bus_bits\":%u},"
             "\"grid\":[%u,%u,%u],\"block\":[%u,%u,%u],\"shared\":%zu}\n",
             series.id, record.process, record.seed, record.run, series.kernel->tuned_as, twins, gpu.name, device.sm, device.sm_count,
             device.bus_bits, launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x, launch.block.y, launch.block.z, launch.shared);
}

struct SpinLock {
  bool& is_held;
  explicit SpinLock(bool& flag) : is_held(flag) {
    while (__atomic_test_and_set(&is_held, __ATOMIC_ACQUIRE)) library::clangpass_usleep(1);
  }
  ~SpinLock() { __atomic_clear(&is_held, __ATOMIC_RELEASE); }
};

// Null once the table is full.
inline Series* series_of(const Kernel& kernel, const Launch& launch, void* const* given, int ordinal, Record& record) {
  static Series table[kMaxSeries];
  static bool is_locked;
  const SpinLock lock(is_locked);
  const Word shape = launch.shape(), start = mix(mix(reinterpret_cast<Word>(&kernel), shape), ordinal);
  for (int step = 0; step < kMaxSeries; ++step) {
    Series& series = table[(start + step) % kMaxSeries];
    if (series.kernel == &kernel && series.shape == shape && series.ordinal == ordinal) return &series;
    if (series.kernel) continue;
    series = Series{&kernel, shape, mix(mix(mix_text(0, kernel.tuned_as), shape), ordinal), 0, ordinal, 1, {-1}};
    for (int twin = 0; twin < kernel.twin_count; ++twin)
      if (!check_soundness(kernel, launch, given, twin, ordinal) && is_worth_timing(kernel.twins[twin], launch))
        series.variants[series.variant_count++] = static_cast<signed char>(twin);
    declare(series, launch, record);
    return &series;
  }
  return nullptr;
}

inline int run_timed(Kernel& kernel, const void* original, const Launch& launch, void** arguments, ::cudaError_t& status) {
  const ErrnoGuard errno_guard;
  int ordinal;
  if (const int reason = find_device(ordinal)) return reason;
  if (const int reason = clangpass_hook::can_be_captured(launch.stream) ? clangpass_hook::check_capture_status(launch.stream) : 0) return reason;
  const Place place = {ordinal, current_context()};
  if (const int reason = is_settled(kernel, place) ? 0 : load_twins(kernel, original, place)) return reason;
  const int obstacle = limits_of(kernel, 0, ordinal).obstacle;
  if (obstacle == kNotLoaded || obstacle == kLoadsUnseen) return obstacle;
  if (const int reason = check_attributes(launch)) return reason;
  static Record record;
  Series* series = record.is_open() ? series_of(kernel, launch, arguments + 1, ordinal, record) : nullptr;
  if (!series || series->variant_count == 1) return kUntimed;
  const Word number = __atomic_fetch_add(&series->launches, 1, __ATOMIC_RELAXED);
  if (!is_timed(number / series->variant_count)) return kUntimed;

  const int variant = series->variant_for(number, record);
  // The launches of a series may differ in their arguments, and in their grids.
  if (const int reason = variant < 0 ? 0 : check_soundness(kernel, launch, arguments + 1, variant, ordinal)) return reason;
  Stopwatch stopwatch(launch.stream);
  if (variant < 0) {
    void* handle = nullptr;
    if (!find_stub_handle(original, handle)) return kUntimed;
    stopwatch.start();
    status = launch_kernel(original, handle, launch, arguments + 1);
    if (clangpass_hook::was_refused(status)) return kUntimed;  // it fails again, after the stopwatch's last calls
  } else {
    const int outcome = run_twin(kernel, Choice{variant, place}, original, launch, arguments, status, stopwatch);
    if (outcome < 0) return outcome;
  }
  const long long nanoseconds = status == ::cudaSuccess ? stopwatch.stop() : kNoTime;
  if (nanoseconds == kStuck) record.stop("a launch did not end in half a minute");
  if (nanoseconds >= 0) record.add("[\"%llx\",%llu,%d,%lld,%llu]\n", series->id, number, variant, nanoseconds, launch.blocks());
  return variant < 0 ? int(kTimed) : variant;
}

}  // namespace clangpass_hook
}  // namespace
