// Code that the pitfall examples share: a naive timer, and printing its result next to gputime's.
#pragma once

#include <gputime/duration.hpp>
#include <gputime/error.hpp>

#include <chrono>
#include <string>

/// Times `work` the naive way: by reading the host clock before and after it.
template <class Work>
gputime::duration measure_naive_time(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::steady_clock::now() - start;
}

enum class statistic { median, max };

/// Prints `naive_time`, and `selected_statistic` of the GPU and host times of `region_name` on
/// `device`.
void print_time_comparison(gputime::duration naive_time, const std::string& region_name,
                           statistic selected_statistic = statistic::median, int device = 0);

/// Prints the error that stopped the program. Returns the exit status: 0 if the cause is that there
/// is no GPU, otherwise 1.
int report_error(const gputime::error& error);
