#include "cli/cleanup_process.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

namespace gputime::cli {
namespace {

[[noreturn]] void remove_directory_at_end_of_file(const std::filesystem::path& directory,
                                                  int descriptor) {
  // A launcher may signal the process group, or every process of the job.
  ::setsid();
  sigset_t all_signals;
  sigfillset(&all_signals);
  ::sigprocmask(SIG_BLOCK, &all_signals, nullptr);
  char unused = 0;
  if (::read(descriptor, &unused, 1) != 0) ::_exit(0);
  // A profiled process that is still running may add or rename a checkpoint meanwhile.
  constexpr int max_attempt_count = 100;
  std::error_code status;
  for (int attempt = 0; attempt < max_attempt_count; ++attempt) {
    std::filesystem::remove_all(directory, status);
    if (!status) break;
  }
  ::_exit(0);
}

}  // namespace

cleanup_process::cleanup_process(const std::filesystem::path& directory) {
  std::array<int, 2> pipe_descriptors{};
  if (::pipe2(pipe_descriptors.data(), O_CLOEXEC) != 0) return;
  pipe_descriptor_ = pipe_descriptors[1];
  pid_ = ::fork();
  if (pid_ == 0) {
    ::close(pipe_descriptor_);
    remove_directory_at_end_of_file(directory, pipe_descriptors[0]);
  }
  ::close(pipe_descriptors[0]);
}

cleanup_process::~cleanup_process() {
  if (pipe_descriptor_ >= 0) ::close(pipe_descriptor_);
  if (pid_ > 0) ::waitpid(pid_, nullptr, 0);
}

}  // namespace gputime::cli
