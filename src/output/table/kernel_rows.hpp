#pragma once

#include "output/table/text_page.hpp"

#include <gputime/profile.hpp>

namespace gputime::output {

/// Adds a table of the run's longest kernels, each summed over all regions. Adds nothing if the
/// table of regions already shows their ranking: if there are few, or if one region launches nearly
/// all of their time.
void add_kernel_table(text_page& page, const profile& data);

}  // namespace gputime::output
