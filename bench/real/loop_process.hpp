// Measures how much a tool slows a loop. Each measurement has its own process, which first runs the
// loop undisturbed, because the cost of a launch varies between processes.
#pragma once

#include <harness/metrics.hpp>

#include <string>

namespace bench {

inline constexpr int library_calls_per_region = 20;

/// Runs a loop with one region named "loop" per iteration, in a new process.
///
/// | `loop`    | The region holds                                                             |
/// | `tiny`    | 20 empty kernels                                                             |
/// | `graph`   | A graph of 200 kernels; a cuBLAS call and a synchronization come after it    |
/// | `library` | `library_calls_per_region` small cuBLAS calls                                |
/// | `chain`   | 50 programmatic dependent launches, each in a nested region                  |
///
/// `tool` is "default", "budget" (of 1%), "cupti" (gputime's clock), "subscription" (to CUPTI, with
/// no callback enabled and no region) or "nsys", for which `command_prefix` starts Nsight Systems.
///
/// | Result                 | Meaning, where times are medians in nanoseconds                     |
/// | `period`               | The time of an iteration with the tool; the only result of "nsys"   |
/// | `undisturbed`          | The time of an iteration before the tool started                    |
/// | `slowdown`             | `period / undisturbed - 1`                                          |
/// | `mean_slowdown`        | The same for the mean period, which includes infrequent costs       |
/// | `span`                 | The region's reading, which is marked `≤` if `span_is_bound` is 1   |
/// | `busy`                 | "cupti": the mean time for which a call's kernels ran               |
/// | `interleaved_slowdown` | "default", except in `library`: against rounds without regions      |
/// | `pair_slowdown`        | "default": the same with an event pair instead of each region       |
/// | `pair_span`            | "default": the outermost of those pairs' reading                    |
/// | `outer_pair_span`      | "default": the undisturbed span according to one event pair         |
metric_map run_loop_process(const std::string& loop, const std::string& tool,
                            const std::string& command_prefix = {});

}  // namespace bench
