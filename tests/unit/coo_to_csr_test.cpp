// Tests of the host-side planning of COO to CSR, which needs no GPU.
#include "kernels/coo_to_csr/plan.hpp"

#include <gputime/kernels/coo_to_csr.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstdint>
#include <limits>
#include <random>

namespace gputime::kernels::coo {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("coo_to_csr rejects an invalid shape before it uses a device", "[coo]") {
  using converter_32_bit = coo_to_csr<int, float>;
  using converter_64_bit = coo_to_csr<std::int64_t, double>;
  constexpr std::int64_t two_to_31 = std::int64_t{1} << 31U;
  CHECK_THROWS_AS((converter_32_bit{-1, 4, 4}), error);
  CHECK_THROWS_WITH((converter_32_bit{-1, 4, 4}),
                    ContainsSubstring("rows must be from 0 to 2147483647"));
  CHECK_THROWS_WITH((converter_32_bit{4, two_to_31, 4}), ContainsSubstring("cols must be"));
  CHECK_THROWS_WITH((converter_32_bit{4, 4, two_to_31}),
                    ContainsSubstring("32-bit indices, not 2147483648"));
  CHECK_THROWS_WITH((converter_32_bit{4, 4, two_to_31 - 1, {1}}),
                    ContainsSubstring("0 to 2147483646"));
  CHECK_THROWS_WITH((converter_64_bit{4, 4, std::size_t{1} << 63U}),
                    ContainsSubstring("nnz must be"));
  CHECK_THROWS_WITH((converter_32_bit{4, 4, 4, {2}}),
                    ContainsSubstring("base must be 0 or 1, not 2"));
  CHECK_THROWS_WITH((converter_32_bit{0, 4, 1}), ContainsSubstring("cannot have entries"));
  CHECK_THROWS_WITH((converter_32_bit{4, 0, 1}), ContainsSubstring("cannot have entries"));
  CHECK_THROWS_WITH((converter_64_bit{two_to_31 * 4, two_to_31 * 2, two_to_31 * 2}),
                    ContainsSubstring("exceeds 2^64"));
}

TEST_CASE("sort keys and bucket indices preserve the order of rows and columns", "[coo]") {
  std::mt19937_64 rng{6};
  const auto generate_below = [&](std::int64_t limit) {
    return rng() % static_cast<sort_key>(limit);
  };
  const auto generate_size = [&](int bits) {
    return static_cast<std::int64_t>(1 +
                                     generate_below(std::int64_t{1} << generate_below(bits + 1)));
  };
  int bucketed_count = 0;
  for (int iteration = 0; iteration < 2000; ++iteration) {
    const coo_problem problem{generate_size(32), generate_size(32), generate_size(28), 8, 4, {}};
    CAPTURE(problem.rows, problem.cols, problem.nnz);
    const key_format format = make_key_format(problem);
    const std::pair coordinates_a{generate_below(problem.rows), generate_below(problem.cols)};
    const std::pair coordinates_b{
        iteration % 2 == 0 ? coordinates_a.first : generate_below(problem.rows),
        generate_below(problem.cols)};
    const sort_key key_a = format.pack(coordinates_a.first, coordinates_a.second);
    const sort_key key_b = format.pack(coordinates_b.first, coordinates_b.second);
    REQUIRE(std::pair<sort_key, sort_key>{format.get_row(key_a), format.get_col(key_a)} ==
            coordinates_a);
    REQUIRE((key_a < key_b) == (coordinates_a < coordinates_b));

    const auto [coarse, fine] = make_bucket_maps(problem, 57'000);
    if (fine.bucket_count == 0) continue;
    ++bucketed_count;
    REQUIRE(key_a % tile_slots == 0);
    REQUIRE(fine.get_global_bin(std::min(key_a, key_b)) <=
            fine.get_global_bin(std::max(key_a, key_b)));
    const sort_key max_key = format.pack(static_cast<sort_key>(problem.rows - 1),
                                         static_cast<sort_key>(problem.cols - 1));
    REQUIRE(fine.get_bucket(max_key) == fine.bucket_count - 1);
    REQUIRE(coarse.get_bucket(key_a) == fine.get_bucket(key_a) / 2);
    for (const bucket_map& tested_map : {coarse, fine}) {
      REQUIRE(tested_map.low_digit_bits <= digit_bits);
      REQUIRE((tested_map.bucket_count - 1) >> tested_map.low_digit_bits < radix_size - 1);
    }
  }
  CHECK(bucketed_count > 50);
}

TEST_CASE("bucketing is selected only if it fits in shared memory and is faster", "[coo]") {
  const auto get_bucket_count = [](std::int64_t size, std::int64_t nnz,
                                   std::int64_t max_counter_count = 57'000) {
    return make_bucket_maps({size, size, nnz, 4, 4, {}}, max_counter_count).fine.bucket_count;
  };
  CHECK(get_bucket_count(1 << 22, 1 << 26) > 0);
  CHECK(get_bucket_count(1 << 22, 1 << 26, 25'000) == 25'000);
  CHECK(get_bucket_count(1 << 22, 1 << 26, 12'000) == 0);
  CHECK(get_bucket_count(1 << 22, 100'000) == 0);
  CHECK(get_bucket_count(1 << 22, 1 << 30) == 0);
  CHECK(get_bucket_count(1 << 10, 1 << 26) == 0);
  CHECK(get_bucket_count(1 << 27, 1 << 26) == 0);
  for (const std::size_t max_shared_bytes : {46U << 10U, 97U << 10U, 225U << 10U}) {
    for (const std::size_t value_bytes : {4U, 8U}) {
      const launch_shape shape =
          select_partition_shape({9, 9, 1 << 26, 4, value_bytes, {}}, max_shared_bytes, 100);
      CHECK(shape.shared_bytes <= max_shared_bytes);
      CHECK(shape.block_count * shape.threads_per_block *
                get_partition_items_per_thread(value_bytes) >=
            1 << 26);
    }
  }
  CHECK(is_bucketing_faster(2'000'000, 0));
  CHECK(is_bucketing_faster(64'000'000, 1'000'000));
  CHECK_FALSE(is_bucketing_faster(64'000'000, 60'000'000));
}

}  // namespace gputime::kernels::coo
