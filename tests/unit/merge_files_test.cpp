#include "analysis/merge/file_checks.hpp"

#include "text_helpers.hpp"

#include <gputime/error.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <chrono>
#include <random>

namespace merge_files_test {
namespace {

using namespace gputime;
using namespace std::chrono_literals;
using analysis::merge_file;
using unit_test::contains;

/// @return The file of a rank that ran for 10 s, under a launcher that gave nothing but the rank.
merge_file make_file(int rank, duration modification_time, std::string host = "node0") {
  return {"run-" + std::to_string(rank),
          {.local_ranks = {}, .rank = rank, .host = std::move(host)},
          1,
          10s,
          modification_time};
}

/// @return The error or the warning for `files`; empty if there is neither.
std::string get_diagnostic(const std::vector<merge_file>& files) try {
  const std::optional<std::string> warning = analysis::check_merge_files(files);
  return warning ? "warning: " + *warning : "";
} catch (const error& failure) {
  return failure.what();
}

}  // namespace

TEST_CASE("the highest ranks are stale if they were written before the others began") {
  std::vector files{make_file(2, 0s), make_file(0, 60s), make_file(3, 0s), make_file(1, 61s)};
  CHECK(get_diagnostic(files).starts_with(
      "gputime: cannot merge profiles of different runs; omit the stale ones:\n"
      "  written 50.0 s before the others began: run-2, run-3\n"
      "  the others: run-0, run-1\n"));
  for (merge_file& file : files) file.environment.job = "7.0";
  CHECK(get_diagnostic(files).empty());
}

TEST_CASE("modification times that a run or a copy can explain do not prevent a merge") {
  CHECK(get_diagnostic({make_file(0, 9s), make_file(1, 0s)}).empty());
  CHECK(get_diagnostic({make_file(0, 11s), make_file(1, 0s)}).starts_with("warning: "));
  CHECK(get_diagnostic({make_file(0, 60s), make_file(1, 0s, "node1")}).starts_with("warning: "));

  // A slow copy, in the order of a glob pattern.
  std::vector<merge_file> files;
  for (const int rank : {0, 1, 10, 11, 2, 3, 4, 5, 6, 7, 8, 9}) {
    files.push_back(make_file(rank, static_cast<int>(files.size()) * 60s));
  }
  CHECK(get_diagnostic(files).empty());
}

TEST_CASE("copying the files of one host after another never prevents a merge") {
  std::mt19937 engine{5};
  for (int round = 0; round < 200; ++round) {
    std::vector<int> copy_minutes(1 + engine() % 4);
    for (int& minute : copy_minutes) minute = static_cast<int>(engine() % 10);
    const bool is_cyclic = engine() % 2 == 0;
    std::vector<merge_file> files;
    for (std::size_t rank = 0; rank < 4 * copy_minutes.size(); ++rank) {
      const std::size_t host_index = is_cyclic ? rank % copy_minutes.size() : rank / 4;
      files.push_back(
          make_file(static_cast<int>(rank),
                    copy_minutes[host_index] * 60s + static_cast<int>(engine() % 5) * 1s,
                    std::to_string(host_index)));
    }
    std::ranges::shuffle(files, engine);
    CAPTURE(round);
    CHECK_FALSE(contains(get_diagnostic(files), "cannot merge"));
  }
}

TEST_CASE("a profile that is given twice is refused, unlike another process of the same rank") {
  merge_file copy = make_file(0, 1s);
  copy.name = "copy";
  CHECK(contains(get_diagnostic({make_file(0, 0s), make_file(1, 0s), copy}),
                 "counted twice:\n  copy is the same profile as run-0"));
  ++copy.digest;
  CHECK(get_diagnostic({make_file(0, 0s), make_file(1, 0s), copy}).empty());
}

}  // namespace merge_files_test
