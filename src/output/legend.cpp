#include "output/legend.hpp"

#include "model/backend_queries.hpp"
#include "output/untimed_causes.hpp"

#include <fmt/format.h>

namespace gputime::output {

std::vector<std::string> format_legend(const legend_usage& usage, const profile& data) {
  std::vector<std::string> paragraphs;
  const auto add_if = [&](bool is_used, const char* text) {
    if (is_used) paragraphs.emplace_back(text);
  };
  const bool is_injected = model::was_injected(data);
  const auto add_with_fix = [&](bool is_used, const char* text, const char* fix_if_linked) {
    if (is_used) paragraphs.push_back(fmt::format("{}{}.", text, is_injected ? "" : fix_if_linked));
  };
  const auto get_fix = [&](const cause_description& description) {
    return is_injected && !description.injected_fix.empty() ? description.injected_fix
                                                            : description.fix;
  };
  add_with_fix(usage.upper_bound, "≤ Upper bound",
               ". Fixes: prewarming; a longer region; GPUTIME_CLOCK=cupti");
  add_with_fix(
      usage.unconfirmed_gpu_work,
      "? Upper bound: under 1% of this time is known to be GPU work, allowing for timer noise",
      ". Fixes: prewarming; GPUTIME_CLOCK=cupti");
  add_if(usage.warm_up,
         "° Its total includes a slow first call, in it or nested in it. Shares leave that warm-up "
         "out.");
  add_if(usage.host_region, "(host) Every time in this row is host time.");
  add_if(usage.overlap,
         "† Ran on a different stream from its parent, so may overlap it; not subtracted from it.");
  add_if(usage.graph_replay, "‡ Replays of a captured graph; not subtracted from its parent.");
  add_if(usage.shapes_differ,
         "≠ Launched with several grid or block sizes; these are from the longest call.");
  add_if(usage.omitted_operations,
         "(… more) Every operation is listed in a .html or .json output.");
  if (usage.call_before_context) {
    const cause_description description = describe_cause(untimed_cause::no_context);
    paragraphs.push_back(
        fmt::format("* 1 untimed: {}; {}.", description.reason, get_fix(description)));
  }
  add_with_fix(usage.failed_calls, "! Failed calls have no GPU time",
               ": wrap launches in GPUTIME_LAUNCH to see where and why");
  for (const untimed_cause cause : usage.untimed_causes) {
    const cause_description description = describe_cause(cause);
    paragraphs.push_back(
        fmt::format("! Untimed because {}: {}.", description.reason, get_fix(description)));
  }
  return paragraphs;
}

}  // namespace gputime::output
