#pragma once

#include <gputime/profile.hpp>

#include <string>

namespace gputime::output {

/// @param use_color Whether to include ANSI color codes.
/// @return The text report for `data`: heading, regions, kernels, legend and findings, within 100
/// columns.
std::string format_table(const profile& data, bool use_color);

/// As `format_table`, but with only the largest regions if the table would exceed about 200 rows.
/// @param complete_file A file that has every region, for the report to refer to; may be empty.
std::string format_abridged_table(const profile& data, bool use_color,
                                  const std::string& complete_file);

}  // namespace gputime::output
