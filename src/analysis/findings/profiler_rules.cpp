// Rules about gputime itself: its overhead, its limits and the availability of CUPTI.
#include <algorithm>
#include <map>

#include "analysis/findings/rule_helpers.hpp"
#include "analysis/findings/rules.hpp"
#include "model/metrics.hpp"

namespace gputime::analysis {
namespace {

std::string describe_exceeded_limit(const analysis_context& context, limit exceeded_limit,
                                    std::uint64_t value) {
  switch (exceeded_limit) {
    case limit::regions:
      return fmt::format(
          "The threads used over {} regions in all; the rest are counted under \"(other "
          "regions)\". Pass a step number {} instead of putting it in the name.",
          value, context.select_advice("to tag()", "as the range's payload"));
    case limit::depth:
      return fmt::format(
          "Regions were nested over {} deep; the rest are counted under \"(deeper regions)\". Put "
          "the region around the outermost call of a recursion.",
          value);
    case limit::name_length:
      return fmt::format(
          "A region's name was truncated to {} bytes; names that share such a prefix are counted "
          "as one region.",
          value);
    case limit::backlog:
      return fmt::format(
          "A thread had {} CUDA events waiting for the GPU, so later calls were not timed. "
          "Synchronize periodically, or set GPUTIME_BUDGET.",
          value);
    case limit::operations:
      return fmt::format(
          "The program launched more than {} different kernels. The later ones are listed together "
          "as (other kernels); every region's time still includes them.",
          format_count(value));
    case limit::graph_regions:
      return fmt::format(
          "Graphs used all {} slots for timed regions, so later regions were not timed. Capture "
          "fewer distinct regions.",
          value);
  }
  return {};
}

constexpr const char* overhead_advice =
    "Time the loop rather than its body, or limit the overhead with a setting such as "
    "GPUTIME_BUDGET=1%.";

void sort_by_overhead(std::vector<const region*>& regions) {
  std::ranges::sort(regions, [](const region* a, const region* b) {
    return a->overhead != b->overhead ? a->overhead > b->overhead : a < b;
  });
}

/// Finds the regions that their children's timers slow, however small their part of the run.
finding_candidates find_slowed_regions(const analysis_context& context) {
  constexpr double max_fraction = 0.15;
  finding_candidates candidates;
  for (const profile_node& node : context.tree.get_nodes()) {
    const region& parent = *node.region;
    if (!parent.host) continue;
    std::vector<const region*> children;
    duration overhead{};
    for (const profile_node* child : node.children) {
      children.push_back(child->region);
      overhead += child->region->overhead;
    }
    // A GPU time already excludes its children's events.
    const duration time =
        std::max(parent.estimated_host ? parent.estimated_host->total : parent.host->total,
                 (parent.gpu ? parent.gpu->total : duration{}) + overhead);
    if (overhead <= std::max<duration>(max_fraction * time, 2ms) || !has_confirmed_gpu_work(node))
      continue;
    if (!parent.gpu && parent.host->total < node.gpu_time_lower_bound + overhead) continue;
    sort_by_overhead(children);
    candidates.push_back(
        {&parent,
         fmt::format(
             "The timers inside it cost about {}, {} of its {}. Highest overhead first: {}. {}",
             format_duration(overhead), format_percent(overhead / time), format_duration(time),
             format_region_paths(children, 3), overhead_advice),
         overhead.count()});
  }
  return candidates;
}

}  // namespace

finding_candidates check_overhead(const analysis_context& context) {
  // A budget that is exceeded only by the cost of counting calls is reported by `check_budget`.
  const std::optional<budget_use>& budget = context.data.budget;
  if (budget && budget->timing <= 1.5 * budget->allowed) return {};

  // The null key stands for the host.
  std::map<const device_profile*, std::vector<const region*>> regions_by_device;
  for (const profile_node& node : context.tree.get_nodes()) {
    if (node.region->overhead > duration::zero())
      regions_by_device[node.device].push_back(node.region);
  }
  const duration wall_time = context.data.wall;
  finding_candidates candidates;
  for (auto& [device, regions] : regions_by_device) {
    static_assert(model::is_exclusive_metric("overhead_ns"), "it is summed over nested regions");
    duration overhead{};
    for (const region* region : regions) overhead += region->overhead;
    // The sum can exceed the wall time, as it is an estimate and threads run concurrently.
    overhead = std::min(overhead, wall_time);
    if (overhead <= std::max<duration>(0.05 * wall_time, 10ms)) continue;
    sort_by_overhead(regions);
    candidates.push_back(
        {{},
         fmt::format("The timers cost {} about {}, {} of the run. Highest overhead first: {}. {}",
                     device != nullptr ? format_device(*device) : "the host",
                     format_duration(overhead), format_percent(overhead / wall_time),
                     format_region_paths(regions, 3), overhead_advice),
         overhead.count()});
  }
  return candidates.empty() ? find_slowed_regions(context) : candidates;
}

finding_candidates check_limits(const analysis_context& context) {
  finding_candidates candidates;
  for (const auto& [exceeded_limit, value] : context.data.limits_passed) {
    candidates.push_back({{}, describe_exceeded_limit(context, exceeded_limit, value)});
  }
  return candidates;
}

finding_candidates check_no_cupti(const analysis_context& context) {
  if (context.data.cupti_refused.empty()) return {};
  return {{{},
           fmt::format("CUPTI was requested, but {}. These times come from CUDA events, which "
                       "list no kernels and do not observe libraries.",
                       context.data.cupti_refused)}};
}

finding_candidates check_budget(const analysis_context& context) {
  const std::optional<budget_use>& budget = context.data.budget;
  if (!budget || budget->counting <= budget->allowed) return {};
  return {
      {{},
       fmt::format(
           "Counting the calls alone took {:.2g}% of the run, and GPUTIME_BUDGET allows {:.2g}%. "
           "Move the most frequently called region outside its loop, or raise the budget.",
           100 * budget->counting, 100 * budget->allowed)}};
}

}  // namespace gputime::analysis
