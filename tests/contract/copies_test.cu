// Regions that follow a memory copy. An upload causes an engine switch; a device copy does not.
#include <gputime/gputime.hpp>
#include <support/kernels.cuh>
#include <support/library_settings.hpp>
#include <support/platform.hpp>
#include <support/profile_queries.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstddef>

using namespace std::chrono_literals;

TEST_CASE("a kernel's time is exact after a device copy, and exact or bounded after an upload") {
  test::skip_without_gpu();
  REQUIRE(gputime::prewarm_current_device().ok());
  constexpr std::size_t copy_bytes = 262'144;
  void* pinned_memory = nullptr;
  char* device_memory = nullptr;
  GPUTIME_CHECK(cudaMallocHost(&pinned_memory, copy_bytes));
  GPUTIME_CHECK(cudaMalloc(&device_memory, 2 * copy_bytes));
  const auto launch_after_copy = [&](const char* name, const void* source) {
    GPUTIME_CHECK(cudaMemcpyAsync(device_memory, source, copy_bytes, cudaMemcpyDefault));
    GPUTIME_REGION(name);
    test::launch_spin(30us);
  };
  test::launch_spin(20ms);
  for (int i = 0; i < 30; ++i) launch_after_copy("after a device copy", device_memory + copy_bytes);
  for (int i = 0; i < 30; ++i) launch_after_copy("after an upload", pinned_memory);

  const gputime::profile profile = gputime::snapshot();
  INFO(profile);
  const gputime::statistics after_device_copy =
      test::get_region(profile, "after a device copy").gpu.value();
  CHECK_FALSE(after_device_copy.upper_bound.median);
  CHECK(std::chrono::abs(after_device_copy.median - 31us) < 2us);
  const gputime::statistics after_upload = test::get_region(profile, "after an upload").gpu.value();
  CHECK(after_upload.upper_bound.median != test::is_cupti_selected());
  CHECK(after_upload.median > 29us);
  CHECK(after_upload.at_least < 30 * 32us);
}
