#include "backends/graph_timestamp/replay_ring.hpp"

#include <algorithm>
#include <utility>

namespace gputime::backends::graph_timestamp {
namespace {

struct decoded_entry {
  std::int32_t index_offset;  ///< 0 for the requested replay; negative if older, positive if newer.
  bool is_sole_instance;
  std::int64_t encoded_duration;
};

decoded_entry decode_entry(replay_ring ring, std::uint64_t index) noexcept {
  const ring_entry& entry = ring[index % ring_capacity];
  const std::uint64_t counters = __atomic_load_n(&entry.counters, __ATOMIC_ACQUIRE);
  const std::int64_t encoded_duration = __atomic_load_n(&entry.encoded_duration, __ATOMIC_ACQUIRE);
  const auto begin_count = static_cast<std::uint32_t>(counters);
  const auto end_count = static_cast<std::uint32_t>(counters >> 32U);
  const auto offset = static_cast<std::int32_t>(end_count - static_cast<std::uint32_t>(index));
  const bool is_written = counters != 0 && encoded_duration != 0;
  return {is_written ? offset : -1, begin_count - end_count == 1, encoded_duration};
}

}  // namespace

std::optional<replay> replay_reader::read_next(replay_ring ring) noexcept {
  constexpr std::uint64_t max_concurrent_instances = 8;
  // Instances that end together write the same entry and leave the next ones out, so look ahead
  // first.
  bool has_later_entry = false;
  for (std::uint64_t step = 1; step < max_concurrent_instances && !has_later_entry; ++step) {
    has_later_entry = decode_entry(ring, index_ + step).index_offset >= 0;
  }
  const decoded_entry entry = decode_entry(ring, index_);
  if (entry.index_offset < 0 && !has_later_entry) return std::nullopt;
  ++index_;
  if (entry.index_offset > 0) return replay{replay_outcome::overwritten};

  // Two concurrent instances share one start time, which makes this entry and the next unreliable.
  const bool is_overlapped = entry.index_offset != 0 || !entry.is_sole_instance;
  if (std::exchange(was_overlapped_, is_overlapped) || is_overlapped) {
    return replay{replay_outcome::overlapped};
  }
  const bool is_upper_bound = entry.encoded_duration > 2 * exact_duration_offset;
  const std::int64_t elapsed_ns =
      entry.encoded_duration -
      (is_upper_bound ? upper_bound_duration_offset : exact_duration_offset);
  return replay{is_upper_bound ? replay_outcome::upper_bound : replay_outcome::exact,
                duration{static_cast<double>(std::max<std::int64_t>(elapsed_ns, 0))}};
}

}  // namespace gputime::backends::graph_timestamp
