// Finds a launch among those that the model was asked about, which clangpass/decide/launches.py lists. Written as
// tables.h is. It uses no floating point, whose flags and traps are the program's.
namespace {
namespace clangpass_hook {

// A block belongs to the first class within whose limits it lies. `width` is the one that the model was asked about.
struct BlockClass {
  unsigned short max_width, max_threads, width;
};

const int kFlatClasses = 8, kBlockClasses = 16, kTurnLevels = 5, kFillLevels = 2, kWaveLevels = 18;
const BlockClass kClasses[kBlockClasses] = {
    {1024, 3, 1}, {1024, 16, 16}, {1024, 32, 32}, {1024, 64, 64}, {1024, 128, 128}, {1024, 256, 256}, {1024, 512, 512}, {1024, 1024, 1024},
    {8, 128, 8}, {8, 1024, 8}, {16, 128, 16}, {16, 1024, 16}, {1024, 128, 32}, {1024, 256, 32}, {1024, 512, 32}, {1024, 1024, 32}};
// Where each level starts. A wave is 512.
const unsigned kWaveStarts[kWaveLevels] = {1,   8,    28,   96,   192,  288,  416,   608,   864,
                                           1248, 1760, 2496, 3552, 5024, 8704, 17376, 34752, 98304};
const unsigned short kTurnStarts[kTurnLevels] = {0, 2, 8, 32, 181};
const long long kBytesKeptOfMib = 1 << 19;  // half of the L2

CLANGPASS_INLINE int class_of(const Launch& launch) {
  const unsigned threads = launch.threads();
  int found = launch.block.y == 1 ? 0 : kFlatClasses;
  while (launch.block.x > kClasses[found].max_width || threads > kClasses[found].max_threads) ++found;
  return found;
}

// Negative for a launch that is smaller than any.
CLANGPASS_INLINE int wave_level(const Launch& launch, const Device& device) {
  const unsigned long long blocks = launch.blocks(), wave = device.wave(launch);
  if (blocks >> 32) return kWaveLevels - 1;
  int level = -1;
  for (int step = 16; step; step /= 2)
    if (level + step < kWaveLevels && 512 * blocks >= kWaveStarts[level + step] * wave) level += step;
  return level;
}

CLANGPASS_INLINE long long value_of(const Operand& operand, const Launch& launch, void* const* given) {
  const Size& size = operand.place < 3 ? launch.grid : launch.block;
  if (!operand.bytes) return operand.place % 3 == 0 ? size.x : operand.place % 3 == 1 ? size.y : size.z;
  const char* const address = static_cast<const char*>(given[operand.place]) + operand.offset;
  long long value;
  if (operand.bytes == sizeof value) __builtin_memcpy(&value, address, sizeof value);
  else value = int_at(address);
  return value;
}

// Negative arguments count as 0, whatever their type, and huge ones as kMost.
const unsigned long long kMost = 1ull << 60;

CLANGPASS_INLINE unsigned long long times(unsigned long long one, unsigned long long other) {
  unsigned long long product;
  return __builtin_umulll_overflow(one, other, &product) || product > kMost ? kMost : product;
}

CLANGPASS_FAST long long evaluate(const Formula& formula, const Launch& launch, void* const* given) {
  long long sum = 0;
  for (const Term* term = formula.terms; term != formula.terms + formula.term_count; ++term) {
    unsigned long long above = term->above, below = term->below;
    for (const Factor* factor = term->factors; factor != term->factors + term->factor_count; ++factor) {
      unsigned long long& side = factor->divides ? below : above;
      const long long value = value_of(factor->operand, launch, given);
      side = times(side, value < 0 ? 0 : value);
    }
    const long long value = below > 1 ? above / below : above;
    sum += term->is_negative ? -value : value;
  }
  return sum;
}

// The place of the launch's picks, or a reason.
CLANGPASS_INLINE int cell_of(const Chart& chart, const Target& target, int block_class, int waves, const Launch& launch,
                             void* const* given, const Device& device) {
  if (block_class >= chart.class_count) return kIdleRows;
  int row = block_class;
  if (chart.turns.term_count) {
    const long long turns = evaluate(chart.turns, launch, given);
    int level = kTurnLevels - 1;
    while (level && turns < kTurnStarts[level]) --level;
    row = row * kTurnLevels + level;
  }
  if (!chart.bytes.term_count) return row * kWaveLevels + waves;
  const int cached = row * kFillLevels * kWaveLevels + waves, uncached = cached + kWaveLevels;
  if (target.first[cached] == target.first[uncached]) return uncached;
  return evaluate(chart.bytes, launch, given) <= device.l2_mib * kBytesKeptOfMib ? cached : uncached;
}

// A card that the build did not know goes by the newest usual architecture before its own, or else by the first.
CLANGPASS_INLINE const Target& target_for(const Chart& chart, const Device& device) {
  const Target* nearest = chart.targets;
  for (const Target* target = chart.targets; target != chart.targets + chart.target_count && target->sm <= device.sm; ++target)
    if (target->sm == device.sm || target->is_usual) nearest = target;
  return *nearest;
}

}  // namespace clangpass_hook
}  // namespace
