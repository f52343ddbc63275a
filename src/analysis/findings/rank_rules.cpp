// Rules about a profile that was merged from several ranks.
#include <algorithm>
#include <map>

#include "analysis/findings/rule_helpers.hpp"
#include "analysis/findings/rules.hpp"

namespace gputime::analysis {
namespace {

/// Returns "3 on node1", or "3" if `host` is empty.
std::string format_rank_and_host(int rank, const std::string& host) {
  return fmt::format("{}{}{}", rank, host.empty() ? "" : " on ", host);
}

/// The spread that the table shows: of GPU times if the region has any, otherwise of host times.
const std::optional<rank_spread>& get_reported_spread(const region& region) {
  return region.gpu ? region.ranks->gpu : region.ranks->host;
}

/// The amount by which the slowest rank's total exceeds the mean over the ranks.
duration get_slowest_rank_excess(const region& region) {
  const std::optional<rank_spread>& spread = get_reported_spread(region);
  return spread ? spread->max.total - spread->mean : duration{};
}

/// Ranks take different times to load their kernels, which is not a load imbalance.
bool is_explained_by_first_call(const region& region) {
  const std::optional<statistics>& stats = region.gpu ? region.gpu : region.host;
  return stats && stats->first && region.calls > region.ranks->count &&
         *stats->first - stats->median >= get_slowest_rank_excess(region);
}

std::string describe_imbalance(const region& region) {
  const rank_spread& spread = *get_reported_spread(region);
  const auto format_total = [&](duration total) { return format_time(total, spread.upper_bound); };
  const bool may_include_waiting = !region.gpu || spread.upper_bound;
  return fmt::format(
      "Rank {} took {}{}, {} above the mean of {} over {} ranks; rank {} took {}. Ranks that "
      "synchronize wait for the slowest: balance the load, or check that rank's {}.{}",
      format_rank_and_host(spread.max.rank, spread.max.host), format_total(spread.max.total),
      region.gpu ? "" : " on the host", format_percent(spread.imbalance()),
      format_total(spread.mean), format_count(spread.ranks),
      format_rank_and_host(spread.min.rank, spread.min.host), format_total(spread.min.total),
      region.gpu ? "GPU" : "machine",
      may_include_waiting ? " If the region itself waits for other ranks, the rank with the "
                            "shortest time is the one that arrives last."
                          : "");
}

}  // namespace

finding_candidates check_imbalance(const analysis_context& context) {
  if (!context.data.ranks) return {};
  duration mean_time_in_regions{};  // Per rank.
  for (const profile_node* root : context.tree.get_roots()) {
    if (const std::optional<rank_spread>& spread = get_reported_spread(*root->region)) {
      mean_time_in_regions += spread->mean * static_cast<double>(spread->ranks) /
                              static_cast<double>(context.data.ranks->count);
    }
  }
  const auto is_imbalanced = [&](const region& region) {
    return get_slowest_rank_excess(region) >=
               std::max<duration>(0.05 * mean_time_in_regions, 5ms) &&
           get_reported_spread(region)->imbalance() >= 0.1 && !is_explained_by_first_call(region);
  };

  finding_candidates candidates;
  for (const profile_node& node : context.tree.get_nodes()) {
    const region& region = *node.region;
    const duration excess = get_slowest_rank_excess(region);
    const auto explains_excess = [&](const gputime::region& child) {
      return is_imbalanced(child) && get_slowest_rank_excess(child) >= excess / 2;
    };
    if (is_imbalanced(region) && !has_matching_child(node, explains_excess)) {
      candidates.push_back({&region, describe_imbalance(region), excess.count()});
    }
  }
  return candidates;
}

finding_candidates collect_rank_findings(const analysis_context& context, std::string_view kind) {
  std::map<std::vector<std::string>, finding_candidate> by_path;
  for (const rank_finding& finding : context.data.ranks->findings) {
    if (finding.kind != kind) continue;
    const std::string other_ranks =
        finding.ranks > 1 ? fmt::format(", and {} more", format_count(finding.ranks - 1)) : "";
    by_path[finding.path] = {
        nullptr,
        fmt::format("Rank {}{}: {}", format_rank_and_host(finding.rank, finding.host), other_ranks,
                    finding.message),
        static_cast<double>(finding.ranks)};
  }
  for (const region& region : context.data.regions) {
    if (const auto entry = by_path.find(region.path); entry != by_path.end()) {
      entry->second.region = &region;
    }
  }
  finding_candidates candidates;
  for (auto& [path, candidate] : by_path) candidates.push_back(std::move(candidate));
  return candidates;
}

}  // namespace gputime::analysis
