// The CUPTI backend, when tracing stops during the run.
#include <gputime/gputime.hpp>

#include <simulator/sim.hpp>
#include <support/finding_assertions.hpp>
#include <support/library_settings.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <cupti_activity.h>
#include <dlfcn.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

using namespace std::chrono_literals;

namespace {

/// Replaces the buffer callbacks without subscribing, as a framework's profiler may.
void take_over_activity_buffers() {
  const std::string name = "libcupti.so." + std::to_string(CUDA_VERSION / 1'000);
  void* const function = dlsym(dlopen(name.c_str(), RTLD_LAZY), "cuptiActivityRegisterCallbacks");
  REQUIRE(function != nullptr);
  reinterpret_cast<decltype(&cuptiActivityRegisterCallbacks)>(function)(
      [](std::uint8_t** buffer, std::size_t* size, std::size_t* max_record_count) {
        alignas(8) static std::array<std::uint8_t, 1U << 20U> storage;
        *buffer = storage.data();
        *size = storage.size();
        *max_record_count = 0;
      },
      [](CUcontext, std::uint32_t, std::uint8_t*, std::size_t, std::size_t) {});
}

/// `break_tracing` runs inside the region "during", when gputime holds no buffer.
template <class Function>
void check_fallback_during_run(const std::string& reason, const Function& break_tracing) {
  test::select_cupti();
  cudaStream_t stream = test::make_prewarmed_stream();
  test::run_steps("before", stream);
  test::check_steps(gputime::snapshot(), "before");
  {
    GPUTIME_REGION("during", stream);
    break_tracing();
    test::launch_spin(1ms, stream);
  }
  CHECK_THAT(gputime::snapshot().cupti_refused, test::contains_text(reason));
  test::run_steps("after", stream);

  const gputime::profile profile = gputime::snapshot();
  test::check_steps(profile, "before");
  test::check_untimed(test::get_region(profile, "during"), 1, gputime::untimed_cause::dropped);
  const gputime::region after = test::get_region(profile, "after");
  CHECK(after.backend == gputime::backend_kind::cuda_event);
  CHECK(after.gpu.value().min > 990us);
  CHECK(test::count_findings(profile, "no-cupti") == 1);
}

}  // namespace

TEST_CASE("after a fatal error in CUPTI, regions are timed with events", "[cupti]") {
  check_fallback_during_run("fatal error", sim::raise_cupti_fatal_error);
}

TEST_CASE("after another client takes CUPTI's buffers, regions are timed with events", "[cupti]") {
  check_fallback_during_run("another client", take_over_activity_buffers);
}
