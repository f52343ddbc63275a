#pragma once

#include <optional>

#include "backends/cuda_event/call_observer.hpp"
#include "backends/cuda_event/event_thread_backend.hpp"
#include "core/shared_state.hpp"
#include "core/timing_backend.hpp"
#include "support/append_only_list.hpp"

namespace gputime::backends::cuda_event {

/// Times a region with CUDA events around its operations, less their calibrated cost.
/// docs/accuracy.md describes the method.
class event_backend final : public core::timing_backend {
 public:
  explicit event_backend(core::shared_state& shared)
      : timing_backend{{.kind = backend_kind::cuda_event}},
        observer{shared, *this},
        shared_{shared} {}

  core::thread_backend& create_thread_backend(core::measurement_sink& sink,
                                              support::thread_clock& clock) override {
    return threads_.emplace(traits, sink, clock, shared_.limits, observer.callbacks);
  }

  poll_function begin_collection(const core::collection_request& request) override;
  void calibrate_devices(std::optional<int> device) override;
  void describe(profile& result) const override;
  void on_stream_destroy(CUstream stream) noexcept override;

  call_observer observer;

 private:
  core::shared_state& shared_;
  support::append_only_list<event_thread_backend> threads_;
};

}  // namespace gputime::backends::cuda_event
