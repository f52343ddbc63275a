#pragma once

#include <gputime/detail/cuda/context.hpp>
#include <gputime/detail/host_clock.hpp>

#include "core/frame.hpp"
#include "core/region_tree.hpp"
#include "core/shared_state.hpp"
#include "core/thread_backend_set.hpp"
#include "support/spin_lock.hpp"
#include "support/thread_clock.hpp"

namespace gputime::core {

/// Finds the context and the backend of each of a thread's GPU invocations, and begins and ends its
/// measurement there. Call it without the lock, and on that thread unless a function says
/// otherwise.
class gpu_measurement_controller {
 public:
  using frame = detail::frame;

  gpu_measurement_controller(shared_state& shared, support::spin_lock& lock,
                             support::thread_clock& clock, region_tree& tree,
                             thread_backend_set& backends)
      : shared_{shared}, lock_{lock}, clock_{clock}, tree_{tree}, backends_{backends} {}

  /// Makes `opened` a GPU frame, and sets its record and start time.
  void begin_measurement(frame& opened, detail::host_time entry_time);

  /// Returns the host time at which the program's own work ended.
  detail::host_time end_measurement(frame& open);

  /// For `scoped_timer::stop`. Does nothing unless `open` is a GPU frame that is not stopped.
  void stop_measurement(frame& open, bool is_on_owning_thread = true);

  /// For `scoped_timer::also`. Likewise.
  void add_stream(frame& open, cudaStream_t stream);

  /// Stops `open` if its backend would otherwise use `stream`, which is about to be destroyed.
  void on_stream_destroy(frame& open, cudaStream_t stream);

  /// Returns the host time at which it ended. `open` is a GPU frame, and may be stopped.
  detail::host_time end_measurement_on_other_thread(frame& open);

  /// Only the owning thread can extend a measurement, so this leaves the invocation untimed.
  void add_stream_on_other_thread(frame& open, cudaStream_t stream);

 private:
  void bind_context(frame& opened);
  void begin_in_backend(frame& opened);
  void abort_with_lock(frame& open, untimed_cause cause) noexcept;
  void move_to_current_device(frame& open);

  shared_state& shared_;
  support::spin_lock& lock_;
  support::thread_clock& clock_;
  region_tree& tree_;
  thread_backend_set& backends_;
};

}  // namespace gputime::core
