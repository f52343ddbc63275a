#pragma once

#include <gputime/detail/cuda/context.hpp>

#include "backends/graph_timestamp/graph_thread_backend.hpp"
#include "core/limits.hpp"
#include "core/timing_backend.hpp"
#include "support/append_only_list.hpp"

namespace gputime::backends::graph_timestamp {

/// Times a captured region on every replay of its graph, with two kernels that read `%globaltimer`.
/// Call `flush_host_results` often enough that no `replay_ring` wraps around.
class graph_backend final : public core::timing_backend {
 public:
  explicit graph_backend(core::limit_tracker& limits)
      : timing_backend{{.kind = backend_kind::graph_timestamp, .times_replays = true}},
        limits_{limits} {}

  /// Enables timing in `context`, which is current, if its events are calibrated. It loads a
  /// module, which a region may not do.
  /// @throws gputime::error If a driver call fails.
  void prepare_context(detail::context& context);

  core::thread_backend& create_thread_backend(core::measurement_sink& sink,
                                              support::thread_clock& clock) override {
    return threads_.emplace(traits, sink, clock, limits_, tables_);
  }

  void flush_host_results() override;
  void describe(profile& result) const override;

 private:
  core::limit_tracker& limits_;
  site_table_list tables_;
  support::append_only_list<graph_thread_backend> threads_;
};

}  // namespace gputime::backends::graph_timestamp
