#pragma once

#include <filesystem>

namespace gputime::support {

/// A new file that replaces `target` atomically on `commit`, and is otherwise discarded. Until then
/// it has no name, so that it disappears however the process ends. On a file system without
/// `O_TMPFILE`, such as NFS, it has a temporary name instead.
class replacement_file {
 public:
  /// @throws std::system_error if the file cannot be created.
  explicit replacement_file(std::filesystem::path target);
  replacement_file(const replacement_file&) = delete;
  replacement_file& operator=(const replacement_file&) = delete;
  ~replacement_file();

  [[nodiscard]] int get_descriptor() const { return descriptor_; }

  /// @throws std::system_error if the content cannot be flushed, or `target` cannot be replaced.
  void commit();

 private:
  template <class Function>
  void create_temporary_name(const Function& create_name);

  std::filesystem::path target_;
  std::filesystem::path temporary_path_;  ///< Empty while the file has no temporary name.
  int descriptor_ = -1;
};

/// Removes the temporary name of this process's most recent `replacement_file`, if it still has
/// one. Call it just before the process terminates. Async-signal-safe.
void remove_temporary_file() noexcept;

}  // namespace gputime::support
