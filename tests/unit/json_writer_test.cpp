#include "support/json_writer.hpp"

#include <catch2/catch_test_macros.hpp>
#include <nlohmann/json.hpp>

#include <limits>

using gputime::support::json_layout;
using gputime::support::json_writer;

namespace {

template <class Function>
std::string write_json_document(json_layout layout, const Function& write_root) {
  std::string text;
  json_writer writer{[&](std::string_view line) { text += line; }, layout};
  write_root(writer);
  writer.end_document();
  return text;
}

template <class Value>
std::string format_json_value(const Value& value) {
  return write_json_document(json_layout::compact,
                             [&](json_writer& writer) { writer.write_value(value); });
}

void write_nested_example(json_writer& writer) {
  writer.write_object([&] {
    writer.write_key("empty").write_array([] {});
    writer.write_key("values").write_array([&] {
      writer.write_value(1);
      writer.write_object([&] { writer.write_member("flag", true); });
      writer.write_object([] {});
    });
    writer.write_member("unknown", std::optional<int>{});
  });
}

}  // namespace

TEST_CASE("json_writer separates nested values in both layouts") {
  const std::string compact = write_json_document(json_layout::compact, write_nested_example);
  CHECK(compact == "{\"empty\":[],\"values\":[1,{\"flag\":true},{}],\"unknown\":null}\n");
  CHECK(write_json_document(json_layout::indented, write_nested_example) ==
        nlohmann::ordered_json::parse(compact).dump(2) + '\n');
}

TEST_CASE("json_writer breaks a line after the comma, and flushes each complete line") {
  std::string text;
  json_writer writer{[&](std::string_view line) { text += line; }};
  writer.write_array([&] {
    writer.write_value(1);
    writer.break_line(2);
    writer.write_value(2);
    CHECK(text == "[1,\n");
    writer.break_line();
  });
  writer.end_document();
  writer.write_null();
  writer.end_document();
  CHECK(text == "[1,\n  2\n]\nnull\n");
}

TEST_CASE("json_writer writes numbers exactly, and non-finite ones as null") {
  CHECK(format_json_value(std::numeric_limits<std::uint64_t>::max()) == "18446744073709551615\n");
  CHECK(format_json_value(std::numeric_limits<std::int64_t>::min()) == "-9223372036854775808\n");
  CHECK(format_json_value(0.1) == "0.1\n");
  CHECK(format_json_value(-0.0) == "0\n");
  CHECK(format_json_value(std::numeric_limits<double>::infinity()) == "null\n");
  CHECK(format_json_value(std::numeric_limits<double>::quiet_NaN()) == "null\n");
}

TEST_CASE("json_writer's strings are valid UTF-8 and cannot end a script element") {
  CHECK(format_json_value("</script>") == "\"\\u003c/script>\"\n");
  CHECK(format_json_value("計算\xff") == "\"計算\ufffd\"\n");
  for (int code = 0; code < 128; ++code) {
    const std::string text(1, static_cast<char>(code));
    CHECK(nlohmann::json::parse(format_json_value(text)).get<std::string>() == text);
  }
}
