#include "output/operation_details.hpp"

#include "support/numbers.hpp"

#include <gputime/profile.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gputime::output {
namespace {

/// @return "64×64" for {64, 64, 1}: trailing dimensions of 1 are omitted.
std::string format_extent(const std::array<std::uint32_t, 3>& extent) {
  const int dimension_count = extent[2] != 1 ? 3 : extent[1] != 1 ? 2 : 1;
  return fmt::to_string(fmt::join(extent.begin(), extent.begin() + dimension_count, "×"));
}

}  // namespace

std::string format_operation_details(const operation& gpu_operation) {
  if (const auto& shape = gpu_operation.shape) {
    return fmt::format("{}, {}{}", format_extent(shape->grid), format_extent(shape->block),
                       gpu_operation.shapes_differ ? " ≠" : "");
  }
  if (gpu_operation.kind == operation_kind::kernel) return "";
  std::string size = support::format_bytes(gpu_operation.bytes);
  if (gpu_operation.bytes == 0 || gpu_operation.total <= duration::zero()) return size;
  const declared_work transfer{static_cast<double>(gpu_operation.bytes), gpu_operation.calls,
                               gpu_operation.total};
  return fmt::format("{}, {} GB/s", size, support::format_billions(transfer.per_second()));
}

}  // namespace gputime::output
