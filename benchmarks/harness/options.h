// The command line.
#pragma once

#include "settings.h"
#include "support.h"

constexpr int kMaxNumber = 10000;
constexpr const char* kUsage = R"(usage: bench [OPTIONS] [KERNEL...]
Checks and times each kernel's variants on the first visible GPU. The KERNEL `launch` times empty launches.

  --repeats N           timed samples of each variant (default 15)
  --json FILE           where the results go (default: times.json beside this program)
  --time-limit SECONDS  start no kernel after so long
  --hang-limit SECONDS  give up on a variant whose one step takes so long (default 15; none on the emulator)
  --small               use the emulator's sizes
  --check-only          launch each variant once and compare outputs, without timing
  --list                print each kernel and the bytes of its arrays; needs no GPU
)";

struct Options {
  Settings settings;
  bool lists = false, shows_help = false;
  std::string json;
  std::vector<std::string> kernels;
};

inline int parse_number(const std::string& option, const std::string& text) {
  char* end = nullptr;
  const long number = std::strtol(text.c_str(), &end, 10);
  if (*end || number < 1 || number > kMaxNumber)
    throw Error(format("%s needs a number from 1 to %d, not '%s'", option.c_str(), kMaxNumber, text.c_str()));
  return int(number);
}

inline Options parse_options(const std::vector<std::string>& command) {
  Options options;
  for (size_t i = 1; i < command.size(); ++i) {
    const std::string& word = command[i];
    const auto value = [&] { return ++i < command.size() ? command[i] : throw Error(word + " needs a value"); };
    if (word == "--repeats") options.settings.repeats = parse_number(word, value());
    else if (word == "--time-limit") options.settings.time_limit = parse_number(word, value());
    else if (word == "--hang-limit") options.settings.hang_limit = parse_number(word, value());
    else if (word == "--json") options.json = value();
    else if (word == "--small") options.settings.is_small = true;
    else if (word == "--check-only") options.settings.checks_only = true;
    else if (word == "--list") options.lists = true;
    else if (word == "--help" || word == "-h") options.shows_help = true;
    else if (word[0] == '-') throw Error("unknown option " + word + "; see --help");
    else options.kernels.push_back(word);
  }
  return options;
}
