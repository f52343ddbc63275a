// The interface between a benchmark and the benchmark program: registration and results.
#pragma once

#include <harness/metrics.hpp>

#include <optional>
#include <stdexcept>
#include <string>

namespace bench {

enum class required_hardware { host, gpu };

/// Registers a benchmark. `function` is called once and repeats its own measurements; it throws if
/// it cannot run.
struct benchmark_registration {
  benchmark_registration(const char* name, required_hardware hardware, void (*function)());
};

/// Sets Google Benchmark counters of the running benchmark, which appear on the console and in
/// --benchmark_out.
void set_counter(const std::string& name, double value);
void set_counters(const std::string& prefix, const metric_map& values);

/// One row of the results table.
struct result_row {
  std::string name;
  std::string baseline;
  std::string gputime;
  std::string target;
  std::optional<bool> is_met;  ///< Empty if the row has no target.
};

void report_result(const result_row& row);

inline void require(bool condition, const std::string& message) {
  if (!condition) throw std::runtime_error{message};
}

}  // namespace bench
