#pragma once

#include <gputime/detail/benchmark/benchmark_session.hpp>
#include <gputime/detail/format_number.hpp>
#include <gputime/measurement.hpp>

#include <ostream>
#include <string>

namespace gputime {

/// The result of `compare`.
struct comparison {
  measurement a;
  measurement b;
  double ratio = 1;  ///< The time of `b` divided by that of `a`: less than 1 if `b` is faster.
  double low = 0;    ///< The ratio's confidence interval.
  double high = 0;
  double confidence = 0;  ///< The interval's level; below the requested one if runs were too few.
  stop_reason stopped = stop_reason::precision;
  /// The interval has the requested confidence and excludes 1, and the means do not contradict it.
  bool different = false;
};

/// Measures two bodies interleaved in random order, so that drift affects both equally.
///
///     const auto result = gputime::compare(old_kernel, new_kernel);
///     if (result.different && result.ratio < 1) std::cout << "faster\n";
///
/// @param a The baseline body, as for `measure`.
/// @param b The body to compare with it.
/// @param options Applies to both bodies; `precision` applies to the ratio.
/// @return The ratio of the two times, its confidence interval and each body's measurement.
/// @throws gputime::error in the same cases as `measure`. Exceptions from `a`, `b` and
///   `options.setup` propagate.
[[nodiscard]] GPUTIME_MAY_THROW GPUTIME_LOCAL inline comparison compare(
    const stream_work& a, const stream_work& b, const measure_options& options = {}) {
  detail::benchmark_session session{{&a, &b}, options};
  session.collect_samples();
  const auto [ratio, low, high, confidence] = session.estimate_ratio();
  comparison result{
      session.get_measurement(0), session.get_measurement(1), ratio, low, high, confidence};
  result.stopped = result.a.stopped;
  // An upper bound can show that its body is faster, but never that it is slower.
  const bool excludes_one =
      (low > 1 && !result.b.upper_bound) || (high < 1 && !result.a.upper_bound);
  result.different =
      excludes_one && confidence >= options.confidence && !session.do_means_contradict_medians();
  return result;
}

/// Prints which body is faster and the ratio, followed by each body's measurement.
///
/// @param out The stream to write to.
/// @param result The comparison to print.
/// @return `out`.
inline std::ostream& operator<<(std::ostream& out, const comparison& result) {
  std::string summary = !result.different  ? "no difference detected"
                        : result.ratio < 1 ? "b is faster"
                                           : "b is slower";
  if (result.a.upper_bound || result.b.upper_bound) summary += ", based on upper bounds";
  return out << summary + ": b / a = " + detail::format_number(result.ratio, 4) +
                    detail::format_confidence_interval(result.ratio, result.low, result.high,
                                                       result.confidence)
             << "\na: " << result.a << "\nb: " << result.b;
}

}  // namespace gputime
