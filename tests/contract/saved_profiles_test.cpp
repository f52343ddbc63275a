// The report, compare and merge subcommands, which need no GPU.
#include <support/child_process.hpp>

#include <gputime/profile.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <chrono>
#include <filesystem>
#include <sstream>

#ifdef GPUTIME_COMMAND
namespace saved_profiles_test {
namespace {

using Catch::Matchers::ContainsSubstring;

struct saved_profile_fixture {
  [[nodiscard]] std::string get_path(const char* name) const { return directory.path() / name; }

  std::string save_profile(const char* name) const {
    gputime::write(profile, get_path(name));
    return get_path(name);
  }

  gputime::support::temporary_directory directory;
  std::string basic_path = GPUTIME_TEST_FIXTURES "/basic-keys.json";
  gputime::profile profile = gputime::read(basic_path);
};

template <class... Arguments>
test::process_result run_command(const Arguments&... arguments) {
  return test::run_process({GPUTIME_COMMAND, arguments...});
}

}  // namespace

TEST_CASE_METHOD(saved_profile_fixture, "gputime report prints a saved profile, or converts it") {
  std::ostringstream table;
  table << profile;
  CHECK(run_command("report", basic_path).standard_output == table.str());
  CHECK(run_command("report", "-o", get_path("a.csv"), basic_path, "-o", get_path("a.json"))
            .standard_output.empty());
  CHECK(test::read_file(get_path("a.csv")) == test::read_file(save_profile("b.csv")));
  CHECK(test::read_file(get_path("a.json")) == test::read_file(save_profile("b.json")));

  const test::process_result not_json = run_command("report", get_path("a.csv"));
  CHECK(not_json.exit_status == 2);
  CHECK_THAT(not_json.standard_error, ContainsSubstring("a.csv\": it is not JSON"));
}

TEST_CASE_METHOD(saved_profile_fixture,
                 "gputime compare exits 1 for a regression, and 2 for invalid input") {
  CHECK(run_command("compare", basic_path, basic_path).exit_status == 0);
  profile.regions[0].gpu->median *= 1.1;
  profile.regions[1].path = {"a|`b`\x1b"};
  const std::string slower_path = save_profile("slower.json");

  const test::process_result regression = run_command("compare", basic_path, slower_path);
  CHECK(regression.exit_status == 1);
  CHECK_THAT(regression.standard_output,
             ContainsSubstring("100 µs") && ContainsSubstring("+10.0%") &&
                 ContainsSubstring(
                     "1 regression beyond 5% and the noise: 1 same, 1 SLOWER, 1 added, 1 gone."));
  CHECK_THAT(run_command("compare", basic_path, slower_path, "--markdown").standard_output,
             ContainsSubstring("| `solve/step` | GPU | 100 µs | 110 µs | +10.0% |") &&
                 ContainsSubstring("| `` a\\|`b`\\x1b `` |"));
  CHECK(run_command("compare", slower_path, basic_path).exit_status == 0);
  CHECK(run_command("compare", basic_path, slower_path, "--threshold", "12 %").exit_status == 0);

  for (const char* invalid_threshold : {"5", "-1%", "nan%"}) {
    CHECK(run_command("compare", basic_path, basic_path, "--threshold", invalid_threshold)
              .exit_status == 2);
  }
  CHECK(run_command("compare", basic_path, get_path("absent.json")).exit_status == 2);
  profile.regions.clear();
  CHECK(run_command("compare", basic_path, save_profile("empty.json")).exit_status == 2);
}

TEST_CASE_METHOD(saved_profile_fixture, "gputime compare exits 2 if the runs cannot be compared") {
  profile.regions.erase(profile.regions.begin());
  const std::string missing_path = save_profile("missing.json");
  const test::process_result missing = run_command("compare", basic_path, missing_path);
  CHECK(missing.exit_status == 2);
  CHECK_THAT(missing.standard_output, ContainsSubstring(R"(Error: Region "solve/step")") &&
                                          !ContainsSubstring("No regression"));
  CHECK(run_command("compare", basic_path, missing_path, "--allow-missing").exit_status == 0);

  profile.partial = "interval";
  const test::process_result partial =
      run_command("compare", basic_path, save_profile("partial.json"), "--allow-missing");
  CHECK(partial.exit_status == 2);
  CHECK_THAT(partial.standard_error, ContainsSubstring("The new run is partial: interval."));
}

TEST_CASE_METHOD(saved_profile_fixture,
                 "gputime merge combines ranks, and rejects its output file as an input") {
  profile.environment.rank = 7;
  profile.regions[0].gpu->total *= 4;
  const std::string slow_rank_path = save_profile("slow.json");
  CHECK(run_command("merge", basic_path, slow_rank_path, "-o", get_path("all.json"))
            .standard_error.empty());
  const gputime::profile merged = gputime::read(get_path("all.json"));
  CHECK(merged.regions.at(0).ranks.value().gpu.value().max.rank == 7);
  CHECK(merged.findings.at(0).kind == "imbalance");

  const test::process_result repeated = run_command("merge", slow_rank_path, slow_rank_path);
  CHECK(repeated.exit_status == 2);
  CHECK_THAT(repeated.standard_error, ContainsSubstring("slow.json\" is the same profile as"));
  profile.wall += std::chrono::seconds{1};
  CHECK_THAT(run_command("merge", slow_rank_path, save_profile("child.json")).standard_error,
             ContainsSubstring("both rank 7"));
  CHECK(run_command("merge", slow_rank_path, get_path("all.json"), "-o", get_path("all.json"))
            .exit_status == 2);
  CHECK_THAT(run_command("merge", basic_path, basic_path, get_path("absent.json")).standard_error,
             ContainsSubstring("absent.json"));
}

TEST_CASE_METHOD(saved_profile_fixture,
                 "gputime merge names missing ranks, stale files and an earlier merged file") {
  const auto save_rank = [&](const char* name, int rank, int rank_count) {
    profile.environment.rank = rank;
    profile.environment.ranks = rank_count;
    return save_profile(name);
  };
  const std::string first_path = save_rank("run-0.json", 0, 2);
  const std::string merged_path = get_path("run-all.json");
  const test::process_result incomplete = run_command("merge", first_path, "-o", merged_path);
  CHECK(incomplete.exit_status == 0);
  CHECK(incomplete.standard_error == "gputime: Missing rank 1 (1 of 2).\n");
  CHECK_THAT(run_command("report", merged_path).standard_output,
             ContainsSubstring("Missing rank 1"));
  CHECK(run_command("compare", first_path, merged_path).exit_status == 2);

  const test::process_result complete =
      run_command("merge", save_rank("run-1.json", 1, 2), merged_path);
  CHECK(complete.exit_status == 0);
  CHECK(complete.standard_error.empty());

  for (const std::string& stale_path : {save_rank("run-2.json", 2, 4), merged_path}) {
    const test::process_result refused = run_command("merge", first_path, stale_path);
    CHECK(refused.exit_status == 2);
    CHECK(refused.standard_output.empty());
    CHECK_THAT(refused.standard_error,
               ContainsSubstring(first_path) && ContainsSubstring(stale_path));
  }
}

TEST_CASE_METHOD(saved_profile_fixture,
                 "gputime merge refuses a stale file whose launcher gave only its rank") {
  profile.environment.rank = 0;
  const std::string first_path = save_profile("run-0.json");
  profile.environment.rank = 1;
  const std::string second_path = save_profile("run-1.json");
  CHECK(run_command("merge", first_path, second_path).exit_status == 0);

  std::filesystem::last_write_time(
      second_path, std::filesystem::last_write_time(first_path) - std::chrono::hours{1});
  const test::process_result refused = run_command("merge", first_path, second_path);
  CHECK(refused.exit_status == 2);
  CHECK_THAT(refused.standard_error, ContainsSubstring("others began: \"" + second_path));
}

TEST_CASE_METHOD(saved_profile_fixture,
                 "gputime merge skips the trace files that a glob pattern matched") {
  profile.timeline.emplace();
  const std::string trace_path = save_profile("run-0.trace.json");
  const test::process_result result = run_command("merge", save_profile("run-0.json"), trace_path);
  CHECK(result.exit_status == 0);
  CHECK_THAT(result.standard_output, ContainsSubstring("gputime: 1 rank · "));
  CHECK_THAT(run_command("merge", trace_path).standard_error,
             ContainsSubstring("not a gputime profile"));
}

}  // namespace saved_profiles_test
#endif
