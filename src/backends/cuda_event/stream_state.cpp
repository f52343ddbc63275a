#include "backends/cuda_event/stream_state.hpp"

#include <algorithm>
#include <mutex>

namespace gputime::backends::cuda_event {
namespace {

bool is_own_stream(CUstream stream) {
  const std::lock_guard lock{detail::get_process_state().mutex};
  return std::ranges::contains(detail::get_process_state().own_streams, stream);
}

std::uint64_t get_stream_id(CUstream stream) {
  static const decltype(&cuStreamGetId) get_id = detail::driver_symbol{"cuStreamGetId"};
  unsigned long long id = 0;
  get_id(stream, &id);
  return id;
}

bool is_blocking_stream(CUstream stream) {
  static const decltype(&cuStreamGetFlags) get_flags = detail::driver_symbol{"cuStreamGetFlags"};
  if (detail::is_default_stream(stream)) return stream == cudaStreamPerThread;
  unsigned flags = 0;
  return get_flags(stream, &flags) == CUDA_SUCCESS && (flags & CU_STREAM_NON_BLOCKING) == 0;
}

}  // namespace

stream_state::stream_state(detail::context& context, CUstream stream)
    : handle{stream},
      id{get_stream_id(stream)},
      is_blocking{is_blocking_stream(stream)},
      is_destruction_observed{detail::is_default_stream(stream) || is_own_stream(stream)},
      activity{stream_activity::get(stream)},
      events{context} {}

}  // namespace gputime::backends::cuda_event
