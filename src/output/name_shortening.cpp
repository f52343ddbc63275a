#include "output/name_shortening.hpp"

#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace gputime::output {
namespace {

using name_list = std::vector<std::string_view>;

std::string elide_middle(std::string_view name, std::size_t width) {
  if (support::get_display_width(name) <= width) return std::string{name};
  const std::size_t available_width = std::max<std::size_t>(width, 1) - 1;
  const std::string_view prefix =
      support::get_fitting_prefix(name, available_width - available_width / 2);
  return fmt::format(
      "{}…{}", prefix,
      support::get_fitting_suffix(name, available_width - support::get_display_width(prefix)));
}

/// Keeps a prefix of `name` and the text from byte `focus_offset`, with some preceding context.
std::string elide_around(std::string_view name, std::size_t focus_offset, std::size_t width) {
  const std::string_view prefix = support::get_fitting_prefix(name, width / 3);
  const std::size_t context_start =
      focus_offset - support::get_fitting_suffix(name.substr(0, focus_offset), width / 5).size();
  if (context_start <= prefix.size()) return elide_middle(name, width);
  const std::string label = fmt::format("{}…{}", prefix, name.substr(context_start));
  return support::get_display_width(label) <= width
             ? label
             : fmt::format("{}…", support::get_fitting_prefix(label, width - 1));
}

/// @return The offset of the first character that is not common to all `names`.
std::size_t find_first_difference(const name_list& names) {
  const auto [low, high] = std::ranges::minmax_element(names);
  const auto mismatch = std::mismatch(low->begin(), low->end(), high->begin(), high->end());
  auto position = static_cast<std::size_t>(mismatch.second - high->begin());
  while (position > 0 && support::is_utf8_continuation((*high)[position])) --position;
  return position;
}

std::string strip_qualifiers(std::string_view name) {
  constexpr std::string_view anonymous = "(anonymous namespace)";
  constexpr std::string_view identifier_characters =
      "_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  std::string result;
  for (std::size_t position = 0; (position = name.find("::")) != std::string_view::npos;) {
    const std::string_view before = name.substr(0, position);
    const bool is_anonymous =
        position >= anonymous.size() && before.substr(position - anonymous.size()) == anonymous;
    const std::size_t kept_size = is_anonymous ? position - anonymous.size()
                                               : before.find_last_not_of(identifier_characters) + 1;
    result += name.substr(0, kept_size < position ? kept_size : position + 2);
    name.remove_prefix(position + 2);
  }
  return result.append(name);
}

}  // namespace

std::vector<std::string> remove_namespaces(std::vector<std::string> names, std::size_t width) {
  std::unordered_map<std::string, int> occurrence_counts;
  for (const std::string& name : names) ++occurrence_counts[strip_qualifiers(name)];
  for (std::string& name : names) {
    std::string unqualified = strip_qualifiers(name);
    const bool is_distinct = !unqualified.empty() && occurrence_counts[unqualified] == 1;
    if (support::get_display_width(name) > width && is_distinct) name = std::move(unqualified);
  }
  return names;
}

std::vector<std::string> shorten_names(const std::vector<std::string>& names, std::size_t width) {
  const auto fits = [width](const std::string& name) {
    return support::get_display_width(name) <= width;
  };
  if (std::ranges::all_of(names, fits)) return names;

  std::unordered_map<std::string_view, std::string> labels;
  std::unordered_map<std::string, name_list> names_by_label;
  name_list long_names;
  std::unordered_set<std::string> used_labels;
  for (const std::string& name : names) {
    const auto [entry, is_new] = labels.try_emplace(name, elide_middle(name, width));
    if (!is_new) continue;
    if (entry->second == name) {
      used_labels.insert(name);
    } else {
      long_names.emplace_back(name);
      names_by_label[entry->second].emplace_back(name);
    }
  }

  for (const auto& [label, group] : names_by_label) {
    if (group.size() == 1) continue;
    const std::size_t focus_offset = find_first_difference(group);
    for (const std::string_view name : group)
      labels[name] = elide_around(name, focus_offset, width);
  }

  // Labels that still collide, because the names differ at several distant positions, are numbered.
  std::size_t duplicate_count = 1;
  for (const std::string_view name : long_names) {
    std::string& label = labels[name];
    if (used_labels.insert(label).second) continue;
    const std::string number = fmt::format("…#{}", ++duplicate_count);
    label.resize(support::get_fitting_prefix(
                     label, width - std::min(width, support::get_display_width(number)))
                     .size());
    label += number;
  }

  std::vector<std::string> result;
  result.reserve(names.size());
  for (const std::string& name : names) result.push_back(labels[name]);
  return result;
}

}  // namespace gputime::output
