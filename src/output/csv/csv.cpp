#include "output/csv/csv.hpp"

#include "model/metrics.hpp"
#include "output/call_statistics.hpp"
#include "output/heading.hpp"
#include "output/json/names.hpp"
#include "output/rates.hpp"
#include "output/shares.hpp"
#include "support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <concepts>
#include <type_traits>

namespace gputime::output {
namespace {

/// A spreadsheet evaluates a cell with one of these prefixes as a formula, even if it is quoted.
bool looks_like_formula(std::string_view text) {
  constexpr std::array<std::string_view, 8> formula_prefixes{"=",  "+",  "-",  "@",
                                                             "＝", "＋", "－", "＠"};
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return std::ranges::any_of(formula_prefixes,
                             [&](std::string_view prefix) { return text.starts_with(prefix); });
}

/// Builds either the header or one region's line. The same calls build both, so that the column
/// names and the values cannot get out of step.
class csv_line {
 public:
  explicit csv_line(bool is_header) : is_header_{is_header} {}

  void add_unquoted(std::string_view name, std::string_view value) {
    text_ += is_header_ ? name : value;
    text_ += ',';
  }

  /// Adds a quoted cell. `value` must already be escaped with `escape_text`.
  void add_text(std::string_view name, std::string_view value) {
    std::string cell = looks_like_formula(value) ? "\"'" : "\"";
    for (const char byte : value) cell.append(byte == '"' ? 2 : 1, byte);
    add_unquoted(name, value.empty() ? "" : cell + '"');
  }

  template <class T>
  void add_integer(std::string_view name, const std::optional<T>& value) {
    add_unquoted(name, value ? fmt::to_string(*value) : "");
  }

  template <std::integral Integer>
  void add_integer(std::string_view name, Integer value) {
    add_unquoted(name, fmt::to_string(value));
  }

  void add_number(std::string_view name, const std::optional<double>& value, int decimals) {
    add_unquoted(name, value ? fmt::format("{:.{}f}", *value, decimals) : "");
  }

  void add_time(std::string_view name, const std::optional<duration>& value) {
    add_number(name, value ? std::optional{value->count()} : std::nullopt, 0);
  }

  [[nodiscard]] std::string take_text() && {
    text_.back() = '\n';
    return std::move(text_);
  }

 private:
  bool is_header_;
  std::string text_;
};

template <class Owner, class T>
std::optional<T> get_optional_member(const std::optional<Owner>& owner, T Owner::* member) {
  return owner ? std::optional{*owner.*member} : std::nullopt;
}

std::optional<double> compute_rate(const std::optional<declared_work>& work) {
  return has_rate(work) ? std::optional{work->per_second()} : std::nullopt;
}

template <class T>
void add_metric_cell(csv_line& cells, std::string_view name, const T& value) {
  if constexpr (std::is_enum_v<T>) {
    cells.add_unquoted(name, json::get_enumerator_name(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    cells.add_text(name, support::escape_text(value));
  } else if constexpr (std::is_convertible_v<T, std::optional<duration>>) {
    cells.add_time(name, value);
  } else {
    cells.add_integer(name, value);
  }
}

/// Adds a column for each entry of `model::metric_table` that belongs to `group`.
void add_metric_columns(csv_line& cells, const region& region, model::csv_group group) {
  model::for_each_metric([&](const auto& metric) {
    const auto& value = region.*metric.member;
    // A map, such as `untimed_by`, has no single value for a cell.
    if constexpr (!requires { typename std::remove_cvref_t<decltype(value)>::mapped_type; }) {
      if (metric.csv == group) add_metric_cell(cells, metric.key, value);
    }
  });
}

void add_time_columns(csv_line& cells, const char* prefix, const std::optional<statistics>& times,
                      const std::optional<estimate>& estimated) {
  const auto get_column_name = [&](std::string_view name) {
    return fmt::format("{}_{}", prefix, name);
  };
  std::vector<std::string_view> upper_bound_names;
  cells.add_time(get_column_name("total_ns"), get_optional_member(times, &statistics::total));
  if (times && times->upper_bound.total) upper_bound_names.emplace_back("total");
  for (const auto& [name, time] : list_call_statistics(times)) {
    cells.add_time(get_column_name(name) + "_ns",
                   get_optional_member(time, &qualified_value<duration>::value));
    if (time && time->qualifier == value_qualifier::upper_bound) upper_bound_names.push_back(name);
  }
  cells.add_unquoted(get_column_name("upper_bounds"),
                     fmt::to_string(fmt::join(upper_bound_names, " ")));
  cells.add_time(get_column_name("estimated_total_ns"),
                 get_optional_member(estimated, &estimate::total));
}

void add_rank_columns(csv_line& cells, const rank_spread* spread_or_null) {
  const auto spread = spread_or_null != nullptr ? std::optional{*spread_or_null} : std::nullopt;
  const auto slowest = get_optional_member(spread, &rank_spread::max);
  cells.add_integer("ranks", get_optional_member(spread, &rank_spread::ranks));
  cells.add_time("rank_min_ns", get_optional_member(get_optional_member(spread, &rank_spread::min),
                                                    &rank_time::total));
  cells.add_time("rank_mean_ns", get_optional_member(spread, &rank_spread::mean));
  cells.add_time("rank_max_ns", get_optional_member(slowest, &rank_time::total));
  cells.add_number("imbalance", spread ? std::optional{spread->imbalance()} : std::nullopt, 6);
  cells.add_integer("slowest_rank", get_optional_member(slowest, &rank_time::rank));
  cells.add_text("slowest_host", slowest ? support::escape_text(slowest->host) : "");
}

std::string format_csv_line(const analysis::profile_node& node, bool is_host_only, bool is_header) {
  const region& region = *node.region;
  csv_line cells{is_header};
  cells.add_text("path", support::format_path(region.path));
  cells.add_text("name", region.path.empty() ? "" : support::escape_text(region.path.back()));
  cells.add_integer("depth", region.path.size());
  cells.add_integer("device", region.device);
  add_metric_columns(cells, region, model::csv_group::outcome);
  const auto share = compute_share_of_parent(node, get_displayed_domain(region, is_host_only));
  cells.add_number("share", get_optional_member(share, &qualified_value<double>::value), 6);
  add_metric_columns(cells, region, model::csv_group::measurement);
  add_time_columns(cells, "gpu", region.gpu, region.estimated_gpu);
  add_time_columns(cells, "host", region.host, region.estimated_host);
  const statistics* rate_statistics = find_rate_statistics(node);
  cells.add_number("bytes_per_second",
                   rate_statistics != nullptr ? compute_rate(rate_statistics->bytes) : std::nullopt,
                   0);
  cells.add_number("flops_per_second",
                   rate_statistics != nullptr ? compute_rate(rate_statistics->flops) : std::nullopt,
                   0);
  add_rank_columns(cells, find_rank_spread(region, get_displayed_domain(region, is_host_only)));
  return std::move(cells).take_text();
}

}  // namespace

void write_csv(const profile& data, const support::text_sink& sink) {
  const bool is_host_only = is_host_only_run(data);
  const region empty_region;
  analysis::profile_node header;
  header.region = &empty_region;
  sink(format_csv_line(header, is_host_only, true));
  const analysis::profile_tree tree{data};
  for (const analysis::profile_node& node : tree.get_nodes())
    sink(format_csv_line(node, is_host_only, false));
}

}  // namespace gputime::output
