// Loads a kernel's library. The hook reads CLANGPASS_PICK once, so each variant needs a copy of its own.
#pragma once

#include <dlfcn.h>
#include <unistd.h>

#include "arrays.h"
#include "manifest.h"

using Describe = void (*)(Problem&);
using Launch = void (*)();

// It holds for the libraries whose first launch comes next.
inline void select_twin(const Entry& entry) { setenv("CLANGPASS_PICK", std::to_string(entry.pick).c_str(), 1); }

// The loader takes a path that it has seen for the same library, so no two copies may share one.
inline Describe load_private_copy(const std::string& library) {
  static int copies = 0;
  const std::string contents = read_file(library);
  const char* folder = std::getenv("TMPDIR");
  std::string path = (folder && *folder ? folder : "/tmp") + format("/clangpass-bench-%d-XXXXXX", copies++);
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) throw system_error("create " + path);
  close(descriptor);
  write_file(path, contents);
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  unlink(path.c_str());
  void* describe = handle ? dlsym(handle, "describe") : nullptr;
  if (!describe) throw Error("cannot load a copy of " + library + ": " + dlerror());
  return reinterpret_cast<Describe>(describe);
}

class LoadedProblem final : public Problem {
 public:
  // Without `arrays` they are null, and it only adds up their sizes, which needs no GPU.
  LoadedProblem(const std::string& library, bool is_small, Arrays* arrays) : is_small_(is_small), arrays_(arrays) {
    load_private_copy(library)(*this);
    if (!launch_) throw Error("describe() in " + library + " does not call launch()");
  }

  size_t bytes() const { return bytes_; }
  size_t streamed_bytes() const { return streamed_bytes_; }
  Launch launch() const { return launch_; }

 private:
  bool is_small() const override { return is_small_; }
  void set_launch(Launch launch) override { launch_ = launch; }
  void streams(size_t bytes) override { streamed_bytes_ = bytes; }

  void* add_array(const Recipe& recipe) override {
    bytes_ += recipe.count * recipe.element_bytes;
    return arrays_ ? arrays_->get(array_count_++, recipe) : nullptr;
  }

  Span<void> next_array(size_t element_bytes) override {
    if (!arrays_) throw Error("next() is only for an expert's twin or a library routine");
    return arrays_->existing(array_count_++, element_bytes);
  }

  bool is_small_;
  Arrays* arrays_;
  size_t array_count_ = 0, bytes_ = 0, streamed_bytes_ = 0;
  Launch launch_ = nullptr;
};
