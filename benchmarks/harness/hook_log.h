// Learns what a launch really ran from the hook, which tells each new outcome on stderr.
#pragma once

#include <unistd.h>

#include "support.h"

struct Outcome {
  std::string variant;  // empty for the original
  std::string why;
};

class HookLog {
 public:
  HookLog() : file_(std::tmpfile()), stderr_(dup(STDERR_FILENO)) {
    if (!file_ || dup2(fileno(file_), STDERR_FILENO) < 0) throw system_error("redirect stderr to a temporary file");
    setenv("CLANGPASS_LOG", "1", 1);
  }

  HookLog(const HookLog&) = delete;

  ~HookLog() {
    unsetenv("CLANGPASS_LOG");
    dup2(stderr_, STDERR_FILENO);
    close(stderr_);
    std::fclose(file_);
  }

  // Lines of other origin go on to the real stderr.
  std::vector<Outcome> outcomes() {
    const std::string marker = ">>> ran ";
    std::vector<Outcome> found;
    std::rewind(file_);
    for (const std::string& line : split(read_rest(file_), '\n')) {
      const size_t start = line.find(marker), end = line.find(": ", start);
      if (line.rfind("clangpass: ", 0) != 0 || end == line.npos) {
        dprintf(stderr_, "%s\n", line.c_str());
        continue;
      }
      const std::string ran = line.substr(start + marker.size(), end - start - marker.size());
      found.push_back({ran == "the original" ? "" : ran, line.substr(end + 2)});
    }
    return found;
  }

 private:
  std::FILE* file_;
  int stderr_;
};
