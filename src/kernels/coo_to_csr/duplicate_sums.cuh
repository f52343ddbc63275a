// The summation order of duplicates: sequentially within groups of `sum_group_size`, counted from
// the first duplicate, and then sequentially over the group sums. A tile boundary never splits a
// group.
#pragma once

#include <cstdint>

#include "integer_algorithms.hpp"
#include "tuning.hpp"

namespace gputime::kernels::coo {

/// Adds `count` values to `sum` in order. Loads `BatchSize` values at a time, so that only the
/// additions are serially dependent.
template <unsigned BatchSize, class Value>
__device__ Value add_in_order(Value sum, const Value* values, unsigned count) {
#pragma unroll 1
  for (; count >= BatchSize; count -= BatchSize, values += BatchSize) {
    Value batch[BatchSize];
#pragma unroll
    for (unsigned j = 0; j < BatchSize; ++j) batch[j] = values[j];
#pragma unroll
    for (const Value value : batch) sum += value;
  }
#pragma unroll 1
  for (; count > 0; --count) sum += *values++;
  return sum;
}

/// Returns the sum of the first group of the `count` duplicates at `values`.
template <class Value>
__device__ Value sum_first_group(const Value* values, unsigned count) {
  return add_in_order<16>(values[0], values + 1, min(count, sum_group_size) - 1);
}

template <class Value>
__device__ Value sum_duplicates(const Value* values, unsigned count) {
  Value sum = -Value{0};  // The additive identity: it preserves even the sign of a zero.
#pragma unroll 1
  for (unsigned i = 0; i < count; i += sum_group_size)
    sum += sum_first_group(values + i, count - i);
  return sum;
}

/// The group sums that belong to an output entry which an earlier tile wrote. The group that begins
/// at position `p` of the sorted entries uses slot `p / sum_group_size`, so the slots of one output
/// entry are adjacent.
template <class Value>
struct carry_sum_table {
  /// Per slot, the index of the output entry plus 1. Initially zero, which means unused.
  std::int64_t* output_indices;
  Value* sums;
  std::int64_t slot_count;

  __device__ void store_group_sums(std::int64_t output_entry, std::int64_t position,
                                   const Value* values, unsigned count) const {
#pragma unroll 1
    for (unsigned i = 0; i < count; i += sum_group_size) {
      output_indices[(position + i) / sum_group_size] = output_entry + 1;
      sums[(position + i) / sum_group_size] = sum_first_group(values + i, count - i);
    }
  }

  /// If `slot` is the first of an output entry, adds all of that entry's group sums to it. A later
  /// kernel calls this for every slot. Slot 0 is never used.
  __device__ void add_to_output(std::int64_t slot, Value* out_values) const {
    const std::int64_t output_index = output_indices[slot];
    if (output_index == 0 || output_indices[slot - 1] == output_index) return;
    const auto is_past_entry = [&](std::int64_t other_slot) {
      return other_slot == slot_count || output_indices[other_slot] != output_index;
    };
    const std::int64_t end =
        is_past_entry(slot + 1) ? slot + 1 : find_first_true(slot, slot_count, is_past_entry);
    Value& total = out_values[output_index - 1];
    total = add_in_order<32>(total, sums + slot, static_cast<unsigned>(end - slot));
  }
};

}  // namespace gputime::kernels::coo
