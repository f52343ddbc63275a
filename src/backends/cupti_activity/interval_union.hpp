#pragma once

#include <gputime/detail/host_clock.hpp>

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace gputime::backends::cupti_activity {

/// The length of the union of intervals that arrive in any order. It stores only those that a later
/// one could still overlap.
class interval_union {
 public:
  /// No interval that is added from now on starts before `watermark`.
  void add_interval(detail::host_time start, detail::host_time end, detail::host_time watermark) {
    intervals_.emplace_back(start, end);
    if (intervals_.size() >= compaction_threshold_) compact(watermark);
  }

  /// Call it after the last `add_interval`.
  duration compute_length() {
    compact(detail::host_time::max());
    return compacted_length_;
  }

 private:
  static constexpr std::size_t min_compaction_threshold = 256;

  /// Merges overlapping intervals, and replaces those that end by `watermark` with their length.
  void compact(detail::host_time watermark) {
    std::ranges::sort(intervals_);
    auto output = intervals_.begin();
    for (auto input = intervals_.begin(); input != intervals_.end();) {
      auto [start, end] = *input;
      for (; input != intervals_.end() && input->first <= end; ++input) {
        end = std::max(end, input->second);
      }
      if (end <= watermark) {
        compacted_length_ += end - start;
      } else {
        *output++ = {start, end};
      }
    }
    intervals_.erase(output, intervals_.end());
    compaction_threshold_ = std::max(min_compaction_threshold, 2 * intervals_.size());
  }

  std::vector<std::pair<detail::host_time, detail::host_time>> intervals_;
  duration compacted_length_{};
  std::size_t compaction_threshold_ = min_compaction_threshold;
};

}  // namespace gputime::backends::cupti_activity
