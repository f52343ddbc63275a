#include "session/profile_collector.hpp"

#include <algorithm>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "analysis/findings/findings.hpp"
#include "core/region_tree_merger.hpp"
#include "core/trace_builder.hpp"
#include "model/region_queries.hpp"
#include "support/exception_logging.hpp"

namespace gputime::session {
namespace {

/// A backend that observes operations submits nothing to streams, so its GPU regions cost what a
/// host region does.
duration get_host_overhead(region_kind kind, bool observes_operations) {
  if (kind != region_kind::host && (kind != region_kind::gpu || !observes_operations)) return {};
  // No initialization guard, which a child forked during a checkpoint would wait for forever.
  static constinit std::atomic<double> host_cost_ns{0};
  if (host_cost_ns == 0) host_cost_ns = core::thread_recorder::measure_host_cost(false).count();
  return duration{host_cost_ns.load()};
}

/// While it lives, invocations that close are deferred; see `pending_invocation::is_deferred`.
class deferral_scope {
 public:
  explicit deferral_scope(core::shared_state& shared) noexcept : shared_{shared} {
    shared_.defers_invocations = true;
  }
  ~deferral_scope() { shared_.defers_invocations = false; }
  deferral_scope(const deferral_scope&) = delete;
  deferral_scope& operator=(const deferral_scope&) = delete;

 private:
  core::shared_state& shared_;
};

}  // namespace

bool profile_collector::collect_results(const core::collection_request& request, duration timeout) {
  constexpr duration min_poll_interval = std::chrono::microseconds{10};
  constexpr duration max_poll_interval = std::chrono::milliseconds{5};
  const detail::host_time start_time = detail::get_host_time();
  std::vector<core::timing_backend::poll_function> polls;
  for (core::timing_backend* backend : selector_.get_backends()) {
    polls.push_back(backend->begin_collection(request));
  }
  const auto poll_backends = [&] {
    const auto lock = block_collection();
    if (!shared_.is_cuda_usable()) return true;
    std::erase_if(polls, [](const auto& poll) { return poll(); });
    return polls.empty();
  };

  bool is_complete = poll_backends();
  for (duration waited{}; !is_complete && waited < timeout;
       waited = detail::get_host_time() - start_time) {
    std::this_thread::sleep_for(std::clamp(waited / 16, min_poll_interval, max_poll_interval));
    is_complete = poll_backends();
  }

  const auto lock = block_collection();
  if (shared_.is_cuda_usable()) monitor_.sample_devices(list_used_devices());
  return is_complete;
}

std::set<int> profile_collector::list_used_devices() const {
  std::set<int> devices;
  for (const auto* backend : selector_.get_backends()) backend->add_used_devices(devices);
  return devices;
}

void profile_collector::watch_devices() {
  const auto lock = block_collection();
  if (shared_.is_cuda_usable()) monitor_.watch_devices(list_used_devices());
}

void profile_collector::calibrate_devices(std::optional<int> device) {
  const auto lock = block_collection();
  if (!shared_.is_cuda_usable()) return;
  for (core::timing_backend* backend : selector_.get_backends()) backend->calibrate_devices(device);
}

void profile_collector::collect_for_snapshot() {
  duration timeout = duration::max();
  for (const auto* backend : selector_.get_backends()) {
    timeout = std::min(timeout, backend->get_snapshot_timeout());
  }
  collect_results({}, timeout);
  calibrate_devices(std::nullopt);
}

profile profile_collector::take_snapshot() {
  collect_for_snapshot();
  return build_profile({});
}

profile profile_collector::take_snapshot_and_reset() {
  const std::lock_guard lock{snapshot_and_reset_mutex_};
  const deferral_scope deferral{shared_};
  collect_for_snapshot();
  return build_profile({.takes_results = true});
}

profile profile_collector::build_report(bool is_last) {
  return build_profile({.counts_open_invocations = true,
                        .takes_results = is_last && shared_.paths.should_free_paths()});
}

profile profile_collector::build_checkpoint() {
  return build_profile({.counts_open_invocations = true, .computes_findings = false});
}

void profile_collector::collect_final_results(duration timeout) noexcept {
  support::invoke_and_log_exceptions([&] {
    for (core::thread_recorder& recorder : recorders_) recorder.submit_stopped_invocations();
    if (collect_results({.includes_unattributed = true}, timeout)) calibrate_devices(std::nullopt);
    for (core::timing_backend* backend : selector_.get_backends()) backend->finish();
  });
  const auto lock = block_collection();
  shared_.is_cuda_shut_down = true;
}

void profile_collector::flush_host_results() {
  for (core::timing_backend* backend : selector_.get_backends()) backend->flush_host_results();
}

profile profile_collector::build_profile(build_options options) {
  const detail::host_time now = detail::get_host_time();
  const detail::host_time origin =
      options.takes_results ? start_time_.exchange(now) : start_time_.load();
  profile result;
  result.wall = now - origin;
  flush_host_results();
  core::region_tree_merger regions{
      {origin, options.counts_open_invocations,
       [this](region_kind kind) { return get_host_overhead(kind, shared_.observes_operations); }}};
  core::trace_builder timeline{origin};
  const bool frees_paths = options.takes_results && shared_.paths.restart();
  for (core::thread_recorder& recorder : recorders_) {
    if (options.takes_results) {
      recorder.take_results(regions, timeline, frees_paths);
    } else {
      recorder.copy_results(regions, timeline);
    }
  }
  monitor_.describe(result);
  for (core::timing_backend* backend : selector_.get_backends()) {
    backend->describe(result);
    if (options.takes_results) {
      backend->take_unattributed_results(regions, timeline);
    } else {
      backend->add_unattributed_results(regions, timeline);
    }
  }
  result.cupti_refused = selector_.get_cupti_failure();
  result.regions = regions.list_regions();
  if (shared_.tracing.is_enabled) result.timeline = std::move(timeline).build(shared_.tracing);

  std::uint64_t skipped_count = 0;
  for (const region& listed : result.regions) {
    skipped_count += model::get_untimed_call_count(listed, untimed_cause::skipped);
  }
  result.budget = shared_.sampler.get_usage(result.wall, skipped_count);
  result.limits_passed = shared_.limits.list_exceeded();
  if (regions.has_exceeded_depth()) result.limits_passed[limit::depth] = core::max_depth;
  if (options.takes_results) restart_usage();
  if (options.computes_findings) result.findings = analysis::compute_findings(result);
  return result;
}

void profile_collector::restart_usage() {
  shared_.tracing.offered_count = 0;
  shared_.sampler.reset_usage();
  shared_.limits.clear();
}

void profile_collector::reset() {
  flush_host_results();
  const bool frees_paths = shared_.paths.restart();
  for (core::thread_recorder& recorder : recorders_) recorder.reset(frees_paths);
  for (core::timing_backend* backend : selector_.get_backends()) backend->reset();
  restart_usage();
  start_time_ = detail::get_host_time();
}

}  // namespace gputime::session
