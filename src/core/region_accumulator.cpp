#include "core/region_accumulator.hpp"

#include <algorithm>
#include <utility>

#include "model/metrics.hpp"
#include "model/operations.hpp"

namespace gputime::core {

void region_accumulator::count_failed(const std::string& error_name, std::uint64_t count) {
  if (metrics.failed == 0) metrics.error = error_name;
  metrics.failed += count;
}

void region_accumulator::count_untimed(untimed_cause cause, std::uint64_t count) {
  metrics.untimed += count;
  metrics.untimed_by[cause] += count;
}

void region_accumulator::add_gpu_time(backend_kind backend, const detail::time_sample& time,
                                      const invocation_metadata& metadata, bool has_pending_error,
                                      std::uint64_t count) {
  if (has_pending_error) {
    if (time.value == duration::zero()) return count_failed(metrics.pending_error, count);
    metrics.calls_under_pending_error += count;
  }
  model::merge_backend(metrics.backend, backend);
  if (metadata.busy_duration) {
    metrics.busy = metrics.busy.value_or(duration{}) + *metadata.busy_duration;
  }
  gpu.add(time, metadata, count);
}

void region_accumulator::discard_times(untimed_cause cause) {
  gpu = host = {};
  pending_count = metrics.untimed = metrics.calls_under_pending_error = 0;
  metrics.untimed_by.clear();
  metrics.backend = backend_kind::none;
  metrics.busy.reset();
  if (metrics.calls > metrics.failed) count_untimed(cause, metrics.calls - metrics.failed);
}

void region_accumulator::add_operation(const std::string* name, const operation& executions) {
  if (const auto [entry, is_new] = operations_.try_emplace(name, executions); !is_new) {
    entry->second.add(executions);
  }
}

void region_accumulator::merge(region_accumulator other) {
  // The earliest invocation of any thread is the region's first.
  if (other.first_start_time_ < first_start_time_) std::swap(*this, other);
  model::merge_metrics(metrics, other.metrics);
  gpu.merge(other.gpu);
  host.merge(other.host);
  pending_count += other.pending_count;
  thread_count += other.thread_count;
  is_nvtx_range = is_nvtx_range || other.is_nvtx_range;
  last_end_time_ = std::max(last_end_time_, other.last_end_time_);
  for (const auto& [name, executions] : other.operations_) add_operation(name, executions);
}

region region_accumulator::summarize(detail::host_time origin) const {
  region result;
  static_cast<region_metrics&>(result) = metrics;
  if (pending_count > 0) {
    result.untimed += pending_count;
    result.untimed_by[untimed_cause::unfinished] += pending_count;
  }
  result.bounded = gpu.get_bounded_count();
  if (result.calls_under_pending_error == 0) result.pending_error.clear();
  if (first_start_time_ <= last_end_time_) {
    result.began = first_start_time_ - origin;
    result.ended = last_end_time_ - origin;
  }

  for (const auto& [name, executions] : operations_) {
    result.operations.emplace_back(executions).name = *name;
  }
  model::sort_operations(result.operations);

  // An NVTX range that never launched anything is a host region.
  if (is_nvtx_range && metrics.busy == duration::zero() && gpu.get_count() == metrics.calls) {
    result.kind = region_kind::host;
    result.backend = backend_kind::none;
    result.busy.reset();
  } else {
    result.gpu = gpu.summarize(origin);
  }
  result.host = host.summarize(origin);
  result.slowest_tag = (result.gpu ? gpu : host).get_slowest_tag();
  if (const auto skipped = result.untimed_by.find(untimed_cause::skipped);
      skipped != result.untimed_by.end()) {
    result.estimated_gpu = gpu.estimate_total(skipped->second);
    result.estimated_host = host.estimate_total(skipped->second);
  }
  return result;
}

}  // namespace gputime::core
