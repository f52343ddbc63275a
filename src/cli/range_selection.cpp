#include "cli/range_selection.hpp"

#include <gputime/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "config/domain_list.hpp"
#include "config/values.hpp"
#include "intercept/injection/options.hpp"
#include "support/launcher.hpp"
#include "support/text.hpp"

namespace gputime::cli {
namespace {

[[noreturn]] void throw_invalid_option(const char* option, const std::string& text,
                                       const std::string& accepted_values) {
  throw error{fmt::format("gputime: {} \"{}\" is not valid: it accepts {}.", option,
                          support::escape_text(text), accepted_values)};
}

int parse_integer_option(const char* option, const std::string& text, int min_value) {
  const std::optional<int> value = config::parse_integer(text);
  if (value >= min_value) return *value;
  throw_invalid_option(
      option, text,
      fmt::format("an integer from {} to {}", min_value, std::numeric_limits<int>::max()));
}

/// @param record The fields that `step_counter::get_progress` documents.
/// @return Empty if there is nothing to say.
std::string describe_steps(int skipped_count, const std::vector<std::string>& record,
                           const std::string& subject) {
  if (record.size() != 3) {
    return fmt::format(
        "gputime: --skip-steps {} skipped nothing, because {} had no steps. Put an NVTX range "
        "named \"step\" around each.\n",
        skipped_count, subject);
  }
  const long long step_count = std::stoll(record[0]);
  const std::string step_name = support::escape_text(record[1]);
  const std::string skip_note =
      fmt::format("left out everything before call {} of the range \"{}\"", skipped_count + 1LL,
                  support::escape_text(record[2]));
  if (step_count > skipped_count) {
    if (support::get_rank_info().rank > 0) return "";
    return fmt::format("gputime: --skip-steps {} {}.\n", skipped_count, skip_note);
  }
  return fmt::format(
      "gputime: --skip-steps {} skipped no step, because {} had only {} (the range \"{}\"). The "
      "report "
      "includes the warm-up steps{}.\n",
      skipped_count, subject, step_count, step_name, record[2].empty() ? "" : ", but " + skip_note);
}

std::string describe_unknown_domains(const std::vector<std::string>& selected_domains,
                                     std::set<std::string> existing_domains) {
  existing_domains.emplace(config::default_domain);
  std::string lines;
  for (const std::string& name : config::list_unknown_domains(selected_domains, existing_domains)) {
    lines += fmt::format(
        "gputime: --domains names \"{}\", but the program has no such NVTX domain. It has: {}.\n",
        support::escape_text(name),
        support::escape_text(fmt::to_string(fmt::join(existing_domains, ", "))));
  }
  return lines;
}

}  // namespace

range_selection parse_range_selection(const run_options& options) {
  range_selection selection;
  if (options.skip_steps)
    selection.skipped_step_count = parse_integer_option("--skip-steps", *options.skip_steps, 0);
  if (options.max_depth)
    selection.max_depth = parse_integer_option("--max-depth", *options.max_depth, 1);
  for (const std::string& list : options.domains) {
    const std::vector<std::string> names = config::parse_domain_list(list);
    // A leading '-' means that the list is missing, and the next option was taken for it.
    if (names.empty() || list.starts_with('-')) {
      throw_invalid_option("--domains", list,
                           "names of NVTX domains with commas between them, such as default,NCCL");
    }
    selection.domains.insert(selection.domains.end(), names.begin(), names.end());
  }
  return selection;
}

void export_range_selection(const range_selection& selection) {
  namespace injection = intercept::injection;
  ::setenv(injection::skip_steps_variable, fmt::to_string(selection.skipped_step_count).c_str(), 1);
  ::setenv(injection::max_depth_variable,
           selection.max_depth ? fmt::to_string(*selection.max_depth).c_str() : "", 1);
  ::setenv(injection::domains_variable, fmt::to_string(fmt::join(selection.domains, ",")).c_str(),
           1);
}

std::string describe_selection(const range_selection& selection, const std::set<pid_t>& processes,
                               const support::run_state_directory& state_directory) {
  if (processes.empty()) return "";
  std::string lines = describe_unknown_domains(selection.domains, state_directory.list_domains());
  if (selection.skipped_step_count == 0) return lines;
  for (const pid_t process : processes) {
    const std::string line =
        describe_steps(selection.skipped_step_count,
                       state_directory.read_record(support::record_kind::steps, process),
                       processes.size() == 1 ? "the run" : fmt::format("process {}", process));
    if (!lines.contains(line)) lines += line;
  }
  return lines;
}

}  // namespace gputime::cli
