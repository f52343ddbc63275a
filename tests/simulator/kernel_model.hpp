// Host emulation of kernels, which are selected by name.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "sim.hpp"

namespace sim::detail {

inline constexpr std::size_t max_argument_count = 8;
using argument_sizes = std::array<std::size_t, max_argument_count>;

/// A copy of a launch's leading arguments, which a graph node can store.
class kernel_arguments {
 public:
  kernel_arguments(const argument_sizes& parameter_sizes, void* const* values);

  template <class T>
  [[nodiscard]] T get(std::size_t index) const {
    static_assert(sizeof(T) <= sizeof(argument_storage));
    T value{};
    std::memcpy(static_cast<void*>(&value), values_.at(index).data(), sizeof(T));
    return value;
  }

 private:
  using argument_storage = std::array<std::byte, 64>;
  std::array<argument_storage, max_argument_count> values_{};
};

/// The host function that replaces a kernel's device code.
struct kernel_model {
  std::string_view name_substring;  ///< Matches every kernel whose name contains this.
  argument_sizes parameter_sizes;   ///< The sizes of the arguments that `execute` reads.
  /// Called at submission. `start_timestamp` is %globaltimer at the kernel's start. Returns the
  /// kernel's execution time on the GPU clock.
  duration (*execute)(const kernel_arguments& args, std::uint64_t start_timestamp);
  bool causes_fault;
};

/// Returns the model of the kernel `mangled_name`. An unknown kernel gets a model with no effect.
const kernel_model& find_kernel_model(const std::string& mangled_name);

}  // namespace sim::detail
