// Assertions on a profile's findings and its table.
#pragma once

#include <support/assertions.hpp>

#include <algorithm>
#include <sstream>
#include <string>
#include <string_view>

namespace test {

inline std::string format_table(const gputime::profile& profile) {
  std::ostringstream text;
  text << profile;
  return text.str();
}

/// @return The most severe finding of `kind`, formatted as "solve/step: message". Fails the test if
///   there is none.
inline std::string describe_finding(const gputime::profile& profile, std::string_view kind) {
  const auto match = std::find_if(profile.findings.begin(), profile.findings.end(),
                                  [kind](const auto& candidate) { return candidate.kind == kind; });
  if (match == profile.findings.end()) FAIL("no finding of kind " << kind << " in\n" << profile);
  std::string path;
  for (const std::string& name : match->path) path += (path.empty() ? "" : "/") + name;
  return path + ": " + match->message;
}

inline void check_no_finding(const gputime::profile& profile, std::string_view kind) {
  INFO(profile);
  CHECK(count_findings(profile, kind) == 0);
}

}  // namespace test
