// Rules about work that failed, or that never ran on a GPU.
#include <algorithm>
#include <map>

#include "analysis/findings/rule_helpers.hpp"
#include "analysis/findings/rules.hpp"
#include "model/backend_queries.hpp"
#include "model/metrics.hpp"

namespace gputime::analysis {
namespace {

std::string format_failure_advice(const analysis_context& context, const profile_node& node) {
  const region& region = *node.region;
  const int device_architecture = get_architecture(node.device);
  const bool is_kernel_image_missing = region.error == "cudaErrorNoKernelImageForDevice" ||
                                       region.error == "CUDA_ERROR_NO_BINARY_FOR_GPU" ||
                                       region.error == "cudaErrorInvalidDeviceFunction";
  if (!is_kernel_image_missing || device_architecture == 0) {
    return fmt::format(
        "Their work may not have run, so the program's output may be wrong too; {}.",
        context.select_advice(
            "calling gputime::poison() on the output beforehand shows what was never written",
            "compute-sanitizer shows where each call failed"));
  }
  // If the region's source file was built for this device, the kernel is in another file.
  const std::string mismatch =
      region.built_for && region.built_for != device_architecture
          ? fmt::format("the newest code in this source file is for sm_{}", *region.built_for)
          : "the kernel was not built for it";
  return fmt::format(
      "The kernel never ran: the device is sm_{0}, and {1}. Rebuild with -arch=sm_{0} (CMake: "
      "-DCMAKE_CUDA_ARCHITECTURES={0}){2}.",
      device_architecture, mismatch,
      context.select_advice("", ", or install packages that were built for it"));
}

/// The `no-gpu` rule for a run that used no device.
finding_candidates check_no_context(const analysis_context& context) {
  std::uint64_t call_count = 0;
  for (const region& region : context.data.regions) {
    if (region.gpu || region.cuda_started != cuda_startup::nothing) return {};
    call_count += model::get_untimed_call_count(region, untimed_cause::no_context);
  }
  if (call_count == 0) return {};
  return {{{},
           fmt::format("CUDA had no context in any call of a GPU region ({} in all), so none ran "
                       "on a GPU. Check nvidia-smi, CUDA_VISIBLE_DEVICES and that the program "
                       "takes its GPU code path.{}",
                       format_count(call_count),
                       context.select_advice(" For CPU work, use GPUTIME_HOST_REGION.", ""))}};
}

/// Sums the times of the outermost regions that have a GPU time, at or below `node`. A region that
/// is observed to be empty has none on the GPU, so each counts with the longer of its two times.
duration sum_outermost_gpu_time(const profile_node& node) {
  const region& region = *node.region;
  if (region.gpu) return std::max(region.gpu->total, region.host ? region.host->total : duration{});
  duration sum{};
  for (const profile_node* child : node.children) sum += sum_outermost_gpu_time(*child);
  return sum;
}

/// The `no-gpu` rule for CUDA events, which need NVML's utilization to show that the GPU was idle.
finding_candidates check_no_confirmed_gpu_work(const analysis_context& context) {
  constexpr double min_busy_utilization = 0.1;
  duration reported_gpu_time{};
  for (const profile_node* root : context.tree.get_roots()) {
    reported_gpu_time += sum_outermost_gpu_time(*root);
  }
  const auto& nodes = context.tree.get_nodes();
  const auto is_confirmed = [](const profile_node& node) {
    return node.region->gpu && (node.region->anchored > 0 || has_confirmed_gpu_work(node));
  };
  if (reported_gpu_time < 1s || std::ranges::any_of(nodes, is_confirmed)) return {};

  std::optional<double> utilization;
  for (const device_profile* device : context.timed_devices) {
    // Without a calibration, CUDA events can neither confirm nor rule out GPU work.
    if (!device->correction) return {};
    utilization = std::max(utilization, device->health.utilization);
  }
  // The driver keeps only a device's most recent utilization samples.
  const auto has_ended_recently = [&context](const profile_node& node) {
    return node.region->gpu && node.region->ended + 5s > context.data.wall;
  };
  if (!utilization || utilization >= min_busy_utilization ||
      std::ranges::none_of(nodes, has_ended_recently))
    return {};
  return {
      {{},
       fmt::format(
           "GPU regions took {}, but none of that time is known to be GPU work: no launch was "
           "observed, and NVML reported the GPU at most {:.0f}% busy. Either the work ran on the "
           "CPU, or a library launches it and waits. To find out which, set GPUTIME_CLOCK=cupti.",
           format_duration(reported_gpu_time), 100 * *utilization)}};
}

/// The `no-gpu` rule for CUPTI, which traces every operation, so that finding none is conclusive.
finding_candidates check_no_operations(const analysis_context& context) {
  std::uint64_t call_count = 0;
  duration longest_host_total{};
  for (const region& region : context.data.regions) {
    if (!region.operations.empty() || region.failed > 0 || region.untimed > 0) return {};
    if (!region.gpu || !region.host) continue;
    call_count += region.calls;
    longest_host_total = std::max(longest_host_total, region.host->total);
  }
  if (call_count == 0) return {};
  return {{{},
           fmt::format("No kernel, copy or memset ran, in any of the {} calls of GPU regions or "
                       "outside them. The longest region took {}, all of it on the CPU. Check that "
                       "the program takes its GPU code path.",
                       format_count(call_count), format_duration(longest_host_total))}};
}

}  // namespace

finding_candidates check_gpu_fault(const analysis_context& context) {
  const auto regions =
      filter_regions(context.data, [](const region& region) { return region.near_fault; });
  if (regions.empty()) return {};
  return {
      {{},
       fmt::format(
           "A kernel faulted, and no GPU time can be read after a fault. Regions in "
           "flight or not yet read: {}. To find the kernel, {}, or run under compute-sanitizer.",
           format_region_paths(regions, 8),
           context.select_advice("launch with GPUTIME_LAUNCH and set GPUTIME_SYNC=on",
                                 "set CUDA_LAUNCH_BLOCKING=1"))}};
}

finding_candidates check_failed_launch(const analysis_context& context) {
  finding_candidates candidates;
  for (const profile_node& node : context.tree.get_nodes()) {
    const region& region = *node.region;
    const auto has_same_error = [&](const gputime::region& child) {
      return child.failed > 0 && child.error == region.error;
    };
    if (region.failed == 0 || region.near_fault || has_matching_child(node, has_same_error))
      continue;
    candidates.push_back({&region,
                          fmt::format("{} of {} calls failed with {}. {}",
                                      format_count(region.failed), format_count(region.calls),
                                      region.error, format_failure_advice(context, node)),
                          static_cast<double>(region.failed)});
  }
  return candidates;
}

finding_candidates check_pending_error(const analysis_context& context) {
  static_assert(model::is_exclusive_metric("calls_under_pending_error"),
                "it is summed over nested regions");
  std::map<std::string, std::uint64_t> call_counts;  // Keyed by the error's name.
  for (const region& region : context.data.regions) {
    if (region.pending_error.empty()) continue;
    call_counts[region.pending_error] += region.calls_under_pending_error;
  }
  finding_candidates candidates;
  for (const auto& [error_name, call_count] : call_counts) {
    candidates.push_back(
        {{},
         fmt::format("{} was already pending when {} timed call{} began. The times are reported, "
                     "but the same error inside such a call would not have been detected. Check "
                     "the CUDA call that set the error{}.",
                     error_name, call_count, call_count == 1 ? "" : "s",
                     context.select_advice(", or clear it with cudaGetLastError()", ""))});
  }
  return candidates;
}

finding_candidates check_no_gpu(const analysis_context& context) {
  if (context.data.devices.empty()) return check_no_context(context);
  return model::get_run_backend(context.data) == backend_kind::cupti_activity
             ? check_no_operations(context)
             : check_no_confirmed_gpu_work(context);
}

}  // namespace gputime::analysis
