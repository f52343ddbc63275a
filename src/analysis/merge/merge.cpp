#include "analysis/merge/merge.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "analysis/findings/findings.hpp"
#include "analysis/merge/membership.hpp"
#include "analysis/merge/merge_region.hpp"
#include "model/backend_queries.hpp"
#include "model/merge_by_key.hpp"
#include "model/operations.hpp"

namespace gputime::analysis {
namespace {

/// Merges `regions`, which ran on `devices`, into `into`. Device ordinals are local to a rank, so a
/// merged profile has one device for each GPU model, identified by its name.
void merge_regions_and_devices(profile& into, std::vector<region> regions,
                               const std::vector<device_profile>& devices) {
  std::map<int, int> merged_ordinals;  // Keyed by the ordinal in `devices`.
  for (const device_profile& device : devices) {
    auto gpu_model = std::ranges::find(into.devices, device.name, &device_profile::name);
    if (gpu_model == into.devices.end()) {
      gpu_model = into.devices.insert(gpu_model, device);
      gpu_model->ordinal = static_cast<int>(into.devices.size()) - 1;
      gpu_model->uuid = gpu_model->pci_bus_id = "";
      gpu_model->nvml_index.reset();
      gpu_model->health = {};
    }
    gpu_model->prewarmed = gpu_model->prewarmed && device.prewarmed;
    merged_ordinals[device.ordinal] = gpu_model->ordinal;
  }
  for (region& region : regions) {
    const auto entry = merged_ordinals.find(region.device.value_or(-1));
    region.device = entry != merged_ordinals.end() ? std::optional{entry->second} : std::nullopt;
  }
  const auto compare_paths = [](const region& a, const region& b) { return a.path < b.path; };
  model::merge_by_key(into.regions, std::move(regions), compare_paths, merge_region);
}

bool compare_kind_and_path(const rank_finding& a, const rank_finding& b) {
  return std::tie(a.kind, a.path) < std::tie(b.kind, b.path);
}

/// Attributes the findings of `data` to `rank`, joining those with the same kind and path.
std::vector<rank_finding> make_rank_findings(const profile& data, int rank) {
  std::vector<rank_finding> findings;
  findings.reserve(data.findings.size());
  for (const auto& [kind, path, message] : data.findings) {
    findings.push_back({kind, path, message, rank, data.environment.host, 1});
  }
  std::vector<rank_finding> distinct_findings;
  model::merge_by_key(
      distinct_findings, std::move(findings), compare_kind_and_path,
      [](rank_finding& into, const rank_finding& more) { into.message += " " + more.message; });
  return distinct_findings;
}

/// Keeps the message of the lower-numbered rank.
void merge_rank_finding(rank_finding& into, const rank_finding& more) {
  const std::uint64_t rank_count = into.ranks + more.ranks;
  if (more.rank < into.rank) into = more;
  into.ranks = rank_count;
}

std::optional<rank_spread> make_single_rank_spread(const std::optional<statistics>& stats,
                                                   const std::optional<estimate>& estimated,
                                                   int rank, const std::string& host) {
  if (!stats) return std::nullopt;
  const rank_time time{estimated ? estimated->total : stats->total, rank, host};
  return rank_spread{1, time, time.total, time, stats->upper_bound.total};
}

/// Merges the members that describe the whole run. Ranks run concurrently, so times are merged by
/// maximum, not by sum.
void merge_run_properties(profile& into, const profile& more) {
  if (into.clock != more.clock) model::set_run_backend(into, backend_kind::mixed);
  into.observed = std::max(into.observed, more.observed);  // "wrappers" if any rank saw only those.
  if (into.cupti_refused.empty()) into.cupti_refused = more.cupti_refused;
  if (!into.partial) into.partial = more.partial;
  if (!into.driver) into.driver = more.driver;
  if (more.driver && into.driver != more.driver) into.driver = "mixed";
  into.dropped_records += more.dropped_records;
  into.wall = std::max(into.wall, more.wall);
  into.limits_passed.insert(more.limits_passed.begin(), more.limits_passed.end());
  into.environment.launch_blocking =
      into.environment.launch_blocking || more.environment.launch_blocking;
  if (more.start_up) {
    const start_up_cost current = into.start_up.value_or(start_up_cost{});
    into.start_up = {std::max(current.driver, more.start_up->driver),
                     std::max(current.contexts, more.start_up->contexts),
                     std::max(current.loading, more.start_up->loading)};
  }
  if (more.budget) {
    const budget_use current = into.budget.value_or(budget_use{});
    into.budget = {std::max(current.allowed, more.budget->allowed),
                   std::max(current.timing, more.budget->timing),
                   std::max(current.counting, more.budget->counting)};
  }
}

/// Puts children after their parents, and siblings in the order of their first occurrence.
void sort_depth_first(std::vector<region>& regions) {
  // Numbers each path in the order of its first occurrence. The key is its parent's ID and its
  // name.
  std::map<std::pair<std::size_t, std::string>, std::size_t> path_ids;
  std::map<std::vector<std::size_t>, region>
      sorted_regions;  // Keyed by the IDs from the root down.
  for (region& region : regions) {
    std::vector<std::size_t> ids{0};
    for (const std::string& name : region.path) {
      ids.push_back(path_ids.try_emplace({ids.back(), name}, path_ids.size() + 1).first->second);
    }
    if (const auto [entry, is_new] = sorted_regions.try_emplace(std::move(ids)); is_new) {
      entry->second = std::move(region);
    } else {
      merge_region(entry->second, region);
    }
  }
  regions.clear();
  for (auto& [ids, region] : sorted_regions) regions.push_back(std::move(region));
}

}  // namespace

profile convert_to_merged_form(profile data, int rank) {
  model::infer_missing_backends(data);  // A caller may have built the profile by hand.
  merged_ranks members = get_membership(data);
  if (data.ranks) {
    members.findings = std::move(data.ranks->findings);
    data.ranks = std::move(members);
    return data;
  }
  members.findings = make_rank_findings(data, rank);
  profile merged;
  merged.clock = data.clock;
  merge_run_properties(merged, data);
  merged.ranks = std::move(members);
  for (region& region : data.regions) prepare_region_for_merge(region, rank);
  merge_regions_and_devices(merged, std::move(data.regions), data.devices);
  const std::string& host = data.environment.host;
  for (region& region : merged.regions) {
    region.ranks = {1, make_single_rank_spread(region.gpu, region.estimated_gpu, rank, host),
                    make_single_rank_spread(region.host, region.estimated_host, rank, host)};
  }
  return merged;
}

void merge_profiles(profile& into, profile more) {
  merge_run_properties(into, more);
  merge_regions_and_devices(into, std::move(more.regions), more.devices);
  merge_membership(*into.ranks, *more.ranks);
  model::merge_by_key(into.ranks->findings, std::move(more.ranks->findings), compare_kind_and_path,
                      merge_rank_finding);
}

profile finalize_merged_profile(profile merged) {
  sort_depth_first(merged.regions);
  for (region& region : merged.regions) model::sort_operations(region.operations);
  merged.ranks->missing = find_missing_ranks(*merged.ranks);
  merged.findings = compute_findings(merged);
  return merged;
}

}  // namespace gputime::analysis
