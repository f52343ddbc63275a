// The C API in gputime.h. tests/bindings compiles it with C and Fortran compilers.
#include <gputime/gputime.h>
#include <gputime/profile.hpp>

#include <support/assertions.hpp>
#include <support/child_process.hpp>
#include <support/platform.hpp>
#include <support/region_assertions.hpp>
#include <support/workload.cuh>

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using test::contains_text;

TEST_CASE("C regions are timed, and nest with those of C++", "[c]") {
  test::skip_without_gpu();
  REQUIRE(gputime_prewarm_current_device() == gputime_ok);
  cudaStream_t stream = test::make_stream();
  {
    GPUTIME_HOST_REGION("outer");
    for (int step = 0; step < 3; ++step) {
      CHECK(gputime_begin("step", stream) == gputime_ok);
      CHECK(gputime_tag(40 + step) == gputime_ok);
      CHECK(gputime_bytes(100) == gputime_ok);
      CHECK(gputime_flops(7) == gputime_ok);
      test::launch_in_region("inner", 1ms, stream);
      CHECK(gputime_stop() == gputime_ok);
      test::launch_spin(5ms, stream);
      CHECK(gputime_end("step") == gputime_ok);
    }
  }
  const gputime::profile profile = gputime::snapshot();
  test::check_steps(profile, "outer/step");
  test::check_steps(profile, "outer/step/inner");
  const gputime::statistics step = test::get_gpu_statistics(profile, "outer/step");
  CHECK(step.slowest.at(0).tag > 40);
  CHECK(step.bytes.value().amount == 200);  // The first call is excluded.
  CHECK(step.flops.value().amount == 14);
  CHECK(std::string{gputime_message()}.empty());
}

TEST_CASE("a launch that fails in a C region is counted as failed", "[c]") {
  test::skip_without_gpu();
  cudaStream_t stream = test::make_prewarmed_stream();
  gputime_begin("failing", stream);
  test::launch_invalid_kernel(stream);
  gputime_end("failing");
  CHECK(cudaGetLastError() != cudaSuccess);
  const gputime::region failed_region = test::get_region(gputime::snapshot(), "failing");
  CHECK(failed_region.failed == 1);
  CHECK_THAT(failed_region.error, contains_text("cudaError"));
}

TEST_CASE("a mismatched gputime_end names the open region, without control characters", "[c]") {
  CHECK(gputime_end("unopened") == gputime_mismatch);
  CHECK_THAT(gputime_message(), contains_text("\"unopened\" cannot end") && contains_text("none"));
  CHECK(gputime_stop() == gputime_mismatch);
  CHECK(gputime_begin(nullptr, nullptr) == gputime_bad_argument);
  CHECK(gputime_end(nullptr) == gputime_bad_argument);

  gputime_begin_host("outer");
  gputime_begin_host("\x1b[2Jinner");
  std::thread{[] { CHECK(gputime_end("outer") == gputime_mismatch); }}.join();
  CHECK_THAT(gputime_message(), contains_text("name is null"));
  CHECK(gputime_end("outer") == gputime_mismatch);
  CHECK_THAT(gputime_message(),
             contains_text("[2Jinner\" was still open") && !contains_text("\x1b"));
}

TEST_CASE("random gputime_begin and gputime_end calls match a reference stack", "[c]") {
  std::mt19937 generator{7};
  std::vector<std::string> open_regions;
  std::map<std::vector<std::string>, std::uint64_t> expected;
  const auto end_region = [&](const std::string& name) {
    const auto match = std::find(open_regions.rbegin(), open_regions.rend(), name);
    const bool is_open = match != open_regions.rend();
    REQUIRE(gputime_end(name.c_str()) ==
            (is_open && match == open_regions.rbegin() ? gputime_ok : gputime_mismatch));
    if (is_open) open_regions.erase(std::prev(match.base()), open_regions.end());
  };
  for (int i = 0; i < 2'000; ++i) {
    const std::string name(generator() % 4, 'x');
    if (generator() % 2 == 0) {
      REQUIRE(gputime_begin_host(name.c_str()) == gputime_ok);
      open_regions.push_back(name);
      ++expected[open_regions];
    } else {
      end_region(name);
    }
  }
  while (!open_regions.empty()) end_region(std::string{open_regions.back()});

  std::map<std::vector<std::string>, std::uint64_t> actual;
  for (const gputime::region& region : gputime::snapshot().regions) {
    actual[region.path] = test::count_timed_calls(region);
  }
  CHECK(actual == expected);
}

TEST_CASE("C regions that never end are rejected beyond the depth limit", "[c]") {
  gputime_begin_host("main");
  int open_count = 1;
  while (open_count < 10'000 && gputime_begin_host("leak") == gputime_ok) ++open_count;
  CHECK(open_count == 4'096);
  CHECK_THAT(gputime_message(), contains_text("4,096 open"));
  CHECK(gputime_end("main") == gputime_mismatch);
  CHECK(gputime_begin_host("main") == gputime_ok);
  CHECK(gputime_end("main") == gputime_ok);
  CHECK(test::get_region(gputime::snapshot(), "main").calls == 2);
}

TEST_CASE("the C API writes and resets the profile, and reports why a write failed", "[c]") {
  const gputime::support::temporary_directory directory;
  for (const char* name : {"discarded", "kept"}) {
    CHECK(gputime_reset() == gputime_ok);
    gputime_begin_host(name);
    gputime_end(name);
  }
  const std::filesystem::path path = directory.path() / "run.txt";
  CHECK(gputime_write(path.c_str()) == gputime_ok);
  CHECK_THAT(test::read_file(path), contains_text("kept") && !contains_text("discarded"));
  CHECK(gputime_write((path / "below.json").c_str()) == gputime_failed);
  CHECK_THAT(gputime_message(), contains_text("below.json"));
  CHECK(gputime_write(nullptr) == gputime_bad_argument);
}
