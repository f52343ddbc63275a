// Named measurements, and their reduction over repeated rounds.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace bench {

/// Values by name. Times are in nanoseconds, memory sizes in bytes.
using metric_map = std::map<std::string, double>;

inline double compute_median(std::vector<double> values) {
  const std::size_t middle = values.size() / 2;
  std::nth_element(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(middle),
                   values.end());
  return values.at(middle);
}

inline double compute_mean(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

inline double compute_minimum(std::vector<double> values) {
  return *std::min_element(values.begin(), values.end());
}

/// Calls `measure(candidate)` for each candidate in each of `round_count` rounds, so that drift
/// affects all candidates equally. Returns one `metric_map` per candidate, with each metric reduced
/// over the rounds by `Reduce`.
template <double (*Reduce)(std::vector<double>) = compute_median, class Measure,
          class... Candidates>
auto measure_interleaved(int round_count, const Measure& measure, Candidates&&... candidates) {
  std::array<std::map<std::string, std::vector<double>>, sizeof...(candidates)> samples;
  for (int round = 0; round < round_count; ++round) {
    auto* candidate_samples = samples.data();
    for (const metric_map& round_metrics : {metric_map{measure(candidates)}...}) {
      for (const auto& [name, value] : round_metrics) (*candidate_samples)[name].push_back(value);
      ++candidate_samples;
    }
  }
  std::array<metric_map, sizeof...(candidates)> results;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    for (const auto& [name, values] : samples[i]) results[i][name] = Reduce(values);
  }
  return results;
}

}  // namespace bench
