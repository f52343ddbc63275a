#include "analysis/compare/failures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "model/backend_queries.hpp"
#include "model/region_queries.hpp"
#include "support/numbers.hpp"

namespace gputime::analysis {
namespace {

double compute_call_fraction(std::uint64_t count, std::uint64_t call_count) {
  return call_count > 0 ? static_cast<double>(count) / static_cast<double>(call_count) : 0;
}

/// @return The timed fraction of the calls that neither failed nor were skipped by the budget.
double compute_timed_fraction(const region& region) {
  const std::uint64_t skipped_count = model::get_untimed_call_count(region, untimed_cause::skipped);
  return compute_call_fraction(model::get_timed_call_count(region),
                               region.calls - region.failed - skipped_count);
}

}  // namespace

std::optional<std::string> describe_new_failure(const region& before, const region& after) {
  // A longer run with the same rate of failures has not regressed.
  const auto has_grown = [&](std::uint64_t old_count, std::uint64_t new_count) {
    return (new_count > old_count || new_count == after.calls) &&
           compute_call_fraction(new_count, after.calls) >
               compute_call_fraction(old_count, before.calls);
  };
  const auto describe_growth = [](const char* name, std::uint64_t old_count,
                                  std::uint64_t new_count, const std::string& error_name) {
    return fmt::format("{} {} → {}{}", name, support::format_call_count(old_count),
                       support::format_call_count(new_count),
                       error_name.empty() ? "" : " (" + error_name + ")");
  };

  if ((after.near_fault && !before.near_fault) ||
      has_grown(model::get_untimed_call_count(before, untimed_cause::fault),
                model::get_untimed_call_count(after, untimed_cause::fault))) {
    return "a kernel faulted";
  }
  if (has_grown(before.failed, after.failed)) {
    return describe_growth("failed calls", before.failed, after.failed, after.error);
  }
  if (before.calls_under_pending_error == 0 && after.calls_under_pending_error > 0) {
    return describe_growth("calls under a pending error", before.calls_under_pending_error,
                           after.calls_under_pending_error, after.pending_error);
  }
  return std::nullopt;
}

bool has_become_untimed(const region& before, const region& after) {
  return before.gpu &&
         (!after.gpu || compute_timed_fraction(after) < 0.1 * compute_timed_fraction(before));
}

bool has_become_empty(const region& before, const region& after) {
  if (!before.gpu || !after.gpu) return false;
  if (model::is_timed_by_cupti(after)) {
    return after.gpu->total <= duration::zero() && before.gpu->total > duration::zero();
  }
  // CUDA events measure an empty region as their calibration error, which is below any kernel.
  constexpr duration max_empty_time{500};
  return after.gpu->mean < max_empty_time && before.gpu->mean > 4 * max_empty_time;
}

bool may_have_moved_to_host(const region& before, const region& after) {
  if (!before.gpu || !after.gpu) return false;
  const auto has_confirmed_work = [](const statistics& stats) {
    return stats.at_least > 0.01 * stats.total;
  };
  if (has_confirmed_work(*before.gpu) && !has_confirmed_work(*after.gpu)) return true;
  return before.host && after.host &&
         after.host->mean - before.host->mean > 0.5 * (before.gpu->mean - after.gpu->mean) &&
         after.host->mean > 2 * before.host->mean;
}

bool has_finding_of_kind(const profile& data, std::string_view kind) {
  const auto has_kind = [&](const auto& finding) { return finding.kind == kind; };
  return std::ranges::any_of(data.findings, has_kind) ||
         (data.ranks && std::ranges::any_of(data.ranks->findings, has_kind));
}

}  // namespace gputime::analysis
