// Runs random programs with the CUPTI backend. The reported times must equal the simulator's.
#include <gputime/profile.hpp>
#include <simulator/sim.hpp>
#include <support/assertions.hpp>
#include <support/library_settings.hpp>
#include <support/workload.cuh>

#include <algorithm>
#include <array>
#include <future>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

using namespace std::chrono_literals;
using namespace test;

namespace {

using region_key = std::pair<std::vector<std::string>, int>;  // The region's path and device.

struct expected_times {
  std::uint64_t call_count = 0;
  sim::duration span{};
  sim::duration busy{};
};

/// The expected profile of one thread. A host region has no device, which is encoded as -1.
struct expected_results {
  std::map<region_key, expected_times> times;
  std::map<region_key, std::pair<std::uint64_t, sim::duration>> operations;
};

/// Opens, stops and closes nested regions at random, while submitting work to random streams.
/// overlap_property_test.cu closes them out of order.
class random_cupti_program {
 public:
  static constexpr int device_count = 2;

  explicit random_cupti_program(unsigned seed) : rng_{seed}, prefix_{std::to_string(seed) + ' '} {}

  expected_results run() {
    for (int device = 0; device < device_count; ++device) {
      GPUTIME_CHECK(cudaSetDevice(device));
      for (int i = 0; i < 3; ++i) streams_.push_back({device, make_stream()});
      GPUTIME_CHECK(cudaMalloc(&device_memory_.at(static_cast<std::size_t>(device)), 1'024));
    }
    for (int i = 0; i < 400; ++i) perform_random_action();
    while (!open_timers_.empty()) close_region();
    for (const auto& [device, stream] : streams_) GPUTIME_CHECK(cudaStreamSynchronize(stream));
    return expected_;
  }

 private:
  struct open_timer {
    std::unique_ptr<gputime::scoped_timer> timer;
    std::vector<std::string> path;
    bool is_host_only = false;
    bool is_stopped = false;
    std::map<int, std::vector<sim::interval>> intervals_by_device{};
  };

  std::size_t generate_index(std::size_t limit) { return rng_() % limit; }
  std::chrono::nanoseconds generate_duration() { return 500ns * (1 << generate_index(10)); }
  std::string generate_name(bool is_host_only) {
    return prefix_ + (is_host_only ? "host " : "gpu ") + std::to_string(generate_index(3));
  }

  void perform_random_action() {
    const std::size_t action = generate_index(40);
    if (action < 8 && open_timers_.size() < 5) return open_region(action == 0);
    if (action < 18 && !open_timers_.empty()) {
      if (action == 9) return stop_region(open_timers_.at(generate_index(open_timers_.size())));
      return close_region();
    }
    if (action == 18) return sim::advance_host_time(generate_duration());
    if (action == 19 && generate_index(4) == 0) return static_cast<void>(gputime::snapshot());
    launch_operation();
  }

  void open_region(bool is_host_only) {
    std::vector<std::string> path;
    path.reserve(open_timers_.size() + 1);
    for (const open_timer& enclosing : open_timers_) path.push_back(enclosing.path.back());
    path.push_back(generate_name(is_host_only));
    cudaStream_t stream = streams_.at(generate_index(streams_.size())).second;
    auto timer = is_host_only
                     ? std::make_unique<gputime::scoped_timer>(path.back(), gputime::host_only)
                     : std::make_unique<gputime::scoped_timer>(path.back(), stream);
    open_timers_.push_back({std::move(timer), path, is_host_only});
  }

  static void stop_region(open_timer& entry) {
    entry.timer->stop();
    entry.is_stopped = !entry.is_host_only;
  }

  void close_region() {
    open_timer& entry = open_timers_.back();
    entry.timer.reset();
    for (auto& [device, intervals] : entry.intervals_by_device) {
      std::sort(intervals.begin(), intervals.end(),
                [](auto left, auto right) { return left.start < right.start; });
      expected_times& expected = expected_.times[{entry.path, device}];
      sim::time_point covered_until = intervals.front().start;
      for (const auto& [start, end_time] : intervals) {
        expected.busy += std::max(end_time, covered_until) - std::max(start, covered_until);
        covered_until = std::max(covered_until, end_time);
      }
      expected.span += covered_until - intervals.front().start;
      ++expected.call_count;
    }
    open_timers_.pop_back();
  }

  void launch_operation() {
    const auto [device, stream] = streams_.at(generate_index(streams_.size()));
    GPUTIME_CHECK(cudaSetDevice(device));
    const std::size_t kind = generate_index(8);
    if (kind == 0) {
      GPUTIME_CHECK(
          cudaMemsetAsync(device_memory_.at(static_cast<std::size_t>(device)), 0, 1'024, stream));
    } else if (kind == 1) {
      captured_graph captured{stream, cudaStreamCaptureModeThreadLocal};
      launch_spin(generate_duration(), stream);
      captured.end_capture();
      captured.replay();
    } else {
      launch_spin(generate_duration(), stream);
    }

    region_key innermost{{outside_regions_name}, device};
    for (open_timer& entry : open_timers_) {
      if (entry.is_stopped) continue;
      innermost = {entry.path, entry.is_host_only ? -1 : device};
      if (!entry.is_host_only) {
        entry.intervals_by_device[device].push_back(sim::get_last_operation());
      }
    }
    auto& [count, total] = expected_.operations[innermost];
    ++count;
    total += sim::get_last_operation().get_duration();
  }

  std::mt19937 rng_;
  std::string prefix_;
  std::vector<std::pair<int, cudaStream_t>> streams_;
  std::array<void*, device_count> device_memory_{};
  std::vector<open_timer> open_timers_;
  expected_results expected_;
};

expected_results run_programs_on_threads(unsigned seed) {
  std::vector<std::future<expected_results>> threads;
  for (unsigned i = 0; i <= seed % 3; ++i) {
    threads.push_back(std::async(std::launch::async, &random_cupti_program::run,
                                 random_cupti_program{(10 * seed) + i}));
  }
  expected_results combined;
  for (auto& thread : threads) {
    expected_results thread_results = thread.get();
    combined.times.merge(thread_results.times);
    for (const auto& [key, totals] : thread_results.operations) {
      combined.operations[key].first += totals.first;
      combined.operations[key].second += totals.second;
    }
  }
  return combined;
}

}  // namespace

TEST_CASE("under CUPTI, random programs get exact spans, busy times and operations") {
  select_cupti();
  for (int device = 0; device < random_cupti_program::device_count; ++device) {
    sim::get_device_config(device).timing.jitter = 300ns;
  }
  REQUIRE(gputime::prewarm_devices({0, 1}).ok());
  for (unsigned seed = 1; seed <= 12; ++seed) {
    CAPTURE(seed);
    expected_results expected = run_programs_on_threads(seed);
    for (const gputime::region& region : gputime::snapshot().regions) {
      const region_key key{region.path, region.device.value_or(-1)};
      CAPTURE(key.first, key.second);
      CHECK(region.failed + region.untimed + region.bounded == 0);

      gputime::duration total{};
      for (const gputime::operation& operation : region.operations) total += operation.total;
      CHECK(count_operations(region) == expected.operations[key].first);
      CHECK(total == approx_duration{expected.operations[key].second, 1ns});
      expected.operations.erase(key);
      if (region.kind != gputime::region_kind::gpu) continue;

      // A call without operations adds no time, whichever device it is counted on.
      CHECK(region.calls >= expected.times[key].call_count);
      CHECK(region.gpu.value().total == approx_duration{expected.times[key].span, 1ns});
      CHECK(region.busy.value() == approx_duration{expected.times[key].busy, 1ns});
      expected.times.erase(key);
    }
    CHECK(expected.times.empty());
    CHECK(expected.operations.empty());
    gputime::reset();
  }
}
