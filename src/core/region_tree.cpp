#include "core/region_tree.hpp"

#include <mutex>

#include "core/limits.hpp"
#include "support/text.hpp"

namespace gputime::core {
namespace {

/// Truncates at a UTF-8 character boundary. `name` is longer than `max_name_bytes`.
std::string_view truncate_region_name(std::string_view name) {
  std::size_t size = max_name_bytes;
  while (size > max_name_bytes - 3 && support::is_utf8_continuation(name[size])) --size;
  return name.substr(0, size);
}

}  // namespace

region_node& region_tree::add_child_within_limits(region_node& parent, std::string_view name) {
  if (name.size() > max_name_bytes) {
    shared_.limits.mark_exceeded(limit::name_length);
    return get_child(parent, truncate_region_name(name));
  }
  if (shared_.paths.is_exhausted()) {
    shared_.limits.mark_exceeded(limit::regions);
    name = "(other regions)";
  }
  if (region_node* overflow_node = parent.find_child(name)) return *overflow_node;

  std::unique_lock guard{lock_};
  region_node& added = parent.add_child(name, shared_.paths.add_path());
  guard.unlock();
  added.nvtx_name = nvtx_.register_string(added.name);
  return added;
}

region_record& region_tree::get_record(region_node& node, int device) {
  if (region_record* record = node.find_record(device)) return *record;
  const std::lock_guard guard{lock_};
  return node.get_record(device);
}

}  // namespace gputime::core
