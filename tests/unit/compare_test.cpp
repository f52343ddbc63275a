#include "analysis/compare/compare.hpp"

#include "analysis/compare/comparability.hpp"
#include "timed_regions.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <random>
#include <utility>

using namespace gputime;
using namespace unit_test;
using analysis::comparison_result;

namespace {

analysis::comparison compare_regions(const region& before, const region& after,
                                     double threshold = 0.05) {
  return analysis::compare_profiles(make_profile({before}), make_profile({after}), threshold).at(0);
}

region make_constant_region(double time_ns, std::size_t call_count = 100,
                            double confirmed_fraction = 1) {
  return make_timed_region({"step"}, std::vector(call_count, time_ns), confirmed_fraction);
}

region make_host_only_copy(region result) {
  result.kind = region_kind::host;
  result.host = std::exchange(result.gpu, std::nullopt);
  return result;
}

}  // namespace

TEST_CASE("reruns with drift and stalls are unchanged, and a 10% difference is always detected") {
  std::mt19937_64 engine{11};
  const auto simulate_run = [&](double median_ns) {
    const double drift = std::uniform_real_distribution{0.992, 1.008}(engine);
    std::normal_distribution<double> distribution{median_ns * drift, 0.01 * median_ns};
    std::vector<double> times(100);
    for (double& time_ns : times)
      time_ns = engine() % 100 == 0 ? 50 * median_ns : distribution(engine);
    return make_timed_region({"step"}, times);
  };
  for (int round = 0; round < 100; ++round) {
    const region baseline = simulate_run(2e5);
    REQUIRE(compare_regions(baseline, simulate_run(2e5), 0).result == comparison_result::unchanged);
    REQUIRE(compare_regions(baseline, simulate_run(2.2e5)).result == comparison_result::slower);
    REQUIRE(compare_regions(baseline, simulate_run(1.8e5)).result == comparison_result::faster);
  }
}

TEST_CASE("a difference must exceed both the threshold and the noise") {
  CHECK(compare_regions(make_constant_region(1e6), make_constant_region(1.04e6)).result ==
        comparison_result::unchanged);
  CHECK(compare_regions(make_constant_region(1e6), make_constant_region(1.04e6), 0.03).result ==
        comparison_result::slower);
  // The calibration varies by 300 ns between runs, regardless of the number of calls.
  CHECK(
      compare_regions(make_constant_region(1200, 5000), make_constant_region(1500, 5000)).result ==
      comparison_result::unchanged);
  CHECK(
      compare_regions(make_constant_region(1200, 5000), make_constant_region(2400, 5000)).result ==
      comparison_result::slower);
}

TEST_CASE("a slowdown in a minority of calls is detected by the mean") {
  std::vector times(300, 1e5);
  std::fill_n(times.begin(), 90, 2e5);
  const analysis::comparison entry =
      compare_regions(make_constant_region(1e5, 300), make_timed_region({"step"}, times));
  CHECK(entry.result == comparison_result::slower);
  CHECK(entry.metric == analysis::comparison_metric::gpu_mean);
}

TEST_CASE("an upper bound is slower than an exact time only if its confirmed part is") {
  CHECK(compare_regions(make_constant_region(1e6), make_constant_region(2e6, 100, 0.5)).result ==
        comparison_result::inconclusive);
  CHECK(compare_regions(make_constant_region(1e6), make_constant_region(2e6, 100, 0.9)).result ==
        comparison_result::slower);
  CHECK(compare_regions(make_constant_region(1e6, 100, 0), make_constant_region(1.1e6, 100, 0))
            .result == comparison_result::slower);
}

TEST_CASE("a short call that waits for the host may differ by several microseconds") {
  const auto make_blocking_region = [](double time_ns) {
    region result = make_constant_region(time_ns, 100, 0);
    result.host = make_constant_region(time_ns).gpu;
    return result;
  };
  CHECK(compare_regions(make_blocking_region(8'500), make_blocking_region(15'600)).result ==
        comparison_result::unchanged);
  CHECK(compare_regions(make_blocking_region(8'500), make_blocking_region(30'000)).result ==
        comparison_result::slower);
  CHECK(compare_regions(make_constant_region(8'500), make_constant_region(15'600)).result ==
        comparison_result::slower);
}

TEST_CASE("an exact time on an idle stream may differ by microseconds, but not by 10% of 200 µs") {
  const auto make_idle_region = [](double time_ns) {
    region result = make_constant_region(time_ns);
    result.host = make_constant_region(5'500).gpu;
    result.dry = result.calls;
    return result;
  };
  const auto compare_times = [&](double before_ns, double after_ns) {
    return compare_regions(make_idle_region(before_ns), make_idle_region(after_ns)).result;
  };
  CHECK(compare_times(3'600, 7'500) == comparison_result::unchanged);
  CHECK(compare_times(3'600, 15'000) == comparison_result::slower);
  CHECK(compare_times(200'000, 220'000) == comparison_result::slower);
}

TEST_CASE("a host-bound call may take two thirds longer in another run") {
  const auto make_host_bound_region = [](double median_ns, double relative_spread) {
    std::vector<double> times(100);
    for (std::size_t i = 0; i < times.size(); ++i) {
      times[i] = median_ns * (1 + relative_spread * (static_cast<double>(i) - 50) / 50);
    }
    region result = make_timed_region({"step"}, times, 0);
    result.host = result.gpu;
    return result;
  };
  CHECK(compare_regions(make_host_bound_region(32'000, 0.12), make_host_bound_region(54'000, 0.12))
            .result == comparison_result::unchanged);
  CHECK(compare_regions(make_host_bound_region(32'000, 0.12), make_host_bound_region(96'000, 0.12))
            .result == comparison_result::slower);
  // A call that waits for a kernel varies less, or varies with the kernel and not with the host.
  CHECK(compare_regions(make_host_bound_region(1e6, 0.1), make_host_bound_region(1.5e6, 0.1))
            .result == comparison_result::slower);
  CHECK(compare_regions(make_host_bound_region(350'000, 0.015),
                        make_host_bound_region(385'000, 0.015))
            .result == comparison_result::slower);
}

TEST_CASE("a short host region may take two thirds longer in another run") {
  const auto make_host_region = [](double time_ns) {
    return make_host_only_copy(make_constant_region(time_ns));
  };
  CHECK(compare_regions(make_host_region(4'900), make_host_region(8'100)).result ==
        comparison_result::unchanged);
  CHECK(compare_regions(make_host_region(4'900), make_host_region(12'000)).result ==
        comparison_result::slower);
}

TEST_CASE("an upper bound on a non-blocking call gets no allowance for a blocking one") {
  const auto make_region_after_copy = [](double time_ns) {
    region result = make_constant_region(time_ns, 100, 1 - 7'000 / time_ns);
    result.host = make_constant_region(3'500).gpu;
    return result;
  };
  CHECK(compare_regions(make_region_after_copy(21'000), make_region_after_copy(29'000)).result ==
        comparison_result::slower);
  CHECK(compare_regions(make_region_after_copy(21'000), make_region_after_copy(24'000)).result ==
        comparison_result::unchanged);
}

TEST_CASE("a single host call has a wide noise margin, and a single kernel a narrow one") {
  CHECK(compare_regions(make_host_only_copy(make_constant_region(2e6, 1)),
                        make_host_only_copy(make_constant_region(9e6, 1)))
            .result == comparison_result::unchanged);
  CHECK(compare_regions(make_host_only_copy(make_constant_region(2e9, 1)),
                        make_host_only_copy(make_constant_region(3e9, 1)))
            .result == comparison_result::slower);
  CHECK(compare_regions(make_host_only_copy(make_constant_region(2e6)),
                        make_host_only_copy(make_constant_region(2.2e6)))
            .result == comparison_result::slower);
  CHECK(compare_regions(make_constant_region(2e6, 1), make_constant_region(2.2e6, 1)).result ==
        comparison_result::slower);
}

TEST_CASE("under CUPTI, the gaps between a call's kernels have the noise margin of host time") {
  region before = make_constant_region(2e6, 1);
  region after = make_constant_region(5e6, 1);
  before.busy = after.busy = duration{1e5};
  before.backend = after.backend = backend_kind::cupti_activity;
  CHECK(compare_regions(before, after).result == comparison_result::unchanged);

  // With mixed backends the busy time covers only some of the calls, so it implies no gaps.
  before.backend = after.backend = backend_kind::mixed;
  CHECK(compare_regions(before, after).result == comparison_result::slower);
}

TEST_CASE("newly failing calls are a regression, and newly untimed calls are inconclusive") {
  region untimed = make_constant_region(1e6);
  untimed.gpu.reset();
  region failed = untimed;
  add_untimed_calls(untimed, untimed_cause::captured, 100);
  failed.failed = 100;
  CHECK(compare_regions(make_constant_region(1e6), untimed).result ==
        comparison_result::inconclusive);
  CHECK(compare_regions(make_constant_region(1e6), failed).is_regression());
  CHECK_FALSE(compare_regions(failed, failed).is_regression());
}

TEST_CASE("regions and kernels match by name, regardless of the device ordinal") {
  profile before = make_profile({make_constant_region(1e6), make_region({"old"}, 1)});
  profile after = make_profile({make_region({"new"}, 1), make_constant_region(1e6)});
  before.regions[0].operations = {make_kernel("relax", 1e5, 10'000)};
  after.regions[1].operations = {make_kernel("relax", 1.1e5, 10'000)};
  after.devices[0].ordinal = 3;
  for (region& region : after.regions) region.device = 3;

  std::vector<std::pair<std::string, comparison_result>> results;
  for (const auto& entry : analysis::compare_profiles(before, after, 0.05))
    results.emplace_back(entry.path.back(), entry.result);
  CHECK(results == decltype(results){{"new", comparison_result::added},
                                     {"step", comparison_result::unchanged},
                                     {"relax", comparison_result::slower},
                                     {"old", comparison_result::removed}});
}

TEST_CASE("a comparison warns when the device, the clock or the conditions differ") {
  const profile before = make_profile({});
  profile after = before;
  CHECK(analysis::find_comparison_caveats(before, after).empty());
  after.devices[0].uuid = "GPU-2";
  CHECK(analysis::find_comparison_caveats(before, after).at(0) ==
        "The device UUID differs: GPU-1, then GPU-2.");
  after.devices[0].name = "A100";
  after.clock = "cupti";
  after.findings = {{"throttled", {}, ""}};
  CHECK(analysis::find_comparison_caveats(before, after) ==
        std::vector<std::string>{"The device differs: H100, then A100.",
                                 "The clock differs: events, then cupti.",
                                 "The new run has a throttled finding."});
}
