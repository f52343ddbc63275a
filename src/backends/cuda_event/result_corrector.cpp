#include "backends/cuda_event/result_corrector.hpp"

#include "backends/cuda_event/device_calibration.hpp"
#include "model/histogram.hpp"

namespace gputime::backends::cuda_event {
namespace {

constexpr std::size_t max_groups_per_record = 8'192;

std::uint16_t quantize(double value, unsigned mantissa_bits) {
  return static_cast<std::uint16_t>(
      model::get_logarithmic_bucket(static_cast<std::uint64_t>(value), mantissa_bits));
}

/// Returns `result` plus `factor` times the additive members of `other`.
raw_result add_scaled(raw_result result, const raw_result& other, double factor) {
  result.span.totals.add(other.span.totals, factor);
  result.span.edges.add(other.span.edges, factor);
  result.metadata.preceding_skipped_count += factor * other.metadata.preceding_skipped_count;
  result.metadata.bytes += factor * other.metadata.bytes;
  result.metadata.flops += factor * other.metadata.flops;
  return result;
}

void add_corrected_time(core::region_accumulator& destination, const raw_result& result,
                        std::uint64_t count, const calibration* calibrated) {
  const detail::time_sample time = compute_span_time(result.span, calibrated);
  if (result.span.totals.max_host_wait > duration::zero()) destination.metrics.dry += count;
  // The wait includes the event's own latency, during which a busy stream would not be idle.
  if (calibrated != nullptr && result.is_adjacent_launch && !time.is_upper_bound &&
      result.span.totals.max_host_wait > calibrated->launch / 2 && time.value > duration::zero()) {
    destination.metrics.starved += count;
  }
  destination.add_gpu_time(backend_kind::cuda_event, time, result.metadata,
                           result.has_pending_error, count);
}

}  // namespace

// The elapsed time is kept to 0.2%; what only enters its correction needs less precision.
result_corrector::group_key result_corrector::make_group_key(const raw_result& result) {
  const detail::raw_event_measurement& raw = result.span.totals;
  const edge_delays& edges = result.span.edges;
  const core::invocation_metadata& metadata = result.metadata;
  std::uint16_t flags = 0;
  for (const bool flag :
       {metadata.is_first, metadata.bytes > 0, metadata.flops > 0, result.has_pending_error,
        result.is_adjacent_launch, raw.excess_event_overhead > duration::zero(),
        raw.copy_segments > 0, edges.engine_switches > 0, edges.copy_ends > 0,
        edges.blocking_ends > 0, result.span.is_anchored, result.span.is_small_download}) {
    flags = static_cast<std::uint16_t>(2 * flags + (flag ? 1 : 0));
  }
  return {
      quantize(
          detail::clamp_to_zero(raw.elapsed - edges.known_delay - edges.launch_wait).count() / 8,
          9),
      quantize(raw.max_host_wait.count() / 128, result.span.is_anchored ? 0 : 3),
      quantize(raw.overlapped_host_time.count() / 512, 1),
      quantize(edges.launch_wait.count() / 512, 0),
      quantize(edges.max_wait.count() / 128, 1),
      quantize(edges.variable_delay.count() / 512, 1),
      quantize(raw.deep_queue_segments, 3),
      quantize(raw.shallow_queue_segments, 1),
      quantize(raw.idle_segments, 1),
      quantize(raw.short_segments, 1),
      flags};
}

void result_corrector::add_result(core::region_record& record, const raw_result& result,
                                  unsigned event_count, const calibration* calibrated) {
  core::region_accumulator& accumulator = record.accumulator;
  if (calibrated != nullptr) {
    if (!deferred_.empty() && deferred_.contains(&record)) apply_calibration(record, *calibrated);
    accumulator.metrics.overhead += compute_event_overhead(1, event_count, *calibrated);
    return add_corrected_time(accumulator, result, 1, calibrated);
  }

  deferred_results& deferred = deferred_[&record];
  ++deferred.timed_count;
  deferred.event_count += event_count;
  const group_key key = make_group_key(result);
  if (deferred.groups.size() >= max_groups_per_record && !deferred.groups.contains(key)) {
    return add_corrected_time(accumulator, result, 1, nullptr);
  }
  result_group& group = deferred.groups[key];
  ++group.count;
  group.sum = add_scaled(result, group.sum, 1);
  accumulator.provisional_mean = result.span.totals.elapsed;
}

void result_corrector::add_unused_events(core::region_record& record, unsigned event_count,
                                         const calibration* calibrated) {
  if (calibrated != nullptr) {
    record.accumulator.metrics.overhead += compute_event_overhead(0, event_count, *calibrated);
  } else {
    deferred_[&record].event_count += event_count;
  }
}

void result_corrector::add_deferred_results(const core::region_record& record,
                                            core::region_accumulator& destination,
                                            const calibration* calibrated) const {
  const auto entry = deferred_.find(&record);
  if (entry == deferred_.end()) return;
  const deferred_results& deferred = entry->second;
  destination.provisional_mean = {};
  for (const auto& [key, group] : deferred.groups) {
    const raw_result mean =
        add_scaled(group.sum, group.sum, 1 / static_cast<double>(group.count) - 1);
    add_corrected_time(destination, mean, group.count, calibrated);
  }
  if (calibrated != nullptr) {
    destination.metrics.overhead +=
        compute_event_overhead(deferred.timed_count, deferred.event_count, *calibrated);
  }
}

void result_corrector::apply_calibration(core::region_record& record,
                                         const calibration& calibrated) {
  add_deferred_results(record, record.accumulator, &calibrated);
  deferred_.erase(&record);
}

}  // namespace gputime::backends::cuda_event
