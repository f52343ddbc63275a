// Runs the gputime command, and reads the profiles that it saves.
#pragma once

#include <support/child_process.hpp>
#include <support/platform.hpp>

#include <fmt/ranges.h>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <map>

#ifdef GPUTIME_COMMAND
namespace command_test {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;
using nlohmann::json;
using string_list = std::vector<std::string>;
using operation_counts = std::map<std::string, int>;

inline const std::string simulated_driver_directory = GPUTIME_TEST_PROGRAMS "/../simulator/driver";

inline test::process_result run_command(string_list arguments, string_list environment = {}) {
  // The injected module's RUNPATH would otherwise resolve to the real CUPTI.
  if (test::is_simulated()) {
    environment.insert(environment.begin(), "LD_LIBRARY_PATH=" + simulated_driver_directory);
  }
  arguments.insert(arguments.begin(), GPUTIME_COMMAND);
  return test::run_process(arguments, environment);
}

inline std::string get_unmodified_program() { return test::get_program_path("unmodified"); }

inline std::string get_region_path(const json& region) {
  return fmt::to_string(fmt::join(region.at("path").get<string_list>(), "/"));
}

/// @return The number of operations launched directly in each region that has any, by region path.
///   The key "" counts the operations outside regions.
inline operation_counts count_operations_by_path(const json& profile) {
  operation_counts counts;
  for (const json& region : profile.at("regions")) {
    for (const json& operation : region.value("operations", json::array())) {
      counts[region.value("kind", "") == "loose" ? "" : get_region_path(region)] +=
          operation.at("calls").get<int>();
    }
  }
  return counts;
}

/// One invocation of `gputime run` that saves its profile in a temporary directory.
struct profiled_run {
  explicit profiled_run(const string_list& extra_arguments, const string_list& environment = {}) {
    string_list arguments{"run", "-o", directory.path() / "run.json"};
    arguments.insert(arguments.end(), extra_arguments.begin(), extra_arguments.end());
    result = run_command(arguments, environment);
  }

  [[nodiscard]] json read_profile() const {
    INFO(result.standard_error);
    REQUIRE(fs::exists(directory.path() / "run.json"));
    return json::parse(test::read_file(directory.path() / "run.json"));
  }

  [[nodiscard]] operation_counts count_operations() const {
    return count_operations_by_path(read_profile());
  }

  [[nodiscard]] std::vector<fs::path> list_files() const {
    return {fs::directory_iterator{directory.path()}, {}};
  }

  gputime::support::temporary_directory directory;
  test::process_result result;
};

inline int count_occurrences(const std::string& text, const std::string& substring) {
  int count = 0;
  for (auto position = text.find(substring); position != std::string::npos;
       position = text.find(substring, position + 1)) {
    ++count;
  }
  return count;
}

}  // namespace command_test
#endif
