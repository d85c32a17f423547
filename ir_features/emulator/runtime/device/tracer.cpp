#include "tracer.h"

#include <algorithm>
#include <map>

#include "block.h"

namespace emulator {

size_t Tracer::WindowHash::operator()(const Window& window) const {
  u64 hash = 0;
  for (const u32 block : window) hash = (hash + block) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

Tracer::Tracer(const Launch& launch, bool predicts)
    : launch_(launch), branches_(launch.code.block_count), traffic_(kPartitions * settings().sm_count) {
  if (predicts) predictors_ = make_branch_predictors();
}

void Tracer::enter(Thread& thread, u32 block) {
  Window& window = thread.recent_blocks;
  // Blocks are numbered in the order of the text, so a branch that is not taken leads to the next.
  if (window[0] != kNoBlock && launch_.code.block_forks[window[0]]) branch(thread, window[0], block != window[0] + 1);
  std::copy_backward(window.begin(), window.end() - 1, window.end());
  window[0] = block;
  ++windows_[window];
}

void Tracer::branch(Thread& thread, u32 block, bool is_taken) {
  Branch& branch = branches_[block];
  ++branch.executions;
  branch.taken += is_taken;
  const auto [novelty, weight, is_new_line, number] = thread.warp->outcomes.add(block, thread.laneid, is_taken, true);
  is_sampled_ |= weight != 1;
  branch.warp_executions += novelty == Novelty::kFirst ? weight : 0;
  branch.divergent += novelty == Novelty::kFurther ? weight : 0;
  if (predictors_.empty() || predicted_++ >= kMostPredicted) return;
  ++branch.predicted;
  branch.predicted_taken += is_taken;
  branch.misses.resize(predictors_.size());
  for (size_t index = 0; index < predictors_.size(); ++index)
    branch.misses[index] += predictors_[index].predictor->step(block, is_taken) != is_taken;
}

void Tracer::transfer(const Thread& thread, u64 address, u32 weight) {
  is_sampled_ |= weight != 1;
  if (!weight) return;
  if (address - allocation_start_ >= allocation_size_) {
    const Allocation* allocation = Arena::instance().find(address);
    allocation_start_ = allocation ? allocation->start : 0;
    allocation_size_ = allocation ? allocation->size : 0;
  }
  const u64 partition = (address - allocation_start_) / kStripeBytes % kPartitions;
  traffic_[partition * settings().sm_count + thread.block->registers.smid] += weight;
}

// For two blocks: how often the second directly followed the first, and how often it came within the radius.
std::vector<std::string> Tracer::neighbours() const {
  std::map<std::pair<u32, u32>, std::pair<u64, u64>> pairs;
  for (const auto& [window, count] : windows_)
    for (u32 distance = 1; distance < window.size() && window[distance] != kNoBlock; ++distance) {
      auto& [adjacent, near] = pairs[{window[distance], window[0]}];
      adjacent += distance == 1 ? count : 0;
      near += count;
    }
  std::vector<std::string> rows;
  for (const auto& [blocks, counts] : pairs)
    rows.push_back(format("[%u,%u,%lu,%lu]", blocks.first, blocks.second, counts.first, counts.second));
  return rows;
}

std::vector<std::string> Tracer::branches() const {
  std::vector<std::string> rows;
  for (u32 block = 0; block < branches_.size(); ++block)
    if (const Branch& each = branches_[block]; each.executions)
      rows.push_back(format("[%u,%lu,%lu,%lu,%lu,%lu,%lu,%s]", block, each.executions, each.taken, each.warp_executions,
                            each.divergent, each.predicted, each.predicted_taken, Json::array(each.misses).c_str()));
  return rows;
}

Json Tracer::json() const {
  const KernelCode& code = launch_.code;
  // A program describes each kernel's blocks once. A bench, which has comparisons, does it every time.
  static auto& described = *new std::map<const char*, size_t>;
  const auto [known, is_new] = described.try_emplace(code.block_table);
  if (is_new) known->second = std::hash<std::string>()(std::string(code.block_table) + code.origin_table);
  const bool describes = is_new || !settings().comparisons_path.empty();
  std::vector<std::string> names;
  for (const NamedPredictor& each : predictors_) names.push_back(Json::quoted(each.name));
  Json record;
  record.text("code", format("%zx", known->second));
  record.raw("blocks", describes ? code.block_table : "null").raw("origins", describes ? code.origin_table : "null");
  record.list("runs", launch_.block_runs()).list("neighbours", neighbours());
  record.list("branches", branches()).list("predictors", names).list("accesses", coalescing.rows(launch_));
  return record.number("partitions", kPartitions).list("traffic", traffic_).number("sampled", is_sampled_);
}

EXPORT void ptx_enter_block(Thread& thread, u32 block) {
  if (Tracer* tracer = thread.block->grid.tracer) tracer->enter(thread, block);
  if (Observer* observer = thread.block->grid.observer) observer->enter_block(thread);
}

}  // namespace emulator
