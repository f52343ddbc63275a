#pragma once

#include "support/launcher.hpp"
#include "support/text_sink.hpp"

#include <gputime/profile.hpp>

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

namespace gputime::output {

struct file_format {
  std::string_view suffix;
  void (*write)(const profile&, const support::text_sink&);
};

/// A stream or a file format. Both are null for the destination `none`.
struct parsed_destination {
  std::FILE* stream = nullptr;
  const file_format* format = nullptr;
};

/// @return What `destination` refers to; empty if `gputime::write` does not accept it.
std::optional<parsed_destination> try_parse_destination(std::string_view destination);

/// @return What `destination` refers to.
/// @throws gputime::error if `gputime::write` does not accept it.
parsed_destination parse_destination(const std::string& destination);

/// @return Whether `destination` is a trace file, for which individual calls must be recorded.
bool is_trace_destination(const std::string& destination);

/// @return The accepted destinations, as a phrase for an error message.
std::string describe_valid_destinations();

/// @return `path` with a leading `~/` expanded.
std::string expand_home(const std::string& path);

/// @return `path` with `~/`, `{pid}`, `{rank}` and `{host}` expanded for `process`.
std::string expand_path(const std::string& path,
                        const support::process_identity& process = support::get_process_identity());

}  // namespace gputime::output
