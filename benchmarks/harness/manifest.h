// Reads what benchmarks/manifest.py writes.
#pragma once

#include <algorithm>
#include <iterator>
#include <utility>

#include "support.h"

// The harness adds the copy by itself.
enum class Role { kOriginal, kDefault, kForced, kLoop, kExpert, kLibrary, kCopy };
constexpr const char* kRoleNames[] = {"original", "default", "forced", "loop", "expert", "library", "copy"};

struct Entry {
  Role role;
  std::string name, library;
  int pick;

  bool names_twin() const { return role == Role::kForced || role == Role::kLoop; }
  bool is_wrapped() const { return role == Role::kDefault || names_twin(); }
};

using Pairs = std::vector<std::pair<std::string, std::string>>;

struct Benchmark {
  bool times_launches;  // on the host, and not the kernel's work
  std::string name, model_choice;
  std::vector<Entry> entries = {};  // the original is first
  Pairs refused = {}, failed = {};  // variants and reasons

  bool can_run() const { return !entries.empty() && entries[0].role == Role::kOriginal; }

  bool has_failed(const std::string& variant) const {
    return std::any_of(failed.begin(), failed.end(), [&](const auto& each) { return each.first == variant; });
  }

  void fail(const std::string& variant, const std::string& cause) {
    failed.emplace_back(variant, cause);
    const auto is_named = [&](const Entry& entry) { return entry.name == variant; };
    entries.erase(std::remove_if(entries.begin(), entries.end(), is_named), entries.end());
  }
};

struct Manifest {
  Pairs build;
  std::vector<Benchmark> benchmarks;

  bool can_capture_default() const {
    return std::count(build.begin(), build.end(), Pairs::value_type("default_build_stream", "per-thread"));
  }
};

inline Manifest read_manifest(const std::string& folder) {
  const std::string path = folder + "/manifest.tsv";
  Manifest manifest;
  for (const std::string& line : split(read_file(path), '\n')) {
    const std::vector<std::string> field = split(line, '\t');
    const auto is = [&](const char* kind, size_t size = 3) { return field.size() == size && field[0] == kind; };
    const auto is_entry = [&](const char* name) { return is(name, 4); };
    const auto role = std::find_if(std::begin(kRoleNames), std::end(kRoleNames), is_entry);
    Benchmark* last = manifest.benchmarks.empty() ? nullptr : &manifest.benchmarks.back();
    if (is("build"))
      manifest.build.emplace_back(field[1], field[2]);
    else if (is("kernel") || is("launches"))
      manifest.benchmarks.push_back({is("launches"), field[1], field[2]});
    else if (last && role != std::end(kRoleNames))
      last->entries.push_back({Role(role - kRoleNames), field[1], folder + "/" + field[2], std::stoi(field[3])});
    else if (last && is("refused"))
      last->refused.emplace_back(field[1], field[2]);
    else if (last && is("failed"))
      last->fail(field[1], field[2]);
    else
      throw Error(path + " has a line that cannot be read: " + line);
  }
  if (manifest.benchmarks.empty()) throw Error(path + " names no kernel");
  return manifest;
}
