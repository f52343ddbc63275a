#include "backends/graph_timestamp/site_table.hpp"

#include <gputime/detail/event_timing/calibration_stream.hpp>

#include "backends/graph_timestamp/timestamp_calibration.hpp"
#include "core/limits.hpp"
#include "model/aggregation.hpp"

namespace gputime::backends::graph_timestamp {

site_table::site_table(detail::context& context) : context_{context} {
  const detail::calibration_stream stream{context};
  kernels_.emplace(stream.get_handle());
  calibration_ = calibrate_timestamps(*kernels_, stream, context);
}

// A region's captures use several sites round-robin, so that their graphs can run concurrently.
// Half of all sites are reserved for regions that have none yet.
timing_site* site_table::assign_site(core::region_record& record, core::measurement_sink& sink) {
  constexpr std::size_t max_sites_per_region = 32;
  const std::lock_guard lock{mutex_};
  region_sites& assigned = sites_by_record_[&record];
  std::erase_if(assigned.sites, [](const timing_site* site) { return site->is_retired.load(); });
  const std::size_t free_index = calibration_site_count + sites_.size();
  const std::size_t index_limit = core::max_graph_sites / (assigned.sites.empty() ? 1 : 2);
  if (assigned.sites.size() < max_sites_per_region && free_index < index_limit) {
    assigned.next_index = assigned.sites.size();
    assigned.sites.push_back(&sites_.emplace_back(free_index, record, sink));
    const std::lock_guard guard{sink.lock};
    ++record.reference_count;  // The graph may be replayed at any later time.
  }
  if (assigned.sites.empty()) {
    sites_by_record_.erase(&record);
    return nullptr;
  }
  return assigned.sites[assigned.next_index++ % assigned.sites.size()];
}

void site_table::report_replay(timing_site& site, const replay& finished,
                               detail::host_time now) const {
  const std::lock_guard guard{site.sink.lock};
  core::region_accumulator& accumulator = site.record.accumulator;
  model::merge_kind(accumulator.metrics.kind, region_kind::graph);
  accumulator.metrics.overhead += calibration_.alone.pair;
  core::invocation_metadata metadata;
  metadata.start_time = now;
  metadata.bytes = site.bytes;
  metadata.flops = site.flops;
  accumulator.count_invocation(metadata);
  switch (finished.outcome) {
    case replay_outcome::exact:
      return accumulator.add_gpu_time(backend_kind::graph_timestamp,
                                      detail::time_sample::make_exact(finished.elapsed), metadata);
    case replay_outcome::upper_bound:
      return accumulator.add_gpu_time(backend_kind::graph_timestamp, {finished.elapsed, {}, true},
                                      metadata);
    case replay_outcome::overlapped:
      return accumulator.count_untimed(untimed_cause::unreadable);
    case replay_outcome::overwritten:
      return accumulator.count_untimed(untimed_cause::backlog);
  }
}

void site_table::report_replays() {
  const std::lock_guard lock{mutex_};
  if (!kernels_) return;
  const detail::host_time now = detail::get_host_time();
  for (timing_site& site : sites_) {
    while (const auto finished = site.reader.read_next(kernels_->get_ring(site.index))) {
      report_replay(site, *finished, now);
    }
  }
}

void site_table::release_if_destroyed() {
  if (!context_.is_marked_destroyed()) return;
  report_replays();
  const std::lock_guard lock{mutex_};
  kernels_.reset();
}

}  // namespace gputime::backends::graph_timestamp
