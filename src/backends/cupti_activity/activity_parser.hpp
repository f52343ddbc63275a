#pragma once

#include <cupti_activity.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "backends/cupti_activity/activity.hpp"
#include "core/limits.hpp"

namespace gputime::backends::cupti_activity {

/// Converts CUPTI's activity records, and owns the names that the results point to.
class activity_parser {
 public:
  explicit activity_parser(core::limit_tracker& limits) : limits_{limits} {}

  /// Empty unless `record` is of a kernel, a copy or a memset.
  std::optional<activity> parse_record(const CUpti_Activity& record);

 private:
  const std::string* get_kernel_name(const char* symbol);
  const std::string* get_copy_name(std::uint8_t source_kind, std::uint8_t destination_kind,
                                   bool is_peer_copy);
  const std::string* intern_name(std::string name) {
    return &*names_.insert(std::move(name)).first;
  }

  core::limit_tracker& limits_;
  std::unordered_set<std::string> names_;
  std::unordered_map<std::string_view, const std::string*> kernel_names_;  // By symbol.
  std::unordered_map<unsigned, const std::string*> copy_names_;
};

}  // namespace gputime::backends::cupti_activity
