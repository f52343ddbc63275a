#include "analysis/merge/input_checks.hpp"

#include "output/json/json.hpp"
#include "output/table/table.hpp"
#include "profile_builders.hpp"

#include <gputime/error.hpp>
#include <gputime/merge.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <limits>
#include <random>
#include <set>

namespace merge_inputs_test {
namespace {

using namespace gputime;
using namespace unit_test;

profile make_process(std::optional<int> rank, std::optional<int> job_size, std::string job = "",
                     double call_time_ns = 1000) {
  profile data = make_profile({make_region({"step"}, call_time_ns)});
  data.environment = {
      .local_ranks = {}, .rank = rank, .ranks = job_size, .host = "node0", .job = std::move(job)};
  return data;
}

profile make_unranked_process(double call_time_ns) {
  return make_process({}, {}, "", call_time_ns);
}

profile merge_and_reload(std::vector<profile> parts) {
  return output::read_json(write_to_string(output::write_json, merge(std::move(parts))),
                           "all.json");
}

/// @return The merged profile as version 0.1.0 saved it.
profile remove_members(profile merged) {
  merged.ranks = {merged.ranks->count, merged.ranks->findings};
  return merged;
}

/// @return The error message of merging `parts`; empty if they can be merged.
std::string get_merge_error(std::vector<profile> parts) try {
  merge(std::move(parts));
  return "";
} catch (const error& failure) {
  return failure.what();
}

std::vector<std::string> get_warnings(const profile& a, const profile& b) {
  return analysis::check_merge_inputs(
      {analysis::summarize_merge_input(a, "a"), analysis::summarize_merge_input(b, "b")});
}

std::set<int> expand_ranges(const std::vector<rank_range>& ranges) {
  std::set<int> ranks;
  for (const auto& [first, last] : ranges) {
    for (int rank = first; rank <= last; ++rank) ranks.insert(rank);
  }
  return ranks;
}

}  // namespace

TEST_CASE("a merge of one-process jobs can be merged with another such job, but not with its own") {
  for (const std::optional<int> job_size : {std::optional{1}, std::optional<int>{}}) {
    const auto make_job = [&](double call_time_ns) {
      return make_process(0, job_size, "", call_time_ns);
    };
    const profile merged = merge_and_reload({make_job(1000), make_job(2000)});
    CHECK(get_merge_error({merged, make_job(3000)}).empty());
    CHECK_FALSE(get_merge_error({merged, make_job(2000)}).empty());
  }
}

TEST_CASE("profiles of different runs are not merged, and the error names each") {
  CHECK(get_merge_error(
            {make_process(0, 2), make_process(1, 2), make_process(2, 4), make_process(3, 4)}) ==
        "gputime: cannot merge profiles of different runs; omit the stale ones:\n"
        "  a job with 2 ranks: parts[0], parts[1]\n"
        "  a job with 4 ranks: parts[2], parts[3]");
  CHECK(contains(get_merge_error({make_process(0, 2, "7.1"), make_process(1, 2, "7.0")}),
                 "job 7.0 with 2 ranks: parts[1]"));
  CHECK(contains(get_merge_error({make_process(0, {}, "new"), make_process(1, {}, "old")}),
                 "job old: parts[1]"));
  CHECK(contains(get_merge_error({make_unranked_process(1), make_process(1, 2)}),
                 "no launcher: parts[0]"));
  CHECK(contains(get_merge_error({make_unranked_process(1), make_process(1, {}, "old")}),
                 "no launcher: parts[0]"));
  CHECK(contains(
      get_merge_error({merge_and_reload({make_process(0, 2, "old")}), make_process(1, 2, "new")}),
      "job old with 2 ranks: parts[0]"));

  std::vector<profile> large_job(100, make_process(2, 128));
  large_job.push_back(make_process(0, 2));
  CHECK(contains(get_merge_error(large_job), "parts[7], and 92 more"));
}

TEST_CASE("independent processes are merged, and so are processes that share a rank") {
  CHECK(get_warnings(make_unranked_process(1), make_unranked_process(2)).empty());
  CHECK(get_warnings(make_process(0, 2, "7.0"), make_process(1, {})).empty());
  const std::vector<std::string> expected{"a and b are both rank 0; each counts as a rank."};
  CHECK(get_warnings(make_process(0, 2, "7.0"), make_process(0, 2, "7.0")) == expected);
  CHECK(get_warnings(make_process(0, 1, "7.0"), make_process(0, 1, "7.1")) == expected);
}

TEST_CASE("a merged profile is not merged with its own members") {
  const profile first = make_process(0, 2);
  const profile second = make_process(1, 2);
  const profile all = merge_and_reload({first, second});
  CHECK(get_merge_error({first, second, all}) ==
        "gputime: cannot merge, because ranks would be counted twice:\n"
        "  parts[2] is a merged profile that includes rank 0, as does parts[0]");
  CHECK(contains(get_merge_error({all, all}), "counted twice"));

  const profile unranked = merge_and_reload({make_unranked_process(1), make_unranked_process(2)});
  CHECK(contains(get_merge_error({make_unranked_process(2), unranked}),
                 "parts[1] is a merged profile that includes calls that are also in parts[0]"));
  const profile other = merge_and_reload({make_unranked_process(3), make_unranked_process(4)});
  CHECK(merge({unranked, other}).ranks.value().count == 4);
  CHECK(contains(get_warnings(unranked, make_unranked_process(5)).at(0), "earlier run: a"));
}

TEST_CASE("a merged profile of version 0.1.0 is checked by the ranks that it mentions and counts") {
  const profile lower =
      remove_members(merge({make_process(0, 4, "", 1), make_process(1, 4, "", 2)}));
  const profile upper =
      remove_members(merge({make_process(2, 4, "", 3), make_process(3, 4, "", 4)}));
  CHECK(merge({lower, upper}).ranks.value().count == 4);
  CHECK(merge({lower, make_process(2, 4), make_process(3, 4)}).ranks.value().missing.empty());
  CHECK(contains(get_merge_error({lower, make_process(1, 4)}), "includes rank 1"));
  CHECK(contains(get_merge_error({upper, make_process(0, 2), make_process(1, 2)}),
                 "has 2 ranks, but the other inputs lack only 0"));
}

TEST_CASE("a merged profile reports its missing ranks") {
  const auto format_merged = [](std::vector<profile> parts) {
    return output::format_table(merge_and_reload(std::move(parts)), false);
  };
  CHECK(contains(format_merged({make_process(0, 8), make_process(2, 8), make_process(3, 8)}),
                 "! Missing ranks 1, 4-7 (5 of 8)."));
  CHECK(
      contains(format_merged({make_process(1, {})}), "! Missing rank 0 (1 of an unknown number)."));
  CHECK_FALSE(contains(format_merged({make_process(0, 2), make_process(1, 2)}), "Missing"));
  constexpr int max_int = std::numeric_limits<int>::max();
  CHECK(contains(format_merged({make_process(max_int, max_int)}), "ranks 0-2147483646 "));
}

TEST_CASE("any grouping of ranks is merged if and only if no merged profile repeats a rank") {
  std::mt19937 engine{11};
  for (int round = 0; round < 200; ++round) {
    CAPTURE(round);
    const int job_size = 1 + static_cast<int>(engine() % 24);
    std::vector<std::vector<profile>> groups(1 + engine() % 4);
    std::vector<profile> parts;
    std::set<int> missing_ranks;
    bool has_repeated_rank = false;
    std::uint64_t rank_count = 0;
    for (int rank = 0; rank < job_size; ++rank) {
      const profile process = make_process(rank, job_size, "7.0");
      // Each rank is in a group, is an input by itself, or is missing. Few are also in group 0.
      const std::size_t group_index = engine() % (groups.size() + 2);
      if (group_index > groups.size()) {
        missing_ranks.insert(rank);
        continue;
      }
      ++rank_count;
      (group_index < groups.size() ? groups[group_index] : parts).push_back(process);
      if (group_index > 0 && engine() % 16 == 0) {
        groups[0].push_back(process);
        has_repeated_rank = true;
      }
    }
    for (const std::vector<profile>& group : groups) {
      if (!group.empty()) parts.push_back(merge_and_reload(group));
    }
    if (parts.empty()) continue;
    std::ranges::shuffle(parts, engine);
    if (has_repeated_rank) {
      CHECK(contains(get_merge_error(parts), "counted twice"));
      continue;
    }
    const merged_ranks ranks = merge_and_reload(parts).ranks.value();
    CHECK(ranks.count == rank_count);
    CHECK(expand_ranges(ranks.included).size() == rank_count);
    CHECK(expand_ranges(ranks.missing) == missing_ranks);
  }
}

}  // namespace merge_inputs_test
