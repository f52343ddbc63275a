// The `cold-start` rule: a region whose first call includes a one-time cost.
#include <algorithm>

#include "analysis/findings/outliers.hpp"
#include "analysis/findings/rule_helpers.hpp"
#include "analysis/findings/rules.hpp"
#include "model/backend_queries.hpp"

namespace gputime::analysis {
namespace {

constexpr duration min_kernel_load_excess = 200us;  // Above a first launch of a loaded kernel.
constexpr duration min_prewarmed_excess = 2ms;      // Above a first allocation or copy.
constexpr duration min_host_excess = 10ms;          // Above a first call's page faults.

/// Whether the children's first calls account for the `excess` of the first call of `parent`.
bool is_cold_start_explained_by_children(const profile_node& parent, duration excess) {
  duration first_call_sum{};
  for (const profile_node* child_node : parent.children) {
    if (is_reported_through_parent(*child_node)) continue;
    const region& child = *child_node->region;
    first_call_sum += std::max(child.gpu ? get_first_call_time(*child.gpu) : duration{},
                               child.host ? get_first_call_time(*child.host) : duration{});
  }
  return first_call_sum >= excess / 2;
}

bool was_prewarmed(const analysis_context& context, const profile_node& node) {
  if (node.device != nullptr) return node.device->prewarmed;
  return !context.data.devices.empty() && context.data.devices.front().prewarmed;
}

/// For a region in which CUDA was initialized. Only the innermost such region is reported.
std::optional<finding_candidate> detect_cuda_startup(const analysis_context& context,
                                                     const profile_node& node) {
  const auto has_started_cuda = [](const region& child) {
    return child.cuda_started != cuda_startup::nothing;
  };
  if (has_matching_child(node, has_started_cuda)) return {};
  // A host region around the prewarming itself measures start-up on purpose.
  const region& region = *node.region;
  const auto& devices = context.data.devices;
  if (region.kind == region_kind::host && !devices.empty() && devices.front().prewarmed) return {};

  const duration longest_call = region.host ? get_longest_call_time(*region.host) : duration{};
  return finding_candidate{
      &region,
      fmt::format(
          "CUDA {} inside a call{}. That is a one-time start-up cost of the first CUDA call. {}",
          region.cuda_started == cuda_startup::driver ? "started its driver and created a context"
                                                      : "created a context",
          region.host ? "; the longest call took " + format_duration(longest_call) + " on the host"
                      : "",
          context.select_advice("Call gputime::prewarm_all_devices() before the region.",
                                "Use the GPU once before the range, as with a small allocation.")),
      longest_call.count()};
}

/// Empty unless the region's source file was built for an older major architecture than its device.
std::string format_jit_advice(const profile_node& node) {
  const std::optional<int> built_architecture = node.region->built_for;
  const int device_architecture = get_architecture(node.device);
  if (!built_architecture || *built_architecture / 10 >= device_architecture / 10) return "";
  return fmt::format(
      " The newest code in this source file is for sm_{0}, so the driver must JIT-compile it for "
      "this sm_{1} device: build with -arch=sm_{1}.",
      *built_architecture, device_architecture);
}

std::string format_lazy_loading_advice(const analysis_context& context, const profile_node& node) {
  if (was_prewarmed(context, node)) {
    return "Prewarming did not cover this. If it is a library's first use, make that call in "
           "prewarming's warm-up function; otherwise use the median.";
  }
  if (model::was_injected(context.data)) {
    return "A kernel or library loads at its first use. Run it once beforehand, or use the median.";
  }
  return "Nothing was prewarmed, and a kernel or library loads at its first use. Call "
         "gputime::prewarm_all_devices() first, or use the median." +
         format_jit_advice(node);
}

std::string format_busy_first_call_advice(const analysis_context& context) {
  return fmt::format(
      "The GPU was busy throughout, as with extra work or a first touch of managed memory. Use the "
      "median, or {}.",
      context.select_advice("call gputime::reset() after a warm-up",
                            "run a warm-up step outside the range"));
}

/// `region.loading` is a sum over all calls, so the first call may be too short to contain it.
std::string describe_loading(const region& region) {
  const duration first_time = get_first_call_time(*region.host);
  const bool fits_first_call = region.calls == 1 || region.loading <= first_time;
  const duration host_time = fits_first_call && region.calls > 1 ? first_time : region.host->total;
  return fmt::format(
      "The driver spent {} loading or compiling kernels inside it; its {} took {} on the host.",
      format_duration(std::min(region.loading, host_time)),
      fits_first_call ? "first call" : format_count(region.calls) + " calls",
      format_duration(host_time));
}

/// CUPTI measures the loading time directly, so this needs no later calls to compare with.
std::optional<finding_candidate> detect_kernel_loading(const analysis_context& context,
                                                       const profile_node& node) {
  const region& region = *node.region;
  const bool is_prewarmed = was_prewarmed(context, node);
  const bool can_prewarm = !is_prewarmed && !model::was_injected(context.data);
  if (!region.host ||
      region.loading < (can_prewarm ? min_kernel_load_excess : min_prewarmed_excess) ||
      region.loading < get_first_call_time(*region.host) / 4 ||
      (region.kind == region_kind::host && is_prewarmed)) {
    return {};
  }
  return finding_candidate{
      &region, describe_loading(region) + " " + format_lazy_loading_advice(context, node),
      region.loading.count()};
}

std::optional<finding_candidate> detect_slow_first_call(const analysis_context& context,
                                                        const profile_node& node) {
  const region& region = *node.region;
  if (is_reported_through_parent(node) || get_timed_call_count(region) < 3 ||
      context.data.devices.empty())
    return {};
  const bool is_prewarmed = was_prewarmed(context, node);
  const std::optional<duration> busy_time = model::get_busy_time(region);

  for (const bool on_gpu : {true, false}) {
    const std::optional<statistics>& stats = on_gpu ? region.gpu : region.host;
    if (!stats) continue;
    const duration first_time = get_first_call_time(*stats);
    const duration excess = first_time - stats->median;
    // The host time before a first operation is not GPU time, and is no wait for the GPU either.
    const bool is_slow_submission = !on_gpu && region.first_submission >= excess / 2;
    const duration min_excess = !on_gpu && !is_slow_submission ? min_host_excess
                                : is_prewarmed                 ? min_prewarmed_excess
                                                               : min_kernel_load_excess;
    if (excess < min_excess || first_time < outlier_ratio * stats->median ||
        first_time < 2 * stats->p95)
      continue;
    if (is_cold_start_explained_by_children(node, excess)) continue;
    // After prewarming, there is no reason to attribute host time to CUDA's start-up.
    if (!on_gpu && !is_slow_submission && (may_be_waiting_for_gpu(context, excess) || is_prewarmed))
      continue;
    const bool is_upper_bound = stats->upper_bound.first;
    const bool was_gpu_idle =
        busy_time ? stats->total - *busy_time >= excess / 2
                  : region.host && region.anchored > 0 &&
                        get_first_call_time(*region.host) - region.host->median >= excess / 2;
    const bool was_gpu_busy = on_gpu && !is_upper_bound && !was_gpu_idle;
    // GPU work that some later call also does is not a one-time cost.
    if (was_gpu_busy && first_time < 2 * stats->max) continue;
    return finding_candidate{
        &region,
        fmt::format("The first call took {}{}, against a median of {}. {}",
                    format_time(first_time, is_upper_bound), on_gpu ? "" : " on the host",
                    format_time(stats->median, stats->upper_bound.median),
                    was_gpu_busy ? format_busy_first_call_advice(context)
                                 : format_lazy_loading_advice(context, node)),
        excess.count()};
  }
  return {};
}

}  // namespace

finding_candidates check_cold_start(const analysis_context& context) {
  finding_candidates candidates;
  for (const profile_node& node : context.tree.get_nodes()) {
    const bool has_started_cuda = node.region->cuda_started != cuda_startup::nothing;
    std::optional<finding_candidate> candidate = has_started_cuda
                                                     ? detect_cuda_startup(context, node)
                                                     : detect_kernel_loading(context, node);
    if (!candidate && !has_started_cuda && node.region->kind != region_kind::loose) {
      candidate = detect_slow_first_call(context, node);
    }
    if (candidate) candidates.push_back(std::move(*candidate));
  }
  return candidates;
}

}  // namespace gputime::analysis
