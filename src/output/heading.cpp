#include "output/heading.hpp"

#include "model/backend_queries.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

#include <gputime/detail/format_duration.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

namespace gputime::output {
namespace {

bool is_cupti_run(const profile& data) {
  return model::get_run_backend(data) == backend_kind::cupti_activity;
}

std::string format_range(int first, int last) {
  return first == last ? fmt::to_string(first) : fmt::format("{}-{}", first, last);
}

/// @return For example "0-3, 6".
std::string format_ordinal_ranges(const std::set<int>& ordinals) {
  std::vector<std::string> ranges;
  for (auto next = ordinals.begin(); next != ordinals.end();) {
    const int first = *next;
    int last = first;
    for (++next; next != ordinals.end() && *next == last + 1; ++next) last = *next;
    ranges.push_back(format_range(first, last));
  }
  return fmt::to_string(fmt::join(ranges, ", "));
}

/// @return For example " = nvidia-smi 1, 0"; empty if every NVML index equals its CUDA ordinal, or
/// if one is unknown.
std::string format_nvml_indices(const std::vector<const device_profile*>& devices) {
  std::vector<int> indices;
  bool differs_from_ordinals = false;
  for (const device_profile* device : devices) {
    if (!device->nvml_index) return "";
    indices.push_back(*device->nvml_index);
    differs_from_ordinals = differs_from_ordinals || device->nvml_index != device->ordinal;
  }
  return differs_from_ordinals ? fmt::format(" = nvidia-smi {}", fmt::join(indices, ", ")) : "";
}

std::string format_devices(const std::vector<device_profile>& devices) {
  std::map<std::string_view, std::vector<const device_profile*>> devices_by_model;
  for (const device_profile& device : devices) devices_by_model[device.name].push_back(&device);

  std::vector<std::string> parts;
  for (const device_profile& device : devices) {
    const auto model_entry = devices_by_model.extract(device.name);
    if (!model_entry) continue;
    std::set<int> ordinals;
    for (const device_profile* same_model_device : model_entry.mapped())
      ordinals.insert(same_model_device->ordinal);
    const std::string name = device.name.empty() ? "GPU" : support::escape_text(device.name);
    const std::string ordinal_text =
        format_ordinal_ranges(ordinals) + format_nvml_indices(model_entry.mapped());
    parts.push_back(ordinals.size() == 1
                        ? fmt::format("{} (device {})", name, ordinal_text)
                        : fmt::format("{} × {} (devices {})", ordinals.size(), name, ordinal_text));
  }
  return parts.empty() ? "unknown device" : fmt::to_string(fmt::join(parts, ", "));
}

/// For a merged profile, which lists each device model once and whose ordinals have no meaning.
std::string format_device_models(const std::vector<device_profile>& devices) {
  std::string text;
  for (const device_profile& device : devices)
    text += (text.empty() ? "" : ", ") + support::escape_text(device.name);
  return text.empty() ? "unknown device" : text;
}

const char* describe_observed_calls(const profile& data) {
  if (model::has_observed_libraries(data)) return "on all launches";
  return data.observed == "wrappers" ? "on own launches" : "clock";
}

std::string format_hardware(const profile& data) {
  if (!is_host_only_run(data)) {
    return fmt::format(
        "{} · CUDA driver {} · {} {}",
        data.ranks ? format_device_models(data.devices) : format_devices(data.devices),
        support::escape_text(data.driver.value_or("unknown")), support::escape_text(data.clock),
        describe_observed_calls(data));
  }
  if (!is_cupti_run(data)) return "no GPU was used by any region, so these are host times";
  return fmt::format("the program never used the GPU{}",
                     data.regions.empty() ? "" : ", so these are host times");
}

std::string format_rank_prefix(const profile& data) {
  if (const auto& merged = data.ranks) {
    return fmt::format("{} rank{} · ", support::format_count(merged->count),
                       merged->count == 1 ? "" : "s");
  }
  const run_environment& environment = data.environment;
  if (!environment.rank || (environment.rank == 0 && environment.ranks <= 1)) return "";
  return support::format_rank(*environment.rank, environment.ranks, environment.host) + " · ";
}

std::string format_startup_cost(const start_up_cost& cost) {
  std::string text = "Start-up on the host: ";
  if (cost.driver) text += fmt::format("driver {} · ", detail::format_duration(*cost.driver));
  if (cost.contexts) text += fmt::format("contexts {} · ", detail::format_duration(*cost.contexts));
  return text + "loading kernels " + detail::format_duration(cost.loading);
}

std::string format_dropped_records(std::uint64_t record_count) {
  return fmt::format("! CUPTI dropped {} of its records, so some GPU work is missing here.",
                     support::format_count(record_count));
}

std::string describe_empty_profile(const profile& data) {
  return is_cupti_run(data) ? "No kernel, copy or memset was seen." : "No region was recorded.";
}

}  // namespace

bool is_host_only_run(const profile& data) {
  return data.devices.empty() && data.dropped_records == 0 &&
         std::ranges::none_of(data.regions, [](const region& region) {
           return region.gpu || !region.operations.empty();
         });
}

std::string format_heading(const profile& data) {
  const std::string description = format_rank_prefix(data) + format_hardware(data);
  // The wall time is optional in a saved profile.
  return data.wall > duration::zero()
             ? description + " · wall " + detail::format_duration(data.wall)
             : description;
}

std::string describe_missing_ranks(const merged_ranks& ranks) {
  constexpr std::size_t max_range_count = 16;
  std::vector<std::string> ranges;
  std::uint64_t missing_count = 0;
  for (const auto& [first, last] : ranks.missing) {
    missing_count += static_cast<std::uint64_t>(std::int64_t{last} - first + 1);
    if (ranges.size() < max_range_count) ranges.push_back(format_range(first, last));
  }
  if (ranks.missing.size() > max_range_count) ranges.emplace_back("…");
  return fmt::format("Missing rank{} {} ({} of {}).", missing_count == 1 ? "" : "s",
                     fmt::join(ranges, ", "), missing_count,
                     ranks.job_size ? fmt::to_string(*ranks.job_size) : "an unknown number");
}

std::vector<styled_text> list_run_notes(const profile& data) {
  std::vector<styled_text> notes;
  if (data.ranks && data.ranks->count > 1) {
    notes.push_back({"Calls and totals are sums over the ranks.", text_style::faint});
  }
  if (data.ranks && !data.ranks->missing.empty())
    notes.push_back({"! " + describe_missing_ranks(*data.ranks), text_style::warning});
  if (data.partial) {
    notes.push_back({fmt::format("! Partial report ({}): the program had not ended normally.",
                                 support::escape_text(*data.partial)),
                     text_style::warning});
  }
  if (data.start_up) notes.push_back({format_startup_cost(*data.start_up)});
  if (data.dropped_records > 0)
    notes.push_back({format_dropped_records(data.dropped_records), text_style::warning});
  if (data.regions.empty()) notes.push_back({describe_empty_profile(data)});
  return notes;
}

}  // namespace gputime::output
