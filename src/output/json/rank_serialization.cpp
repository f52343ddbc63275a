// Ranks exchange profiles in the saved JSON format.
#include <gputime/detail/rank_serialization.hpp>
#include <gputime/error.hpp>

#include <limits>
#include <utility>

#include "analysis/merge/merge.hpp"
#include "output/json/json.hpp"

namespace gputime {
namespace output {
namespace {

std::string serialize_message(const profile& merged) {
  std::string text;
  write_json(merged, [&](std::string_view chunk) { text += chunk; });
  if (text.size() > std::size_t{std::numeric_limits<int>::max()}) {
    throw error{"its profile is too large for one message"};
  }
  return text;
}

profile parse_message(const std::string& message) { return read_json(message, "a rank's profile"); }

}  // namespace
}  // namespace output

std::string detail::serialize_rank_profile(profile data, int rank) {
  return output::serialize_message(analysis::convert_to_merged_form(std::move(data), rank));
}

std::string detail::merge_serialized_profiles(const std::string& local_profile,
                                              const std::string& received_profile) {
  profile merged = output::parse_message(local_profile);
  analysis::merge_profiles(merged, output::parse_message(received_profile));
  return output::serialize_message(merged);
}

profile detail::deserialize_merged_profile(const std::string& text) {
  profile merged = analysis::finalize_merged_profile(output::parse_message(text));
  merged.ranks->missing.clear();  // The job's other ranks are outside the communicator.
  return merged;
}

}  // namespace gputime
