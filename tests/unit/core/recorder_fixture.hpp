#pragma once

#include <gputime/profile.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <string_view>
#include <vector>

#include "core/region_tree_merger.hpp"
#include "core/thread_recorder.hpp"

namespace unit_test {

/// One thread's recorder, with no session around it.
struct recorder_fixture {
  gputime::detail::frame& open_host_region(std::string_view name) {
    return recorder.open_region(name, nullptr, nullptr);
  }

  static gputime::core::region_tree_merger make_merger(bool counts_open_invocations) {
    return gputime::core::region_tree_merger{
        {{}, counts_open_invocations, [](gputime::region_kind) { return gputime::duration{}; }}};
  }

  /// What a profile would list now.
  std::vector<gputime::region> list_regions(bool counts_open_invocations = false) {
    gputime::core::region_tree_merger merger = make_merger(counts_open_invocations);
    gputime::core::trace_builder timeline{{}};
    recorder.copy_results(merger, timeline);
    return merger.list_regions();
  }

  /// What `snapshot_and_reset` would list now.
  std::vector<gputime::region> take_regions() {
    gputime::core::region_tree_merger merger = make_merger(false);
    gputime::core::trace_builder timeline{{}};
    recorder.take_results(merger, timeline, true);
    return merger.list_regions();
  }

  /// The first listed region whose innermost name is `name`. Fails the test if there is none.
  gputime::region get_region(std::string_view name) {
    const std::vector<gputime::region> regions = list_regions();
    const auto region = std::ranges::find_if(
        regions, [name](const gputime::region& listed) { return listed.path.back() == name; });
    REQUIRE(region != regions.end());
    return *region;
  }

  gputime::core::shared_state shared;
  gputime::core::thread_recorder recorder{shared, {}};
};

}  // namespace unit_test
