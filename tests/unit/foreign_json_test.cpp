#include "output/json/member_search.hpp"

#include "output/json/json.hpp"
#include "text_helpers.hpp"

#include <gputime/error.hpp>

#include <catch2/catch_test_macros.hpp>
#include <nlohmann/json.hpp>

#include <array>
#include <random>

namespace foreign_json_test {
namespace {

using gputime::output::json::find_member;
using unit_test::contains;

/// Pads `text` beyond the size from which the reader searches for keys before it parses.
/// @return The error message; empty if the text is a valid profile.
std::string get_error_when_large(const std::string& text) try {
  gputime::output::read_json(text + std::string(std::size_t{1} << 20U, ' '), "large.json");
  return "";
} catch (const gputime::error& failure) {
  return failure.what();
}

nlohmann::json generate_value(std::mt19937& engine, int depth) {
  constexpr std::array strings{"format", "formats", "\"format\":", "\\", "}", "[", "/*", "//", "é"};
  const auto generate_string = [&] { return strings.at(engine() % strings.size()); };
  const auto kind = depth == 0 ? 0 : engine() % 4 + (depth > 3 ? 2 : 0);
  if (kind == 2) return engine() % 100;
  if (kind > 2) return generate_string();
  nlohmann::json value = kind == 0 ? nlohmann::json::object() : nlohmann::json::array();
  for (auto remaining_count = engine() % 8; remaining_count > 0; --remaining_count) {
    (kind == 0 ? value[generate_string()] : value.emplace_back()) =
        generate_value(engine, depth + 1);
  }
  return value;
}

}  // namespace

TEST_CASE("the member search agrees with a JSON parser") {
  std::mt19937 engine{9};
  for (int round = 0; round < 300; ++round) {
    const nlohmann::json object = generate_value(engine, 0);
    const std::string text = object.dump(round % 3 - 1, ' ', round % 2 == 0);
    CAPTURE(text);
    const auto member = find_member(text, "format");
    REQUIRE(member.has_value() == object.contains("format"));
    if (member) {
      nlohmann::json value;
      std::istringstream{std::string{*member}} >> value;
      CHECK(value == object["format"]);
    }
    const std::string truncated = text.substr(0, engine() % text.size());
    CHECK((member || !find_member(truncated, "format")));
  }
}

// Each text has a syntax error, which a parser would have reported instead.
TEST_CASE("large foreign JSON is rejected without being parsed") {
  for (const char* text :
       {"[1,2,?]", R"({"traceEvents":[{"format":1},?]})", R"({"format":"csv",?})",
        R"({"a":1} {"format":1})", R"({/*"format":1*/?})"}) {
    CHECK(contains(get_error_when_large(text), "not a gputime profile"));
  }
  CHECK(contains(get_error_when_large(R"({"format":2,?})"), "it is in format 2"));
  CHECK(contains(get_error_when_large(R"({"format":1,"data":[?]})"), "regions is missing"));
  CHECK(contains(get_error_when_large(R"({"format":1,"regions":{?}})"), "must be an array"));
  CHECK(contains(get_error_when_large(R"({"format":1,"regions":[{"name":"EU"},?]})"),
                 "regions[0].path is missing"));
}

TEST_CASE("a large profile is accepted in any notation, and a truncated one is reported as such") {
  CHECK(
      get_error_when_large(
          "\xef\xbb\xbf// \"{\n{\"regions\" /* ] */ : [ ],\r\"a\":\"\\\\\",\"form\\u0061t\": 1e0}")
          .empty());
  CHECK(get_error_when_large(unit_test::read_file(GPUTIME_TEST_FIXTURES "/format-1.json")).empty());
  CHECK(contains(get_error_when_large(R"({"format":1,"regions":[{"path":["a"],)"), "truncated"));
  CHECK(contains(get_error_when_large("region,calls"), "not JSON"));
}

}  // namespace foreign_json_test
