#include <harness/gpu.hpp>
#include <harness/memory_growth.hpp>
#include <harness/process.hpp>
#include <harness/region_metrics.hpp>
#include <harness/suite.hpp>
#include <harness/table_format.hpp>

#include <gputime/check.hpp>
#include <gputime/region.hpp>

namespace bench {

void benchmark_memory_growth(const std::string& label, std::uint64_t million_calls) {
  constexpr double max_growth_bytes = 1 << 20;
  // GPU work in every call would double the run time.
  constexpr std::uint64_t calls_per_memset = 16;
  const std::uint64_t call_count = million_calls * 1'000'000;
  auto* const stream = get_main_stream();
  void* device_word = nullptr;
  GPUTIME_CHECK(cudaMalloc(&device_word, sizeof(int)));

  const auto run_calls_and_get_memory = [&](std::uint64_t count) {
    for (std::uint64_t i = 0; i < count; ++i) {
      GPUTIME_REGION("call", stream);
      if (i % calls_per_memset == 0)
        GPUTIME_CHECK(cudaMemsetAsync(device_word, 0, sizeof(int), stream));
    }
    return get_resident_bytes();
  };
  const double initial_bytes = run_calls_and_get_memory(call_count / 100);
  const double growth_bytes =
      run_calls_and_get_memory(call_count - (call_count / 100)) - initial_bytes;
  const double timed_fraction = read_region_and_reset("call", call_count).at("timed");
  GPUTIME_CHECK(cudaFree(device_word));

  set_counters("memory", {{"initial", initial_bytes}, {"growth", growth_bytes}});
  set_counter("timed", timed_fraction);
  const std::string name = fmt::format("{} M calls, {}: ", million_calls, label);
  report_result({name + "memory growth", "", format_mib(growth_bytes), format_mib(max_growth_bytes),
                 growth_bytes <= max_growth_bytes});
  // `read_region_and_reset` throws if a call is missing, so this target is met.
  report_result(
      {name + "call count", "", format_percent(timed_fraction) + " timed", "all counted", true});
}

}  // namespace bench
