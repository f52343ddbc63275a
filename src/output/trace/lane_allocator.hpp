#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

namespace gputime::output {

/// Assigns the events of one track to lanes, because trace viewers drop or truncate an event that
/// overlaps another without nesting in it. Lane 0 holds all events that nest; the events of any
/// other lane do not overlap.
class lane_allocator {
 public:
  /// Call in order of `begin`, with the longer event first among equals.
  /// @return The lane of the event from `begin` to `end`.
  std::size_t assign_lane(std::int64_t begin, std::int64_t end) {
    while (!nested_ends_.empty() && nested_ends_.back() <= begin) nested_ends_.pop_back();
    if (nested_ends_.empty() || end <= nested_ends_.back()) {
      nested_ends_.push_back(end);
      return 0;
    }
    for (; !busy_lanes_.empty() && busy_lanes_.top().first <= begin; busy_lanes_.pop()) {
      free_lanes_.push(busy_lanes_.top().second);
    }
    if (free_lanes_.empty()) free_lanes_.push(lane_count_++);
    const std::size_t lane = free_lanes_.top();
    free_lanes_.pop();
    busy_lanes_.emplace(end, lane);
    return lane;
  }

  [[nodiscard]] std::size_t get_lane_count() const { return lane_count_; }

 private:
  template <class T>
  using min_heap = std::priority_queue<T, std::vector<T>, std::greater<>>;

  std::vector<std::int64_t> nested_ends_;  // The end times of the open events in lane 0.
  min_heap<std::pair<std::int64_t, std::size_t>> busy_lanes_;  // End time and lane.
  min_heap<std::size_t> free_lanes_;
  std::size_t lane_count_ = 1;
};

}  // namespace gputime::output
