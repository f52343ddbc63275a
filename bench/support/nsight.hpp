// Nsight Systems as a baseline. The executable is the value of the variable NSYS, or `nsys`.
#pragma once

#include <harness/metrics.hpp>
#include <support/temporary_directory.hpp>

#include <string>

namespace bench {

/// Configures the regions of a child job for `tool`: NVTX ranges only for "nsys", and the CUPTI
/// activity backend for "gputime".
void configure_for_tool(const std::string& tool);

/// One trace, stored in a temporary directory that the destructor removes.
class nsight_trace {
 public:
  static bool is_available();

  /// Returns a shell command prefix that traces the command after it and exports the trace. It
  /// filters the standard output down to the metrics of a child job.
  [[nodiscard]] std::string get_command_prefix() const;

  /// For each NVTX range name, returns the median GPU projection as `NAME.span` and the total
  /// kernel count as `NAME.kernels`.
  [[nodiscard]] metric_map read_projections() const;

 private:
  gputime::support::temporary_directory directory_{"gputime-nsight"};
};

}  // namespace bench
