#pragma once

#include "output/kernel_ranking.hpp"
#include "output/legend.hpp"
#include "support/text_sink.hpp"

#include <gputime/profile.hpp>

namespace gputime::output {

/// Writes the data that model.js reads: two lines of JSON for each region, in the order of
/// `data.regions`, then two for each operation. The first line is a summary. The second holds the
/// details, which the page parses only when the entry is selected.
/// @param ranking The kernels of `data`, which the entries of operations refer to by index.
/// @param sink Receives one complete line in each call.
/// @return The symbols and notes that the entries use.
legend_usage write_entries(const profile& data, const kernel_ranking& ranking,
                           const support::text_sink& sink);

}  // namespace gputime::output
