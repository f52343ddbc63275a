#include "output/table/table.hpp"

#include "profile_builders.hpp"
#include "random_profiles.hpp"
#include "support/text.hpp"

#include <catch2/catch_test_macros.hpp>

#include <iomanip>

using namespace gputime;
using namespace unit_test;

namespace {

/// @return The table with each run of spaces collapsed, so that checks do not depend on column
/// widths.
std::string format_compact_table(const profile& data) {
  std::string text;
  for (const char character : output::format_table(data, false)) {
    if (character != ' ' || text.back() != ' ') text += character;
  }
  return text;
}

profile make_nested_profile() {
  return make_profile({make_region({"solve"}, 1e6), make_region({"solve", "step"}, 6e5)});
}

profile make_cupti_profile() {
  profile data = make_nested_profile();
  data.clock = "cupti";
  for (region& region : data.regions) region.backend = backend_kind::cupti_activity;
  data.regions[0].busy = duration{7e6};
  data.regions[1].busy = duration{5e6};
  data.regions[1].operations = {make_kernel("relax<float, 4>", 5e5)};
  operation& copy =
      data.regions[0].operations.emplace_back(make_kernel("copy device to host", 2e5));
  copy.kind = operation_kind::copy;
  copy.shape.reset();
  copy.bytes = 40'000'000;
  return data;
}

void check_width_and_escaping(const profile& data) {
  for (const std::string& line : split_lines(output::format_table(data, false))) {
    if (support::get_display_width(line) > 100 || support::escape_text(line) != line) FAIL(line);
  }
}

}  // namespace

TEST_CASE("the table of a healthy run") {
  CHECK(
      output::format_table(make_nested_profile(), false) ==
      "gputime: H100 (device 0) · CUDA driver 13.0 · events clock · wall 2.00 s\n"
      "\n"
      "region                calls  GPU total  share   median      p95      max    first     host\n"
      "──────────────────────────────────────────────────────────────────────────────────────────\n"
      "solve                    10    10.0 ms         1.00 ms  2.00 ms  3.00 ms  4.00 ms  7.00 µs\n"
      "  step                   10    6.00 ms  60.0%   600 µs  1.20 ms  1.80 ms  2.40 ms  7.00 µs\n"
      "  (outside children)           4.00 ms  40.0%\n");
}

TEST_CASE("the table ignores the stream's flags and locale") {
  struct comma_decimal_point : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  const std::string expected = output::format_table(make_nested_profile(), false);
  const std::locale previous =
      std::locale::global(std::locale{std::locale{}, new comma_decimal_point});
  std::ostringstream out;
  out << std::hex << std::showpos << std::setw(5000) << make_nested_profile() << "end";
  std::locale::global(previous);
  CHECK(out.str() == expected + "end");
}

TEST_CASE("identical devices are grouped, and a region is under the parent on its device") {
  profile data =
      make_profile({make_region({"a"}, 1e6, 10, 0), make_region({"a"}, 2e6, 10, 1),
                    make_region({"a", "b"}, 1e6, 10, 0), make_region({"a", "b"}, 1e6, 10, 1)},
                   8);
  data.regions.push_back(make_region({"a", "log"}, 0, 20, std::nullopt));
  data.regions.back().kind = region_kind::host;
  data.devices[6].name = "T4";
  const std::string text = format_compact_table(data);
  CHECK(contains(text, "7 × H100 (devices 0-5, 7), T4 (device 6)"));
  CHECK(text.find(" b 0 10 10.0 ms 100%") < text.find("\na 1 10 20.0 ms"));
  CHECK(contains(text, " b 1 10 10.0 ms 50.0%"));
  CHECK(contains(text, " log - 20 (host) - "));
}

TEST_CASE("host times are never shown as GPU times") {
  profile data = make_profile({make_region({"load"}, 0)});
  data.regions[0].gpu.reset();
  SECTION("a host region") {
    data.regions[0].kind = region_kind::host;
    CHECK(contains(format_compact_table(data),
                   "load 10 (host) 700 ns 1.40 µs 2.10 µs 2.80 µs 7.00 µs\n"));
  }
  SECTION("a GPU region that was never timed") {
    add_untimed_calls(data.regions[0], untimed_cause::captured, 10);
    CHECK(contains(
        format_compact_table(data),
        "load 10 - - - - - 7.00 µs\n ! 10 untimed: the stream was being captured into a graph"));
    CHECK(contains(format_compact_table(data), "GPUTIME_GRAPHS=on"));
  }
  SECTION("no GPU at all") {
    data.devices.clear();
    add_untimed_calls(data.regions[0], untimed_cause::no_context, 10);
    CHECK(contains(format_compact_table(data), "no GPU was used by any region"));
    CHECK(contains(format_compact_table(data), "calls host total median"));
    CHECK(contains(format_compact_table(data), "load 10 7.00 µs 700 ns"));
    CHECK_FALSE(contains(format_compact_table(data), "untimed"));
  }
}

TEST_CASE("an upper bound is marked on exactly the flagged statistics") {
  profile data = make_nested_profile();
  data.regions[0].gpu->upper_bound.mean = true;
  CHECK_FALSE(contains(format_compact_table(data), "≤"));
  data.regions[0].gpu->upper_bound.max = true;
  CHECK(contains(format_compact_table(data), "solve 10 10.0 ms 1.00 ms 2.00 ms ≤3.00 ms 4.00 ms"));
  CHECK(contains(split_lines(format_compact_table(data)).back(), "GPUTIME_CLOCK=cupti"));
}

TEST_CASE("time not known to be GPU work is marked, unless a child has confirmed GPU work") {
  profile data = make_nested_profile();
  data.regions[0].gpu->upper_bound.total = true;
  data.regions[0].gpu->at_least = {};
  CHECK_FALSE(contains(format_compact_table(data), "?"));
  data.regions[1].gpu->at_least = {};
  CHECK(contains(format_compact_table(data), "solve ? 10 ≤10.0 ms"));
  const auto lines =
      split_lines(format_compact_table(data));  // The last legend entry has two lines.
  CHECK(contains(lines.at(lines.size() - 2),
                 "? Upper bound: under 1% of this time is known to be GPU work"));
}

TEST_CASE("the heading gives nvidia-smi's indices only if they differ from the ordinals") {
  profile data = make_profile({make_region({"a"}, 1e6)}, 2);
  for (auto& device : data.devices) device.nvml_index = device.ordinal;
  CHECK(contains(format_compact_table(data), "2 × H100 (devices 0-1)"));
  std::swap(data.devices[0].nvml_index, data.devices[1].nvml_index);
  CHECK(contains(format_compact_table(data), "2 × H100 (devices 0-1 = nvidia-smi 1, 0)"));
}

TEST_CASE("a partial report says so, with its reason") {
  profile data = make_profile({make_region({"a"}, 1e6)});
  CHECK_FALSE(contains(format_compact_table(data), "Partial"));
  data.partial = "SIGTERM";
  CHECK(contains(format_compact_table(data), "Partial report (SIGTERM)"));
}

TEST_CASE("declared work is shown as rates, and compared with the device's peak bandwidth") {
  profile data = make_profile({make_region({"copy"}, 1e6)});
  data.devices[0].peak_bandwidth = 100e9;
  data.devices[0].l2_bytes = 1'000'000;
  statistics& times = *data.regions[0].gpu;
  declared_work& bytes = times.bytes.emplace(declared_work{9e8, 10, duration{1e7}});
  const auto get_rate_note = [&] { return split_lines(format_compact_table(data)).at(5); };
  CHECK(get_rate_note() ==
        " 90.0 GB/s, 90% of the memory's peak 100 GB/s: the GPU is bandwidth-bound");

  SECTION("far below the peak, with flops") {
    bytes.amount = 5e7;
    times.flops = {2e10, 10, duration{1e7}};
    CHECK(get_rate_note() == " 2000 GFLOP/s · 5.00 GB/s, 5% of the memory's peak 100 GB/s");
  }
  SECTION("a copy from the host") {
    data.regions[0].operations = {
        {"copy pinned host to device", operation_kind::copy, 10, {}, {}, {}, 0, {}}};
    CHECK(contains(format_compact_table(data), " 90.0 GB/s\n"));
  }
  SECTION("above the peak") {
    bytes.amount = 2e9;
    CHECK(
        contains(get_rate_note(), "200% of the memory's peak 100 GB/s: some data came from cache"));
  }
  SECTION("near the peak, but small enough for the cache") {
    bytes.calls = 1000;
    CHECK(contains(get_rate_note(), "fits in L2"));
  }
  SECTION("a time that is not known to be GPU work") {
    bytes.upper_bound = true;
    times.at_least = {};
    CHECK(get_rate_note() == " ≥90.0 GB/s");
  }
  SECTION("a time of zero") {
    bytes.time = {};
    CHECK_FALSE(contains(format_compact_table(data), "GB/s"));
  }
}

TEST_CASE("time outside children is shown only when it is known") {
  profile data = make_nested_profile();
  region& step = data.regions[1];
  SECTION("a child has untimed calls") { add_untimed_calls(step, untimed_cause::backlog, 2); }
  SECTION("the parent has failed calls") { data.regions[0].failed = 1; }
  SECTION("it is negligible") { step.gpu->total = duration{9.95e6}; }
  SECTION("it would be negative") { step.gpu->total = duration{11e6}; }
  SECTION("a child is on another device") { step.device = 1; }
  SECTION("it is within the calibration's uncertainty") {
    data.devices[0].correction.emplace().uncertainty = duration{1e6};
  }
  SECTION("GPU work is nested under a host region") {
    data.regions.push_back(make_region({"solve", "io"}, 0));
    data.regions.back().kind = region_kind::host;
    data.regions.push_back(make_region({"solve", "io", "copy"}, 1e5));
  }
  CHECK_FALSE(contains(format_compact_table(data), "(outside children)"));
}

TEST_CASE("the backend, not the busy time, determines whether time outside children is shown") {
  profile data = make_nested_profile();
  data.regions[0].busy = duration{7e6};
  CHECK(contains(format_compact_table(data), "(outside children)"));
  data.regions[0].busy.reset();
  data.regions[0].backend = backend_kind::cupti_activity;
  CHECK_FALSE(contains(format_compact_table(data), "(outside children)"));
}

TEST_CASE("overlapping and graph children are marked, not subtracted") {
  profile data = make_nested_profile();
  data.regions.push_back(make_region({"solve", "copy"}, 9e5));
  data.regions.back().overlaps = true;
  data.regions.push_back(make_region({"solve", "replay"}, 9e6));
  data.regions.back().kind = region_kind::graph;
  const std::string text = format_compact_table(data);
  CHECK(contains(text, "copy † 10 9.00 ms 90.0%"));
  CHECK(contains(text, "replay ‡ 10 90.0 ms - "));
  CHECK(contains(text, "(outside children) 4.00 ms"));
  CHECK(contains(text, "\n† "));
  CHECK(contains(text, "\n‡ "));
}

TEST_CASE("failed and untimed calls are reported") {
  profile data = make_nested_profile();
  region& step = data.regions[1];
  SECTION("failures") {
    step.calls = step.failed = 1000;
    step.error = "cudaErrorInvalidValue";
    CHECK(contains(format_compact_table(data), "! 1,000 failed with cudaErrorInvalidValue\n"));
  }
  SECTION("one call without a context gets only a symbol, and its parent's total gives no share") {
    for (region& region : data.regions) add_untimed_calls(region, untimed_cause::no_context, 1);
    CHECK(contains(format_compact_table(data), "step * 10 6.00 ms - "));
    CHECK(contains(split_lines(format_compact_table(data)).back(), "prewarm"));
    CHECK_FALSE(contains(format_compact_table(data), "!"));
  }
  SECTION("an estimate") {
    add_untimed_calls(step, untimed_cause::skipped, 6);
    step.estimated_gpu = {duration{8e6}, duration{1e5}};
    CHECK(contains(format_compact_table(data), "step 10 ~8.00 ms ~80.0%"));
    CHECK(contains(format_compact_table(data), "~ from 4 timed, GPU ±100 µs (95% interval)"));
    CHECK_FALSE(contains(format_compact_table(data), "!"));
  }
  SECTION("an ancestor that is still open") {
    data.regions[0] = region{};
    data.regions[0].path = {"solve"};
    CHECK(contains(format_compact_table(data), "solve 0 - - - - - -\n step 10 6.00 ms - "));
  }
}

TEST_CASE("under CUPTI a region has its busy time, kernels and copies") {
  profile data = make_cupti_profile();
  data.start_up = {std::nullopt, duration{3e8}, duration{2e6}};
  const std::string text = format_compact_table(data);
  CHECK(contains(text, "\nStart-up on the host: contexts 300 ms · loading kernels 2.00 ms\n"));
  CHECK(contains(text, "\nsolve 10 10.0 ms 7.00 ms 1.00 ms"));
  CHECK(contains(text, " 10 2.00 ms 20.0% 100 µs 200 µs 400 µs 40.0 MB, 20.0 GB/s\n step 10"));
  CHECK(contains(text, "· relax<float, 4> 10 5.00 ms 83.3% 250 µs 500 µs 1.00 ms 64×64, 256\n"));
  CHECK_FALSE(contains(text, "(outside children)"));
  CHECK_FALSE(contains(text, "dropped"));
  data.dropped_records = 1200;
  CHECK(contains(format_compact_table(data), "CUPTI dropped 1,200 of its records"));
}

TEST_CASE("of hundreds of kernels, those with the largest totals are listed and the rest summed") {
  profile data = make_cupti_profile();
  region& loose = data.regions.emplace_back(make_region({"(outside regions)"}, 1e7, 3000));
  loose.kind = region_kind::loose;
  loose.backend = backend_kind::cupti_activity;
  loose.busy = loose.gpu->total;
  for (int i = 0; i < 300; ++i) {
    loose.operations.push_back(make_kernel(
        "at::native::(anonymous namespace)::vectorized_elementwise_kernel<4, at::native::add" +
            std::to_string(i) + "<float>, std::array<char*, 3ul>>::run",
        1e7));
  }
  loose.operations[0].shapes_differ = true;
  check_width_and_escaping(data);
  const std::string text = format_compact_table(data);
  CHECK(contains(text, "\n(outside regions) 3,000 30.0 s 30.0 s\n"));
  CHECK(
      contains(text, "· vectorized_elementwise_kernel<4, add19<float>, array<char*, 3ul>>::run\n"));
  CHECK(contains(text, "· (280 more) 2,800 28.0 s 93.3%\n"));
  CHECK(contains(text, "64×64, 256 ≠\n"));
  CHECK(contains(text, "\n≠ "));
  CHECK(contains(text, "relax<float, 4>"));
}

TEST_CASE("a name that is wider than the page wraps onto the line of its values") {
  profile data = make_cupti_profile();
  data.regions[1].operations[0].name = std::string(94, 'k') + "_tile64x32";
  CHECK(contains(format_compact_table(data),
                 "· " + std::string(94, 'k') + "\n _tile64x32 10 5.00 ms"));
  data.regions[1].path.back() = "autograd::engine::evaluate_function: NllLossBackward0";
  CHECK(contains(format_compact_table(data), " " + data.regions[1].path.back() + "\n 10 6.00 ms"));
}

TEST_CASE("a CUPTI run reports that a program never used the GPU") {
  profile data = make_profile({}, 0);
  CHECK_FALSE(contains(format_compact_table(data), "never"));
  data.clock = "cupti";
  CHECK(contains(format_compact_table(data),
                 "gputime: the program never used the GPU · wall 2.00 s\n"));
}

TEST_CASE("a wall time that the file does not give is not shown as 0") {
  profile data = make_nested_profile();
  data.wall = {};
  CHECK(contains(format_compact_table(data), " · events clock\n"));
}

TEST_CASE("a merged table gives each region's spread over the ranks") {
  const std::string text = format_compact_table(make_merged_profile());
  CHECK(contains(text, "gputime: 4 ranks · H100 · CUDA driver"));
  CHECK(contains(
      text,
      " 4 ranks: min 1.00 ms · mean 2.00 ms · max 5.00 ms (rank 3 on =b\\n) · imbalance 150%\n"));
}

TEST_CASE("one rank's table is labelled, unless the job has one rank") {
  profile data = make_nested_profile();
  data.environment.rank = 0;
  data.environment.ranks = 1;
  data.environment.host = "node7";
  CHECK_FALSE(contains(format_compact_table(data), "rank"));
  data.environment.ranks = 4;
  CHECK(contains(format_compact_table(data), "gputime: rank 0 of 4 on node7 · H100 (device 0)"));
}

TEST_CASE("findings follow the table, even an empty one") {
  profile data = make_profile({});
  data.findings.push_back({"cold-start", {"a", "b"}, "Prewarm."});
  CHECK(contains(format_compact_table(data),
                 "No region was recorded.\n\ncold-start in a/b\n Prewarm.\n"));
}

TEST_CASE("deep and large trees keep every row") {
  profile data = make_profile({});
  for (std::size_t depth = 1; depth <= 256; ++depth) {
    data.regions.push_back(make_region(std::vector<std::string>(depth, "level"), 1e6));
  }
  check_width_and_escaping(data);
  CHECK(contains(format_compact_table(data), "[255] level 10"));
  for (int i = 0; i < 5000; ++i) data.regions.push_back(make_region({std::to_string(i)}, 1e3));
  CHECK(split_lines(format_compact_table(data)).size() == 4 + 5256);
}

TEST_CASE("no profile produces a line that is too wide or unescaped") {
  random_profile_generator generator{1};
  for (int i = 0; i < 100; ++i) check_width_and_escaping(generator.next());
}
