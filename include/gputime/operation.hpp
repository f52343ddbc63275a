#pragma once

#include <gputime/duration.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace gputime {

enum class operation_kind : std::uint8_t { kernel, copy, memset };

/// The grid and block dimensions of a kernel launch.
struct launch_shape {
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};

  friend bool operator==(const launch_shape& a, const launch_shape& b) noexcept {
    return a.grid == b.grid && a.block == b.block;
  }
};

/// Statistics of one kernel, or of one kind of copy or memset, that a region launched.
struct operation {
  /// A kernel's name without its return type and parameters, such as "relax<float, 4>", or a
  /// description such as "copy pinned host to device".
  std::string name;
  operation_kind kind = operation_kind::kernel;
  std::uint64_t calls = 0;
  duration total{};
  duration min{};
  duration max{};
  std::uint64_t bytes = 0;            ///< Total bytes written by the copies or memsets.
  std::optional<launch_shape> shape;  ///< The dimensions of a kernel's longest call.
  bool shapes_differ = false;         ///< Not every call had the same dimensions.

  /// @return `total` divided by `calls`.
  [[nodiscard]] duration mean() const noexcept { return total / static_cast<double>(calls); }

  /// Accumulates further calls of the same operation.
  ///
  /// @param other Statistics of those calls; its `name` and `kind` are ignored.
  void add(const operation& other) noexcept {
    shapes_differ = shapes_differ || other.shapes_differ || (calls > 0 && !(shape == other.shape));
    if (calls == 0 || other.max > max) shape = other.shape;
    min = calls == 0 ? other.min : std::min(min, other.min);
    max = std::max(max, other.max);
    calls += other.calls;
    total += other.total;
    bytes += other.bytes;
  }
};

}  // namespace gputime
