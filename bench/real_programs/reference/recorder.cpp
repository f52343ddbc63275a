#include <harness/cupti_loader.hpp>
#include <harness/metrics.hpp>
#include <real_programs/reference/operation_trace.hpp>
#include <real_programs/reference/recorder.hpp>

#include <gputime/check.hpp>

#include <cstdio>
#include <limits>
#include <optional>
#include <utility>

namespace real_programs {
namespace {

constexpr std::size_t max_interval_count = 1 << 15;
constexpr std::size_t no_call = std::numeric_limits<std::size_t>::max();

/// From the earliest start to the latest end of a set of operations.
struct operation_span {
  std::uint64_t start = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t end = 0;
  bool starts_with_probe = false;
  bool ends_with_probe = false;
  double operation_count = 0;
  double pageable_copy_count = 0;

  void add(const traced_operation& operation) {
    if (operation.start < start) starts_with_probe = operation.is_probed;
    if (operation.end > end) ends_with_probe = operation.is_probed;
    start = std::min(start, operation.start);
    end = std::max(end, operation.end);
    ++operation_count;
    if (operation.is_pageable_copy) ++pageable_copy_count;
  }

  [[nodiscard]] double get_duration() const {
    return operation_count > 0 ? static_cast<double>(end - start) : 0;
  }
};

struct call_record {
  const char* name;
  std::size_t parent_index;
};

struct call_spans {
  operation_span probed;
  operation_span traced;
};

struct launch_record {
  std::size_t interval_index;
  std::size_t call_index;
};

struct {
  bool traces_operations = false;
  probe_interval* device_intervals = nullptr;
  std::size_t interval_count = 0;
  std::optional<std::size_t> captured_interval_index;
  std::vector<call_record> calls;
  std::vector<launch_record> launches;
  std::size_t open_call_index = no_call;
} recorder;

std::size_t allocate_intervals(std::size_t count) {
  if (recorder.interval_count + count > max_interval_count)
    throw std::length_error{"the number of probed launches exceeds max_interval_count"};
  return std::exchange(recorder.interval_count, recorder.interval_count + count);
}

std::string make_call_path(std::size_t index) {
  const auto& [name, parent_index] = recorder.calls[index];
  return parent_index == no_call ? name : make_call_path(parent_index) + '/' + name;
}

/// Returns the spans of each call, which include its nested calls.
std::vector<call_spans> compute_call_spans() {
  std::vector<call_spans> spans(recorder.calls.size());
  const auto add_to_calls = [&](operation_span call_spans::* member,
                                const traced_operation& operation) {
    for (auto i = operation.external_id; i != no_call; i = recorder.calls.at(i).parent_index)
      (spans.at(i).*member).add(operation);
  };
  if (recorder.traces_operations) {
    for (const traced_operation& operation : read_operation_trace())
      add_to_calls(&call_spans::traced, operation);
  }
  std::vector<probe_interval> intervals(recorder.interval_count);
  GPUTIME_CHECK(cudaMemcpy(intervals.data(), recorder.device_intervals,
                           intervals.size() * sizeof(probe_interval), cudaMemcpyDeviceToHost));
  for (const auto& [interval_index, call_index] : recorder.launches) {
    const auto [inverted_start, end] = intervals[interval_index];
    if (end == 0) throw std::runtime_error{"a probed kernel recorded no interval"};
    add_to_calls(&call_spans::probed, {~inverted_start, end, call_index});
  }
  return spans;
}

bench::metric_map summarize_calls(const std::vector<call_spans>& calls) {
  bench::metric_map summary{{"calls", calls.size()}};
  std::map<std::string, std::vector<double>> samples;
  for (const auto& [probed, traced] : calls) {
    if (probed.operation_count > 0) samples["probed"].push_back(probed.get_duration());
    if (!recorder.traces_operations) continue;
    samples["traced"].push_back(traced.get_duration());
    summary["operations"] += traced.operation_count;
    summary["pageable_copies"] += traced.pageable_copy_count;
    if (traced.starts_with_probe && traced.ends_with_probe)
      samples["probe_offset"].push_back(traced.get_duration() - probed.get_duration());
  }
  for (auto& [key, values] : samples) {
    if (values.size() != calls.size()) continue;
    if (values.size() > 1) values.erase(values.begin());
    summary[key] = bench::compute_median(values);
  }
  return summary;
}

}  // namespace

void start_recorder(bool traces_operations) {
  recorder.traces_operations = traces_operations;
  if (traces_operations) start_operation_trace();
  recorder.calls.reserve(max_interval_count);
  recorder.launches.reserve(max_interval_count);
  constexpr std::size_t bytes = max_interval_count * sizeof(probe_interval);
  GPUTIME_CHECK(cudaMalloc(reinterpret_cast<void**>(&recorder.device_intervals), bytes));
  GPUTIME_CHECK(cudaMemset(recorder.device_intervals, 0, bytes));
  GPUTIME_CHECK(cudaDeviceSynchronize());
}

void print_references() {
  GPUTIME_CHECK(cudaDeviceSynchronize());
  const std::vector<call_spans> spans = compute_call_spans();
  std::map<std::string, std::vector<call_spans>> spans_by_path;
  for (std::size_t i = 0; i < spans.size(); ++i)
    spans_by_path[make_call_path(i)].push_back(spans[i]);
  for (const auto& [path, calls] : spans_by_path) {
    for (const auto& [key, value] : summarize_calls(calls))
      std::printf("%s\t%s\t%.0f\n", path.c_str(), key.c_str(), value);
  }
}

call_scope::call_scope(const char* name) {
  recorder.calls.push_back({name, std::exchange(recorder.open_call_index, recorder.calls.size())});
  if (recorder.traces_operations) bench::push_correlation_id(recorder.open_call_index);
}

call_scope::~call_scope() {
  if (recorder.traces_operations) bench::pop_correlation_id();
  recorder.open_call_index = recorder.calls[recorder.open_call_index].parent_index;
}

probe acquire_probe() {
  const std::size_t index = allocate_intervals(1);
  probe_interval* const interval = recorder.device_intervals + index;
  // A graph node uses its own interval's memory as its block counter.
  if (recorder.captured_interval_index)
    return {recorder.device_intervals + *recorder.captured_interval_index, &interval->end};
  recorder.launches.push_back({index, recorder.open_call_index});
  return {interval, nullptr};
}

probed_graph::probed_graph(std::size_t max_replay_count)
    : next_index_{allocate_intervals(max_replay_count)},
      end_index_{next_index_ + max_replay_count} {
  recorder.captured_interval_index = next_index_;
}

void probed_graph::end_capture() { recorder.captured_interval_index.reset(); }

void probed_graph::record_replay() {
  if (next_index_ == end_index_) throw std::length_error{"max_replay_count is exceeded"};
  recorder.launches.push_back({next_index_++, recorder.open_call_index});
}

}  // namespace real_programs
