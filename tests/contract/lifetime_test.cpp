// Process start-up and termination. The scenarios are in programs/lifetime.cu.
#include <support/child_process.hpp>
#include <support/platform.hpp>
#include <support/profile_queries.hpp>
#include <support/region_assertions.hpp>

#include <cuda_runtime_api.h>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <csignal>

using namespace std::chrono_literals;
using namespace test;
using gputime::untimed_cause;

namespace {

bool contains(const std::string& text, const char* substring) {
  return text.find(substring) != std::string::npos;
}

/// Runs one scenario, which saves its profile unless `environment` overrides GPUTIME_OUTPUT.
class scenario_run {
 public:
  explicit scenario_run(const std::string& name, std::vector<std::string> environment = {},
                        const std::string& path = {}) {
    skip_without_gpu();
    environment.insert(environment.begin(), "GPUTIME_OUTPUT=" + output_path_);
    result = run_process({get_program_path("lifetime"), name, path.empty() ? output_path_ : path},
                         environment);
  }

  [[nodiscard]] gputime::profile get_profile(int expected_status = 0) const {
    INFO(result.standard_error);
    REQUIRE(result.exit_status == expected_status);
    return read_profile(output_path_);
  }

  [[nodiscard]] gputime::profile get_child_profile(const std::string& child_name) const {
    return read_profile(directory_.path() /
                        ("run-" + std::to_string(get_printed_value(child_name)) + ".json"));
  }

  /// @return The first number that the program printed after `name`.
  [[nodiscard]] long long get_printed_value(const std::string& name) const {
    const std::size_t position = result.standard_output.find(name + ' ');
    REQUIRE(position != std::string::npos);
    return std::stoll(result.standard_output.substr(position + name.size()));
  }

  process_result result;

 private:
  gputime::support::temporary_directory directory_;
  std::string output_path_ = directory_.path() / "run.json";
};

// Above the 1 s timeout at exit, and well below the scenarios' 4 s kernel.
constexpr long long max_exit_delay_ms = 2'500;

gputime::profile check_plugin_scenario(const std::string& name) {
  const scenario_run plugin_host{name, {}, get_program_path("solver.so")};
  gputime::profile profile = plugin_host.get_profile();
  check_steps(profile, "program/in the plugin", 2);
  check_steps(profile, "after unloading");
  if (name == "plugin_second") CHECK(plugin_host.get_printed_value("plugin_kernels") > 0);
  return profile;
}

}  // namespace

TEST_CASE("synchronizing, resetting the device and exiting loses no measurement") {
  check_steps(scenario_run{"reset_and_exit"}.get_profile(), "step");
}

TEST_CASE("a timer that is constructed before main may outlive CUDA") {
  const gputime::profile profile =
      scenario_run{"reset_and_exit", {"TIME_WHOLE_RUN=1"}}.get_profile();
  CHECK(get_region(profile, "run").calls == 1);
  CHECK(get_region(profile, "run").untimed == 1);
  check_steps(profile, "run/step");
}

TEST_CASE("calls are recorded across exceptions, destructors, and joined or detached threads") {
  const gputime::profile profile = scenario_run{"irregular_control_flow"}.get_profile();
  check_timed(get_region(profile, "unwound"), 1, 1ms);
  for (const char* name : {"step", "thread", "before the thread's recorder",
                           "after the thread's recorder", "static destructor"}) {
    check_steps(profile, name);
  }
}

TEST_CASE("regions that are open at exit count as unfinished") {
  const scenario_run exited{"exit_inside"};
  const gputime::profile profile = exited.get_profile(7);
  check_steps(profile, "step");
  check_steps(profile, "static timer/open/closed");
  check_untimed(get_region(profile, "static timer/open"), 1, untimed_cause::unfinished);
  check_untimed(get_region(profile, "static timer"), 1, untimed_cause::unfinished);
  CHECK(exited.get_printed_value("survived") == 1);
}

TEST_CASE("a timer that is stopped but open at exit keeps its GPU time") {
  const gputime::region stopped =
      get_region(scenario_run{"exit_after_stop"}.get_profile(), "stopped");
  check_timed(stopped, 1, 2ms, launch_latency_tolerance);
  CHECK(stopped.open_calls == 1);
  CHECK(stopped.open_host > 2ms);
  CHECK_FALSE(stopped.host.has_value());

  const scenario_run printed{"exit_after_stop", {"GPUTIME_OUTPUT=stderr"}};
  CHECK(contains(printed.result.standard_error, "1 still open: "));
}

TEST_CASE("exit waits only briefly for a busy GPU") {
  const scenario_run busy{"busy_exit"};
  const gputime::profile profile = busy.get_profile();
  check_timed(get_region(profile, "within timeout"), 1, 100ms);
  check_untimed(get_region(profile, "beyond timeout"), 1, untimed_cause::unfinished);
  CHECK(busy.get_printed_value("exit_ms") < max_exit_delay_ms);
}

TEST_CASE("deferred calibration delays neither a snapshot nor exit on a busy GPU", "[events]") {
  const scenario_run busy{"busy_and_never_prewarmed"};
  check_steps(busy.get_profile(), "step");
  CHECK(busy.get_printed_value("snapshot_ms") < max_exit_delay_ms);
  CHECK(busy.get_printed_value("exit_ms") < max_exit_delay_ms);
}

TEST_CASE("after a kernel faults the report names the regions in flight") {
  const scenario_run faulted{"kernel_fault"};
  const gputime::profile profile = faulted.get_profile(3);
  CHECK(faulted.get_printed_value("synchronize") == cudaErrorIllegalAddress);
  check_steps(profile, "step");
  for (const char* name : {"failing", "afterwards"}) {
    CHECK(get_region(profile, name).calls == 1);
    CHECK(count_timed_calls(get_region(profile, name)) == 0);
  }
  REQUIRE(count_findings(profile, "gpu-fault") == 1);
  for (const gputime::finding& finding : profile.findings) {
    if (finding.kind == "gpu-fault") CHECK(contains(finding.message, "failing"));
  }
}

TEST_CASE("an uncaught exception from a check still produces a report") {
  const scenario_run aborted{"uncaught_check"};
  const gputime::profile profile = aborted.get_profile(128 + SIGABRT);
  check_steps(profile, "step");
  CHECK(get_region(profile, "failing").calls == 1);
  CHECK(contains(aborted.result.standard_error, "cudaErrorInvalidDevice"));
}

TEST_CASE("an unwritable output produces one error message, and the table on stderr") {
  const gputime::support::temporary_directory directory;
  const std::string unwritable_path = directory.path() / "missing" / "run.json";
  const process_result result =
      scenario_run{"host_only", {"GPUTIME_OUTPUT=" + unwritable_path}}.result;
  INFO(result.standard_error);
  CHECK(result.exit_status == 0);
  CHECK(contains(result.standard_error, "cannot write"));
  CHECK(result.standard_error.find("cannot write") == result.standard_error.rfind("cannot write"));
  CHECK(contains(result.standard_error, "read input"));
  CHECK(std::filesystem::is_empty(directory.path()));
}

TEST_CASE("with an interval, a killed job leaves a recent profile") {
  const gputime::profile profile =
      scenario_run{"killed", {"GPUTIME_INTERVAL=100ms"}}.get_profile(128 + SIGKILL);
  check_steps(profile, "open/step");
  CHECK(profile.partial.value() == "interval");
  const gputime::region open = get_region(profile, "open");
  CHECK(open.open_calls == 1);
  CHECK(open.open_host > 3ms);
  CHECK_FALSE(open.host.has_value());
}

TEST_CASE("an abnormal end leaves a partial profile, and keeps its exit status") {
  const auto [reason, exit_status] =
      GENERATE(table<std::string, int>({{"SIGINT", 128 + SIGINT},
                                        {"SIGTERM", 128 + SIGTERM},
                                        {"quick_exit", 5},
                                        {"std::terminate", 128 + SIGABRT}}));
  CAPTURE(reason);
  const gputime::profile profile = scenario_run{reason}.get_profile(exit_status);
  CHECK(profile.partial.value() == reason);
  check_steps(profile, "step");
  CHECK(get_region(profile, "open").untimed_by.at(untimed_cause::unfinished) == 1);
  CHECK(get_region(profile, "open").open_host > 0ns);
}

TEST_CASE("an end without a report does not leave an earlier run's profile") {
  const std::string scenario = GENERATE("abort", "_exit", "SIGKILL");
  CAPTURE(scenario);
  const gputime::support::temporary_directory directory;
  const std::string path = directory.path() / "run.json";
  const scenario_run earlier{"host_only", {"GPUTIME_OUTPUT=" + path}};
  const scenario_run later{scenario, {"GPUTIME_OUTPUT=" + path}};
  CHECK(gputime::read(path).partial == "no report");
  CHECK(gputime::read(path).regions.empty());
  CHECK(std::distance(std::filesystem::directory_iterator{directory.path()}, {}) == 1);
}

TEST_CASE("an earlier run's profile is kept if this run does not write to its path") {
  const gputime::support::temporary_directory directory;
  const std::string path = directory.path() / "run.json";
  const std::string other_path = directory.path() / "other.json";
  const scenario_run earlier{"host_only", {"GPUTIME_OUTPUT=" + path + "," + other_path}};
  const scenario_run disabled{"_exit", {"GPUTIME_OUTPUT=" + path, "GPUTIME=off"}};
  const scenario_run redirected{"other_output", {"GPUTIME_OUTPUT=" + path}, other_path};
  CHECK(gputime::read(path).regions.size() == 1);
  CHECK(gputime::read(other_path).partial == "no report");
}

TEST_CASE("a program that returns from main after SIGTERM still ends by that signal") {
  check_steps(scenario_run{"signal_and_exit"}.get_profile(128 + SIGTERM), "step");
}

TEST_CASE("a report that blocks does not keep SIGTERM from ending the process") {
  const scenario_run signaled{"signal_with_blocked_report", {"GPUTIME_OUTPUT=stderr"}};
  CHECK(signaled.result.exit_status == 128 + SIGTERM);
}

TEST_CASE("a report that is abandoned after SIGTERM is logged once") {
  const scenario_run signaled{"signal_with_blocked_stdout", {"GPUTIME_OUTPUT=stdout"}};
  CHECK(signaled.result.exit_status == 128 + SIGTERM);
  CHECK(signaled.result.standard_error ==
        "gputime: the report timed out after SIGTERM and was abandoned; its outputs may be missing "
        "or out of date\n");
}

TEST_CASE("the program's own handlers of SIGINT and SIGTERM decide what happens") {
  const scenario_run signaled{"own_handlers"};
  CHECK_FALSE(signaled.get_profile().partial.has_value());
  CHECK(signaled.get_printed_value("handled_count") == 2);
}

TEST_CASE("gputime's threads do not keep the process alive after pthread_exit in main",
          "[events]") {
#ifdef __SANITIZE_THREAD__
  SKIP("the thread sanitizer's own thread keeps the process alive");
#endif
  // glibc never runs the main thread's thread-local destructors then, and so leaks their list.
  const scenario_run exited{"pthread_exit", {"GPUTIME_INTERVAL=1h", "ASAN_OPTIONS=detect_leaks=0"}};
  CHECK(get_region(exited.get_profile(), "read input").calls == 1);
}

TEST_CASE("the program's signal handlers and signal delivery are unaffected") {
  const scenario_run signalled{"own_signals", {"GPUTIME_INTERVAL=1h"}};
  CHECK(signalled.get_profile().regions.size() == 1);
  CHECK_FALSE(signalled.get_profile().partial);
  CHECK(signalled.get_printed_value("same_handlers") == 1);
}

TEST_CASE("a forked child reports only its own regions, to a separate file") {
  const scenario_run parent{"forks"};
  const gputime::profile profile = parent.get_profile();
  CHECK(profile.regions.size() == 3);
  check_steps(profile, "parent", 2);
  CHECK(get_region(profile, "forking").calls == 1);

  const gputime::profile early_child = parent.get_child_profile("early_child");
  CHECK(early_child.regions.size() == 1);
  check_steps(early_child, "child");

  const gputime::profile late_child = parent.get_child_profile("late_child");
  CHECK(late_child.regions.size() == 1);
  CHECK(get_region(late_child, "child").calls == 1);
  CHECK(get_region(late_child, "child").untimed == 1);
}

TEST_CASE("a plugin's regions appear in the program's report after the plugin is unloaded") {
  const gputime::profile profile = check_plugin_scenario("plugin_second");
  CHECK(profile.regions.size() == 3);
}

TEST_CASE("a plugin may use gputime before the program does") {
  check_steps(check_plugin_scenario("plugin_first"), "in the plugin");
}
