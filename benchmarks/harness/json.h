// The report for programs. docs/benchmarks.md describes it; a change of meaning needs a new kFormat.
#pragma once

#include "machine.h"
#include "result.h"

namespace json {

constexpr int kFormat = 2;

inline std::string text(const std::string& value) {
  std::string quoted = "\"";
  for (const unsigned char c : value)
    quoted += c < ' ' || c == '"' || c == '\\' ? format("\\u%04x", c) : std::string(1, c);
  return quoted + "\"";
}

inline std::string number(std::optional<double> value) {
  return value && std::isfinite(*value) ? format("%.12g", *value) : "null";
}

template <class Items, class Write>
std::string joined(const Items& items, Write write) {
  std::string all;
  for (const auto& item : items) all += (all.empty() ? "" : ", ") + write(item);
  return all;
}

template <class Items, class Write>
std::string list(const Items& items, Write write) {
  return "[" + joined(items, write) + "]";
}

inline std::string object(const Pairs& members) {
  return "{" + joined(members, [](const auto& member) { return text(member.first) + ": " + member.second; }) + "}";
}

inline std::string object_of_texts(Pairs members) {
  for (auto& member : members) member.second = text(member.second);
  return object(members);
}

inline std::string variant(const KernelResults& kernel, const Result& result) {
  const bool is_timed = !result.microseconds.empty();
  return "\n  " + object({{"name", text(result.entry.name)},
                          {"role", text(kRoleNames[int(result.entry.role)])},
                          {"ran", text(result.ran())},
                          {"output", text(output_of(result))},
                          {"valid", result.is_valid() ? "true" : "false"},
                          {"median_us", is_timed ? number(result.median()) : "null"},
                          {"spread", is_timed ? number(result.spread()) : "null"},
                          kernel.benchmark.times_launches ? Pairs::value_type("cost", number(kernel.cost(result)))
                                                          : Pairs::value_type("ratio", number(kernel.speedup(result))),
                          {"launches_per_sample", number(result.launches_per_sample)},
                          {"samples_us", list(result.microseconds, number)}});
}

inline std::string kernel(const KernelResults& kernel) {
  const auto write_variant = [&](const Result& result) { return variant(kernel, result); };
  return "\n " + object({{"name", text(kernel.benchmark.name)},
                         {"bytes", number(kernel.bytes)},
                         {"streamed_bytes", number(kernel.streamed_bytes)},
                         {"model_choice", text(kernel.benchmark.model_choice)},
                         {"full_size_pick", kernel.full_size_pick.empty() ? "null" : text(kernel.full_size_pick)},
                         {"refused", object_of_texts(kernel.benchmark.refused)},
                         {"failed", object_of_texts(kernel.benchmark.failed)},
                         {"variants", list(kernel.results, write_variant)}});
}

inline std::string report(const std::string& kind, const std::vector<std::string>& command, const Machine& machine,
                          const Pairs& build, const Results& results) {
  const std::string gpu = object({{"name", text(machine.gpu)},
                                  {"architecture", text(machine.architecture)},
                                  {"l2_bytes", number(machine.l2_bytes)},
                                  {"driver", text(machine.driver)},
                                  {"driver_cuda", text(machine.driver_cuda)},
                                  {"runtime_cuda", text(machine.runtime_cuda)}});
  return object({{"format", number(kFormat)},
                 {"kind", text(kind)},
                 {"command", list(command, text)},
                 {"gpu", gpu},
                 {"build", object_of_texts(build)},
                 {"launch", results.launch ? kernel(*results.launch) : "null"},
                 {"kernels", list(results.kernels, kernel)}}) +
         "\n";
}

}  // namespace json
