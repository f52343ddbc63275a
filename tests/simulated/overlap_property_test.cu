// Random overlapping timers under the CUPTI backend, whose times must equal the simulator's.
#include <gputime/profile.hpp>
#include <simulator/sim.hpp>
#include <support/assertions.hpp>
#include <support/library_settings.hpp>
#include <support/workload.cuh>

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "heap_usage.hpp"

using namespace std::chrono_literals;
using namespace test;

namespace {

struct overlapping_task {
  std::string name;
  cudaStream_t stream;
  std::unique_ptr<gputime::scoped_timer> timer;
  std::optional<sim::interval> span{};
};

}  // namespace

TEST_CASE("under CUPTI, overlapping timers get exactly the span of the work on their streams") {
  select_cupti();
  const std::array streams{make_prewarmed_stream(), make_stream(), make_stream()};
  for (unsigned seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    std::vector<overlapping_task> tasks;
    std::map<std::string, sim::duration> expected_totals;
    const auto open_task = [&](unsigned name_index) {
      const std::string name = std::to_string(seed) + ' ' + std::to_string(name_index);
      cudaStream_t stream = streams.at(random() % streams.size());
      tasks.push_back({name, stream, std::make_unique<gputime::scoped_timer>(name, stream)});
    };
    const auto close_task = [&](std::size_t index) {
      overlapping_task& task = tasks.at(index);
      if (random() % 4 == 0) std::thread{[&task] { task.timer.reset(); }}.join();
      task.timer.reset();
      expected_totals[task.name] += task.span ? task.span->get_duration() : sim::duration{};
      tasks.erase(tasks.begin() + static_cast<std::ptrdiff_t>(index));
    };
    const auto launch_kernel = [&] {
      cudaStream_t stream = streams.at(random() % streams.size());
      launch_spin(1us * (1 + random() % 200), stream);
      for (overlapping_task& task : tasks) {
        if (task.stream != stream) continue;
        if (!task.span) task.span = sim::get_last_operation();
        task.span->end = sim::get_last_operation().end;
      }
    };

    // The first end shows that all three names overlap.
    for (unsigned i = 0; i < 6; ++i) {
      open_task(i % 3);
      launch_kernel();
    }
    tasks.front().timer.reset();
    close_task(0);
    for (int step = 0; step < 500; ++step) {
      const auto action = random() % 50;
      if (action < 12) {
        open_task(static_cast<unsigned>(action % 3));
      } else if (action < 24 && !tasks.empty()) {
        close_task(random() % tasks.size());
      } else if (action == 24) {
        gputime::snapshot();
      } else {
        launch_kernel();
      }
    }
    while (!tasks.empty()) close_task(0);

    GPUTIME_CHECK(cudaDeviceSynchronize());
    const gputime::profile profile = gputime::snapshot_and_reset();
    CHECK(profile.regions.size() <= 4);
    for (const auto& [name, expected_total] : expected_totals) {
      const gputime::region region = get_region(profile, name);
      CHECK(region.untimed == 0);
      CHECK(region.gpu.value().total == approx_duration{expected_total, 1ns});
    }
  }
}

TEST_CASE("a warm async timer allocates nothing") {
  std::array<gputime::async_timer, 16> timers;
  const auto run_requests = [&timers] {
    for (std::size_t i = 0; i < 10'000; ++i) {
      timers.at(i % timers.size()) = gputime::async_timer{"request", gputime::host_only};
    }
  };
  run_requests();
  const std::uint64_t initial_count = get_allocation_count();
  run_requests();
  CHECK(get_allocation_count() == initial_count);
}
