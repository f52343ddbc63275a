// A separate file, so that only a program that prewarms has to link a CUDA runtime.
#include <gputime/prewarm.hpp>

#include <sstream>

#include "bindings/thread_state.hpp"

namespace {

using gputime::bindings::catch_exceptions;
using gputime::bindings::set_error;

gputime_status to_status(const gputime::prewarm_report& report) {
  for (const gputime::prewarmed_device& device : report.devices) {
    if (device.ready) continue;
    std::ostringstream text;
    text << device;
    return set_error(gputime_not_ready, text.str());
  }
  return report.ok() ? gputime_ok : set_error(gputime_not_ready, report.problem);
}

}  // namespace

gputime_status gputime_prewarm_all_devices() {
  return catch_exceptions([] { return to_status(gputime::prewarm_all_devices()); });
}

gputime_status gputime_prewarm_current_device() {
  return catch_exceptions([] { return to_status(gputime::prewarm_current_device()); });
}

gputime_status gputime_prewarm_local_rank_device(int* device) {
  if (device != nullptr) *device = -1;
  return catch_exceptions([=] {
    const gputime::prewarm_report report = gputime::prewarm_local_rank_device();
    if (device != nullptr && !report.devices.empty()) *device = report.devices.front().device;
    return to_status(report);
  });
}
