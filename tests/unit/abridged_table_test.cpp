#include "output/table/table.hpp"

#include "output/publish.hpp"
#include "output/table/rows.hpp"
#include "process_helpers.hpp"
#include "profile_builders.hpp"
#include "random_profiles.hpp"
#include "support/temporary_directory.hpp"

#include <fmt/format.h>
#include <catch2/catch_test_macros.hpp>

#include <random>

namespace abridged_table_test {
namespace {

using namespace gputime;
using namespace unit_test;

/// @return A profile whose regions "r1" to "r<region_count>" have increasing totals.
profile make_flat_profile(int region_count) {
  profile data = make_profile({});
  for (int i = 1; i <= region_count; ++i)
    data.regions.push_back(make_region({fmt::format("r{}", i)}, 1000.0 * i));
  return data;
}

std::size_t count_rows(const std::vector<output::table_row>& rows) {
  std::size_t row_count = rows.size();
  for (const output::table_row& row : rows)
    row_count += row.operations.size() + count_rows(row.children);
  return row_count;
}

}  // namespace

TEST_CASE("an abridged table lists the largest regions, with their ancestors, in program order") {
  profile data = make_flat_profile(1000);
  data.regions.push_back(make_region({"parent"}, 1));
  data.regions.push_back(make_region({"parent", "child"}, 1e9));
  const std::string text = output::format_abridged_table(data, false, "");
  CHECK_FALSE(contains(text, "\nr802 "));
  CHECK(text.find("\nr803 ") < text.find("\nr1000 "));
  CHECK(text.find("\nr1000 ") < text.find("\nparent "));
  CHECK(contains(text, "\n  child "));
  CHECK(contains(text, "(802 smaller regions not shown.)"));
  CHECK(contains(text, "GPUTIME_OUTPUT=run.html"));
}

TEST_CASE("a table that fits is not abridged") {
  const profile data = make_flat_profile(200);
  CHECK(output::format_abridged_table(data, false, "") == output::format_table(data, false));
}

TEST_CASE("the row limit holds for any tree, counting operations and remainders") {
  random_profile_generator generator{3};
  std::mt19937 engine{3};
  for (int round = 0; round < 50; ++round) {
    CAPTURE(round);
    const profile data = generator.next();
    const std::size_t max_row_count = 6 + engine() % 40;
    const output::table_contents contents = output::build_table_contents(data, max_row_count);
    constexpr std::size_t longest_operation_count = 20;
    CHECK(count_rows(contents.rows) <= max_row_count + longest_operation_count);
    const std::size_t full_row_count = count_rows(output::build_table_contents(data, {}).rows);
    CHECK((contents.omitted_region_count == 0) == (count_rows(contents.rows) == full_row_count));
  }
}

TEST_CASE("only stderr is abridged, and it names a file that has every region") {
  const profile data = make_flat_profile(300);
  const support::temporary_directory directory;
  const std::string path = directory.path() / "run.txt";
  const std::string text = capture_stream(stderr, [&] {
    output::publish_profile(data, {"stderr", path}, output::write_trigger::exit, false);
  });
  CHECK(text == output::format_abridged_table(data, false, path));
  CHECK(contains(text, "run.txt"));
  CHECK(contains(read_file(path), "\nr1 "));
  CHECK(contains(capture_stream(stdout, [&] { write(data, "stdout"); }), "\nr1 "));
  CHECK(contains(capture_stream(stderr, [&] { write(data, "stderr"); }), "100 smaller regions"));
}

}  // namespace abridged_table_test
