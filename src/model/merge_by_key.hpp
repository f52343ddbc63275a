#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <utility>
#include <vector>

namespace gputime::model {

/// Merges two unsorted lists of keyed items, preserving the order in which keys first appear.
///
/// @param into The items so far. An item of `more` with a new key is appended to it.
/// @param more The items to merge in.
/// @param compare_keys A strict weak ordering of items by key.
/// @param merge_item Called as `merge_item(existing, item)` for each item whose key `into` has.
template <class T, class Compare, class Merge>
void merge_by_key(std::vector<T>& into, std::vector<T> more, const Compare& compare_keys,
                  const Merge& merge_item) {
  // Ranks usually have the same keys in the same order, and a common prefix needs no lookup.
  std::size_t index = 0;
  for (; index < std::min(into.size(), more.size()); ++index) {
    if (compare_keys(into[index], more[index]) || compare_keys(more[index], into[index])) break;
    merge_item(into[index], more[index]);
  }
  if (index == more.size()) return;

  // Reallocation would invalidate the pointers in `items_by_key`.
  into.reserve(into.size() + more.size() - index);
  const auto compare_pointees = [&](const T* a, const T* b) { return compare_keys(*a, *b); };
  std::set<T*, decltype(compare_pointees)> items_by_key{compare_pointees};
  for (T& item : into) items_by_key.insert(&item);
  for (; index < more.size(); ++index) {
    if (const auto existing = items_by_key.find(&more[index]); existing != items_by_key.end()) {
      merge_item(**existing, more[index]);
    } else {
      items_by_key.insert(&into.emplace_back(std::move(more[index])));
    }
  }
}

}  // namespace gputime::model
