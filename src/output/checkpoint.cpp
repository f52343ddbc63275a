// A checkpoint's fields are the process's identity, each destination, and the profile as JSON.
#include "output/checkpoint.hpp"

#include "output/json/json.hpp"

#include <fmt/format.h>

namespace gputime::output {
namespace {

constexpr std::size_t identity_field_count = 4;

std::string format_optional_field(std::optional<int> value) {
  return value ? fmt::to_string(*value) : "";
}

std::optional<int> parse_optional_field(const std::string& field) {
  return field.empty() ? std::nullopt : std::optional{std::stoi(field)};
}

}  // namespace

void write_checkpoint(const support::run_state_directory& directory,
                      const support::process_identity& process,
                      const std::vector<std::string>& destinations, const profile& data) {
  std::vector<std::string> fields{format_optional_field(process.launcher.rank),
                                  format_optional_field(process.launcher.rank_count),
                                  fmt::to_string(process.launcher.is_mpi_rank),
                                  fmt::to_string(process.is_forked_child)};
  fields.insert(fields.end(), destinations.begin(), destinations.end());
  directory.replace_record(support::record_kind::checkpoint, fields,
                           [&](const support::text_sink& sink) { write_json(data, sink); });
}

std::optional<checkpoint> read_checkpoint(const support::run_state_directory& directory,
                                          pid_t pid) {
  const std::vector<std::string> fields =
      directory.read_record(support::record_kind::checkpoint, pid);
  if (fields.size() <= identity_field_count) return std::nullopt;
  const support::rank_info launcher{
      parse_optional_field(fields[0]), parse_optional_field(fields[1]), {}, fields[2] == "true"};
  return checkpoint{{pid, launcher, fields[3] == "true"},
                    {fields.begin() + identity_field_count, fields.end() - 1},
                    read_json(fields.back(), fmt::format("the checkpoint of process {}", pid))};
}

}  // namespace gputime::output
