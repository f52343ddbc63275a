#pragma once

#include <cstddef>
#include <cstdint>

struct CUevent_st;
struct CUstream_st;

namespace gputime::detail {

/// What a CUDA call does to a stream.
enum class call_kind : std::uint8_t {
  // GPU operations.
  kernel,
  dependent_kernel,  ///< Launched with programmatic stream serialization.
  graph,
  memset,
  copy,
  prefetch,
  // Stream-ordered, but not GPU time.
  host_function,  ///< Also a stream callback.
  stream_wait,    ///< For an event or a memory value.
  allocation,     ///< A stream-ordered allocation or release.
  // Submits nothing.
  synchronization,  ///< Waits for a stream or an event, or may wait, as `cudaFree` does.
  device_synchronization,
  capture_begin,
  stream_destruction,
  hidden_work,  ///< Not one call, but a `hidden_work_scope`.
};

constexpr bool is_gpu_operation(call_kind kind) noexcept { return kind <= call_kind::prefetch; }

/// One side of a copy.
struct copy_endpoint {
  /// Its linear address; null for a CUDA array or if it is unknown, as in a batch of copies.
  const void* address = nullptr;
  /// The call's arguments show that this is device memory. Otherwise it may be any memory.
  bool is_device = false;
};

struct observed_call {
  call_kind kind = call_kind::kernel;
  /// Stream 0 is resolved to the legacy or the per-thread stream. Null if the call has no stream.
  CUstream_st* stream = nullptr;

  // For a copy; all but `source` for a memset too.
  copy_endpoint destination{};
  copy_endpoint source{};
  std::size_t byte_count = 0;  ///< `SIZE_MAX` if it is unknown.
  bool is_async = true;        ///< It is one of the `Async` functions.

  /// The event that a synchronization spins on. Null if it may block the thread instead.
  CUevent_st* event = nullptr;
};

enum class call_source : std::uint8_t { linker_wrapper, cupti_callback };

/// Receives the program's CUDA calls, on the threads that make them. Each `on_call_enter` is
/// followed by one `on_call_exit`. Calls nest, since a runtime function calls the driver and both
/// sources may report the same call; the observer acts on the outermost one only.
class operation_observer {
 public:
  /// `call` stays valid until this function returns.
  virtual void on_call_enter(const observed_call& call, call_source source) noexcept = 0;
  virtual void on_call_exit(bool has_succeeded) noexcept = 0;

 protected:
  ~operation_observer() = default;
};

}  // namespace gputime::detail
