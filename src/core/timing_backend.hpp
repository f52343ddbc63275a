#pragma once

#include <gputime/profile.hpp>

#include <cuda.h>

#include <functional>
#include <optional>
#include <set>

#include "core/measurement_sink.hpp"
#include "core/region_tree_merger.hpp"
#include "core/thread_backend.hpp"
#include "core/trace_builder.hpp"
#include "support/thread_clock.hpp"

namespace gputime::core {

/// Which results a collection waits for: those of the invocations that are closed when it begins.
struct collection_request {
  std::optional<int> device{};  ///< Empty for all devices.
  /// Also waits for operations that were submitted outside every region.
  bool includes_unattributed = false;
};

/// One way of measuring GPU time. A process has one object of each backend, which owns a
/// `thread_backend` for each thread that has used it.
class timing_backend {
 public:
  /// Reports what has finished to the sinks, without waiting, and returns whether that completes
  /// the collection. The session calls one at a time, and only while CUDA is usable.
  using poll_function = std::function<bool()>;

  timing_backend(const timing_backend&) = delete;
  timing_backend& operator=(const timing_backend&) = delete;

  /// `sink` and `clock` belong to the calling thread, and must outlive this backend.
  virtual thread_backend& create_thread_backend(measurement_sink& sink,
                                                support::thread_clock& clock) = 0;

  virtual poll_function begin_collection(const collection_request& /*request*/) {
    return [] { return true; };
  }

  /// How long `snapshot()` may wait for a collection to complete.
  [[nodiscard]] virtual duration get_snapshot_timeout() const noexcept { return duration::max(); }

  /// Calibrates `device`, or all devices, where results still need that. CUDA is usable.
  virtual void calibrate_devices(std::optional<int> /*device*/) {}

  /// Reports the results that can be read with no CUDA call.
  virtual void flush_host_results() {}

  /// The last call before CUDA shuts down.
  virtual void finish() {}

  /// Adds the ordinals of devices that were used, though perhaps by no region.
  virtual void add_used_devices(std::set<int>& /*devices*/) const {}

  /// Adds the operations that were submitted outside every region.
  virtual void add_unattributed_results(region_tree_merger& /*regions*/,
                                        trace_builder& /*timeline*/) const {}

  /// Moves them instead, and restarts the counts that `describe` has just reported. Operations that
  /// are still pending go into the next profile.
  virtual void take_unattributed_results(region_tree_merger& /*regions*/,
                                         trace_builder& /*timeline*/) {}

  /// Fills in the members of `result` that concern this backend. Its devices are already listed.
  virtual void describe(profile& /*result*/) const {}

  /// Discards what the backend holds outside its thread backends.
  virtual void reset() {}

  /// The handle `stream` is about to become invalid.
  virtual void on_stream_destroy(CUstream /*stream*/) noexcept {}

  const backend_traits traits;

 protected:
  explicit timing_backend(backend_traits backend) noexcept : traits{backend} {}
  ~timing_backend() = default;
};

}  // namespace gputime::core
