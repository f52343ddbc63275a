#include "output/trace/trace.hpp"

#include "profile_builders.hpp"

#include <gputime/error.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <cmath>

using namespace gputime;
using namespace unit_test;

namespace {

profile make_profile_with_timeline() {
  profile data = make_profile({make_region({"solve"}, 1), make_region({"solve", "step"}, 1)});
  data.timeline = trace{{"relax", "step", "solve", "\"\n\xff"},
                        {{std::nullopt, "thread 7"}, {0, "stream 13"}},
                        {},
                        0};
  return data;
}

trace_event& add_event(profile& data, std::uint32_t name, std::uint32_t track, double began,
                       double time) {
  return data.timeline->events.emplace_back(
      trace_event{name, track, duration{began}, duration{time}, {}});
}

long long get_nanoseconds(const nlohmann::json& event, const char* key) {
  return static_cast<long long>(1000 * event.at(key).get<double>());  // As Perfetto reads it.
}

struct parsed_trace {
  explicit parsed_trace(const profile& data)
      : document(nlohmann::json::parse(write_to_string(output::write_trace, data))) {
    for (const auto& event : document.at("traceEvents")) {
      if (event.at("ph") != "M") {
        events.push_back(event);
      } else if (event.at("args").contains("name")) {
        labels[event.at(event.at("name") == "thread_name" ? "tid" : "pid")] = event["args"]["name"];
      }
    }
  }

  nlohmann::json document;
  std::vector<nlohmann::json> events;
  std::map<int, std::string> labels;
};

}  // namespace

TEST_CASE("a trace needs a timeline, and the error says how to get one") {
  CHECK_THROWS_WITH(write_to_string(output::write_trace, make_profile({})),
                    Catch::Matchers::ContainsSubstring(".trace.json output in GPUTIME_OUTPUT"));
}

TEST_CASE("a trace has a track for each thread and stream, on one clock") {
  profile data = make_profile_with_timeline();
  add_event(data, 3, 0, -500, 1250).tag = 42;
  add_event(data, 1, 1, 86'400e9, 7).upper_bound = true;
  const parsed_trace parsed{data};
  REQUIRE(parsed.events.size() == 2);
  const auto& on_host = parsed.events[0];
  CHECK(parsed.labels.at(on_host.at("pid")) == "host");
  CHECK(parsed.labels.at(on_host.at("tid")) == "thread 7");
  CHECK(on_host.at("name") == "\"\n\uFFFD");
  CHECK(get_nanoseconds(on_host, "ts") == 0);
  CHECK(get_nanoseconds(on_host, "dur") == 1250);
  CHECK(on_host.at("args").at("tag") == 42);
  const auto& on_gpu = parsed.events[1];
  CHECK(parsed.labels.at(on_gpu.at("pid")) == "GPU 0: H100");
  CHECK(parsed.labels.at(on_gpu.at("tid")) == "stream 13");
  CHECK(get_nanoseconds(on_gpu, "ts") == 86'400'000'000'500);
  CHECK(get_nanoseconds(on_gpu, "dur") == 7);
  CHECK(on_gpu.at("args").at("upper_bound") == true);
}

TEST_CASE("among events with identical spans, the outer region comes first and the kernel last") {
  profile data = make_profile_with_timeline();
  for (const std::uint32_t name : {0U, 1U, 2U}) add_event(data, name, 1, 100, 50);
  const parsed_trace parsed{data};
  CHECK(parsed.events.at(0).at("name") == "solve");
  CHECK(parsed.events.at(2).at("name") == "relax");
  CHECK(parsed.events.at(0).at("tid") == parsed.events.at(2).at("tid"));
}

TEST_CASE("a trace reports that it reached the event limit") {
  profile data = make_profile_with_timeline();
  CHECK(parsed_trace{data}.events.empty());
  data.timeline->left_out = 1234;
  const parsed_trace parsed{data};
  CHECK(parsed.document.at("otherData").at("left_out") == 1234);
  CHECK(contains(parsed.events.at(0).at("name").get<std::string>(),
                 "1,000,000 events was reached; 1,234 more"));
}

TEST_CASE("overlapping events are not truncated, and those of one lane nest") {
  std::mt19937 engine{3};
  profile data = make_profile_with_timeline();
  long long total = 0;
  for (int i = 0; i < 400; ++i) {
    const auto time = static_cast<double>(engine() % (2U << engine() % 8));
    add_event(data, 0, 1, static_cast<double>(1000 + engine() % 1000), time);
    total += std::llround(time);
  }
  const parsed_trace parsed{data};
  std::map<int, std::vector<std::pair<long long, long long>>> lanes;
  for (const auto& event : parsed.events) {
    const long long begin = get_nanoseconds(event, "ts");
    const long long end = begin + get_nanoseconds(event, "dur");
    total -= end - begin;
    for (const auto& [other_begin, other_end] : lanes[event.at("tid")]) {
      if (other_begin > begin || (begin < other_end && other_end < end)) FAIL(event.dump());
    }
    lanes[event.at("tid")].emplace_back(begin, end);
  }
  CHECK(parsed.events.size() == 400);
  CHECK(total == 0);
  CHECK(lanes.size() < 40);  // Lanes are reused.
  CHECK(contains(parsed.labels.at(lanes.rbegin()->first), "stream 13 (overlap "));
}
