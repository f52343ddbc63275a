// The workloads for which `get_reference_time` has a value.
#pragma once

#include <support/workload_spec.hpp>

#include <vector>

namespace bench {

workload_spec make_spin_workload(std::chrono::microseconds duration, const queue_pattern& pattern);

workload_spec make_three_spin_workload();

/// Returns 12 different workloads of 1 to 20 µs, each already run once. If `pattern` has no
/// blocking kernel, returns only those that are a single direct launch.
std::vector<workload_spec> make_small_workloads(const queue_pattern& pattern);

/// Returns the kernels of untuned_kernels.hpp, each already run once.
std::vector<workload_spec> make_untuned_workloads(const queue_pattern& pattern);

inline constexpr std::array<std::chrono::microseconds, 4> long_spin_durations{20us, 200us, 2ms,
                                                                              20ms};

/// Returns a spin kernel on a busy stream, with fewer calls for a longer `duration`.
workload_spec make_long_spin_workload(std::chrono::microseconds duration);

/// Returns single-kernel workloads of 1 µs to 2 ms.
std::vector<workload_spec> make_single_kernel_workloads();

/// Returns `warm_workload` with an L2 cache flush before each call.
workload_spec make_cold_cache_workload(const workload_spec& warm_workload);

}  // namespace bench
