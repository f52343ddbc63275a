#include "analysis/findings/findings.hpp"

#include <fmt/format.h>

#include <array>
#include <functional>
#include <map>

#include "analysis/findings/rules.hpp"
#include "support/numbers.hpp"

namespace gputime::analysis {
namespace {

struct rule_entry {
  const char* kind;
  rule* check;
  std::size_t max_listed_count = 3;
  bool compares_ranks = false;  ///< It runs on a merged profile.
};

/// By descending severity: wrong program results, then wrong measurements, then a slow program.
constexpr auto rule_table = std::to_array<rule_entry>({
    {"gpu-fault", check_gpu_fault},
    {"failed-launch", check_failed_launch},
    {"no-gpu", check_no_gpu},
    {"no-cupti", check_no_cupti},
    {"empty-region", check_empty_region},
    {"debug-build", check_debug_build},
    {"launch-blocking", check_launch_blocking},
    {"overlapping-ranks", check_overlapping_ranks},
    {"shared-gpu", check_shared_gpu},
    {"throttled", check_throttled},
    {.kind = "imbalance", .check = check_imbalance, .compares_ranks = true},
    {"cold-start", check_cold_start},
    {"stall", check_stall},
    {"legacy-stream", check_legacy_stream},
    {"host-bound", check_host_bound},
    {"overhead", check_overhead},
    {"pending-error", check_pending_error},
    {"limit", check_limits, 8},
    {"budget", check_budget},
});

/// Returns the `max_count` most severe candidates. The last one's message counts those omitted.
finding_candidates select_most_severe(finding_candidates candidates, std::size_t max_count) {
  // A multimap keeps candidates of equal severity in their original order.
  std::multimap<double, finding_candidate*, std::greater<>> by_severity;
  for (finding_candidate& candidate : candidates)
    by_severity.emplace(candidate.severity, &candidate);
  finding_candidates selected;
  for (const auto& [severity, candidate] : by_severity) {
    if (selected.size() < max_count) selected.push_back(std::move(*candidate));
  }
  if (candidates.size() > max_count) {
    selected.back().message += fmt::format(" ({} more of this kind not listed.)",
                                           support::format_count(candidates.size() - max_count));
  }
  return selected;
}

finding make_finding(const char* kind, const finding_candidate& candidate, const profile& data) {
  if (candidate.region == nullptr) return {kind, {}, candidate.message};
  // With several devices, the path alone does not identify a region.
  const region& region = *candidate.region;
  const bool is_path_ambiguous = region.device && data.devices.size() > 1 && !data.ranks;
  return {
      kind, region.path,
      (is_path_ambiguous ? fmt::format("Device {}: ", *region.device) : "") + candidate.message};
}

}  // namespace

std::vector<finding> compute_findings(const profile& data) {
  const analysis_context context{data};
  std::vector<finding> findings;
  for (const auto& [kind, check, max_listed_count, compares_ranks] : rule_table) {
    // A per-process rule would misinterpret sums over ranks, and each rank has already applied it.
    const bool is_reported_by_ranks = data.ranks && !compares_ranks;
    const finding_candidates candidates = select_most_severe(
        is_reported_by_ranks ? collect_rank_findings(context, kind) : check(context),
        max_listed_count);
    for (const finding_candidate& candidate : candidates) {
      findings.push_back(make_finding(kind, candidate, data));
    }
  }
  return findings;
}

}  // namespace gputime::analysis
