#pragma once

#include <gputime/detail/host_clock.hpp>
#include <gputime/detail/operation_observer.hpp>

#include <cstddef>
#include <cstdint>

namespace gputime::backends::cuda_event {

/// What executes an operation. All but copies between the host and the device count as `compute`.
enum class gpu_engine : std::uint8_t { compute, upload, download };

/// When an operation runs, relative to the call that submits it, if its stream is idle.
enum class call_timing : std::uint8_t {
  asynchronous,     ///< It starts as the call returns.
  staged_upload,    ///< It starts once the call has copied a first chunk to pinned memory.
  blocking,         ///< It starts as the call begins, and the call waits for its end.
  staged_download,  ///< Likewise, and the call then copies a last chunk out of pinned memory.
  concurrent,       ///< It starts as the call begins, and the call may return before its end.
  unknown,
};

/// A kernel, graph, memset, copy or prefetch that the program has submitted.
struct observed_operation {
  /// The driver's chunk size for copies to and from pageable memory.
  static constexpr std::size_t staging_bytes = std::size_t{1} << 20U;
  /// Up to this size, the duration of a download is its latency.
  static constexpr std::size_t max_small_download_bytes = 4'096;

  /// Queries the driver for the kind of a copy's memory.
  static observed_operation classify(const detail::observed_call& call) noexcept;

  [[nodiscard]] bool is_blocking() const noexcept {
    return timing == call_timing::blocking || timing == call_timing::staged_download;
  }
  [[nodiscard]] bool is_small_download() const noexcept {
    return engine == gpu_engine::download && byte_count <= max_small_download_bytes;
  }

  detail::call_kind kind = detail::call_kind::kernel;
  gpu_engine engine = gpu_engine::compute;
  call_timing timing = call_timing::asynchronous;
  /// It runs as a kernel, so an event after it costs more than after a copy.
  bool is_kernel = true;
  bool is_async_call = true;
  bool switches_engine = false;  ///< The stream's previous operation used another engine.
  std::size_t byte_count = 0;
  detail::host_time entry_time;
  detail::host_time return_time;
};

}  // namespace gputime::backends::cuda_event
