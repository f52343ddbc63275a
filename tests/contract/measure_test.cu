#include <gputime/compare.hpp>
#include <gputime/measure.hpp>

#include <support/assertions.hpp>
#include <support/platform.hpp>
#include <support/workload.cuh>

#include <catch2/generators/catch_generators.hpp>

#include <future>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using test::approx_duration;
using test::contains_text;

namespace {

gputime::stream_work make_spin_body(std::chrono::nanoseconds spin_duration) {
  return [spin_duration](cudaStream_t stream) { test::launch_spin(spin_duration, stream); };
}

gputime::measure_options make_options(gputime::duration time_limit = 50ms) {
  test::skip_without_gpu();
  gputime::measure_options options;
  options.time_limit = time_limit;
  return options;
}

gputime::error catch_measure_error(const gputime::stream_work& body) {
  const auto options = make_options();
  return test::catch_error([&] { static_cast<void>(gputime::measure(body, options)); });
}

void skip_without_context_events() {
  int driver_version = 0;
  cudaDriverGetVersion(&driver_version);
  if (driver_version < 12'050) SKIP("cuCtxRecordEvent needs a driver for CUDA 12.5 or later");
}

}  // namespace

TEST_CASE("measure initializes CUDA and excludes launch latency and host work",
          "[measure][events]") {
  const auto result = gputime::measure(
      [](cudaStream_t stream) {
        test::busy_wait(30us);
        test::launch_spin(10us, stream);
      },
      make_options(2s));
  INFO(result);
  CHECK(result.median == approx_duration{11us, 1500ns});
  CHECK(result.low < result.median);
  CHECK(result.median < result.high);
  CHECK(result.stopped == gputime::stop_reason::precision);
  CHECK(result.gated);
  CHECK_FALSE(result.upper_bound);
}

TEST_CASE("measure excludes the L2 flush and the setup, even a setup that synchronizes",
          "[measure][events]") {
  auto options = make_options(5ms);
  SECTION("L2 flush") {
    options.l2 = gputime::cache::cold;
    options.time_limit = 500us;  // The simulator writes the flush buffer in real time.
  }
  SECTION("asynchronous setup") { options.setup = make_spin_body(100us); }
  SECTION("synchronizing setup") {
    options.setup = [](cudaStream_t stream) { cudaStreamSynchronize(stream); };
  }
  const auto result = gputime::measure(make_spin_body(10us), options);
  INFO(result);
  CHECK(result.median == approx_duration{11us, 3us});
  CHECK(result.l2 == options.l2);
  CHECK(result.gated);
}

TEST_CASE("measure drops the blocking kernel if the body synchronizes or fills the queue",
          "[measure][events]") {
  const auto options = make_options();
  const auto synchronizing = gputime::measure(
      [](cudaStream_t stream) {
        test::launch_spin(200us, stream);
        cudaStreamSynchronize(stream);
      },
      options);
  const auto overflowing = gputime::measure(
      [](cudaStream_t stream) {
        for (int i = 0; i < 3000; ++i) test::launch_spin(10us, stream);
      },
      options);
  INFO(synchronizing << '\n' << overflowing);
  CHECK(synchronizing.median == approx_duration{250us, 50us});
  CHECK(overflowing.median == approx_duration{45ms, 15ms});
  for (const auto& result : {synchronizing, overflowing}) {
    CHECK_FALSE(result.gated);
    CHECK(result.upper_bound);
    CHECK_THAT(result.notes.at(0), contains_text("without the blocking kernel"));
  }
}

TEST_CASE("work on another stream is never reported as a short time", "[measure][events]") {
  const auto options = make_options();
  cudaStream_t other_stream = test::make_stream();
  CHECK_THAT(catch_measure_error([](cudaStream_t) {}).what(), contains_text("no work"));

  const auto legacy_stream_body = [](cudaStream_t) { test::launch_spin(200us); };
  const auto joined_body = [&](cudaStream_t stream) {
    test::launch_spin(200us, other_stream);
    test::wait_for_stream(stream, other_stream);
  };
  const auto forked_body = [&](cudaStream_t stream) {
    test::wait_for_stream(other_stream, stream);
    joined_body(stream);
  };
  CHECK(gputime::measure(legacy_stream_body, options).median == approx_duration{220us, 30us});
  CHECK(gputime::measure(joined_body, options).median == approx_duration{220us, 30us});
  CHECK(gputime::measure(forked_body, options).median == approx_duration{220us, 30us});
}

TEST_CASE("measure includes work that the body leaves on another stream", "[measure][events]") {
  auto options = make_options();
  skip_without_context_events();
  cudaStream_t other_stream = test::make_stream();
  for (const auto spin_duration : {10us, 25us, 500us}) {
    const auto result = gputime::measure(
        [&](cudaStream_t stream) {
          test::launch_spin(2us, stream);
          test::launch_spin(spin_duration, other_stream);
        },
        options);
    INFO(result);
    CHECK(result.median == approx_duration{spin_duration + 3us, 3us});
    CHECK_FALSE(result.upper_bound);
    CHECK_THAT(result.notes.at(0), contains_text("another stream"));
  }
  options.setup = [&](cudaStream_t) { test::launch_spin(100us, other_stream); };
  CHECK(gputime::measure(make_spin_body(10us), options).median == approx_duration{11us, 3us});
}

TEST_CASE("measure times another thread's work, or throws if that is submitted too late",
          "[measure][events]") {
  const auto options = make_options(5ms);
  skip_without_context_events();
  cudaStream_t other_stream = test::make_stream();
  const auto waiting_body = [&](cudaStream_t stream) {
    test::launch_spin(10us, stream);
    std::thread{[&] { test::launch_spin(100us, other_stream); }}.join();
  };
  CHECK(gputime::measure(waiting_body, options).median == approx_duration{103us, 4us});

  // Virtual time does not order the threads, so tests/simulated has the simulator's version.
  if (test::is_simulated()) return;
  for (const auto spin_duration : {20us, 500us}) {
    std::vector<std::future<void>> tasks;
    const auto detaching_body = [&](cudaStream_t stream) {
      test::launch_spin(10us, stream);
      tasks.push_back(std::async(std::launch::async, [&] {
        test::busy_wait(100us);
        test::launch_spin(spin_duration, other_stream);
      }));
    };
    CHECK_THAT(catch_measure_error(detaching_body).what(), contains_text("thread"));
  }
}

TEST_CASE("a host function makes the time an upper bound, with a note", "[measure][events]") {
  const auto options = make_options(5ms);
  const bool is_host_function_first = GENERATE(true, false);
  const auto result = gputime::measure(
      [&](cudaStream_t stream) {
        if (!is_host_function_first) test::launch_spin(100us, stream);
        cudaLaunchHostFunc(stream, [](void*) { test::busy_wait(200us); }, nullptr);
        if (is_host_function_first) test::launch_spin(100us, stream);
      },
      options);
  INFO(result);
  CHECK(result.upper_bound);
  CHECK(result.median > 100us);
  CHECK_THAT(result.notes.at(0), contains_text("host function"));
}

TEST_CASE("a host function in the setup does not affect the time", "[measure][events]") {
  auto options = make_options(5ms);
  options.setup = [](cudaStream_t stream) {
    cudaLaunchHostFunc(stream, [](void*) { test::busy_wait(200us); }, nullptr);
  };
  const auto result = gputime::measure(make_spin_body(100us), options);
  INFO(result);
  CHECK_FALSE(result.upper_bound);
  CHECK(result.median == approx_duration{101us, 3us});
}

TEST_CASE("measure reports periodic work and its mean, at any phase", "[measure][events]") {
  const auto options = make_options(100ms);
  for (int run_index : {0, 4, 8, 12}) {
    const auto result = gputime::measure(
        [&](cudaStream_t stream) {
          test::launch_spin(++run_index % 15 == 0 ? 1500us : 2us, stream);
        },
        options);
    INFO(result);
    CHECK(result.median == approx_duration{3us, 1500ns});
    CHECK(result.mean == approx_duration{103us, 5us});
    REQUIRE(result.notes.size() == 1);
    CHECK_THAT(result.notes[0], contains_text("1 run in 15 takes 1.50 ms, so the mean is"));
  }
  int run_index = 0;
  const auto mostly_empty_body = [&](cudaStream_t stream) {
    if (++run_index % 5 == 0) test::launch_spin(500us, stream);
  };
  CHECK_THAT(catch_measure_error(mostly_empty_body).what(),
             contains_text("no work in most runs") && contains_text("the mean is"));
}

TEST_CASE("a body that fails throws, and measuring still works afterwards", "[measure][events]") {
  int remaining_runs = 0;
  const auto make_failing_body = [&](auto fail) {
    remaining_runs = 100;  // Enough to reach the runs that use the blocking kernel.
    return [&remaining_runs, fail](cudaStream_t stream) {
      test::launch_spin(10us, stream);
      if (--remaining_runs == 0) fail(stream);
    };
  };
  const gputime::error unchecked =
      catch_measure_error(make_failing_body(test::launch_invalid_kernel));
  CHECK_THAT(unchecked.what(), contains_text("failed in the body"));
  CHECK(unchecked.code() != 0);
  CHECK(cudaPeekAtLastError() == cudaSuccess);

  const auto throwing_body =
      make_failing_body([](cudaStream_t) { throw std::logic_error{"thrown by the body"}; });
  CHECK_THROWS_AS(gputime::measure(throwing_body), std::logic_error);
  CHECK_FALSE(test::is_stream_busy());

  gputime::on_error([](const gputime::error&) {});
  const auto checked_body = [](cudaStream_t stream) {
    GPUTIME_LAUNCH(test::launch_invalid_kernel(stream));
  };
  CHECK_THAT(catch_measure_error(checked_body).what(), contains_text("a check failed"));

  CHECK(gputime::measure(make_spin_body(10us), make_options()).median ==
        approx_duration{11us, 1500ns});
}

TEST_CASE("measure throws when a kernel faults", "[measure][fault][events]") {
  const gputime::error faulted = catch_measure_error(test::launch_faulting_kernel);
  CHECK_THAT(faulted.name(), contains_text("ILLEGAL_ADDRESS") || contains_text("IllegalAddress"));
}

TEST_CASE("measure neither fails on nor clears an error that was already pending",
          "[measure][events]") {
  const auto options = make_options();
  test::leave_error_pending();
  const auto result = gputime::measure(make_spin_body(10us), options);
  CHECK_THAT(result.notes.back(), contains_text("already pending"));
  CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
}

TEST_CASE("compare identifies the slower body, on the caller's stream", "[measure][events]") {
  auto options = make_options(1s);
  options.stream = test::make_stream();
  const auto slower_body = [&](cudaStream_t) { test::launch_spin(110us, options.stream); };
  const auto result = gputime::compare(make_spin_body(100us), slower_body, options);
  INFO(result);
  CHECK(result.different);
  CHECK(result.ratio > 1.07);
  CHECK(result.ratio < 1.13);
  CHECK(cudaStreamSynchronize(options.stream) == cudaSuccess);
}
