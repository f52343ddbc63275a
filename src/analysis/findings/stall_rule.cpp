// The `stall` rule: a later call that took far longer than the other calls of its region.
#include <algorithm>

#include "analysis/findings/outliers.hpp"
#include "analysis/findings/rule_helpers.hpp"
#include "analysis/findings/rules.hpp"
#include "model/backend_queries.hpp"

namespace gputime::analysis {
namespace {

constexpr duration min_stall_excess = 20ms;  // Above the OS scheduler's jitter.

/// From this many calls, p95 is a reference that a single outlier does not decide.
constexpr std::uint64_t min_calls_for_p95 = 20;
/// With fewer calls, little is known of the distribution's tail, so an outlier must be far larger.
constexpr std::uint64_t min_stall_call_count = 8;
constexpr duration min_small_sample_excess = 100ms;
constexpr double small_sample_outlier_ratio = 20;

/// The statistics of `child` to compare with its parent's GPU or host times. A host region inside a
/// GPU region can affect the GPU time only by delaying its launches, so its host times are used.
const std::optional<statistics>& get_comparable_statistics(const region& child, bool on_gpu) {
  return on_gpu && child.gpu ? child.gpu : child.host;
}

/// Whether children account for the `excess` of `call`, by one long call or by additional calls.
bool is_stall_explained_by_children(const profile_node& parent, const slow_call& call,
                                    duration excess, bool on_gpu) {
  const region& region = *parent.region;
  const duration first_call_end =
      region.began + (region.host ? get_first_call_time(*region.host) : duration{});
  duration longest_child_call{};
  duration max_child_mean{};
  double child_call_count = 0;
  for (const profile_node* child_node : parent.children) {
    const gputime::region& child = *child_node->region;
    child_call_count += static_cast<double>(child.calls);
    if (is_reported_through_parent(*child_node)) continue;
    for (const std::optional<statistics>* stats : {&child.gpu, &child.host}) {
      if (!*stats) continue;
      // A child's first call cannot explain a later call of the parent if it was inside the first.
      longest_child_call =
          std::max(longest_child_call,
                   child.began > first_call_end ? get_longest_call_time(**stats) : (*stats)->max);
    }
    if (const std::optional<statistics>& stats = get_comparable_statistics(child, on_gpu)) {
      max_child_mean = std::max(max_child_mean, stats->mean);
    }
  }
  const double extra_call_count =
      static_cast<double>(call.nested_calls) - child_call_count / static_cast<double>(region.calls);
  return longest_child_call >= excess / 2 || extra_call_count * max_child_mean >= excess / 2;
}

/// `call` is an element of `stats.slowest`.
bool is_outlier(const slow_call& call, const statistics& stats, std::uint64_t call_count) {
  const duration excess = call.time - stats.median;
  if (call_count < min_calls_for_p95) {
    const duration next_slowest = &call == &stats.slowest.back() ? stats.p95 : (&call + 1)->time;
    return call_count >= min_stall_call_count && excess >= min_small_sample_excess &&
           call.time >= small_sample_outlier_ratio * next_slowest;
  }
  if (excess < min_stall_excess || call.time < outlier_ratio * stats.p95) return false;
  if (excess < std::min<duration>(0.01 * stats.total, 1s)) return false;
  // If many calls are this slow, they are the tail of a wide distribution or a second mode.
  const auto count = static_cast<double>(call_count);
  const double equally_slow_count = (stats.mean - stats.median) * count / excess;
  return equally_slow_count <= std::max(5.0, 0.002 * count);
}

bool was_mostly_off_cpu(const slow_call& call) { return call.off_processor >= call.time / 2; }

/// Whether a call that is an outlier only in host time is a stall. A thread that waits for the GPU
/// spins, so it stays on the CPU. Where no operation is observed, the GPU time includes a wait for
/// the host, so a typical GPU time shows that the GPU was not delayed, and both indications are
/// then required. Other times exclude such a wait, so one is enough.
bool is_host_stall(const analysis_context& context, const region& region, const slow_call& call) {
  const bool was_off_cpu = was_mostly_off_cpu(call);
  const bool exceeds_gpu_work = !may_be_waiting_for_gpu(context, call.time);
  if (region.anchored > 0) {
    // Without CUPTI's callbacks, a library's wait for the GPU appears to be host work.
    return region.max_host_work >= call.time / 2 &&
           (was_off_cpu || exceeds_gpu_work || model::has_observed_libraries(context.data));
  }
  return region.gpu && !model::is_timed_by_cupti(region) ? was_off_cpu && exceeds_gpu_work
                                                         : was_off_cpu || exceeds_gpu_work;
}

/// Describes what the measurements of `call` show about the cause of the stall, and what to check.
std::string describe_stall_cause(const analysis_context& context, const region& region,
                                 const slow_call& call, bool on_gpu) {
  const duration idle_time = call.time - call.busy.value_or(call.time);
  if (on_gpu && call.busy && idle_time < call.time / 2) {
    return fmt::format(
        "This points to the GPU: operations were running for {} of the call. Look for a long "
        "kernel or copy, or for another process on the GPU.",
        format_duration(*call.busy));
  }
  if (on_gpu && call.busy && !was_mostly_off_cpu(call)) {
    return fmt::format("None of its operations ran for {} of the call, whose host time was {}. {}",
                       format_duration(idle_time), format_duration(call.host),
                       call.host >= idle_time
                           ? "Look for CPU work or a synchronizing call between its launches."
                           : "So they were queued, and waited for other GPU work.");
  }
  if (on_gpu && !call.busy && call.at_least >= 0.9 * call.time) {
    return "This points to the GPU: its stream had work queued throughout. Look for extra work in "
           "that call, a wait on another stream, or another process on the GPU.";
  }
  std::string idle_description;
  if (on_gpu) {
    idle_description =
        call.busy ? fmt::format("None of its operations ran for {}. ", format_duration(idle_time))
                  : fmt::format("Its stream may have been idle for all but {}. ",
                                format_duration(call.at_least));
  }
  if (was_mostly_off_cpu(call)) {
    return fmt::format(
        "This points to the host: the thread was asleep or descheduled for {}. {}Look for I/O, "
        "locks, paging, or more threads than cores.",
        format_duration(*call.off_processor), idle_description);
  }
  if (call.busy) {
    return fmt::format(
        "This points to the host: its operations ran for only {}. Look for CPU work, or a "
        "synchronizing call that waits for another region's work.",
        format_duration(*call.busy));
  }
  if (region.anchored > 0 && region.max_host_work >= call.time / 2) {
    return fmt::format(
        "This points to the host: the thread spent up to {} outside the observed CUDA calls. "
        "{}Look for CPU work.",
        format_duration(region.max_host_work), idle_description);
  }
  return fmt::format(
      "The thread {} {} in the call. {}That is CPU work, or a synchronizing call that spins; to "
      "find out which, put {}.",
      call.off_processor ? "was on the CPU for" : "spent",
      format_duration(call.host - call.off_processor.value_or(duration{})), idle_description,
      context.select_advice(
          on_gpu ? "a GPUTIME_HOST_REGION around the CPU work" : "a GPU region around the launches",
          "an NVTX range around the CPU work"));
}

std::optional<finding_candidate> detect_stall(const analysis_context& context,
                                              const profile_node& node) {
  const region& region = *node.region;
  for (const bool on_gpu : {true, false}) {
    const std::optional<statistics>& stats = on_gpu ? region.gpu : region.host;
    if (!stats) continue;
    // The first call on each thread has one-time costs of its own.
    const auto slowest_later_call = std::ranges::find_if(
        stats->slowest, [](const slow_call& call) { return call.number != 1; });
    if (slowest_later_call == stats->slowest.end()) continue;
    const slow_call& call = *slowest_later_call;
    const duration excess = call.time - stats->median;
    const std::uint64_t call_count =
        region.gpu ? get_timed_call_count(region) : region.calls - region.failed;
    if (!is_outlier(call, *stats, call_count)) continue;
    if (is_stall_explained_by_children(node, call, excess, on_gpu)) continue;
    if (!on_gpu && !is_host_stall(context, region, call)) continue;
    return finding_candidate{
        &region,
        fmt::format("Call {}{}, {} into the run, took {}{} against a median of {}. {}",
                    format_count(call.number), call.tag ? fmt::format(" (tag {})", *call.tag) : "",
                    format_duration(call.began), format_time(call.time, stats->upper_bound.max),
                    on_gpu ? "" : " on the host",
                    format_time(stats->median, stats->upper_bound.median),
                    describe_stall_cause(context, region, call, on_gpu)),
        excess.count()};
  }
  return {};
}

}  // namespace

finding_candidates check_stall(const analysis_context& context) {
  finding_candidates candidates;
  for (const profile_node& node : context.tree.get_nodes()) {
    // The calls of a loose region are unrelated operations, so none of them is an outlier.
    if (node.region->kind == region_kind::loose) continue;
    if (is_reported_through_parent(node)) continue;
    if (auto candidate = detect_stall(context, node)) candidates.push_back(std::move(*candidate));
  }
  return candidates;
}

}  // namespace gputime::analysis
