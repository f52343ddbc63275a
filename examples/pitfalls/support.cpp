#include "support.hpp"

#include <gputime/detail/format_duration.hpp>
#include <gputime/device.hpp>
#include <gputime/profile.hpp>

#include <iostream>
#include <optional>

namespace {

using gputime::detail::format_duration;

std::string format_statistic(const std::optional<gputime::statistics>& times,
                             statistic selected_statistic) {
  if (!times) return "unknown";
  const bool is_max = selected_statistic == statistic::max;
  const bool is_upper_bound = is_max ? times->upper_bound.max : times->upper_bound.median;
  return (is_upper_bound ? "≤ " : "") + format_duration(is_max ? times->max : times->median);
}

}  // namespace

void print_time_comparison(gputime::duration naive_time, const std::string& region_name,
                           statistic selected_statistic, int device) {
  std::cout << region_name << " on device " << device
            << "\n  naive:   " << format_duration(naive_time);
  for (const gputime::region& region : gputime::snapshot().regions) {
    if (region.path.back() != region_name || region.device != device) continue;
    std::cout << "\n  gputime: ";
    if (region.failed == region.calls) {
      std::cout << "no time, as all " << region.calls << " calls failed";
    } else {
      std::cout << "GPU " << format_statistic(region.gpu, selected_statistic) << ", host "
                << format_statistic(region.host, selected_statistic)
                << (selected_statistic == statistic::max ? " (max)" : " (median)");
    }
  }
  std::cout << "\n\n" << std::flush;  // Flush before the report is printed to stderr.
}

int report_error(const gputime::error& error) {
  if (gputime::devices().empty()) {
    std::cerr << "No GPU was used: CUDA found no device, and this example needs one.\n";
    return 0;
  }
  std::cerr << error.what() << '\n';
  return 1;
}
