#include "intercept/cupti_callback/driver_call_decoder.hpp"

// It includes generated_cuda_meta.h, which has no include guard.
#include <cupti.h>

#include <array>

#include "intercept/calls/call_description.hpp"
#include "intercept/calls/copy_description.hpp"
#include "intercept/calls/table_macros.hpp"

// Only a linker wrapper reports the creation of a stream.
#define GPUTIME_STREAM_CREATION(symbol, count)

namespace gputime::intercept::cupti_callback {

std::span<const CUpti_CallbackId> get_observed_callback_ids() noexcept {
#define GPUTIME_FUNCTION(symbol, suffix, count, describer) \
  CUPTI_DRIVER_TRACE_CBID_##symbol,                        \
      GPUTIME_IF_VARIANT##suffix(CUPTI_DRIVER_TRACE_CBID_##symbol##suffix, )
  static constexpr auto ids = std::to_array<CUpti_CallbackId>({
#include "intercept/calls/driver_functions.inc"
  });
#undef GPUTIME_FUNCTION
  return ids;
}

// The members of `parameters_type` are the function's parameters, in order. A function that has
// none has no such type.
#define GPUTIME_DECODE(id, parameters_type, per_thread, describer, ...)                       \
  case id: {                                                                                  \
    __VA_OPT__(const auto& [__VA_ARGS__] = *static_cast<const parameters_type*>(parameters);) \
    return calls::describe_call<per_thread>(calls::describers::describer __VA_OPT__(, )       \
                                                __VA_ARGS__);                                 \
  }
#define GPUTIME_FUNCTION(symbol, suffix, count, describer)                            \
  GPUTIME_DECODE(CUPTI_DRIVER_TRACE_CBID_##symbol, symbol##_params, false, describer, \
                 GPUTIME_ARGUMENTS(count))                                            \
  GPUTIME_IF_VARIANT##suffix(GPUTIME_DECODE(CUPTI_DRIVER_TRACE_CBID_##symbol##suffix, \
                                            symbol##suffix##_params, true, describer, \
                                            GPUTIME_ARGUMENTS(count)))

detail::observed_call decode_driver_call(CUpti_CallbackId id, const void* parameters) noexcept {
  switch (id) {  // NOLINTBEGIN(bugprone-branch-clone)
#include "intercept/calls/driver_functions.inc"
    default:
      return {};
  }  // NOLINTEND(bugprone-branch-clone)
}

#undef GPUTIME_FUNCTION
#undef GPUTIME_DECODE
#undef GPUTIME_STREAM_CREATION

}  // namespace gputime::intercept::cupti_callback
