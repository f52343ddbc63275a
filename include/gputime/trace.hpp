#pragma once

#include <gputime/duration.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gputime {

/// A host thread, or a stream of a device.
struct track {
  std::optional<int> device;  ///< Empty for a thread.
  std::string name;           ///< Such as "thread 4711" or "stream 13".
};

/// One call of a region on a thread or a stream, or one operation on a stream.
struct trace_event {
  std::uint32_t name = 0;   ///< An index into `trace::names`.
  std::uint32_t track = 0;  ///< An index into `trace::tracks`.
  duration began{};         ///< Since the profile's start, in host clock time on every track.
  duration time{};
  std::optional<std::int64_t> tag;
  bool upper_bound = false;  ///< `time` is an upper bound: the work may have begun later.
  bool failed = false;
};

/// A timeline of individual calls. `events` is unordered, and events on one track can overlap
/// without being nested.
struct trace {
  static constexpr std::size_t max_events = 1'000'000;

  std::vector<std::string> names;
  std::vector<track> tracks;
  std::vector<trace_event> events;
  std::uint64_t left_out = 0;  ///< The number of events dropped after `max_events` was reached.
};

}  // namespace gputime
