// Each directory entry but a record is a symbolic link whose target is a pid or a name. `symlink`
// creates it atomically, and fails if it already exists.
#include "support/run_state_directory.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <functional>

#include "support/files.hpp"

namespace gputime::support {
namespace {

std::string get_stage_suffix(process_stage stage) {
  return fmt::format(".{}", static_cast<int>(stage));
}

/// Creates `entry` unless it exists.
/// @return Whether it links to `process`; false once `gputime run` has removed the
/// directory.
bool try_own_entry(const std::filesystem::path& entry, pid_t process = ::getpid()) {
  const std::string pid = fmt::to_string(process);
  std::error_code ignored;
  std::filesystem::create_symlink(pid, entry, ignored);
  return std::filesystem::read_symlink(entry, ignored) == pid;
}

}  // namespace

std::optional<run_state_directory> run_state_directory::from_environment() {
  const char* const path = std::getenv(environment_variable);
  return path != nullptr && *path != '\0' ? std::optional{run_state_directory{path}} : std::nullopt;
}

void run_state_directory::record_stage(process_stage stage) const {
  try_own_entry(path_ / fmt::format("{}{}", ::getpid(), get_stage_suffix(stage)));
}

std::set<pid_t> run_state_directory::list_processes(process_stage stage) const {
  std::set<pid_t> processes;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator{path_, ignored}) {
    if (entry.path().extension() != get_stage_suffix(stage)) continue;
    processes.insert(std::stoi(entry.path().stem()));
  }
  return processes;
}

bool run_state_directory::try_claim_file(const std::string& file_path, pid_t process) const {
  return try_own_entry(path_ / fmt::format("{:x}.file", std::hash<std::string>{}(file_path)),
                       process);
}

bool run_state_directory::try_claim_stale_file(const std::string& file_path) const {
  return try_own_entry(path_ / fmt::format("{:x}.stale", std::hash<std::string>{}(file_path)));
}

std::string run_state_directory::get_record_path(record_kind kind, pid_t process) const {
  return path_ / fmt::format("{}.record{}", process, static_cast<int>(kind));
}

// The previous record is moved aside first: ext4 writes a file to the disk as soon as it is renamed
// over another, whereas a record should live only in the page cache.
void run_state_directory::replace_record(
    record_kind kind, const std::vector<std::string>& fields,
    const std::function<void(const text_sink&)>& generate_last_field) const {
  const std::string path = get_record_path(kind, ::getpid());
  std::error_code ignored;
  try {
    write_scratch_file(path + ".new", [&](const text_sink& sink) {
      for (const std::string& field : fields) sink({field.c_str(), field.size() + 1});
      if (generate_last_field) generate_last_field(sink);
    });
    std::filesystem::rename(path, path + ".old", ignored);
    std::filesystem::rename(path + ".new", path);
    std::filesystem::remove(path + ".old", ignored);
  } catch (const std::system_error&) {
    std::filesystem::remove(path + ".new", ignored);
  }
}

void run_state_directory::remove_record(record_kind kind) const {
  std::error_code ignored;
  std::filesystem::remove(get_record_path(kind, ::getpid()), ignored);
}

std::vector<std::string> run_state_directory::read_record(record_kind kind, pid_t process) const {
  const std::string path = get_record_path(kind, process);
  std::ifstream file{path};
  if (!file) file.open(path + ".old");
  std::vector<std::string> fields;
  for (std::string field; std::getline(file, field, '\0');)
    fields.push_back(std::exchange(field, {}));
  return fields;
}

void run_state_directory::record_domain(const std::string& name) const {
  std::error_code ignored;
  std::filesystem::create_symlink(
      name, path_ / fmt::format("{:x}.domain", std::hash<std::string>{}(name)), ignored);
}

std::set<std::string> run_state_directory::list_domains() const {
  std::set<std::string> names;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator{path_, ignored}) {
    if (entry.path().extension() == ".domain")
      names.insert(std::filesystem::read_symlink(entry, ignored));
  }
  return names;
}

bool run_state_directory::exists() const { return ::access(path_.c_str(), F_OK) == 0; }

}  // namespace gputime::support
