#pragma once

#include "analysis/profile_tree.hpp"
#include "output/table/text_page.hpp"

#include <gputime/profile.hpp>

#include <string>
#include <unordered_set>
#include <vector>

namespace gputime::output {

/// @return The number of operation rows of `region` if none of its operations is among the longest
/// of the run.
std::size_t count_min_operation_rows(const region& region);

/// Selects the operations that the table lists: those with the largest totals in the run, and at
/// least a few for each region.
class operation_row_selector {
 public:
  explicit operation_row_selector(const profile& data);

  /// @return A row for each selected operation of `node`, and one that sums the others.
  [[nodiscard]] std::vector<table_row> select_rows(const analysis::profile_node& node);

  [[nodiscard]] bool has_operations() const { return !longest_operations_.empty(); }
  [[nodiscard]] bool has_omitted_operations() const { return has_omitted_operations_; }
  [[nodiscard]] bool has_varying_shapes() const { return has_varying_shapes_; }

 private:
  std::unordered_set<const operation*> longest_operations_;
  bool has_omitted_operations_ = false;
  bool has_varying_shapes_ = false;
};

}  // namespace gputime::output
