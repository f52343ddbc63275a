#include "session/checkpoint_writer.hpp"

#include <sys/resource.h>

#include "output/checkpoint.hpp"

namespace gputime::session {
namespace {

constexpr double max_checkpoint_cpu_fraction = 0.02;

/// Unlike wall time, this is not inflated while the process is stopped or descheduled.
duration get_thread_cpu_usage() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return std::chrono::seconds{usage.ru_utime.tv_sec + usage.ru_stime.tv_sec} +
         std::chrono::microseconds{usage.ru_utime.tv_usec + usage.ru_stime.tv_usec};
}

}  // namespace

void checkpoint_writer::enable(bool is_forked_child) {
  directory_ = support::run_state_directory::from_environment();
  process_ = support::get_process_identity(is_forked_child);
}

void checkpoint_writer::write_if_due(const std::function<profile()>& build_profile,
                                     const std::vector<std::string>& destinations) {
  remaining_delay_ -= poll_period;
  if (remaining_delay_ > duration::zero() || !directory_ || !directory_->exists()) return;
  const duration initial_usage = get_thread_cpu_usage();
  write_profile(build_profile(), destinations);
  remaining_delay_ = (get_thread_cpu_usage() - initial_usage) / max_checkpoint_cpu_fraction;
}

void checkpoint_writer::write_profile(const profile& data,
                                      const std::vector<std::string>& destinations) const {
  if (!directory_) return;
  if (data.regions.empty()) return directory_->remove_record(support::record_kind::checkpoint);
  output::write_checkpoint(*directory_, process_, destinations, data);
}

}  // namespace gputime::session
