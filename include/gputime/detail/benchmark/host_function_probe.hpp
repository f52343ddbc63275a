// Finds host functions in a body's work. No CUDA call lists them, but the driver runs all of a
// context's host functions on one thread, so such work cannot finish while that thread is occupied.
#pragma once

#include <gputime/detail/benchmark/benchmark_driver.hpp>
#include <gputime/detail/benchmark/benchmark_stream.hpp>
#include <gputime/detail/host_clock.hpp>

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

namespace gputime::detail {

/// Occupies the driver's host function thread until this object is destroyed, or until a deadline.
/// The context must be current.
class GPUTIME_MAY_THROW GPUTIME_LOCAL host_function_blocker {
 public:
  /// Returns once the thread is occupied, or `deadline` has passed.
  host_function_blocker(context& owning_context, host_time deadline)
      : context_{owning_context}, state_{std::make_shared<shared_state>()} {
    state_->deadline = deadline;
    require_success(get_driver().create_stream(&stream_, CU_STREAM_NON_BLOCKING));
    // The function owns a reference, because after a fault nothing can wait for it.
    auto* const argument = new std::shared_ptr<shared_state>{state_};
    if (get_benchmark_driver().launch_host_function(stream_, block_thread, argument) !=
        CUDA_SUCCESS) {
      delete argument;
      return;
    }
    while (!state_->has_started && get_host_time() < deadline) std::this_thread::yield();
  }
  ~host_function_blocker() {
    state_->is_released = true;
    if (!context_.is_alive()) return;
    get_driver().synchronize_stream(stream_);
    get_driver().destroy_stream(stream_);
  }
  host_function_blocker(const host_function_blocker&) = delete;
  host_function_blocker& operator=(const host_function_blocker&) = delete;

 private:
  struct shared_state {
    host_time deadline;
    std::atomic<bool> has_started{false};
    std::atomic<bool> is_released{false};
  };

  static void block_thread(void* argument) {
    const std::unique_ptr<std::shared_ptr<shared_state>> reference{
        static_cast<std::shared_ptr<shared_state>*>(argument)};
    shared_state& state = **reference;
    state.has_started = true;
    while (!state.is_released && get_host_time() < state.deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds{20});
    }
  }

  context& context_;
  std::shared_ptr<shared_state> state_;
  CUstream stream_ = nullptr;
};

/// Returns whether the stream of `body` waits for a host function. `body` must not synchronize the
/// device, and `wall_time` is the host time of one whole run.
GPUTIME_MAY_THROW GPUTIME_LOCAL inline bool detect_host_function(benchmark_stream& stream,
                                                                 const stream_work& body,
                                                                 duration wall_time) {
  using namespace std::chrono_literals;
  // A run can also be late by chance, so it is repeated with longer timeouts.
  for (const duration margin : {duration{100us}, duration{3ms}, duration{30ms}}) {
    stream.enqueue_setup();
    stream.synchronize_device();
    const host_time deadline = get_host_time() + 1.5 * wall_time + margin;
    bool is_late = false;
    {
      const host_function_blocker blocker{stream.get_context(), deadline};
      stream.invoke_body(body);
      stream.synchronize();
      is_late = get_host_time() >= deadline;
    }
    stream.synchronize_device();
    if (!is_late) return false;
  }
  return true;
}

}  // namespace gputime::detail
