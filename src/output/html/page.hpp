#pragma once

#include "support/text_sink.hpp"

#include <gputime/profile.hpp>

namespace gputime::output {

/// Writes the report for `data` to `sink` as one self-contained HTML page.
void write_html(const profile& data, const support::text_sink& sink);

}  // namespace gputime::output
