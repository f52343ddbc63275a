// The ring buffer in host memory to which a site's end kernel appends each replay's duration. The
// host reads it with no CUDA call.
#pragma once

#include <gputime/duration.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace gputime::backends::graph_timestamp {

/// As the end kernel writes it. It also hard-codes the entry's size and `ring_capacity`.
struct ring_entry {
  std::int64_t encoded_duration;  ///< In nanoseconds, plus one of the offsets below.
  /// How many times the site's begin kernel had run, in the low half, and its end kernel before
  /// this run, in the high half.
  std::uint64_t counters;
};

inline constexpr std::size_t ring_capacity = 2'048;
using replay_ring = std::span<const ring_entry, ring_capacity>;

// They keep a written entry positive, and say whether its duration is an upper bound.
inline constexpr std::int64_t exact_duration_offset = std::int64_t{1} << 60U;
inline constexpr std::int64_t upper_bound_duration_offset = 3 * exact_duration_offset;

enum class replay_outcome : std::uint8_t {
  exact,
  upper_bound,
  overlapped,   ///< Two instances of the graph ran at once, so its start time is ambiguous.
  overwritten,  ///< The ring wrapped around before it was read.
};

struct replay {
  replay_outcome outcome;
  duration elapsed{};
};

/// A read position in one ring.
class replay_reader {
 public:
  /// The next replay, if it has finished.
  std::optional<replay> read_next(replay_ring ring) noexcept;

 private:
  std::uint64_t index_ = 0;
  bool was_overlapped_ = false;
};

}  // namespace gputime::backends::graph_timestamp
