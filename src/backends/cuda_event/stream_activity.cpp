#include "backends/cuda_event/stream_activity.hpp"

#include <gputime/detail/cuda/default_stream.hpp>
#include <gputime/detail/cuda/driver.hpp>

#include <pthread.h>

#include <array>
#include <cstddef>

namespace gputime::backends::cuda_event {

stream_activity& stream_activity::get(CUstream stream) noexcept {
  constexpr unsigned index_bits = 14;
  static std::array<stream_activity, std::size_t{1} << index_bits> table;
  auto key = reinterpret_cast<std::uintptr_t>(stream);
  if (detail::is_default_stream(stream)) {
    key += reinterpret_cast<std::uintptr_t>(detail::get_current_context());
    if (stream == cudaStreamPerThread) key += pthread_self();
  }
  return table[(key * 0x9E37'79B9'7F4A'7C15U) >> (64 - index_bits)];  // Fibonacci hashing.
}

void stream_activity::add_operation(observed_operation& operation, detail::call_source source,
                                    bool has_synchronized) noexcept {
  // Libraries allow the overlap for single kernels, which gain about as much as an event costs.
  constexpr std::uint32_t min_library_chain_length = 4;
  operation.switches_engine = get_last_engine() != operation.engine;
  last_engine_.store(operation.engine, relaxed);

  const bool is_dependent =
      operation.kind == detail::call_kind::dependent_kernel && !has_synchronized;
  const std::uint32_t chain_length =
      is_dependent ? consecutive_dependent_count_.load(relaxed) + 1 : 0;
  consecutive_dependent_count_.store(chain_length, relaxed);
  const std::uint32_t min_chain_length =
      source == detail::call_source::linker_wrapper ? 1 : min_library_chain_length;
  const bool is_serialized =
      chain_length >= min_chain_length && get_item_count() == item_count_at_event_.load(relaxed);
  if (is_serialized) serialized_count_.fetch_add(1, relaxed);
  add_item(is_serialized);
}

}  // namespace gputime::backends::cuda_event
