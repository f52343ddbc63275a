#pragma once

#include <gputime/settings.hpp>

namespace gputime::config {

/// @return The settings from the GPUTIME variables. An invalid value is reported in one line on
/// stderr and replaced by the default.
settings read_settings_from_environment();

/// @return `configuration` with its output paths made absolute, so that a later `chdir` does not
/// affect them, and without duplicate outputs or `none`.
/// @throws gputime::error if a member of `configuration` is invalid.
settings validate_settings(settings configuration);

}  // namespace gputime::config
