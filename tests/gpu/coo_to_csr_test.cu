// Compares COO to CSR bit for bit with a reference conversion on the CPU. Outputs are poisoned
// first.
#include <gputime/check.hpp>
#include <gputime/kernels/coo_to_csr.hpp>
#include <gputime/kernels/detail/workspace.hpp>
#include <gputime/profile.hpp>

#include <support/assertions.hpp>
#include <support/platform.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <vector>

namespace coo_test {
namespace {

using gputime::kernels::coo_options;
using gputime::kernels::coo_to_csr;
using std::int64_t;
using test::catch_error;
using test::contains_text;

/// A poisoned device array with one guard element at each end. Its data starts one element past an
/// aligned address.
template <class T>
class guarded_device_array {
 public:
  explicit guarded_device_array(int64_t count) : count_{static_cast<std::size_t>(count)} {
    gputime::poison(memory_.get_pointer<T>(), count_ + 2);
  }
  explicit guarded_device_array(const std::vector<T>& host_values)
      : guarded_device_array{static_cast<int64_t>(host_values.size())} {
    GPUTIME_CHECK(cudaMemcpy(get(), host_values.data(), count_ * sizeof(T), cudaMemcpyDefault));
  }

  [[nodiscard]] T* get() const { return memory_.get_pointer<T>() + 1; }

  /// Returns whether the array begins with the bits of `expected`, and all other elements, guards
  /// included, are still poisoned.
  [[nodiscard]] bool matches(const std::vector<T>& expected) const {
    std::string actual_bytes((count_ + 2) * sizeof(T), 0);
    std::string expected_bytes(actual_bytes.size(), '\xFF');
    GPUTIME_CHECK(cudaMemcpy(actual_bytes.data(), memory_.get_pointer<T>(), actual_bytes.size(),
                             cudaMemcpyDefault));
    if (!expected.empty()) {
      std::memcpy(&expected_bytes[sizeof(T)], expected.data(), expected.size() * sizeof(T));
    }
    return actual_bytes == expected_bytes;
  }

 private:
  std::size_t count_;
  gputime::kernels::detail::workspace memory_{(count_ + 2) * sizeof(T)};
};

struct entry {
  int64_t row;
  int64_t col;
  double value;
  std::size_t position = 0;
};

struct coo_matrix {
  int64_t rows;
  int64_t cols;
  std::vector<entry> entries;
};

/// A matrix, with a copy of its entries stably sorted by row and column.
struct test_matrix : coo_matrix {
  explicit test_matrix(coo_matrix input) : coo_matrix{std::move(input)}, sorted{entries} {
    for (std::size_t i = 0; i < sorted.size(); ++i) sorted[i].position = i;
    std::sort(sorted.data(), sorted.data() + sorted.size(), [](const entry& a, const entry& b) {
      if (a.row != b.row) return a.row < b.row;
      return a.col != b.col ? a.col < b.col : a.position < b.position;
    });
  }
  std::vector<entry> sorted;
};

template <class Index, class Value>
struct host_arrays {
  host_arrays(const std::vector<entry>& entries, int base)
      : row(entries.size()), col(entries.size()), value(entries.size()) {
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const entry& source = entries[i];
      row[i] = static_cast<Index>(source.row + base);
      col[i] = static_cast<Index>(source.col + base);
      value[i] = static_cast<Value>(source.value);
    }
  }
  std::vector<Index> row;
  std::vector<Index> col;
  std::vector<Value> value;
};

/// Sums the duplicates of `sorted` in the documented order.
template <class Value>
std::vector<entry> sum_duplicates(const std::vector<entry>& sorted) {
  std::vector<entry> unique_entries;
  for (const entry *first = sorted.data(), *end = first + sorted.size(); first != end;) {
    const entry* next = first;
    const auto is_duplicate = [&] {
      return next != end && next->row == first->row && next->col == first->col;
    };
    Value total = -Value{0};
    while (is_duplicate()) {
      Value group_sum = -Value{0};
      for (int i = 0; i < 1024 && is_duplicate(); ++i)
        group_sum += static_cast<Value>(next++->value);
      total += group_sum;
    }
    unique_entries.push_back({first->row, first->col, total});
    first = next;
  }
  return unique_entries;
}

template <class Index>
std::vector<Index> compute_offsets(const std::vector<entry>& sorted, int64_t rows, int base) {
  std::vector<Index> offsets;
  std::size_t entry_index = 0;
  for (int64_t row = 0; row <= rows; ++row) {
    while (entry_index < sorted.size() && sorted[entry_index].row < row) ++entry_index;
    offsets.push_back(static_cast<Index>(static_cast<int64_t>(entry_index) + base));
  }
  return offsets;
}

/// A converter with its input and output arrays.
template <class Index, class Value>
struct converter_fixture {
  converter_fixture(const coo_matrix& input, const coo_options& options)
      : nnz{static_cast<int64_t>(input.entries.size())},
        host{input.entries, options.base},
        offsets{input.rows + 1},
        converter{input.rows, input.cols, nnz, options} {}

  int64_t run(cudaStream_t stream = nullptr) {
    return converter.run(row.get(), col.get(), value.get(), offsets.get(), out_col.get(),
                         out_value.get(), stream);
  }

  int64_t nnz;
  host_arrays<Index, Value> host;
  guarded_device_array<Index> offsets;
  coo_to_csr<Index, Value> converter;
  guarded_device_array<Index> row{host.row};
  guarded_device_array<Index> col{host.col};
  guarded_device_array<Value> value{host.value};
  guarded_device_array<Index> out_col{nnz};
  guarded_device_array<Value> out_value{nnz};
};

template <class Index, class Value>
void check_conversion(const test_matrix& input, const coo_options& options) {
  CAPTURE(input.rows, input.cols, input.entries.size(), sizeof(Index), sizeof(Value), options.base,
          options.keep_duplicates);
  const auto expected_entries =
      options.keep_duplicates ? input.sorted : sum_duplicates<Value>(input.sorted);
  const host_arrays<Index, Value> expected{expected_entries, options.base};
  converter_fixture<Index, Value> fixture{input, options};

  // The checked run reuses a workspace that an earlier `run` and a `compress` have modified.
  fixture.run();
  const guarded_device_array<Index> sorted_row{
      host_arrays<Index, Value>{input.sorted, options.base}.row};
  const guarded_device_array<Index> compressed{input.rows + 1};
  fixture.converter.compress(sorted_row.get(), compressed.get());
  CHECK(compressed.matches(compute_offsets<Index>(input.sorted, input.rows, options.base)));
  gputime::poison(fixture.offsets.get(), static_cast<std::size_t>(input.rows) + 1);
  gputime::poison(fixture.out_col.get(), expected_entries.size());
  gputime::poison(fixture.out_value.get(), expected_entries.size());

  CHECK(fixture.run() == static_cast<int64_t>(expected_entries.size()));
  CHECK(
      fixture.offsets.matches(compute_offsets<Index>(expected_entries, input.rows, options.base)));
  CHECK(fixture.out_col.matches(expected.col));
  CHECK(fixture.out_value.matches(expected.value));
  CHECK(fixture.row.matches(fixture.host.row));
  CHECK(fixture.col.matches(fixture.host.col));
  CHECK(fixture.value.matches(fixture.host.value));
}

/// The four lowest bits of `variant` select the index type, the value type, `base` and
/// `keep_duplicates`.
void check_variant(const test_matrix& input, unsigned variant) {
  const coo_options options{static_cast<int>(variant / 4 % 2), variant / 8 % 2 == 1};
  const bool uses_64_bit_indices = variant % 2 == 1 || input.cols > std::numeric_limits<int>::max();
  if (variant / 2 % 2 == 0) {
    (uses_64_bit_indices ? check_conversion<int64_t, float>
                         : check_conversion<int, float>)(input, options);
  } else {
    (uses_64_bit_indices ? check_conversion<int64_t, double>
                         : check_conversion<int, double>)(input, options);
  }
}

class matrix_generator {
 public:
  int64_t generate_below(int64_t limit) { return static_cast<int64_t>(rng_() >> 1U) % limit; }

  /// Returns an integer from 1 to 2^`max_bits`, with each order of magnitude about equally likely.
  int64_t generate_log_uniform(int max_bits) {
    return 1 + generate_below(int64_t{1} << generate_below(max_bits + 1));
  }

  /// Adds `count` entries at random positions within a randomly placed `height` by `width` block.
  void add_random_entries(coo_matrix& matrix, int64_t count, int64_t height, int64_t width) {
    height = std::min(height, matrix.rows);
    width = std::min(width, matrix.cols);
    const int64_t top = generate_below(matrix.rows - height + 1);
    const int64_t left = generate_below(matrix.cols - width + 1);
    for (int64_t i = 0; i < count; ++i) {
      // Sums of these values depend on the order of addition, and some are zero.
      const double value =
          generate_below(8) == 0 ? -0.0 : 1e3 / (static_cast<double>(generate_below(2000)) - 999.5);
      matrix.entries.push_back({top + generate_below(height), left + generate_below(width), value});
    }
  }

  test_matrix shuffle_entries(coo_matrix input) {
    std::shuffle(input.entries.begin(), input.entries.end(), rng_);
    return test_matrix{std::move(input)};
  }

 private:
  std::mt19937_64 rng_{6};
};

/// Returns the names of the phase regions since the last reset, which identify the sort method.
std::string get_phase_names() {
  std::string names;
  for (const auto& region : gputime::snapshot().regions) {
    if (region.path.size() == 2 && region.calls > 0) names += region.path.back() + ' ';
  }
  return names;
}

/// The smallest entry count for which the converter uses buckets.
constexpr int64_t bucketed_nnz = 2'000'000;

}  // namespace

static __global__ void fill_cyclic_rows(int64_t* row, float* value, int64_t nnz, int64_t rows) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= nnz) return;
  row[i] = i % rows;
  const int64_t cycle = i / rows;
  value[i] = static_cast<float>(cycle);
}

/// Sets `*mismatch_flag` unless the matrix is the conversion of the entries of `fill_cyclic_rows`,
/// with each column equal to its row.
static __global__ void check_sorted_diagonal(const int64_t* offsets, const int64_t* col,
                                             const float* value, int64_t nnz,
                                             int64_t entries_per_row, int* mismatch_flag) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i <= nnz && i % entries_per_row == 0 && offsets[i / entries_per_row] != i) *mismatch_flag = 1;
  if (i < nnz &&
      (col[i] != i / entries_per_row || value[i] != static_cast<float>(i % entries_per_row)))
    *mismatch_flag = 1;
}

TEST_CASE("coo_to_csr matches the reference conversion for small matrices", "[coo]") {
  test::skip_without_gpu();
  constexpr int64_t max_64_bit_size = std::numeric_limits<int64_t>::max();
  constexpr int64_t max_32_bit_size = std::numeric_limits<int>::max();
  const coo_matrix edge_cases[]{
      {0, 0, {}},
      {1000, 5, {}},
      {1, 1, {{0, 0, 0.0}}},
      {3, 3, {{2, 2, 1.0}, {0, 1, -0.0}, {2, 2, -1.0}}},
      {2, max_32_bit_size, {{1, max_32_bit_size - 1, 1.0}, {1, 0, 2.0}}},
      {1, max_64_bit_size, {{0, max_64_bit_size - 1, 1.0}, {0, 0, 2.0}}},
      {9,
       max_64_bit_size,
       {{8, max_64_bit_size - 1, 1.0}, {8, 7, 2.0}, {8, max_64_bit_size - 1, 3.0}}}};
  for (const coo_matrix& input : edge_cases) {
    for (unsigned variant = 0; variant < 16; variant += 5)
      check_variant(test_matrix{input}, variant);
  }

  matrix_generator generator;
  // Runs of duplicates that end just before, at and just after a group or tile boundary.
  unsigned variant = 0;
  for (const int64_t count : {1023, 1024, 1025, 3071, 3072, 3073, 4095, 4096, 6144, 70'001}) {
    coo_matrix input{2, 2, {}};
    generator.add_random_entries(input, count, 1, 1);
    check_variant(test_matrix{input}, variant++ % 8);
  }
  for (int iteration = 0; iteration < 96; ++iteration) {
    CAPTURE(iteration);
    coo_matrix input{generator.generate_log_uniform(17),
                     generator.generate_log_uniform(iteration % 3 == 0 ? 62 : 24),
                     {}};
    for (int64_t blocks = generator.generate_log_uniform(3); blocks > 0; --blocks) {
      generator.add_random_entries(input, generator.generate_log_uniform(14),
                                   generator.generate_log_uniform(17),
                                   blocks == 1 ? input.cols : generator.generate_log_uniform(8));
    }
    check_variant(generator.shuffle_entries(input), variant++);
  }
}

TEST_CASE("coo_to_csr matches the reference conversion with each method for large matrices",
          "[coo]") {
  test::skip_without_gpu();
  matrix_generator generator;
  const auto check_method = [&](coo_matrix input, unsigned variant, bool expects_radix_sort) {
    gputime::reset();
    check_variant(test_matrix{std::move(input)}, variant);
    const std::string phase_names = get_phase_names();
    CHECK_THAT(phase_names, contains_text("partition"));
    CHECK((phase_names.find("sort") != std::string::npos) == expects_radix_sort);
  };

  // Coarse buckets.
  coo_matrix uniform{3'000'000, 65'537, {}};
  generator.add_random_entries(uniform, bucketed_nnz, uniform.rows, uniform.cols);
  check_method(uniform, 8, false);

  // Fine buckets that all fit in a tile: some with small bins, some with bins above `max_bin_size`,
  // and some with runs of duplicates.
  coo_matrix balanced{130'003, 3'000'017, {}};
  generator.add_random_entries(balanced, bucketed_nnz / 2, balanced.rows, balanced.cols);
  for (int64_t row = 0; row < balanced.rows - 1000; row += 500) {
    coo_matrix row_matrix{1, balanced.cols, {}};
    generator.add_random_entries(row_matrix,
                                 row % 1500 == 0 ? 1500 : generator.generate_log_uniform(10), 1,
                                 generator.generate_log_uniform(9));
    for (const entry& source : row_matrix.entries)
      balanced.entries.push_back({row, source.col, source.value});
  }
  generator.add_random_entries(balanced,
                               bucketed_nnz - static_cast<int64_t>(balanced.entries.size()),
                               balanced.rows, balanced.cols);
  check_method(balanced, 5, false);

  // A few oversized buckets among empty buckets and buckets that fit in a tile.
  coo_matrix mixed{1'500'000, 70'000, {}};
  generator.add_random_entries(mixed, 4'400'000, mixed.rows * 3 / 4, mixed.cols);
  for (int64_t i = 0; i < 6; ++i)
    generator.add_random_entries(mixed, 1500 * (i + 1), 1 + i % 2, i < 4 ? 1 : 3000);
  check_method(mixed, 6, true);

  // Nearly all entries are in oversized buckets.
  coo_matrix skewed{300'000, 300'000, {}};
  generator.add_random_entries(skewed, bucketed_nnz / 2, 1, skewed.cols);
  generator.add_random_entries(skewed, bucketed_nnz / 4, 2, 2);
  generator.add_random_entries(skewed, bucketed_nnz / 4, 1000, 1000);
  check_method(skewed, 1, true);
}

TEST_CASE("coo_to_csr reports the first invalid entry or argument, and remains usable", "[coo]") {
  test::skip_without_gpu();
  matrix_generator generator;
  const auto write_index = [](int* address, int value) {
    GPUTIME_CHECK(cudaMemcpy(address, &value, sizeof value, cudaMemcpyDefault));
  };
  for (const int64_t nnz : {int64_t{9000}, bucketed_nnz}) {
    CAPTURE(nnz);
    coo_matrix input{100'000, 200'000, {}};
    generator.add_random_entries(input, nnz, input.rows, input.cols);
    converter_fixture<int, float> fixture{input, {1, true}};
    const auto get_error_message = [&] {
      return std::string{catch_error([&] { fixture.run(); }).what()};
    };
    write_index(fixture.row.get() + nnz - 1, std::numeric_limits<int>::min());
    CHECK_THAT(get_error_message(),
               contains_text("entry " + std::to_string(nnz - 1) + " has row -2147483648"));
    write_index(fixture.col.get() + 8000, 200'001);
    CHECK_THAT(get_error_message(),
               contains_text("entry 8000 has column 200001, outside 1 to 200000"));
    write_index(fixture.row.get(), 0);
    CHECK_THAT(get_error_message(), contains_text("entry 0 has row 0, outside 1 to 100000"));
    CHECK((fixture.offsets.matches({}) && fixture.out_col.matches({}) &&
           fixture.out_value.matches({})));
    for (int* invalid_index :
         {fixture.row.get() + nnz - 1, fixture.col.get() + 8000, fixture.row.get()})
      write_index(invalid_index, 1);
    CHECK(fixture.run() == nnz);

    const auto unsorted_error =
        catch_error([&] { fixture.converter.compress(fixture.row.get(), fixture.offsets.get()); });
    CHECK_THAT(unsorted_error.what(), contains_text("compress needs sorted rows"));
  }

  const coo_matrix diagonal{4, 4, {{0, 0, 1.0}, {1, 1, 1.0}, {2, 2, 1.0}, {3, 3, 1.0}}};
  converter_fixture<int, float> fixture{diagonal, {}};
  const auto compress = [&] {
    fixture.converter.compress(fixture.row.get(), fixture.offsets.get());
  };
  write_index(fixture.row.get() + 3, 4);
  CHECK_THAT(catch_error(compress).what(), contains_text("entry 3 has row 4, outside 0 to 3"));
  write_index(fixture.row.get() + 2, 0);
  CHECK_THAT(catch_error(compress).what(), contains_text("entry 2 has row 0, after row 1"));
  write_index(fixture.row.get(), -1);
  CHECK_THAT(catch_error(compress).what(), contains_text("entry 0 has row -1, outside 0 to 3"));
  for (int i = 0; i < 4; ++i) write_index(fixture.row.get() + i, i);
  compress();
  CHECK(fixture.offsets.matches({0, 1, 2, 3, 4}));

  CHECK_THAT(
      catch_error([&] { fixture.converter.compress(nullptr, fixture.offsets.get()); }).what(),
      contains_text("sorted_row is null"));
  int has_pageable_access = 0;
  GPUTIME_CHECK(cudaDeviceGetAttribute(&has_pageable_access, cudaDevAttrPageableMemoryAccess, 0));
  if (has_pageable_access == 0) {
    CHECK_THAT(catch_error([&] {
                 fixture.converter.compress(fixture.host.row.data(), fixture.offsets.get());
               }).what(),
               contains_text("sorted_row is host memory"));
  }
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  GPUTIME_CHECK(cudaStreamCreate(&stream));
  GPUTIME_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK_THAT(catch_error([&] { fixture.run(stream); }).what(), contains_text("capture"));
  GPUTIME_CHECK(cudaStreamEndCapture(stream, &graph));
  test::leave_error_pending();
  CHECK(catch_error([&] { fixture.run(stream); }).code() == cudaErrorMemoryAllocation);
  CHECK(fixture.run(stream) == 4);

  auto moved_converter = std::move(fixture.converter);
  CHECK_THAT(catch_error([&] { fixture.run(); }).what(), contains_text("moved from"));
  fixture.converter = coo_to_csr<int, float>{4, 4, 4, {0, false, true}};
  compress();
  CHECK_THAT(catch_error([&] { fixture.run(); }).what(), contains_text("compress_only"));
}

TEST_CASE("coo_to_csr converts and compresses more than 2^31 entries, in place", "[coo]") {
  test::skip_without_gpu();
  constexpr int64_t entries_per_row = 32'771;
  constexpr int64_t rows = 65'536;
  constexpr int64_t nnz = rows * entries_per_row;
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  GPUTIME_CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
  if (free_bytes < 37 * nnz) SKIP("The test needs 80 GB of device memory.");

  const guarded_device_array<int64_t> index{nnz};
  const guarded_device_array<float> value{nnz};
  const guarded_device_array<int64_t> offsets{rows + 1};
  const guarded_device_array<int> mismatch_flag{std::vector{0}};
  constexpr unsigned blocks = nnz / 256 + 1;
  const auto check_matrix = [&] {
    GPUTIME_LAUNCH(check_sorted_diagonal<<<blocks, 256>>>(
        offsets.get(), index.get(), value.get(), nnz, entries_per_row, mismatch_flag.get()));
    CHECK(mismatch_flag.matches({0}));
  };
  GPUTIME_LAUNCH(fill_cyclic_rows<<<blocks, 256>>>(index.get(), value.get(), nnz, rows));
  coo_to_csr<int64_t, float> converter{rows, rows, nnz, {0, true}};
  const auto run = [&] {
    return converter.run(index.get(), index.get(), value.get(), offsets.get(), index.get(),
                         value.get());
  };
  CHECK(run() == nnz);
  check_matrix();
  gputime::poison(offsets.get(), rows + 1);
  converter.compress(index.get(), offsets.get());
  check_matrix();

  gputime::poison(index.get() + nnz - 2, 2);
  const std::string expected_message = "entry " + std::to_string(nnz - 2) + " has row -1";
  CHECK_THAT(catch_error(run).what(), contains_text(expected_message));
  CHECK_THAT(catch_error([&] { converter.compress(index.get(), offsets.get()); }).what(),
             contains_text(expected_message));
}

}  // namespace coo_test
