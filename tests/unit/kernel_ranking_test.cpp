#include "output/kernel_ranking.hpp"

#include "output/kernel_labels.hpp"
#include "output/table/table.hpp"
#include "profile_builders.hpp"
#include "support/text.hpp"

#include <fmt/format.h>
#include <catch2/catch_test_macros.hpp>

#include <array>
#include <random>
#include <set>

namespace kernel_ranking_test {
namespace {

using namespace gputime;
using namespace unit_test;

/// "gemm" is the longest kernel of the run, but of neither region.
profile make_two_region_profile() {
  profile data = make_profile({make_region({"forward"}, 1e6), make_region({"backward"}, 1e6)});
  data.regions[0].operations = {make_kernel("attention", 4e5), make_kernel("gemm", 3e5),
                                make_kernel("copy device to host", 2e5)};
  data.regions[0].operations[2].kind = operation_kind::copy;
  data.regions[1].operations = {make_kernel("reduce", 2.5e5), make_kernel("gemm", 2e5),
                                make_kernel("scale", 1e5)};
  return data;
}

}  // namespace

TEST_CASE("the table ranks kernels by their totals over all regions") {
  CHECK(output::format_table(make_two_region_profile(), false)
            .ends_with("\n\n"
                       "all kernels   calls  GPU total  share    mean\n"
                       "─────────────────────────────────────────────\n"
                       "gemm             20    5.00 ms  40.0%  250 µs\n"
                       "attention        10    4.00 ms  32.0%  400 µs\n"
                       "reduce           10    2.50 ms  20.0%  250 µs\n"
                       "scale            10    1.00 ms   8.0%  100 µs\n"));
}

TEST_CASE("the table has no ranking of kernels that its regions already show") {
  profile data = make_two_region_profile();
  SECTION("three kernels") { data.regions[1].operations.pop_back(); }
  SECTION("one region has nearly all the time") { data.regions[0].operations[0].total *= 20; }
  CHECK_FALSE(contains(output::format_table(data, false), "all kernels"));
}

TEST_CASE("the ranking lists ten kernels, one to a line, and sums the others") {
  profile data = make_two_region_profile();
  for (int i = 0; i < 300; ++i) {
    data.regions[static_cast<std::size_t>(i % 2)].operations.push_back(
        make_kernel(fmt::format("{0}_tile{1}_{0}", std::string(200, 'k'), i), 1e7 + i));
  }
  const std::string text = output::format_table(data, false);
  const auto lines = split_lines(text.substr(text.find("all kernels")));
  for (std::size_t i = 0; i < 10; ++i) {
    CHECK(contains(lines.at(2 + i), fmt::format("tile{}", 299 - i)));
    CHECK(support::get_display_width(lines.at(2 + i)) <= 100);
  }
  CHECK(lines.at(12).starts_with("(294 more)"));
}

TEST_CASE("a kernel's label keeps the words in which it differs from similar kernels") {
  const auto make_elementwise_name = [](int size, const char* functor) {
    return fmt::format(
        "at::native::elementwise_kernel<128, {}, at::native::gpu_kernel_impl_nocast<"
        "at::native::BinaryFunctor<float, float, float, at::native::{}<float> > >"
        "(at::TensorIteratorBase&)::{{lambda(int)#1}}>",
        size, functor);
  };
  const auto make_gemm_name = [](const char* layout, const char* tile) {
    return fmt::format(
        "sm80_xmma_gemm_f32f32_f32f32_f32_{}_n_tilesize{}_stage3_warpsize1x2x1_ffma_"
        "aligna4_alignc4_execute_kernel__5x_cublas",
        layout, tile);
  };
  const auto labels = output::make_kernel_labels(
      {make_elementwise_name(2, "MulFunctor"), make_elementwise_name(2, "DivFunctor"),
       make_elementwise_name(4, "AddFunctor"), make_gemm_name("nn", "32x32x8"),
       make_gemm_name("nn", "64x64x8"), make_gemm_name("tn", "32x32x8"), "solver::relax<4>"},
      52);
  const std::array<std::array<const char*, 2>, 6> expected_words{
      {{"elementwise_kernel<128, 2", "MulFunctor"},
       {"elementwise_kernel<128, 2", "DivFunctor"},
       {"elementwise_kernel<128, 4", "AddFunctor"},
       {"nn_", "32x32x8"},
       {"nn_", "64x64x8"},
       {"tn_", "sm80_xmma_gemm"}}};
  for (std::size_t i = 0; i < expected_words.size(); ++i) {
    CAPTURE(labels.at(i));
    for (const char* word : expected_words[i]) CHECK(contains(labels.at(i), word));
  }
  CHECK(labels.at(6) == "solver::relax<4>");
}

TEST_CASE("different kernels get different labels that fit any width") {
  constexpr std::array pieces{"a::",  "b::", "kernel", "<",
                              ">",    ", ",  "_",      "4",
                              "計算", "…",   "float",  "averylongidentifierwithoutunderscores"};
  std::mt19937 engine{7};
  for (int round = 0; round < 100; ++round) {
    std::set<std::string> names;
    std::vector<std::size_t> piece_indices(1 + engine() % 40);
    for (std::size_t& index : piece_indices) index = engine() % pieces.size();
    for (int i = 0; i < 20; ++i) {
      piece_indices[engine() % piece_indices.size()] = engine() % pieces.size();
      std::string name;
      for (const std::size_t index : piece_indices) name += pieces.at(index);
      names.insert(name);
    }
    const std::size_t width = 12 + engine() % 60;
    CAPTURE(round, width);
    const auto labels = output::make_kernel_labels({names.begin(), names.end()}, width);
    CHECK(std::set(labels.begin(), labels.end()).size() == names.size());
    for (const std::string& label : labels) {
      if (label.empty() || support::get_display_width(label) > width) FAIL(label);
    }
  }
}

}  // namespace kernel_ranking_test
