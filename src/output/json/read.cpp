#include "model/backend_queries.hpp"
#include "output/destination.hpp"
#include "output/json/invariants.hpp"
#include "output/json/json.hpp"
#include "output/json/member_search.hpp"
#include "output/json/reader.hpp"
#include "support/text.hpp"

#include <gputime/error.hpp>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

namespace gputime {
namespace output {
namespace json {
namespace {

error make_read_error(std::string_view source_name, const parse_error& failure) {
  const std::string json_path = failure.json_path.empty() ? "" : failure.json_path.substr(1) + " ";
  return error{fmt::format("gputime: cannot read \"{}\": {}{}", support::escape_text(source_name),
                           json_path, failure.cause)};
}

void check_size(std::uintmax_t bytes) {
  if (bytes <= document::max_bytes) return;
  throw parse_error{
      fmt::format("its size exceeds the limit of {} MiB", document::max_bytes >> 20U)};
}

/// @return The value of the key "format"; 0 if it is absent or not an integer.
int read_format(const document& parsed) try {
  int format = 0;
  object_reader{parsed, parsed.get_root()}.visit_required("format", format);
  return format;
} catch (const parse_error&) {
  return 0;
}

/// As `read_format`, for the unparsed `text` of a JSON value.
int search_format(std::string_view text) try {
  constexpr std::size_t max_number_size = 64;
  const std::string_view value =
      find_member(text, "format").value_or("").substr(0, max_number_size);
  const std::string_view number = value.substr(0, value.find_first_not_of("0123456789+-.eE"));
  return read_format(document{fmt::format(R"({{"format":{}}})", number)});
} catch (const parse_error&) {
  return 0;
}

void check_format(int format) {
  if (format < 1)
    throw parse_error{"it is JSON, but not a gputime profile, which has a \"format\" number"};
  if (format > format_version) {
    throw parse_error{fmt::format("it is in format {}, and this gputime reads up to format {}",
                                  format, format_version)};
  }
}

/// Rejects large JSON that lacks the required keys, because parsing takes up to 16 times its size
/// in memory. Small input is left to the parser, which also locates syntax errors.
void reject_large_foreign_json(std::string_view text) {
  constexpr std::size_t min_size = std::size_t{1} << 20U;
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.size() < min_size) return;
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  text = skip_whitespace(text);
  // The parser rejects anything else at its first tokens.
  if (!text.starts_with('{') && !text.starts_with('[') && !text.starts_with('"')) return;

  check_format(search_format(text));
  const std::optional<std::string_view> regions = find_member(text, "regions");
  if (!regions) throw parse_error{"is missing", ".regions"};
  if (!regions->starts_with('[')) throw parse_error{"must be an array", ".regions"};
  const std::string_view first_region = skip_whitespace(regions->substr(1));
  if (!first_region.starts_with(']') && !find_member(first_region, "path"))
    throw parse_error{"is missing", ".regions[0].path"};
}

/// Derives `untimed_by` and `kind` for a file that has only the basic keys.
void infer_missing_fields(region& region) {
  std::uint64_t unexplained = region.untimed;
  for (const auto& [cause, calls] : region.untimed_by) unexplained -= calls;
  if (unexplained > 0) region.untimed_by[untimed_cause::unknown] += unexplained;
  const bool all_timed = region.calls > 0 && region.failed == 0 && region.untimed == 0;
  if (region.kind == region_kind::gpu && all_timed && !region.gpu) region.kind = region_kind::host;
}

/// Reads in blocks, because the size of a pipe is not known in advance.
std::string read_file_content(const std::string& path) {
  const auto make_errno_error = [] { return parse_error{std::generic_category().message(errno)}; };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::fopen(path.c_str(), "rbe"),
                                                             std::fclose};
  if (!file) throw make_errno_error();
  std::string content;
  std::error_code size_error;
  if (const auto size = std::filesystem::file_size(path, size_error); !size_error) {
    check_size(size);
    content.reserve(size);
  }
  std::string block(std::size_t{1} << 16U, '\0');
  for (std::size_t bytes_read = block.size(); bytes_read == block.size();) {
    bytes_read = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) throw make_errno_error();
    check_size(content.size() + bytes_read);
    content.append(block, 0, bytes_read);
  }
  return content;
}

}  // namespace
}  // namespace json

profile read_json(std::string_view text, std::string_view source_name) try {
  json::check_size(text.size());
  json::reject_large_foreign_json(text);
  const json::document parsed{text};
  json::check_format(json::read_format(parsed));
  profile data;
  json::object_reader reader{parsed, parsed.get_root()};
  visit_fields(reader, data);
  json::check_invariants(data);
  for (region& region : data.regions) json::infer_missing_fields(region);
  model::infer_missing_backends(data);
  return data;
} catch (const json::parse_error& failure) {
  throw json::make_read_error(source_name, failure);
}

}  // namespace output

profile read(const std::string& path) try {
  return output::read_json(output::json::read_file_content(output::expand_home(path)), path);
} catch (const output::json::parse_error& failure) {
  throw output::json::make_read_error(path, failure);
}

}  // namespace gputime
