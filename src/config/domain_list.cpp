#include "config/domain_list.hpp"

#include <gputime/detail/environment.hpp>

#include <algorithm>

namespace gputime::config {
namespace {

std::string_view trim_domain_name(std::string_view name) {
  constexpr std::string_view padding = " \"'[]";
  name.remove_prefix(std::min(name.find_first_not_of(padding), name.size()));
  return name.substr(0, name.find_last_not_of(padding) + 1);
}

std::vector<std::string> split_domain_names(std::string_view text, std::string_view separators) {
  std::vector<std::string> names;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    if (const std::string_view name = trim_domain_name(part); !name.empty())
      names.emplace_back(name);
  }
  return names;
}

std::vector<std::string> split_domain_words(std::string_view item) {
  return split_domain_names(item, " ");
}

bool is_same_domain(std::string_view name, std::string_view domain) {
  return detail::to_lowercase(name) == detail::to_lowercase(trim_domain_name(domain));
}

}  // namespace

std::vector<std::string> parse_domain_list(std::string_view text) {
  return split_domain_names(text, ",;\t\r\n");
}

bool is_domain_selected(const std::vector<std::string>& items, std::string_view domain) {
  const auto is_match = [domain](const std::string& name) { return is_same_domain(name, domain); };
  return items.empty() || std::ranges::any_of(items, [&](const std::string& item) {
           return is_match(item) || std::ranges::any_of(split_domain_words(item), is_match);
         });
}

std::vector<std::string> list_unknown_domains(const std::vector<std::string>& items,
                                              const std::set<std::string>& existing_domains) {
  const auto is_known = [&](const std::string& name) {
    return std::ranges::any_of(
        existing_domains, [&](const std::string& domain) { return is_same_domain(name, domain); });
  };
  std::vector<std::string> unknown_names;
  for (const std::string& item : items) {
    if (is_known(item)) continue;
    std::vector<std::string> words = split_domain_words(item);
    if (std::erase_if(words, is_known) == 0) words = {item};
    unknown_names.insert(unknown_names.end(), words.begin(), words.end());
  }
  return unknown_names;
}

}  // namespace gputime::config
