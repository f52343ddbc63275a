#include "output/html/page.hpp"

#include "output/heading.hpp"
#include "output/html/assets.hpp"
#include "output/html/entries.hpp"
#include "output/html/page_data_writer.hpp"
#include "output/kernel_labels.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

#include <gputime/detail/format_duration.hpp>

#include <map>
#include <utility>

namespace gputime::output {
namespace {

/// A label and its unescaped value.
using device_property = std::pair<const char*, std::string>;

std::vector<device_property> list_device_properties(const device_profile& device) {
  using detail::format_duration;
  std::vector<device_property> properties;
  const auto add_property = [&](const char* label, const std::string& value) {
    if (!value.empty()) properties.emplace_back(label, value);
  };
  add_property("Compute capability", device.compute_capability);
  if (device.peak_bandwidth)
    add_property("Peak bandwidth", support::format_billions(*device.peak_bandwidth) + " GB/s");
  if (device.l2_bytes > 0) add_property("L2 cache", support::format_bytes(device.l2_bytes));
  add_property("UUID", device.uuid);
  add_property("PCI bus", device.pci_bus_id);
  if (device.nvml_index) add_property("Index in nvidia-smi", fmt::to_string(*device.nvml_index));
  add_property("Prewarmed", device.prewarmed ? "yes" : "no");
  if (const auto& correction = device.correction) {
    add_property("Overhead of an event pair",
                 fmt::format("{} ±{} on a busy stream, {} on an idle one",
                             format_duration(correction->busy_bias),
                             format_duration(correction->uncertainty),
                             format_duration(correction->idle_bias)));
  }
  const device_health& health = device.health;
  const auto add_throttled_time = [&](const char* label, const std::optional<duration>& time) {
    if (time)
      add_property(label, format_duration(*time) + " of " + format_duration(health.watched));
  };
  add_throttled_time("Throttled by the power cap", health.power_limited);
  add_throttled_time("Throttled by temperature", health.heat_limited);
  if (health.other_processes)
    add_property("Other processes", fmt::to_string(*health.other_processes));
  if (health.utilization)
    add_property("Highest utilization", support::format_percent(*health.utilization));
  return properties;
}

void add_devices(page_data_writer& json, const profile& data) {
  json.add_array("devices", data.devices, [&](const device_profile& device) {
    json.write_object([&] {
      const std::string prefix = data.ranks ? "" : fmt::format("Device {}: ", device.ordinal);
      json.add_text("name", prefix + support::escape_text(device.name));
      json.add_array("facts", list_device_properties(device), [&](const device_property& property) {
        json.write_array([&] {
          json.write_value(property.first);
          json.write_value(support::escape_text(property.second));
        });
      });
    });
  });
}

void add_findings(page_data_writer& json, const profile& data) {
  // For the path of each finding, the index of the first region that has it.
  std::map<std::vector<std::string>, std::optional<std::size_t>> region_indices;
  for (const finding& reported : data.findings) region_indices.try_emplace(reported.path);
  for (std::size_t i = data.regions.size(); i-- > 0;) {
    const auto match = region_indices.find(data.regions[i].path);
    if (match != region_indices.end()) match->second = i;
  }
  json.add_array("findings", data.findings, [&](const finding& reported) {
    json.write_object([&] {
      json.add_text("kind", support::escape_text(reported.kind));
      json.add_text("path", support::format_path(reported.path));
      json.add_number("row", region_indices[reported.path]);
      json.add_text("message", support::escape_text(reported.message));
    });
  });
}

void add_kernels(page_data_writer& json, const kernel_ranking& ranking) {
  constexpr std::size_t label_width = 52;  // Fits the tree's name column.
  std::vector<std::string> names;
  names.reserve(ranking.kernels.size());
  for (const operation& kernel : ranking.kernels)
    names.push_back(support::format_name(kernel.name));
  const std::vector<std::string> labels = make_kernel_labels(names, label_width);
  json.add_array("kernels", ranking.kernels, [&](const operation& kernel) {
    const auto index = static_cast<std::size_t>(&kernel - ranking.kernels.data());
    json.write_object([&] {
      json.add_text("name", names[index]);
      if (labels[index] != names[index]) json.add_text("label", labels[index]);
      json.add_operation_times(kernel);
      json.add_number("share", ranking.compute_share(kernel));
    });
  });
}

void write_run_data(const profile& data, const kernel_ranking& ranking, const legend_usage& usage,
                    const support::text_sink& sink) {
  page_data_writer json{sink};
  json.write_object([&] {
    json.add_text("heading", format_heading(data));
    json.add_text("side", is_host_only_run(data) ? "host" : "GPU");
    json.add_notes(list_run_notes(data));
    add_findings(json, data);
    add_kernels(json, ranking);
    json.add_array("legend", format_legend(usage, data),
                   [&](const std::string& paragraph) { json.write_value(paragraph); });
    add_devices(json, data);
  });
  json.end_document();
}

}  // namespace

void write_html(const profile& data, const support::text_sink& sink) {
  using namespace assets;
  const std::size_t end_of_head = page_html.find("</head>");
  sink(page_html.substr(0, end_of_head));
  sink(fmt::format("<style>\n{}</style>\n", page_css));
  sink(page_html.substr(end_of_head));

  // The entries span several script elements, because browsers limit a string to about 500 MB.
  constexpr std::size_t block_size = 1U << 20U;
  constexpr std::string_view block_tag = R"(<script type="application/x-ndjson" class="entries">)";
  std::size_t bytes_in_block = 0;
  sink(block_tag);
  const kernel_ranking ranking = rank_kernels(data);
  const legend_usage usage = write_entries(data, ranking, [&](std::string_view line) {
    if (bytes_in_block > block_size) {
      sink(fmt::format("</script>{}", block_tag));
      bytes_in_block = 0;
    }
    sink(line);
    bytes_in_block += line.size();
  });
  sink(R"(</script><script type="application/json" id="run">)");
  write_run_data(data, ranking, usage, sink);
  sink("</script>\n<script>\n'use strict';\n");
  for (const auto script :
       {format_js, model_js, icicle_js, filter_js, columns_js, tree_js, calls_js, page_js}) {
    sink(script);
  }
  sink("</script>\n");
}

}  // namespace gputime::output
