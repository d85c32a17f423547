// A launch's memory, three times over: what kernels work on, its inputs, and what the original made of those.
#pragma once

#include <vector>

#include "fields.cuh"

namespace clangpass_timer {

// A buffer, a parameter or a variable.
struct Span {
  char *live, *input, *expected;
  Word bytes;
};

__device__ inline Word whole_vectors(const Span& span) { return Word(span.live) % 16 ? 0 : span.bytes / 16; }

// It is a kernel, so that no wait for a copy engine falls into the time of the launch that follows.
__global__ void restore_spans(const Span* spans) {
  const Span span = spans[blockIdx.y];
  const Word vectors = whole_vectors(span);
  for (Word i = first_item(); i < vectors; i += item_step())
    reinterpret_cast<uint4*>(span.live)[i] = reinterpret_cast<const uint4*>(span.input)[i];
  for (Word i = 16 * vectors + first_item(); i < span.bytes; i += item_step()) span.live[i] = span.input[i];
}

__global__ void find_difference(Span span, const char* other, int* differs) {
  const Word vectors = whole_vectors(span);
  unsigned bits = 0;
  for (Word i = first_item(); i < vectors; i += item_step()) {
    const uint4 a = reinterpret_cast<const uint4*>(span.live)[i], b = reinterpret_cast<const uint4*>(other)[i];
    bits |= (a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z) | (a.w ^ b.w);
  }
  for (Word i = 16 * vectors + first_item(); i < span.bytes; i += item_step()) bits |= span.live[i] ^ other[i];
  if (bits && !*static_cast<volatile int*>(differs)) atomicOr(differs, 1);
}

// Pageable memory on the host must stay as it is until `finish`.
inline void copy(void* to, const void* from, Word bytes) { require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault), "copy"); }

inline std::vector<char> download(const char* place, Word bytes) {
  std::vector<char> data(bytes);
  copy(data.data(), place, bytes);
  finish("read from the GPU");
  return data;
}

class Memory {
 public:
  struct Part : Span {
    bool is_writable;
    bool is_output = false;
    std::vector<Field> fields;
  };

  Memory() {
    require(cudaMalloc(&flags_, kMaxParts * sizeof(int)), "allocate the flags");
    require(cudaMalloc(&outputs_, kMaxParts * sizeof(Span)), "allocate the list of outputs");
  }

  void clear() { parts_.clear(); }

  void add(const Span& span, bool is_writable) {
    if (parts_.size() == kMaxParts) throw Error("the launch has too many arrays");
    parts_.push_back({span, is_writable});
  }

  // Of the last part. Pointers count from `origin`.
  void add(const Field& field, const char* origin = nullptr) {
    Part& part = parts_.at(parts_.size() - 1);
    part.fields.push_back(field);
    if (field.pattern != kKept) fill<<<blocks_for(field.count), kThreads>>>(field, part.input, origin);
  }

  void set_inputs() {
    for (const Part& part : parts_) copy(part.live, part.input, part.bytes);
    output_count_ = 0;
    finish("fill the buffers");
  }

  // After the original has run. It returns how many parts that changed.
  size_t keep_as_expected() {
    const std::vector<int> differs = differences();
    std::vector<Span> outputs;
    largest_output_ = 0;
    for (size_t i = 0; i < parts_.size(); ++i) {
      if (!(parts_[i].is_output = differs[i])) continue;
      outputs.push_back(parts_[i]);
      largest_output_ = std::max(largest_output_, parts_[i].bytes);
      copy(parts_[i].expected, parts_[i].live, parts_[i].bytes);
    }
    output_count_ = outputs.size();
    if (output_count_) copy(outputs_, outputs.data(), output_count_ * sizeof(Span));
    restore_outputs();
    finish("keep the outputs");
    return output_count_;
  }

  // After another launch. It puts the inputs back.
  Distance compare() {
    const std::vector<int> differs = differences();
    clear_flags();
    for (size_t i = 0; i < parts_.size(); ++i) {
      const Part& part = parts_[i];
      if (!differs[i]) continue;
      for (const Field& field : part.fields)
        compare_field<<<blocks_for(field.count), kThreads>>>(field, part.live, expected_in(part), flags_);
      if (!part.is_output) copy(part.live, part.input, part.bytes);
    }
    restore_outputs();
    return Distance(read_flags()[0]);
  }

  void restore_outputs() {
    if (output_count_) restore_spans<<<dim3(blocks_for(largest_output_ / 16), output_count_), kThreads>>>(outputs_);
  }

 private:
  static constexpr size_t kMaxParts = 1024;

  static const char* expected_in(const Part& part) { return part.is_output ? part.expected : part.input; }

  std::vector<int> differences() {
    clear_flags();
    for (size_t i = 0; i < parts_.size(); ++i)
      if (const Part& part = parts_[i]; part.is_writable)
        find_difference<<<blocks_for(part.bytes / 16), kThreads>>>(part, expected_in(part), flags_ + i);
    return read_flags();
  }

  void clear_flags() { require(cudaMemsetAsync(flags_, 0, kMaxParts * sizeof(int)), "clear the flags"); }

  std::vector<int> read_flags() {
    std::vector<int> flags(kMaxParts);
    copy(flags.data(), flags_, kMaxParts * sizeof(int));
    finish("compare the outputs");
    return flags;
  }

  Word largest_output_ = 0;
  std::vector<Part> parts_;
  int* flags_;
  Span* outputs_;
  unsigned output_count_ = 0;
};

}  // namespace clangpass_timer
