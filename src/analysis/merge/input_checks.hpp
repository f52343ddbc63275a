// Checks that the inputs of a merge are distinct parts of one run.
#pragma once

#include <gputime/profile.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gputime::analysis {

/// What the checks need from one input, so that its profile need not stay in memory.
struct merge_input {
  enum class input_kind : std::uint8_t {
    process,          ///< The profile of one process.
    merged,           ///< A merged profile that lists its members.
    unlisted_merged,  ///< One that does not; `members.included` has the ranks that it mentions.
  };

  std::string name;  ///< Its name in messages, already quoted and escaped.
  input_kind kind = input_kind::process;
  merged_ranks members;
  bool ran_without_launcher = false;  ///< It records its host but no rank.
};

/// Joins the first few of `items`, and counts the others.
std::string join_first_items(std::vector<std::string> items, std::string_view separator);

/// @param data An input of a merge.
/// @param name The value of `merge_input::name`.
merge_input summarize_merge_input(const profile& data, std::string name);

/// @return A warning for each condition that may make the merge wrong but can also be valid.
/// @throws gputime::error If `inputs` are from different runs, or if a merged one includes a member
///     of another. The message names the inputs.
std::vector<std::string> check_merge_inputs(const std::vector<merge_input>& inputs);

}  // namespace gputime::analysis
