// The list of NVTX domains that `gputime run --domains` selects. A domain's name may contain
// spaces, so an item such as "my solver" selects the domain of that name, and also "my" and
// "solver". Letter case is ignored.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace gputime::config {

/// The name that selects NVTX's unnamed domain.
inline constexpr std::string_view default_domain = "default";

/// @param text Items between commas, semicolons, tabs or line breaks. Spaces, quotes and square
/// brackets around the list or an item are ignored.
/// @return The items that are not empty.
std::vector<std::string> parse_domain_list(std::string_view text);

/// @return Whether one of `items` selects `domain`. An empty list selects every domain.
bool is_domain_selected(const std::vector<std::string>& items, std::string_view domain);

/// @return The names in `items` that are not among `existing_domains`.
std::vector<std::string> list_unknown_domains(const std::vector<std::string>& items,
                                              const std::set<std::string>& existing_domains);

}  // namespace gputime::config
