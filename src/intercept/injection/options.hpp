#pragma once

// The environment variables through which `gputime run` passes options to the injected library.
namespace gputime::intercept::injection {

inline constexpr const char* notify_variable = "GPUTIME_RUN_NOTIFY";
inline constexpr const char* full_names_variable = "GPUTIME_RUN_FULL_NAMES";
inline constexpr const char* skip_steps_variable = "GPUTIME_RUN_SKIP_STEPS";
inline constexpr const char* domains_variable = "GPUTIME_RUN_DOMAINS";
inline constexpr const char* max_depth_variable = "GPUTIME_RUN_MAX_DEPTH";

}  // namespace gputime::intercept::injection
