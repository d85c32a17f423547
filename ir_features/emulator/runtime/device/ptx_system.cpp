// The functions that the driver links into kernels: printf, assert, malloc and free. Arguments come by reference.
#include <cstdio>
#include <cstring>

#include "block.h"

namespace emulator {

namespace {

// Reads a kernel's memory with the usual checks, but without counting or giving way to other lanes.
class Reader {
 public:
  Reader(Thread& thread, u32 site) : thread_(thread), site_(site) {}

  template <class T>
  T at(u64 address) const {
    const Block& block = *thread_.block;
    const Launch& launch = block.grid.launch;
    const char* pointer = reinterpret_cast<const char*>(address);
    const auto is_within = [address](u64 start, u64 size) {
      return size >= sizeof(T) && address - start <= size - sizeof(T);
    };
    if (is_within(kLocalWindow, thread_.local_top))
      pointer = thread_.fiber->local + (address - kLocalWindow);
    else if (is_within(kSharedWindow, launch.shared_end))
      pointer = block.shared + (address - kSharedWindow);
    else if (!is_within(u64(launch.parameters), launch.parameter_bytes) && !block.grid.arena.holds(address, sizeof(T)))
      thread_.block->fail(thread_, Fault::kIllegalAddress, format("out-of-bounds argument at address %#lx", address),
                          site_);
    T value;
    std::memcpy(&value, pointer, sizeof value);
    return value;
  }

  template <class T>
  T take(u64& cursor) const {
    cursor = (cursor + sizeof(T) - 1) / sizeof(T) * sizeof(T) + sizeof(T);
    return at<T>(cursor - sizeof(T));
  }

  std::string string(u64 address, u64 limit = ~u64{0}) const {
    std::string text;
    while (text.size() < limit && at<char>(address)) text += at<char>(address++);
    return text;
  }

 private:
  Thread& thread_;
  u32 site_;
};

// One conversion, such as "%-8.3f", with its `*` already replaced.
std::string convert(const Reader& reader, const std::string& conversion, u64& cursor) {
  const char* const pattern = conversion.c_str();
  const char letter = conversion.back();
  if (letter == 's') {
    const u64 address = reader.take<u64>(cursor);
    const char* const precision = std::strchr(pattern, '.');
    return format(pattern,
                  address ? reader.string(address, precision ? std::atol(precision + 1) : -1).c_str() : "(null)");
  }
  if (std::strchr("aAeEfFgG", letter)) return format(pattern, reader.take<double>(cursor));
  if (letter == 'p' || std::strpbrk(pattern, "lzjt")) return format(pattern, reader.take<u64>(cursor));
  return format(pattern, reader.take<u32>(cursor));
}

}  // namespace

EXPORT void ptx_system_vprintf(Thread& thread, u32 site, int& converted, const u64& pattern_address,
                               const u64& arguments) {
  converted = pattern_address ? 0 : -1;
  if (!pattern_address) return;
  const Reader reader(thread, site);
  const std::string pattern = reader.string(pattern_address);
  std::string output;
  u64 cursor = arguments;
  for (const char* next = pattern.c_str(); *next;) {
    const size_t letter = 1 + std::strspn(next + 1, "-+ #0123456789.*hlzjt");
    if (*next != '%' || !next[letter] || !std::strchr("cdiouxXpsaAeEfFgG", next[letter])) {
      output += *next;
      next += next[0] == '%' && next[1] == '%' ? 2 : 1;
      continue;
    }
    std::string conversion;
    for (const char* end = next + letter + 1; next < end; ++next)
      conversion += *next == '*' ? std::to_string(reader.take<int>(cursor)) : std::string(1, *next);
    output += convert(reader, conversion, cursor);
    ++converted;
  }
  if (Observer* observer = thread.block->grid.observer) return observer->print(std::move(output));
  std::fwrite(output.data(), 1, output.size(), stdout);
}

EXPORT void ptx_system_assertfail(Thread& thread, u32 site, const u64& condition, const u64& file, const u32& line,
                                  const u64& function, const u64&) {
  const Reader reader(thread, site);
  const u32 *b = thread.block->registers.ctaid, *t = thread.tid;
  const std::string message = format("%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.",
                                     reader.string(file).c_str(), line, reader.string(function).c_str(), b[0], b[1],
                                     b[2], t[0], t[1], t[2], reader.string(condition).c_str());
  if (Observer* observer = thread.block->grid.observer) {
    observer->report(message);
  } else {
    std::fprintf(stderr, "%s\n", message.c_str());
    record_fault(message);
  }
  thread.block->abandon(thread, Fault::kAssert);
}

EXPORT void ptx_system_malloc(Thread&, u32, void*& pointer, const u64& size) {
  pointer = size ? Arena::instance().allocate(size, MemoryKind::kHeap) : nullptr;
}

EXPORT void ptx_system_free(Thread& thread, u32 site, const u64& address) {
  if (!address) return;
  const Allocation* allocation = Arena::instance().find(address);
  if (!allocation || allocation->start != address || allocation->kind != MemoryKind::kHeap)
    thread.block->fail(thread, Fault::kIllegalAddress, format("free of %#lx, which malloc did not return", address),
                       site);
  Arena::instance().release(*allocation);
}

}  // namespace emulator
