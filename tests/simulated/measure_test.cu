// Tests of measure(), compare() and the Google Benchmark adapter against known kernel times.
#include <gputime/compare.hpp>
#include <gputime/measure.hpp>
#include <gputime/with/benchmark.hpp>

#include <simulator/context_event.hpp>
#include <simulator/sim.hpp>
#include <support/assertions.hpp>
#include <support/workload.cuh>

#include <catch2/catch_approx.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

using namespace std::chrono_literals;
using Catch::Approx;
using gputime::duration;
using gputime::measure_options;
using test::approx_duration;
using test::contains_text;

namespace {

/// Launches a kernel whose true duration, including the kernel overhead, is `kernel_time`.
void launch_exact_kernel(duration kernel_time, cudaStream_t stream) {
  const auto execution_time = kernel_time - sim::get_device_config(0).timing.kernel_overhead;
  test::launch_spin(std::chrono::round<std::chrono::nanoseconds>(execution_time), stream);
}

gputime::stream_work make_kernel_body(duration kernel_time) {
  return [kernel_time](cudaStream_t stream) { launch_exact_kernel(kernel_time, stream); };
}

template <class Result>
std::string format_result(const Result& result) {
  std::ostringstream output;
  output << result;
  return output.str();
}

/// Returns the message of the error that measure() throws for `body` and `options`.
std::string get_measure_error(const gputime::stream_work& body,
                              const measure_options& options = {}) {
  return test::catch_error([&] { static_cast<void>(gputime::measure(body, options)); }).what();
}

}  // namespace

TEST_CASE("measure is accurate from 1 microsecond to 100 milliseconds", "[measure]") {
  sim::get_device_config(0).timing.jitter = 100ns;
  for (const duration true_time : std::vector<duration>{1us, 10us, 300us, 5ms, 100ms}) {
    const auto result = gputime::measure(make_kernel_body(true_time));
    INFO(result);
    CHECK(result.median == approx_duration{true_time, 100ns});
    CHECK(result.stopped == gputime::stop_reason::precision);
    CHECK(result.confidence == 0.95);
    CHECK(result.notes.empty());
  }
  // Because of the jitter, about one call in eight needs an additional batch.
  std::vector<duration> elapsed_times(9);
  for (duration& elapsed : elapsed_times) {
    const sim::time_point start = sim::now();
    static_cast<void>(gputime::measure(make_kernel_body(10us)));
    elapsed = sim::now() - start;
  }
  std::ranges::sort(elapsed_times);
  CHECK(elapsed_times[4] < 10ms);
  CHECK(elapsed_times.back() < 20ms);
}

TEST_CASE("measure tracks a change in event overhead after calibration", "[measure]") {
  const duration calibrated_bias = gputime::measure(make_kernel_body(10us)).bias.value_or(0ns);
  sim::get_device_config(0).timing.kernel_to_event += 250ns;
  const auto result = gputime::measure(make_kernel_body(10us));
  CHECK(result.median == approx_duration{10us, 60ns});
  CHECK(result.bias.value_or(0ns) == approx_duration{calibrated_bias + 250ns, 40ns});
}

TEST_CASE("measure and compare resolve differences below the clock resolution", "[measure]") {
  sim::get_device_config(0).timing.clock_resolution = 1024ns;
  sim::get_device_config(0).timing.jitter = 100ns;
  const auto result = gputime::compare(make_kernel_body(10us), make_kernel_body(10200ns));
  INFO(result);
  CHECK(result.different);
  CHECK(result.ratio == Approx(1.02).margin(0.007));
  CHECK(result.a.low < result.a.high);
}

TEST_CASE("the interpolated median is finer than the clock resolution and resists outliers",
          "[measure]") {
  using gputime::detail::compute_interpolated_median;
  CHECK(compute_interpolated_median({10us, 10us, 11us, 10us, 10us}, 1us) ==
        approx_duration{10200ns, 1ns});
  CHECK(compute_interpolated_median({10us, 10us, 9us, 10us}, 1us) == approx_duration{9750ns, 1ns});
  CHECK(compute_interpolated_median({10us, 10us, 1s, 10us}, 32ns) == approx_duration{10008ns, 1ns});
  CHECK(compute_interpolated_median({1us, 3us}, 32ns) == 2us);
  CHECK(compute_interpolated_median({3us}, 32ns) == 3us);
}

TEST_CASE("the median's confidence interval stays valid under repeated evaluation", "[measure]") {
  std::mt19937 rng{1};
  std::exponential_distribution<> skewed_distribution;
  int failed_trial_count = 0;
  for (int trial = 0; trial < 400; ++trial) {
    gputime::detail::running_median values;
    bool missed_median = false;
    for (int i = 0; i < 100; ++i) {
      values.add(skewed_distribution(rng));
      const auto estimate = values.get_estimate(0.9);
      missed_median |=
          estimate.confidence >= 0.9 && (estimate.low > std::log(2) || estimate.high < std::log(2));
    }
    failed_trial_count += missed_median;
  }
  CHECK(failed_trial_count <= 40);
  CHECK(failed_trial_count >= 8);  // The interval is not unnecessarily wide.
}

TEST_CASE("a time limit that allows few runs lowers the reported confidence", "[measure]") {
  measure_options options;
  options.time_limit = 450ms;
  const auto result = gputime::measure(make_kernel_body(100ms), options);
  CHECK(result.samples == 3);
  CHECK_THAT(
      format_result(result),
      contains_text("100 ms ± 0.00% at 50% confidence, warm L2; 3 samples, time limit reached"));
  CHECK_FALSE(
      gputime::compare(make_kernel_body(100ms), make_kernel_body(101ms), options).different);
  sim::get_device_config(0).timing.event_query_cost = 100us;  // Simulates fewer polls.
  CHECK_THAT(format_result(gputime::measure(make_kernel_body(10s))),
             contains_text("10.0 s with no interval"));
}

TEST_CASE("measure warms up until the times are stable", "[measure]") {
  double excess = 1;
  const auto result = gputime::measure(
      [&](cudaStream_t stream) { launch_exact_kernel(100us * (1 + (excess *= 0.95)), stream); });
  CHECK(result.median == approx_duration{100us, 1us});

  measure_options options;
  options.warm_up = 50ms;
  const sim::time_point speedup_time = sim::now() + 40ms;
  const auto accelerating_body = [&](cudaStream_t stream) {
    launch_exact_kernel(sim::now() < speedup_time ? 200us : 100us, stream);
  };
  CHECK(gputime::measure(accelerating_body, options).median == approx_duration{100us, 100ns});
}

TEST_CASE("occasional host stalls neither disable the blocking kernel nor reduce accuracy",
          "[measure]") {
  int run_count = 0;
  const auto result = gputime::measure([&](cudaStream_t stream) {
    if (++run_count % 50 == 0) sim::advance_host_time(5ms);
    launch_exact_kernel(10us, stream);
  });
  CHECK(result.gated);
  CHECK(result.median == approx_duration{10us, 100ns});
}

TEST_CASE("measure reports throughput, and flushes the L2 cache before each cold run",
          "[measure]") {
  sim::get_device_config(0).attributes[CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = 1 << 16;
  measure_options options;
  options.bytes = 4e8;
  options.flops = 1e6;
  const auto warm_result = gputime::measure(make_kernel_body(100us), options);
  CHECK(warm_result.gigabytes_per_second.value() == Approx(4000).epsilon(0.001));
  CHECK_THAT(
      format_result(warm_result),
      contains_text("GB/s (119% of peak), 10.0 GFLOP/s, warm L2") && contains_text("from cache"));
  CHECK(sim::get_call_count("cuCtxResetPersistingL2Cache") == 0);

  std::uint64_t setup_count = 0;
  std::uint64_t run_count = 0;
  bool is_order_correct = true;
  options.l2 = gputime::cache::cold;
  options.setup = [&](cudaStream_t) {
    is_order_correct &= setup_count++ == sim::get_call_count("cuCtxResetPersistingL2Cache");
  };
  const auto body = [&](cudaStream_t stream) {
    ++run_count;
    is_order_correct &=
        run_count == setup_count && run_count == sim::get_call_count("cuCtxResetPersistingL2Cache");
    launch_exact_kernel(10us, stream);
  };
  const auto cold_result = gputime::measure(body, options);
  CHECK(is_order_correct);
  CHECK(cold_result.median == approx_duration{10us, 100ns});
  CHECK_THAT(format_result(cold_result), contains_text("cold L2"));

  const std::size_t event_count = sim::get_live_event_count();
  CHECK_THAT(get_measure_error(test::launch_invalid_kernel, options),
             contains_text("failed in the body"));
  CHECK(sim::get_live_event_count() == event_count);
  // The context keeps calibration's one allocation.
  CHECK(sim::get_call_count("cuMemFree") == sim::get_call_count("cuMemAlloc") - 1);
  CHECK(sim::get_call_count("cuModuleUnload") == 2);
  CHECK(sim::get_call_count("cuStreamDestroy") == sim::get_call_count("cuStreamCreate"));

  CHECK_THAT(get_measure_error([](cudaStream_t) { cudaDeviceReset(); }, options),
             contains_text("reset the device"));
}

TEST_CASE("without calibration, measure gives an upper bound", "[measure]") {
  sim::get_device_config(0).timing.kernel_to_event =
      sim::get_device_config(0).timing.event_to_kernel = 50ns;
  const auto result = gputime::measure(make_kernel_body(10us));
  CHECK(result.upper_bound);
  CHECK(result.median >= 10us);
  CHECK_THAT(format_result(result),
             contains_text("≤ 10.1 µs") && contains_text("Calibration failed"));
}

TEST_CASE("measure rejects invalid options before it initializes CUDA", "[measure]") {
  const auto check_rejected = [](auto field, auto value, const char* name) {
    measure_options options;
    options.*field = value;
    CHECK_THAT(get_measure_error(make_kernel_body(1us), options), contains_text(name));
  };
  check_rejected(&measure_options::precision, 1, "`precision`");
  check_rejected(&measure_options::precision, std::nan(""), "`precision`");
  check_rejected(&measure_options::confidence, 95, "`confidence`");
  check_rejected(&measure_options::time_limit, 0s, "`time_limit`");
  check_rejected(&measure_options::warm_up, 1h, "`warm_up`");
  check_rejected(&measure_options::bytes, -1, "`bytes`");
  check_rejected(&measure_options::flops, std::numeric_limits<double>::infinity(), "`flops`");
  CHECK_THAT(get_measure_error({}), contains_text("empty function"));
  CHECK(sim::get_total_call_count() == 0);
}

TEST_CASE("compare detects a 2% difference under drift, with few false positives", "[measure]") {
  sim::get_device_config(0).timing.jitter = 100ns;
  std::mt19937 rng{1};
  std::normal_distribution<> drift_step{0, 0.002};
  double drift = 0;   // A random walk, so consecutive runs are correlated.
  int run_index = 0;  // Every second run is slower, whichever body it belongs to.
  const auto make_drifting_body = [&](duration kernel_time) {
    return [&, kernel_time](cudaStream_t stream) {
      drift = 0.999 * drift + drift_step(rng);
      launch_exact_kernel(kernel_time * (1 + drift + 0.002 * (++run_index % 2)), stream);
    };
  };
  const auto result = gputime::compare(make_drifting_body(10us), make_drifting_body(9800ns));
  CHECK(result.ratio == Approx(0.98).margin(0.005));
  CHECK_THAT(format_result(result), contains_text("b is faster: b / a = 0.9"));

  int false_positive_count = 0;
  for (int i = 0; i < 60; ++i) {
    false_positive_count +=
        gputime::compare(make_drifting_body(10us), make_drifting_body(10us)).different;
  }
  CHECK(false_positive_count <= 3);
}

namespace {

void copy_case(benchmark::State& state) {
  measure_options options;
  options.bytes = 1e6;
  gputime::measure(state, make_kernel_body(10us), options);
  state.SetItemsProcessed(state.iterations());
}
void misregistered_case(benchmark::State& state) { copy_case(state); }
void failing_case(benchmark::State& state) { gputime::measure(state, test::launch_invalid_kernel); }

GPUTIME_BENCHMARK(copy_case);
BENCHMARK(misregistered_case);
GPUTIME_BENCHMARK(failing_case);

/// Runs the benchmark case `name`, and returns its JSON report.
std::string run_benchmark_as_json(const char* name) {
  std::ostringstream output;
  benchmark::JSONReporter reporter;
  reporter.SetOutputStream(&output);
  benchmark::RunSpecifiedBenchmarks(&reporter, name);
  return output.str();
}

}  // namespace

TEST_CASE("a Google Benchmark case reports GPU time, or an error", "[measure]") {
  std::string program = "test";
  char* arguments = program.data();
  int argument_count = 1;
  benchmark::Initialize(&argument_count, &arguments);

  const std::string json = run_benchmark_as_json("copy_case");
  const auto get_number = [&](const std::string& key) {
    return std::stod(json.substr(json.find(':', json.find('"' + key + '"')) + 1));
  };
  INFO(json);
  CHECK(get_number("real_time") == Approx(1e4).epsilon(0.01));
  CHECK(get_number("gpu_high") == Approx(1e-5).epsilon(0.01));
  CHECK(get_number("bytes_per_second") == Approx(1e11).epsilon(0.01));
  CHECK(get_number("items_per_second") == Approx(1e5).epsilon(0.01));
  CHECK_THAT(run_benchmark_as_json("misregistered_case"),
             contains_text("register the case with GPUTIME_BENCHMARK"));
  CHECK_THAT(run_benchmark_as_json("failing_case"), contains_text("failed in the body"));
}

TEST_CASE("compare does not report a body as slower based on an upper bound", "[measure]") {
  const auto launch_kernel = [](cudaStream_t stream) { test::launch_spin(10us, stream); };
  const auto result = gputime::compare(launch_kernel, [&](cudaStream_t stream) {
    launch_kernel(stream);
    cudaStreamSynchronize(stream);
  });
  CHECK(result.b.upper_bound);
  CHECK_FALSE(result.different);
}

TEST_CASE("measure adds a note when it excludes most of a body's time", "[measure]") {
  const auto result = gputime::measure([](cudaStream_t stream) {
    sim::advance_host_time(1ms);
    test::launch_spin(5us, stream);
  });
  REQUIRE(result.notes.size() == 1);
  CHECK(result.notes[0].find("is not counted") != std::string::npos);
}

TEST_CASE("measure throws if another thread submits work after the body has returned",
          "[measure]") {
  cudaStream_t other_stream = test::make_stream();
  bool has_pending_task = false;
  sim::set_context_event_callback([&] {
    if (std::exchange(has_pending_task, false)) test::launch_spin(15us, other_stream);
  });
  const auto body = [&](cudaStream_t stream) {
    test::launch_spin(10us, stream);
    has_pending_task = true;
  };
  CHECK_THAT(get_measure_error(body), contains_text("another thread submits"));
  sim::set_context_event_callback({});
}

TEST_CASE("without context events, work on another stream is timed if joined, or else rejected",
          "[measure]") {
  sim::fail_next_calls("cuCtxRecordEvent", CUDA_ERROR_NOT_SUPPORTED, 3);
  cudaStream_t other_stream = test::make_stream();
  const auto unjoined_body = [&](cudaStream_t stream) {
    test::launch_spin(5us, stream);
    test::launch_spin(200us, other_stream);
  };
  CHECK_THAT(get_measure_error(unjoined_body), contains_text("stays busy"));
  CHECK_THAT(get_measure_error([&](cudaStream_t) { test::launch_spin(1us, other_stream); }),
             contains_text("stream"));

  measure_options options;
  options.time_limit = 50ms;
  const auto joined_body = [&](cudaStream_t stream) {
    unjoined_body(stream);
    test::wait_for_stream(stream, other_stream);
  };
  const auto result = gputime::measure(joined_body, options);
  CHECK(result.median == approx_duration{220us, 30us});
  CHECK_FALSE(result.gated);
}

TEST_CASE("one slow run is diluted, and is not reported as periodic work", "[measure]") {
  int run_count = 0;
  const auto result = gputime::measure(
      [&](cudaStream_t stream) { launch_exact_kernel(++run_count == 90 ? 3ms : 10us, stream); });
  INFO(result);
  CHECK(result.mean > 10'500ns);
  CHECK(result.notes.empty());
}

TEST_CASE("compare does not report a body as faster if its mean is higher", "[measure]") {
  int run_count = 0;
  measure_options options;
  options.time_limit = 100ms;
  const auto periodic_body = [&](cudaStream_t stream) {
    launch_exact_kernel(++run_count % 15 == 0 ? 1500us : 5us, stream);
  };
  const auto result = gputime::compare(make_kernel_body(10us), periodic_body, options);
  CHECK(result.high < 1);
  CHECK_FALSE(result.different);
  CHECK(gputime::compare(make_kernel_body(300us), periodic_body, options).different);
}

TEST_CASE("the timed runs of a body that uses one stream involve no other stream", "[measure]") {
  std::uint64_t previous_fork_count = 0;
  std::size_t unforked_run_count = 0;
  const auto result = gputime::measure([&](cudaStream_t stream) {
    const std::uint64_t fork_count = sim::get_call_count("cuCtxWaitEvent");
    if (std::exchange(previous_fork_count, fork_count) == fork_count) ++unforked_run_count;
    launch_exact_kernel(10us, stream);
  });
  CHECK(unforked_run_count >= result.samples);
}
