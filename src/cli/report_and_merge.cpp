// `gputime report` and `gputime merge`, which convert saved profiles to other outputs.
#include "analysis/merge/file_checks.hpp"
#include "analysis/merge/input_checks.hpp"
#include "analysis/merge/membership.hpp"
#include "analysis/merge/merge.hpp"
#include "cli/commands.hpp"
#include "output/destination.hpp"
#include "output/heading.hpp"
#include "support/text.hpp"

#include <gputime/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iterator>

namespace gputime::cli {
namespace {

/// Rejects an invalid output, or one that is also an input. Called before the inputs are read,
/// which may be slow.
void check_outputs(const std::vector<std::string>& outputs,
                   const std::vector<std::string>& inputs) {
  for (const std::string& destination : outputs) {
    if (output::parse_destination(destination).format == nullptr) continue;
    const std::filesystem::path file = output::expand_path(destination);
    std::error_code ignored;
    const auto is_same_file = [&](const std::string& input) {
      return std::filesystem::equivalent(file, input, ignored);
    };
    if (std::ranges::any_of(inputs, is_same_file)) {
      throw error{fmt::format("gputime: cannot write \"{}\": it is also an input",
                              support::escape_text(destination))};
    }
  }
}

/// A pattern such as run-*.json also matches the ranks' trace files, so those are skipped. If all
/// `inputs` are traces, they are kept so that reading them reports an error.
std::vector<std::string> remove_trace_files(const std::vector<std::string>& inputs) {
  std::vector<std::string> profiles;
  std::ranges::remove_copy_if(inputs, std::back_inserter(profiles), output::is_trace_destination);
  return profiles.empty() ? inputs : profiles;
}

std::optional<duration> read_modification_time(const std::string& path) {
  std::error_code failure;
  if (!std::filesystem::is_regular_file(path, failure)) return std::nullopt;
  const std::filesystem::file_time_type time = std::filesystem::last_write_time(path, failure);
  if (failure) return std::nullopt;
  return time.time_since_epoch();
}

}  // namespace

int report_profile(const report_options& options) {
  check_outputs(options.outputs, {options.input});
  const profile data = read(options.input);
  for (const std::string& destination : options.outputs) write(data, destination);
  return 0;
}

int merge_profiles(const merge_options& options) {
  check_outputs(options.outputs, options.inputs);
  const std::vector<std::string> inputs = remove_trace_files(options.inputs);
  std::vector<analysis::merge_input> summaries(inputs.size());
  std::vector<analysis::merge_file> files(inputs.size());
  const auto load_profile = [&](std::size_t i) {
    profile data = read(inputs[i]);
    summaries[i] = analysis::summarize_merge_input(
        data, fmt::format("\"{}\"", support::escape_text(inputs[i])));
    files[i] = {summaries[i].name, data.environment, analysis::compute_digest(data), data.wall,
                read_modification_time(inputs[i])};
    return data;
  };
  const profile merged =
      analysis::load_and_merge(inputs.size(), analysis::get_merge_thread_count(), load_profile);
  std::vector<std::string> warnings = analysis::check_merge_inputs(summaries);
  if (const auto warning = analysis::check_merge_files(files)) warnings.push_back(*warning);
  if (!merged.ranks->missing.empty())
    warnings.push_back(output::describe_missing_ranks(*merged.ranks));
  for (const std::string& warning : warnings) fmt::print(stderr, "gputime: {}\n", warning);
  for (const std::string& destination : options.outputs) write(merged, destination);
  return 0;
}

}  // namespace gputime::cli
