// Tests of src/model: the metric descriptor table, and the merges shared by threads and ranks.
#include "model/metrics.hpp"

#include "model/backend_queries.hpp"
#include "model/operations.hpp"
#include "model/slow_calls.hpp"
#include "profile_builders.hpp"
#include "profile_members.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>
#include <random>
#include <set>
#include <type_traits>

using namespace gputime;
using namespace unit_test;
using profile_members::dump_members;

namespace {

constexpr int round_count = 500;

/// Generates a random value for every metric in the table. The sequence depends only on `seed`.
class random_metrics_generator {
 public:
  explicit random_metrics_generator(unsigned seed) : engine_{seed} {}

  region_metrics generate() {
    region_metrics metrics;
    model::for_each_metric([&](const auto& metric) { this->randomize(metrics.*metric.member); });
    return metrics;
  }

 private:
  /// Assigns a value from 0 to `max_value`.
  template <class T>
  void assign_up_to(T& value, T max_value) {
    value = static_cast<T>(engine_() % (static_cast<std::uint64_t>(max_value) + 1));
  }

  template <class T>
    requires std::is_arithmetic_v<T>
  void randomize(T& value) {
    assign_up_to<T>(value, 1000);
  }

  void randomize(bool& value) { assign_up_to(value, true); }
  void randomize(region_kind& value) { assign_up_to(value, region_kind::loose); }
  void randomize(backend_kind& value) { assign_up_to(value, backend_kind::mixed); }
  void randomize(cuda_startup& value) { assign_up_to(value, cuda_startup::driver); }
  void randomize(untimed_cause& value) { assign_up_to(value, untimed_cause::unknown); }

  /// Whole nanoseconds, so that floating-point sums are exact.
  void randomize(duration& value) { value = duration{static_cast<double>(engine_() % 1'000'000)}; }

  void randomize(std::string& value) {
    constexpr std::array names{"", "cudaErrorInvalidValue", "cudaErrorIllegalAddress"};
    value = names.at(engine_() % names.size());
  }

  template <class T>
  void randomize(std::optional<T>& value) {
    if (engine_() % 2 == 0) randomize(value.emplace());
  }

  template <class Key, class T>
  void randomize(std::map<Key, T>& counts) {
    while (engine_() % 4 != 0) {
      Key key{};
      randomize(key);
      randomize(counts[key]);
    }
  }

  std::mt19937_64 engine_;
};

region_metrics merge_copies(region_metrics into, const region_metrics& more) {
  model::merge_metrics(into, more);
  return into;
}

/// Makes each `first_non_empty` metric of `metrics` equal that of `other` where both are non-empty.
void remove_conflicts(region_metrics& metrics, const region_metrics& other) {
  model::for_each_metric(
      [&]<class T, class Aggregation>(const model::metric<T, Aggregation>& metric) {
        if constexpr (std::is_same_v<Aggregation, model::aggregation::first_non_empty>) {
          T& value = metrics.*metric.member;
          const T& other_value = other.*metric.member;
          if (!value.empty() && !other_value.empty()) value = other_value;
        }
      });
}

}  // namespace

TEST_CASE("each metric has its own key and its own member") {
  const region_metrics metrics;
  std::set<std::string_view> keys;
  std::set<const void*> members;
  model::for_each_metric([&](const auto& metric) {
    keys.insert(metric.key);
    members.insert(&(metrics.*metric.member));
  });
  constexpr std::size_t member_count = profile_members::count_elements<region_metrics>();
  CHECK(keys.size() == member_count);
  CHECK(members.size() == member_count);
}

TEST_CASE("merge_metrics is associative") {
  random_metrics_generator generator{1};
  for (int round = 0; round < round_count; ++round) {
    const region_metrics a = generator.generate();
    const region_metrics b = generator.generate();
    const region_metrics c = generator.generate();
    REQUIRE(dump_members(merge_copies(merge_copies(a, b), c)) ==
            dump_members(merge_copies(a, merge_copies(b, c))));
  }
}

TEST_CASE("merge_metrics is commutative unless the operands name different errors") {
  random_metrics_generator generator{2};
  for (int round = 0; round < round_count; ++round) {
    const region_metrics a = generator.generate();
    region_metrics b = generator.generate();
    remove_conflicts(b, a);
    REQUIRE(dump_members(merge_copies(a, b)) == dump_members(merge_copies(b, a)));
  }
}

TEST_CASE("merge_metrics applies the expected aggregation to each metric") {
  random_metrics_generator generator{3};
  for (int round = 0; round < round_count; ++round) {
    region_metrics a = generator.generate();
    region_metrics b = generator.generate();
    const region_metrics merged = merge_copies(a, b);

    using m = region_metrics;
    for (const auto count : {&m::calls, &m::failed, &m::untimed, &m::bounded,
                             &m::calls_under_pending_error, &m::anchored, &m::dry, &m::starved}) {
      REQUIRE(merged.*count == a.*count + b.*count);
    }
    for (const auto time : {&m::loading, &m::concurrent, &m::overhead})
      REQUIRE(merged.*time == a.*time + b.*time);
    for (const auto flag :
         {&m::overlaps, &m::near_fault, &m::legacy_stream, &m::blocking_stream, &m::debug_build}) {
      REQUIRE(merged.*flag == (a.*flag || b.*flag));
    }
    for (const auto name : {&m::error, &m::pending_error}) {
      REQUIRE(merged.*name == ((a.*name).empty() ? b.*name : a.*name));
    }
    if (merged.backend == backend_kind::mixed || !(a.busy || b.busy)) {
      REQUIRE_FALSE(merged.busy.has_value());
    } else {
      REQUIRE(merged.busy.value() == a.busy.value_or(duration{}) + b.busy.value_or(duration{}));
    }
    REQUIRE(merged.built_for == std::max(a.built_for, b.built_for));
    REQUIRE(merged.cuda_started == std::max(a.cuda_started, b.cuda_started));
    REQUIRE(merged.first_submission == std::max(a.first_submission, b.first_submission));
    REQUIRE(merged.max_host_work == std::max(a.max_host_work, b.max_host_work));
    REQUIRE(merged.began == std::min(a.began, b.began));
    REQUIRE(merged.ended == std::max(a.ended, b.ended));
    for (const auto& [cause, count] : b.untimed_by) a.untimed_by[cause] += count;
    REQUIRE(merged.untimed_by == a.untimed_by);
  }
}

TEST_CASE("merge_kind keeps the highest of host, gpu, graph and loose") {
  constexpr std::array kinds{region_kind::host, region_kind::gpu, region_kind::graph,
                             region_kind::loose};
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    for (std::size_t j = 0; j < kinds.size(); ++j) {
      region_kind merged = kinds.at(i);
      model::merge_kind(merged, kinds.at(j));
      CHECK(merged == kinds.at(std::max(i, j)));
    }
  }
}

TEST_CASE("merge_backend ignores none, and gives mixed for different backends") {
  backend_kind backend = backend_kind::none;
  for (const backend_kind more :
       {backend_kind::cuda_event, backend_kind::none, backend_kind::cuda_event}) {
    model::merge_backend(backend, more);
    CHECK(backend == backend_kind::cuda_event);
  }
  for (const backend_kind more :
       {backend_kind::graph_timestamp, backend_kind::none, backend_kind::cuda_event}) {
    model::merge_backend(backend, more);
    CHECK(backend == backend_kind::mixed);
  }
}

TEST_CASE("infer_missing_backends fills in only regions that have GPU times and no backend") {
  profile data = make_profile({make_region({"step"}, 1000)});
  region& step = data.regions[0];
  step.backend = backend_kind::none;
  backend_kind expected = backend_kind::none;

  SECTION("CUDA events") { expected = backend_kind::cuda_event; }
  SECTION("a busy time") {
    data.clock = "mixed";
    step.busy = duration{};
    expected = backend_kind::cupti_activity;
  }
  SECTION("operations outside regions") {
    data.clock = "cupti";
    step.kind = region_kind::loose;
    expected = backend_kind::cupti_activity;
  }
  SECTION("a graph region") {
    data.clock = "cupti";
    step.kind = region_kind::graph;
    expected = backend_kind::graph_timestamp;
  }
  SECTION("no busy time, in ranks with different backends") {
    data.clock = "mixed";
    expected = backend_kind::mixed;
  }
  SECTION("no GPU times") { step.gpu.reset(); }
  SECTION("a backend that is already set") {
    expected = step.backend = backend_kind::graph_timestamp;
  }
  model::infer_missing_backends(data);
  CHECK(step.backend == expected);
}

TEST_CASE("operations merge by kind and name, and sort by descending total and then by name") {
  operation copy = make_kernel("relax", 5);
  copy.kind = operation_kind::copy;
  std::vector operations{make_kernel("norm", 30), make_kernel("relax", 10), copy};
  model::merge_operations(operations, {make_kernel("relax", 40), make_kernel("dot", 30)});
  model::sort_operations(operations);

  std::vector<std::pair<std::string, double>> totals;
  totals.reserve(operations.size());
  for (const operation& entry : operations) totals.emplace_back(entry.name, entry.total.count());
  CHECK(totals == decltype(totals){{"relax", 500}, {"dot", 300}, {"norm", 300}, {"relax", 50}});
}

TEST_CASE("insert_slow_call keeps the four slowest calls, and the earlier of two equal ones") {
  std::vector<slow_call> slowest;
  slow_call call;
  for (const double time_ns : {20, 50, 10, 50, 30, 20, 5}) {
    ++call.number;
    call.time = duration{time_ns};
    model::insert_slow_call(slowest, call);
  }
  std::vector<std::uint64_t> numbers(slowest.size());
  std::ranges::transform(slowest, numbers.begin(), &slow_call::number);
  CHECK(numbers == std::vector<std::uint64_t>{2, 4, 5, 1});
}
