#pragma once

#include <gputime/detail/benchmark/measurement_error.hpp>
#include <gputime/detail/error/exceptions.hpp>
#include <gputime/measurement.hpp>

#include <cmath>
#include <string>

namespace gputime::detail {

/// Throws `gputime::error` if an option is out of range. NaN fails every condition.
GPUTIME_MAY_THROW inline void validate_options(const measure_options& options) {
  const auto require_option = [](bool is_valid, const char* requirement) {
    if (!is_valid) throw_error(make_measurement_error(std::string{"the option "} + requirement));
  };
  const auto is_finite_non_negative = [](double value) {
    return value >= 0 && std::isfinite(value);
  };
  require_option(options.precision >= 0 && options.precision < 1,
                 "`precision` must be at least 0 and less than 1, such as 0.01 for 1%");
  require_option(options.confidence > 0 && options.confidence < 1,
                 "`confidence` must be between 0 and 1, such as 0.95");
  require_option(
      is_finite_non_negative(options.time_limit.count()) && options.time_limit > duration::zero(),
      "`time_limit` must be positive and finite");
  require_option(
      is_finite_non_negative(options.warm_up.count()) && options.warm_up < options.time_limit,
      "`warm_up` must be at least 0 and less than `time_limit`");
  require_option(is_finite_non_negative(options.bytes), "`bytes` must be finite and not negative");
  require_option(is_finite_non_negative(options.flops), "`flops` must be finite and not negative");
}

}  // namespace gputime::detail
