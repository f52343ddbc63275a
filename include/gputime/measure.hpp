#pragma once

#include <gputime/detail/benchmark/benchmark_session.hpp>
#include <gputime/measurement.hpp>

namespace gputime {

/// Measures the GPU time of one run of `body`, excluding launch latency and event overhead.
///
///     auto result = gputime::measure([&](cudaStream_t s) { axpy<<<grid, 256, 0, s>>>(x, y); });
///     std::cout << result << '\n';
///
/// It runs `body` many times on the current device, which should be otherwise idle, and initializes
/// CUDA if necessary. See docs/measure.md.
///
/// @param body Submits the work to the stream that is passed to it.
/// @param options The cache state, setup function, stopping criteria and stream.
/// @return The median time and its confidence interval.
/// @throws gputime::error if an option is invalid, a stream is being captured, or `body` fails,
///   submits no work, or has another thread submit work after it returns. Exceptions from `body`
///   and `options.setup` propagate.
[[nodiscard]] GPUTIME_MAY_THROW GPUTIME_LOCAL inline measurement measure(
    const stream_work& body, const measure_options& options = {}) {
  detail::benchmark_session session{{&body}, options};
  session.collect_samples();
  return session.get_measurement(0);
}

}  // namespace gputime
