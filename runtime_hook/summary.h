// Counts the launches of the whole process for CLANGPASS_LOG, and sums them up at its end. Written as tables.h is.
//
// Each source file has a hook of its own, whose symbols a library may hide and whose code dlclose may remove. So the
// hooks share a mapping, which they find by its name, and the last one to end leaves the summary in a stream's buffer.
// `exit` writes that out after every destructor. A hook that launches later takes it back.
struct _IO_FILE;

namespace {
namespace clangpass_hook {

typedef ::_IO_FILE* Stream;

namespace library {
extern "C" {
extern Stream clangpass_stderr __asm__("stderr");
int clangpass_atexit(void (*)()) __asm__("atexit");
int clangpass_getpid() __asm__("getpid");
int clangpass_yield() __asm__("sched_yield");
void clangpass_lock_stream(Stream) __asm__("flockfile");
void clangpass_unlock_stream(Stream) __asm__("funlockfile");
Stream clangpass_fopen(const char*, const char*) __asm__("fopen");
Stream clangpass_fdopen(int, const char*) __asm__("fdopen");
int clangpass_fclose(Stream) __asm__("fclose");
char* clangpass_fgets(char*, int, Stream) __asm__("fgets");
int clangpass_fprintf(Stream, const char*, ...) __asm__("fprintf");
int clangpass_setvbuf(Stream, char*, int, ::size_t) __asm__("setvbuf");
void clangpass_purge(Stream) __asm__("__fpurge");
Word clangpass_strtoull(const char*, char**, int) __asm__("strtoull");
int clangpass_ftruncate(int, long) __asm__("ftruncate");
void* clangpass_mmap(void*, ::size_t, int, int, int, long) __asm__("mmap");
}
static int make_memory_file(const char*, unsigned) __attribute__((__weakref__("memfd_create")));  // since glibc 2.27
}  // namespace library

// Its number must change with the layout below: a process may hold libraries from several releases.
#define CLANGPASS_TALLY "clangpass-tally-1"

// Linux's values, on x86-64 and Arm alike.
const int kCloseOnExec = 1, kReadAndWrite = 3, kPrivate = 2, kAnonymous = 0x20, kFullyBuffered = 0;
const unsigned kMaxRows = 4096, kShownReasons = 5;

// One kernel's launches that kept the original for one reason. The texts are copies, which outlast their library.
struct Row {
  Word key, reason_key, launches;
  char kernel[120], reason[368];
};

// All zeros is an empty one.
struct Tally {
  int locked_by, process;  // a forked child inherits both
  unsigned hooks;          // those that have launched, and have yet to end
  Word launches, twins;
  Stream stream;
  char buffer[4096];
  bool is_used[kMaxRows];
  Row rows[kMaxRows];
};

inline Tally* find_tally() {
  const Stream maps = library::clangpass_fopen("/proc/self/maps", "rce");
  if (!maps) return nullptr;
  char line[256];
  Word address = 0;
  while (!address && library::clangpass_fgets(line, sizeof line, maps))
    if (__builtin_strstr(line, " /memfd:" CLANGPASS_TALLY " ")) address = library::clangpass_strtoull(line, nullptr, 16);
  library::clangpass_fclose(maps);
  if (address) (void)__atomic_load_n(&reinterpret_cast<Tally*>(address)->locked_by, __ATOMIC_ACQUIRE);
  return reinterpret_cast<Tally*>(address);
}

// Where it can have no name, each source file sums up its own launches.
inline Tally* make_tally() {
  int file = library::make_memory_file ? library::make_memory_file(CLANGPASS_TALLY, kCloseOnExec) : -1;
  const Stream stream = file < 0 ? nullptr : library::clangpass_fdopen(file, "r");  // a program's variable may be named `close`
  if (!stream || library::clangpass_ftruncate(file, sizeof(Tally))) file = -1;
  void* const mapped = library::clangpass_mmap(nullptr, sizeof(Tally), kReadAndWrite, kPrivate | (file < 0 ? kAnonymous : 0), file, 0);
  if (stream) library::clangpass_fclose(stream);
  if (mapped == reinterpret_cast<void*>(-1)) return nullptr;
  __atomic_store_n(&static_cast<Tally*>(mapped)->locked_by, 0, __ATOMIC_RELEASE);  // a thread sanitiser knows no stream's lock
  return static_cast<Tally*>(mapped);
}

#undef CLANGPASS_TALLY

// The standard error's lock is one that all hooks share before they have met.
inline Tally* shared_tally() {
  static Tally* cache;
  if (Tally* known = __atomic_load_n(&cache, __ATOMIC_ACQUIRE)) return known;
  const Stream stream = library::clangpass_stderr;
  library::clangpass_lock_stream(stream);
  Tally* tally = __atomic_load_n(&cache, __ATOMIC_ACQUIRE);
  if (!tally && !(tally = find_tally())) tally = make_tally();
  __atomic_store_n(&cache, tally, __ATOMIC_RELEASE);
  library::clangpass_unlock_stream(stream);
  return tally;
}

// A forked child takes over the lock from whichever thread held it, and counts from zero.
struct LockedTally {
  Tally& tally;

  explicit LockedTally(Tally& shared) : tally(shared) {
    const int process = library::clangpass_getpid();
    while (__atomic_exchange_n(&tally.locked_by, process, __ATOMIC_ACQUIRE) == process) library::clangpass_yield();
    if (tally.process == process) return;
    tally.process = process;
    tally.launches = tally.twins = 0;
    __builtin_memset(tally.is_used, 0, sizeof tally.is_used);
  }

  LockedTally(const LockedTally&) = delete;
  ~LockedTally() { __atomic_store_n(&tally.locked_by, 0, __ATOMIC_RELEASE); }
};

// SplitMix64. The products wrap, which a sanitiser of clang's would report if they were written with `*`.
inline Word mix(Word seed, Word value) {
  const auto wrapped = [](Word one, Word other) -> Word { return __builtin_umulll_overflow(one, other, &one), one; };
  Word bits;
  __builtin_uaddll_overflow(seed, wrapped(value + 1, 0x9e3779b97f4a7c15ull), &bits);
  bits = wrapped(bits ^ bits >> 30, 0xbf58476d1ce4e5b9ull);
  bits = wrapped(bits ^ bits >> 27, 0x94d049bb133111ebull);
  return bits ^ bits >> 31;
}

inline Word mix_text(Word seed, const char* text) {
  for (; text && *text; ++text) seed = mix(seed, static_cast<unsigned char>(*text));
  return seed;
}

// A build's reasons name their kernel's lines and figures, so those that end in one code count as one.
inline Word key_of_reason(const char* reason) {
  const char* code = __builtin_strrchr(reason, '[');
  return mix_text(0, code ? code : reason);
}

// Of a long text it keeps both ends, since a reason's code comes last.
template <unsigned Room>
inline void copy_text(char (&copy)[Room], const char* text) {
  const ::size_t length = __builtin_strlen(text), half = Room / 2;
  __builtin_memcpy(copy, text, length < Room ? length + 1 : half);
  if (length < Room) return;
  __builtin_memcpy(copy + half, text + length + 1 - half, half);
  __builtin_memcpy(copy + half - 2, " ... ", 5);
}

// Once the rows are full, the launch counts among the "other reasons".
inline void add_row(Tally& tally, const char* kernel, const char* reason) {
  const Word reason_key = key_of_reason(reason), key = mix_text(reason_key, kernel);
  for (unsigned step = 0; step < kMaxRows; ++step) {
    const Word place = (key % kMaxRows + step) % kMaxRows;
    Row& row = tally.rows[place];
    if (!tally.is_used[place]) {
      tally.is_used[place] = true;
      row.key = key, row.reason_key = reason_key, row.launches = 0;
      copy_text(row.kernel, kernel), copy_text(row.reason, reason);
    }
    if (row.key == key) return void(++row.launches);
  }
}

// The rows of one reason.
struct Group {
  const Row* largest;
  Word launches;
  unsigned kernels;
};

inline Group group_of(const Tally& tally, Word reason_key) {
  Group group = {nullptr, 0, 0};
  for (unsigned place = 0; place < kMaxRows; ++place) {
    const Row& row = tally.rows[place];
    if (!tally.is_used[place] || row.reason_key != reason_key) continue;
    if (!group.largest || row.launches > group.largest->launches) group.largest = &row;
    group.launches += row.launches, ++group.kernels;
  }
  return group;
}

// The commonest of the reasons whose keys are not among the first `count` of `shown`. It has no kernels if none is left.
inline Group commonest_group(const Tally& tally, const Word* shown, unsigned count) {
  Group commonest = {nullptr, 0, 0};
  for (unsigned place = 0; place < kMaxRows; ++place) {
    bool is_new = tally.is_used[place];
    for (unsigned i = 0; is_new && i < count; ++i) is_new = shown[i] != tally.rows[place].reason_key;
    const Group group = is_new ? group_of(tally, tally.rows[place].reason_key) : commonest;
    if (group.launches > commonest.launches) commonest = group;
  }
  return commonest;
}

inline void write_summary(const Tally& tally) {
  const Stream out = tally.stream;
  Word others = tally.launches - tally.twins, shown[kShownReasons];
  library::clangpass_fprintf(out, "clangpass: summary: %llu of %llu %s ran a twin%s\n", tally.twins, tally.launches,
                             tally.launches == 1 ? "launch" : "launches", others ? "; the rest ran the original" : "");
  for (unsigned count = 0; count < kShownReasons; ++count) {
    const Group group = commonest_group(tally, shown, count);
    if (!group.kernels) break;
    library::clangpass_fprintf(out, "clangpass: summary:   %llu %sof ", group.launches, group.kernels > 1 ? "launches " : "");
    if (group.kernels > 1) library::clangpass_fprintf(out, "%u kernels, such as ", group.kernels);
    library::clangpass_fprintf(out, "%s: %s\n", group.largest->kernel, group.largest->reason);
    shown[count] = group.largest->reason_key, others -= group.launches;
  }
  if (others) library::clangpass_fprintf(out, "clangpass: summary:   %llu for other reasons\n", others);
  library::clangpass_fprintf(out, "clangpass: summary: not counted: kernels of libraries such as Thrust and cuBLAS, files that "
                                  "clangpass left alone or did not build, replays of graphs, cudaLaunchCooperativeKernel, the driver "
                                  "API, and launches by address from outside a kernel's file\n");
}

// Under the tally's lock.
inline bool& has_joined() {
  static bool flag;
  return flag;
}

// At the program's end, or when this hook's library is closed.
inline void leave() {
  const ErrnoGuard errno_guard;
  const LockedTally locked(*shared_tally());
  Tally& tally = locked.tally;
  has_joined() = false;
  if (--tally.hooks || !tally.launches) return;
  if (!tally.stream && (tally.stream = library::clangpass_fdopen(2, "w")))
    library::clangpass_setvbuf(tally.stream, tally.buffer, kFullyBuffered, sizeof tally.buffer);
  if (tally.stream) write_summary(tally);
}

// `reason` is null for a twin.
inline void count_launch(const char* kernel, const char* reason) {
  Tally* const shared = shared_tally();
  if (!shared) return;
  const LockedTally locked(*shared);
  Tally& tally = locked.tally;
  if (!has_joined() && !library::clangpass_atexit(leave)) {
    has_joined() = true, ++tally.hooks;
    if (tally.stream) library::clangpass_purge(tally.stream);
  }
  ++tally.launches;
  if (reason) add_row(tally, kernel, reason);
  else ++tally.twins;
}

}  // namespace clangpass_hook
}  // namespace
