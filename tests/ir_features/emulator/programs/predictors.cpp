// Runs the branch predictors over a synthetic trace and prints what each did, as JSON.
// Usage: predictors TRACE SIZE [SEED], or predictors speed|ranges
#include <cstdio>
#include <ctime>
#include <map>
#include <random>
#include <string>

#include "geometries.h"

namespace {

using emulator::NamedPredictor;
using namespace emulator::prediction;

struct Branch {
  u64 pc;
  bool taken, scored;
};

struct Trace {
  std::vector<Branch> branches;
  std::mt19937_64 random;

  bool coin() { return random() & 1; }
  bool add(u64 pc, bool taken, bool scored = false) {
    branches.push_back({pc, taken, scored});
    return taken;
  }
};

constexpr int kRounds = 20000;

void random_outcomes(Trace& trace, int branches) {
  for (int i = 0; i < 5 * kRounds; ++i) trace.add(i % branches, trace.coin(), true);
}

void biased(Trace& trace, int percent_taken) {
  for (int i = 0; i < 5 * kRounds; ++i) trace.add(i % 8, int(trace.random() % 100) < percent_taken, true);
}

// A branch repeats a random one that lies `distance` branches back.
void echo(Trace& trace, int distance) {
  for (int round = 0; round < std::min(kRounds, 10 * kRounds / distance); ++round) {
    const bool first = trace.add(0, trace.coin());
    for (int i = 1; i < distance; ++i) trace.add(1, true);
    trace.add(2, first, true);
  }
}

// Of `inputs` random branches, the first and the last decide the next.
void exclusive_or(Trace& trace, int inputs) {
  for (int round = 0; round < kRounds; ++round) {
    const bool first = trace.add(0, trace.coin());
    bool last = false;
    for (int pc = 1; pc < inputs; ++pc) last = trace.add(pc, trace.coin());
    trace.add(inputs, first != last, true);
  }
}

// The same branches, after a time in which the last was random too.
void exclusive_or_after_noise(Trace& trace, int inputs) {
  for (int i = 0; i < kRounds * (inputs + 1) / 2; ++i) trace.add(i % (inputs + 1), trace.coin());
  exclusive_or(trace, inputs);
}

// A branch with a period of its own, which random branches push out of the global history.
void periodic(Trace& trace, int between) {
  for (int round = 0; round < kRounds / 4; ++round) {
    for (int pc = 1; pc <= between; ++pc) trace.add(pc, trace.coin());
    trace.add(0, 0b0010111 >> round % 7 & 1, true);
  }
}

// Only the exits are scored in `loop_exits`, and only the rest in `loop_bodies`.
template <bool kStaysIfTaken, bool kScoreExits>
void loops(Trace& trace, int trips) {
  for (int round = 0; round < 20; ++round) {
    for (int i = 1; i < trips; ++i) trace.add(3, kStaysIfTaken, !kScoreExits);
    trace.add(3, !kStaysIfTaken, kScoreExits);
    trace.add(4, true);
  }
}

// Straight-line code in which each branch always goes the same way.
void crowd(Trace& trace, int branches) {
  std::vector<bool> directions;
  for (int pc = 0; pc < branches; ++pc) directions.push_back(trace.coin());
  for (int round = 0; round < 10; ++round)
    for (int pc = 0; pc < branches; ++pc) trace.add(pc, directions[pc], true);
}

// A branch turns round after `run` outcomes. The 200 that follow are scored.
void reversal(Trace& trace, int run) {
  for (int i = 0; i < run; ++i) trace.add(0, true);
  for (int i = 0; i < 200; ++i) trace.add(0, false, true);
}

const std::map<std::string, void (*)(Trace&, int)> kTraces = {
    {"random", random_outcomes},
    {"biased", biased},
    {"echo", echo},
    {"xor", exclusive_or},
    {"xor_after_noise", exclusive_or_after_noise},
    {"periodic", periodic},
    {"loop_exits", loops<true, true>},
    {"loop_bodies", loops<true, false>},
    {"inverted_loop_exits", loops<false, true>},
    {"crowd", crowd},
    {"reversal", reversal},
};

// TAGE-SC-L's first stages, to show which stage learns what.
template <class Geometry, bool kCorrected>
class WithoutLoops final : public emulator::BranchPredictor {
 public:
  bool step(u64 pc, bool taken) override {
    const Vote vote = tage_.step(pc, taken);
    return kCorrected ? corrector_.step(pc, vote, taken) : vote.taken;
  }
  u64 storage_bits() const override { return tage_.storage_bits() + (kCorrected ? corrector_.storage_bits() : 0); }

 private:
  Tage<Geometry> tage_;
  StatisticalCorrector<Geometry> corrector_;
};

std::vector<NamedPredictor> predictors_and_stages() {
  auto all = emulator::make_branch_predictors();
  all.push_back({"tage-32k", std::make_unique<WithoutLoops<Tage32kGeometry, false>>()});
  all.push_back({"tage-sc-32k", std::make_unique<WithoutLoops<Tage32kGeometry, true>>()});
  all.push_back({"tage-unbounded", std::make_unique<WithoutLoops<TageUnboundedGeometry, false>>()});
  all.push_back({"tage-sc-unbounded", std::make_unique<WithoutLoops<TageUnboundedGeometry, true>>()});
  return all;
}

// The first half of the trace only trains.
void print_scores(const std::vector<Branch>& branches) {
  const char* separator = "{";
  for (const auto& [name, predictor] : predictors_and_stages()) {
    u64 seen = 0, scored = 0, right = 0, digest = 0;
    for (const Branch& branch : branches) {
      const bool prediction = predictor->step(branch.pc, branch.taken);
      digest = scramble(digest + prediction + 1);
      if (++seen <= branches.size() / 2 || !branch.scored) continue;
      ++scored;
      right += prediction == branch.taken;
    }
    std::printf("%s\n\"%s\": {\"accuracy\": %.4f, \"bits\": %lu, \"digest\": %lu}", separator, name,
                double(right) / scored, predictor->storage_bits(), digest);
    separator = ",";
  }
  std::puts("}");
}

template <int kBits>
void print_range() {
  Inputs<16> inputs;  // the first is 1 and the second -1
  std::array<std::int16_t, 16> weights{};
  Counter<std::min(kBits, 8)> up, down;
  for (int i = 0; i < 10000; ++i) {
    inputs.add_to<kBits>(weights, 1);
    up.move(true);
    down.move(false);
  }
  std::printf("%d %d %d %d %d\n", kBits, weights[1], weights[0], down.centred(), up.centred());
}

template <class Work>
double processor_seconds(Work work) {
  const std::clock_t start = std::clock();
  work();
  return double(std::clock() - start) / CLOCKS_PER_SEC;
}

// Random outcomes are the slowest case, since nearly every branch trains.
void print_speeds() {
  Trace noise, regular;
  for (int i = 0; i < 20; ++i) random_outcomes(noise, 64);
  while (regular.branches.size() < noise.branches.size()) loops<true, true>(regular, 100);

  for (const int branches : {0, 1000}) {
    constexpr int kSets = 200;
    const double seconds = processor_seconds([&] {
      for (int set = 0; set < kSets; ++set)
        for (const auto& named : emulator::make_branch_predictors())
          for (int i = 0; i < branches; ++i) named.predictor->step(noise.branches[i].pc, noise.branches[i].taken);
    });
    std::printf("a fresh set and %d branches: %.2f ms\n", branches, seconds / kSets * 1e3);
  }
  for (const Trace* trace : {&regular, &noise}) {
    std::printf("million branches a second, %s:\n", trace == &noise ? "random" : "loops");
    double total = 0;
    for (const auto& named : emulator::make_branch_predictors()) {
      const double seconds = processor_seconds([&] {
        for (const Branch& branch : trace->branches) named.predictor->step(branch.pc, branch.taken);
      });
      total += seconds;
      std::printf("  %-22s%6.1f\n", named.name, trace->branches.size() / seconds / 1e6);
    }
    std::printf("  %-22s%6.1f\n", "all eight", trace->branches.size() / total / 1e6);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string name = argc > 1 ? argv[1] : "";
  if (name == "speed") {
    print_speeds();
    return 0;
  }
  if (name == "ranges") {
    print_range<2>(), print_range<3>(), print_range<6>(), print_range<8>(), print_range<12>();
    return 0;
  }
  if (!kTraces.count(name) || argc < 3) {
    std::fputs("usage: predictors TRACE SIZE [SEED], or predictors speed|ranges\n", stderr);
    return 2;
  }
  Trace trace;
  trace.random.seed(argc > 3 ? std::stoi(argv[3]) : 1);
  kTraces.at(name)(trace, std::stoi(argv[2]));
  print_scores(trace.branches);
}
