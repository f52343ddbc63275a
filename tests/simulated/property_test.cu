// Runs random programs, and compares each with the simulator's true times and with the same program
// run with regions off.
#include <gputime/profile.hpp>
#include <simulator/sim.hpp>
#include <support/profile_queries.hpp>
#include <support/workload.cuh>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>
#include <future>
#include <map>
#include <random>
#include <string>
#include <vector>

using namespace std::chrono_literals;
using namespace test;
using gputime::duration;

namespace {

constexpr int simulated_device_count = 3;

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
constexpr unsigned seed_count = 6;
#else
constexpr unsigned seed_count = 60;
#endif

// Whether this region can be timed depends on which contexts other threads have created by then.
constexpr const char* no_context_region_name = "no context yet";

using region_path = std::vector<std::string>;

/// The expected statistics of a region. Its true total lies between `min_total` and `max_total`.
struct expected_region {
  std::uint64_t calls = 0;
  std::uint64_t failed = 0;
  std::uint64_t untimed = 0;
  duration min_total{};
  duration max_total{};

  void add(const expected_region& other) {
    calls += other.calls;
    failed += other.failed;
    untimed += other.untimed;
    min_total += other.min_total;
    max_total += other.max_total;
  }
};

struct program_result {
  std::map<region_path, expected_region> regions;
  /// The errors, devices and contexts that the program observed, in order.
  std::vector<int> observations;

  void add(const program_result& other) {
    for (const auto& [path, expected] : other.regions) regions[path].add(expected);
    observations.insert(observations.end(), other.observations.begin(), other.observations.end());
  }
};

class random_source {
 public:
  explicit random_source(unsigned seed) : engine_{seed} {}
  int generate_below(int limit) {
    return static_cast<int>(generate_seed() % static_cast<unsigned>(limit));
  }
  unsigned generate_seed() { return static_cast<unsigned>(engine_()); }
  /// Returns a log-uniform duration between 1 µs and about 1 ms.
  std::chrono::nanoseconds generate_duration() { return 1'000ns * (1 << generate_below(11)); }

 private:
  std::mt19937 engine_;
};

/// One thread of a random program.
class program_thread {
 public:
  program_thread(unsigned seed, cudaStreamCaptureMode capture_mode)
      : random_{seed}, capture_mode_{capture_mode} {}

  program_result run() {
    {
      GPUTIME_REGION(no_context_region_name, cudaStreamPerThread);
    }
    result_.observations.push_back(get_current_context() == nullptr ? 0 : 1);
    for (int remaining_visits = 1 + random_.generate_below(2); remaining_visits > 0;
         --remaining_visits) {
      device_ = random_.generate_below(simulated_device_count);
      GPUTIME_CHECK(cudaSetDevice(device_));
      streams_ = {make_stream(), make_stream(cudaStreamDefault), cudaStreamPerThread};
      for (int i = 0; i < 8; ++i) perform_top_level_action();
      record_observation(cudaStreamDestroy(streams_[0]));
      record_observation(cudaStreamDestroy(streams_[1]));
    }
    return result_;
  }

 private:
  struct open_call {
    std::string name;
    bool has_children = false;
    std::vector<sim::interval> operations;
    std::map<cudaStream_t, duration> busy_time_by_stream;
  };

  cudaStream_t pick_stream() {
    return streams_.at(static_cast<std::size_t>(random_.generate_below(3)));
  }

  std::string generate_name() {
    return "device " + std::to_string(device_) + " region " +
           std::to_string(random_.generate_below(12));
  }

  void record_observation(int status) {
    int device = -1;
    cudaGetDevice(&device);
    result_.observations.insert(result_.observations.end(),
                                {status, cudaPeekAtLastError(), device});
  }

  void perform_top_level_action() {
    cudaStream_t stream = pick_stream();
    switch (random_.generate_below(8)) {
      case 0: {
        GPUTIME_REGION("failed launch", stream);
        launch_invalid_kernel(stream);
        result_.regions[{"failed launch"}].add({1, 1, 0, {}, {}});
        break;
      }
      case 1:
        launch_invalid_kernel(stream);  // The error stays pending throughout the region.
        run_region(stream);
        break;
      case 2:
        gputime::snapshot();
        break;
      default:
        run_region(stream);
    }
    record_observation(cudaGetLastError());
  }

  void perform_action(cudaStream_t stream) {
    const int action = random_.generate_below(12);
    if (action == 0) return sim::advance_host_time(random_.generate_duration());
    if (action == 1 && !is_capturing_) return record_observation(cudaStreamSynchronize(stream));
    if (action == 2 && !is_capturing_) return capture_and_replay(stream);
    if (action == 3 && !is_capturing_) stream = pick_stream();
    if (action <= 5 && open_calls_.size() < 4) return run_region(stream);
    launch_kernel(stream);
  }

  void launch_kernel(cudaStream_t stream) {
    launch_spin(random_.generate_duration(), stream);
    if (!is_capturing_) record_last_operation(stream);
  }

  void record_last_operation(cudaStream_t stream) {
    const sim::interval operation = sim::get_last_operation();
    for (open_call& call : open_calls_) {
      call.operations.push_back(operation);
      call.busy_time_by_stream[stream] += operation.end - operation.start;
    }
  }

  void capture_and_replay(cudaStream_t stream) {
    captured_graph captured{stream, capture_mode_};
    is_capturing_ = true;
    launch_kernel(stream);
    perform_action(stream);
    is_capturing_ = false;
    captured.end_capture();
    record_observation(static_cast<int>(captured.count_nodes()));
    captured.replay();
    record_last_operation(stream);
  }

  void run_region(cudaStream_t stream) {
    if (!open_calls_.empty()) open_calls_.back().has_children = true;
    std::string name = generate_name();
    gputime::scoped_timer timer{name, stream};
    for (;; timer.next(name = generate_name())) {
      open_calls_.push_back({name, false, {}, {}});
      // With an error pending, an empty region is indistinguishable from one whose launch failed.
      if (cudaPeekAtLastError() != cudaSuccess) launch_kernel(stream);
      for (int remaining_actions = random_.generate_below(4); remaining_actions > 0;
           --remaining_actions) {
        perform_action(stream);
      }
      close_call();
      if (random_.generate_below(4) != 0) break;
    }
    if (is_capturing_ || random_.generate_below(4) != 0) return;
    timer.stop();
    record_observation(cudaStreamSynchronize(stream));
  }

  void close_call() {
    region_path path;
    for (const open_call& call : open_calls_) path.push_back(call.name);
    result_.regions[path].add(is_capturing_ ? expected_region{1, 0, 1, {}, {}}
                                            : compute_expected_region(open_calls_.back()));
    open_calls_.pop_back();
  }

  /// Events between operations lengthen the span. The library subtracts their overhead, and a
  /// host delay of about one launch, but never the operations' own durations. Streams that overlap
  /// could overlap further without those events, down to the busy time of the busiest one.
  static expected_region compute_expected_region(open_call call) {
    if (call.operations.empty()) return {1, 0, 0, {}, {}};
    std::sort(call.operations.begin(), call.operations.end(),
              [](const sim::interval& a, const sim::interval& b) { return a.start < b.start; });
    duration busy{};
    bool has_overlap = false;
    sim::time_point end = call.operations.front().start;
    for (const sim::interval& operation : call.operations) {
      has_overlap |= operation.start < end;
      busy += std::max(operation.end, end) - std::max(operation.start, end);
      end = std::max(operation.end, end);
    }
    const duration span = end - call.operations.front().start;
    duration max_stream_busy{};
    for (const auto& [stream, time] : call.busy_time_by_stream)
      max_stream_busy = std::max(max_stream_busy, time);
    const duration min_time = has_overlap ? max_stream_busy : busy;
    return {1, 0, 0, call.has_children ? min_time : std::max(min_time, span - 6us), span};
  }

  random_source random_;
  cudaStreamCaptureMode capture_mode_;
  int device_ = 0;
  std::array<cudaStream_t, 3> streams_{};
  bool is_capturing_ = false;
  std::vector<open_call> open_calls_;
  program_result result_;
};

void reset_device(int device) {
  GPUTIME_CHECK(cudaSetDevice(device));
  GPUTIME_CHECK(cudaDeviceReset());
}

program_result run_random_program(unsigned seed) {
  random_source random{seed};
  program_result combined;
  for (int round = 0; round < 4; ++round) {
    if (random.generate_below(4) != 0) {
      gputime::prewarm_devices({random.generate_below(simulated_device_count)});
    }
    std::vector<std::future<program_result>> threads(
        static_cast<std::size_t>(1 + random.generate_below(3)));
    // With several threads, one thread's synchronization would invalidate another's global-mode
    // capture.
    const auto capture_mode =
        threads.size() == 1 ? cudaStreamCaptureModeGlobal : cudaStreamCaptureModeThreadLocal;
    for (auto& thread : threads) {
      thread = std::async(std::launch::async, &program_thread::run,
                          program_thread{random.generate_seed(), capture_mode});
    }
    for (auto& thread : threads) combined.add(thread.get());
    if (random.generate_below(3) == 0) reset_device(random.generate_below(simulated_device_count));
    for (const int device : sim::get_devices_with_context()) {
      combined.observations.push_back(device);
    }
  }
  for (int device = 0; device < simulated_device_count; ++device) reset_device(device);
  return combined;
}

program_result run_with_regions(gputime::mode region_mode, unsigned seed) {
  gputime::settings settings = gputime::current_settings();
  settings.regions = region_mode;
  gputime::configure(settings);
  return std::async(std::launch::async, run_random_program, seed).get();
}

void check_region(const gputime::region& actual, const expected_region& expected) {
  CAPTURE(actual.path, actual.calls, actual.bounded, expected.min_total.count(),
          expected.max_total.count());
  CHECK(actual.calls == expected.calls);
  CHECK(actual.failed == expected.failed);
  CHECK(actual.untimed == expected.untimed);
  if (count_timed_calls(actual) == 0) return;
  REQUIRE(actual.gpu);
  const double total = to_microseconds(actual.gpu->total);
  // A slow launch is indistinguishable from a fast one followed by up to half a launch of host
  // work.
  const double half_launch_cost = to_microseconds(sim::get_device_config(0).timing.launch_cost) / 2;
  const double tolerance =
      half_launch_cost * static_cast<double>(count_timed_calls(actual)) + 0.005 * total;
  CHECK(total >= to_microseconds(expected.min_total) - tolerance);
  if (actual.bounded == 0) CHECK(total <= to_microseconds(expected.max_total) + tolerance);
}

}  // namespace

TEST_CASE("random programs get exact counts and accurate times, and behave the same") {
  std::uint64_t exact_region_count = 0;
  for (unsigned seed = 1; seed <= seed_count; ++seed) {
    CAPTURE(seed);
    const program_result uninstrumented = run_with_regions(gputime::mode::off, seed);
    program_result instrumented = run_with_regions(gputime::mode::on, seed);
    CHECK(instrumented.observations == uninstrumented.observations);

    // Only the region "failed launch" runs on several devices.
    std::map<region_path, gputime::region> regions;
    for (const gputime::region& actual : gputime::snapshot().regions) {
      if (actual.calls == 0 || actual.path.front() == no_context_region_name) continue;
      if (const auto [entry, is_new] = regions.emplace(actual.path, actual); !is_new) {
        entry->second.calls += actual.calls;
        entry->second.failed += actual.failed;
      }
    }
    CHECK(regions.size() == instrumented.regions.size());
    for (const auto& [path, actual] : regions) {
      check_region(actual, instrumented.regions[path]);
      if (count_timed_calls(actual) > 0 && actual.bounded == 0) ++exact_region_count;
    }
    gputime::reset();
  }
  // The other checks would pass if every time were an upper bound.
  CHECK(exact_region_count > std::uint64_t{10} * seed_count);
}
