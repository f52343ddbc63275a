// Merging and ordering of `region::operations`.
#pragma once

#include <gputime/operation.hpp>

#include <vector>

namespace gputime::model {

/// Merges two lists of operations. Operations with the same kind and name become one.
///
/// @param into The operations so far, which receive the result. It is not sorted afterwards.
/// @param more The operations to merge in.
void merge_operations(std::vector<operation>& into, std::vector<operation> more);

/// Sorts operations by descending total time, and those with equal totals by name.
///
/// @param operations The list to sort in place.
void sort_operations(std::vector<operation>& operations);

}  // namespace gputime::model
