// The options of `gputime run` that select NVTX ranges.
#include "command_helpers.hpp"

#ifdef GPUTIME_COMMAND
namespace command_test {
namespace {

/// @param actions Those of programs/plain/unmodified.cu, as a shell's arguments.
profiled_run run_actions(string_list options, const std::string& actions) {
  options.insert(options.end(), {"sh", "-c", "exec \"$0\" " + actions, get_unmodified_program()});
  return profiled_run{options};
}

std::string repeat_actions(int count, const std::string& actions) {
  return fmt::format(" {} ", fmt::join(string_list(static_cast<std::size_t>(count), actions), " "));
}

json find_region(const profiled_run& run, const std::string& path) {
  const json profile = run.read_profile();
  for (const json& region : profile.at("regions")) {
    if (get_region_path(region) == path) return region;
  }
  return {};
}

const std::string nested_domains =
    "push=a launch push=NCCL:b launch 'push=my solver:c' launch start=d launch end pop pop pop";

}  // namespace

TEST_CASE("run --domains gives an omitted range's work to the enclosing one", "[events]") {
  test::skip_without_gpu();
  CHECK(run_actions({"--domains", "default"}, nested_domains).count_operations() ==
        operation_counts{{"a", 3}, {"a/d", 1}});
  const profiled_run run =
      run_actions({"--domains", "nccl,", "--domains=my solver"}, nested_domains);
  CHECK(run.count_operations() ==
        operation_counts{{"", 1}, {"NCCL:b", 1}, {"NCCL:b/my solver:c", 2}});
  CHECK_THAT(run.result.standard_error, !ContainsSubstring("--domains"));
  CHECK_THAT(run_actions({"--domains", "[default, NCLL]"}, nested_domains).result.standard_error,
             ContainsSubstring(R"(--domains names "NCLL")") &&
                 ContainsSubstring("It has: NCCL, default, my solver."));
}

TEST_CASE("run --max-depth counts the levels of the selected domains", "[events]") {
  test::skip_without_gpu();
  CHECK(run_actions({"--max-depth", "2"}, repeat_actions(2, nested_domains)).count_operations() ==
        operation_counts{{"a", 2}, {"a/NCCL:b", 6}});
  CHECK(run_actions({"--max-depth=1", "--domains=NCCL"}, nested_domains).count_operations() ==
        operation_counts{{"", 1}, {"NCCL:b", 3}});
  const profiled_run run =
      run_actions({"--max-depth=1"}, "push=a push=b spin-ms=20 pop pop launch");
  CHECK(find_region(run, "a").at("gpu").at("total_ns") >= 20e6);
}

TEST_CASE("run --skip-steps leaves the warm-up out of the enclosing ranges too", "[events]") {
  test::skip_without_gpu();
  const profiled_run run = run_actions(
      {"--skip-steps", "2"},
      "copy start=main push=loop push=setup launch pop push=step spin-ms=900 launch pop "
      "push=step spin-ms=500 pop" +
          repeat_actions(3, "push=step push=optimizer.step launch pop pop") + "pop end");
  CHECK(run.count_operations() == operation_counts{{"main/loop/step/optimizer.step", 3}});
  CHECK(find_region(run, "main/loop/step").at("calls") == 3);
  for (const char* path : {"main", "main/loop"}) {
    const json region = find_region(run, path);
    CHECK(region.at("calls") == 1);
    CHECK(region.at("gpu").at("total_ns") > 0);
    CHECK(region.at("gpu").at("total_ns") < 500e6);
  }
  CHECK_THAT(run.result.standard_error, ContainsSubstring(R"(before call 3 of the range "step")"));
}

TEST_CASE("run --skip-steps counts each iteration once", "[events]") {
  test::skip_without_gpu();
  const auto count_remaining = [](const std::string& iteration, string_list options = {}) {
    options.emplace_back("--skip-steps=3");
    const std::string setup = repeat_actions(5, "push=load launch pop");
    return run_actions(options, setup + repeat_actions(5, iteration)).count_operations();
  };
  CHECK(count_remaining("push=load_batch launch pop push=train_step launch pop") ==
        operation_counts{{"load_batch", 2}, {"train_step", 2}});
  CHECK(count_remaining("start=step" + repeat_actions(4, "push=microbatch launch pop") + "end") ==
        operation_counts{{"step/microbatch", 8}});
  CHECK(count_remaining("push=step push=NCCL:b launch pop pop", {"--domains=NCCL"}) ==
        operation_counts{{"NCCL:b", 2}});
  CHECK(run_actions({"--skip-steps=3"},
                    repeat_actions(5, "push=forward launch pop push=backward launch pop"))
            .count_operations() == operation_counts{{"forward", 2}, {"backward", 2}});
  CHECK(run_actions({"--skip-steps=3", "--full-names"}, "steps").count_operations().size() == 4);
}

TEST_CASE("run --skip-steps says so if the run had too few steps", "[events]") {
  test::skip_without_gpu();
  const profiled_run run = run_actions({"--skip-steps=5"}, "steps");
  CHECK(run.count_operations().at("main/step") == 5);
  CHECK_THAT(
      run.result.standard_error,
      ContainsSubstring(R"(skipped no step, because the run had only 5 (the range "step"))"));
  CHECK_THAT(run_actions({"--skip-steps=1"}, "launch").result.standard_error,
             ContainsSubstring("had no steps"));
  CHECK_THAT(run_actions({"--skip-steps=9"}, "steps checkpoint kill").result.standard_error,
             ContainsSubstring("had only 5"));
  CHECK_THAT(run_actions({"--skip-steps=0"}, "steps").result.standard_error,
             !ContainsSubstring("--skip-steps"));
}

TEST_CASE("run --skip-steps counts a forked worker's own steps", "[events]") {
  test::skip_without_gpu();
  const profiled_run run =
      run_actions({"--skip-steps=2", "--max-depth=2"},
                  repeat_actions(3, "push=step pop") + "push=step fork steps join _exit");
  REQUIRE(run.list_files().size() == 1);
  CHECK(count_operations_by_path(json::parse(test::read_file(run.list_files().front()))) ==
        operation_counts{{"main/step", 6}});
}

}  // namespace command_test
#endif
