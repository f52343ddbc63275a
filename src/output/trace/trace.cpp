#include "output/trace/trace.hpp"

#include "output/trace/lane_allocator.hpp"
#include "support/json_writer.hpp"
#include "support/numbers.hpp"

#include <gputime/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <unordered_map>

namespace gputime::output {
namespace {

/// An event's span in integer nanoseconds, so that rounding cannot break its nesting.
struct trace_slice {
  std::int64_t begin;
  std::int64_t end;
  std::size_t depth;  ///< Sorts a region before a child or a kernel with an identical span.
  const trace_event* event;

  [[nodiscard]] auto get_sort_key() const { return std::tuple{begin, -end, depth}; }
};

/// Clamps `time` to a century, which only a corrupt file exceeds.
std::int64_t round_to_nanoseconds(duration time) {
  return std::llround(std::clamp(time.count(), 0.0, 3.2e18));
}

/// Adds 0.01 ns. Perfetto truncates a product of doubles, so without it a region could end 1 ns
/// before its last kernel.
std::string format_microseconds(std::int64_t nanoseconds) {
  return fmt::format("{}.{:03}01", nanoseconds / 1000, nanoseconds % 1000);
}

/// @return For each of `names`, the minimum depth of a region with that name. It is `SIZE_MAX` for
/// an operation, which therefore sorts last.
std::vector<std::size_t> compute_name_depths(const std::vector<std::string>& names,
                                             const profile& data) {
  std::unordered_map<std::string_view, std::size_t> min_depths;
  for (const std::string& name : names) min_depths[name] = SIZE_MAX;
  for (const region& region : data.regions) {
    const auto match = region.path.empty() ? min_depths.end() : min_depths.find(region.path.back());
    if (match != min_depths.end()) match->second = std::min(match->second, region.path.size());
  }
  std::vector<std::size_t> depths;
  depths.reserve(names.size());
  for (const std::string& name : names) depths.push_back(min_depths[name]);
  return depths;
}

std::vector<std::vector<trace_slice>> group_slices_by_track(const profile& data) {
  const trace& timeline = *data.timeline;
  const std::vector<std::size_t> depths = compute_name_depths(timeline.names, data);
  duration origin{};  // Perfetto drops events that begin before 0.
  for (const trace_event& event : timeline.events) origin = std::min(origin, event.began);

  std::vector<std::vector<trace_slice>> tracks(timeline.tracks.size());
  for (const trace_event& event : timeline.events) {
    const std::int64_t begin = round_to_nanoseconds(event.began - origin);
    const std::int64_t end = round_to_nanoseconds(event.began - origin + event.time);
    tracks.at(event.track).push_back({begin, std::max(begin, end), depths.at(event.name), &event});
  }
  for (std::vector<trace_slice>& slices : tracks) {
    std::ranges::sort(slices, [](const trace_slice& a, const trace_slice& b) {
      return a.get_sort_key() < b.get_sort_key();
    });
  }
  return tracks;
}

std::string format_process_name(const std::optional<int>& ordinal, const profile& data) {
  if (!ordinal) return "host";
  for (const device_profile& device : data.devices) {
    if (device.ordinal == ordinal) return fmt::format("GPU {}: {}", *ordinal, device.name);
  }
  return fmt::format("GPU {}", *ordinal);
}

/// Writes the elements of "traceEvents". The host and each device become a process, and each lane
/// of a track becomes one of its threads.
class trace_event_writer {
 public:
  trace_event_writer(const profile& data, support::json_writer& json)
      : data_{&data}, json_{&json} {}

  void write_events() {
    const trace& timeline = *data_->timeline;
    for (const track& timeline_track : timeline.tracks) process_ids_[timeline_track.device] = 0;
    for (auto& [device, process_id] : process_ids_) {
      process_id = next_id_++;
      write_metadata("process", process_id, 0, format_process_name(device, *data_));
    }
    const auto slices = group_slices_by_track(*data_);
    for (std::size_t i = 0; i < slices.size(); ++i) write_track(timeline.tracks[i], slices[i]);
    if (timeline.left_out > 0) write_truncation_notice();
  }

 private:
  void write_track(const track& timeline_track, const std::vector<trace_slice>& slices) {
    const std::size_t process_id = process_ids_.at(timeline_track.device);
    lane_allocator lanes;
    for (const trace_slice& slice : slices) {
      write_event("X", process_id, next_id_ + lanes.assign_lane(slice.begin, slice.end), [&] {
        write_span(slice.begin, slice.end, data_->timeline->names[slice.event->name]);
        write_arguments(*slice.event);
      });
      earliest_begin_ = std::min(earliest_begin_, slice.begin);
      latest_end_ = std::max(latest_end_, slice.end);
    }
    for (std::size_t lane = 0; lane < lanes.get_lane_count(); ++lane) {
      const std::string suffix = lane == 0 ? "" : fmt::format(" (overlap {})", lane);
      write_metadata("thread", process_id, next_id_++, timeline_track.name + suffix);
    }
  }

  /// Viewers hide a file's metadata, so the notice is an event that spans the whole trace.
  void write_truncation_notice() {
    const std::string notice = fmt::format(
        "The limit of {} events was reached; {} more were omitted",
        support::format_count(trace::max_events), support::format_count(data_->timeline->left_out));
    write_metadata("process", next_id_, 0, "gputime");
    write_metadata("thread", next_id_, next_id_, "incomplete trace");
    write_event("X", next_id_, next_id_,
                [&] { write_span(std::min(earliest_begin_, latest_end_), latest_end_, notice); });
  }

  /// @param phase "X" for an event with a duration, or "M" for metadata.
  template <class Function>
  void write_event(std::string_view phase, std::size_t process_id, std::size_t thread_id,
                   const Function& write_other_members) {
    json_->break_line();
    json_->write_object([&] {
      json_->write_member("ph", phase);
      json_->write_member("pid", process_id);
      json_->write_member("tid", thread_id);
      write_other_members();
    });
  }

  void write_span(std::int64_t begin, std::int64_t end, std::string_view name) {
    json_->write_key("ts").write_literal(format_microseconds(begin));
    json_->write_key("dur").write_literal(format_microseconds(end - begin));
    json_->write_member("name", name);
  }

  void write_arguments(const trace_event& event) {
    if (!event.tag && !event.upper_bound && !event.failed) return;
    json_->write_key("args").write_object([&] {
      if (event.tag) json_->write_member("tag", *event.tag);
      if (event.upper_bound) json_->write_member("upper_bound", true);
      if (event.failed) json_->write_member("failed", true);
    });
  }

  /// Writes the name and the sort index of a process or thread.
  /// @param scope "process" or "thread".
  void write_metadata(std::string_view scope, std::size_t process_id, std::size_t thread_id,
                      const std::string& name) {
    const auto write_property = [&](std::string_view key, const auto& value) {
      write_event("M", process_id, thread_id, [&] {
        json_->write_member("name", fmt::format("{}_{}", scope, key));
        json_->write_key("args").write_object([&] { json_->write_member(key, value); });
      });
    };
    write_property("name", name);
    write_property("sort_index", std::max(process_id, thread_id));
  }

  const profile* data_;
  support::json_writer* json_;
  std::map<std::optional<int>, std::size_t> process_ids_;  // By device ordinal; empty is the host.
  std::size_t next_id_ = 1;
  std::int64_t earliest_begin_ = INT64_MAX;
  std::int64_t latest_end_ = 0;
};

}  // namespace

void write_trace(const profile& data, const support::text_sink& sink) {
  if (!data.timeline) {
    throw error{
        "gputime: cannot write a trace: this profile has no timeline. Individual calls are "
        "recorded "
        "only if the run has a .trace.json output in GPUTIME_OUTPUT, or sets settings.trace."};
  }
  support::json_writer json{sink};
  json.write_object([&] {
    json.write_member("displayTimeUnit", "ns");
    json.write_key("otherData").write_object([&] {
      json.write_member("clock", data.clock);
      json.write_member("max_events", trace::max_events);
      json.write_member("left_out", data.timeline->left_out);
    });
    json.write_key("traceEvents").write_array([&] {
      trace_event_writer{data, json}.write_events();
      json.break_line();
    });
  });
  json.end_document();
}

}  // namespace gputime::output
