#include "analysis/compare/compare.hpp"

#include "analysis/compare/comparability.hpp"
#include "cli/commands.hpp"
#include "cli/comparison_report.hpp"
#include "config/values.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

#include <gputime/detail/environment.hpp>
#include <gputime/error.hpp>

#include <fmt/format.h>

#include <cmath>

namespace gputime::cli {
namespace {

double parse_threshold(const std::string& text) {
  const std::optional<double> fraction = config::parse_percentage(detail::trim_setting_value(text));
  if (fraction && std::isfinite(*fraction) && *fraction >= 0) return *fraction;
  throw error{
      fmt::format("gputime: --threshold \"{}\" is not valid: it accepts a percentage, such as 5%",
                  support::escape_text(text))};
}

}  // namespace

int compare_profiles(const compare_options& options) {
  const double threshold = parse_threshold(options.threshold);
  const profile before = read(options.before);
  const profile after = read(options.after);
  const comparison_report report{
      analysis::compare_profiles(before, after, threshold),
      analysis::find_comparison_caveats(before, after),
      analysis::find_comparison_errors(before, after, options.allow_missing), threshold};
  support::write_stream(stdout,
                        options.markdown ? format_as_markdown(report) : format_as_text(report));

  const auto outcome = analysis::decide_outcome(report.comparisons, report.errors);
  if (outcome != analysis::comparison_outcome::incomparable) return static_cast<int>(outcome);
  throw error{fmt::format(R"(gputime: "{}" and "{}" cannot be compared. {})",
                          support::escape_text(options.before), support::escape_text(options.after),
                          support::escape_text(report.errors.front()))};
}

}  // namespace gputime::cli
