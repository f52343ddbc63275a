#pragma once

#include <sys/types.h>

#include <filesystem>

namespace gputime::cli {

/// Owns a process that removes a directory when this object is destroyed, or when this process is
/// killed. If that process cannot be started, the object has no effect.
class cleanup_process {
 public:
  explicit cleanup_process(const std::filesystem::path& directory);
  cleanup_process(const cleanup_process&) = delete;
  cleanup_process& operator=(const cleanup_process&) = delete;
  ~cleanup_process();

 private:
  pid_t pid_ = -1;
  int pipe_descriptor_ = -1;  ///< The write end of a pipe. The process waits until it is closed.
};

}  // namespace gputime::cli
