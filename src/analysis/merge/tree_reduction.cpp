// Merges a list of profiles by tree reduction, so that few are in memory at once.
#include <gputime/merge.hpp>

#include <algorithm>
#include <future>
#include <thread>
#include <utility>

#include "analysis/merge/input_checks.hpp"
#include "analysis/merge/merge.hpp"

namespace gputime {
namespace analysis {
namespace {

profile merge_range(std::size_t first_index, std::size_t profile_count, unsigned thread_count,
                    const std::function<profile(std::size_t)>& load_profile) {
  if (profile_count == 1) {
    profile data = load_profile(first_index);
    const int rank = data.environment.rank.value_or(static_cast<int>(first_index));
    return convert_to_merged_form(std::move(data), rank);
  }
  const std::size_t half_count = profile_count / 2;
  auto second_half = std::async(thread_count > 1 ? std::launch::async : std::launch::deferred,
                                merge_range, first_index + half_count, profile_count - half_count,
                                thread_count / 2, std::cref(load_profile));
  profile merged =
      merge_range(first_index, half_count, thread_count - thread_count / 2, load_profile);
  merge_profiles(merged, second_half.get());
  return merged;
}

}  // namespace

unsigned get_merge_thread_count() { return std::min(std::thread::hardware_concurrency(), 8U); }

profile load_and_merge(std::size_t profile_count, unsigned thread_count,
                       const std::function<profile(std::size_t)>& load_profile) {
  return finalize_merged_profile(merge_range(0, profile_count, thread_count, load_profile));
}

}  // namespace analysis

profile merge(std::vector<profile> parts) {
  if (parts.empty()) return {};
  std::vector<analysis::merge_input> inputs;
  inputs.reserve(parts.size());
  for (const profile& part : parts) {
    inputs.push_back(
        analysis::summarize_merge_input(part, "parts[" + std::to_string(inputs.size()) + "]"));
  }
  analysis::check_merge_inputs(inputs);
  return analysis::load_and_merge(parts.size(), 1,
                                  [&](std::size_t index) { return std::move(parts[index]); });
}

}  // namespace gputime
