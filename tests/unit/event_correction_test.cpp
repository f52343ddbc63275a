#include <gputime/detail/event_timing/event_correction.hpp>

#include <support/assertions.hpp>

#include <random>

using namespace std::chrono_literals;
using gputime::duration;
using gputime::detail::compute_corrected_time;
using gputime::detail::raw_event_measurement;
using test::approx_duration;

namespace {

constexpr duration rounding_tolerance{1e-3};

/// Approximately the calibration of an H100.
constexpr gputime::calibration costs = [] {
  gputime::calibration h100;
  h100.busy_bias = 3'050ns;
  h100.shallow_bias = 2'200ns;
  h100.uncertainty = 1'000ns;
  h100.launch = 3'500ns;
  h100.idle_bias = h100.launch + 1'300ns;
  h100.empty_pair = 1'200ns;
  return h100;
}();

/// Returns the measurement of one segment, of the kind that `segment_count` counts.
raw_event_measurement make_segment(double raw_event_measurement::* segment_count, duration elapsed,
                                   duration host_wait = {}) {
  raw_event_measurement raw{elapsed, host_wait};
  raw.*segment_count = 1;
  if (raw.short_segments > 0) raw.short_segment_time = elapsed;
  return raw;
}

void check_exact_time(const raw_event_measurement& raw, duration expected) {
  const auto sample = compute_corrected_time(raw, &costs);
  CHECK(sample.value == approx_duration{expected, rounding_tolerance});
  CHECK(sample.lower_bound == sample.value);
  CHECK_FALSE(sample.is_upper_bound);
}

}  // namespace

TEST_CASE("the subtracted bias depends on the queue depth behind the event pair",
          "[event_correction]") {
  check_exact_time(
      make_segment(&raw_event_measurement::deep_queue_segments, 10us + costs.busy_bias), 10us);
  check_exact_time(
      make_segment(&raw_event_measurement::shallow_queue_segments, 10us + costs.shallow_bias),
      10us);
}

TEST_CASE("the host time of one launch on an idle stream is subtracted", "[event_correction]") {
  for (const duration launch : {2'500ns, 3'500ns, 4'000ns}) {
    check_exact_time(
        make_segment(&raw_event_measurement::idle_segments, 10us + launch + 1'300ns, launch), 10us);
  }
}

TEST_CASE("a slow launch or host work after a launch gives a tight bound", "[event_correction]") {
  for (const duration elapsed : {10us + 6us + 1'300ns + duration{}, 10us + costs.idle_bias}) {
    const auto sample = compute_corrected_time(
        make_segment(&raw_event_measurement::idle_segments, elapsed, 6us), &costs);
    CHECK(sample.is_upper_bound);
    CHECK(sample.lower_bound <= 10us + rounding_tolerance);
    CHECK(sample.value >= 10us - 100ns);
    CHECK(sample.value < 10us + costs.launch);
  }
}

TEST_CASE("two launches that overlap earlier GPU work are not treated as one launch",
          "[event_correction]") {
  raw_event_measurement raw = make_segment(&raw_event_measurement::idle_segments, 40us, 5us);
  raw.overlapped_host_time = 2us;
  CHECK(compute_corrected_time(raw, &costs).is_upper_bound);
}

TEST_CASE("a long host wait gives an upper bound unless it is negligible relative to the work",
          "[event_correction]") {
  const auto sample = compute_corrected_time(
      make_segment(&raw_event_measurement::idle_segments, 10us + 50us + 1'300ns, 50us), &costs);
  CHECK(sample.is_upper_bound);
  CHECK(sample.lower_bound <= 10us);
  CHECK(sample.value == approx_duration{60us, 1'300ns});
  CHECK_FALSE(compute_corrected_time(
                  make_segment(&raw_event_measurement::idle_segments, 20ms, 50us), &costs)
                  .is_upper_bound);
}

TEST_CASE("a parent's time includes one gap between kernels and no event overhead",
          "[event_correction]") {
  raw_event_measurement parent =
      make_segment(&raw_event_measurement::short_segments, costs.empty_pair);
  parent.add(make_segment(&raw_event_measurement::short_segments, costs.empty_pair), 100);
  check_exact_time(parent, 0us);  // Segments that contain only events have no GPU time.
  parent.add(make_segment(&raw_event_measurement::deep_queue_segments, 10us + costs.busy_bias), 94);
  parent.add(
      make_segment(&raw_event_measurement::shallow_queue_segments, 10us + costs.shallow_bias), 6);
  check_exact_time(parent, 100 * 10us + 99 * costs.uncertainty);
}

TEST_CASE("without a calibration the raw time is the upper bound", "[event_correction]") {
  const auto sample = compute_corrected_time(
      make_segment(&raw_event_measurement::deep_queue_segments, 13us), nullptr);
  CHECK(sample.is_upper_bound);
  CHECK(sample.value == 13us);
  CHECK(sample.lower_bound == 0us);
}

TEST_CASE("a corrected time is between zero and the raw time, and is monotonic in it",
          "[event_correction]") {
  std::mt19937 generator{1};
  const auto generate_up_to = [&generator](unsigned max_value) {
    return static_cast<double>(generator() % (max_value + 1));
  };
  for (int i = 0; i < 5'000; ++i) {
    raw_event_measurement raw{duration{generate_up_to(1U << generator() % 24)},
                              {},
                              generate_up_to(3),
                              generate_up_to(3),
                              generate_up_to(3),
                              generate_up_to(3)};
    raw.short_segment_time = std::min(raw.elapsed, raw.short_segments * costs.empty_pair);
    if (raw.idle_segments > 0) raw.max_host_wait = raw.elapsed * generate_up_to(100) / 100;
    const auto sample = compute_corrected_time(raw, &costs);
    REQUIRE(0ns <= sample.lower_bound);
    REQUIRE(sample.lower_bound <= sample.value);
    REQUIRE(sample.value <= raw.elapsed);
    if (raw.idle_segments == 0) REQUIRE_FALSE(sample.is_upper_bound);

    raw.elapsed += 1us;
    const auto longer_sample = compute_corrected_time(raw, &costs);
    if (longer_sample.is_upper_bound == sample.is_upper_bound) {
      REQUIRE(longer_sample.value >= sample.value);
    }
  }
}
