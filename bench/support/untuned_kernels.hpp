// Kernels that test whether the calibration generalizes. Never adjust the calibration to them.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace bench {

/// Returns the name of each kernel, and a function that launches it on the main stream. Each array
/// must have 2^22 elements, and `input` values from 0 to 1.
std::vector<std::pair<std::string, std::function<void()>>> make_untuned_launches(const float* input,
                                                                                 float* output);

}  // namespace bench
