#include "output/destination.hpp"

#include "output/csv/csv.hpp"
#include "output/html/page.hpp"
#include "output/json/json.hpp"
#include "output/table/table.hpp"
#include "output/trace/trace.hpp"
#include "support/launcher.hpp"
#include "support/text.hpp"

#include <gputime/detail/environment.hpp>
#include <gputime/error.hpp>

#include <fmt/format.h>

#include <array>

namespace gputime::output {
namespace {

void write_table(const profile& data, const support::text_sink& sink) {
  sink(format_table(data, false));
}

/// The first matching suffix is used, so ".trace.json" must precede ".json".
constexpr std::array file_formats{
    file_format{".txt", write_table}, file_format{".html", write_html},
    file_format{".csv", write_csv},   file_format{".trace.json", write_trace},
    file_format{".json", write_json},
};

void replace_all(std::string& text, std::string_view placeholder, const std::string& value) {
  std::size_t position = 0;
  while ((position = detail::to_lowercase(text).find(placeholder, position)) != std::string::npos) {
    text.replace(position, placeholder.size(), value);
    position += value.size();
  }
}

}  // namespace

std::optional<parsed_destination> try_parse_destination(std::string_view destination) {
  const std::string name = detail::to_lowercase(destination);
  if (name == "none") return parsed_destination{};
  if (name == "stderr") return parsed_destination{stderr, nullptr};
  if (name == "stdout") return parsed_destination{stdout, nullptr};
  if (name.contains('\0')) return std::nullopt;
  for (const file_format& format : file_formats) {
    if (name.ends_with(format.suffix)) return parsed_destination{nullptr, &format};
  }
  return std::nullopt;
}

parsed_destination parse_destination(const std::string& destination) {
  if (const auto parsed = try_parse_destination(destination)) return *parsed;
  throw error{fmt::format("gputime: cannot write \"{}\": an output must be {}",
                          support::escape_text(destination), describe_valid_destinations())};
}

bool is_trace_destination(const std::string& destination) {
  const file_format* const format =
      try_parse_destination(destination).value_or(parsed_destination{}).format;
  return format != nullptr && format->write == write_trace;
}

std::string describe_valid_destinations() {
  std::string text = "stderr, stdout, none, or a path ending ";
  for (const file_format& format : file_formats) {
    if (&format != file_formats.data()) text += &format == &file_formats.back() ? " or " : ", ";
    text += format.suffix;
  }
  return text;
}

std::string expand_home(const std::string& path) {
  const std::string_view home = detail::get_environment_value("HOME");
  return path.starts_with("~/") && !home.empty() ? std::string{home} + path.substr(1) : path;
}

std::string expand_path(const std::string& path, const support::process_identity& process) {
  std::string result = path;
  replace_all(result, "{pid}", fmt::to_string(process.pid));
  replace_all(result, "{rank}", fmt::to_string(process.launcher.rank.value_or(0)));
  replace_all(result, "{host}", support::get_host_name());
  return expand_home(result);
}

}  // namespace gputime::output
