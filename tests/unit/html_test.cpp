// tests/html/check tests the page's behavior in a browser.
#include "analysis/findings/findings.hpp"
#include "output/html/page.hpp"
#include "profile_builders.hpp"
#include "random_profiles.hpp"
#include "support/text.hpp"

#include <catch2/catch_test_macros.hpp>
#include <nlohmann/json.hpp>

using namespace gputime;
using namespace unit_test;

namespace {

/// Parses the JSON lines of the script element `id`, up to the first "<", where a browser might end
/// the element.
std::vector<nlohmann::json> parse_page_data(const profile& data, const std::string& id) {
  const std::string page = write_to_string(output::write_html, data);
  const std::size_t start = page.find('>', page.find("=\"" + id + "\">")) + 1;
  std::vector<nlohmann::json> values;
  for (const std::string& line : split_lines(page.substr(start, page.find('<', start) - start))) {
    values.push_back(nlohmann::json::parse(line));
  }
  return values;
}

}  // namespace

TEST_CASE("the HTML page has a data entry for every region and operation") {
  random_profile_generator generator{4};
  for (int i = 0; i < 10; ++i) {
    const profile data = generator.next();
    const auto lines = parse_page_data(data, "entries");
    std::size_t entry_count = data.regions.size();
    for (const region& region : data.regions) entry_count += region.operations.size();
    REQUIRE(lines.size() == 2 * entry_count);
    for (std::size_t k = 0; k < data.regions.size(); ++k) {
      if (lines[2 * k].at("name") != support::format_name(data.regions[k].path.back())) FAIL(k);
    }
    CHECK(parse_page_data(data, "run").at(0).at("findings").at(0).value("message", "") ==
          support::escape_text(data.findings[0].message));
  }
}

TEST_CASE("the page marks the call that a stall finding names, and no other") {
  profile data = make_profile({make_region({"step"}, 1e6, 2000)});
  statistics& times = *data.regions[0].gpu;
  times.mean = times.median;
  times.slowest.resize(2);
  times.slowest[0].number = 1500;
  times.slowest[0].time = times.slowest[0].at_least = times.max = duration{9e7};
  times.slowest[1].number = 1;
  SECTION("without a tag") {}
  SECTION("with a tag") { times.slowest[0].tag = 7; }
  data.findings = analysis::compute_findings(data);
  const auto slowest = parse_page_data(data, "entries").at(1).at("gpu").at("slowest");
  CHECK(slowest.at(0).contains("stall"));
  CHECK_FALSE(slowest.at(1).contains("stall"));
}

TEST_CASE("the page has a merged region's spread") {
  const auto lines = parse_page_data(make_merged_profile(), "entries");
  CHECK(lines.at(0).at("imbalance") == 1.5);
  CHECK(contains(lines.at(1).at("notes").dump(), "max 5.00 ms (rank 3 on"));
}
