#include "core/trace_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "core/region_record.hpp"

namespace gputime::core {

void trace_builder::add_log(const trace_log& log) {
  // The names of an earlier log may have been freed since, and their addresses reused.
  std::map<const std::string*, std::uint32_t> name_indices;
  for (const trace_log::entry& entry : log.get_entries()) {
    const auto [name_index, is_new_name] =
        name_indices.try_emplace(entry.name, result_.names.size());
    if (is_new_name) result_.names.push_back(*entry.name);
    const auto [track_index, is_new_track] =
        track_indices_.try_emplace({entry.device, entry.track_id}, track_indices_.size());
    if (is_new_track) {
      result_.tracks.push_back(entry.device == no_device
                                   ? track{{}, fmt::format("thread {}", entry.track_id)}
                                   : track{entry.device, fmt::format("stream {}", entry.track_id)});
    }
    result_.events.push_back({name_index->second, track_index->second, entry.start_time - origin_,
                              entry.length, entry.tag, entry.is_upper_bound, entry.has_failed});
  }
}

trace trace_builder::build(const trace_quota& quota) && {
  result_.left_out =
      std::max<std::uint64_t>(quota.offered_count, trace::max_events) - trace::max_events;
  return std::move(result_);
}

}  // namespace gputime::core
