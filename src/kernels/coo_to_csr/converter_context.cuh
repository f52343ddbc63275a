// The state that a converter keeps between calls.
#pragma once

#include <gputime/kernels/detail/workspace.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "assemble.cuh"
#include "integer_algorithms.hpp"
#include "plan.hpp"
#include "radix_sort.hpp"
#include "workspace_layout.cuh"

namespace gputime::kernels::coo {

template <class Value>
using value_word_t = std::conditional_t<sizeof(Value) == 4, std::uint32_t, std::uint64_t>;

/// Calls `body(Index{}, Value{})` with the index and value types of `problem`.
template <class Body>
auto dispatch_types(const coo_problem& problem, const Body& body) {
  const auto dispatch_value_type = [&](auto index) {
    return problem.value_bytes == sizeof(float) ? body(index, float{}) : body(index, double{});
  };
  return problem.index_bytes == 4 ? dispatch_value_type(std::int32_t{})
                                  : dispatch_value_type(std::int64_t{});
}

inline launch_shape make_elementwise_shape(std::int64_t count) {
  return {ceil_div(count, default_block_threads), default_block_threads};
}

inline int get_device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  GPUTIME_DETAIL_REQUIRE(cudaGetDevice(&device));
  GPUTIME_DETAIL_REQUIRE(cudaDeviceGetAttribute(&value, attribute, device));
  return value;
}

class converter_context {
 public:
  explicit converter_context(const coo_problem& validated_problem) : problem{validated_problem} {
    void* pinned_memory = nullptr;
    GPUTIME_DETAIL_REQUIRE(
        cudaHostAlloc(&pinned_memory, sizeof(mapped_host_status), cudaHostAllocMapped));
    host_status = {static_cast<mapped_host_status*>(pinned_memory), cudaFreeHost};
  }

  /// Launches `kernel` on `stream`. Unlike `<<<>>>`, this checks the status of the launch itself,
  /// regardless of any pending error.
  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), const launch_shape& shape,
              const Arguments&... arguments) const {
    if (shape.shared_bytes > 0) {
      // Always set the maximum: converters on other threads share this attribute.
      GPUTIME_DETAIL_REQUIRE(cudaFuncSetAttribute(
          kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, max_shared_bytes));
    }
    const cudaLaunchConfig_t config{{static_cast<unsigned>(shape.block_count), shape.grid_height},
                                    shape.threads_per_block,
                                    shape.shared_bytes,
                                    stream,
                                    nullptr,
                                    0};
    GPUTIME_DETAIL_REQUIRE(cudaLaunchKernelEx(&config, kernel, arguments...));
  }

  void zero_async(void* data, std::size_t bytes) const {
    GPUTIME_DETAIL_REQUIRE(cudaMemsetAsync(data, 0, bytes, stream));
  }

  void synchronize() const { GPUTIME_DETAIL_REQUIRE(cudaStreamSynchronize(stream)); }

  [[nodiscard]] index_output_array make_index_output(void* indices) const {
    return {indices, problem.index_bytes == sizeof(std::int64_t), problem.options.base};
  }

  [[nodiscard]] row_offset_writer make_offset_writer(void* offsets) const {
    return {make_index_output(offsets), layout.deferred_gaps.get_pointer(memory),
            layout.deferred_gaps.bytes / sizeof(row_gap), layout.status.get_pointer(memory),
            host_status.get()};
  }

  template <class Value>
  void launch_finalize_output(void* offsets, const carry_sum_table<Value>& carries,
                              Value* out_values) const {
    const std::int64_t gap_block_count =
        std::min(get_max_gap_chunk_count(problem.rows), std::int64_t{multiprocessor_count} * 8);
    launch(finalize_output<Value>,
           {std::max(gap_block_count, ceil_div(carries.slot_count, default_block_threads)),
            default_block_threads},
           make_offset_writer(offsets), carries, out_values);
  }

  const coo_problem problem;
  const int multiprocessor_count = get_device_attribute(cudaDevAttrMultiProcessorCount);
  const int max_shared_bytes =
      get_device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - static_shared_bytes;
  const launch_shape partition_launch_shape = select_partition_shape(
      problem, static_cast<std::size_t>(max_shared_bytes), multiprocessor_count);
  const key_format format = make_key_format(problem);
  const bucket_maps maps =
      make_bucket_maps(problem, max_shared_bytes / int{sizeof(unsigned)} - int{radix_size});
  const workspace_layout layout{problem, maps.fine, partition_launch_shape.block_count,
                                get_sort_scratch_bytes()};
  const detail::workspace memory{layout.total_bytes};
  std::unique_ptr<mapped_host_status, cudaError_t (*)(void*)> host_status{nullptr, nullptr};
  cudaStream_t stream = nullptr;  ///< The stream of the current call.

 private:
  [[nodiscard]] std::size_t get_sort_scratch_bytes() const {
    if (problem.options.compress_only) return 0;
    return dispatch_types(problem, [&](auto, auto value) {
      entry_arrays<value_word_t<decltype(value)>> null_arrays{};
      radix_sort_request request{0, problem.nnz, 0, nullptr, 0};
      radix_sort(null_arrays, null_arrays, request, nullptr);
      return request.scratch_bytes;
    });
  }
};

}  // namespace gputime::kernels::coo
