// One call of `run`: selects the kernels and enqueues them in order.
#pragma once

#include <gputime/region.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "assemble.cuh"
#include "bucket_histogram.cuh"
#include "bucket_layout.cuh"
#include "converter_context.cuh"
#include "input.cuh"
#include "integer_algorithms.hpp"
#include "partition.cuh"
#include "plan.hpp"
#include "radix_sort.hpp"
#include "tile_boundaries.cuh"

namespace gputime::kernels::coo {

template <class Index, class Value>
class conversion {
 public:
  conversion(const converter_context& context, const detail::coo_arrays& arrays)
      : context_{context}, arrays_{arrays} {}

  /// Enqueues the conversion. Its status is in `host_status` once the stream has been synchronized.
  void enqueue() {
    const bool uses_buckets = context_.maps.fine.bucket_count > 0;
    scoped_timer phase{uses_buckets ? "survey" : "sort", context_.stream};
    context_.zero_async(status_, workspace_layout_.zeroed_bytes);
    if (uses_buckets) {
      compute_histogram_and_layouts();
      phase.stop();
      context_.synchronize();
      if (context_.host_status->status.invalid_entry_complement != 0) return;
      phase.next("partition");
      partition_and_sort(phase);
    } else {
      pack_and_sort();
    }
    phase.next("assemble");
    assemble_matrix();
  }

 private:
  using value_word = value_word_t<Value>;

  [[nodiscard]] entry_arrays<value_word> get_entry_buffer(int buffer_index) const {
    return {workspace_layout_.keys[buffer_index].get_pointer(memory_),
            memory_.get_pointer<value_word>(workspace_layout_.values[buffer_index].offset)};
  }

  void sort_entries(std::int64_t first, int lowest_bit) {
    radix_sort_request request{first, nnz_ - first, lowest_bit,
                               workspace_layout_.sort_scratch.get_pointer(memory_),
                               workspace_layout_.sort_scratch.bytes};
    radix_sort(data_, alternate_, request, context_.stream);
  }

  void pack_and_sort() {
    if (needs_column_ranks(context_.problem)) {
      context_.launch(copy_columns<Index>, make_elementwise_shape(nnz_), input_, nnz_, data_.keys);
      context_.zero_async(data_.values, workspace_layout_.values[0].bytes);
      sort_entries(0, 0);
      sorted_cols_ = workspace_layout_.sorted_cols.get_pointer(memory_);
      GPUTIME_DETAIL_REQUIRE(cudaMemcpyAsync(sorted_cols_, data_.keys,
                                             workspace_layout_.sorted_cols.bytes,
                                             cudaMemcpyDeviceToDevice, context_.stream));
    }
    context_.launch(pack_entries<Index, value_word>, make_elementwise_shape(nnz_), input_, values_,
                    nnz_, sorted_cols_, data_.keys, data_.values, status_);
    sort_entries(0, context_.format.padding_bits);
  }

  void compute_histogram_and_layouts() {
    unsigned* const counts = workspace_layout_.counts.get_pointer(memory_);
    context_.launch(
        compute_bucket_histogram<Index>,
        {context_.multiprocessor_count, histogram_threads, workspace_layout_.counts.bytes}, input_,
        static_cast<unsigned>(nnz_), context_.maps.fine, counts, status_);
    context_.launch(compute_bucket_layouts, {radix_size, radix_size, 0, 2}, counts, context_.maps,
                    bucket_layout_, status_, context_.host_status.get());
  }

  template <class Keys, class DigitExtractor>
  void run_partition_pass(int pass, Keys keys, const value_word* values,
                          DigitExtractor extract_digit, const unsigned* digit_offsets) {
    context_.launch(partition_entries<Keys, DigitExtractor, value_word>,
                    context_.partition_launch_shape, keys, values, static_cast<unsigned>(nnz_),
                    extract_digit, digit_offsets,
                    workspace_layout_.digit_lookback[pass].get_pointer(memory_), alternate_.keys,
                    alternate_.values);
    std::swap(data_, alternate_);
  }

  void partition_and_sort(scoped_timer& phase) {
    const int map_index = context_.host_status->totals[0].oversized_count == 0 ? 0 : 1;
    const bucket_totals totals = context_.host_status->totals[map_index];
    if (!is_bucketing_faster(nnz_, totals.oversized_count)) {
      // With the lowest-digit histogram, packing the keys also serves as the first radix pass.
      run_partition_pass(0, input_, values_, first_pass_digit_extractor{context_.format, {}},
                         bucket_layout_->lowest_digit_offsets);
      phase.next("sort");
      return sort_entries(0, context_.format.padding_bits + digit_bits);
    }
    map_ = map_index == 0 ? context_.maps.coarse : context_.maps.fine;
    bucket_layout_ += map_index;
    tile_count_ = totals.tile_count;
    run_partition_pass(0, input_, values_, first_pass_digit_extractor{context_.format, map_},
                       bucket_layout_->low_bucket_digit_offsets);
    run_partition_pass<const sort_key*>(1, data_.keys, data_.values,
                                        second_pass_digit_extractor{bucket_layout_, map_},
                                        bucket_layout_->high_bucket_digit_offsets);
    unsorted_ = data_;
    if (totals.oversized_count == 0) return;
    phase.next("sort");
    sort_entries(nnz_ - totals.oversized_count, context_.format.padding_bits);
  }

  void assemble_matrix() {
    tile_boundary* const tile_boundaries = workspace_layout_.tile_boundaries.get_pointer(memory_);
    const tile_boundary_finder boundary_finder{
        data_.keys,      nnz_, context_.problem.rows,
        context_.format, map_, bucket_layout_->bucket_prefix_totals};
    context_.launch(find_tile_boundaries, make_elementwise_shape(tile_count_ * 2 * warp_size),
                    boundary_finder, static_cast<unsigned>(tile_count_), tile_boundaries, status_);
    const assembly_parameters<Value> parameters{
        tile_boundaries,
        {unsorted_.keys, data_.keys},
        {reinterpret_cast<Value*>(unsorted_.values), reinterpret_cast<Value*>(data_.values)},
        context_.format,
        map_,
        sorted_cols_,
        context_.problem.options.keep_duplicates,
        workspace_layout_.tile_lookback.get_pointer(memory_),
        {workspace_layout_.carry_output_indices.get_pointer(memory_),
         memory_.get_pointer<Value>(workspace_layout_.carry_sums.offset),
         ceil_div(nnz_, sum_group_size)},
        context_.make_offset_writer(arrays_.out_offsets),
        context_.make_index_output(arrays_.out_col),
        static_cast<Value*>(arrays_.out_value)};
    context_.launch(
        map_.bucket_count > 0 ? assemble_tiles<Value, true> : assemble_tiles<Value, false>,
        {tile_count_, tile_threads}, parameters);
    context_.launch_finalize_output(arrays_.out_offsets, parameters.carries, parameters.out_values);
  }

  const converter_context& context_;
  const detail::coo_arrays& arrays_;
  const workspace_layout& workspace_layout_ = context_.layout;
  const detail::workspace& memory_ = context_.memory;
  const std::int64_t nnz_ = context_.problem.nnz;
  conversion_status* const status_ = workspace_layout_.status.get_pointer(memory_);
  bucket_layout* bucket_layout_ = workspace_layout_.bucket_layouts.get_pointer(memory_);
  const value_word* const values_ = static_cast<const value_word*>(arrays_.value);
  const coordinate_input<Index> input_{static_cast<const Index*>(arrays_.row),
                                       static_cast<const Index*>(arrays_.col),
                                       static_cast<std::uint64_t>(context_.problem.rows),
                                       static_cast<std::uint64_t>(context_.problem.cols),
                                       context_.problem.options.base,
                                       context_.format};

  entry_arrays<value_word> data_ = get_entry_buffer(0);
  entry_arrays<value_word> alternate_ = get_entry_buffer(1);
  entry_arrays<value_word> unsorted_{};  ///< Holds the buckets that fit in a tile.
  sort_key* sorted_cols_ = nullptr;
  bucket_map map_{};  ///< Has no buckets unless the entries were partitioned into buckets.
  std::int64_t tile_count_ = ceil_div(nnz_, tile_stride);
};

}  // namespace gputime::kernels::coo
