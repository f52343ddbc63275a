#include "analysis/merge/merge.hpp"

#include "output/json/json.hpp"
#include "profile_builders.hpp"
#include "profile_members.hpp"
#include "random_profiles.hpp"
#include "timed_regions.hpp"

#include <gputime/error.hpp>
#include <gputime/merge.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>

using namespace gputime;
using namespace unit_test;

namespace {

profile make_rank_profile(int rank, std::vector<region> regions, int device_count = 1) {
  profile data = make_profile(std::move(regions), device_count);
  data.environment.rank = rank;
  data.environment.host = fmt::format("node{}", rank / 2);
  return data;
}

/// Merges four ranks. "solve" has 100 calls of `call_times_ms[rank]`, 90% of it in "step".
profile make_merged_job(std::array<double, 4> call_times_ms) {
  std::vector<profile> ranks;
  ranks.reserve(call_times_ms.size());
  for (const double time_ms : call_times_ms) {
    ranks.push_back(
        make_rank_profile(static_cast<int>(ranks.size()),
                          {make_timed_region({"solve"}, std::vector(100, time_ms * 1e6)),
                           make_timed_region({"solve", "step"}, std::vector(100, time_ms * 9e5))}));
  }
  return merge(ranks);
}

std::string format_paths(const profile& data) {
  std::string text;
  for (const region& region : data.regions) {
    for (const std::string& name : region.path) text += name;
    text += ' ';
  }
  return text;
}

}  // namespace

TEST_CASE("merged statistics are those of all the ranks' calls together") {
  std::mt19937_64 engine{7};
  for (int round = 0; round < 30; ++round) {
    std::vector<profile> ranks(1 + engine() % 9);
    std::vector<double> non_first_times;  // Includes a first call only if it is the only one.
    std::vector<double> totals;
    double max_first_time = 0;
    for (profile& rank : ranks) {
      std::lognormal_distribution<double> distribution{8 + static_cast<double>(engine() % 5), 1};
      std::vector<double> times(engine() % 4 == 0 ? 1 : 2 + engine() % 200);
      for (double& time_ns : times) time_ns = distribution(engine);
      non_first_times.insert(non_first_times.end(), times.begin() + (times.size() > 1 ? 1 : 0),
                             times.end());
      totals.push_back(std::accumulate(times.begin(), times.end(), 0.0));
      max_first_time = std::max(max_first_time, times.front());
      rank = make_profile({make_timed_region({"step"}, times)});
    }
    const region merged = merge(ranks).regions.at(0);

    std::sort(non_first_times.begin(), non_first_times.end());
    const auto is_near_quantile = [&](duration value, double fraction) {
      const double position = fraction * static_cast<double>(non_first_times.size() - 1);
      const double lower = non_first_times[static_cast<std::size_t>(position)];
      const double expected =
          lower + (non_first_times[static_cast<std::size_t>(std::ceil(position))] - lower) *
                      (position - std::floor(position));
      return std::abs(value.count() - expected) <= std::max(0.005 * expected, 16.0);
    };
    const auto is_nearly_equal = [](duration value, double expected) {
      return std::abs(value.count() / expected - 1) < 1e-12;
    };
    const statistics& stats = merged.gpu.value();
    const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
    CHECK(is_near_quantile(stats.median, 0.5));
    CHECK(is_near_quantile(stats.p95, 0.95));
    CHECK(is_nearly_equal(stats.mean,
                          std::accumulate(non_first_times.begin(), non_first_times.end(), 0.0) /
                              static_cast<double>(non_first_times.size())));
    CHECK(is_nearly_equal(stats.min, non_first_times.front()));
    CHECK(is_nearly_equal(stats.max, non_first_times.back()));
    CHECK(is_nearly_equal(stats.first.value(), max_first_time));
    CHECK(is_nearly_equal(stats.total, total));
    const rank_spread spread = merged.ranks.value().gpu.value();
    CHECK(is_nearly_equal(spread.mean, total / static_cast<double>(ranks.size())));
    CHECK(spread.max.rank == std::max_element(totals.begin(), totals.end()) - totals.begin());
    CHECK(spread.min.rank == std::min_element(totals.begin(), totals.end()) - totals.begin());
  }
}

TEST_CASE("a merge can be saved and read, keeps every call, and is equal for any thread count") {
  random_profile_generator generator{5};
  for (int round = 0; round < 10; ++round) {
    std::vector<profile> ranks{generator.next(), generator.next(), generator.next()};
    ranks.insert(ranks.end(), {ranks[0], ranks[2]});
    const auto add_call_counts = [](std::uint64_t sum, const profile& data) {
      for (const region& region : data.regions) sum += region.calls;
      return sum;
    };
    const profile merged = merge(ranks);
    const profile reloaded =
        output::read_json(write_to_string(output::write_json, merged), "all.json");
    CHECK(add_call_counts(0, reloaded) ==
          std::accumulate(ranks.begin(), ranks.end(), std::uint64_t{0}, add_call_counts));
    const profile threaded =
        analysis::load_and_merge(5, 3, [&](std::size_t i) { return ranks[i]; });
    CHECK(profile_members::dump_members(threaded) == profile_members::dump_members(merged));
  }
}

TEST_CASE("ranks may have different regions, and different devices") {
  const profile merged = merge(
      {make_rank_profile(
           5, {make_region({"a"}, 1, 1, 0), make_region({"a"}, 2, 1, 1), make_region({"b"}, 1)}, 2),
       make_rank_profile(
           2, {make_region({"c"}, 1), make_region({"a"}, 7, 1), make_region({"a", "x"}, 1)})});
  CHECK(format_paths(merged) == "a ax b c ");
  CHECK(merged.devices.size() == 1);
  const region_ranks ranks_of_a = merged.regions[0].ranks.value();
  CHECK(ranks_of_a.count == 2);
  CHECK(ranks_of_a.gpu.value().min.total == duration{3});
  CHECK(ranks_of_a.gpu->min.rank == 5);
  CHECK(ranks_of_a.gpu->max.host == "node1");
  CHECK(merged.regions[1].ranks.value().count == 1);

  profile other = make_rank_profile(3, {make_region({"a"}, 1), make_region({"d"}, 1)});
  other.devices[0].name = "A100";
  other.clock = "cupti";
  const profile mixed = merge({merged, other});
  CHECK(mixed.ranks.value().count == 3);
  CHECK(mixed.clock == "mixed");
  CHECK_FALSE(mixed.regions.front().device);
  CHECK(mixed.regions.back().device == 1);
}

TEST_CASE("a merged region is an upper bound or an estimate if any of its parts is") {
  region exact = make_region({"step"}, 1000);
  region sampled = make_region({"step"}, 3000);
  exact.busy = duration{5};
  exact.backend = backend_kind::cupti_activity;
  exact.operations = {make_kernel("relax", 10), make_kernel("norm", 15)};
  sampled.operations = {make_kernel("relax", 20)};
  sampled.gpu->upper_bound.total = true;
  sampled.estimated_gpu = {duration{90'000}, duration{40}};
  const region merged =
      merge({make_rank_profile(0, {exact}), make_rank_profile(1, {sampled})}).regions.at(0);
  CHECK(merged.gpu.value().median == duration{3000});  // Neither has a distribution.
  CHECK(merged.gpu->upper_bound.median);
  CHECK(merged.gpu->upper_bound.total);
  CHECK(merged.estimated_gpu.value().total == duration{100'000});
  CHECK(merged.ranks.value().gpu.value().max.total == duration{90'000});
  CHECK_FALSE(merged.busy);
  CHECK(merged.backend == backend_kind::mixed);
  REQUIRE(merged.operations.size() == 2);
  CHECK(merged.operations[0].total == duration{300});

  exact.calls = ~std::uint64_t{0};
  CHECK_THROWS_AS(merge({make_rank_profile(0, {exact}), make_rank_profile(1, {exact})}), error);
}

TEST_CASE("a merged region's kind does not depend on the order of the ranks") {
  const region eager = make_region({"step"}, 1000);
  region captured = eager;
  captured.kind = region_kind::graph;
  CHECK(
      merge({make_rank_profile(0, {eager}), make_rank_profile(1, {captured})}).regions.at(0).kind ==
      region_kind::graph);
  CHECK(
      merge({make_rank_profile(0, {captured}), make_rank_profile(1, {eager})}).regions.at(0).kind ==
      region_kind::graph);
}

TEST_CASE("imbalance reports the innermost imbalanced region and its slowest rank") {
  const profile imbalanced = make_merged_job({1, 1, 1, 2});
  REQUIRE(imbalanced.findings.size() == 1);
  CHECK(imbalanced.findings[0].kind == "imbalance");
  CHECK(imbalanced.findings[0].path.back() == "step");
  CHECK(contains(imbalanced.findings[0].message,
                 "Rank 3 on node1 took 180 ms, 60.0% above the mean of 112 ms"));
  CHECK(make_merged_job({1, 1.05, 1, 1.1}).findings.empty());
  CHECK(make_merged_job({0.01, 0.01, 0.01, 0.02}).findings.empty());

  const profile cold =
      merge({make_rank_profile(0, {make_timed_region({"step"}, {9e8, 1e6, 1e6})}),
             make_rank_profile(1, {make_timed_region({"step"}, {1e6, 1e6, 1e6})})});
  CHECK(cold.findings.empty());
}

TEST_CASE("each finding of the ranks is reported once, with the number of ranks that have it") {
  std::vector<profile> ranks;
  for (const int rank : {3, 2, 1, 0}) {
    profile& rank_profile = ranks.emplace_back(make_rank_profile(rank, {make_region({"step"}, 1)}));
    if (rank > 0) rank_profile.findings = {{"stall", {"step"}, fmt::format("Call {}.", rank)}};
  }
  ranks[0].findings.push_back({"gpu-fault", {}, "A kernel faulted."});
  const profile merged = merge({merge({ranks[0], ranks[1]}), merge({ranks[2], ranks[3]})});
  REQUIRE(merged.findings.size() == 2);
  CHECK(merged.findings[0].message == "Rank 3 on node1: A kernel faulted.");
  CHECK(merged.findings[1].message == "Rank 1 on node0, and 2 more: Call 1.");
  CHECK(merged.findings[1].path.back() == "step");
}
