// Synthetic profiles, generated without a GPU.
#pragma once

#include <gputime/profile.hpp>

#include <cstddef>
#include <random>

namespace bench {

/// Returns a profile of `region_count` regions with 1,000 calls each: parents with nine children
/// each.
gputime::profile make_synthetic_profile(std::mt19937& rng, std::size_t region_count);

}  // namespace bench
