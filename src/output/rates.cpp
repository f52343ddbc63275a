#include "output/rates.hpp"

#include "support/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gputime::output {
namespace {

/// Real kernels reach 80 to 95% of a device's peak bandwidth, so there is little to gain above this
/// fraction.
constexpr double bandwidth_bound_threshold = 0.75;

const char* get_lower_bound_symbol(const declared_work& work) {
  return work.upper_bound ? "≥" : "";
}

const char* explain_bandwidth(const declared_work& bytes, double fraction_of_peak,
                              const device_profile& device) {
  if (fraction_of_peak > 1) return ": some data came from cache, or bytes() overstates it";
  if (fraction_of_peak < bandwidth_bound_threshold) return "";
  const bool fits_in_l2 = bytes.amount <= static_cast<double>(device.l2_bytes * bytes.calls);
  return fits_in_l2 ? ": the data fits in L2, so may have come from cache"
                    : ": the GPU is bandwidth-bound";
}

std::string format_peak_comparison(const declared_work& bytes, const analysis::profile_node& node) {
  const device_profile* device = node.device;
  if (!node.region->gpu || device == nullptr || !device->peak_bandwidth) return "";
  // A copy to or from the host is limited by the bus, whose peak is not known.
  const auto is_host_transfer = [](const operation& gpu_operation) {
    return gpu_operation.kind == operation_kind::copy && gpu_operation.name.contains("host");
  };
  const auto& operations = node.region->operations;
  if (!operations.empty() && std::ranges::all_of(operations, is_host_transfer)) return "";
  const double fraction_of_peak = bytes.per_second() / *device->peak_bandwidth;
  // A time that may be CPU work cannot be compared with the device's peak.
  if (bytes.upper_bound && !has_confirmed_gpu_work(node)) return "";
  return fmt::format(", {}{:.0f}% of the memory's peak {} GB/s{}", get_lower_bound_symbol(bytes),
                     100 * fraction_of_peak, support::format_billions(*device->peak_bandwidth),
                     explain_bandwidth(bytes, fraction_of_peak, *device));
}

}  // namespace

bool has_rate(const std::optional<declared_work>& work) {
  return work && work->amount > 0 && work->time > duration::zero();
}

const statistics* find_rate_statistics(const analysis::profile_node& node) {
  const region& region = *node.region;
  if (region.gpu) return &*region.gpu;
  // If GPU work was submitted but not timed, a rate based on host time would be too high.
  return region.host && node.device == nullptr ? &*region.host : nullptr;
}

std::string format_rates(const analysis::profile_node& node) {
  const statistics* times = find_rate_statistics(node);
  if (times == nullptr) return "";

  std::string text;
  if (const auto& flops = times->flops; has_rate(flops)) {
    text = fmt::format("{}{} GFLOP/s", get_lower_bound_symbol(*flops),
                       support::format_billions(flops->per_second()));
  }
  if (const auto& bytes = times->bytes; has_rate(bytes)) {
    text += fmt::format("{}{}{} GB/s{}", text.empty() ? "" : " · ", get_lower_bound_symbol(*bytes),
                        support::format_billions(bytes->per_second()),
                        format_peak_comparison(*bytes, node));
  }
  return !node.region->gpu && !text.empty() ? text + " by host time" : text;
}

}  // namespace gputime::output
