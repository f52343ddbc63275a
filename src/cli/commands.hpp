#pragma once

#include <optional>
#include <string>
#include <vector>

// Each command has an options struct and a function that returns the exit code. If the function
// throws, `main` prints the message and exits with `usage_error_exit_code`.
namespace gputime::cli {

constexpr int usage_error_exit_code = 2;

struct run_options {
  std::vector<std::string> command;
  std::vector<std::string> outputs;
  bool notify = false;
  bool full_names = false;
  // As typed; `parse_range_selection` validates them.
  std::optional<std::string> skip_steps;
  std::optional<std::string> max_depth;
  std::vector<std::string> domains;
};

/// `gputime run`.
/// @return The program's exit code; 127 if it was not found, or 126 if it could not be started.
int run_program(const run_options& options);

struct device_query_options {
  bool json = false;
};

/// `gputime devices`.
/// @return 1 if there is no usable GPU, otherwise 0.
int list_devices(const device_query_options& options);

/// `gputime doctor`.
/// @return 1 if there is a problem or a finding, otherwise 0.
int diagnose_system(const device_query_options& options);

struct report_options {
  std::string input;
  std::vector<std::string> outputs{"stdout"};
};

/// `gputime report`.
/// @throws gputime::error if the input cannot be read or an output cannot be written.
int report_profile(const report_options& options);

struct compare_options {
  std::string before;
  std::string after;
  std::string threshold = "5%";
  bool markdown = false;
  bool allow_missing = false;
};

/// `gputime compare`.
/// @return 1 if there is a regression, otherwise 0.
/// @throws gputime::error for an invalid threshold or input, or if the runs cannot be compared.
int compare_profiles(const compare_options& options);

struct merge_options {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs{"stdout"};
};

/// `gputime merge`.
/// @throws gputime::error if an input cannot be read, the inputs are not distinct parts of one run,
/// or an output cannot be written.
int merge_profiles(const merge_options& options);

}  // namespace gputime::cli
