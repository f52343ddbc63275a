#pragma once

#include <gputime/calibration.hpp>
#include <gputime/detail/cuda/context.hpp>

#include <atomic>
#include <cstddef>
#include <deque>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "backends/graph_timestamp/replay_ring.hpp"
#include "backends/graph_timestamp/timestamp_kernels.hpp"
#include "core/measurement_sink.hpp"

namespace gputime::backends::graph_timestamp {

/// A site (see `timestamp_kernels`) that is assigned to a region. Its address never changes.
struct timing_site {
  timing_site(std::size_t site_index, core::region_record& region, core::measurement_sink& owner)
      : index{site_index}, record{region}, sink{owner} {}

  const std::size_t index;
  core::region_record& record;
  core::measurement_sink& sink;
  replay_reader reader;
  /// A capture has its begin kernel and no end kernel, so its counters no longer match.
  std::atomic<bool> is_retired{false};
  // As the last capture declared. The sink's lock guards them.
  double bytes = 0;
  double flops = 0;
};

/// The timestamp kernels of one context, and the regions that their sites are assigned to. All
/// threads share it.
class site_table {
 public:
  /// Loads and calibrates the kernels. `context` is current, and its events are calibrated.
  /// @throws gputime::error If a driver call fails.
  explicit site_table(detail::context& context);

  [[nodiscard]] detail::context& get_context() const noexcept { return context_; }
  [[nodiscard]] const graph_calibration& get_calibration() const noexcept { return calibration_; }
  /// Valid while the context is alive.
  [[nodiscard]] const timestamp_kernels& get_kernels() const noexcept { return *kernels_; }

  /// The site for a new capture of the region of `record`; null if none is left.
  timing_site* assign_site(core::region_record& record, core::measurement_sink& sink);

  /// Reports the replays that have finished, with no CUDA call.
  void report_replays();

  /// If the context is destroyed, reports the last replays and frees the rings.
  void release_if_destroyed();

 private:
  struct region_sites {
    std::vector<timing_site*> sites;
    std::size_t next_index = 0;
  };

  void report_replay(timing_site& site, const replay& finished, detail::host_time now) const;

  detail::context& context_;
  std::optional<timestamp_kernels> kernels_;
  graph_calibration calibration_;
  std::mutex mutex_;  // Taken before any sink's lock.
  std::deque<timing_site> sites_;
  std::unordered_map<const core::region_record*, region_sites> sites_by_record_;
};

}  // namespace gputime::backends::graph_timestamp
