// Which region the CUPTI backend gives the operations of a thread that has none open.
#include <gputime/gputime.hpp>

#include <support/finding_assertions.hpp>
#include <support/library_settings.hpp>
#include <support/platform.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <poll.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <thread>

using namespace std::chrono_literals;

namespace {

/// The region "step" names one stream and launches a 1 ms kernel on another, as an NVTX range does.
class worker_fixture {
 public:
  worker_fixture() {
    test::skip_without_gpu();
    test::select_cupti();
    named_stream = test::make_prewarmed_stream();
    stream = test::make_stream();
  }

  /// Runs `work` on a new thread inside "step/wait", whose thread sleeps or else spins meanwhile.
  gputime::profile run_step(bool is_sleeping, const std::function<void()>& work) const {
    {
      GPUTIME_REGION("step", named_stream);
      test::launch_spin(1ms, stream);
      GPUTIME_REGION("wait", named_stream);
      std::atomic<bool> is_done{false};
      std::thread worker{[&] {
        cudaSetDevice(0);
        poll(nullptr, 0, 50);  // Real time, in which the first thread reaches its wait.
        work();
        is_done = true;
      }};
      while (!is_sleeping && !is_done) std::this_thread::yield();
      worker.join();
    }
    GPUTIME_CHECK(cudaDeviceSynchronize());
    return gputime::snapshot();
  }

  cudaStream_t named_stream = nullptr;
  cudaStream_t stream = nullptr;
};

/// The worker launches one kernel of 4 ms.
void check_claimed(const gputime::profile& profile) {
  const gputime::region wait = test::get_region(profile, "step/wait");
  test::check_timed(wait, 1, 4ms);
  CHECK(test::count_operations(wait) == 1);
  CHECK(wait.concurrent == gputime::duration::zero());
  CHECK(test::get_region(profile, "step").busy.value() > 4ms);
}

void check_not_claimed(const gputime::profile& profile) {
  const gputime::region wait = test::get_region(profile, "step/wait");
  CHECK(wait.gpu.value().total == gputime::duration::zero());
  CHECK(wait.concurrent > 3.9ms);
  CHECK(wait.concurrent < 4.1ms);
  test::check_timed(test::get_region(profile, "step"), 1, 1ms);
  CHECK(test::count_operations(test::get_region(profile, test::outside_regions_name)) == 1);
  CHECK_THAT(test::format_table(profile), test::contains_text("not counted: 4.0"));
}

}  // namespace

TEST_CASE_METHOD(worker_fixture, "a worker's kernel on a named stream is the region's", "[cupti]") {
  check_claimed(run_step(false, [&] { test::launch_spin(4ms, named_stream); }));
}

TEST_CASE_METHOD(worker_fixture, "a worker's kernel belongs to the thread that waits for it",
                 "[cupti]") {
  check_claimed(run_step(true, [&] { test::launch_spin(4ms, stream); }));
}

TEST_CASE_METHOD(worker_fixture, "a thread that is running claims no other thread's kernel",
                 "[cupti]") {
  check_not_claimed(run_step(false, [&] { test::launch_spin(4ms, stream); }));
}

TEST_CASE_METHOD(worker_fixture, "a thread that waits claims no kernel on an unrelated stream",
                 "[cupti]") {
  check_not_claimed(run_step(true, [] { test::launch_spin(4ms, test::make_stream()); }));
}

TEST_CASE_METHOD(worker_fixture, "a loader's copies are not claimed", "[cupti]") {
  void* memory = nullptr;
  GPUTIME_CHECK(cudaMalloc(&memory, sizeof(int)));
  const gputime::profile profile = run_step(true, [&] {
    const int value = 1;
    cudaMemcpyAsync(memory, &value, sizeof value, cudaMemcpyHostToDevice, stream);
  });
  CHECK(test::count_operations(test::get_region(profile, "step/wait")) == 0);
  CHECK(test::get_region(profile, "step/wait").concurrent > gputime::duration::zero());
}

TEST_CASE_METHOD(worker_fixture, "another request's region keeps its own kernels", "[cupti]") {
  const gputime::profile profile =
      run_step(true, [&] { test::launch_in_region("request", 4ms, stream); });
  test::check_timed(test::get_region(profile, "request"), 1, 4ms);
  test::check_timed(test::get_region(profile, "step"), 1, 1ms);
}

TEST_CASE_METHOD(worker_fixture, "an autograd thread's regions nest in the waiting one",
                 "[cupti]") {
  const gputime::profile profile = run_step(true, [&] {
    pthread_setname_np(pthread_self(), "pt_autograd_0");
    test::launch_in_region("operator", 4ms, stream);
  });
  const gputime::region nested = test::get_region(profile, "step/wait/operator");
  test::check_timed(nested, 1, 4ms);
  CHECK(test::count_operations(nested) == 1);
  test::check_timed(test::get_region(profile, "step/wait"), 1, 4ms);
  CHECK(test::count_operations(test::get_region(profile, "step/wait")) == 0);
}
