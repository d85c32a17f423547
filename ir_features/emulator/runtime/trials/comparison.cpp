// Runs an original and its twin in every order. Where results differ, finds out whose doing that is:
//
//   same           all results are equal
//   reordered      the original's own result depends on the order of its atomics; the twin's has the same values
//   order          it depends on the order of threads in some other way, so the twin cannot be judged
//   race, unset    the original races, or its result depends on memory that it never set
//   fault          the original faults
//   differs        none of these explains it: the twin is wrong
//
// Stores that race to a place that no thread reads excuse only that place. A race whose result is read excuses the launch.
#include "comparison.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace emulator {
namespace {

constexpr Order kOrders[] = {Order::kLockstep, Order::kForward, Order::kReverse};
constexpr const char* kOrderNames[] = {"lockstep", "forward", "reverse"};
constexpr u64 kPrinted = 0;  // stands for printed text among the starts of allocations

template <class Real>
bool are_close(const Trial& a, const Trial& b, u64 address, Real tolerance) {
  Real values[2];
  address -= address % sizeof(Real);
  if (!Arena::instance().holds(address, sizeof(Real))) return false;
  for (size_t byte = 0; byte < sizeof(Real); ++byte) {
    reinterpret_cast<char*>(&values[0])[byte] = a.at(address + byte);
    reinterpret_cast<char*>(&values[1])[byte] = b.at(address + byte);
  }
  // Small integers would pass as subnormals.
  return std::isnormal(values[0]) && std::abs(values[0] - values[1]) <= tolerance * std::abs(values[0]);
}

class Comparison {
 public:
  Comparison(const Launch& original, const Launch& twin, u64 budget, Json& record)
      : original_(original), twin_(twin), record_(record) {
    originals.push_back(run_trial(original, {kOrders[0], budget, Grid::kPoison, true}));
    budget_ = 64 * originals[0].steps + 16 * original.blocks() * original.threads_per_block() + (1 << 20);
  }

  const char* verdict() {
    if (originals[0].fault != Fault::kNone) return record_.text("message", originals[0].message), "fault";
    for (const Order order : kOrders) {
      if (order != kOrders[0]) originals.push_back(run_trial(original_, {order, budget_}));
      twins_.push_back(run_trial(twin_, {order, budget_}));
    }
    if (twins_[0].fault == Fault::kUnsupported) return record_.text("message", twins_[0].message), "fault";
    const auto is_same = [&](const Trial& trial) { return trial.has_same_result(originals[0]); };
    if (std::all_of(originals.begin() + 1, originals.end(), is_same) &&
        std::all_of(twins_.begin(), twins_.end(), is_same))
      return "same";
    return explain();
  }

  std::vector<Trial> originals;

 private:
  const char* explain() {
    for (const auto* trials : {&originals, &twins_})
      for (const Trial& trial : *trials)
        for (const auto& [start, page] : trial.pages) stored_.try_emplace(start, Page{page.before, {}});
    races_ = find_races(original_, stored_, budget_);
    // Warp-synchronous code means something in lockstep only.
    orders_ = races_.is_warp_synchronous ? 1 : std::size(kOrders);
    if (races_.spreads) return report_race();
    for (size_t order = 0; order < orders_; ++order) {
      if (originals[order].fault != Fault::kNone) return record_.text("message", originals[order].message), "fault";
      for (const int poison : kOtherPoisons)
        if (!run_trial(original_, {kOrders[order], budget_, poison}).has_same_result(originals[order]))
          return report_any_difference(), "unset";
    }
    for (const u32 site : originals[0].atomic_sites) swaps_ |= !!std::strstr(original_.site_text(site), ".cas");
    std::set<u64> unstable;
    for (size_t order = 1; order < orders_; ++order)
      for (const auto& [buffer, address] : differences(originals[0], originals[order])) unstable.insert(buffer);

    const char* verdict = "same";
    for (size_t order = 0; order < orders_; ++order) {
      if (twins_[order].fault != Fault::kNone) {
        record_.text("order", kOrderNames[order]).text("message", twins_[order].message);
        return unstable.empty() ? "differs" : "order";
      }
      for (const auto& [buffer, address] : differences(originals[order], twins_[order])) {
        if (!unstable.count(buffer)) return report(order, address), "differs";
        const bool is_permuted = !originals[0].atomic_sites.empty() &&
                                 values_of(originals[order], buffer) == values_of(twins_[order], buffer);
        if (!is_permuted && !undecided_) undecided_ = {order, address};
        verdict = "reordered";
      }
    }
    if (undecided_) return report(undecided_->first, undecided_->second), "order";
    return !races_.contested.empty() ? report_race() : has_rounded_ ? "reordered" : verdict;
  }

  // For each buffer, its first byte that differs and that no race or compare-and-swap sum accounts for.
  std::map<u64, u64> differences(const Trial& a, const Trial& b) {
    std::map<u64, u64> first;
    if (sorted(a.printed) != sorted(b.printed)) first[kPrinted] = kPrinted;
    for (const auto& [start, page] : stored_) {
      const u64 buffer = Arena::instance().find(start)->start;
      const std::string &left = contents(a, start), &right = contents(b, start);
      for (size_t offset = left == right ? left.size() : 0; offset < left.size() && !first.count(buffer); ++offset) {
        const u64 address = start + offset;
        if (left[offset] == right[offset] || races_.contested.count(address)) continue;
        if (swaps_ && (are_close(a, b, address, 1e-4f) || are_close(a, b, address, 1e-10)))
          has_rounded_ = true;
        else
          first[buffer] = address;
      }
    }
    return first;
  }

  const std::string& contents(const Trial& trial, u64 page) const {
    const auto found = trial.pages.find(page);
    return found == trial.pages.end() ? stored_.at(page).before : found->second.after;
  }

  std::vector<std::string> values_of(const Trial& trial, u64 buffer) const {
    if (buffer == kPrinted) return sorted(trial.printed);
    const u64 size = Arena::instance().find(buffer)->size, width = size % 4 ? 1 : 4;
    std::vector<std::string> values;
    for (auto page = stored_.lower_bound(buffer); page != stored_.lower_bound(buffer + size); ++page)
      for (size_t offset = 0; offset < page->second.before.size(); offset += width)
        values.push_back(contents(trial, page->first).substr(offset, width));
    return sorted(std::move(values));
  }

  const char* report_race() {
    record_.object("race", describe(original_, *races_.example));
    races_.contested.clear();
    report_any_difference();
    return "race";
  }

  void report_any_difference() {
    for (size_t order = 0; order < orders_; ++order)
      if (const auto found = differences(originals[order], twins_[order]); !found.empty())
        return report(order, found.begin()->second);
  }

  void report(size_t order, u64 address) {
    Json difference;
    if (address != kPrinted) difference.object("place", describe_place(original_, address));
    difference.object("original", side(original_, order, originals[order], twins_[order], address));
    difference.object("twin", side(twin_, order, twins_[order], originals[order], address));
    record_.text("order", kOrderNames[order]).object("difference", difference);
  }

  // What one of the two left at the address, and who stored it.
  Json side(const Launch& launch, size_t order, const Trial& own, const Trial& other, u64 address) const {
    if (address == kPrinted) {
      const std::vector<std::string> mine = sorted(own.printed), theirs = sorted(other.printed);
      std::vector<std::string> extra;
      std::set_difference(mine.begin(), mine.end(), theirs.begin(), theirs.end(), std::back_inserter(extra));
      return Json().text("printed", extra.empty() ? "" : extra[0]);
    }
    std::string bytes;  // the aligned 8 that hold it
    for (u64 next = address / 8 * 8; next < address / 8 * 8 + 8; ++next)
      bytes += format("%02x", Arena::instance().holds(next, 1) ? own.at(next) & 0xff : 0);
    Conditions conditions{kOrders[order], budget_};
    conditions.traced_address = address;
    const Stamp store = run_trial(launch, conditions).traced_store;
    Json record;
    if (store.kind) record.object("store", describe(launch, store));
    return record.text("bytes", bytes);
  }

  const Launch &original_, &twin_;
  Json& record_;
  u64 budget_;
  std::vector<Trial> twins_;
  Pages stored_;
  Races races_;
  size_t orders_ = 0;
  bool swaps_ = false, has_rounded_ = false;
  std::optional<std::pair<size_t, u64>> undecided_;
};

}  // namespace

Trial compare(const Launch& original, const Launch& twin, u64 budget, Json& record) {
  Comparison comparison(original, twin, budget, record);
  const char* const verdict = comparison.verdict();
  Trial& kept = comparison.originals[0];
  record.text("verdict", verdict).number("changed_bytes", kept.changed_bytes()).number("printed", kept.printed.size());
  record.flag("threads_alike", kept.threads_alike);
  return std::move(kept);
}

}  // namespace emulator
