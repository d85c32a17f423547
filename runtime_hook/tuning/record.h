// The file in which a process keeps its times. Written as tables.h is. docs/tuning.md has the format.
// CLANGPASS_TUNING is the folder that the build named.
namespace {
namespace clangpass_hook {

namespace library {
extern "C" {
int clangpass_open(const char*, int, ...) __asm__("open");
int clangpass_close(int) __asm__("close");
long clangpass_read(int, void*, ::size_t) __asm__("read");
long clangpass_write(int, const void*, ::size_t) __asm__("write");
int clangpass_mkdir(const char*, unsigned) __asm__("mkdir");
int clangpass_access(const char*, int) __asm__("access");
void* clangpass_opendir(const char*) __asm__("opendir");
const char* clangpass_readdir(void*) __asm__("readdir");
int clangpass_closedir(void*) __asm__("closedir");
int clangpass_getpid() __asm__("getpid");
int clangpass_asprintf(char**, const char*, ...) __asm__("asprintf");
int clangpass_sscanf(const char*, const char*, ...) __asm__("sscanf");
void clangpass_free(void*) __asm__("free");
int* clangpass_errno() __asm__("__errno_location");
}
}  // namespace library

typedef unsigned long long Word;

// Linux's values, on x86-64 and Arm alike.
const int kAppendOrCreate = 01 | 0100 | 02000 | 02000000, kWritable = 2;
const int kDirentNameOffset = 19;
const int kStartTimeField = 22;  // of /proc/self/stat

// SplitMix64.
inline Word mix(Word seed, Word value) {
  Word bits = seed + (value + 1) * 0x9e3779b97f4a7c15ull;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ull;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebull;
  return bits ^ bits >> 31;
}

inline Word mix_text(Word seed, const char* text) {
  for (; text && *text; ++text) seed = mix(seed, static_cast<unsigned char>(*text));
  return seed;
}

struct SmallFile {
  char text[4096];
  long length;

  explicit SmallFile(const char* path) : length(0) {
    const int file = library::clangpass_open(path, 0);
    if (file >= 0) length = library::clangpass_read(file, text, sizeof text), library::clangpass_close(file);
  }

  Word mixed_into(Word seed) const {
    for (long i = 0; i < length; ++i) seed = mix(seed, static_cast<unsigned char>(text[i]));
    return seed;
  }
};

// Every source file of a program has a hook of its own. They all compute this, and so share one file.
inline Word this_process() {
  const SmallFile status("/proc/self/stat");
  long start = status.length;
  while (start > 0 && status.text[start - 1] != ')') --start;
  Word id = mix(SmallFile("/proc/sys/kernel/random/boot_id").mixed_into(0), library::clangpass_getpid());
  for (long i = start, field = 2; i < status.length; field += status.text[i++] == ' ')
    if (field == kStartTimeField) id = mix(id, static_cast<unsigned char>(status.text[i]));
  return SmallFile("/proc/sys/kernel/hostname").mixed_into(id);
}

// Processes with the same command and rank are taken to repeat the same work. If they do not, it only adds noise.
inline Word this_workload() {
  const char* const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"};
  Word id = SmallFile("/proc/self/cmdline").mixed_into(0);
  for (const char* rank : ranks) id = mix_text(id, library::clangpass_getenv(rank));
  return id;
}

// A compute node may lack the build's folder.
inline const char* times_folder() {
  const char* named = library::clangpass_getenv("CLANGPASS_TUNE_DIR");
  const char* const choices[] = {named && *named ? named : CLANGPASS_TUNING, "clangpass-times"};
  for (const char* folder : choices) {
    library::clangpass_mkdir(folder, 0777);
    if (!library::clangpass_access(folder, kWritable)) return folder;
  }
  return choices[0];
}

// Its name is WORKLOAD-SEED-RUN-PROCESS.times. A workload's runs share a seed, and count up.
class Record {
 public:
  Word seed, process;
  unsigned run;

  Record() : seed(0), process(this_process()), run(0), file_(-1) {
    const char* folder = times_folder();
    const Word workload = this_workload();
    find_place(folder, workload);
    if (library::clangpass_asprintf(&path_, "%s/%016llx-%016llx-%u-%016llx.times", folder, workload, seed, run, process) < 0) return;
    file_ = library::clangpass_open(path_, kAppendOrCreate, 0666);
    if (file_ < 0) library::clangpass_dprintf(2, "clangpass: warning: nothing is timed: cannot write %s: %m\n", path_);
  }

  bool is_open() { return read_cached(file_) >= 0; }

  // One write a line, so that threads do not mix theirs, and a crash loses none.
  template <class... Values>
  void add(const char* format, Values... values) {
    char* line;
    const int length = library::clangpass_asprintf(&line, format, values...);
    if (length < 0) return;
    if (library::clangpass_write(read_cached(file_), line, length) != length) stop("the file could not be written");
    library::clangpass_free(line);
  }

  void stop(const char* cause) {
    if (__atomic_exchange_n(&file_, -1, __ATOMIC_RELAXED) >= 0)
      library::clangpass_dprintf(2, "clangpass: warning: timing ends here: %s (%s)\n", cause, path_);
  }

 private:
  void find_place(const char* folder, Word workload) {
    const char* given = library::clangpass_getenv("CLANGPASS_TUNE_SEED");
    seed = given && *given ? mix_text(0, given) : process;
    void* listing = library::clangpass_opendir(folder);
    if (!listing) return;
    while (const char* entry = library::clangpass_readdir(listing)) {
      Word its_workload, its_seed, its_process;
      unsigned its_run;
      if (library::clangpass_sscanf(entry + kDirentNameOffset, "%llx-%llx-%u-%llx", &its_workload, &its_seed, &its_run, &its_process) != 4)
        continue;
      if (its_process == process) {
        seed = its_seed, run = its_run;
        break;
      }
      if (its_workload == workload && its_run >= run) seed = its_seed, run = its_run + 1;
    }
    library::clangpass_closedir(listing);
  }

  char* path_;
  int file_;
};

}  // namespace clangpass_hook
}  // namespace
