#include "output/csv/csv.hpp"

#include "profile_builders.hpp"
#include "random_profiles.hpp"
#include "support/text.hpp"

#include <catch2/catch_test_macros.hpp>

#include <map>

using namespace gputime;
using namespace unit_test;

namespace {

std::vector<std::string> split_csv_line(const std::string& line) {
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && (!is_quoted || line[i + 1] != '"')) {
      is_quoted = !is_quoted;
    } else if (line[i] == ',' && !is_quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[i];
      if (line[i] == '"') ++i;
    }
  }
  return cells;
}

using csv_record = std::map<std::string, std::string>;

std::vector<csv_record> write_and_parse_csv(const profile& data) {
  const std::vector<std::string> lines = split_lines(write_to_string(output::write_csv, data));
  const std::vector<std::string> header = split_csv_line(lines.at(0));
  std::vector<csv_record> records(lines.size() - 1);
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const std::vector<std::string> cells = split_csv_line(lines[i]);
    if (cells.size() != header.size()) FAIL(lines[i]);
    for (std::size_t k = 0; k < cells.size(); ++k) records[i - 1][header[k]] = cells[k];
  }
  return records;
}

}  // namespace

TEST_CASE("CSV has a region's values, and empty cells for unknown ones") {
  profile data = make_profile({make_region({"solve"}, 1e15), make_region({"solve", "step"}, 6e14)});
  data.regions[0].gpu.reset();
  statistics& times = *data.regions[1].gpu;
  times.upper_bound.total = times.upper_bound.max = true;
  times.bytes = {4e6, 10, duration{1e6}};
  const auto records = write_and_parse_csv(data);
  CHECK(records.at(0).at("gpu_total_ns").empty());
  CHECK(records.at(0).at("host_median_ns") == "700");
  const csv_record& step = records.at(1);
  CHECK(step.at("path") == "solve/step");
  CHECK(step.at("gpu_total_ns") == "6000000000000000");
  CHECK(step.at("gpu_p95_ns") == "1200000000000000");
  CHECK(step.at("gpu_upper_bounds") == "total max");
  CHECK(step.at("bytes_per_second") == "4000000000");
  CHECK(step.at("share").empty());
  CHECK(step.at("ranks").empty());
}

TEST_CASE("CSV has the metric table's columns in their documented positions") {
  const std::string header = write_to_string(output::write_csv, profile{});
  CHECK(
      header.starts_with("path,name,depth,device,kind,calls,failed,untimed,bounded,error,share,"
                         "busy_ns,gpu_total_ns,"));
}

TEST_CASE("CSV has a merged region's spread") {
  const csv_record solve = write_and_parse_csv(make_merged_profile()).at(0);
  CHECK(solve.at("rank_min_ns") == "1000000");
  CHECK(solve.at("imbalance") == "1.500000");
  CHECK(solve.at("slowest_rank") == "3");
  CHECK(solve.at("slowest_host") == "'=b\\n");
}

TEST_CASE("CSV prevents a spreadsheet from evaluating a name as a formula") {
  for (const std::string name : {"=1+1", "+1", "-1", "@SUM(A1)", "  =1", "＝1"}) {
    const csv_record record = write_and_parse_csv(make_profile({make_region({name}, 1)})).at(0);
    CHECK(record.at("name") == "'" + name);
    CHECK(record.at("path") == "'" + name);
  }
}

TEST_CASE("CSV has one line for each region of any profile, with its name") {
  random_profile_generator generator{2};
  for (int i = 0; i < 30; ++i) {
    const profile data = generator.next();
    const auto records = write_and_parse_csv(data);
    REQUIRE(records.size() == data.regions.size());
    for (std::size_t k = 0; k < records.size(); ++k) {
      const std::string name = support::escape_text(data.regions[k].path.back());
      const std::string& cell = records[k].at("name");
      if (cell != name && cell != "'" + name) FAIL(cell);
    }
  }
}
