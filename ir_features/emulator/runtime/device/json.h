// Just enough to write the records of counts, traces and trials.
#pragma once
#include <string>
#include <vector>

#include "settings.h"

namespace emulator {

class Json {
 public:
  Json& number(const char* key, long value) { return raw(key, std::to_string(value)); }
  Json& flag(const char* key, bool value) { return raw(key, value ? "true" : "false"); }
  Json& text(const char* key, const std::string& value) { return raw(key, quoted(value)); }
  Json& triple(const char* key, const u32* xyz) { return raw(key, format("[%u,%u,%u]", xyz[0], xyz[1], xyz[2])); }
  Json& object(const char* key, const Json& value) { return raw(key, value.str()); }
  template <class Items>
  Json& list(const char* key, const Items& items) { return raw(key, array(items)); }
  Json& raw(const char* key, const std::string& value) {
    members_ += (members_.empty() ? "" : ",") + quoted(key) + ":" + value;
    return *this;
  }
  std::string str() const { return "{" + members_ + "}"; }

  // Each item is a number, or a string that is JSON already.
  template <class Items>
  static std::string array(const Items& items) {
    std::string joined;
    for (const auto& item : items) joined += (joined.empty() ? "" : ",") + spelt(item);
    return "[" + joined + "]";
  }

  static std::string quoted(const std::string& value) {
    std::string result = "\"";
    for (const unsigned char letter : value)
      result += letter < ' ' || letter == '"' || letter == '\\' ? format("\\u%04x", letter) : std::string(1, letter);
    return result + '"';
  }

 private:
  static std::string spelt(u64 number) { return std::to_string(number); }
  static std::string spelt(const std::string& json) { return json; }

  std::string members_;
};

}  // namespace emulator
