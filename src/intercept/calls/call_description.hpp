// Converts the arguments of a CUDA call into an `observed_call`, without calling CUDA.
#pragma once

#include <gputime/detail/cuda/default_stream.hpp>
#include <gputime/detail/operation_observer.hpp>

#include <cuda.h>
#include <driver_types.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace gputime::intercept::calls {

using detail::call_kind;
using detail::observed_call;

/// Returns the description of a call with `arguments`.
/// @tparam PerThread Whether stream 0 is the per-thread default stream in this call.
/// @param describer Takes `arguments`, and returns the description without its stream, unless that
///     is inside a structure. The describers are in the namespace `describers`.
template <bool PerThread, class Describer, class... Arguments>
observed_call describe_call(Describer describer, const Arguments&... arguments) noexcept {
  constexpr bool has_stream_parameter = (std::is_same_v<Arguments, cudaStream_t> || ...);
  observed_call call = describer(arguments...);
  [[maybe_unused]] const auto take_stream = [&call]<class Argument>(const Argument& argument) {
    if constexpr (std::is_same_v<Argument, cudaStream_t>) call.stream = argument;
  };
  (take_stream(arguments), ...);
  if (call.kind == call_kind::copy || call.kind == call_kind::memset) {
    call.is_async = has_stream_parameter;
  }
  if (has_stream_parameter || detail::is_gpu_operation(call.kind)) {
    call.stream = detail::resolve_default_stream<PerThread>(call.stream);
  }
  return call;
}

/// The describer of a function whose arguments add nothing to `Kind` but a stream.
template <call_kind Kind>
struct kind_describer {
  observed_call operator()(const auto&... /*arguments*/) const { return {.kind = Kind}; }
};

inline const void* to_address(const void* address) { return address; }
inline const void* to_address(CUdeviceptr address) {
  return reinterpret_cast<const void*>(address);
}

/// The describer of a one-dimensional memset, whose elements have `ElementBytes`.
template <std::size_t ElementBytes>
struct memset_describer {
  observed_call operator()(const auto& destination, const auto& /*value*/, std::size_t count,
                           const auto&... /*arguments*/) const {
    return {.kind = call_kind::memset,
            .destination = {to_address(destination)},
            .byte_count = count * ElementBytes};
  }
};

struct pitched_memset_describer {
  observed_call operator()(const auto&... /*arguments*/) const {
    return {.kind = call_kind::memset, .byte_count = SIZE_MAX};
  }
};

/// The describer of `cudaLaunchKernelExC` and `cuLaunchKernelEx`.
struct launch_config_describer {
  observed_call operator()(const auto* config, const auto&... /*arguments*/) const {
    if (config == nullptr) return {.kind = call_kind::kernel};
    observed_call call{.kind = call_kind::kernel, .stream = get_stream(*config)};
    for (unsigned i = 0; config->attrs != nullptr && i < config->numAttrs; ++i) {
      if (allows_overlap(config->attrs[i])) call.kind = call_kind::dependent_kernel;
    }
    return call;
  }

 private:
  static cudaStream_t get_stream(const cudaLaunchConfig_t& config) { return config.stream; }
  static cudaStream_t get_stream(const CUlaunchConfig& config) { return config.hStream; }

  static bool allows_overlap(const cudaLaunchAttribute& attribute) {
    return attribute.id == cudaLaunchAttributeProgrammaticStreamSerialization &&
           attribute.val.programmaticStreamSerializationAllowed != 0;
  }
  static bool allows_overlap(const CUlaunchAttribute& attribute) {
    return attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
           attribute.value.programmaticStreamSerializationAllowed != 0;
  }
};

namespace describers {

constexpr kind_describer<call_kind::kernel> kernel;
constexpr launch_config_describer configured_kernel;
constexpr kind_describer<call_kind::graph> graph;
constexpr memset_describer<1> memset;
constexpr memset_describer<2> memset_16_bit;
constexpr memset_describer<4> memset_32_bit;
constexpr pitched_memset_describer pitched_memset;
constexpr kind_describer<call_kind::prefetch> prefetch;
constexpr kind_describer<call_kind::host_function> host_function;
constexpr kind_describer<call_kind::stream_wait> stream_wait;
constexpr kind_describer<call_kind::allocation> allocation;
constexpr kind_describer<call_kind::synchronization> synchronization;
constexpr kind_describer<call_kind::device_synchronization> device_synchronization;
constexpr kind_describer<call_kind::capture_begin> capture_begin;
constexpr kind_describer<call_kind::stream_destruction> stream_destruction;

}  // namespace describers
}  // namespace gputime::intercept::calls
