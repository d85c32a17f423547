// The file in which a process keeps its times. Written as tables.h is. docs/reference/files.md has the format.
// CLANGPASS_TUNING is the folder that the build named.
namespace {
namespace clangpass_hook {

namespace library {
extern "C" {
// A program may well have a variable named `open` or `write`, but ISO C's names are reserved.
::size_t clangpass_fread(void*, ::size_t, ::size_t, Stream) __asm__("fread");
int clangpass_fputs(const char*, Stream) __asm__("fputs");
void clangpass_setbuf(Stream, char*) __asm__("setbuf");
int clangpass_mkdirat(int, const char*, unsigned) __asm__("mkdirat");
int clangpass_faccessat(int, const char*, int, int) __asm__("faccessat");
char* clangpass_realpath(const char*, char*) __asm__("realpath");
void* clangpass_opendir(const char*) __asm__("opendir");
const char* clangpass_readdir(void*) __asm__("readdir");
int clangpass_closedir(void*) __asm__("closedir");
int clangpass_asprintf(char**, const char*, ...) __asm__("asprintf");
int clangpass_sscanf(const char*, const char*, ...) __asm__("sscanf");
void clangpass_free(void*) __asm__("free");
}
}  // namespace library

// Linux's values, on x86-64 and Arm alike.
const int kWorkingFolder = -100, kWritable = 2, kMaxPath = 4096;
const int kDirentNameOffset = 19;
const int kStartTimeField = 22;  // of /proc/self/stat

struct SmallFile {
  char text[4096];
  long length;

  explicit SmallFile(const char* path) : length(0) {
    if (const Stream file = library::clangpass_fopen(path, "re")) {
      length = static_cast<long>(library::clangpass_fread(text, 1, sizeof text, file));
      library::clangpass_fclose(file);
    }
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

// Its absolute path, which holds wherever the program goes; or null if it cannot be written.
inline const char* make_folder(const char* folder) {
  static char path[kMaxPath];
  int length = 0;
  for (; folder[length] && length + 1 < kMaxPath; ++length) {
    path[length] = 0;
    if (folder[length] == '/') library::clangpass_mkdirat(kWorkingFolder, path, 0777);
    path[length] = folder[length];
  }
  library::clangpass_mkdirat(kWorkingFolder, folder, 0777);
  return library::clangpass_faccessat(kWorkingFolder, folder, kWritable, 0) ? nullptr : library::clangpass_realpath(folder, path);
}

// A compute node may lack the build's folder.
inline const char* times_folder() {
  const char* named = library::clangpass_getenv("CLANGPASS_TUNE_DIR");
  const char* const choices[] = {named && *named ? named : CLANGPASS_TUNING, "clangpass-times"};
  for (const char* folder : choices)
    if (const char* made = make_folder(folder)) return made;
  return choices[0];
}

// Its name is WORKLOAD-SEED-RUN-PROCESS.times. A workload's runs share a seed, and count up.
class Record {
 public:
  Word seed, process;
  unsigned run;

  Record() : seed(0), process(0), run(0), is_open_(false) {
    const char* folder = times_folder();
    const Word workload = this_workload();
    process = mix_text(this_process(), folder);  // a library may have been built for another folder
    find_place(folder, workload);
    if (library::clangpass_asprintf(&path_, "%s/%016llx-%016llx-%u-%016llx.times", folder, workload, seed, run, process) < 0) return;
    is_open_ = append("");
    if (!is_open_) library::clangpass_dprintf(2, "clangpass: warning: nothing is timed: cannot write %s: %m\n", path_);
  }

  bool is_open() { return read_cached(is_open_); }

  template <class... Values>
  void add(const char* format, Values... values) {
    char* line;
    if (library::clangpass_asprintf(&line, format, values...) < 0) return;
    if (is_open() && !append(line)) stop("the file could not be written");
    library::clangpass_free(line);
  }

  void stop(const char* cause) {
    if (__atomic_exchange_n(&is_open_, false, __ATOMIC_RELAXED))
      library::clangpass_dprintf(2, "clangpass: warning: timing ends here: %s (%s)\n", cause, path_);
  }

 private:
  // One write a line, so that threads do not mix theirs. The file is opened each time, since a program may close
  // descriptors that are not its own, and then reuse their numbers.
  bool append(const char* line) const {
    const Stream file = library::clangpass_fopen(path_, "ae");
    if (!file) return false;
    library::clangpass_setbuf(file, nullptr);
    const bool is_written = library::clangpass_fputs(line, file) >= 0;
    return !library::clangpass_fclose(file) && is_written;
  }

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
  bool is_open_;
};

}  // namespace clangpass_hook
}  // namespace
