// Determines the true median of each region of a real program, and classifies gputime's reading.
//
// Wherever the host sets the pace, a span differs between processes, and tracing lengthens it by up
// to half. The source of the truth therefore depends on the region's operations, never on the
// reading:
//
// 1. Every call begins and ends with one of the program's kernels. The truth is the span of their
//    %globaltimer records in the timed process itself, which is not traced, plus the amount by
//    which CUPTI's span exceeded that span in a traced process.
// 2. Each of many calls is one operation, whose duration the host cannot affect. The truth is
//    CUPTI's duration in a process without regions.
// 3. Otherwise the program runs again with both regions and a bare CUPTI activity client. That
//    process gives the reading and the truth, for the same calls.
//
// Nested regions lengthen their parent, and gputime subtracts as much of that as it can determine.
// A parent's truth is therefore the range from its span in the timed process to its span, by the
// same method, in a process without regions.
#pragma once

#include <real/program_run.hpp>

#include <cstdint>
#include <optional>

namespace bench {

/// Two processes of one program with the same settings.
struct run_pair {
  program_run untraced;
  program_run traced;
};

/// Times are medians, in nanoseconds.
struct region_truth {
  const char* source;
  const program_run* timed_run;  ///< The process whose reading is to be judged.
  double with_regions;           ///< The span in `timed_run`.
  double without_regions;        ///< Equal to `with_regions` unless the region has nested regions.
};

/// Returns the truth for the region `path` in the `timed` processes.
region_truth find_truth(const std::string& path, const run_pair& timed, const run_pair& untimed);

/// Returns whether `time` is within the larger of 0.6 µs and 3% of `truth`.
bool is_within_tolerance(double time, double truth);

enum class reading_verdict : std::uint8_t { exact, wrong, true_bound, false_bound, untimed };

reading_verdict classify_reading(const std::optional<gputime::statistics>& reading,
                                 const region_truth& truth);

}  // namespace bench
