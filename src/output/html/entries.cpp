#include "output/html/entries.hpp"

#include "analysis/warm_up.hpp"
#include "output/annotations.hpp"
#include "output/call_statistics.hpp"
#include "output/heading.hpp"
#include "output/html/page_data_writer.hpp"
#include "output/operation_details.hpp"
#include "output/range_folding.hpp"
#include "output/shares.hpp"
#include "support/numbers.hpp"
#include "support/text.hpp"

#include <gputime/detail/format_duration.hpp>

#include <algorithm>
#include <map>
#include <unordered_map>

namespace gputime::output {
namespace {

/// The calls that have a "stall" finding, whose message begins with the call's number.
class stalled_calls {
 public:
  explicit stalled_calls(const profile& data) {
    for (const finding& reported : data.findings) {
      if (reported.kind == "stall") messages_by_path_[reported.path] += reported.message + '\n';
    }
  }

  [[nodiscard]] bool contains(const slow_call& call, const region& region) const {
    const auto messages = messages_by_path_.find(region.path);
    if (messages == messages_by_path_.end()) return false;
    const std::string prefix = "Call " + support::format_count(call.number);
    return messages->second.contains(prefix + ", ") || messages->second.contains(prefix + " (");
  }

 private:
  std::map<std::vector<std::string>, std::string> messages_by_path_;
};

class entry_writer {
 public:
  entry_writer(const profile& data, const support::text_sink& sink)
      : data_{&data}, is_host_only_{is_host_only_run(data)}, stalls_{data}, json_{sink} {}

  void write_region(const analysis::profile_node& node, bool is_folded) {
    const region& region = *node.region;
    region_annotations annotations = annotate_region(node, is_host_only_, usage_);
    if (region.loading > duration::zero()) {
      annotations.notes.push_back({fmt::format("Loading its kernels took {} on the host",
                                               detail::format_duration(region.loading))});
    }
    const auto is_problem = [](const styled_text& note) {
      return note.style >= text_style::warning;
    };
    if (std::ranges::any_of(annotations.notes, is_problem)) annotations.symbols += '!';

    write_line([&] {
      add_summary(node, annotations.symbols);
      if (is_folded) json_.write_member("folded", true);
    });
    write_line([&] {
      json_.add_notes(annotations.notes);
      add_call_distribution("gpu", region.gpu, region);
      add_call_distribution("host", region.host, region);
    });
  }

  void write_operation(const operation& gpu_operation, const analysis::profile_node& node,
                       std::optional<std::size_t> rank_index) {
    write_line([&] {
      // A kernel's name, which can have thousands of characters, is stored once, in the ranking.
      if (!rank_index) json_.add_text("name", support::format_name(gpu_operation.name));
      json_.add_number("kernel", rank_index);
      json_.add_number("parent", get_region_index(*node.region));
      json_.add_text("kind", gpu_operation.kind == operation_kind::kernel ? "kernel" : "transfer");
      json_.add_operation_times(gpu_operation);
      json_.add_number("share", compute_share_of_region(gpu_operation, node));
      add_warm_up(analysis::compute_operation_warm_up(gpu_operation, node));
    });
    write_line([&] {
      const std::string details = format_operation_details(gpu_operation);
      if (details.empty()) return;
      json_.add_notes({styled_text{gpu_operation.shape ? "Grid, block: " + details : details}});
    });
    usage_.shapes_differ = usage_.shapes_differ || gpu_operation.shapes_differ;
  }

  [[nodiscard]] const legend_usage& get_legend_usage() const { return usage_; }

 private:
  template <class Function>
  void write_line(const Function& write_members) {
    json_.write_object(write_members);
    json_.end_document();
  }

  [[nodiscard]] std::ptrdiff_t get_region_index(const region& region) const {
    return &region - data_->regions.data();
  }

  void add_time(std::string_view key, const std::optional<qualified_value<duration>>& time) {
    json_.add_number(key, time);
    if (time && time->qualifier == value_qualifier::upper_bound) usage_.upper_bound = true;
  }

  void add_warm_up(duration time) {
    if (time > duration::zero()) json_.add_number("warmUp", time);
  }

  void add_remainder(std::string_view key, const std::optional<remainder_time>& remainder) {
    if (!remainder) return;
    json_.write_key(key).write_object([&] {
      add_time("total", remainder->total);
      json_.add_number("share", remainder->share);
      add_warm_up(remainder->warm_up);
    });
  }

  void add_summary(const analysis::profile_node& node, std::string_view symbols) {
    const region& region = *node.region;
    const time_domain domain = get_displayed_domain(region, is_host_only_);
    const bool is_host_region = domain == time_domain::host && !is_host_only_;
    const bool is_loose = region.kind == region_kind::loose;
    usage_.host_region = usage_.host_region || is_host_region;

    json_.add_text("name", format_region_label(node));
    if (node.parent != nullptr) json_.add_number("parent", get_region_index(*node.parent));
    if (is_host_region || is_loose) json_.add_text("kind", is_host_region ? "host" : "loose");
    json_.add_text("marks", symbols);
    if (needs_device_column(*data_)) json_.add_number("dev", region.device);
    json_.add_number("calls", region.calls);
    json_.add_number("busy", region.busy);
    json_.add_number("share", compute_share_of_parent(node, domain));
    if (!is_host_region) {
      add_time("total", get_total(region, domain));
      add_warm_up(get_warm_up(node, domain).total);
    }
    add_remainder("outside", compute_time_outside_children(node));
    add_remainder("idle", compute_idle_time(node));
    if (const rank_spread* spread = find_rank_spread(region, domain)) {
      json_.add_number("imbalance", spread->imbalance());
    }
    if (!is_host_only_) add_time("host", get_total(region, time_domain::host));
    if (is_loose) return;
    const auto& times = domain == time_domain::gpu ? region.gpu : region.host;
    for (const auto& [name, time] : list_call_statistics(times)) add_time(name, time);
  }

  void add_call_distribution(std::string_view key, const std::optional<statistics>& times,
                             const region& region) {
    if (!times || region.kind == region_kind::loose) return;
    json_.write_key(key).write_object([&] {
      for (const auto& [name, time] : list_call_statistics(times)) json_.add_number(name, time);
      json_.add_array("buckets", times->distribution, [&](const bucket& histogram_bucket) {
        json_.write_array([&] {
          json_.write_rounded(histogram_bucket.time);
          json_.write_value(histogram_bucket.calls);
        });
      });
      json_.add_array("slowest", times->slowest,
                      [&](const slow_call& call) { write_slow_call(call, region); });
    });
  }

  void write_slow_call(const slow_call& call, const region& region) {
    const value_qualifier qualifier =
        call.at_least < 0.99 * call.time ? value_qualifier::upper_bound : value_qualifier::measured;
    json_.write_object([&] {
      json_.add_number("number", call.number);
      // A string, because a JavaScript number cannot hold every 64-bit integer.
      if (call.tag) json_.add_text("tag", fmt::to_string(*call.tag));
      json_.add_number("rank", call.rank);
      json_.add_number("began", call.began);
      json_.add_number("time", qualified_value<duration>{call.time, qualifier});
      if (stalls_.contains(call, region)) json_.write_member("stall", true);
    });
  }

  const profile* data_;
  bool is_host_only_;
  stalled_calls stalls_;
  page_data_writer json_;
  legend_usage usage_;
};

}  // namespace

legend_usage write_entries(const profile& data, const kernel_ranking& ranking,
                           const support::text_sink& sink) {
  entry_writer writer{data, sink};
  const analysis::profile_tree tree{data};
  const node_set folded = select_folded_ranges(data, tree);
  for (const analysis::profile_node& node : tree.get_nodes())
    writer.write_region(node, folded.contains(&node));

  std::unordered_map<std::string_view, std::size_t> rank_indices;
  for (const operation& kernel : ranking.kernels)
    rank_indices.emplace(kernel.name, rank_indices.size());
  for (const analysis::profile_node& node : tree.get_nodes()) {
    for (const operation& gpu_operation : node.region->operations) {
      const bool is_kernel = gpu_operation.kind == operation_kind::kernel;
      writer.write_operation(
          gpu_operation, node,
          is_kernel ? std::optional{rank_indices.at(gpu_operation.name)} : std::nullopt);
    }
  }
  return writer.get_legend_usage();
}

}  // namespace gputime::output
