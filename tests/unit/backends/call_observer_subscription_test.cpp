#include "intercept/cupti_callback/call_observer_subscription.hpp"

#include <gputime/error.hpp>

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <catch2/catch_test_macros.hpp>
#include <simulator/shared_library.hpp>
#include <simulator/sim.hpp>
#include <support/recording_observer.hpp>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "intercept/cupti_callback/other_profilers.hpp"

namespace {

namespace cupti_callback = gputime::intercept::cupti_callback;
using cupti_callback::call_observer_subscription;
using gputime::detail::call_kind;

struct subscription_fixture {
  subscription_fixture() { subscription.subscribe(); }

  void launch_kernel() const { sim::shared_library::launch_spin({}, stream); }

  /// Makes a call whose entry is reported, and whose exit callback is lost.
  void make_interrupted_call() {
    observer.enter_action = [this] { subscription.unsubscribe(); };
    launch_kernel();
    observer.enter_action = {};
    REQUIRE(observer.get_open_call_count() == 1);
  }

  const sim::cupti_status& status = sim::get_cupti_status();
  cudaStream_t stream = sim::shared_library::create_stream();
  cupti_callback::cupti_library cupti = cupti_callback::cupti_library::load();
  test::recording_observer observer;
  call_observer_subscription subscription{cupti, observer};
};

/// Counts each thread's open calls.
struct depth_observer final : gputime::detail::operation_observer {
  void on_call_enter(const gputime::detail::observed_call& /*call*/,
                     gputime::detail::call_source /*source*/) noexcept override {
    ++entry_count;
    if (depth++ != 0) ++violation_count;
  }
  void on_call_exit(bool /*has_succeeded*/) noexcept override {
    ++exit_count;
    if (--depth != 0) ++violation_count;
  }

  static inline thread_local int depth = 0;
  std::atomic<int> entry_count{0};
  std::atomic<int> exit_count{0};
  std::atomic<int> violation_count{0};
};

}  // namespace

TEST_CASE_METHOD(subscription_fixture, "a subscription reports a library's calls and arguments") {
  sim::shared_library::compute_dot_product({}, stream);
  REQUIRE(observer.get_kinds() ==
          std::vector{call_kind::kernel, call_kind::copy, call_kind::synchronization});
  for (const test::recorded_call& call : observer.calls) {
    CHECK(call.reported_by == gputime::detail::call_source::cupti_callback);
    CHECK(call.stream == stream);
    CHECK(call.has_succeeded == true);
  }
  const test::recorded_call& copy = observer.calls[1];
  CHECK(copy.byte_count == sizeof(double));
  CHECK(copy.source.is_device);
  CHECK_FALSE(copy.destination.is_device);

  CHECK(cudaMemset(nullptr, 0, 1) == cudaErrorInvalidValue);
  CHECK(observer.calls.back().stream == cudaStreamLegacy);
  CHECK(observer.calls.back().has_succeeded == false);
}

TEST_CASE_METHOD(subscription_fixture, "a subscription reports each kind of stream call") {
  void* memory = nullptr;
  cudaEvent_t event = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  REQUIRE(cudaEventCreate(&event) == cudaSuccess);
  REQUIRE(cudaMallocAsync(&memory, 8, stream) == cudaSuccess);
  REQUIRE(cudaMemsetAsync(memory, 0, 8, stream) == cudaSuccess);
  REQUIRE(cudaLaunchHostFunc(stream, [](void*) {}, nullptr) == cudaSuccess);
  REQUIRE(cudaStreamWaitEvent(stream, event) == cudaSuccess);
  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
  REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  REQUIRE(cudaGraphInstantiate(&executable, graph) == cudaSuccess);
  REQUIRE(cudaGraphLaunch(executable, stream) == cudaSuccess);
  REQUIRE(cudaStreamDestroy(stream) == cudaSuccess);
  for (const test::recorded_call& call : observer.calls) CHECK(call.stream == stream);
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  CHECK(observer.calls.back().stream == nullptr);
  CHECK(observer.get_kinds() ==
        std::vector{call_kind::allocation, call_kind::memset, call_kind::host_function,
                    call_kind::stream_wait, call_kind::capture_begin, call_kind::graph,
                    call_kind::stream_destruction, call_kind::device_synchronization});
}

TEST_CASE_METHOD(subscription_fixture, "pausing stops the reports without disabling a callback") {
  const std::uint64_t initial_enable_count = status.enable_call_count;
  subscription.pause();
  for (int i = 0; i < 10; ++i) launch_kernel();
  CHECK(status.enable_call_count == initial_enable_count);
  CHECK(observer.calls.empty());

  subscription.resume();
  launch_kernel();
  CHECK(observer.get_kinds() == std::vector{call_kind::kernel});
}

TEST_CASE_METHOD(subscription_fixture, "a call that is open at a pause still reports its exit") {
  observer.enter_action = [this] { subscription.pause(); };
  launch_kernel();
  REQUIRE(observer.calls.size() == 1);
  CHECK(observer.calls[0].has_succeeded == true);
}

TEST_CASE_METHOD(subscription_fixture, "a lost exit is reported once, and marked as interrupted") {
  std::vector<bool> interruption_flags;
  observer.exit_action = [&] {
    interruption_flags.push_back(call_observer_subscription::is_completing_interrupted_call());
    // Outside a callback, CUPTI reports the observer's own calls.
    sim::shared_library::synchronize_stream(stream);
  };
  make_interrupted_call();
  subscription.subscribe();
  SECTION("on request") {
    call_observer_subscription::complete_interrupted_call();
    call_observer_subscription::complete_interrupted_call();
    CHECK(observer.get_open_call_count() == 0);
  }
  SECTION("at the next entry") {}
  launch_kernel();
  CHECK(observer.get_kinds() == std::vector{call_kind::kernel, call_kind::kernel});
  CHECK(interruption_flags == std::vector{true, false});
}

TEST_CASE_METHOD(subscription_fixture, "an exit whose entry was not reported is ignored") {
  subscription.unsubscribe();
  const auto subscribe = [](void* target) {
    static_cast<call_observer_subscription*>(target)->subscribe();
  };
  const std::uint64_t initial_callback_count = status.callback_count;
  // The simulator runs a host function inside the call that submits it.
  REQUIRE(cudaLaunchHostFunc(stream, subscribe, &subscription) == cudaSuccess);
  CHECK(status.callback_count == initial_callback_count + 1);
  CHECK(observer.calls.empty());
}

TEST_CASE_METHOD(subscription_fixture, "unsubscribing releases CUPTI for another tool") {
  test::recording_observer other_observer;
  call_observer_subscription other_subscription{cupti, other_observer};
  CHECK_THROWS_AS(other_subscription.subscribe(), gputime::error);
  subscription.unsubscribe();
  other_subscription.subscribe();
  CHECK_THROWS_AS(subscription.subscribe(), gputime::error);
  subscription.resume();
  subscription.unsubscribe();
  launch_kernel();
  CHECK(observer.calls.empty());
  CHECK(other_observer.calls.size() == 1);
}

TEST_CASE_METHOD(subscription_fixture, "a fatal CUPTI error ends the subscription") {
  CHECK_FALSE(subscription.has_failed());
  subscription.pause();
  sim::raise_cupti_fatal_error();
  CHECK(subscription.has_failed());
  CHECK_FALSE(status.has_subscriber);
  subscription.resume();
  launch_kernel();
  CHECK(observer.calls.empty());
  CHECK_THROWS_AS(subscription.subscribe(), gputime::error);
}

TEST_CASE_METHOD(subscription_fixture,
                 "after a fork, a subscription neither reports nor calls CUPTI") {
  const std::uint64_t initial_enable_count = status.enable_call_count;
  subscription.disable_after_fork();
  launch_kernel();
  subscription.pause();
  launch_kernel();
  subscription.unsubscribe();
  CHECK(observer.calls.empty());
  CHECK(status.enable_call_count == initial_enable_count);
  CHECK(status.has_subscriber);
}

TEST_CASE("each entry has one exit while another thread changes the subscription") {
  const auto cupti = cupti_callback::cupti_library::load();
  depth_observer observer;
  call_observer_subscription subscription{cupti, observer};
  std::atomic<bool> is_stopping{false};
  const auto submit_work = [&] {
    cudaStream_t stream = sim::shared_library::create_stream();
    while (!is_stopping) sim::shared_library::compute_dot_product({}, stream);
    call_observer_subscription::complete_interrupted_call();
  };
  std::thread first_thread{submit_work};
  std::thread second_thread{submit_work};
  std::mt19937 generator{1};
  for (int step = 0; step < 200 || observer.entry_count < 1'000; ++step) {
    switch (generator() % 4) {
      case 0:
        subscription.subscribe();
        break;
      case 1:
        subscription.unsubscribe();
        break;
      case 2:
        subscription.pause();
        break;
      default:
        subscription.resume();
    }
    std::this_thread::yield();
  }
  is_stopping = true;
  first_thread.join();
  second_thread.join();
  CHECK(observer.violation_count == 0);
  CHECK(observer.exit_count == observer.entry_count);
}

TEST_CASE("gputime's own copy of CUPTI is no sign of another profiler, and an injected tool is") {
  cupti_callback::cupti_library::load();
  CHECK_FALSE(cupti_callback::may_other_profiler_need_cupti());
  setenv("CUDA_INJECTION64_PATH", "tool.so", 1);
  CHECK(cupti_callback::may_other_profiler_need_cupti().value_or("").contains(
      "CUDA_INJECTION64_PATH"));
}

TEST_CASE("a copy of CUPTI that the program loaded is a sign of another profiler") {
  CHECK_FALSE(cupti_callback::may_other_profiler_need_cupti());
  const std::string name = "libcupti.so." + std::to_string(CUDA_VERSION / 1'000);
  REQUIRE(dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL) != nullptr);
  cupti_callback::cupti_library::load();
  CHECK(cupti_callback::may_other_profiler_need_cupti() == "the program has loaded CUPTI itself");
}
