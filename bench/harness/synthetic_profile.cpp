#include <harness/synthetic_profile.hpp>

#include <core/duration_accumulator.hpp>

#include <fmt/format.h>

namespace bench {
namespace {

/// Summarizes 1,000 log-normal durations with the library's own accumulator, so that the saved
/// profile is as large as a real one.
std::optional<gputime::statistics> make_random_statistics(std::mt19937& rng, double median_ns,
                                                          double log_stddev) {
  std::lognormal_distribution<double> factor{0, log_stddev};
  gputime::core::duration_accumulator accumulator;
  gputime::core::invocation_metadata metadata;
  gputime::detail::time_sample time;
  for (metadata.number = 1; metadata.number <= 1'000; ++metadata.number) {
    time.value = time.lower_bound = gputime::duration{median_ns * factor(rng)};
    metadata.is_first = metadata.number == 1;
    metadata.start_time += time.value;
    metadata.host_duration = time.value / (log_stddev < 0.1 ? 7 : 1);
    accumulator.add(time, metadata);
  }
  return accumulator.summarize();
}

}  // namespace

gputime::profile make_synthetic_profile(std::mt19937& rng, std::size_t region_count) {
  gputime::profile profile;
  profile.devices.emplace_back().name = "NVIDIA H100 80GB HBM3";
  for (std::size_t i = 0; i < region_count; ++i) {
    gputime::region& region = profile.regions.emplace_back();
    region.path = {fmt::format("phase {}", i / 10)};
    if (i % 10 > 0) region.path.push_back(fmt::format("kernel {}", i));
    region.device = 0;
    region.calls = 1'000;
    region.built_for = 90;
    region.gpu = make_random_statistics(rng, 5e3 * static_cast<double>(i + 1), 0.02);
    region.host = make_random_statistics(rng, 5e3, 0.15);
    region.began = region.ended = region.overhead = region.host->total;
  }
  return profile;
}

}  // namespace bench
