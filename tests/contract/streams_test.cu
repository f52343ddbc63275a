// Regions in programs that create and destroy streams, contexts and timers.
#include <gputime/profile.hpp>
#include <support/library_settings.hpp>
#include <support/platform.hpp>
#include <support/profile_queries.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <catch2/catch_test_macros.hpp>

#include <unistd.h>

#include <future>
#include <optional>

using namespace std::chrono_literals;
using namespace test;
using gputime::scoped_timer;
using gputime::snapshot;
using gputime::untimed_cause;

namespace {

template <class Body>
auto run_on_another_thread(Body body) {
  return std::async(std::launch::async, body).get();
}

/// Calls whose events were read before their context was destroyed are timed, and the others are
/// lost. CUPTI's records outlive their context.
void check_timed_or_lost(const gputime::region& region, std::uint64_t call_count) {
  if (is_cupti_selected()) CHECK(count_timed_calls(region) == call_count);
  CHECK(region.calls == call_count);
  CHECK(count_timed_calls(region) + count_untimed_calls(region, untimed_cause::lost) == call_count);
  if (region.gpu) CHECK(to_microseconds(region.gpu->min) > 900);
}

/// Checks one call that enqueued `enqueued_time` of work and was still open when its context was
/// destroyed.
void check_outlived_context(const gputime::region& region, std::chrono::nanoseconds enqueued_time) {
  if (!is_cupti_selected()) return check_untimed(region, 1, untimed_cause::lost);
  CHECK(count_timed_calls(region) == 1);
  CHECK(std::chrono::abs(region.gpu.value().total - enqueued_time) <= enqueued_time / 10);
}

}  // namespace

TEST_CASE("a region neither initializes the driver nor creates or binds a context") {
  skip_without_gpu();
  const auto time_idle_region = [](const char* name) {
    {
      GPUTIME_REGION(name);
      busy_wait(1ms);
    }
    snapshot();
    return get_current_context();
  };
  unsigned flags = 0;
  int is_context_active = 0;
  const auto get_context_state = TEST_DRIVER(cuDevicePrimaryCtxGetState);

  time_idle_region("no context");
  CHECK(get_context_state(0, &flags, &is_context_active) == CUDA_ERROR_NOT_INITIALIZED);

  GPUTIME_CHECK(TEST_DRIVER(cuInit)(0));
  CHECK(time_idle_region("no context") == nullptr);
  GPUTIME_CHECK(get_context_state(0, &flags, &is_context_active));
  CHECK(is_context_active == 0);

  cudaStream_t stream = make_stream();
  enqueue_steps("step", stream);
  CHECK(run_on_another_thread([&] { return time_idle_region("helper thread"); }) == nullptr);
  CHECK(run_on_another_thread([stream] {
          {
            GPUTIME_REGION("borrowed stream", stream);
          }
          return get_current_context();
        }) == nullptr);

  const gputime::profile profile = snapshot();
  check_steps(profile, "step");
  const gputime::region no_context_region = get_region(profile, "no context");
  check_untimed(no_context_region, 2, untimed_cause::no_context);
  REQUIRE(no_context_region.host);
  CHECK(to_microseconds(no_context_region.host->total) > 1'900);
}

TEST_CASE("a region is timed until its own thread destroys its stream") {
  skip_without_gpu();
  cudaStream_t persistent_stream = make_prewarmed_stream();
  const auto destroy_stream_in_region = [](const char* name, auto destroy) {
    for (int i = 0; i < 3; ++i) {
      cudaStream_t stream = make_stream();
      GPUTIME_REGION("outer", stream);
      GPUTIME_REGION(name, stream);
      launch_spin(1ms, stream);
      GPUTIME_CHECK(destroy(stream));
      busy_wait(10ms);
    }
  };
  destroy_stream_in_region("own thread",
                           [](cudaStream_t stream) { return cudaStreamDestroy(stream); });
  destroy_stream_in_region("other thread", [](cudaStream_t stream) {
    return run_on_another_thread([stream] { return cudaStreamDestroy(stream); });
  });
  {
    scoped_timer timer{"extra stream", persistent_stream};
    cudaStream_t extra_stream = make_stream();
    timer.also(extra_stream);
    launch_spin(5ms, extra_stream);
    GPUTIME_CHECK(cudaStreamDestroy(extra_stream));
  }
  {
    cudaStream_t stream = make_stream();
    scoped_timer timer{"last phase", stream};
    GPUTIME_CHECK(cudaStreamDestroy(stream));
    timer.next("no stream left");
  }

  const gputime::profile profile = snapshot();
  check_steps(profile, "outer/own thread");
  CHECK(get_region(profile, "outer").calls == 6);
  check_timed(get_region(profile, "extra stream"), 1, 5ms);
  if (is_cupti_selected()) {
    check_steps(profile, "outer/other thread");
    check_steps(profile, "outer", 2);
    CHECK(get_region(profile, "no stream left").gpu.value().total == 0ns);
  } else {
    // Recording the end event on the destroying thread would race with the region's own thread.
    check_untimed(get_region(profile, "outer/other thread"), 3, untimed_cause::lost);
    CHECK(count_timed_calls(get_region(profile, "outer")) == 3);
    CHECK(get_region(profile, "no stream left").untimed == 1);
  }
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
}

TEST_CASE("each request may have its own stream") {
  skip_without_gpu();
  make_prewarmed_stream();
  constexpr int request_count = 2'000;
  for (int i = 0; i < request_count; ++i) {
    cudaStream_t stream = make_stream();
    launch_in_region("request", 50us, stream);
    if (i % 8 == 0) GPUTIME_CHECK(cudaStreamSynchronize(stream));
    GPUTIME_CHECK(cudaStreamDestroy(stream));
  }
  check_timed(get_region(snapshot(), "request"), request_count, 50us, launch_latency_tolerance);
}

TEST_CASE("a program may create and destroy its own contexts") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  CUcontext primary_context = get_current_context();
  CUcontext created_context = nullptr;
  GPUTIME_CHECK(get_driver_function<CUresult(CUcontext*, unsigned, CUdevice)>("cuCtxCreate_v2")(
      &created_context, 0, 0));
  run_steps("already read", make_stream());
  snapshot();
  CHECK(get_current_context() == created_context);
  run_steps("unread", nullptr);
  {
    GPUTIME_REGION("open", make_stream());
    GPUTIME_CHECK(TEST_DRIVER(cuCtxDestroy)(created_context));
  }
  CHECK(get_current_context() == primary_context);
  run_steps("primary", stream);

  const gputime::profile profile = snapshot();
  check_steps(profile, "already read");
  check_timed_or_lost(get_region(profile, "unread"), 3);
  check_outlived_context(get_region(profile, "open"), 0ms);
  check_steps(profile, "primary");
}

TEST_CASE("a device reset keeps every closed call, and timing continues afterwards") {
  skip_without_gpu();
  run_on_another_thread(
      [stream = make_prewarmed_stream()] { enqueue_steps("other thread", stream); });
  {
    cudaStream_t stream = make_stream();
    GPUTIME_REGION("open", stream);
    enqueue_steps("still running", stream);
    GPUTIME_CHECK(cudaDeviceReset());
  }
  run_steps("afterwards", make_stream());
  CHECK(cudaPeekAtLastError() == cudaSuccess);

  const gputime::profile profile = snapshot();
  check_steps(profile, "other thread");
  check_steps(profile, "open/still running");
  check_timed_or_lost(get_region(profile, "open"), 1);
  check_steps(profile, "afterwards");
}

TEST_CASE("a context reset that is not intercepted loses only the unread calls") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  run_steps("already read", stream);
  snapshot();
  {
    GPUTIME_REGION("open", stream);
    enqueue_steps("unread", stream);
    GPUTIME_CHECK(TEST_DRIVER(cuDevicePrimaryCtxReset)(0));
  }
  {
    GPUTIME_REGION("in between");
  }
  cudaDeviceReset();  // The runtime must be reset too, and may return an error.
  cudaGetLastError();
  run_steps("afterwards", make_stream());

  const gputime::profile profile = snapshot();
  check_steps(profile, "already read");
  check_timed_or_lost(get_region(profile, "open/unread"), 3);
  check_outlived_context(get_region(profile, "open"), 3ms);
  CHECK(get_region(profile, "in between").untimed == 1);
  check_steps(profile, "afterwards");
}

TEST_CASE("a snapshot does not wait for a faulted context whose reset was not intercepted") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  {
    GPUTIME_REGION("failing", stream);
    launch_faulting_kernel(stream);
  }
  CHECK(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
  TEST_DRIVER(cuDevicePrimaryCtxReset)(0);

  alarm(10);  // Makes a hang fail before ctest's timeout.
  const gputime::region failing = get_region(snapshot(), "failing");
  alarm(0);
  CHECK(failing.calls == 1);
  CHECK(count_timed_calls(failing) == 0);
}

TEST_CASE("timers may end out of order, on another thread, or after their thread has exited") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  std::optional<scoped_timer> first;
  std::optional<scoped_timer> second;

  launch_spin(5ms, stream);
  first.emplace("first", stream);
  launch_spin(1ms, stream);
  second.emplace("second", stream);
  launch_spin(2ms, stream);
  first.reset();
  launch_spin(4ms, stream);
  second.reset();

  first.emplace("cross-thread", stream);
  launch_spin(1ms, stream);
  run_on_another_thread([&] { first.reset(); });

  run_on_another_thread([&] { first.emplace("orphan", stream); });
  first->tag(1);
  first->also(make_stream());
  first->stop();
  first.reset();

  run_steps("afterwards", stream);
  const gputime::profile profile = snapshot();
  check_timed(get_region(profile, "first"), 1, 3ms);
  check_timed(get_region(profile, "second"), 1, 6ms);
  check_timed(get_region(profile, "cross-thread"), 1, 1ms, launch_latency_tolerance);
  check_untimed(get_region(profile, "orphan"), 1, untimed_cause::moved);
  check_steps(profile, "afterwards");
}

TEST_CASE("a region over two streams runs from the earliest start to the latest end") {
  skip_without_gpu();
  cudaStream_t late_stream = make_prewarmed_stream();
  cudaStream_t early_stream = make_stream();
  for (int i = 0; i < 5; ++i) {
    launch_spin(2ms, early_stream);
    wait_for_stream(late_stream, early_stream);
    launch_spin(3ms, late_stream);
    scoped_timer timer{"both", late_stream};
    launch_spin(2ms, late_stream);
    timer.also(early_stream);
    launch_spin(1ms, early_stream);
    timer.stop();
    GPUTIME_CHECK(cudaDeviceSynchronize());
  }
  check_timed(get_region(snapshot(), "both"), 5, 5ms);
}

TEST_CASE("phases that share CUDA events each get their own time") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  for (int i = 0; i < 50; ++i) {
    scoped_timer timer{"predict", stream};
    launch_spin(200us, stream);
    timer.next("correct");
    launch_in_region("inner", 400us, stream);
    timer.next("check");
    launch_spin(100us, stream);
  }
  const gputime::profile profile = snapshot();
  check_timed(get_region(profile, "predict"), 50, 200us);
  check_timed(get_region(profile, "correct"), 50, 400us);
  check_timed(get_region(profile, "correct/inner"), 50, 400us);
  check_timed(get_region(profile, "check"), 50, 100us);
}

TEST_CASE("a stream wait between two adjacent regions is attributed to neither") {
  skip_without_gpu();
  cudaStream_t stream = make_prewarmed_stream();
  cudaStream_t other_stream = make_stream();
  cudaEvent_t other_stream_done = nullptr;
  GPUTIME_CHECK(cudaEventCreateWithFlags(&other_stream_done, cudaEventDisableTiming));
  constexpr int iteration_count = 200;
  for (int i = 0; i < iteration_count; ++i) {
    launch_spin(300us, other_stream);
    GPUTIME_CHECK(cudaEventRecord(other_stream_done, other_stream));
    launch_in_region("before", 20us, stream);
    cudaStreamWaitEvent(stream, other_stream_done);
    launch_in_region("after", 20us, stream);
    GPUTIME_CHECK(cudaStreamSynchronize(stream));
  }
  const gputime::region after = get_region(snapshot(), "after");
  check_timed(after, iteration_count, 20us, launch_latency_tolerance);
  CHECK(to_microseconds(after.gpu->p95) < 100);
}
