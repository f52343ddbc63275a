#include "model/operations.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "model/merge_by_key.hpp"

namespace gputime::model {

void merge_operations(std::vector<operation>& into, std::vector<operation> more) {
  const auto compare_kind_and_name = [](const operation& a, const operation& b) {
    return std::tie(a.kind, a.name) < std::tie(b.kind, b.name);
  };
  merge_by_key(into, std::move(more), compare_kind_and_name, std::mem_fn(&operation::add));
}

void sort_operations(std::vector<operation>& operations) {
  std::ranges::sort(operations, [](const operation& a, const operation& b) {
    return std::tie(b.total, a.name) < std::tie(a.total, b.name);
  });
}

}  // namespace gputime::model
