#include "analysis/merge/input_checks.hpp"

#include <gputime/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "analysis/merge/membership.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

namespace gputime::analysis {
namespace {

using input_kind = merge_input::input_kind;

/// @return The ranks that the merged profile `data` gives as a region's fastest or slowest.
std::vector<rank_range> list_mentioned_ranks(const profile& data) {
  std::vector<rank_range> ranks;
  const auto add_spread = [&](const std::optional<rank_spread>& spread) {
    if (!spread) return;
    for (const int rank : {spread->min.rank, spread->max.rank}) ranks.push_back({rank, rank});
  };
  for (const region& region : data.regions) {
    if (!region.ranks) continue;
    add_spread(region.ranks->gpu);
    add_spread(region.ranks->host);
  }
  return coalesce_ranges(std::move(ranks));
}

/// @return Such as "job 12.0 with 4 ranks"; empty if `input` records nothing about its run.
std::string describe_run(const merge_input& input) {
  if (input.ran_without_launcher) return "a process with no launcher";
  const merged_ranks& members = input.members;
  const std::string job =
      members.job.empty() ? "a job" : "job " + support::escape_text(members.job);
  if (!members.job_size) return members.job.empty() ? "" : job;
  return fmt::format("{} with {} rank{}", job, *members.job_size, members.job_size == 1 ? "" : "s");
}

/// An unknown size or identifier matches any other. Jobs of one process can be merged with each
/// other, as can processes with no launcher.
bool has_several_runs(const std::vector<merge_input>& inputs) {
  std::set<int> job_sizes;
  std::set<std::string_view> job_ids;
  for (const merge_input& input : inputs) {
    const merged_ranks& members = input.members;
    if (members.job_size) job_sizes.insert(*members.job_size);
    if (input.ran_without_launcher) job_sizes.insert(1);
    if (!members.job.empty() && members.job_size != 1) job_ids.insert(members.job);
  }
  return job_sizes.size() > 1 || job_ids.size() > (job_sizes.contains(1) ? 0U : 1U);
}

void check_single_run(const std::vector<merge_input>& inputs) {
  if (!has_several_runs(inputs)) return;
  std::map<std::string, std::vector<std::string>> names_by_run;
  for (const merge_input& input : inputs) names_by_run[describe_run(input)].push_back(input.name);
  names_by_run.erase("");
  std::vector<std::string> lines;
  lines.reserve(names_by_run.size());
  for (const auto& [run, names] : names_by_run)
    lines.push_back(fmt::format("{}: {}", run, join_first_items(names, ", ")));
  throw error{"gputime: cannot merge profiles of different runs; omit the stale ones:\n  " +
              join_first_items(lines, "\n  ")};
}

/// Consecutive ranks, or one digest, of one input.
struct member_interval {
  std::int64_t first;
  std::int64_t last;
  const merge_input* input;
};

/// Two processes can share a rank, as a forked child and its parent do. Two unlisted merged
/// profiles can mention the same number, because it may be only a position in an argument list.
bool is_overlap_allowed(const merge_input& a, const merge_input& b) {
  return &a == &b || (a.kind == b.kind && a.kind != input_kind::merged);
}

/// Calls `report(merged_input, other_input, member)` for each interval that overlaps an earlier one
/// where that is not allowed.
template <class Report>
void find_overlaps(std::vector<member_interval> intervals, const Report& report) {
  std::ranges::stable_sort(intervals, {}, &member_interval::first);
  std::map<input_kind, member_interval> furthest_by_kind;  // The highest `last` so far.
  for (const member_interval& interval : intervals) {
    const merge_input& input = *interval.input;
    for (const auto& [kind, earlier] : furthest_by_kind) {
      if (earlier.last < interval.first || is_overlap_allowed(*earlier.input, input)) continue;
      if (kind != input_kind::process) report(*earlier.input, input, interval.first);
      if (input.kind != input_kind::process) report(input, *earlier.input, interval.first);
    }
    member_interval& furthest = furthest_by_kind.try_emplace(input.kind, interval).first->second;
    if (interval.last > furthest.last) furthest = interval;
  }
}

/// @return The number of ranks of the job that no input lists; empty if its size is unknown.
std::optional<std::uint64_t> count_unlisted_ranks(const std::vector<merge_input>& inputs) {
  merged_ranks members;
  for (const merge_input& input : inputs) {
    if (input.kind == input_kind::unlisted_merged) continue;
    members.job_size = std::max(members.job_size, input.members.job_size);
    members.included.insert(members.included.end(), input.members.included.begin(),
                            input.members.included.end());
  }
  if (!members.job_size) return std::nullopt;
  members.included = coalesce_ranges(std::move(members.included));
  return count_ranks(find_missing_ranks(members));
}

void check_disjoint_members(const std::vector<merge_input>& inputs) {
  std::vector<member_interval> ranks;
  std::vector<member_interval> digests;
  for (const merge_input& input : inputs) {
    for (const auto& [first, last] : input.members.included) {
      // Jobs of one process are all rank 0, and only their digests distinguish them.
      const bool is_identified_by_digest =
          last == 0 && input.kind != input_kind::unlisted_merged && !input.members.digests.empty();
      if (!is_identified_by_digest) ranks.push_back({first, last, &input});
    }
    for (const std::uint64_t digest : input.members.digests) {
      const auto value = static_cast<std::int64_t>(digest);
      digests.push_back({value, value, &input});
    }
  }

  std::map<const merge_input*, std::string> causes;  // The first for each merged input.
  find_overlaps(std::move(ranks), [&](const merge_input& merged, const merge_input& other,
                                      std::int64_t rank) {
    causes.try_emplace(&merged, fmt::format("includes rank {}, as does {}", rank, other.name));
  });
  find_overlaps(std::move(digests),
                [&](const merge_input& merged, const merge_input& other, std::int64_t /*digest*/) {
                  causes.try_emplace(&merged, "includes calls that are also in " + other.name);
                });
  const std::optional<std::uint64_t> unlisted_count = count_unlisted_ranks(inputs);
  for (const merge_input& input : inputs) {
    if (input.kind != input_kind::unlisted_merged || !unlisted_count ||
        input.members.count <= *unlisted_count)
      continue;
    causes.try_emplace(&input, fmt::format("has {} ranks, but the other inputs lack only {}",
                                           input.members.count, *unlisted_count));
  }
  if (causes.empty()) return;

  std::vector<std::string> lines;
  lines.reserve(causes.size());
  for (const auto& [input, cause] : causes)
    lines.push_back(fmt::format("{} is a merged profile that {}", input->name, cause));
  throw error{"gputime: cannot merge, because ranks would be counted twice:\n  " +
              join_first_items(lines, "\n  ")};
}

std::optional<std::string> describe_duplicate_rank(const std::vector<merge_input>& inputs) {
  std::map<int, const merge_input*> inputs_by_rank;
  for (const merge_input& input : inputs) {
    if (input.kind != input_kind::process || input.members.included.empty()) continue;
    const int rank = input.members.included.front().first;
    if (const auto [entry, is_new] = inputs_by_rank.try_emplace(rank, &input); !is_new) {
      return fmt::format("{} and {} are both rank {}; each counts as a rank.", entry->second->name,
                         input.name, rank);
    }
  }
  return std::nullopt;
}

/// A digest identifies a profile but not its run, so it cannot reveal a merge of an earlier run.
std::optional<std::string> describe_unverified_inputs(const std::vector<merge_input>& inputs) {
  std::vector<std::string> names;
  for (const merge_input& input : inputs) {
    if (input.kind != input_kind::process && !input.members.digests.empty())
      names.push_back(input.name);
  }
  if (names.empty() || inputs.size() == 1) return std::nullopt;
  return "these merged profiles do not list all their ranks; check that they are not from an "
         "earlier run: " +
         join_first_items(names, ", ");
}

}  // namespace

std::string join_first_items(std::vector<std::string> items, std::string_view separator) {
  constexpr std::size_t max_item_count = 8;
  if (const std::size_t item_count = items.size(); item_count > max_item_count) {
    items.resize(max_item_count);
    items.push_back(fmt::format("and {} more", support::format_count(item_count - max_item_count)));
  }
  return fmt::to_string(fmt::join(items, separator));
}

merge_input summarize_merge_input(const profile& data, std::string name) {
  merge_input input{.name = std::move(name), .members = get_membership(data)};
  if (has_unlisted_members(data)) {
    input.kind = input_kind::unlisted_merged;
    input.members.included = list_mentioned_ranks(data);
  } else if (data.ranks) {
    input.kind = input_kind::merged;
  } else {
    input.ran_without_launcher = !data.environment.rank && !data.environment.host.empty();
  }
  return input;
}

std::vector<std::string> check_merge_inputs(const std::vector<merge_input>& inputs) {
  check_single_run(inputs);
  check_disjoint_members(inputs);
  std::vector<std::string> warnings;
  for (const auto& warning :
       {describe_duplicate_rank(inputs), describe_unverified_inputs(inputs)}) {
    if (warning) warnings.push_back(*warning);
  }
  return warnings;
}

}  // namespace gputime::analysis
