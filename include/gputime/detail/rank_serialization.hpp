// Serialization of profiles into the messages that ranks send each other.
#pragma once

#include <gputime/profile.hpp>

#include <string>

namespace gputime::detail {

/// Serializes one rank's profile in merged form.
///
/// @param data The profile of this process.
/// @param rank The rank to attribute it to.
/// @return A message for `merge_serialized_profiles` or `deserialize_merged_profile`.
/// @throws gputime::error If the result is too large for one message.
GPUTIME_API std::string serialize_rank_profile(profile data, int rank);

/// Merges two serialized profiles.
///
/// @param local The message of this rank, including whatever it has merged so far.
/// @param received The message from another rank.
/// @return The message for the ranks of both.
/// @throws gputime::error If either message is invalid, or the result is too large for one message.
GPUTIME_API std::string merge_serialized_profiles(const std::string& local,
                                                  const std::string& received);

/// Deserializes a merged profile and computes its findings.
///
/// @param message The result of `serialize_rank_profile` or `merge_serialized_profiles`.
/// @return The merged profile.
/// @throws gputime::error If `message` is invalid.
GPUTIME_API profile deserialize_merged_profile(const std::string& message);

}  // namespace gputime::detail
