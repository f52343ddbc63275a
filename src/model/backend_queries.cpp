#include "model/backend_queries.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace gputime::model {
namespace {

/// A value of `profile::clock`.
struct clock_name {
  backend_kind backend;
  std::string_view name;
};

constexpr std::array clock_names{clock_name{backend_kind::cuda_event, "events"},
                                 clock_name{backend_kind::cupti_activity, "cupti"},
                                 clock_name{backend_kind::mixed, "mixed"}};

backend_kind infer_backend(const region_metrics& metrics, backend_kind run_backend) noexcept {
  if (metrics.busy || metrics.kind == region_kind::loose) return backend_kind::cupti_activity;
  if (metrics.kind == region_kind::graph) return backend_kind::graph_timestamp;
  return run_backend == backend_kind::cuda_event ? backend_kind::cuda_event : backend_kind::mixed;
}

}  // namespace

backend_kind get_run_backend(const profile& data) noexcept {
  const auto entry = std::ranges::find(clock_names, data.clock, &clock_name::name);
  return entry != clock_names.end() ? entry->backend : backend_kind::cuda_event;
}

void set_run_backend(profile& data, backend_kind backend) {
  data.clock = std::ranges::find(clock_names, backend, &clock_name::backend)->name;
}

void infer_missing_backends(profile& data) noexcept {
  const backend_kind run_backend = get_run_backend(data);
  for (region& region : data.regions) {
    if (region.gpu && region.backend == backend_kind::none) {
      region.backend = infer_backend(region, run_backend);
    }
  }
}

bool has_observed_libraries(const profile& data) { return data.observed == "cupti"; }

}  // namespace gputime::model
