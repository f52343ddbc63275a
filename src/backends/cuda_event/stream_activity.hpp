#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>

#include "backends/cuda_event/observed_operation.hpp"

namespace gputime::backends::cuda_event {

/// What all threads have submitted to one stream, inside or outside regions. Streams whose hashes
/// collide share an object, and each then appears to be used by another thread.
class alignas(64) stream_activity {
 public:
  /// A default stream is that of the calling thread and its current context.
  static stream_activity& get(CUstream stream) noexcept;

  /// Counts a host function or a wait.
  void add_blocking_item() noexcept {
    blocking_item_count_.fetch_add(1, relaxed);
    add_item();
  }

  void add_item(bool is_serialized = false) noexcept {
    item_count_.fetch_add(1, relaxed);
    recent_serializations_.store(2 * recent_serializations_.load(relaxed) + (is_serialized ? 1 : 0),
                                 relaxed);
  }

  /// Counts `operation`, and sets its `switches_engine`. `has_synchronized` is whether its thread
  /// has waited for the GPU since its previous operation.
  void add_operation(observed_operation& operation, detail::call_source source,
                     bool has_synchronized) noexcept;

  /// gputime has recorded an event on the stream.
  void add_event() noexcept { item_count_at_event_.store(get_item_count(), relaxed); }

  /// Operations, host functions and waits. Wraps on overflow.
  [[nodiscard]] std::uint32_t get_item_count() const noexcept { return item_count_.load(relaxed); }

  [[nodiscard]] std::uint32_t get_blocking_item_count() const noexcept {
    return blocking_item_count_.load(relaxed);
  }

  /// The kernels that gputime's events have kept from overlapping their predecessors by
  /// programmatic dependent launch. Wraps on overflow.
  [[nodiscard]] std::uint32_t get_serialized_count() const noexcept {
    return serialized_count_.load(relaxed);
  }

  /// Whether the item with the 0-based `index` is such a kernel, if it is one of the last 64.
  [[nodiscard]] bool was_serialized(std::uint32_t index) const noexcept {
    const std::uint32_t age = get_item_count() - 1 - index;
    return age < 64 && (recent_serializations_.load(relaxed) >> age & 1U) != 0;
  }

  [[nodiscard]] gpu_engine get_last_engine() const noexcept { return last_engine_.load(relaxed); }

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;

  std::atomic<std::uint64_t> recent_serializations_{0};  // A bit for each item, newest lowest.
  std::atomic<std::uint32_t> item_count_{0};
  std::atomic<std::uint32_t> blocking_item_count_{0};
  std::atomic<std::uint32_t> item_count_at_event_{0};
  std::atomic<std::uint32_t> serialized_count_{0};
  std::atomic<std::uint32_t> consecutive_dependent_count_{0};
  std::atomic<gpu_engine> last_engine_{gpu_engine::compute};
};

}  // namespace gputime::backends::cuda_event
