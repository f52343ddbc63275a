// Slowdowns that the median does not show, failures, and runs that cannot be compared.
#include "analysis/compare/comparability.hpp"
#include "analysis/compare/compare.hpp"
#include "timed_regions.hpp"

#include <gputime/merge.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>
#include <random>
#include <utility>

namespace compare_checks_test {
namespace {

using namespace gputime;
using namespace unit_test;
using analysis::comparison_metric;
using analysis::comparison_outcome;
using analysis::comparison_result;
using call_times = std::vector<double>;

constexpr double default_threshold = 0.05;

/// @return `call_count` times of `time_ns`, of which the last `slow_count` are `slow_time_ns`.
call_times make_times(std::size_t call_count, double time_ns, std::size_t slow_count = 0,
                      double slow_time_ns = 0) {
  call_times times(call_count - slow_count, time_ns);
  times.resize(call_count, slow_time_ns);
  return times;
}

region make_step(const call_times& times, double confirmed_fraction = 1) {
  return make_timed_region({"step"}, times, confirmed_fraction);
}

region make_step_with_host_times(const call_times& gpu_times, const call_times& host_times,
                                 double confirmed_fraction = 1) {
  region result = make_step(gpu_times, confirmed_fraction);
  result.host = make_step(host_times).gpu;
  return result;
}

/// @return A region that ends with a synchronization, so that no GPU work is confirmed.
region make_synchronized_step(const call_times& times) {
  return make_step_with_host_times(times, times, 0);
}

region make_host_step(const call_times& times) {
  region result = make_step(times);
  result.kind = region_kind::host;
  result.host = std::exchange(result.gpu, std::nullopt);
  return result;
}

/// @return A region timed by CUPTI, each of whose calls is one operation.
region make_traced_step(std::string name, operation_kind kind, double time_ns,
                        std::size_t call_count) {
  region result = make_step(make_times(call_count, time_ns));
  result.backend = backend_kind::cupti_activity;
  result.busy = result.gpu->total;
  operation& traced =
      result.operations.emplace_back(make_kernel(std::move(name), time_ns, call_count));
  traced.kind = kind;
  traced.min = traced.max = duration{time_ns};
  return result;
}

analysis::comparison compare_steps(const region& before, const region& after) {
  return analysis::compare_profiles(make_profile({before}), make_profile({after}),
                                    default_threshold)
      .at(0);
}

std::optional<comparison_metric> find_slower_metric(const region& before, const region& after) {
  const analysis::comparison entry = compare_steps(before, after);
  if (entry.result != comparison_result::slower) return std::nullopt;
  return entry.metric;
}

comparison_outcome get_outcome(const profile& before, const profile& after,
                               bool allow_missing = false) {
  return analysis::decide_outcome(analysis::compare_profiles(before, after, default_threshold),
                                  analysis::find_comparison_errors(before, after, allow_missing));
}

/// @return A profile of `step`, and of a region of 100 µs that every comparison has in common.
profile make_run(const region& step) {
  return make_profile({make_timed_region({"init"}, make_times(10, 1e4)), step});
}

std::string get_only_error(const profile& before, const profile& after) {
  const std::vector<std::string> errors = analysis::find_comparison_errors(before, after, false);
  REQUIRE(errors.size() == 1);
  return errors.front();
}

}  // namespace

TEST_CASE("a few very slow calls do not count as their own noise") {
  const region baseline = make_step(make_times(1'000, 1e5));
  for (const std::size_t slow_count : {1U, 8U, 40U}) {
    CHECK(find_slower_metric(baseline, make_step(make_times(1'000, 1e5, slow_count, 1e8))) ==
          comparison_metric::gpu_mean);
  }
  CHECK(find_slower_metric(make_step(make_times(1'000, 1e5, 4, 1e8)),
                           make_step(make_times(1'000, 1e5, 8, 1e8))));
  CHECK(find_slower_metric(make_step(make_times(8, 1e5)), make_step(make_times(8, 1e5, 3, 1e8))));
  CHECK(find_slower_metric(make_host_step(make_times(200, 1e6)),
                           make_host_step(make_times(200, 1e6, 10, 1e8))) ==
        comparison_metric::host_mean);
  CHECK_FALSE(find_slower_metric(baseline, make_step(make_times(1'000, 1e5, 1, 1e7))));
}

TEST_CASE("variance that the old run lacks is noise only in up to four calls") {
  const region baseline = make_step(make_times(200, 1e5));
  for (std::size_t slow_count = 1; slow_count <= 12; ++slow_count) {
    for (const double slow_time_ns : {1e6, 5e6}) {
      if (slow_count == 5) continue;  // Exactly at the margin.
      CAPTURE(slow_count, slow_time_ns);
      const region slower = make_step(make_times(200, 1e5, slow_count, slow_time_ns));
      CHECK(find_slower_metric(baseline, slower).has_value() == (slow_count > 5));
    }
  }
  // A run that has slow calls of its own may have more of them in a rerun.
  CHECK_FALSE(find_slower_metric(make_step(make_times(200, 1e5, 3, 5e6)),
                                 make_step(make_times(200, 1e5, 8, 5e6))));

  region kernel_before = make_traced_step("fill", operation_kind::kernel, 1e5, 200);
  kernel_before.kind = region_kind::loose;
  region kernel_after = kernel_before;
  kernel_after.operations[0].max = duration{5e6};
  kernel_after.operations[0].total += 4 * duration{4.9e6};
  CHECK_FALSE(find_slower_metric(kernel_before, kernel_after));
  kernel_after.operations[0].total += 4 * duration{4.9e6};
  CHECK(find_slower_metric(kernel_before, kernel_after) == comparison_metric::kernel_mean);
}

TEST_CASE("a first call cannot have stalled on the host for longer than its host time") {
  const auto make_cold_step = [](double gpu_first_ns, double host_first_ns,
                                 double confirmed_fraction = 1) {
    call_times gpu_times = make_times(200, 1e5);
    call_times host_times = make_times(200, 5e3);
    gpu_times.front() = gpu_first_ns;
    host_times.front() = host_first_ns;
    return make_step_with_host_times(gpu_times, host_times, confirmed_fraction);
  };
  const region baseline = make_cold_step(1e5, 5e3);
  CHECK(find_slower_metric(baseline, make_cold_step(2e7, 5e3)) ==
        comparison_metric::gpu_first_call);
  CHECK_FALSE(find_slower_metric(baseline, make_cold_step(2e7, 2e7)));
  CHECK_FALSE(find_slower_metric(make_cold_step(1e5, 5e3, 0.9), make_cold_step(2e7, 5e3, 0.9)));
}

TEST_CASE("a steady rise of a GPU region's host time is a regression if it delays the calls") {
  const auto make_loop = [](const call_times& host_times, double period_ns) {
    region step = make_step_with_host_times(make_times(host_times.size(), 1e6), host_times);
    step.ended = static_cast<double>(host_times.size()) * duration{period_ns};
    return step;
  };
  const region baseline = make_loop(make_times(2'000, 1.01e6), 1.02e6);
  CHECK(find_slower_metric(baseline, make_loop(make_times(2'000, 1.51e6), 1.52e6)) ==
        comparison_metric::host_median);
  CHECK(find_slower_metric(make_loop(make_times(2'000, 1e6, 800, 4e6), 2.2e6),
                           make_loop(make_times(2'000, 1e6, 800, 6e6), 3e6)) ==
        comparison_metric::host_p75);
  // A wait that moved into the region from elsewhere leaves the period unchanged.
  CHECK_FALSE(find_slower_metric(make_loop(make_times(2'000, 1.01e6), 2e6),
                                 make_loop(make_times(2'000, 1.51e6), 2e6)));
  // The host may be slow throughout a short run.
  CHECK_FALSE(find_slower_metric(make_loop(make_times(20, 1.01e6), 1.02e6),
                                 make_loop(make_times(20, 1.51e6), 1.52e6)));
}

TEST_CASE("a slowdown of one size among calls of mixed sizes is detected") {
  const region mixed = make_synchronized_step(make_times(400, 1e5, 180, 2e6));
  CHECK(find_slower_metric(mixed, make_synchronized_step(make_times(400, 1e5, 180, 2.4e6))) ==
        comparison_metric::gpu_p75);
  CHECK(find_slower_metric(make_synchronized_step(make_times(400, 1e6, 240, 2e6)),
                           make_synchronized_step(make_times(400, 1.4e6, 240, 2e6))) ==
        comparison_metric::gpu_p25);
  CHECK(find_slower_metric(make_step(make_times(1'000, 1e4, 30, 3e6)),
                           make_step(make_times(1'000, 1e4, 30, 3.6e6))) ==
        comparison_metric::gpu_p99);
  // The small calls double, which is under the threshold for the region as a whole.
  CHECK_FALSE(find_slower_metric(make_step(make_times(400, 1e4, 240, 2e6)),
                                 make_step(make_times(400, 2e4, 240, 2e6))));
}

TEST_CASE("a slower first call is a regression unless it is within CUDA's start-up noise") {
  const auto make_cold_times = [](double first_ns) {
    call_times times = make_times(100, 1e5);
    times.front() = first_ns;
    return times;
  };
  CHECK(find_slower_metric(make_step(make_cold_times(1e5)), make_step(make_cold_times(2e8))) ==
        comparison_metric::gpu_first_call);
  CHECK_FALSE(find_slower_metric(make_step(make_cold_times(1e5)), make_step(make_cold_times(1e7))));

  region before = make_host_step(make_cold_times(1.5e8));
  region after = make_host_step(make_cold_times(5e8));
  CHECK(find_slower_metric(before, after) == comparison_metric::host_first_call);
  before.cuda_started = after.cuda_started = cuda_startup::driver;
  CHECK_FALSE(find_slower_metric(before, after));
}

TEST_CASE("host time in a GPU region is a regression once it exceeds the old GPU time") {
  const call_times gpu_times = make_times(500, 1e6);
  const region baseline = make_step_with_host_times(gpu_times, make_times(500, 4e3));
  CHECK(find_slower_metric(baseline, make_step_with_host_times(gpu_times, make_times(500, 4e6))) ==
        comparison_metric::host_mean);
  // An added synchronization alone costs nothing, but it does not hide a slower kernel.
  CHECK_FALSE(find_slower_metric(baseline, make_synchronized_step(make_times(500, 1.01e6))));
  CHECK(find_slower_metric(baseline, make_synchronized_step(make_times(500, 4e6))));
}

TEST_CASE("confirmed GPU work that exceeds the old upper bound is a regression") {
  const region before = make_step(make_times(1, 2e6), 0);
  CHECK(find_slower_metric(before, make_step(make_times(1, 3.6e6), 0.8)) ==
        comparison_metric::gpu_lower_bound);
  CHECK_FALSE(find_slower_metric(before, make_step(make_times(1, 3.6e6), 0.5)));
}

TEST_CASE("a few slow ranks are a regression in a merged profile") {
  const auto merge_ranks = [](double slow_rank_time_ns) {
    std::vector<profile> ranks(64, make_profile({make_step(make_times(50, 1e6))}));
    ranks[17] = make_profile({make_step(make_times(50, slow_rank_time_ns))});
    return merge(std::move(ranks));
  };
  const profile baseline = merge_ranks(1e6);
  const analysis::comparison entry =
      analysis::compare_profiles(baseline, merge_ranks(1.3e6), default_threshold).at(0);
  CHECK(entry.result == comparison_result::slower);
  CHECK(entry.metric == comparison_metric::gpu_slowest_rank);
  CHECK(get_outcome(baseline, merge_ranks(1.04e6)) == comparison_outcome::passed);
}

TEST_CASE("a slow rank's time in its regions is not time between regions") {
  const auto merge_ranks = [](double slow_rank_time_ns, double gap_ns) {
    std::vector<profile> ranks;
    for (int rank = 0; rank < 16; ++rank) {
      const double time_ns = rank == 3 ? slow_rank_time_ns : 1e6;
      region step = make_step_with_host_times(make_times(200, time_ns), make_times(200, time_ns));
      step.ended = 200 * duration{time_ns + (rank == 3 ? gap_ns : 1e3)};
      ranks.push_back(make_profile({step}));
    }
    return merge(std::move(ranks));
  };
  const auto get_last_metric = [&](const profile& after) {
    return analysis::compare_profiles(merge_ranks(1e6, 1e3), after, default_threshold)
        .back()
        .metric;
  };
  CHECK(get_last_metric(merge_ranks(1.3e6, 1e3)) == comparison_metric::gpu_slowest_rank);
  CHECK(get_last_metric(merge_ranks(1e6, 5e5)) == comparison_metric::between_regions);
}

TEST_CASE("long intervals between regions drift less than short ones") {
  const auto compare_gaps = [](double gap_ns, double ratio) {
    const auto make_spaced_run = [](double period_ns) {
      region step = make_step(make_times(100, 1e3));
      step.calls = 1'000'000;
      step.ended = 1e6 * duration{period_ns};
      return make_profile({step});
    };
    return get_outcome(make_spaced_run(gap_ns), make_spaced_run(ratio * gap_ns));
  };
  CHECK(compare_gaps(1e6, 1.7) == comparison_outcome::regressed);
  CHECK(compare_gaps(1e6, 1.5) == comparison_outcome::passed);
  CHECK(compare_gaps(5e3, 1.7) == comparison_outcome::passed);
  CHECK(compare_gaps(5e3, 2) == comparison_outcome::regressed);
}

TEST_CASE("added regions are a regression if they lengthen the run") {
  // The common region takes 200 ms from `start_ns`.
  const auto make_timed_run = [](double start_ns, double length_ns,
                                 std::vector<region> added = {}) {
    profile data = make_profile(std::move(added));
    data.regions.insert(data.regions.begin(), make_step(make_times(200, 1e6)));
    data.regions[0].began = duration{start_ns};
    data.wall = duration{start_ns + length_ns};
    return data;
  };
  const region gpu_work = make_timed_region({"extra"}, make_times(200, 1e6));
  region host_work = make_host_step(make_times(1, 3e9));
  host_work.path = {"load"};
  const profile baseline = make_timed_run(2e8, 2e8);
  const analysis::comparison entry =
      analysis::compare_profiles(baseline, make_timed_run(2e8, 4e8, {gpu_work}), default_threshold)
          .back();
  CHECK(entry.result == comparison_result::slower);
  CHECK(entry.metric == comparison_metric::wall_time);
  CHECK(get_outcome(baseline, make_timed_run(2e8, 3.2e9, {host_work})) ==
        comparison_outcome::regressed);
  CHECK(get_outcome(baseline, make_timed_run(3.2e9, 2e8, {host_work})) ==
        comparison_outcome::regressed);

  // New timers around existing work are no regression, even if CUDA takes longer to initialize.
  CHECK(get_outcome(make_timed_run(2e8, 4e8), make_timed_run(6e8, 4e8, {gpu_work})) ==
        comparison_outcome::passed);
  CHECK(get_outcome(make_timed_run(3.2e9, 2e8), make_timed_run(4e9, 2e8, {host_work})) ==
        comparison_outcome::passed);
  // Nor is a run with more steps.
  profile longer = make_timed_run(2e8, 4e8, {gpu_work});
  longer.regions[0].calls *= 2;
  CHECK(get_outcome(baseline, longer) == comparison_outcome::passed);
}

TEST_CASE("time between regions is a regression at equal call counts") {
  const auto make_spaced_run = [](std::size_t call_count, double host_ns, double gap_ns,
                                  double start_ns = 3e8) {
    region step =
        make_step_with_host_times(make_times(call_count, 1e5), make_times(call_count, host_ns));
    step.began = duration{start_ns};
    step.ended = step.began + static_cast<double>(call_count) * duration{host_ns + gap_ns};
    return make_profile({step});
  };
  const profile baseline = make_spaced_run(200, 2e6, 1e4);
  const analysis::comparison entry =
      analysis::compare_profiles(baseline, make_spaced_run(200, 2e6, 1e6), default_threshold)
          .back();
  CHECK(entry.result == comparison_result::slower);
  CHECK(entry.metric == comparison_metric::between_regions);
  CHECK(get_outcome(baseline, make_spaced_run(400, 2e6, 1e6)) == comparison_outcome::passed);
  // Neither time that moved out of the region nor a later start is a regression.
  CHECK(get_outcome(baseline, make_spaced_run(200, 1e6, 1e6)) == comparison_outcome::passed);
  CHECK(get_outcome(baseline, make_spaced_run(200, 2e6, 1e4, 2e9)) == comparison_outcome::passed);
}

TEST_CASE("an operation that ran once, or a pageable copy, has a wider margin") {
  const auto compare_operations = [](const char* name, operation_kind kind, std::size_t call_count,
                                     double time_ns, double ratio) {
    const auto make_nested_run = [&](double operation_time_ns) {
      region parent = make_traced_step(name, kind, operation_time_ns, call_count);
      region child = parent;
      parent.operations.clear();
      child.path.emplace_back("child");
      return make_profile({parent, child});
    };
    return get_outcome(make_nested_run(time_ns), make_nested_run(ratio * time_ns));
  };
  const char* const copy_name = "copy pageable host to device";
  for (const double time_ns : {1e4, 2e5, 5e7}) {
    CHECK(compare_operations("fill", operation_kind::kernel, 1, time_ns, 1.18) ==
          comparison_outcome::passed);
    CHECK(compare_operations("fill", operation_kind::kernel, 1, time_ns, 1.5) ==
          comparison_outcome::regressed);
    CHECK(compare_operations("fill", operation_kind::kernel, 100, time_ns, 1.1) ==
          comparison_outcome::regressed);
    CHECK(compare_operations(copy_name, operation_kind::copy, 1, time_ns, 1.5) ==
          comparison_outcome::passed);
    CHECK(compare_operations(copy_name, operation_kind::copy, 100, time_ns, 1.18) ==
          comparison_outcome::passed);
    CHECK(compare_operations(copy_name, operation_kind::copy, 100, time_ns, 4) ==
          comparison_outcome::regressed);
  }
}

TEST_CASE("failures and faults are a regression when they appear or grow") {
  const auto make_failing_step = [](std::size_t timed_count, std::uint64_t failed_count) {
    region result = make_step(make_times(timed_count, 1e5));
    result.calls += result.failed = failed_count;
    return result;
  };
  const region baseline = make_failing_step(99, 1);
  CHECK(compare_steps(baseline, make_failing_step(98, 2)).detail == "failed calls 1 → 2");
  CHECK_FALSE(compare_steps(baseline, make_failing_step(198, 2)).is_regression());
  CHECK_FALSE(compare_steps(baseline, make_failing_step(49, 1)).is_regression());

  region pending = baseline;
  pending.calls_under_pending_error = 3;
  CHECK(compare_steps(baseline, pending).result == comparison_result::failing);
  CHECK_FALSE(compare_steps(pending, pending).is_regression());

  // The fault takes precedence over the untimed region that it causes.
  region faulted = baseline;
  faulted.gpu.reset();
  faulted.near_fault = true;
  add_untimed_calls(faulted, untimed_cause::fault, 99);
  CHECK(compare_steps(baseline, faulted).detail == "a kernel faulted");
  CHECK(get_outcome(make_run(baseline), make_run(faulted)) == comparison_outcome::regressed);

  profile unattributed = make_run(baseline);
  unattributed.findings = {{"gpu-fault", {}, ""}};
  CHECK(get_outcome(make_run(baseline), unattributed) == comparison_outcome::regressed);
  CHECK(get_outcome(unattributed, unattributed) == comparison_outcome::passed);
}

TEST_CASE("a new run that is partial or used no GPU cannot be compared") {
  const profile baseline = make_run(make_step(make_times(100, 1e5)));
  profile partial = baseline;
  partial.partial = "interval";
  CHECK(get_only_error(baseline, partial) == "The new run is partial: interval.");
  CHECK(get_outcome(merge({baseline, baseline}), merge({baseline, partial})) ==
        comparison_outcome::incomparable);
  CHECK(get_outcome(partial, baseline) == comparison_outcome::passed);
  CHECK(analysis::find_comparison_caveats(partial, baseline).size() == 1);

  const profile host_only = make_profile({make_host_step(make_times(100, 1e5))}, 0);
  CHECK(get_only_error(baseline, host_only) == "The new run used no GPU.");
  CHECK(get_outcome(host_only, host_only) == comparison_outcome::passed);
  profile idle = baseline;
  idle.findings = {{"no-gpu", {}, ""}};
  CHECK(get_outcome(baseline, idle) == comparison_outcome::incomparable);
}

TEST_CASE("a new run with missing ranks cannot be compared") {
  const auto merge_ranks = [](std::initializer_list<int> ranks, std::optional<int> job_size) {
    std::vector<profile> parts;
    for (const int rank : ranks) {
      profile& part = parts.emplace_back(make_profile({make_step(make_times(50, 1e6))}));
      part.environment.rank = rank;
      part.environment.ranks = job_size;
    }
    return merge(std::move(parts));
  };
  const profile complete = merge_ranks({0, 1, 2, 3}, 4);
  const profile incomplete = merge_ranks({0, 1, 3}, 4);
  CHECK(get_only_error(complete, incomplete) == "The new run lacks rank 2.");
  CHECK(get_only_error(complete, merge_ranks({2}, 4)) == "The new run lacks rank 0 and 2 more.");
  CHECK(get_outcome(complete, incomplete, true) == comparison_outcome::incomparable);
  CHECK(
      contains(get_only_error(complete, merge_ranks({0, 1, 2}, {})), "only 3 of the old run's 4"));
  CHECK(get_outcome(complete, merge_ranks({0, 1, 2}, 3)) == comparison_outcome::passed);
  CHECK(get_outcome(incomplete, complete) == comparison_outcome::passed);
  CHECK(analysis::find_comparison_caveats(incomplete, complete).back() ==
        "The old run lacks rank 2.");
}

TEST_CASE("a region with 5% of the old time must not be gone, untimed or empty") {
  const region step = make_step(make_times(100, 1e5));
  const profile baseline = make_run(step);
  profile without_step = baseline;
  without_step.regions.pop_back();
  CHECK(contains(get_only_error(baseline, without_step), R"("step", which had 99.0%)"));
  CHECK(get_outcome(baseline, without_step, true) == comparison_outcome::passed);
  CHECK(get_outcome(baseline, make_profile({step})) == comparison_outcome::passed);
  CHECK(contains(get_only_error(make_run(make_host_step(make_times(100, 1e5))), without_step),
                 "run's time, is gone"));

  region untimed = make_step(make_times(2, 1e5));
  untimed.calls = 100;
  region sampled = untimed;
  add_untimed_calls(untimed, untimed_cause::captured, 98);
  add_untimed_calls(sampled, untimed_cause::skipped, 98);
  CHECK(contains(get_only_error(baseline, make_run(untimed)), "is untimed"));
  CHECK(get_outcome(baseline, make_run(untimed), true) == comparison_outcome::incomparable);
  CHECK(get_outcome(baseline, make_run(sampled)) == comparison_outcome::passed);

  const profile empty = make_run(make_step(make_times(100, 0)));
  CHECK(contains(get_only_error(baseline, empty), "is empty"));
  CHECK(get_outcome(baseline, empty, true) == comparison_outcome::incomparable);
}

TEST_CASE("a CPU fallback is never faster") {
  const region baseline = make_step(make_times(100, 1e5));
  region traced = make_traced_step("fill", operation_kind::kernel, 0, 100);
  traced.operations.clear();
  CHECK(compare_steps(baseline, traced).result == comparison_result::empty);
  CHECK(compare_steps(baseline, make_synchronized_step(make_times(100, 3e4))).result ==
        comparison_result::inconclusive);
  CHECK(compare_steps(baseline,
                      make_step_with_host_times(make_times(100, 1e4), make_times(100, 1.2e5)))
            .result == comparison_result::inconclusive);
  CHECK(compare_steps(baseline, make_step(make_times(100, 1e4))).result ==
        comparison_result::faster);
}

TEST_CASE("reruns on a noisy host pass, and a much slower run of any shape does not") {
  std::mt19937_64 engine{19};
  const auto draw_uniform = [&](double low, double high) {
    return std::uniform_real_distribution{low, high}(engine);
  };
  for (int round = 0; round < 300; ++round) {
    const std::size_t call_count = std::array{1U, 3U, 12U, 100U, 600U}.at(engine() % 5);
    const double time_ns = std::array{2e4, 3e5, 5e6}.at(engine() % 3);
    const double size_ratio = engine() % 2 == 0 ? 1 : 8;
    const bool is_synchronized = engine() % 2 == 0;
    CAPTURE(round, call_count, time_ns, size_ratio, is_synchronized);

    // The host's speed varies by two thirds between runs, and one call stalls for up to 5 ms.
    const auto simulate_run = [&](double added_total_ns) {
      const double gpu_drift = draw_uniform(0.992, 1.008);
      const double launch_ns = 6e3 * draw_uniform(1, 1.67);
      call_times gpu_times(call_count);
      call_times host_times(call_count);
      for (std::size_t i = 0; i < call_count; ++i) {
        gpu_times[i] =
            time_ns * (i % 2 == 0 ? 1 : size_ratio) * gpu_drift * draw_uniform(0.99, 1.01);
        host_times[i] = launch_ns * draw_uniform(0.8, 1.2);
      }
      host_times[engine() % call_count] += draw_uniform(0, 5e6);
      // The added time is on the GPU or the host, in a random number of consecutive calls.
      call_times& slowed_times = engine() % 2 == 0 ? gpu_times : host_times;
      const std::size_t slow_count = 1 + engine() % call_count;
      const std::size_t first_index = engine() % (call_count - slow_count + 1);
      for (std::size_t i = first_index; i < first_index + slow_count; ++i) {
        slowed_times[i] += added_total_ns / static_cast<double>(slow_count);
      }
      if (!is_synchronized) return make_profile({make_step_with_host_times(gpu_times, host_times)});
      for (std::size_t i = 0; i < call_count; ++i) host_times[i] += gpu_times[i];
      return make_profile({make_synchronized_step(host_times)});
    };
    const profile baseline = simulate_run(0);
    CHECK(get_outcome(baseline, simulate_run(0)) == comparison_outcome::passed);
    const double added_total_ns = 4 * baseline.regions[0].gpu->total.count() + 2e8;
    CHECK(get_outcome(baseline, simulate_run(added_total_ns)) == comparison_outcome::regressed);
  }
}

}  // namespace compare_checks_test
