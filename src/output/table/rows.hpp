#pragma once

#include "output/legend.hpp"
#include "output/table/text_page.hpp"

#include <gputime/profile.hpp>

#include <cstddef>
#include <optional>
#include <vector>

namespace gputime::output {

struct table_contents {
  std::vector<table_row> headings;
  std::vector<table_row> rows;
  legend_usage legend;
  std::size_t omitted_region_count = 0;  ///< Left out to stay within the limit on rows.
  std::size_t folded_range_count = 0;    ///< Left out by `select_folded_ranges`.
};

/// @param max_row_count If set, only the largest regions that fit in about this many rows are
/// listed.
/// @return The text of every cell of `data`'s table, before layout.
table_contents build_table_contents(const profile& data, std::optional<std::size_t> max_row_count);

}  // namespace gputime::output
