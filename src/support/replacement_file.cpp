#include "support/replacement_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <string>
#include <system_error>
#include <utility>

namespace gputime::support {
namespace {

// The path of the most recent temporary name, in a buffer that a signal handler can always read.
// The library writes one report at a time, so one path is enough.
std::array<char, PATH_MAX> last_temporary_path{};
std::atomic<pid_t> last_temporary_path_owner{0};  ///< A process ID, or `path_is_locked`.
constexpr pid_t path_is_locked = -1;

void set_last_temporary_path(const std::string& path) noexcept {
  if (last_temporary_path_owner.exchange(path_is_locked) == path_is_locked) return;
  last_temporary_path[path.copy(last_temporary_path.data(), PATH_MAX - 1)] = '\0';
  last_temporary_path_owner = ::getpid();
}

/// Unlike /proc/self, this also works after `main` has called `pthread_exit`.
constexpr const char* descriptor_directory = "/proc/thread-self/fd";

[[noreturn]] void throw_last_system_error() {
  throw std::system_error{errno, std::generic_category()};
}

}  // namespace

/// Calls `create_name` with new paths while it fails with `EEXIST`.
/// `mkstemp` would create mode 0600, and the umask can only be read by changing it.
template <class Function>
void replacement_file::create_temporary_name(const Function& create_name) {
  static std::atomic<unsigned> next_file_index{0};
  for (;;) {
    temporary_path_ =
        target_.parent_path() / fmt::format(".gputime-{}-{}.tmp", ::getpid(), next_file_index++);
    if (create_name(temporary_path_.c_str()))
      return set_last_temporary_path(temporary_path_.native());
    if (errno != EEXIST) throw_last_system_error();
  }
}

replacement_file::replacement_file(std::filesystem::path target) : target_{std::move(target)} {
  constexpr int flags = O_WRONLY | O_CLOEXEC;
  constexpr mode_t mode = 0666;
  if (::access(descriptor_directory, F_OK) == 0) {
    descriptor_ = ::open((target_.parent_path() / ".").c_str(), flags | O_TMPFILE, mode);
  }
  if (descriptor_ >= 0) return;
  create_temporary_name([&](const char* path) {
    descriptor_ = ::open(path, flags | O_CREAT | O_EXCL, mode);
    return descriptor_ >= 0;
  });
}

replacement_file::~replacement_file() {
  ::close(descriptor_);
  if (!temporary_path_.empty()) ::unlink(temporary_path_.c_str());
}

void replacement_file::commit() {
  if (::fsync(descriptor_) != 0 && errno != EINVAL) throw_last_system_error();
  if (temporary_path_.empty()) {
    // `linkat` cannot replace a file, so the temporary name exists until the `rename` below.
    const std::string source = fmt::format("{}/{}", descriptor_directory, descriptor_);
    create_temporary_name([&](const char* path) {
      return ::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
    });
  }
  std::filesystem::rename(temporary_path_, target_);
  temporary_path_.clear();
}

void remove_temporary_file() noexcept {
  // A forked child inherits the path, but must not remove its parent's file.
  pid_t expected_owner = ::getpid();
  if (last_temporary_path_owner.compare_exchange_strong(expected_owner, path_is_locked)) {
    ::unlink(last_temporary_path.data());
  }
}

}  // namespace gputime::support
