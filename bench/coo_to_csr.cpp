// COO to CSR against cuSPARSE and a CUB radix sort. Each call is timed on the host until its result
// is complete, with the converter's own regions enabled.
#include <harness/gpu.hpp>
#include <harness/process.hpp>
#include <harness/suite.hpp>
#include <harness/table_format.hpp>

#include <gputime/kernels/coo_to_csr.hpp>
#include <gputime/profile.hpp>
#include <gputime/region.hpp>

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "coo_to_csr_baselines.hpp"

namespace bench::coo {
namespace {

using converter = gputime::kernels::coo_to_csr<int, float>;

constexpr int max_entry_count = 1 << 26;
constexpr double run_time_target = 2.6e6;
constexpr double compress_time_target = 0.11e6;
constexpr double cusparse_speedup_target = 5;
constexpr double cub_time_ratio_target = 1.1;

const std::pair<const char*, sparsity_pattern> patterns[]{
    {"uniform", sparsity_pattern::uniform},
    {"banded", sparsity_pattern::banded},
    {"power law", sparsity_pattern::power_law},
    {"dominant row", sparsity_pattern::dominant_row},
    {"64 duplicates", sparsity_pattern::duplicates_64},
    {"1,000 duplicates", sparsity_pattern::duplicates_1000},
    {"10,000 duplicates", sparsity_pattern::duplicates_10000},
    {"single position", sparsity_pattern::single_position}};

template <class Call>
metric_map measure_wall_time(const Call& call) {
  const double start = read_wall_clock();
  call();
  return {{"time", read_wall_clock() - start}};
}

/// Returns the median wall times of the two calls.
template <class GputimeCall, class BaselineCall>
std::pair<double, double> measure_median_times(int round_count, const GputimeCall& gputime_call,
                                               const BaselineCall& baseline_call) {
  const auto metrics = measure_interleaved(
      round_count, [](const auto& call) { return measure_wall_time(call); }, gputime_call,
      baseline_call);
  return {metrics[0].at("time"), metrics[1].at("time")};
}

metric_map measure_conversions(conversion_fixture& fixture, sparsity_pattern pattern, int nnz) {
  fixture.generate_matrix(pattern, nnz);
  converter convert{fixture.dimension, fixture.dimension, nnz};
  std::int64_t output_count = 0;
  int expected_count = 0;
  const bool is_large = nnz > 10'000'000;
  const auto [gputime_time, cub_time] = measure_median_times(
      is_large ? 5 : 21,
      [&] {
        output_count = convert.run(fixture.rows, fixture.cols, fixture.values,
                                   fixture.gputime_output.offsets, fixture.gputime_output.cols,
                                   fixture.gputime_output.values, get_main_stream());
      },
      [&] { expected_count = fixture.convert_with_cub(); });
  require(output_count == expected_count && fixture.outputs_match(expected_count),
          "the result differs from CUB's");
  const auto cusparse = measure_interleaved<compute_minimum>(
      2, [](const auto& call) { return measure_wall_time(call); },
      [&] { expected_count = fixture.convert_with_cusparse(); });
  require(output_count == expected_count && fixture.outputs_match(expected_count),
          "the result differs from cuSPARSE's");
  return {{"gputime", gputime_time}, {"cub", cub_time}, {"cusparse", cusparse[0].at("time")}};
}

std::string format_precise_ms(double time) { return fmt::format("{:.3f} ms", time / 1e6); }

void benchmark_shuffled_input() {
  conversion_fixture fixture{max_entry_count, get_main_stream()};
  for (const auto& [label, pattern] : patterns) {
    double min_speedup = std::numeric_limits<double>::infinity();
    double max_time_ratio = 0;
    for (const int nnz : {100'000, 1'000'000, 2'000'000, 4'000'000, 16'000'000, max_entry_count}) {
      const metric_map metrics = measure_conversions(fixture, pattern, nnz);
      set_counters(fmt::format("{}/{}", label, nnz), metrics);
      const double gputime_time = metrics.at("gputime");
      min_speedup = std::min(min_speedup, metrics.at("cusparse") / gputime_time);
      max_time_ratio = std::max(max_time_ratio, gputime_time / metrics.at("cub"));
      if (pattern != sparsity_pattern::uniform || nnz != max_entry_count) continue;
      report_result({"COO to CSR, 64 M shuffled entries",
                     fmt::format("cuSPARSE {}, CUB {}", format_ms(metrics.at("cusparse")),
                                 format_ms(metrics.at("cub"))),
                     format_precise_ms(gputime_time), format_ms(run_time_target),
                     gputime_time <= run_time_target});
    }
    const std::string title = fmt::format("COO to CSR, {}: ", label);
    report_result({title + "min speedup over cuSPARSE", "", format_ratio(min_speedup),
                   format_ratio(cusparse_speedup_target), min_speedup >= cusparse_speedup_target});
    report_result({title + "max time ratio to CUB", "", format_ratio(max_time_ratio),
                   format_ratio(cub_time_ratio_target), max_time_ratio <= cub_time_ratio_target});
  }
}

void benchmark_sorted_input() {
  conversion_fixture fixture{max_entry_count, get_main_stream()};
  fixture.generate_matrix(sparsity_pattern::sorted, max_entry_count);
  gputime::kernels::coo_options options;
  options.compress_only = true;
  converter convert{fixture.dimension, fixture.dimension, fixture.nnz, options};
  gputime::reset();
  const auto [call_time, cusparse_call_time] = measure_median_times(
      101,
      [&] { convert.compress(fixture.rows, fixture.gputime_output.offsets, get_main_stream()); },
      [&] {
        gputime::scoped_timer region{"cuSPARSE", get_main_stream()};
        fixture.enqueue_cusparse_compress();
        region.stop();
        synchronize();
      });
  require(fixture.outputs_match(0), "the offsets differ from cuSPARSE's");

  metric_map gpu_times;
  for (const auto& region : gputime::snapshot().regions) {
    if (region.gpu) gpu_times[region.path.back()] = region.gpu->median.count();
  }
  report_result({"COO compress, 64 M sorted: GPU time",
                 "cuSPARSE " + format_precise_ms(gpu_times.at("cuSPARSE")),
                 format_precise_ms(gpu_times.at("compress")),
                 format_precise_ms(compress_time_target),
                 gpu_times.at("compress") <= compress_time_target});
  report_result({"COO compress, 64 M sorted: whole call",
                 "cuSPARSE " + format_precise_ms(cusparse_call_time),
                 format_precise_ms(call_time),
                 "",
                 {}});
}

const benchmark_registration coo_entries[]{
    {"coo_to_csr/shuffled", required_hardware::gpu, benchmark_shuffled_input},
    {"coo_to_csr/compress", required_hardware::gpu, benchmark_sorted_input}};

}  // namespace
}  // namespace bench::coo
