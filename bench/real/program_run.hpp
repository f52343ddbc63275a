#pragma once

#include <harness/metrics.hpp>

#include <gputime/profile.hpp>

#include <cstdint>
#include <map>
#include <string>

namespace bench {

/// The results of one process of bench/real_programs. A region's key is its path, joined by '/'.
struct program_run {
  /// The keys of each region are those of `real_programs::print_references`.
  std::map<std::string, metric_map> references;
  std::map<std::string, gputime::region> regions;  ///< Empty if regions were off.
  std::string observed;                            ///< The saved profile's key `observed`.
};

enum class tracing : bool { off, on };

/// Runs `program` with regions. `environment` holds shell assignments, such as "NAME=value".
program_run run_timed_program(const std::string& program, tracing mode,
                              const std::string& environment);

/// Runs `program` with GPUTIME=off.
program_run run_untimed_program(const std::string& program, tracing mode);

}  // namespace bench
