#include "analysis/merge/file_checks.hpp"

#include <gputime/detail/format_duration.hpp>
#include <gputime/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <tuple>

#include "analysis/merge/input_checks.hpp"

namespace gputime::analysis {
namespace {

using file_span = std::span<const merge_file* const>;

/// Covers the ranks' different exit times, and file systems and archives with coarse timestamps.
constexpr duration modification_time_tolerance = std::chrono::seconds{2};

void check_distinct_files(const std::vector<merge_file>& files) {
  std::map<std::tuple<std::uint64_t, std::optional<int>, std::string_view>, const merge_file*>
      first_files;
  std::vector<std::string> lines;
  for (const merge_file& file : files) {
    const auto [entry, is_new] =
        first_files.try_emplace({file.digest, file.environment.rank, file.environment.host}, &file);
    if (is_new) continue;
    lines.push_back(fmt::format("{} is the same profile as {}", file.name, entry->second->name));
  }
  if (lines.empty()) return;
  throw error{"gputime: cannot merge, because ranks would be counted twice:\n  " +
              join_first_items(lines, "\n  ")};
}

/// @return The files that record a rank but neither the size nor the identifier of their job, by
///     ascending rank.
std::vector<const merge_file*> list_files_of_unknown_jobs(const std::vector<merge_file>& files) {
  std::vector<const merge_file*> selected;
  for (const merge_file& file : files) {
    const run_environment& environment = file.environment;
    if (environment.rank && !environment.ranks && environment.job.empty() && file.modification_time)
      selected.push_back(&file);
  }
  std::ranges::stable_sort(selected, {},
                           [](const merge_file* file) { return file->environment.rank; });
  return selected;
}

bool have_common_host(file_span a, file_span b) {
  std::set<std::string_view> hosts;
  for (const merge_file* file : a) hosts.insert(file->environment.host);
  return std::ranges::any_of(
      b, [&](const merge_file* file) { return hosts.contains(file->environment.host); });
}

std::string join_file_names(file_span files) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const merge_file* file : files) names.push_back(file->name);
  return join_first_items(names, ", ");
}

/// A run with fewer ranks overwrites the lowest ones, so stale files are the highest ranks, and
/// were all written before any other rank began. Copying files together does not give such times,
/// but copying them from one host after another can.
std::optional<std::string> check_modification_times(file_span files) {
  std::vector<duration> last_write_times(files.size() + 1, duration::min());  // From each index on.
  for (std::size_t i = files.size(); i-- > 0;) {
    last_write_times[i] = std::max(last_write_times[i + 1], *files[i]->modification_time);
  }
  std::optional<std::string> warning;
  duration first_start_time = duration::max();
  for (std::size_t i = 1; i < files.size(); ++i) {
    first_start_time =
        std::min(first_start_time, *files[i - 1]->modification_time - files[i - 1]->wall);
    const duration gap = first_start_time - last_write_times[i];
    if (gap <= duration::zero() || files[i - 1]->environment.rank == files[i]->environment.rank)
      continue;
    const file_span lower_ranks = files.first(i);
    const file_span higher_ranks = files.subspan(i);
    const auto describe_files = [&] {
      return fmt::format("\n  written {} before the others began: {}\n  the others: {}",
                         detail::format_duration(gap), join_file_names(higher_ranks),
                         join_file_names(lower_ranks));
    };
    if (gap > modification_time_tolerance && have_common_host(lower_ranks, higher_ranks)) {
      throw error{"gputime: cannot merge profiles of different runs; omit the stale ones:" +
                  describe_files() +
                  "\nIf they are from one run and were copied separately, touch them all."};
    }
    if (!warning) warning = "check that these files are from one run:" + describe_files();
  }
  return warning;
}

}  // namespace

std::optional<std::string> check_merge_files(const std::vector<merge_file>& files) {
  check_distinct_files(files);
  return check_modification_times(list_files_of_unknown_jobs(files));
}

}  // namespace gputime::analysis
