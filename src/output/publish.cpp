#include "output/publish.hpp"

#include "model/backend_queries.hpp"
#include "output/destination.hpp"
#include "output/table/table.hpp"
#include "support/files.hpp"
#include "support/launcher.hpp"
#include "support/run_state_directory.hpp"
#include "support/text.hpp"

#include <gputime/detail/environment.hpp>
#include <gputime/error.hpp>

#include <fmt/format.h>

#include <filesystem>
#include <mutex>
#include <set>
#include <system_error>

namespace gputime {
namespace output {
namespace {

/// Inserts "-" and `placeholder` before the format's suffix, unless `path` already contains it.
std::string insert_placeholder(std::string path, const file_format& format,
                               const std::string& placeholder) {
  if (!detail::to_lowercase(path).contains(placeholder)) {
    path.insert(path.size() - format.suffix.size(), "-" + placeholder);
  }
  return path;
}

/// The pid cannot replace the rank, because processes on two hosts can have the same pid.
std::string insert_rank_if_needed(const std::string& destination, const file_format& format,
                                  const support::rank_info& rank_info) {
  return rank_info.is_multi_rank() ? insert_placeholder(destination, format, "{rank}")
                                   : destination;
}

/// @return One line for each finding that may invalidate the rank's results, not only its timings.
std::string format_rank_failures(const profile& data, int rank) {
  std::string lines;
  for (const auto& [kind, path, message] : data.findings) {
    if (kind != "gpu-fault" && kind != "failed-launch" && kind != "no-gpu" &&
        kind != "pending-error")
      continue;
    lines += fmt::format("gputime: rank {} on {}: {}{}{}: {}\n", rank,
                         support::escape_text(support::get_host_name()), kind,
                         path.empty() ? "" : " in ", support::format_path(path),
                         support::escape_text(message));
  }
  return lines;
}

/// Only rank 0 prints its table, so that a job prints one table. Other ranks print their failures.
void print_exit_report(const profile& data, const support::rank_info& rank_info,
                       const std::string& complete_file) {
  if (rank_info.rank > 0)
    return support::write_stream(stderr, format_rank_failures(data, *rank_info.rank));
  std::string text = format_abridged_table(data, support::should_use_color(stderr), complete_file);
  if (rank_info.is_multi_rank()) {
    text += model::was_injected(data) ? "\nThis table covers only rank 0. For all ranks, pass -o "
                                        "run.json and use gputime merge.\n"
                                      : "\nThis table covers only rank 0. For all ranks, call "
                                        "gputime::mpi::gather(), or set\n"
                                        "GPUTIME_OUTPUT=run.json and use gputime merge.\n";
  }
  support::write_stream(stderr, text);
}

struct destination_set {
  std::mutex mutex;
  std::set<std::string> destinations;
};

// The sets are never destroyed, because other threads may outlive static destructors.

bool is_first_failure(const std::string& destination) {
  static auto* const reported_failures = new destination_set;
  const std::lock_guard lock{reported_failures->mutex};
  return reported_failures->destinations.insert(destination).second;
}

void replace_stale_file(const std::string& destination) {
  static auto* const visited = new destination_set;
  const std::lock_guard lock{visited->mutex};
  const file_format* const format = parse_destination(destination).format;
  if (format == nullptr || !visited->destinations.insert(destination).second) return;
  const support::rank_info rank_info = support::get_rank_info();
  const std::string path = insert_rank_if_needed(destination, *format, rank_info);
  const std::string file = expand_path(path);
  // Under `gputime run`, an earlier process of the same run may have written the file.
  const auto run_state = support::run_state_directory::from_environment();
  if (run_state && !run_state->try_claim_stale_file(file)) return;
  if (!std::filesystem::is_regular_file(file)) return;
  profile placeholder;
  placeholder.partial = "no report";
  // With these, merging the ranks' files gives a partial profile.
  placeholder.environment = {.local_ranks = {},
                             .rank = rank_info.rank,
                             .ranks = rank_info.rank_count,
                             .host = support::get_host_name(),
                             .job = rank_info.job_id};
  if (is_trace_destination(path)) placeholder.timeline.emplace();
  write(placeholder, path);
}

void write_destinations(const profile& data, const std::vector<std::string>& destinations,
                        write_trigger trigger, const support::process_identity& process) {
  const bool is_exit = trigger == write_trigger::exit;
  const std::optional<support::run_state_directory> run_state =
      support::run_state_directory::from_environment();
  // A helper process that only initialized CUDA must not claim the main process's file name.
  if (run_state && data.regions.empty() && data.cupti_refused.empty()) return;
  const bool records_stages = run_state && (is_exit || data.regions.empty());
  if (records_stages) run_state->record_stage(support::process_stage::started_report);

  const support::rank_info& rank_info = process.launcher;
  bool should_print_table = false;
  std::string complete_file;  // A written file that lists every region.
  std::string error_messages;
  for (const std::string& destination : destinations) {
    try {
      const parsed_destination parsed = parse_destination(destination);
      if (parsed.format != nullptr) {
        const std::string path = insert_rank_if_needed(destination, *parsed.format, rank_info);
        const bool needs_pid_suffix =
            process.is_forked_child ||
            (run_state && !run_state->try_claim_file(expand_path(path, process), process.pid));
        const std::string file = expand_path(
            needs_pid_suffix ? insert_placeholder(path, *parsed.format, "{pid}") : path, process);
        write(data, file);
        if (!is_trace_destination(file)) complete_file = file;
      } else if (parsed.stream == stderr) {
        // Printed last, so that a blocked terminal cannot prevent a file from being written.
        should_print_table = true;
      } else if (is_exit) {
        write(data, destination);
      }
    } catch (const std::exception& failure) {
      if (is_exit || is_first_failure(destination)) {
        error_messages += fmt::format("{}\n", failure.what());
      }
      should_print_table = true;
    }
  }
  if (records_stages) run_state->record_stage(support::process_stage::wrote_files);
  if (!error_messages.empty()) support::write_stream(stderr, error_messages);
  if (is_exit && should_print_table) print_exit_report(data, rank_info, complete_file);
  if (records_stages) run_state->record_stage(support::process_stage::reported);
}

}  // namespace

void publish_profile(const profile& data, const std::vector<std::string>& destinations,
                     write_trigger trigger, bool is_forked_child) noexcept {
  try {
    write_destinations(data, destinations, trigger, support::get_process_identity(is_forked_child));
  } catch (...) {  // NOLINT(bugprone-empty-catch): stderr failed, so nothing can be reported.
  }
}

void publish_for_process(const profile& data, const std::vector<std::string>& destinations,
                         const support::process_identity& process) {
  write_destinations(data, destinations, write_trigger::exit, process);
}

void replace_stale_files(const settings& configuration, bool is_forked_child) noexcept {
  if (configuration.regions != mode::on || is_forked_child) return;
  for (const std::string& destination : configuration.output) {
    try {
      replace_stale_file(destination);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the report fails too, and says why.
    }
  }
}

}  // namespace output

void write(const profile& data, const std::string& destination) {
  const output::parsed_destination parsed = output::parse_destination(destination);
  const std::string name = output::expand_path(destination);
  try {
    if (parsed.stream != nullptr) {
      const bool use_color = support::should_use_color(parsed.stream);
      support::write_stream(parsed.stream, parsed.stream == stderr
                                               ? output::format_abridged_table(data, use_color, "")
                                               : output::format_table(data, use_color));
    } else if (parsed.format != nullptr) {
      support::write_file(
          name, [&](const support::text_sink& sink) { parsed.format->write(data, sink); });
    }
  } catch (const std::system_error& failure) {
    throw error{fmt::format("gputime: cannot write \"{}\": {}", support::escape_text(name),
                            failure.code().message())};
  }
}

}  // namespace gputime
