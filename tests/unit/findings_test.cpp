// Each test case builds a profile that triggers one rule. Its sections then each change one
// condition, so that the rule must not trigger.
#include "analysis/findings/findings.hpp"

#include "output/table/table.hpp"
#include "profile_builders.hpp"
#include "random_profiles.hpp"
#include "support/text.hpp"
#include "timed_regions.hpp"

#include <catch2/catch_test_macros.hpp>

#include <chrono>
#include <cmath>
#include <random>
#include <utility>

using namespace gputime;
using namespace unit_test;
using namespace std::chrono_literals;

namespace {

/// Formats each finding as a line: "KIND in INNERMOST_NAME: MESSAGE".
std::string format_findings(const profile& data) {
  std::string text;
  for (const finding& finding : analysis::compute_findings(data)) {
    text += finding.kind + (finding.path.empty() ? "" : " in " + finding.path.back()) + ": " +
            finding.message + '\n';
  }
  return text;
}

void check_only_finding(const profile& data, std::string_view expected_prefix,
                        std::string_view expected_fragment = "") {
  const std::string text = format_findings(data);
  INFO(text);
  CHECK(split_lines(text).size() == 1);
  CHECK(text.rfind(expected_prefix, 0) == 0);
  CHECK(contains(text, expected_fragment));
}

/// One region with 1,000 calls of 100 µs. The reserved capacity keeps references to regions valid
/// when more are added.
profile make_healthy_profile() {
  profile data = make_profile({make_region({"step"}, 1e5, 1000)});
  data.regions.reserve(8);
  data.regions[0].gpu->mean = data.regions[0].gpu->median;
  data.devices[0].correction.emplace();
  return data;
}

region& add_region(profile& data, region new_region) {
  return data.regions.emplace_back(std::move(new_region));
}

void convert_to_host_region(region& region) {
  region.kind = region_kind::host;
  region.backend = backend_kind::none;
  region.device.reset();
  region.host = std::exchange(region.gpu, std::nullopt);
}

slow_call& add_slow_call(statistics& stats, duration time) {
  stats.total += time;
  stats.mean += time / 1000;
  stats.max = time;
  return stats.slowest.emplace_back(slow_call{500, 42, 50ms, time, time, time, duration{}});
}

}  // namespace

TEST_CASE("a healthy or empty profile has no finding") {
  CHECK(format_findings(make_healthy_profile()).empty());
  CHECK(format_findings({}).empty());
}

TEST_CASE("failed-launch reports the innermost region, and explains an architecture mismatch") {
  profile data = make_healthy_profile();
  region& inner = add_region(data, make_region({"step", "add"}, 1e3));
  for (region& region : data.regions) {
    region.failed = 10;
    region.error = "cudaErrorNoKernelImageForDevice";
    region.built_for = 100;
  }
  check_only_finding(data, "failed-launch in add: 10 of 10 calls",
                     "is sm_90, and the newest code in this source file is for sm_100");
  inner.built_for = 90;
  check_only_finding(data, "failed-launch in add", "the kernel was not built for it");
  inner.near_fault = true;
  check_only_finding(data, "gpu-fault", "step/add");
}

TEST_CASE("findings are sorted by severity, with at most three of each kind") {
  profile data = make_profile({});
  data.limits_passed = {{gputime::limit::depth, 128}};
  for (std::uint64_t i = 1; i <= 5000; ++i) {
    add_region(data, make_region({std::to_string(i)}, 1e3, 5000)).failed = i;
  }
  const auto lines = split_lines(format_findings(data));
  REQUIRE(lines.size() == 4);
  CHECK(contains(lines[0], "failed-launch in 5000:"));
  CHECK(contains(lines[2], "4,997 more"));
  CHECK(contains(lines[3], "limit:"));
}

TEST_CASE("cold-start reports the innermost region in which CUDA was initialized") {
  profile data = make_healthy_profile();
  region& init = add_region(data, make_region({"step", "init"}, 1e3, 1));
  init.host->first = 3s;
  data.regions[0].cuda_started = init.cuda_started = cuda_startup::driver;
  check_only_finding(data, "cold-start in init: CUDA started its driver", "3.00 s");

  convert_to_host_region(init);
  data.devices[0].prewarmed = true;
  CHECK(format_findings(data).empty());
}

TEST_CASE("cold-start requires a first call far slower than the others") {
  profile data = make_healthy_profile();
  region& step = data.regions[0];
  step.gpu->first = 900us;
  step.gpu->upper_bound.first = true;
  step.built_for = 75;
  check_only_finding(data, "cold-start in step: The first call took ≤900 µs", "JIT");
  step.built_for = 90;
  CHECK_FALSE(contains(format_findings(data), "JIT"));

  SECTION("the region has only two calls") { step.calls = 2; }
  SECTION("other calls are nearly as slow") { step.gpu->p95 = 600us; }
  SECTION("the first call is all GPU work, and a later call is as slow") {
    step.gpu->upper_bound.first = false;
    step.gpu->max = 900us;
  }
  SECTION("the excess is small and the device was prewarmed") { data.devices[0].prewarmed = true; }
  SECTION("the excess is only tens of microseconds") {
    step.gpu = make_statistics(2e3, 1000);
    step.gpu->first = 42us;
  }
  SECTION("a child did set-up work") { add_region(data, make_region({"step", "set-up"}, 2e5, 1)); }
  CHECK(format_findings(data).empty());
}

TEST_CASE("cold-start detects a first call that is slow on the host") {
  profile data = make_healthy_profile();
  region& solve = add_region(data, make_region({"solve"}, 4e4, 100));
  convert_to_host_region(solve);
  solve.host->first = 300ms;
  solve.host->total += 300ms;
  check_only_finding(data, "cold-start in solve", "300 ms on the host");

  SECTION("the call may have waited for the GPU") { data.regions[0].gpu->at_least = 1s; }
  SECTION("the program does not use CUDA") { data = make_profile({solve}, 0); }
  CHECK(format_findings(data).empty());
}

TEST_CASE("cold-start never gives more loading time than the host time beside it") {
  profile data = make_healthy_profile();
  region& step = data.regions[0];
  step.host->first = 9ms;
  step.host->total = 80ms;
  step.loading = 8ms;
  check_only_finding(data, "cold-start in step: The driver spent 8.00 ms",
                     "first call took 9.00 ms");
  step.loading = 50ms;
  check_only_finding(data, "cold-start in step: The driver spent 50.0 ms",
                     "1,000 calls took 80.0 ms");
  step.calls = 1;
  step.host->total = 9ms;
  check_only_finding(data, "cold-start in step: The driver spent 9.00 ms",
                     "first call took 9.00 ms");
}

TEST_CASE("one far slower call among ten is a stall") {
  std::vector<double> times_ns(10, 1e6);
  const auto make_short_profile = [&] {
    return make_profile({make_timed_region({"step"}, times_ns)});
  };
  times_ns[6] = 3e8;
  check_only_finding(make_short_profile(), "stall in step: Call 7", "took 300 ms against");

  SECTION("scheduler noise") { times_ns[6] = 5e7; }
  SECTION("a second slow call") { times_ns[3] = 2e8; }
  SECTION("too few calls") { times_ns.resize(7); }
  SECTION("sizes that grow eightfold") {
    for (std::size_t i = 0; i < times_ns.size(); ++i) times_ns[i] = 10 * std::pow(8.0, i);
  }
  CHECK(format_findings(make_short_profile()).empty());
}

TEST_CASE("few calls from a wide distribution have no stall") {
  std::mt19937 engine{11};
  std::lognormal_distribution<double> distribution{std::log(3e7), 0.8};
  for (int round = 0; round < 300; ++round) {
    std::vector<double> times_ns(2 + engine() % 18);
    for (double& time_ns : times_ns) time_ns = distribution(engine);
    CHECK_FALSE(contains(format_findings(make_profile({make_timed_region({"step"}, times_ns)})),
                         "stall in"));
  }
}

TEST_CASE("stall identifies the call, and attributes it to the GPU or the host") {
  profile data = make_healthy_profile();
  slow_call& call = add_slow_call(*data.regions[0].gpu, 2s);
  check_only_finding(data, "stall in step: Call 500 (tag 42), 50.0 ms into the run, took 2.00 s",
                     "points to the GPU");
  call.at_least = 100us;
  check_only_finding(data, "stall in step", "CPU work, or a synchronizing call");
  call.off_processor = 1900ms;
  check_only_finding(data, "stall in step", "asleep or descheduled for 1.90 s");

  add_slow_call(*add_region(data, make_region({"step", "inner"}, 5e4, 1000)).gpu, 2s);
  check_only_finding(data, "stall in inner");
}

TEST_CASE("not every slow call is a stall") {
  profile data = make_healthy_profile();
  region& step = data.regions[0];
  slow_call& call = add_slow_call(*step.gpu, 50ms);
  check_only_finding(data, "stall");

  SECTION("scheduler noise") { call.time = 5ms; }
  SECTION("too few calls to estimate the distribution") { step.calls = 10; }
  SECTION("a wide distribution") { step.gpu->p95 = 20ms; }
  SECTION("one call in fifty is as slow") { step.gpu->mean += 1ms; }
  SECTION("the excess is a negligible part of the total") {
    step.gpu->total = step.gpu->at_least = 100s;
  }
  SECTION("another thread's first call") { call.number = 1; }
  SECTION("a rarely called child") { add_region(data, make_region({"step", "validate"}, 16e6, 1)); }
  SECTION("a rarely called host child") {
    convert_to_host_region(add_region(data, make_region({"step", "validate"}, 16e6, 1)));
  }
  SECTION("more calls of a child") {
    call.nested_calls = 500;
    add_region(data, make_region({"step", "iterate"}, 1e5, 1500));
  }
  CHECK(format_findings(data).empty());
}

TEST_CASE("host time that may be a wait for the GPU is not a stall") {
  profile data = make_healthy_profile();
  region& loop = add_region(data, make_region({"loop"}, 1e5, 1000));
  convert_to_host_region(loop);
  slow_call& call = add_slow_call(*loop.host, 2s);
  check_only_finding(data, "stall in loop", "2.00 s on the host");

  // There is enough GPU work in total, but a full queue of such short calls lasts under 1 s.
  data.regions[0].gpu->at_least = 2s;
  check_only_finding(data, "stall in loop");
  data.regions[0].gpu->max = 2ms;
  CHECK(format_findings(data).empty());
  call.off_processor = 2s;
  check_only_finding(data, "stall in loop", "points to the host");
}

TEST_CASE("host-bound requires many launches that found the GPU idle") {
  profile data = make_healthy_profile();
  region& step = data.regions[0];
  step.starved = 990;
  check_only_finding(data, "host-bound in step", "990 of its 1,000 launches");

  SECTION("too few starved launches") { step.starved = 400; }
  SECTION("a small fraction of the launches") { step.calls = 5000; }
  SECTION("a small part of the loop's time") { step.ended = 1s; }
  CHECK(format_findings(data).empty());
}

TEST_CASE("empty-region names a region that did have work") {
  profile data = make_healthy_profile();
  data.devices[0].correction.emplace().uncertainty = 930ns;
  region& empty = add_region(data, make_region({"empty"}, 0));
  empty.legacy_stream = true;
  empty.gpu = make_statistics(550, 10);
  check_only_finding(data, "empty-region in empty", "work in step, on a non-blocking stream");

  SECTION("a short kernel") { empty.gpu = make_statistics(900, 10); }
  SECTION("work in some calls") { empty.gpu->total = empty.gpu->at_least = 1ms; }
  SECTION("work in a child") { add_region(data, make_region({"empty", "child"}, 1e4)); }
  SECTION("one call") { empty.calls = 1; }
  CHECK(format_findings(data).empty());
}

TEST_CASE("empty-region is detected on a GPU whose empty kernel is barely longer than the noise") {
  profile data = make_healthy_profile();
  data.devices[0].correction.emplace().uncertainty = 650ns;
  region& empty = add_region(data, make_region({"empty"}, 0));
  empty.gpu = make_statistics(570, 10);
  empty.gpu->total = empty.gpu->at_least = 10 * 900ns;
  check_only_finding(data, "empty-region in empty");
  empty.gpu = make_statistics(1'080, 10);
  CHECK(format_findings(data).empty());
}

TEST_CASE("legacy-stream requires CUDA events interleaved with a blocking stream's work") {
  profile data = make_healthy_profile();
  region& legacy = data.regions[0];
  region& other = add_region(data, make_region({"copy"}, 1e5));
  legacy.legacy_stream = other.blocking_stream = true;
  legacy.ended = 10ms;
  other.began = 1ms;
  other.ended = 9ms;
  check_only_finding(data, "legacy-stream in step", "while copy used");

  SECTION("a non-blocking stream") { other.blocking_stream = false; }
  SECTION("the legacy region begins after the other ends") { legacy.began = 9500us; }
  SECTION("the legacy region ends before the other begins") { legacy.ended = 500us; }
  SECTION("another device") { other.device = 1; }
  SECTION("a single call encloses the other region") { legacy.calls = 1; }
  CHECK(format_findings(data).empty());
}

TEST_CASE("no-gpu is reported for GPU regions that never had a context") {
  profile data = make_profile({make_region({"step"}, 1e5)}, 0);
  convert_to_host_region(data.regions[0]);
  CHECK(format_findings(data).empty());
  data.regions[0].kind = region_kind::gpu;
  add_untimed_calls(data.regions[0], untimed_cause::no_context, 10);
  check_only_finding(data, "no-gpu", "10 in all");
}

TEST_CASE("no-gpu is reported when a long run has no confirmed GPU work") {
  profile data = make_healthy_profile();
  statistics& stats = *data.regions[0].gpu;
  stats.total = 26s;
  stats.at_least = {};
  data.devices[0].health.utilization = 0.02;
  check_only_finding(data, "no-gpu: GPU regions took 26.0 s", "at most 2% busy");

  SECTION("a short run") { stats.total = 900ms; }
  SECTION("another region has confirmed GPU work") { add_region(data, make_region({"copy"}, 1e5)); }
  SECTION("NVML provides no utilization") { data.devices[0].health.utilization.reset(); }
  SECTION("NVML was sampled long after the last call") { data.wall = 100s; }
  SECTION("NVML reports a busy GPU") { data.devices[0].health.utilization = 0.4; }
  SECTION("the device is not calibrated") { data.devices[0].correction.reset(); }
  CHECK(format_findings(data).empty());
}

TEST_CASE("throttled requires a significant fraction of the run") {
  profile data = make_healthy_profile();
  device_health& health = data.devices[0].health;
  health.watched = 20s;
  health.power_limited = 2s;
  CHECK(format_findings(data).empty());
  health.power_limited = 10s;
  check_only_finding(data, "throttled", "the power cap lowered its clocks for 10.0 s of 20.0 s");
  health.heat_limited = 2s;
  check_only_finding(data, "throttled", "thermal throttling lowered");
  health = {};
  health.slowed_down = true;
  check_only_finding(data, "throttled", "when NVML was sampled");
}

TEST_CASE("shared-gpu concerns only devices on which something was timed") {
  profile data = make_profile({make_region({"step"}, 1e5)}, 2);
  data.devices[0].health.other_processes = 0;
  data.devices[1].health.other_processes = 2;
  CHECK(format_findings(data).empty());
  data.regions[0].device = 1;
  check_only_finding(data, "shared-gpu: 2 other processes", "device 1");
}

TEST_CASE("overlapping-ranks requires several ranks that share several devices") {
  profile data = make_profile({make_region({"step"}, 1e5)}, 4);
  data.environment = {false, 4, true};
  check_only_finding(data, "overlapping-ranks", "prewarm_local_rank_device");

  SECTION("one rank") { data.environment.local_ranks = 1; }
  SECTION("one device") { data.devices.resize(1); }
  SECTION("the rank has its own devices") { data.environment.opened_every_device = false; }
  SECTION("no other process has a context") {
    for (auto& device : data.devices) device.health.other_processes = 0;
  }
  CHECK(format_findings(data).empty());
}

TEST_CASE("debug-build and launch-blocking concern only GPU times") {
  profile data = make_healthy_profile();
  SECTION("debug-build") {
    data.regions[0].debug_build = true;
    check_only_finding(data, "debug-build", "step");
  }
  SECTION("launch-blocking") {
    data.environment.launch_blocking = true;
    check_only_finding(data, "launch-blocking");
  }
  convert_to_host_region(data.regions[0]);
  CHECK(format_findings(data).empty());
}

TEST_CASE("overhead is summed over the regions of one device") {
  profile data = make_healthy_profile();
  data.regions[0].overhead = 50ms;
  region& inner = add_region(data, make_region({"inner"}, 1e4));
  inner.overhead = 70ms;
  check_only_finding(data, "overhead",
                     "120 ms, 6.0% of the run. Highest overhead first: inner, step.");

  SECTION("under 5%") { inner.overhead = 40ms; }
  SECTION("part of it is host overhead") { convert_to_host_region(inner); }
  SECTION("it is within the budget") { data.budget = {0.1, 0.06, 0.001}; }
  CHECK(format_findings(data).empty());
}

TEST_CASE("overhead is clamped to the wall time") {
  profile data = make_healthy_profile();
  data.regions[0].overhead = 3s;
  check_only_finding(data, "overhead", "2.00 s, 100% of the run");
}

TEST_CASE("findings for random profiles are escaped and fit the table width") {
  random_profile_generator generator{3};
  for (int i = 0; i < 30; ++i) {
    profile data = generator.next();
    data.findings = analysis::compute_findings(data);
    for (const std::string& line : split_lines(output::format_table(data, false))) {
      if (support::get_display_width(line) > 100 || support::escape_text(line) != line) FAIL(line);
    }
  }
}
