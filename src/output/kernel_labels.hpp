#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace gputime::output {

/// Shortens kernel names so that they still differ where the kernels do. A name that is too wide
/// loses its namespaces, and then the words that do not distinguish it from the other names:
///
///     elementwise_kernel<128, 4, …MulFunctor<…
///
/// @param names The escaped names of different kernels.
/// @param width The maximum width of a label, in columns.
/// @return A label for each name. No two are equal.
std::vector<std::string> make_kernel_labels(const std::vector<std::string>& names,
                                            std::size_t width);

}  // namespace gputime::output
