// Each benchmark's table, for people.
#pragma once

#include "machine.h"
#include "result.h"

inline double mebibytes(size_t bytes) { return double(bytes) / (1 << 20); }

inline std::string ratio_text(std::optional<double> ratio) { return ratio ? format("%.2fx", *ratio) : "-"; }

inline void print_machine(const Machine& machine) {
  if (machine.is_emulated())
    std::puts("REHEARSAL on the emulator, not a GPU: these times and ratios mean nothing.");
  else
    std::printf("Run on %s (%s, %.0f MiB of L2), with a driver for CUDA %s.\n", machine.gpu.c_str(),
                machine.architecture.c_str(), mebibytes(machine.l2_bytes), machine.driver_cuda.c_str());
}

inline std::string median_text(const Result& result, int decimals) {
  return result.microseconds.empty() ? "-" : format("%.*f", decimals, result.median());
}

inline std::string spread_text(const Result& result) {
  return result.microseconds.empty() ? "-" : format("%.1f%%", 100 * result.spread());
}

inline void print_missing(const Benchmark& benchmark) {
  Pairs by_reason;
  for (const auto& [variant, reason] : benchmark.refused) {
    if (by_reason.empty() || by_reason.back().first != reason) by_reason.emplace_back(reason, "");
    by_reason.back().second += " " + variant;
  }
  for (const auto& [reason, variants] : by_reason)
    std::printf("  refused, as %s:%s\n", reason.c_str(), variants.c_str());
  for (const auto& [variant, cause] : benchmark.failed)
    std::printf("  FAILED %s: %s\n", variant.c_str(), cause.c_str());
  std::fflush(stdout);
}

inline void print_launches(const KernelResults& launch) {
  std::puts("\nlaunch: a loop of empty launches, by the host's clock");
  const char* row = "  %-22s %11s %7s %8s  %s\n";
  std::printf(row, "build", "us a launch", "spread", "cost", "ran");
  for (const Result& result : launch.results)
    std::printf(row, result.entry.name.c_str(), median_text(result, 3).c_str(), spread_text(result).c_str(),
                launch.cost(result) ? format("%.3fx", *launch.cost(result)).c_str() : "-", result.ran().c_str());
  print_missing(launch.benchmark);
}

inline void print_kernel(const KernelResults& kernel, const Machine& machine) {
  std::printf("\n%s: %.1f MiB%s\n", kernel.benchmark.name.c_str(), mebibytes(kernel.bytes),
              kernel.bytes && kernel.bytes <= machine.l2_bytes ? ", which fits in the L2 cache" : "");
  const char* row = "  %-22s %11s %7s %8s  %-9s  %s\n";
  std::printf(row, "variant", "median us", "spread", machine.is_emulated() ? "ratio" : "speedup", "output", "ran");
  for (const Result& result : kernel.results)
    std::printf(row, result.entry.name.c_str(), median_text(result, 1).c_str(), spread_text(result).c_str(),
                ratio_text(kernel.speedup(result)).c_str(), output_of(result), result.ran().c_str());
  print_missing(kernel.benchmark);
}
