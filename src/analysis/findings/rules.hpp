// The rules that produce findings, one for each kind in docs/findings.md. A new rule needs a
// declaration here, a definition in one of the *_rule*.cpp files and a line in `rule_table`
// (findings.cpp).
#pragma once

#include <gputime/profile.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "analysis/findings/analysis_context.hpp"

namespace gputime::analysis {

/// A problem that a rule detected. `compute_findings` keeps each rule's most severe candidates and
/// adds the rule's kind.
struct finding_candidate {
  const gputime::region* region = nullptr;  ///< Null if it concerns the whole run.
  std::string message;
  double severity = 0;  ///< Comparable only among the candidates of one rule.
};

using finding_candidates = std::vector<finding_candidate>;

/// The signature of every rule. A rule returns no candidates for a healthy run.
using rule = finding_candidates(const analysis_context& context);

// failure_rules.cpp
rule check_gpu_fault, check_failed_launch, check_pending_error, check_no_gpu;

// stream_rules.cpp
rule check_empty_region, check_legacy_stream, check_host_bound;

// cold_start_rule.cpp
rule check_cold_start;

// stall_rule.cpp
rule check_stall;

// environment_rules.cpp
rule check_debug_build, check_launch_blocking, check_throttled, check_shared_gpu,
    check_overlapping_ranks;

// profiler_rules.cpp
rule check_overhead, check_limits, check_budget, check_no_cupti;

// rank_rules.cpp
rule check_imbalance;

/// Collects the findings of one kind that the ranks of a merged profile reported themselves.
///
/// @param context The context of a merged profile.
/// @param kind The kind of finding, such as "stall".
/// @return One candidate for each path, whose severity is the number of ranks that reported it.
finding_candidates collect_rank_findings(const analysis_context& context, std::string_view kind);

}  // namespace gputime::analysis
