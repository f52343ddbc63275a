// The run, devices and doctor subcommands. The profiled program is programs/plain/unmodified.cu.
#include "command_helpers.hpp"

#include <csignal>
#include <fstream>
#include <set>

#ifdef GPUTIME_COMMAND
namespace command_test {
namespace {

/// The gputime command itself uses the simulated driver only if that is loaded before libc.
string_list make_platform_environment(string_list environment = {}) {
  if (!test::is_simulated()) return environment;
  environment.push_back("LD_PRELOAD=" + simulated_driver_directory + "/libcuda.so.1");
  environment.emplace_back("ASAN_OPTIONS=verify_asan_link_order=0");
  return environment;
}

}  // namespace

TEST_CASE("run reports the kernels, copies and start-up of an unmodified program", "[events]") {
  test::skip_without_gpu();
  const profiled_run run{{get_unmodified_program(), "launch", "copy", "launch", "fail"}};
  CHECK(run.result.exit_status == 7);
  CHECK(run.result.standard_output.empty());
  CHECK(run.read_profile().at("clock") == "cupti");
  CHECK(run.count_operations() == operation_counts{{"", 3}});
  CHECK_THAT(run.result.standard_error,
             ContainsSubstring("spin_kernel") && ContainsSubstring("to device") &&
                 ContainsSubstring("Start-up") && !ContainsSubstring("never used"));
}

TEST_CASE("run --notify prints each launch", "[events]") {
  test::skip_without_gpu();
  const auto count_kernel_lines = [](const char* option) {
    const auto result =
        run_command({"run", "-o", "none", option, get_unmodified_program(), "launch", "launch"});
    return count_occurrences(result.standard_error, "spin_kernel");
  };
  CHECK(count_kernel_lines("--notify") == 2);
  CHECK(count_kernel_lines("--") == 0);
}

TEST_CASE("run merges NVTX ranges that differ only by a step number into one region", "[events]") {
  test::skip_without_gpu();
  const profiled_run run{{get_unmodified_program(), "steps"}};
  CHECK(run.count_operations() == operation_counts{{"main/step", 5}, {"main/step/aten::mm", 5}});
  const json profile = run.read_profile();
  int slowest_tag = 0;
  for (const json& region : profile.at("regions")) {
    CHECK(region.at("untimed") == 0);
    if (get_region_path(region) == "main/step") slowest_tag = region.at("slowest_tag");
  }
  CHECK(slowest_tag == 3);

  const operation_counts unmerged =
      profiled_run{{"--full-names", get_unmodified_program(), "steps"}}.count_operations();
  CHECK(unmerged.size() == 10);
  CHECK(unmerged.count("main/step 2/aten::mm, seq = 4, op_id = 2") == 1);
}

TEST_CASE("run supports every form of NVTX range", "[events]") {
  test::skip_without_gpu();
  CHECK(profiled_run{{get_unmodified_program(), "range-variants"}}.count_operations() ==
        operation_counts{{"wide é€😀", 1},
                         {"push event", 1},
                         {"(unnamed)", 1},
                         {"start", 1},
                         {"start wide", 1},
                         {"start event", 1},
                         {"solver:registered", 1}});
}

TEST_CASE("run supports the ranges and messages of NVTX's payload extension", "[events]") {
  test::skip_without_gpu();
  const profiled_run run{{test::get_program_path("payload_ranges")}};
  if (run.result.exit_status == 77) SKIP("This Toolkit lacks the payload extension");
  CHECK(run.result.exit_status == 0);
  CHECK(run.count_operations() == operation_counts{{"outer/embedded", 1},
                                                   {"outer/pointer", 1},
                                                   {"outer/after nested types", 1},
                                                   {"outer/packed", 1},
                                                   {"outer/counted", 1},
                                                   {"outer/é😀", 1},
                                                   {"outer/plain string", 1},
                                                   {"outer/(unnamed)", 3},
                                                   {"outer/solver:registered", 3},
                                                   {"outer", 1}});
}

TEST_CASE("run handles NVTX ranges that overlap or end on another thread", "[events]") {
  test::skip_without_gpu();
  CHECK(profiled_run{{get_unmodified_program(), "overlapping-ranges"}}.count_operations() ==
        operation_counts{{"solver:inner", 2}, {"cross-thread", 1}, {"", 1}});
}

TEST_CASE("run tolerates a program's NVTX usage errors", "[events]") {
  test::skip_without_gpu();
  const profiled_run run{{get_unmodified_program(), "nvtx-errors"}};
  CHECK(run.result.exit_status == 0);
  CHECK(run.count_operations() == operation_counts{{"after", 1}});
  CHECK(count_occurrences(run.result.standard_error, "4096 NVTX ranges are open") == 1);
}

TEST_CASE("run writes one report for a program that links gputime", "[events]") {
  test::skip_without_gpu();
  const profiled_run run{{test::get_program_path("core_loop")}};
  CHECK(run.result.standard_output == "finished\n");
  CHECK(run.list_files().size() == 1);
  CHECK(count_occurrences(run.result.standard_error, "cupti clock") == 1);
  CHECK(run.count_operations().at("own/solve/step") == 2);
}

TEST_CASE("run writes a separate file for each process that used the GPU", "[events]") {
  test::skip_without_gpu();
  const profiled_run run{
      {"sh", "-c",
       R"(cd /; "$0" initialize; "$0" launch; "$0" copy copy & "$0" launch copy copy; wait)",
       get_unmodified_program()}};
  CHECK(run.count_operations() == operation_counts{{"", 1}});
  std::multiset<int> launch_counts;
  for (const fs::path& file : run.list_files()) {
    launch_counts.insert(count_operations_by_path(json::parse(test::read_file(file))).at(""));
  }
  CHECK(launch_counts == std::multiset{1, 2, 3});
}

TEST_CASE("run accepts any output path, relative to its own working directory", "[events]") {
  test::skip_without_gpu();
  const gputime::support::temporary_directory directory;
  const fs::path original_directory = fs::current_path();
  fs::current_path(directory.path());
  const string_list names{"a,b.json", "old.txt new;stderr\\ .txt"};
  const auto result = run_command({"run", "-o", names[0], "-o", names[1], "-o", "stdout", "env",
                                   "-C", "/", get_unmodified_program(), "launch"});
  fs::current_path(original_directory);
  CHECK(result.standard_error.empty());
  CHECK_THAT(result.standard_output, ContainsSubstring("spin_kernel"));
  for (const std::string& name : names) {
    CHECK_THAT(test::read_file(directory.path() / name), ContainsSubstring("spin_kernel"));
  }
}

TEST_CASE("run treats the files in GPUTIME_OUTPUT like those given with -o", "[events]") {
  test::skip_without_gpu();
  const gputime::support::temporary_directory directory;
  fs::create_directory(directory.path() / "subdirectory");
  const string_list output{"GPUTIME_OUTPUT=run.json"};
  const auto read_saved_profile = [&] {
    return json::parse(test::read_file(directory.path() / "run.json"));
  };
  const fs::path original_directory = fs::current_path();
  fs::current_path(directory.path());
  const auto result =
      run_command({"run", "env", "-C", "subdirectory", get_unmodified_program(), "launch"}, output);
  fs::current_path(original_directory);
  CHECK(result.standard_error.empty());
  REQUIRE(fs::exists(directory.path() / "run.json"));
  CHECK(count_operations_by_path(read_saved_profile()) == operation_counts{{"", 1}});

  run_command({"run", "true"}, {"GPUTIME_OUTPUT=" + (directory.path() / "run.json").string()});
  CHECK(read_saved_profile().at("regions").empty());
}

TEST_CASE("run reports a program that never used the GPU, and overwrites a stale profile",
          "[events]") {
  test::skip_without_gpu();
  const gputime::support::temporary_directory directory;
  const std::string file = directory.path() / "run.json";
  std::ofstream{file} << "from an earlier run";
  CHECK_THAT(run_command({"run", "-o", file, "true"}).standard_error,
             ContainsSubstring("true never used the GPU: it did not start CUDA"));
  CHECK(json::parse(test::read_file(file)).at("regions").empty());
  CHECK_THAT(run_command({"run", get_unmodified_program(), "initialize"}).standard_error,
             ContainsSubstring("never used the GPU: it started CUDA, but ran no kernel"));
}

TEST_CASE("run reports a program that terminated before writing its profile", "[events]") {
  test::skip_without_gpu();
  const auto killed = run_command({"run", get_unmodified_program(), "launch", "kill"});
  CHECK(killed.exit_status == 128 + SIGKILL);
  CHECK_THAT(killed.standard_error,
             ContainsSubstring("killed by signal 9") && !ContainsSubstring("never"));
  CHECK_THAT(run_command({"run", get_unmodified_program(), "launch", "_exit"}).standard_error,
             ContainsSubstring("called _exit") && !ContainsSubstring("never"));
  CHECK_THAT(
      run_command({"run", "sh", "-c", R"("$0" launch kill; "$0" launch)", get_unmodified_program()})
          .standard_error,
      ContainsSubstring("started CUDA, but was killed") && ContainsSubstring("spin_kernel"));
}

TEST_CASE("compare refuses what a killed run leaves of an earlier run's file", "[events]") {
  test::skip_without_gpu();
  const gputime::support::temporary_directory directory;
  const std::string baseline = directory.path() / "baseline.json";
  const std::string file = directory.path() / "run.json";
  for (const char* script : {R"("$0" initialize kill)", "kill -KILL $$"}) {
    run_command({"run", "-o", baseline, "-o", file, get_unmodified_program(), "launch"});
    REQUIRE(run_command({"compare", baseline, file}).exit_status == 0);
    run_command({"run", "-o", file, "sh", "-c", script, get_unmodified_program()});
    const auto comparison = run_command({"compare", baseline, file});
    CHECK(comparison.exit_status == 2);
    CHECK_THAT(comparison.standard_error, ContainsSubstring("partial: no report"));
  }
}

TEST_CASE("run reports a program that terminated while writing its profile", "[events]") {
  test::skip_without_gpu();
  // The program's stderr is a full pipe, so the table blocks until the signal's deadline.
  const auto result =
      run_command({"run", get_unmodified_program(), "launch", "fill-stderr", "term"});
  CHECK(result.exit_status == 128 + SIGTERM);
  CHECK_THAT(result.standard_error,
             ContainsSubstring("signal 15") && ContainsSubstring("before it could finish writing"));
}

TEST_CASE("run leaves no temporary file if it is killed", "[events]") {
  const gputime::support::temporary_directory directory;
  // `cat` ends once every process of the command has closed its stdout.
  const auto result = test::run_process(
      {"sh", "-c", R"("$0" run sh -c 'ls "$TMPDIR"; kill -KILL $PPID' | cat)", GPUTIME_COMMAND},
      {"TMPDIR=" + directory.path().string()});
  CHECK_THAT(result.standard_output, ContainsSubstring("gputime-run"));
  CHECK(fs::is_empty(directory.path()));
}

TEST_CASE("run forwards arguments, standard streams and the exit status unchanged", "[events]") {
  CHECK(run_command({"run", "printf", "<%s>", "[a,b]", "", "--", "-o", "{}", "run", "--help"})
            .standard_output == "<[a,b]><><--><-o><{}><run><--help>");
  CHECK(run_command({"run", "--", "printf", "%s", "devices"}).standard_output == "devices");
  const auto piped = test::run_process(
      {"sh", "-c", R"(echo in | "$0" run sh -c 'cat; echo err >&2; exit 3')", GPUTIME_COMMAND});
  CHECK(piped.standard_output == "in\n");
  CHECK_THAT(piped.standard_error, Catch::Matchers::StartsWith("err\n"));
  CHECK(piped.exit_status == 3);
  CHECK(test::run_process({"--ignore-signal=CHLD", GPUTIME_COMMAND, "run", "false"}).exit_status ==
        1);
}

TEST_CASE("run forwards signals, and leaves no temporary file", "[events]") {
  const gputime::support::temporary_directory directory;
  const auto run_and_signal = [&](const std::string& trap) {
    return run_command(
        {"run", "sh", "-c",
         trap + R"(; (sh -c "kill -TERM $PPID" &); for i in $(seq 3000); do sleep .01; done)"},
        {"TMPDIR=" + directory.path().string()});
  };
  CHECK(run_and_signal("trap 'exit 9' TERM").exit_status == 9);
  CHECK(run_and_signal(":").exit_status == 128 + SIGTERM);
  CHECK(fs::is_empty(directory.path()));
}

TEST_CASE("run rejects invalid arguments and environments before it starts the program",
          "[events]") {
  const auto check_rejected = [](const string_list& arguments, int expected_status,
                                 const char* expected_message,
                                 const string_list& environment = {}) {
    const auto result = run_command(arguments, environment);
    CHECK(result.exit_status == expected_status);
    CHECK(result.standard_output.empty());
    CHECK_THAT(result.standard_error,
               ContainsSubstring(expected_message) && !ContainsSubstring("never used"));
  };
  check_rejected({}, 2, "subcommand");
  check_rejected({"run"}, 2, "PROGRAM");
  check_rejected({"run", "--notfy", "echo"}, 2, "--notfy");
  check_rejected({"run", "-o", "run.xml", "echo"}, 2, "run.xml");
  check_rejected({"run", "-o", "/no/such/directory/run.json", "echo"}, 2, "No such file");
  check_rejected({"run", "echo"}, 2, "one profiler at a time", {"CUDA_INJECTION64_PATH=other.so"});
  check_rejected({"run", "echo"}, 2, "NVTX_INJECTION64_PATH", {"NVTX_INJECTION64_PATH=other.so"});
  for (const char* value : {"", "x", "-1", "1.5", "1,000", "3 steps", "99999999999"}) {
    check_rejected({"run", "--skip-steps", value, "echo"}, 2, "it accepts an integer from 0 to");
  }
  check_rejected({"run", "--max-depth", "0", "echo"}, 2, "--max-depth \"0\" is not valid");
  for (const char* value : {"", " , ", "--notify"}) {
    check_rejected({"run", "--domains", value, "echo"}, 2, "it accepts names of NVTX domains");
  }
  check_rejected({"run", "--domains", "a,", "second-domain", "echo"}, 127, "as one argument");
  check_rejected({"run", "/no/such/program"}, 127, "cannot run /no/such/program");
  check_rejected({"run", "/"}, 126, "Permission denied");
}

TEST_CASE("devices lists each GPU as text and as JSON", "[events]") {
  test::skip_without_gpu();
  const auto result = run_command({"devices", "--json"}, make_platform_environment());
  CHECK(result.exit_status == 0);
  const json first_device = json::parse(result.standard_output).at("devices").at(0);
  CHECK(first_device.at("multiprocessors") > 0);
  CHECK_THAT(run_command({"devices"}, make_platform_environment()).standard_output,
             ContainsSubstring(first_device.at("uuid")));
}

TEST_CASE("doctor reports start-up times, the event bias and settings that distort timings",
          "[events]") {
  test::skip_without_gpu();
  const json report =
      json::parse(run_command({"doctor", "--json"}, make_platform_environment()).standard_output);
  CAPTURE(report);
  CHECK(report.at("driver_ns") > 0);
  CHECK(report.at("devices").at(0).at("context_ns") > 0);
  CHECK(report.at("devices").at(0).at("correction").at("busy_bias_ns") > 0);
  CHECK(report.at("healthy") == true);

  const auto unhealthy =
      run_command({"doctor"}, make_platform_environment({"CUDA_LAUNCH_BLOCKING=1"}));
  CHECK(unhealthy.exit_status == 1);
  CHECK_THAT(unhealthy.standard_output, ContainsSubstring("environment: CUDA_LAUNCH_BLOCKING=1"));
}

TEST_CASE("devices and doctor report the cause when there is no GPU", "[events]") {
  test::skip_without_gpu();
  std::vector<string_list> environments{
      make_platform_environment({"CUDA_VISIBLE_DEVICES=", "SIM_DEVICES=0"})};
  if (test::is_simulated()) environments.push_back({"CUDA_VISIBLE_DEVICES=", "LD_LIBRARY_PATH="});
  for (const string_list& environment : environments) {
    for (const char* name : {"devices", "doctor"}) {
      const auto result = run_command({name}, environment);
      CHECK(result.exit_status == 1);
      CHECK_THAT(result.standard_output, ContainsSubstring("No NVIDIA driver") ||
                                             ContainsSubstring("CUDA_VISIBLE_DEVICES"));
      const json report = json::parse(run_command({name, "--json"}, environment).standard_output);
      CHECK(report.at("devices").empty());
      CHECK_THAT(result.standard_output, ContainsSubstring(report.at("problem")));
    }
  }
}

}  // namespace command_test
#endif
