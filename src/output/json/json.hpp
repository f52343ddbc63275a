#pragma once

#include "support/text_sink.hpp"

#include <gputime/profile.hpp>

#include <string_view>

namespace gputime::output {

/// Writes `data` to `sink` in format 1, which docs/format.md describes, with one line for each
/// region.
void write_json(const profile& data, const support::text_sink& sink);

/// Parses a profile that `write_json` wrote.
/// @param source_name The name of `text` in error messages, such as its file name.
/// @throws gputime::error if `text` is not a valid profile.
profile read_json(std::string_view text, std::string_view source_name);

}  // namespace gputime::output
