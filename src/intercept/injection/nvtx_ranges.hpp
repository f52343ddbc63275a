#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "intercept/injection/range_label.hpp"

// The program's NVTX ranges, as regions. Any thread may call these at any time, even during exit.
namespace gputime::intercept::injection {

/// Returns the one copy of a registered string or a domain's name, which is never freed.
const std::string* intern_text(std::string_view text);

/// A domain is its interned name; null is the default one.
using domain_name = const std::string*;

/// Returns the domain called `name`. An empty name gives the default one.
domain_name create_named_domain(std::string_view name);

/// These return the range's level from 0, among those of its thread and domain; -1 if none is open.
int push_range(domain_name domain, range_label label);
int pop_range(domain_name domain);

std::uint64_t start_range(domain_name domain, range_label label);
/// Ignores a `range_id` that is not that of an open range.
void end_range(std::uint64_t range_id);

}  // namespace gputime::intercept::injection
