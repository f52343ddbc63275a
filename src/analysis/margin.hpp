#pragma once

#include <gputime/duration.hpp>

#include <cmath>

namespace gputime::analysis {

/// Adds two independent margins of error in quadrature.
///
/// @param a The margin of one term.
/// @param b The margin of the other term.
/// @return The margin of the terms' sum or difference.
inline duration combine_margins(duration a, duration b) {
  return duration{std::hypot(a.count(), b.count())};
}

}  // namespace gputime::analysis
