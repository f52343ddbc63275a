#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace gputime::output {

/// @param names Escaped names.
/// @return A label of at most `width` columns for each name. Different names get different labels.
std::vector<std::string> shorten_names(const std::vector<std::string>& names, std::size_t width);

/// @return `names`, with the namespaces removed from each C++ name that is wider than `width`,
/// unless that would make two names equal, or one empty.
std::vector<std::string> remove_namespaces(std::vector<std::string> names, std::size_t width);

}  // namespace gputime::output
