#include "config/environment.hpp"
#include "process_helpers.hpp"

#include <gputime/detail/environment.hpp>
#include <gputime/error.hpp>

#include <catch2/catch_test_macros.hpp>

#include <filesystem>
#include <limits>
#include <list>

using namespace gputime;
using namespace unit_test;
using namespace std::chrono_literals;
using outputs = std::vector<std::string>;

namespace {

struct parsed_settings {
  settings configuration;
  std::string message;
};

parsed_settings read_settings_with(const char* name, const char* value,
                                   const char* output = "/run.json") {
  std::list<scoped_environment_variable> variables;
  for (const char* other :
       {"GPUTIME", "GPUTIME_BUDGET", "GPUTIME_GRAPHS", "GPUTIME_INTERVAL", "GPUTIME_CLOCK"}) {
    variables.emplace_back(other, nullptr);
  }
  const scoped_environment_variable files{"GPUTIME_OUTPUT", output};
  const scoped_environment_variable tested{name, value};
  parsed_settings result;
  result.message = capture_stream(
      stderr, [&] { result.configuration = config::read_settings_from_environment(); });
  return result;
}

settings read_valid_setting(const char* name, const char* value) {
  const parsed_settings result = read_settings_with(name, value);
  CHECK(result.message.empty());
  return result.configuration;
}

settings read_invalid_setting(const char* name, const char* value) {
  const parsed_settings result = read_settings_with(name, value);
  CAPTURE(value, result.message);
  CHECK(split_lines(result.message).size() == 1);
  CHECK(contains(result.message, std::string{name} + "="));
  CHECK(contains(result.message, "it accepts"));
  return result.configuration;
}

}  // namespace

TEST_CASE("GPUTIME, GPUTIME_GRAPHS and GPUTIME_CLOCK") {
  for (const char* on : {"on", " ON\r", "1", "True", "'yes'", "\" on \""}) {
    CHECK(read_valid_setting("GPUTIME", on).regions == mode::on);
    CHECK(read_valid_setting("GPUTIME_GRAPHS", on).graphs);
  }
  for (const char* off : {"off", "0", "FALSE", "no"}) {
    CHECK(read_valid_setting("GPUTIME", off).regions == mode::off);
  }
  CHECK(read_valid_setting("GPUTIME", "NVTX").regions == mode::nvtx);
  CHECK(read_valid_setting("GPUTIME", " ").regions == mode::on);
  CHECK(read_invalid_setting("GPUTIME", "o\nff").regions == mode::on);
  CHECK_FALSE(read_invalid_setting("GPUTIME_GRAPHS", "2").graphs);
  read_valid_setting("GPUTIME_CLOCK", "Events");
  CHECK(read_valid_setting("GPUTIME_CLOCK", " CUPTI").clock == gputime::gpu_clock::cupti);
  read_invalid_setting("GPUTIME_CLOCK", "nsight");
}

TEST_CASE("GPUTIME_OUTPUT") {
  const auto read_outputs = [](const char* value) {
    return read_valid_setting("GPUTIME_OUTPUT", value).output;
  };
  const scoped_environment_variable home{"HOME", "/home/ada"};
  CHECK(read_outputs(nullptr) == outputs{"stderr"});
  CHECK(read_outputs("None").empty());
  CHECK(read_outputs("off").empty());
  CHECK(read_outputs(" STDOUT , /My Runs/A.JSON,stdout,") == outputs{"stdout", "/My Runs/A.JSON"});
  CHECK(read_outputs("\"/a.txt\",\"~/b.txt\"") == outputs{"/a.txt", "/home/ada/b.txt"});
  CHECK(read_outputs("{rank}.txt") == outputs{std::filesystem::current_path() / "{rank}.txt"});
  CHECK(read_outputs("/a.html,/a.csv,/a.trace.json") ==
        outputs{"/a.html", "/a.csv", "/a.trace.json"});
  for (const char* invalid :
       {"run", "a.json,b.xml", "a.trace", "stderr;a.json", "a.txt b.txt", ","}) {
    CHECK(read_invalid_setting("GPUTIME_OUTPUT", invalid).output == outputs{"stderr"});
  }
}

TEST_CASE("GPUTIME_BUDGET") {
  for (const char* half : {"0.5%", "0.5 %", "0,5%", ".5%", "0,500%", "'+0.5%'"}) {
    CHECK(read_valid_setting("GPUTIME_BUDGET", half).budget == 0.005);
  }
  for (const char* off : {"", "Off", "0"})
    CHECK_FALSE(read_valid_setting("GPUTIME_BUDGET", off).budget);
  for (const char* invalid :
       {"1", "0.01", "on", "0%", "-1%", "101%", "nan%", "%", "1%%", "1,000%"}) {
    CHECK_FALSE(read_invalid_setting("GPUTIME_BUDGET", invalid).budget);
  }
}

TEST_CASE("GPUTIME_INTERVAL") {
  for (const char* text : {"90", "90s", "90 Seconds", "90000ms", "1.5 min", "1,5m", "0.025h"}) {
    CHECK(read_valid_setting("GPUTIME_INTERVAL", text).interval == 90s);
  }
  CHECK(read_valid_setting("GPUTIME_INTERVAL", "1").interval == 1s);
  CHECK(read_valid_setting("GPUTIME_INTERVAL", "0.1s").interval == 100ms);
  for (const char* off : {"off", "0", "0s"})
    CHECK_FALSE(read_valid_setting("GPUTIME_INTERVAL", off).interval);
  for (const char* invalid : {"on", "1ms", "-5s", "inf", "nan", "1e99h", "1m30s", "1,500ms", "s"}) {
    CHECK_FALSE(read_invalid_setting("GPUTIME_INTERVAL", invalid).interval);
  }
  CHECK(contains(read_settings_with("GPUTIME_INTERVAL", "60s", "stderr").message,
                 "GPUTIME_OUTPUT names none"));
}

TEST_CASE("settings given in code are validated") {
  settings configuration;
  CHECK(config::validate_settings(configuration).output == outputs{"stderr"});
  SECTION("output") { configuration.output = {"run.xml"}; }
  SECTION("a budget in percent") { configuration.budget = 5; }
  SECTION("a NaN budget") { configuration.budget = std::numeric_limits<double>::quiet_NaN(); }
  SECTION("interval") { configuration.interval = 60ns; }
  CHECK_THROWS_AS(config::validate_settings(configuration), error);
}

TEST_CASE("the first variable that holds an integer is used") {
  const scoped_environment_variable a{"GPUTIME_TEST_A", "3x"};
  const scoped_environment_variable b{"GPUTIME_TEST_B", " 7 "};
  CHECK(detail::get_first_environment_integer({"GPUTIME_TEST_A", "GPUTIME_TEST_B"}) == 7);
  CHECK_FALSE(detail::get_first_environment_integer({"GPUTIME_TEST_A", "GPUTIME_TEST_UNSET"}));
}
