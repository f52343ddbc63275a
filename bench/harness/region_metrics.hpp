#pragma once

#include <harness/metrics.hpp>

#include <cstdint>
#include <string>

namespace bench {

/// Reads the top-level region `name` and resets the profile. Throws unless the region has exactly
/// `expected_calls` calls, none failed, and every untimed call has a cause. Returns the fractions
/// of calls `timed` and `bounded` and, if the region has a GPU time, `median`, `median_is_bound`,
/// `mean` and `total`, which is an estimate under a budget. Under the CUPTI clock, `busy` is the
/// mean time for which a call's operations ran.
metric_map read_region_and_reset(const std::string& name, std::uint64_t expected_calls);

}  // namespace bench
