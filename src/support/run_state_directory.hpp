#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "support/text_sink.hpp"

namespace gputime::support {

/// A point in its lifetime that a profiled process has reached.
enum class process_stage : std::uint8_t {
  started_cuda,
  exited,
  started_report,
  wrote_files,
  reported
};

/// A file that a profiled process keeps up to date for the command to read.
enum class record_kind : std::uint8_t { checkpoint, steps };

/// A private directory through which the processes of one `gputime run` share state with each other
/// and with the command. Unlike a file descriptor, its path is inherited through shells and
/// launchers.
class run_state_directory {
 public:
  static constexpr const char* environment_variable = "GPUTIME_RUN_DIRECTORY";

  explicit run_state_directory(std::filesystem::path path) : path_{std::move(path)} {}

  /// @return The directory that `environment_variable` names; empty outside `gputime run`.
  static std::optional<run_state_directory> from_environment();

  /// Records that this process has reached `stage`.
  void record_stage(process_stage stage) const;

  /// @return The pids of the processes that have recorded `stage`.
  [[nodiscard]] std::set<pid_t> list_processes(process_stage stage) const;

  /// Reserves the output file `file_path` for the first process that requests it.
  /// @return Whether `process` holds the reservation.
  [[nodiscard]] bool try_claim_file(const std::string& file_path, pid_t process) const;

  /// Reserves, likewise, the replacement of an earlier run's file at `file_path`.
  /// @return Whether this process holds the reservation.
  [[nodiscard]] bool try_claim_stale_file(const std::string& file_path) const;

  /// Replaces this process's record of `kind`. If that fails, or the process is killed meanwhile,
  /// the previous record remains. Calls for one `kind` must not overlap.
  /// @param fields Strings without a null character.
  /// @param generate_last_field If not null, passes one more field to the sink that it is given.
  void replace_record(record_kind kind, const std::vector<std::string>& fields,
                      const std::function<void(const text_sink&)>& generate_last_field = {}) const;

  /// Removes this process's record of `kind`, if it has one.
  void remove_record(record_kind kind) const;

  /// @return The fields of the record of `process`; empty if it has none.
  [[nodiscard]] std::vector<std::string> read_record(record_kind kind, pid_t process) const;

  /// Records that a process has created the NVTX domain `name`.
  void record_domain(const std::string& name) const;

  /// @return The names that `record_domain` was given.
  [[nodiscard]] std::set<std::string> list_domains() const;

  /// @return False once the command has exited, which a process may outlive.
  [[nodiscard]] bool exists() const;

 private:
  [[nodiscard]] std::string get_record_path(record_kind kind, pid_t process) const;

  std::filesystem::path path_;
};

}  // namespace gputime::support
