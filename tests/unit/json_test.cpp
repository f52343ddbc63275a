#include "output/json/json.hpp"

#include "model/histogram.hpp"
#include "output/json/names.hpp"
#include "profile_builders.hpp"
#include "profile_members.hpp"

#include <gputime/error.hpp>

#include <catch2/catch_test_macros.hpp>
#include <nlohmann/json.hpp>

#include <unistd.h>

using namespace gputime;
using namespace unit_test;
using nlohmann::json;
using profile_members::dump_members;

namespace {

const std::string full_fixture = GPUTIME_TEST_FIXTURES "/format-1.json";

std::string serialize(const profile& data) { return write_to_string(output::write_json, data); }
profile deserialize(const std::string& text) { return output::read_json(text, "run.json"); }

template <class Action>
std::string get_error_message(Action action) {
  try {
    action();
  } catch (const error& failure) {
    return failure.what();
  }
  return "no error";
}

/// @return The error message for `text`, without the prefix that names the file.
std::string get_parse_error(const std::string& text) {
  const std::string prefix = "gputime: cannot read \"run.json\": ";
  const std::string message = get_error_message([&] { deserialize(text); });
  return message.rfind(prefix, 0) == 0 ? message.substr(prefix.size()) : "unnamed: " + message;
}

/// Assigns a random value to every member, then restores the invariants that the reader checks.
class profile_randomizer {
 public:
  explicit profile_randomizer(unsigned seed) : engine_{seed} {}

  template <class T>
  void operator()(T& value) {
    if constexpr (std::is_enum_v<T>) {
      value =
          static_cast<T>(generate_random_below(output::json::get_enumerator_names(value).size()));
    } else if constexpr (std::is_same_v<T, bool>) {
      value = generate_random_below(2) == 0;
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      value = static_cast<T>(engine_());
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(random_magnitude(sizeof(T) == 8 ? 58 : 10));
    } else {
      profile_members::for_each_member(value, *this);
      restore_invariants(value);
    }
  }

  void operator()(double& value) { value = static_cast<double>(random_magnitude(64)) / 7; }
  void operator()(duration& time) {
    time = duration{static_cast<double>(random_magnitude(60)) / 3};
  }
  void operator()(std::array<std::uint32_t, 3>& size) {
    profile_members::visit_all(*this, size[0], size[1], size[2]);
  }

  void operator()(std::string& text) {
    const std::array<std::string, 6> pieces{"step", "\"\\", "計算🚀", "\n\x1b", "/*", {'\0'}};
    text.clear();
    for (auto remaining_count = generate_random_below(4); remaining_count > 0; --remaining_count)
      text += pieces.at(generate_random_below(pieces.size()));
  }

  template <class T>
  void operator()(std::optional<T>& value) {
    if (generate_random_below(4) > 0) (*this)(value.emplace());
  }

  template <class T>
  void operator()(std::vector<T>& elements) {
    elements.resize(generate_random_below(4));
    for (T& item : elements) (*this)(item);
  }

  template <class Key>
  void operator()(std::map<Key, std::uint64_t>& counts) {
    for (Key key{}; generate_random_below(3) > 0; (*this)(counts[key])) (*this)(key);
  }

 private:
  std::uint64_t generate_random_below(std::uint64_t limit) { return engine_() % limit; }
  std::uint64_t random_magnitude(std::uint64_t bits) {
    return engine_() >> (63 - generate_random_below(bits));
  }

  template <class T>
  static void restore_invariants(T& /*value*/) {}
  static void restore_invariants(operation& gpu_operation) { ++gpu_operation.calls; }
  static void restore_invariants(rank_spread& spread) { spread.ranks = 1 + spread.ranks % 100; }
  static void restore_invariants(region_ranks& ranks) { ranks.count = 100 + ranks.count % 100; }
  static void restore_invariants(rank_range& range) { range.last += range.first; }
  static void restore_invariants(merged_ranks& ranks) { ranks.count += 200; }

  void restore_invariants(statistics& times) {
    unsigned bucket_index = 0;
    for (bucket& histogram_bucket : times.distribution) {
      bucket_index += static_cast<unsigned>(random_magnitude(11));
      histogram_bucket = {model::get_bucket_midpoint(bucket_index++), histogram_bucket.calls + 1};
    }
  }

  static void restore_invariants(region& region) {
    region.path.emplace_back("last");
    region.untimed = 0;
    for (const auto& [cause, calls] : region.untimed_by) region.untimed += calls;
    region.calls += region.failed + region.untimed + region.bounded;
    for (const auto& times : {region.gpu, region.host})
      region.calls += times ? model::count_calls(times->distribution) : 0;
    // The reader infers a backend for a region that has GPU statistics but no backend.
    if (region.gpu && region.backend == backend_kind::none) region.backend = backend_kind::mixed;
    if (!region.gpu) ++region.failed, ++region.calls;
  }

  static void restore_invariants(trace& timeline) {
    timeline.names.emplace_back("last");
    timeline.tracks.emplace_back();
    for (trace_event& event : timeline.events) {
      event.name %= static_cast<std::uint32_t>(timeline.names.size());
      event.track %= static_cast<std::uint32_t>(timeline.tracks.size());
    }
  }

  static void restore_invariants(profile& data) {
    for (std::size_t i = 0; i < data.devices.size(); ++i)
      data.devices[i].ordinal = static_cast<int>(2 * i);
    for (region& region : data.regions) {
      region.ranks =
          data.ranks ? std::optional{region.ranks.value_or(region_ranks{})} : std::nullopt;
    }
  }

  std::mt19937_64 engine_;
};

}  // namespace

TEST_CASE("any profile reads back as it was written, in every member") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    profile data;
    profile_randomizer{seed}(data);
    CAPTURE(seed);
    REQUIRE(dump_members(deserialize(serialize(data))) == dump_members(data));
  }
}

TEST_CASE("the format-1 fixture is read, and written back with every key unchanged") {
  const profile data = read(full_fixture);
  json expected = json::parse(read_file(full_fixture));
  expected["regions"][0]["backend"] = "cupti_activity";  // The fixture predates these keys.
  expected["partial"] = nullptr;
  CHECK(json::diff(expected, json::parse(serialize(data))).dump() == "[]");

  const region& solve = data.regions.at(0);
  const statistics& times = solve.gpu.value();
  CHECK(times.min == duration{5930.5});
  CHECK(times.upper_bound.max);
  CHECK_FALSE(times.upper_bound.median);
  REQUIRE(times.distribution.size() == 3);
  CHECK(times.distribution[1].time == duration{5968});
  CHECK(times.distribution[1].calls == 6);
  CHECK(times.distribution[2].time == duration{6384});
  CHECK(solve.untimed_by.at(untimed_cause::moved) == 9);
  CHECK(solve.cuda_started == cuda_startup::driver);
  CHECK(solve.operations.at(1).kind == operation_kind::copy);
  CHECK(data.limits_passed.at(gputime::limit::depth) == 128);
  CHECK(data.regions.at(1).kind == region_kind::host);
}

TEST_CASE("a profile with only the basic keys is read with conservative defaults") {
  const profile data = read(GPUTIME_TEST_FIXTURES "/basic-keys.json");
  const region& step = data.regions.at(0);
  CHECK(step.gpu.value().median == duration{100'000});
  CHECK(step.gpu->at_least == step.gpu->total);
  CHECK(step.untimed_by.at(untimed_cause::unknown) == 2);
  const statistics& bounded = data.regions.at(1).gpu.value();
  CHECK(bounded.upper_bound.median);
  CHECK(bounded.at_least == duration{});
  CHECK(data.regions.at(2).kind == region_kind::host);
}

TEST_CASE("a format-1 file without the backend key gets each region's backend inferred") {
  REQUIRE_FALSE(contains(read_file(full_fixture), "backend"));
  const profile data = read(full_fixture);
  CHECK(data.regions.at(0).backend == backend_kind::cupti_activity);
  CHECK(data.regions.at(1).backend == backend_kind::none);
  const profile basic = read(GPUTIME_TEST_FIXTURES "/basic-keys.json");
  CHECK(basic.regions.at(0).backend == backend_kind::cuda_event);
}

TEST_CASE("a saved backend takes precedence over the inferred one") {
  json edited = json::parse(read_file(full_fixture));
  edited["regions"][0]["backend"] = "graph_timestamp";
  CHECK(deserialize(edited.dump()).regions.at(0).backend == backend_kind::graph_timestamp);
}

TEST_CASE("JSON keeps any name, replacing only invalid UTF-8") {
  const std::string unusual_name = "\"\\\n\x1b計算";
  const profile data =
      deserialize(serialize(make_profile({make_region({unusual_name, "a\xff"}, 1)})));
  CHECK(data.regions.at(0).path == std::vector<std::string>{unusual_name, "a\ufffd"});
}

TEST_CASE("negative zero is saved as zero, so that saving is idempotent") {
  const std::string text = serialize(deserialize(R"({"format":1,"wall_ns":-0.0,"regions":[]})"));
  CHECK(serialize(deserialize(text)) == text);
}

TEST_CASE("a profile reads the same with reordered or unknown keys, a BOM and comments") {
  json edited = json::parse(read_file(full_fixture));  // This sorts the keys.
  edited["a note"] = {{"regions", {1, {{"calls", nullptr}}}}};
  edited["regions"][0]["gpu"]["p99_ns"] = "soon";
  edited["regions"][0]["calls"] = 77.0;
  edited["limits_passed"]["future_limit"] = 1;
  std::string text = "\xef\xbb\xbf// The baseline.\r\n";
  for (const std::string& line : split_lines(edited.dump(1, '\t', true))) text += line + "\r\n";
  CHECK(dump_members(deserialize(text)) == dump_members(read(full_fixture)));
}

TEST_CASE("input that is not a profile is rejected with the cause") {
  CHECK(get_parse_error(" \n") == "it is empty");
  CHECK(get_parse_error("region,calls\n") == "it is not JSON in UTF-8");
  CHECK(get_parse_error({"\xff\xfe{\0", 4}) == "it is not JSON in UTF-8");
  CHECK(get_parse_error("{\"format\":1,\n  ]") == "it is not valid JSON at line 2, column 3");
  CHECK(get_parse_error(std::string(100'000, '[')) == "its nesting depth exceeds 1000");
  for (const char* other_json : {"[]", "7", R"({"traceEvents":[]})", R"({"format":"csv"})"}) {
    CHECK(contains(get_parse_error(other_json), "not a gputime profile"));
  }
  CHECK(get_parse_error(R"({"regions":7,"format":2})") ==
        "it is in format 2, and this gputime reads up to format 1");
  CHECK(get_parse_error(R"({"format":1})") == "regions is missing");

  const std::string original = serialize(read(full_fixture));
  for (std::size_t size = 1; size + 1 < original.size(); size += 13) {
    REQUIRE(get_parse_error(original.substr(0, size)) ==
            fmt::format("it is truncated after {} bytes", size));
  }
}

TEST_CASE("an invalid value is rejected with its JSON path") {
  const json original = json::parse(read_file(full_fixture));
  const auto get_error_after_edit = [&](const char* json_path, const char* value) {
    json edited = original;
    edited[json::json_pointer{json_path}] = json::parse(value);
    return get_parse_error(edited.dump());
  };
  CHECK(get_error_after_edit("/regions/0/gpu/median_ns", "null") ==
        "regions[0].gpu.median_ns is missing");
  CHECK(get_error_after_edit("/regions/0/gpu/median_ns", "\"6 us\"") ==
        "regions[0].gpu.median_ns must be a number");
  CHECK(get_error_after_edit("/regions/0/gpu/median_ns", "-1") ==
        "regions[0].gpu has a negative time");
  CHECK(get_error_after_edit("/regions/0/gpu/median_ns", "1e300") ==
        "regions[0].gpu.median_ns exceeds 1e+24");
  CHECK(get_error_after_edit("/regions/1/kind", "\"cpu\"") ==
        "regions[1].kind must be one of gpu, host, graph, loose");
  CHECK(get_error_after_edit("/regions/1/path", "[]") ==
        "regions[1].path must have from 1 to 256 names");
  CHECK(contains(get_error_after_edit("/regions/1/calls", "-1"),
                 "regions[1].calls must be an integer"));
  CHECK(contains(get_error_after_edit("/regions/1/calls", "1.5"),
                 "regions[1].calls must be an integer"));
  CHECK(contains(get_error_after_edit("/regions/0/failed", "18446744073709551615"),
                 "calls is less than failed"));
  CHECK(contains(get_error_after_edit("/regions/0/untimed", "3"), "untimed_by adds up to more"));
  CHECK(contains(get_error_after_edit("/regions/0/gpu/distribution", "[-7000,-7000,1]"),
                 "exceeds the maximum bucket index"));
  CHECK(contains(get_error_after_edit("/regions/0/gpu/distribution", "[78]"),
                 "more calls in its distribution"));
  CHECK(contains(get_error_after_edit("/regions/0/operations/0/calls", "0"),
                 "operations[0].calls must not be 0"));
  CHECK(contains(get_error_after_edit("/regions/1/ranks", "null"),
                 "regions[1].ranks must be present"));
  CHECK(contains(get_error_after_edit("/devices/0/ordinal", "2147483647"),
                 "ordinal must be from 0 to 1023"));
  CHECK(contains(get_error_after_edit("/timeline/events/1/track", "2"),
                 "timeline.events[1].track is not an index"));
}

TEST_CASE("a missing file, a directory and an oversized file are rejected by name") {
  const auto get_read_error = [](const std::string& path) {
    return get_error_message([&] { read(path); });
  };
  CHECK(get_read_error("no\x1b.json") ==
        "gputime: cannot read \"no\\x1b.json\": No such file or directory");
  CHECK(contains(get_read_error(GPUTIME_TEST_FIXTURES), "Is a directory"));
  std::FILE* sparse = std::tmpfile();
  REQUIRE(::ftruncate(::fileno(sparse), (off_t{1} << 30) + 1) == 0);
  CHECK(contains(get_read_error(fmt::format("/proc/self/fd/{}", ::fileno(sparse))),
                 "limit of 1024 MiB"));
  std::fclose(sparse);
}
