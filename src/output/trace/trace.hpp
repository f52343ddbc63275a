#pragma once

#include "support/text_sink.hpp"

#include <gputime/profile.hpp>

namespace gputime::output {

/// Writes `data.timeline` to `sink` in Chrome's trace event format.
/// @throws gputime::error if `data` has no timeline.
void write_trace(const profile& data, const support::text_sink& sink);

}  // namespace gputime::output
