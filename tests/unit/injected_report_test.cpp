// The report of a program under `gputime run`, which has NVTX ranges and cannot call gputime.
#include "analysis/findings/findings.hpp"
#include "output/csv/csv.hpp"
#include "output/json/json.hpp"
#include "output/legend.hpp"
#include "output/table/table.hpp"
#include "timed_regions.hpp"

#include <fmt/format.h>
#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <chrono>
#include <functional>

namespace injected_report_test {
namespace {

using namespace gputime;
using namespace unit_test;
using namespace std::chrono_literals;

void mark_as_injected(profile& data) { data.start_up = {100ms, 100ms, {}}; }

region make_host_range(std::vector<std::string> path, const std::vector<double>& times_ns) {
  region result = make_timed_region(std::move(path), times_ns);
  result.kind = region_kind::host;
  result.backend = backend_kind::none;
  result.device.reset();
  result.host = std::exchange(result.gpu, std::nullopt);
  return result;
}

void add_compiler_passes(profile& data, const std::vector<std::string>& path, double time_ns) {
  data.regions.push_back(make_host_range(path, {time_ns}));
  for (int i = 1; i <= 4 && path.size() < 6; ++i) {
    std::vector<std::string> child_path = path;
    child_path.push_back(fmt::format("TSL:XlaPass:#name=pass{},module=jit_step#", i));
    add_compiler_passes(data, child_path, time_ns * i / 10);
  }
}

/// 2,730 ranges of a compiler on two threads, and a step with GPU work inside a host range.
profile make_compiler_profile() {
  profile data = make_profile({});
  mark_as_injected(data);
  add_compiler_passes(data, {"TSL:XlaCompile:#module=jit_step#"}, 1.5e9);
  add_compiler_passes(data, {"TSL:XlaEmit:#module=jit_step#"}, 1e7);
  data.regions.push_back(make_host_range({"read"}, {1e3}));
  data.regions.push_back(make_host_range({"TSL:Execute"}, {1e3}));
  data.regions.push_back(make_region({"TSL:Execute", "TSL:XlaModule"}, 1e3));
  return data;
}

/// Whether `text` names a function, a macro or a setting that `gputime run` gives no access to.
bool names_unavailable_feature(const std::string& text) {
  return std::ranges::any_of(
      std::array{"gputime::", "GPUTIME_LAUNCH", "_REGION", "GPUTIME_SYNC", "GPUTIME_CLOCK",
                 "GPUTIME_GRAPHS", "rewarm", "()", "cudaFree", "cudaStream"},
      [&](const char* name) { return contains(text, name); });
}

std::string join_findings(const profile& data, std::string_view kind) {
  std::string text;
  for (const finding& reported : analysis::compute_findings(data)) {
    if (reported.kind == kind)
      text += fmt::format("{}: {}\n", reported.path.empty() ? "" : reported.path.back(),
                          reported.message);
  }
  return text;
}

}  // namespace

TEST_CASE("thousands of a library's host ranges are folded, and the table counts them") {
  const profile data = make_compiler_profile();
  const std::string text = output::format_table(data, false);
  INFO(text);
  CHECK(split_lines(text).size() < 25);
  for (const char* name : {"\nTSL:XlaCompile", "\nread ", "\nTSL:Execute ", "\n  TSL:XlaModule "})
    CHECK(contains(text, name));
  CHECK_FALSE(contains(text, "XlaEmit"));
  CHECK(contains(text, "(2,725 smaller ranges with no GPU work not shown.)"));
  CHECK(output::format_abridged_table(data, false, "run.txt") == text);
  CHECK(contains(output::format_abridged_table(data, false, "run.json"), "run.json"));
  CHECK(split_lines(write_to_string(output::write_csv, data)).size() == 1 + data.regions.size());
  CHECK(contains(write_to_string(output::write_json, data), "XlaEmit"));
}

TEST_CASE("a host range stays in the table unless it is one of many small NVTX ranges") {
  profile data = make_compiler_profile();
  SECTION("the program links gputime") { data.start_up.reset(); }
  SECTION("there are few ranges") {
    std::erase_if(data.regions, [](const region& range) { return range.path.size() > 1; });
  }
  SECTION("a call failed in it") { data.regions[1366].failed = 1; }
  SECTION("it has a large part of the run") { data.regions[1365].host->total = 1s; }
  CHECK(contains(output::format_table(data, false), "XlaEmit"));
}

TEST_CASE("generated names of host ranges are folded even without a domain") {
  profile data = make_profile({make_region({"step"}, 1e6)});
  mark_as_injected(data);
  for (int i = 1; i <= 1000; ++i)
    data.regions.push_back(make_host_range({fmt::format("file {}", i)}, {1.0 * i}));
  const std::string text = output::format_table(data, false);
  CHECK(contains(text, "\nfile 901 "));
  CHECK(contains(text, "(900 smaller ranges"));
}

TEST_CASE("a slow call inside a library's host range is reported in the enclosing range") {
  std::vector<double> times_ns(100, 1e6);
  times_ns[0] = times_ns[50] = 5e8;
  profile data = make_profile(
      {make_host_range({"train"}, times_ns), make_host_range({"train", "TSL:XlaPass"}, times_ns)});
  for (const char* kind : {"stall", "cold-start"})
    CHECK(join_findings(data, kind).starts_with("TSL:XlaPass: "));
  mark_as_injected(data);
  for (const char* kind : {"stall", "cold-start"}) {
    CHECK(join_findings(data, kind).starts_with("train: "));
    CHECK(split_lines(join_findings(data, kind)).size() == 1);
  }
}

TEST_CASE("under gputime run, no finding advises a function that the program cannot call") {
  using scenario = std::pair<const char*, std::function<void(profile&, region&)>>;
  const std::vector<scenario> scenarios{
      {"gpu-fault", [](profile&, region& step) { step.near_fault = true; }},
      {"failed-launch", [](profile&, region& step) { step.failed = 1; }},
      {"pending-error", [](profile&, region& step) { step.pending_error = "an error"; }},
      {"no-gpu",
       [](profile& data, region& step) {
         data.devices.clear();
         step.gpu.reset();
         add_untimed_calls(step, untimed_cause::no_context, step.calls);
       }},
      {"empty-region", [](profile&, region& step) { step.gpu.emplace(); }},
      {"empty-region",
       [](profile&, region& step) {
         step.gpu.emplace();
         step.backend = backend_kind::cupti_activity;
       }},
      {"overlapping-ranks", [](profile& data, region&) { data.environment = {false, 2, true}; }},
      {"cold-start", [](profile&, region& step) { step.cuda_started = cuda_startup::driver; }},
      {"cold-start", [](profile&, region& step) { step.gpu->first = 1s; }},
      {"cold-start",
       [](profile&, region& step) { step.host->first = step.host->total = step.loading = 1s; }},
      {"stall", [](profile&, region& step) { step.gpu->slowest = {{50, {}, 1s, 1s, {}, 1s, 0s}}; }},
      {"legacy-stream",
       [](profile& data, region& step) {
         step.legacy_stream = data.regions[1].blocking_stream = true;
         step.ended = data.regions[1].ended = 1s;
       }},
      {"limit", [](profile& data, region&) { data.limits_passed[limit::regions] = 100; }}};
  for (const auto& [kind, apply] : scenarios) {
    profile data =
        make_profile({make_region({"step"}, 1e5, 100), make_host_range({"other"}, {1e3})}, 2);
    data.regions[1].device = 0;
    data.devices[0].correction.emplace();
    apply(data, data.regions[0]);
    const std::string linked_text = join_findings(data, kind);
    mark_as_injected(data);
    const std::string injected_text = join_findings(data, kind);
    CAPTURE(kind, linked_text, injected_text);
    CHECK(names_unavailable_feature(linked_text));
    CHECK_FALSE(injected_text.empty());
    CHECK_FALSE(names_unavailable_feature(injected_text));
  }
}

TEST_CASE("under gputime run, no legend advises a function that the program cannot call") {
  output::legend_usage usage;
  usage.upper_bound = usage.unconfirmed_gpu_work = usage.failed_calls = usage.call_before_context =
      true;
  for (int cause = 0; cause <= static_cast<int>(untimed_cause::unknown); ++cause)
    usage.untimed_causes.insert(static_cast<untimed_cause>(cause));
  profile data;
  const std::vector<std::string> linked_legend = output::format_legend(usage, data);
  CHECK(std::ranges::any_of(linked_legend, names_unavailable_feature));
  mark_as_injected(data);
  const std::vector<std::string> injected_legend = output::format_legend(usage, data);
  CHECK(injected_legend.size() == linked_legend.size());
  for (const std::string& paragraph : injected_legend) {
    if (names_unavailable_feature(paragraph)) FAIL(paragraph);
  }
}

}  // namespace injected_report_test
