// The keys of a saved profile, listed once for the writer and the reader. docs/format.md describes
// them. Both are visitors with these operations:
//
//   visit_required(key, member)
//       Always written. The reader rejects a file without it.
//   visit_defaulted(key, member[, default_value])
//       Always written. A file may omit it.
//   visit_sparse(key, member[, default_value])
//       Written unless it equals `default_value`, which is zero or empty if not given.
//   visit_flattened(key, optional_member)
//       Returns the optional's value, or null. The value's keys belong to the current object, and
//       the reader takes the presence of `key` to mean that there is a value.
//   visit_null(key)
//       Written as null, and ignored by the reader.
//   visit_object(key, visit_members)
//       A nested object, whose keys `visit_members(visitor)` visits.
#pragma once

#include "model/metrics.hpp"
#include "output/json/names.hpp"

#include <gputime/profile.hpp>

namespace gputime::output::json {

/// `const T&` for the writer and `T&` for the reader.
template <class Visitor, class T>
using field_reference = typename Visitor::template reference<T>;

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, slow_call> call) {
  visitor.visit_defaulted("number", call.number);
  visitor.visit_sparse("rank", call.rank);
  visitor.visit_sparse("tag", call.tag);
  visitor.visit_defaulted("began_ns", call.began);
  visitor.visit_required("time_ns", call.time);
  visitor.visit_sparse("at_least_ns", call.at_least, call.time);
  visitor.visit_sparse("host_ns", call.host, call.time);
  visitor.visit_sparse("off_processor_ns", call.off_processor);
  visitor.visit_sparse("nested_calls", call.nested_calls);
  visitor.visit_sparse("busy_ns", call.busy);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, declared_work> work) {
  visitor.visit_defaulted("amount", work.amount);
  visitor.visit_required("calls", work.calls);
  visitor.visit_required("time_ns", work.time);
  visitor.visit_defaulted("upper_bound", work.upper_bound);
}

/// If `has_bounded_calls` and the file has no "upper_bound" key, every statistic is read as an
/// upper bound.
template <class Visitor>
void visit_time_fields(Visitor& visitor, field_reference<Visitor, std::optional<statistics>> times,
                       field_reference<Visitor, std::optional<estimate>> estimated,
                       bool has_bounded_calls) {
  if (auto* const values = visitor.visit_flattened("total_ns", times)) {
    visitor.visit_required("total_ns", values->total);
    visitor.visit_defaulted("first_ns", values->first);
    visitor.visit_required("median_ns", values->median);
    visitor.visit_required("mean_ns", values->mean);
    visitor.visit_required("min_ns", values->min);
    visitor.visit_required("p95_ns", values->p95);
    visitor.visit_required("max_ns", values->max);
    visitor.visit_defaulted(
        "upper_bound", values->upper_bound,
        statistics::flags{has_bounded_calls, has_bounded_calls, has_bounded_calls,
                          has_bounded_calls, has_bounded_calls, has_bounded_calls,
                          has_bounded_calls});
    visitor.visit_defaulted("at_least_ns", values->at_least,
                            has_bounded_calls ? duration{} : values->total);
    visitor.visit_sparse("slowest", values->slowest);
    visitor.visit_sparse("distribution", values->distribution);
    visitor.visit_sparse("bytes", values->bytes);
    visitor.visit_sparse("flops", values->flops);
  } else {
    for (const upper_bound_flag& flag : upper_bound_flags) visitor.visit_null(flag.first);
  }
  if (auto* const estimated_value = visitor.visit_flattened("estimated_total_ns", estimated)) {
    visitor.visit_required("estimated_total_ns", estimated_value->total);
    visitor.visit_defaulted("estimated_margin_ns", estimated_value->margin);
  }
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, launch_shape> shape) {
  visitor.visit_required("grid", shape.grid);
  visitor.visit_required("block", shape.block);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, operation> gpu_operation) {
  visitor.visit_required("name", gpu_operation.name);
  visitor.visit_defaulted("kind", gpu_operation.kind);
  visitor.visit_required("calls", gpu_operation.calls);
  visitor.visit_required("total_ns", gpu_operation.total);
  visitor.visit_required("min_ns", gpu_operation.min);
  visitor.visit_required("max_ns", gpu_operation.max);
  visitor.visit_sparse("bytes", gpu_operation.bytes);
  visitor.visit_sparse("shape", gpu_operation.shape);
  visitor.visit_sparse("shapes_differ", gpu_operation.shapes_differ);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, rank_time> time) {
  visitor.visit_required("total_ns", time.total);
  visitor.visit_required("rank", time.rank);
  visitor.visit_defaulted("host", time.host);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, rank_spread> spread) {
  visitor.visit_required("ranks", spread.ranks);
  visitor.visit_required("min", spread.min);
  visitor.visit_required("mean_ns", spread.mean);
  visitor.visit_required("max", spread.max);
  visitor.visit_defaulted("upper_bound", spread.upper_bound);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, region_ranks> ranks) {
  visitor.visit_required("count", ranks.count);
  visitor.visit_defaulted("gpu", ranks.gpu);
  visitor.visit_defaulted("host", ranks.host);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, region> region) {
  visitor.visit_required("path", region.path);
  visitor.visit_defaulted("device", region.device);
  // These precede "gpu", whose defaults depend on `bounded`.
  model::for_each_metric([&](const auto& metric) {
    if (metric.presence == model::json_presence::required) {
      visitor.visit_required(metric.key, region.*metric.member);
    } else if (metric.presence == model::json_presence::always) {
      visitor.visit_defaulted(metric.key, region.*metric.member);
    }
  });
  visitor.visit_object("gpu", [&](Visitor& nested) {
    visit_time_fields(nested, region.gpu, region.estimated_gpu, region.bounded > 0);
  });
  visitor.visit_object("host", [&](Visitor& nested) {
    visit_time_fields(nested, region.host, region.estimated_host, false);
  });
  model::for_each_metric([&](const auto& metric) {
    if (metric.presence == model::json_presence::sparse) {
      visitor.visit_sparse(metric.key, region.*metric.member);
    }
  });
  visitor.visit_sparse("operations", region.operations);
  visitor.visit_sparse("slowest_tag", region.slowest_tag);
  visitor.visit_sparse("ranks", region.ranks);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, calibration> costs) {
  visitor.visit_defaulted("busy_bias_ns", costs.busy_bias);
  visitor.visit_defaulted("shallow_bias_ns", costs.shallow_bias);
  visitor.visit_defaulted("uncertainty_ns", costs.uncertainty);
  visitor.visit_defaulted("idle_bias_ns", costs.idle_bias);
  visitor.visit_defaulted("empty_pair_ns", costs.empty_pair);
  visitor.visit_defaulted("launch_ns", costs.launch);
  visitor.visit_defaulted("round_trip_ns", costs.round_trip);
  visitor.visit_sparse("small_download_ns", costs.small_download);
  visitor.visit_sparse("blocking_copy_ns", costs.blocking_copy);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, timestamp_cost> cost) {
  visitor.visit_defaulted("bias_ns", cost.bias);
  visitor.visit_defaulted("pair_ns", cost.pair);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, graph_calibration> costs) {
  visitor.visit_defaulted("tick_ns", costs.tick);
  visitor.visit_defaulted("alone", costs.alone);
  visitor.visit_defaulted("abutting", costs.abutting);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, device_health> health) {
  visitor.visit_defaulted("watched_ns", health.watched);
  visitor.visit_defaulted("power_limited_ns", health.power_limited);
  visitor.visit_defaulted("heat_limited_ns", health.heat_limited);
  visitor.visit_defaulted("slowed_down", health.slowed_down);
  visitor.visit_defaulted("other_processes", health.other_processes);
  visitor.visit_defaulted("utilization", health.utilization);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, device_profile> device) {
  visitor.visit_required("ordinal", device.ordinal);
  visitor.visit_defaulted("name", device.name);
  visitor.visit_defaulted("uuid", device.uuid);
  visitor.visit_defaulted("pci_bus_id", device.pci_bus_id);
  visitor.visit_defaulted("compute_capability", device.compute_capability);
  visitor.visit_defaulted("nvml_index", device.nvml_index);
  visitor.visit_defaulted("peak_bytes_per_second", device.peak_bandwidth);
  visitor.visit_defaulted("l2_bytes", device.l2_bytes);
  visitor.visit_defaulted("prewarmed", device.prewarmed);
  visitor.visit_defaulted("health", device.health);
  visitor.visit_defaulted("correction", device.correction);
  visitor.visit_defaulted("graph_correction", device.graph_correction);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, finding> failure) {
  visitor.visit_required("kind", failure.kind);
  visitor.visit_defaulted("path", failure.path);
  visitor.visit_defaulted("message", failure.message);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, rank_finding> failure) {
  visitor.visit_required("kind", failure.kind);
  visitor.visit_defaulted("path", failure.path);
  visitor.visit_defaulted("message", failure.message);
  visitor.visit_required("rank", failure.rank);
  visitor.visit_defaulted("host", failure.host);
  visitor.visit_required("ranks", failure.ranks);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, rank_range> range) {
  visitor.visit_required("first", range.first);
  visitor.visit_required("last", range.last);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, merged_ranks> ranks) {
  visitor.visit_required("count", ranks.count);
  visitor.visit_sparse("job_size", ranks.job_size);
  visitor.visit_sparse("job", ranks.job);
  visitor.visit_sparse("included", ranks.included);
  visitor.visit_sparse("missing", ranks.missing);
  visitor.visit_sparse("digests", ranks.digests);
  visitor.visit_defaulted("findings", ranks.findings);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, run_environment> environment) {
  visitor.visit_defaulted("launch_blocking", environment.launch_blocking);
  visitor.visit_defaulted("local_ranks", environment.local_ranks);
  visitor.visit_defaulted("opened_every_device", environment.opened_every_device);
  visitor.visit_defaulted("rank", environment.rank);
  visitor.visit_defaulted("ranks", environment.ranks);
  visitor.visit_defaulted("host", environment.host);
  visitor.visit_sparse("job", environment.job);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, budget_use> usage) {
  visitor.visit_defaulted("allowed", usage.allowed);
  visitor.visit_defaulted("timing", usage.timing);
  visitor.visit_defaulted("counting", usage.counting);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, start_up_cost> cost) {
  visitor.visit_defaulted("driver_ns", cost.driver);
  visitor.visit_defaulted("contexts_ns", cost.contexts);
  visitor.visit_defaulted("loading_ns", cost.loading);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, track> timeline_track) {
  visitor.visit_defaulted("device", timeline_track.device);
  visitor.visit_defaulted("name", timeline_track.name);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, trace_event> event) {
  visitor.visit_required("name", event.name);
  visitor.visit_required("track", event.track);
  visitor.visit_required("began_ns", event.began);
  visitor.visit_required("time_ns", event.time);
  visitor.visit_sparse("tag", event.tag);
  visitor.visit_sparse("upper_bound", event.upper_bound);
  visitor.visit_sparse("failed", event.failed);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, trace> timeline) {
  visitor.visit_defaulted("left_out", timeline.left_out);
  visitor.visit_defaulted("names", timeline.names);
  visitor.visit_defaulted("tracks", timeline.tracks);
  visitor.visit_defaulted("events", timeline.events);
}

template <class Visitor>
void visit_fields(Visitor& visitor, field_reference<Visitor, profile> data) {
  visitor.visit_defaulted("clock", data.clock);
  visitor.visit_sparse("observed", data.observed);
  visitor.visit_sparse("cupti_refused", data.cupti_refused);
  visitor.visit_sparse("dropped_records", data.dropped_records);
  visitor.visit_sparse("start_up", data.start_up);
  visitor.visit_defaulted("driver", data.driver);
  visitor.visit_defaulted("wall_ns", data.wall);
  visitor.visit_defaulted("partial", data.partial);
  visitor.visit_defaulted("environment", data.environment);
  visitor.visit_defaulted("limits_passed", data.limits_passed);
  visitor.visit_defaulted("budget", data.budget);
  visitor.visit_defaulted("devices", data.devices);
  visitor.visit_required("regions", data.regions);
  visitor.visit_defaulted("findings", data.findings);
  visitor.visit_sparse("ranks", data.ranks);
  visitor.visit_sparse("timeline", data.timeline);
}

}  // namespace gputime::output::json
