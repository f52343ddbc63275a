#pragma once

#include <gputime/detail/format_duration.hpp>
#include <gputime/detail/format_number.hpp>
#include <gputime/duration.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

namespace gputime {

/// A function that submits work to the stream that is passed to it.
using stream_work = std::function<void(cudaStream_t)>;

/// The state of the L2 cache at the start of each run: as the previous run left it, or flushed.
enum class cache : std::uint8_t { warm, cold };

/// The member of `measure_options` whose criterion ended the sampling.
enum class stop_reason : std::uint8_t { precision, time_limit };

/// The options of `measure` and `compare`.
struct measure_options {
  cache l2 = cache::warm;
  stream_work setup;  ///< Runs before each run of the body, and is not timed.
  double bytes = 0;   ///< The bytes that one run reads and writes.
  double flops = 0;   ///< The floating-point operations in one run.

  double precision = 0.005;  ///< Stop once the interval is within this fraction of the median.
  double confidence = 0.95;  ///< The confidence level of the interval.
  duration time_limit = std::chrono::seconds{3};  ///< Counted from the end of the first run.
  duration warm_up{};  ///< The minimum warm-up time, even if times are stable sooner.

  cudaStream_t stream = nullptr;  ///< The stream for the body. If null, a new one is created.
};

/// The GPU time of one run of a body.
struct measurement {
  duration median{};
  duration low{};  ///< The median's confidence interval. It covers noise, not the error of `bias`.
  duration high{};
  double confidence = 0;    ///< The interval's level; below the requested one if runs were too few.
  std::size_t samples = 0;  ///< The number of timed runs.
  stop_reason stopped = stop_reason::precision;
  cache l2 = cache::warm;

  bool gated = true;         ///< A kernel blocked the stream while each run was submitted.
  bool upper_bound = false;  ///< The times may include waiting for the host, or event overhead.
  /// The event overhead that was subtracted from each gated sample; empty if calibration failed.
  std::optional<duration> bias;

  std::optional<double> gigabytes_per_second;
  std::optional<double> share_of_peak_bandwidth;
  std::optional<double> gigaflops_per_second;

  std::vector<std::string> notes;  ///< Caveats about the time. Usually empty.

  duration mean{};  ///< The mean of the timed runs. A note reports if it is far from `median`.
};

namespace detail {

/// Returns text such as " ± 0.12% at 95% confidence".
inline std::string format_confidence_interval(double median, double low, double high,
                                              double confidence) {
  if (confidence <= 0 || median <= 0) return " with no interval";
  return " ± " + format_percent(std::max(high - median, median - low) / median, 2) + " at " +
         format_percent(confidence, confidence > 0.99 ? 2 : 0) + " confidence";
}

}  // namespace detail

/// Prints a measurement on one line, followed by one line for each note.
///
/// @param out The stream to write to.
/// @param result The measurement to print.
/// @return `out`.
inline std::ostream& operator<<(std::ostream& out, const measurement& result) {
  using detail::format_number;
  std::string text = (result.upper_bound ? "≤ " : "") + detail::format_duration(result.median) +
                     detail::format_confidence_interval(result.median.count(), result.low.count(),
                                                        result.high.count(), result.confidence);
  const std::string rate_prefix = result.upper_bound ? ", ≥ " : ", ";
  if (const auto value = result.gigabytes_per_second) {
    text += rate_prefix + format_number(*value, 1) + " GB/s";
  }
  if (const auto fraction = result.share_of_peak_bandwidth) {
    text += " (" + detail::format_percent(*fraction, 0) + " of peak)";
  }
  if (const auto value = result.gigaflops_per_second) {
    text += rate_prefix + format_number(*value, 1) + " GFLOP/s";
  }
  text += result.l2 == cache::cold ? ", cold L2; " : ", warm L2; ";
  text += std::to_string(result.samples) + (result.samples == 1 ? " sample" : " samples");
  text += result.stopped == stop_reason::precision ? ", precision reached" : ", time limit reached";
  for (const std::string& note : result.notes) text += "\n  " + note;
  return out << text;
}

}  // namespace gputime
