#pragma once

#include "support/text_sink.hpp"

#include <gputime/profile.hpp>

namespace gputime::output {

/// Writes `data` to `sink` as a header and one line for each region. docs/outputs.md lists the
/// columns.
void write_csv(const profile& data, const support::text_sink& sink);

}  // namespace gputime::output
