#include "support/text.hpp"

#include "output/name_shortening.hpp"
#include "support/numbers.hpp"

#include <gputime/detail/format_duration.hpp>

#include <catch2/catch_test_macros.hpp>

#include <cstdlib>
#include <set>

using namespace gputime::support;
using gputime::output::shorten_names;
using names = std::vector<std::string>;

TEST_CASE("durations have three significant digits and a suitable unit") {
  const auto format_nanoseconds = [](double ns) {
    return gputime::detail::format_duration(gputime::duration{ns});
  };
  CHECK(format_nanoseconds(0) == "0 ns");
  CHECK(format_nanoseconds(850) == "850 ns");
  CHECK(format_nanoseconds(999.6) == "1.00 µs");
  CHECK(format_nanoseconds(9996) == "10.0 µs");
  CHECK(format_nanoseconds(99'960) == "100 µs");
  CHECK(format_nanoseconds(1.25e6) == "1.25 ms");
  CHECK(format_nanoseconds(26e9) == "26.0 s");
  CHECK(format_nanoseconds(1200e9) == "20.0 min");
  CHECK(format_nanoseconds(72 * 3600e9) == "72.0 h");
  CHECK(format_nanoseconds(-2000) == "-2.00 µs");
}

TEST_CASE("counts and percentages") {
  CHECK(format_count(999) == "999");
  CHECK(format_count(1'002'003) == "1,002,003");
  CHECK(format_count(0) == "0");
  CHECK(format_count(UINT64_MAX) == "18,446,744,073,709,551,615");
  CHECK(format_percent(0.125) == "12.5%");
  CHECK(format_percent(0.9999) == "100%");
  CHECK(format_percent(1e-5) == "<0.1%");
  CHECK(format_percent(50) == ">999%");
}

TEST_CASE("escaping replaces control characters and invalid UTF-8, and keeps other text") {
  CHECK(escape_text("a\n\t\x1b[2J\x7f") == "a\\n\\t\\x1b[2J\\x7f");
  CHECK(escape_text("a\xe2\x80\xae\u009b") == "a\\u{202e}\\u{9b}");
  CHECK(escape_text("\xff\xc0\xaf\xe2\x82") == "\\xff\\xc0\\xaf\\xe2\\x82");
  CHECK(escape_text("\u0301a") == "\\u{301}a");
  CHECK(escape_text("計算 шаг e\u0301 🚀") == "計算 шаг e\u0301 🚀");
}

TEST_CASE("width is in terminal columns, and measuring it does not change the locale") {
  const auto before = MB_CUR_MAX;
  CHECK(get_display_width("≤1 µs") == 5);
  CHECK(get_display_width("計算🚀") == 6);
  CHECK(get_fitting_prefix("計算", 3) == "計");
  CHECK(get_fitting_prefix("e\u0301x", 1) == "e\u0301");
  CHECK(get_fitting_suffix("e\u0301x", 1) == "x");
  CHECK(MB_CUR_MAX == before);
}

TEST_CASE("lines break at spaces, or else anywhere") {
  std::string_view text = "one two three-and-four";
  CHECK(take_line(text, 7) == "one two");
  CHECK(take_line(text, 7) == "three-a");
  CHECK(text == "nd-four");
}

TEST_CASE("the middle of a long name is elided, unless names differ there") {
  CHECK(shorten_names({"short", "abcdefghijklmnop"}, 9) == names{"short", "abcd…mnop"});
  const names labels = shorten_names({"relax_interior_points<float, 128, row_major_layout>",
                                      "relax_interior_points<double, 128, row_major_layout>"},
                                     24);
  CHECK(labels == names{"relax_in…nts<float, 128…", "relax_in…nts<double, 12…"});
}

TEST_CASE("shortened names differ exactly when the names do") {
  const std::string filler(40, 'x');
  names long_names;
  for (const char* a : {"1", "2", "計", "訊"}) {
    for (const char* b : {"1", "2", "3"}) {
      long_names.push_back(std::string{filler}.append(a).append(filler).append(b).append(filler));
    }
  }
  long_names.push_back(long_names.front());
  const names labels = shorten_names(long_names, 16);
  CHECK(labels.back() == labels.front());
  CHECK(std::set<std::string>(labels.begin(), labels.end()).size() == 12);
  for (const std::string& label : labels) {
    CHECK(get_display_width(label) <= 16);
    CHECK(escape_text(label) == label);
  }
}
