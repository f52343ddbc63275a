// The emulated kernels. To add one, write its function and add an entry to `kernel_models`.
#include "kernel_model.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "api_error.hpp"

namespace sim::detail {
namespace {

duration execute_empty_kernel(const kernel_arguments& /*args*/, std::uint64_t /*start_timestamp*/) {
  return {};
}

duration execute_spin_kernel(const kernel_arguments& args, std::uint64_t /*start_timestamp*/) {
  return duration{std::max<std::int64_t>(args.get<std::int64_t>(0), 0)};
}

struct timestamp_slot {
  std::uint64_t begin_timestamp;
  std::uint32_t begin_count;
  std::uint32_t end_count;
};

duration execute_timestamp_begin(const kernel_arguments& args, std::uint64_t start_timestamp) {
  timestamp_slot& slot = *static_cast<timestamp_slot*>(args.get<void*>(0));
  slot.begin_timestamp = start_timestamp;
  ++slot.begin_count;
  return {};
}

duration execute_timestamp_end(const kernel_arguments& args, std::uint64_t start_timestamp) {
  constexpr std::uint32_t ring_size = 2'048;
  timestamp_slot& slot = *static_cast<timestamp_slot*>(args.get<void*>(0));
  std::uint64_t* entry =
      args.get<std::uint64_t*>(1) + (std::size_t{2} * (slot.end_count % ring_size));
  __atomic_store_n(entry, start_timestamp - slot.begin_timestamp + args.get<std::uint64_t>(2),
                   __ATOMIC_RELEASE);
  __atomic_store_n(entry + 1, (std::uint64_t{slot.end_count++} << 32U) | slot.begin_count,
                   __ATOMIC_RELEASE);
  return {};
}

// The first matching entry is used. The last entry matches every name.
constexpr std::array kernel_models{
    kernel_model{"gputime_timestamp_begin", {8}, execute_timestamp_begin, false},
    kernel_model{"gputime_timestamp_end", {8, 8, 8}, execute_timestamp_end, false},
    kernel_model{"spin", {8}, execute_spin_kernel, false},
    kernel_model{"fault", {}, execute_empty_kernel, true},
    kernel_model{"", {}, execute_empty_kernel, false},
};

/// Returns the kernel's name without the parts that could match a model by accident: the word
/// "default", which contains "fault", and the file name that nvcc mangles into an anonymous
/// namespace.
std::string get_matchable_name(const std::string& mangled_name) {
  const std::unique_ptr<char, void (*)(void*)> demangled{
      abi::__cxa_demangle(mangled_name.c_str(), nullptr, nullptr, nullptr), std::free};
  std::string name = demangled ? demangled.get() : mangled_name;
  constexpr std::string_view ignored_word = "default";
  for (auto position = name.find(ignored_word); position != std::string::npos;
       position = name.find(ignored_word)) {
    name.erase(position, ignored_word.size());
  }
  return name;
}

}  // namespace

kernel_arguments::kernel_arguments(const argument_sizes& parameter_sizes, void* const* values) {
  for (std::size_t i = 0; i < max_argument_count && parameter_sizes.at(i) != 0; ++i) {
    require(values != nullptr && parameter_sizes.at(i) <= sizeof(argument_storage),
            CUDA_ERROR_INVALID_VALUE);
    std::memcpy(values_.at(i).data(), values[i], parameter_sizes.at(i));
  }
}

const kernel_model& find_kernel_model(const std::string& mangled_name) {
  const std::string name = get_matchable_name(mangled_name);
  return *std::find_if(kernel_models.begin(), kernel_models.end(), [&](const kernel_model& model) {
    return name.find(model.name_substring) != std::string::npos;
  });
}

}  // namespace sim::detail
