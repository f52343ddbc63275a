// The entry points of the converter: argument checks, timing regions and error messages.
#include <gputime/kernels/coo_to_csr.hpp>

#include <gputime/kernels/detail/workspace.hpp>
#include <gputime/prewarm.hpp>  // Registers this file's kernels for prewarming.
#include <gputime/region.hpp>

#include <cstdint>
#include <string>
#include <utility>

#include "conversion.cuh"
#include "converter_context.cuh"
#include "integer_algorithms.hpp"
#include "plan.hpp"
#include "row_offsets.cuh"

namespace gputime::kernels::detail {

using namespace coo;

class coo_converter::state : converter_context {
 public:
  using converter_context::converter_context;

  std::int64_t run(const coo_arrays& arrays, cudaStream_t call_stream) {
    if (problem.options.compress_only)
      throw_error("run cannot be used with the option compress_only");
    if (problem.nnz == 0) {
      compress(nullptr, arrays.out_offsets, call_stream);
      return 0;
    }
    begin_call(call_stream);
    require_array("row", arrays.row, problem.index_bytes);
    require_array("col", arrays.col, problem.index_bytes);
    require_array("value", arrays.value, problem.value_bytes);
    require_array("out_offsets", arrays.out_offsets, problem.index_bytes);
    require_array("out_col", arrays.out_col, problem.index_bytes);
    require_array("out_value", arrays.out_value, problem.value_bytes);

    scoped_timer region{converter_name, stream};
    is_status_zeroed_ = false;
    dispatch_types(problem, [&](auto index, auto value) {
      conversion<decltype(index), decltype(value)>{*this, arrays}.enqueue();
    });
    region.stop();
    synchronize();
    if (host_status->status.invalid_entry_complement != 0) {
      require_index_in_range("row", arrays.row, problem.rows);
      require_index_in_range("column", arrays.col, problem.cols);
      throw_error("the input changed during the call");
    }
    return host_status->status.output_count;
  }

  void compress(const void* sorted_row, void* out_offsets, cudaStream_t call_stream) {
    begin_call(call_stream);
    if (problem.nnz > 0) require_array("sorted_row", sorted_row, problem.index_bytes);
    require_array("out_offsets", out_offsets, problem.index_bytes);

    // Most calls leave the device status zeroed, so the next call needs only one launch.
    scoped_timer region{"compress", stream};
    if (!std::exchange(is_status_zeroed_, false))
      zero_async(layout.status.get_pointer(memory), sizeof(conversion_status));
    host_status->needs_finalization = false;
    dispatch_types(problem, [&](auto index, auto) {
      using Index = decltype(index);
      // One extra thread covers the virtual last entry and any misalignment.
      const std::int64_t thread_count = ceil_div(problem.nnz, compress_items_per_thread<Index>) + 1;
      launch(compress_rows<Index>, {ceil_div(thread_count, compress_threads), compress_threads},
             static_cast<const Index*>(sorted_row), problem.nnz,
             static_cast<std::uint64_t>(problem.rows), make_offset_writer(out_offsets));
    });
    region.stop();
    synchronize();
    is_status_zeroed_ = !host_status->needs_finalization;
    if (is_status_zeroed_) return;

    region.next("compress gaps");
    launch_finalize_output<float>(out_offsets, {}, nullptr);
    region.stop();
    synchronize();
    if (host_status->status.invalid_entry_complement == 0) return;
    require_index_in_range("row", sorted_row, problem.rows);
    throw_error(describe_invalid_entry("row", sorted_row) + ", after row " +
                std::to_string(read_index(sorted_row, get_invalid_entry_index() - 1)) +
                ": compress needs sorted rows");
  }

 private:
  void begin_call(cudaStream_t call_stream) {
    require_no_capture(converter_name, call_stream);
    memory.require_current_device(converter_name);
    // Report a pending error here, because CUB would clear it and return a different error.
    GPUTIME_DETAIL_REQUIRE(cudaPeekAtLastError());
    stream = call_stream;
  }

  static void require_array(const char* parameter_name, const void* data, std::size_t alignment) {
    if (data == nullptr) throw_error(std::string{parameter_name} + " is null");
    if (reinterpret_cast<std::uintptr_t>(data) % alignment != 0) {
      throw_error(std::string{parameter_name} + " is not aligned for its type");
    }
    cudaPointerAttributes attributes{};
    GPUTIME_DETAIL_REQUIRE(cudaPointerGetAttributes(&attributes, data));
    if (attributes.type == cudaMemoryTypeUnregistered &&
        get_device_attribute(cudaDevAttrPageableMemoryAccess) == 0) {
      throw_error(std::string{parameter_name} + " is host memory, which this device cannot access");
    }
  }

  [[nodiscard]] std::int64_t get_invalid_entry_index() const {
    return static_cast<std::int64_t>(~host_status->status.invalid_entry_complement);
  }

  [[nodiscard]] std::int64_t read_index(const void* indices, std::int64_t entry) const {
    return dispatch_types(problem, [&](auto index, auto) {
      GPUTIME_DETAIL_REQUIRE(cudaMemcpyAsync(&index,
                                             static_cast<const decltype(index)*>(indices) + entry,
                                             sizeof index, cudaMemcpyDefault, stream));
      synchronize();
      return std::int64_t{index};
    });
  }

  [[nodiscard]] std::string describe_invalid_entry(const std::string& axis_name,
                                                   const void* indices) const {
    return "entry " + std::to_string(get_invalid_entry_index()) + " has " + axis_name + ' ' +
           std::to_string(read_index(indices, get_invalid_entry_index()));
  }

  void require_index_in_range(const std::string& axis_name, const void* indices,
                              std::int64_t size) const {
    const int base = problem.options.base;
    const std::int64_t index = read_index(indices, get_invalid_entry_index());
    if (index >= base && index - base < size) return;
    throw_error(describe_invalid_entry(axis_name, indices) + ", outside " + std::to_string(base) +
                " to " + std::to_string(size - 1 + base));
  }

  bool is_status_zeroed_ = false;
};

coo_converter::coo_converter(const coo_problem& problem) {
  validate_problem(problem);
  state_ = std::make_unique<state>(problem);
}

coo_converter::coo_converter(coo_converter&&) noexcept = default;
coo_converter& coo_converter::operator=(coo_converter&&) noexcept = default;
coo_converter::~coo_converter() = default;

coo_converter::state& coo_converter::get_state() {
  if (!state_) throw_error("this object has been moved from");
  return *state_;
}

std::int64_t coo_converter::run(const coo_arrays& arrays, cudaStream_t stream) {
  return get_state().run(arrays, stream);
}

void coo_converter::compress(const void* sorted_row, void* out_offsets, cudaStream_t stream) {
  get_state().compress(sorted_row, out_offsets, stream);
}

}  // namespace gputime::kernels::detail
