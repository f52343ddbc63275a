#include "backends/graph_timestamp/graph_backend.hpp"

#include <mutex>

namespace gputime::backends::graph_timestamp {

void graph_backend::prepare_context(detail::context& context) {
  const std::lock_guard lock{context.setup_mutex};
  if (find_site_table(tables_, context) == nullptr && context.get_calibration() != nullptr) {
    tables_.emplace(context);
  }
}

void graph_backend::flush_host_results() {
  for (site_table& table : tables_) {
    table.report_replays();
    table.release_if_destroyed();
  }
}

void graph_backend::describe(profile& result) const {
  for (device_profile& device : result.devices) {
    for (const site_table& table : tables_) {
      if (table.get_context().get_device() != device.ordinal) continue;
      device.graph_correction = table.get_calibration();
    }
  }
}

}  // namespace gputime::backends::graph_timestamp
