#pragma once

#include "analysis/compare/compare.hpp"

#include <string>
#include <vector>

namespace gputime::cli {

struct comparison_report {
  std::vector<analysis::comparison> comparisons;
  std::vector<std::string> caveats;
  std::vector<std::string> errors;  ///< Why the runs cannot be compared.
  double threshold = 0;             ///< A fraction: 0.05 for 5%.
};

/// @return An aligned table for a terminal, followed by the caveats, the errors and a summary line.
std::string format_as_text(const comparison_report& report);

/// @return The summary line, the errors and the caveats, followed by a Markdown table.
std::string format_as_markdown(const comparison_report& report);

}  // namespace gputime::cli
