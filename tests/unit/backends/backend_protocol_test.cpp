// The order in which the core calls a backend, as a mock backend sees it.
#include <catch2/catch_test_macros.hpp>

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/operation_attribution.hpp"
#include "core/timing_backend.hpp"
#include "unit/backends/stream_fixture.hpp"

namespace {

namespace core = gputime::core;
using call_list = std::vector<std::string>;

class mock_backend final : public core::timing_backend, public core::thread_backend {
 public:
  explicit mock_backend(core::backend_traits backend)
      : timing_backend{backend}, thread_backend{backend} {}

  thread_backend& create_thread_backend(core::measurement_sink& /*sink*/,
                                        gputime::support::thread_clock& /*clock*/) override {
    return *this;
  }
  core::begin_result begin_measurement(const core::measurement_request& /*request*/) override {
    calls.emplace_back("begin");
    return {thread_backend::traits.observes_operations ? nullptr : &state_};
  }
  core::end_result end_measurement(core::measurement_handle /*handle*/) override {
    calls.emplace_back("end");
    return {gputime::detail::get_host_time()};
  }
  core::end_result end_measurement_on_other_thread(core::measurement_handle /*handle*/) override {
    calls.emplace_back("end on other thread");
    return {gputime::detail::get_host_time()};
  }
  void restrict_to_named_streams(core::measurement_handle /*handle*/) noexcept override {
    calls.emplace_back("restrict");
  }
  void on_return_to_program(gputime::detail::host_time /*now*/) noexcept override {
    calls.emplace_back("return");
  }
  void abort_measurement(core::measurement_handle /*handle*/) noexcept override {
    calls.emplace_back("abort");
  }
  void submit_measurement(core::measurement_handle handle,
                          const core::pending_invocation& /*invocation*/) override {
    calls.emplace_back(handle != nullptr ? "submit" : "submit null");
  }
  void discard_measurement(core::measurement_handle /*handle*/) override {
    calls.emplace_back("discard");
  }
  core::measurement_handle begin_attributed_measurement(core::region_node& node,
                                                        core::region_record& /*record*/,
                                                        bool /*is_host_region*/) override {
    calls.push_back("attribute " + node.name);
    return &state_;
  }

  call_list calls;

 private:
  core::measurement_state state_;
};

struct protocol_fixture : unit_test::stream_fixture {
  explicit protocol_fixture(bool observes_operations = false)
      : backend{{gputime::backend_kind::cuda_event, observes_operations}} {
    shared.stream_backend = &backend;
    shared.observes_operations = observes_operations;
  }

  void observe_operation() {
    gputime::detail::frame* const target = core::find_attribution_target(recorder.stack);
    const std::lock_guard guard{recorder.sink.lock};
    core::attribute_operation(target, backend, 0);
  }

  mock_backend backend;
};

}  // namespace

TEST_CASE("a timed invocation is begun, ended and submitted, and stays pending") {
  protocol_fixture fixture;
  fixture.recorder.close_region(fixture.open_gpu_region("region"));
  CHECK(fixture.backend.calls == call_list{"begin", "end", "submit", "return"});
  CHECK(fixture.get_region("region").untimed_by.at(gputime::untimed_cause::unfinished) == 1);
}

TEST_CASE("host regions and unmeasured invocations never reach a backend") {
  protocol_fixture fixture;
  fixture.recorder.close_region(fixture.open_host_region("host"));
  fixture.shared.region_mode = gputime::mode::nvtx;
  fixture.recorder.close_region(fixture.open_gpu_region("range"));
  CHECK(fixture.backend.calls.empty());
}

TEST_CASE("a failed invocation is ended and discarded") {
  protocol_fixture fixture;
  auto& frame = fixture.open_gpu_region("region");
  fixture.recorder.on_check_failed(cudaErrorInvalidValue, "cudaErrorInvalidValue");
  fixture.recorder.close_region(frame);
  CHECK(fixture.backend.calls == call_list{"begin", "end", "discard", "return"});
  CHECK(fixture.get_region("region").failed == 1);
}

// A backend that was told of a return would let the next region start at an earlier end event.
TEST_CASE("an aborted invocation is discarded, with no end and no return") {
  protocol_fixture fixture;
  auto& frame = fixture.open_gpu_region("region");
  fixture.shared.is_cuda_shut_down = true;
  fixture.recorder.close_region(frame);
  CHECK(fixture.backend.calls == call_list{"begin", "abort", "discard"});
  CHECK(fixture.get_region("region").untimed == 1);
}

TEST_CASE("overlapping invocations are restricted as they end, and later ones as they begin") {
  protocol_fixture fixture;
  auto& first = fixture.open_gpu_region("first");
  auto& second = fixture.open_gpu_region("second");
  fixture.backend.calls.clear();
  fixture.recorder.close_region(first);
  fixture.recorder.close_from_other_thread(second);
  fixture.recorder.close_region(fixture.open_gpu_region("first"));
  CHECK(fixture.backend.calls == call_list{"end", "restrict", "submit", "return",
                                           "end on other thread", "restrict", "submit", "begin",
                                           "restrict", "end", "submit", "return"});
}

TEST_CASE("a stopped invocation is submitted once, and gets its host time only as it closes") {
  protocol_fixture fixture;
  auto& frame = fixture.open_gpu_region("region");
  fixture.recorder.submit_stopped_invocations();
  fixture.recorder.gpu_controller.stop_measurement(frame);
  fixture.recorder.submit_stopped_invocations();
  fixture.recorder.submit_stopped_invocations();
  const gputime::region open = fixture.list_regions(true).at(0);
  CHECK(open.calls == 1);
  CHECK(open.open_calls == 1);
  CHECK_FALSE(open.host.has_value());

  fixture.recorder.close_region(frame);
  const gputime::region closed = fixture.list_regions(true).at(0);
  CHECK(fixture.backend.calls == call_list{"begin", "end", "submit"});
  CHECK(closed.calls == 1);
  CHECK(closed.open_calls == 0);
  CHECK(closed.host.has_value());
}

TEST_CASE("an operation is attributed once to each open invocation that has not stopped") {
  protocol_fixture fixture{true};
  auto& host = fixture.open_host_region("host");
  auto& stopped = fixture.open_gpu_region("stopped");
  fixture.recorder.gpu_controller.stop_measurement(stopped);
  auto& inner = fixture.open_gpu_region("inner");
  fixture.backend.calls.clear();

  fixture.observe_operation();
  fixture.observe_operation();
  for (auto* frame : {&inner, &stopped, &host}) fixture.recorder.close_region(*frame);
  CHECK(fixture.backend.calls ==
        call_list{"attribute host", "attribute inner", "submit", "submit null", "discard"});
}
