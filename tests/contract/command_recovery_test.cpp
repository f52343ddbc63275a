// How `gputime run` reports processes that end without a report of their own. The action
// "checkpoint" makes one copy, and waits for a checkpoint that has it.
#include "command_helpers.hpp"

#include <csignal>
#include <set>

#ifdef GPUTIME_COMMAND
namespace command_test {
namespace {

/// For each file: its `partial` key, or "complete", and its number of operations.
using file_summaries = std::multiset<std::pair<std::string, int>>;

file_summaries summarize_files(const profiled_run& run) {
  file_summaries summaries;
  for (const fs::path& file : run.list_files()) {
    const json profile = json::parse(test::read_file(file));
    int operation_count = 0;
    for (const auto& [path, count] : count_operations_by_path(profile)) operation_count += count;
    const json& partial = profile.at("partial");
    summaries.emplace(partial.is_null() ? "complete" : partial.get<std::string>(), operation_count);
  }
  return summaries;
}

}  // namespace

TEST_CASE("run recovers the profile of a program that is killed or calls _exit", "[events]") {
  test::skip_without_gpu();
  for (const auto& [action, expected_status, expected_reason] :
       {std::tuple{"kill", 128 + SIGKILL, "signal 9"}, {"_exit", 0, "_exit"}}) {
    const gputime::support::temporary_directory temporary;
    const profiled_run run{{get_unmodified_program(), "steps", "push=open", "checkpoint", action},
                           {"TMPDIR=" + temporary.path().string()}};
    CHECK(run.result.exit_status == expected_status);
    CHECK(summarize_files(run) == file_summaries{{expected_reason, 11}});
    CHECK(run.count_operations() ==
          operation_counts{{"main/step", 5}, {"main/step/aten::mm", 5}, {"open", 1}});
    CHECK_FALSE(run.read_profile().at("devices").empty());
    CHECK(count_occurrences(run.result.standard_error, "Partial report") == 1);
    CHECK_THAT(run.result.standard_error, ContainsSubstring("from its last checkpoint"));
    CHECK(fs::is_empty(temporary.path()));
    const std::string file = run.directory.path() / "run.json";
    CHECK(run_command({"compare", file, file}).exit_status == 2);
  }
}

TEST_CASE("run reports each forked worker once, however it ends", "[events]") {
  test::skip_without_gpu();
  const profiled_run run{{"sh", "-c",
                          R"("$0" push=parent fork checkpoint _exit join \
                                 fork layers=1 checkpoint kill join \
                                 fork layers=2 checkpoint term join \
                                 fork layers=3 checkpoint join layers=4 pop)",
                          get_unmodified_program()}};
  CHECK(summarize_files(run) == file_summaries{{"_exit or signal", 1},
                                               {"_exit or signal", 2},
                                               {"SIGTERM", 3},
                                               {"complete", 4},
                                               {"complete", 4}});
  CHECK(run.read_profile().at("partial").is_null());
  CHECK(count_occurrences(run.result.standard_error, "cupti clock") == 5);
}

TEST_CASE("run recovers a worker that is killed as the program ends", "[events]") {
  test::skip_without_gpu();
  const gputime::support::temporary_directory scratch;
  const profiled_run run{{"sh", "-c",
                          R"("$0" launch checkpoint touch="$1" pause &
                             until [ -e "$1" ]; do sleep .01; done; kill -KILL $!)",
                          get_unmodified_program(), scratch.path() / "ready"}};
  CHECK(summarize_files(run) == file_summaries{{"_exit or signal", 2}});
}

TEST_CASE("run does not recover a process that is still running", "[events]") {
  test::skip_without_gpu();
  const gputime::support::temporary_directory scratch;
  const profiled_run run{{"sh", "-c",
                          R"("$0" checkpoint touch="$1" pause >/dev/null 2>&1 &
                             until [ -e "$1" ]; do sleep .01; done; echo $!)",
                          get_unmodified_program(), scratch.path() / "ready"}};
  CHECK(::kill(std::stoi(run.result.standard_output), SIGKILL) == 0);
  CHECK_THAT(run.result.standard_error, ContainsSubstring("is still running"));
  CHECK(run.list_files().empty());
}

TEST_CASE("run recovers a profile into the file that its process would have written", "[events]") {
  test::skip_without_gpu();
  const profiled_run rank{
      {"env", "RANK=1", "WORLD_SIZE=2", get_unmodified_program(), "checkpoint", "kill"}};
  CHECK(rank.list_files() == std::vector{rank.directory.path() / "run-1.json"});
  CHECK(count_occurrences(rank.result.standard_error, "cupti clock") == 0);

  const gputime::support::temporary_directory directory;
  const std::string file = directory.path() / "run.json";
  run_command({"run", "-o", file, "sh", "-c",
               R"("$0" launch pause & until [ -e "$1" ]; do sleep .01; done; kill -KILL $!)",
               get_unmodified_program(), file},
              {"GPUTIME_INTERVAL=100ms"});
  CHECK(std::distance(fs::directory_iterator{directory.path()}, {}) == 1);
  CHECK(json::parse(test::read_file(file)).at("partial") == "_exit or signal");
}

TEST_CASE("run keeps the files of a process that is killed while it prints its table", "[events]") {
  test::skip_without_gpu();
  const profiled_run run{{get_unmodified_program(), "checkpoint", "launch", "fill-stderr", "term"}};
  CHECK(summarize_files(run) == file_summaries{{"SIGTERM", 2}});
  CHECK(count_occurrences(run.result.standard_error, "Partial report") == 1);
}

}  // namespace command_test
#endif
