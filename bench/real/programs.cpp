// The share of the regions in bench/real_programs that have an exact median. region_truth.hpp
// describes the method.
#include <harness/suite.hpp>
#include <harness/table_format.hpp>
#include <real/region_truth.hpp>

namespace bench {
namespace {

/// Numbers of regions.
struct verdict_counts {
  int total = 0;
  int exact = 0;
  int exact_without_regions = 0;  ///< Exact even if a parent's truth is only `without_regions`.
  int false_bound = 0;
};

/// Numbers of regions whose CUPTI span is compared between two processes without regions.
struct rerun_counts {
  int total = 0;
  int disagreeing = 0;

  void add(double first, double second) {
    ++total;
    if (!is_within_tolerance(first, second)) ++disagreeing;
  }

  [[nodiscard]] std::string format() const { return fmt::format("{} of {}", disagreeing, total); }
};

/// Prints each region's truth, reading and verdict, and adds them to `counts`.
void judge_regions(const std::string& label, const run_pair& timed, const run_pair& untimed,
                   verdict_counts& counts) {
  constexpr std::array verdict_names{"exact", "WRONG", "bound", "FALSE BOUND", "UNTIMED"};
  constexpr const char* row_format =
      "{:<48} {:>5} {:>5} {:>10} {:>10} {:>11} {:>8} {:>10}  {:<11} {}\n";
  fmt::print("\n{}; observed '{}', and '{}' when traced; times in µs\n", label,
             timed.untraced.observed, timed.traced.observed);
  fmt::print(row_format, "region", "calls", "ops", "truth", "no regions", "reading", "error",
             "untraced", "verdict", "source of the truth");
  const auto format_time = [](double time) { return fmt::format("{:.2f}", time / 1e3); };
  const auto format_reading = [&](const std::optional<gputime::statistics>& reading) {
    if (!reading) return std::string{"-"};
    return (reading->upper_bound.median ? "≤" : "") + format_time(reading->median.count());
  };
  for (const auto& [path, reference] : untimed.traced.references) {
    const auto find_reading = [&](const program_run& run) {
      return run.regions.contains(path) ? run.regions.at(path).gpu : std::nullopt;
    };
    const region_truth truth = find_truth(path, timed, untimed);
    const auto reading = find_reading(*truth.timed_run);
    const reading_verdict verdict = classify_reading(reading, truth);
    ++counts.total;
    if (verdict == reading_verdict::false_bound) ++counts.false_bound;
    if (verdict == reading_verdict::exact) {
      ++counts.exact;
      if (is_within_tolerance(reading->median.count(), truth.without_regions))
        ++counts.exact_without_regions;
    }
    fmt::print(row_format, path, reference.at("calls"),
               fmt::format("{:.1f}", reference.at("operations") / reference.at("calls")),
               format_time(truth.with_regions), format_time(truth.without_regions),
               format_reading(reading),
               reading ? format_time(reading->median.count() - truth.with_regions) : "-",
               format_reading(find_reading(timed.untraced)),
               verdict_names.at(static_cast<std::size_t>(verdict)), truth.source);
  }
}

/// Compares the CUPTI spans of all regions, and the part of each truth that is from `untimed`.
void compare_reruns(const run_pair& timed, const run_pair& untimed, const program_run& traced_rerun,
                    rerun_counts& spans, rerun_counts& truths) {
  const run_pair rerun{untimed.untraced, traced_rerun};
  for (const auto& [path, reference] : untimed.traced.references) {
    spans.add(reference.at("traced"), traced_rerun.references.at(path).at("traced"));
    const region_truth first = find_truth(path, timed, untimed);
    const region_truth second = find_truth(path, timed, rerun);
    truths.add(first.without_regions, second.without_regions);
    if (!is_within_tolerance(first.without_regions, second.without_regions)) {
      fmt::print("the truth of {} is {} in a rerun, not {}\n", path,
                 format_us(second.without_regions), format_us(first.without_regions));
    }
  }
}

void benchmark_real_programs() {
  constexpr double target = 0.95;
  verdict_counts default_counts;
  verdict_counts event_counts;
  rerun_counts spans;
  rerun_counts truths;
  for (const std::string program : {"conjugate_gradient", "relaxation", "training"}) {
    const auto run_with = [&](const char* environment) {
      return run_pair{run_timed_program(program, tracing::off, environment),
                      run_timed_program(program, tracing::on, environment)};
    };
    const run_pair untimed{run_untimed_program(program, tracing::off),
                           run_untimed_program(program, tracing::on)};
    const run_pair timed = run_with("");
    judge_regions(program + ", default clock", timed, untimed, default_counts);
    compare_reruns(timed, untimed, run_untimed_program(program, tracing::on), spans, truths);
    judge_regions(program + ", GPUTIME_CLOCK=events", run_with("GPUTIME_CLOCK=events"), untimed,
                  event_counts);
  }

  const auto format_share = [&](int count) {
    return fmt::format("{:.0f}%, {} of {}", 100.0 * count / default_counts.total, count,
                       default_counts.total);
  };
  report_result({"real programs: regions with an exact median",
                 "events " + format_share(event_counts.exact), format_share(default_counts.exact),
                 format_percent(target), default_counts.exact >= target * default_counts.total});
  report_result({"real programs: false ≤", fmt::format("events {}", event_counts.false_bound),
                 std::to_string(default_counts.false_bound), "0", default_counts.false_bound == 0});
  report_result({"real programs: exact, parents as without regions only",
                 "events " + format_share(event_counts.exact_without_regions),
                 format_share(default_counts.exact_without_regions), "", std::nullopt});
  report_result({"real programs: truths that differ in a rerun", "CUPTI spans " + spans.format(),
                 truths.format(), "", std::nullopt});
}

const benchmark_registration real_programs_entry{"real/programs", required_hardware::gpu,
                                                 benchmark_real_programs};

}  // namespace
}  // namespace bench
