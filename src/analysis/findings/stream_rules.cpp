// Rules about the stream on which a region is timed, and whether the host keeps that stream busy.
#include <algorithm>
#include <map>

#include "analysis/findings/rule_helpers.hpp"
#include "analysis/findings/rules.hpp"
#include "model/backend_queries.hpp"

namespace gputime::analysis {
namespace {

const char* describe_stream(const region& region) {
  if (region.legacy_stream) return "the legacy default stream";
  return region.blocking_stream ? "a blocking stream" : "a non-blocking stream";
}

/// Whether back-to-back launches found the GPU idle too often for it to be chance.
bool is_mostly_starved(const region& region, std::uint64_t launch_count) {
  return region.starved >= 500 && 2 * region.starved >= launch_count;
}

/// The longest time that CUDA events can measure on a stream that has no work.
///
/// A launch on another stream delays an idle stream's events by about 0.6 µs, which on a fast GPU
/// is nearly the time of an empty kernel. In some runs the delay is as long as a small kernel, so
/// the higher limit applies only if the region also appears to be timed on the wrong stream.
duration get_max_event_delay(const region& region, const calibration& device_calibration,
                             const profile_node* busiest_node) {
  constexpr duration typical_delay{800};
  const std::uint64_t call_count = get_timed_call_count(region);
  const bool is_stream_idle =
      2 * region.dry >= call_count && !is_mostly_starved(region, call_count);
  const bool may_lack_stream_argument =
      region.legacy_stream && busiest_node != nullptr && !busiest_node->region->legacy_stream;
  if (!is_stream_idle || !may_lack_stream_argument) return typical_delay;
  // A bound also includes the part of a slow launch that exceeds the calibrated one.
  return typical_delay + device_calibration.launch / (region.gpu->upper_bound.median ? 1 : 4);
}

/// Whether a GPU region's times are indistinguishable from those of a region with no work.
/// `busiest_node` is the region with the most GPU work on the same device, or null.
bool appears_empty(const profile_node& node, const profile_node* busiest_node) {
  const region& region = *node.region;
  if (region.kind != region_kind::gpu || !region.gpu || get_timed_call_count(region) < 3)
    return false;
  if (node.has_indirect_gpu_work || node.is_library_host_range || region.anchored > 0) return false;
  if (model::is_timed_by_cupti(region)) return region.gpu->total == duration::zero();
  if (node.device == nullptr || !node.device->correction) return false;

  const duration max_delay = get_max_event_delay(region, *node.device->correction, busiest_node);
  const duration empty_kernel_time = node.device->correction->uncertainty;
  const duration median = region.gpu->median;
  const duration mean_lower_bound =
      node.gpu_time_lower_bound / static_cast<double>(get_timed_call_count(region));
  const bool is_within_event_delay = median < max_delay && mean_lower_bound < 2 * max_delay;
  const bool is_below_empty_kernel =
      median < 1.25 * empty_kernel_time && mean_lower_bound < 0.75 * empty_kernel_time;
  return (is_within_event_delay || is_below_empty_kernel) &&
         !has_matching_child(node,
                             [](const gputime::region& child) { return child.gpu.has_value(); });
}

std::string describe_empty_region(const analysis_context& context, const region& region,
                                  const profile_node* busiest_node) {
  const std::string call_count = format_count(get_timed_call_count(region));
  if (model::is_timed_by_cupti(region)) {
    return fmt::format(
        "Its thread launched no kernel, copy or memset in any of its {} calls. If another thread "
        "launches the work, put the region on that thread.{}",
        call_count, context.select_advice(" For CPU work, use GPUTIME_HOST_REGION.", ""));
  }
  const std::string other_work = busiest_node == nullptr
                                     ? ""
                                     : fmt::format("There was work in {}, on {}. ",
                                                   format_region_paths({busiest_node->region}, 1),
                                                   describe_stream(*busiest_node->region));
  return fmt::format(
      "Its {} calls on {} have a median GPU time of {}: that stream had no work, and no launch "
      "was observed. {}If a library or another thread submits the work, {}.",
      call_count, describe_stream(region), format_duration(region.gpu->median), other_work,
      context.select_advice("pass its stream: GPUTIME_REGION(name, stream). If there is no GPU "
                            "work, use GPUTIME_HOST_REGION",
                            "put the range on the thread that launches it"));
}

/// Regions, searchable by the interval from `began` to `ended`.
class region_interval_index {
 public:
  void add(const region& region) { latest_ending_.emplace(region.began, &region); }

  /// Must be called after the last `add` and before `find_region`.
  void build() {
    const region* latest = nullptr;
    for (auto& [began, region] : latest_ending_) {
      if (latest == nullptr || region->ended > latest->ended) latest = region;
      region = latest;
    }
  }

  /// Returns a region that began before `began_before` and ended after `ended_after`, or null.
  [[nodiscard]] const region* find_region(duration began_before, duration ended_after) const {
    auto entry = latest_ending_.lower_bound(began_before);
    if (entry == latest_ending_.begin()) return nullptr;
    --entry;
    return entry->second->ended > ended_after ? entry->second : nullptr;
  }

 private:
  /// Maps each begin time to the region that ends last among those that had begun by then.
  std::multimap<duration, const region*> latest_ending_;
};

}  // namespace

finding_candidates check_empty_region(const analysis_context& context) {
  std::map<const device_profile*, const profile_node*> busiest_by_device;
  for (const profile_node& node : context.tree.get_nodes()) {
    const region& region = *node.region;
    if (region.kind != region_kind::gpu || !region.gpu || !has_confirmed_gpu_work(node)) continue;
    const profile_node*& busiest_node = busiest_by_device[node.device];
    if (busiest_node == nullptr || region.gpu->at_least > busiest_node->region->gpu->at_least) {
      busiest_node = &node;
    }
  }

  finding_candidates candidates;
  for (const profile_node& node : context.tree.get_nodes()) {
    const profile_node* busiest_node = busiest_by_device[node.device];
    if (!appears_empty(node, busiest_node)) continue;
    candidates.push_back({node.region, describe_empty_region(context, *node.region, busiest_node),
                          static_cast<double>(node.region->calls)});
  }
  return candidates;
}

finding_candidates check_legacy_stream(const analysis_context& context) {
  std::map<const device_profile*, region_interval_index> blocking_regions_by_device;
  for (const profile_node& node : context.tree.get_nodes()) {
    if (node.region->blocking_stream && !node.region->legacy_stream) {
      blocking_regions_by_device[node.device].add(*node.region);
    }
  }
  for (auto& [device, index] : blocking_regions_by_device) index.build();

  finding_candidates candidates;
  for (const profile_node& node : context.tree.get_nodes()) {
    const region& region = *node.region;
    if (!region.legacy_stream) continue;
    // A single call that encloses all of another region's calls records no event between them.
    const duration began_before = region.calls > 1 ? region.ended : region.began;
    const gputime::region* blocking_region =
        blocking_regions_by_device[node.device].find_region(began_before, region.began);
    if (blocking_region == nullptr) continue;
    candidates.push_back(
        {&region,
         fmt::format(
             "It was timed on the legacy default stream ({} call{}) while {} used a blocking "
             "stream. Each CUDA event on the legacy stream synchronizes with blocking streams, so "
             "it can serialize their work and include it in this region's time. {}.",
             format_count(region.calls), region.calls == 1 ? "" : "s",
             format_region_paths({blocking_region}, 1),
             context.select_advice("Pass the region its own stream, or create the other streams "
                                   "with cudaStreamNonBlocking",
                                   "Run its work on a stream of its own")),
         static_cast<double>(region.calls)});
  }
  return candidates;
}

finding_candidates check_host_bound(const analysis_context& context) {
  if (context.data.environment.launch_blocking) return {};
  finding_candidates candidates;
  for (const profile_node& node : context.tree.get_nodes()) {
    const region& region = *node.region;
    // CUPTI lists every launch in `operations`. With other backends a call counts as one launch.
    std::uint64_t launch_count =
        model::is_timed_by_cupti(region) ? 0 : get_timed_call_count(region);
    for (const operation& operation : region.operations) launch_count += operation.calls;
    if (!region.gpu || !region.host || !is_mostly_starved(region, launch_count)) continue;
    // A region that takes a small part of its loop's time is not worth optimizing.
    if (region.host->total < 0.1 * (region.ended - region.began) || appears_empty(node, nullptr))
      continue;
    const std::optional<duration> busy_time = model::get_busy_time(region);
    const std::string host_and_gpu_times =
        busy_time ? fmt::format("its calls took {} on the host and kept the GPU busy for {}",
                                format_duration(region.host->total), format_duration(*busy_time))
                  : fmt::format("a call takes {} on the host and {} on the GPU",
                                format_duration(region.host->median),
                                format_time(region.gpu->median, region.gpu->upper_bound.median));
    candidates.push_back(
        {&region,
         fmt::format("The GPU was idle before {} of its {} launches, although each immediately "
                     "followed the previous one: {}. A faster kernel will not help. Give each "
                     "launch more work, or replay a CUDA graph.",
                     format_count(region.starved), format_count(launch_count), host_and_gpu_times),
         static_cast<double>(region.starved)});
  }
  return candidates;
}

}  // namespace gputime::analysis
