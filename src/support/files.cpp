#include "support/files.hpp"

#include "support/replacement_file.hpp"

#include <gputime/detail/environment.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <utility>

namespace gputime::support {
namespace {

namespace fs = std::filesystem;
using content_generator = std::function<void(const text_sink&)>;

void throw_errno_unless(bool succeeded) {
  if (!succeeded) throw std::system_error{errno, std::generic_category()};
}

/// Blocks and discards the SIGPIPE and SIGXFSZ that this thread's failed writes raise. The
/// program's handlers, and signals that were already pending, are unaffected.
class write_signal_guard {
 public:
  write_signal_guard() {
    sigset_t pending;
    sigpending(&pending);
    sigemptyset(&blocked_signals_);
    for (const int signal_number : {SIGPIPE, SIGXFSZ}) {
      if (sigismember(&pending, signal_number) == 0) sigaddset(&blocked_signals_, signal_number);
    }
    pthread_sigmask(SIG_BLOCK, &blocked_signals_, &previous_mask_);
  }
  write_signal_guard(const write_signal_guard&) = delete;
  write_signal_guard& operator=(const write_signal_guard&) = delete;
  ~write_signal_guard() {
    const timespec zero_timeout{};
    while (sigtimedwait(&blocked_signals_, nullptr, &zero_timeout) > 0) continue;
    pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
  }

 private:
  sigset_t blocked_signals_{};
  sigset_t previous_mask_{};
};

class file_descriptor {
 public:
  explicit file_descriptor(int descriptor) : descriptor_{descriptor} {
    throw_errno_unless(descriptor >= 0);
  }
  file_descriptor(const file_descriptor&) = delete;
  file_descriptor& operator=(const file_descriptor&) = delete;
  ~file_descriptor() { ::close(descriptor_); }

  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_;
};

void write_all(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written_size = ::write(file, text.data(), text.size());
    if (written_size >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written_size));
    } else if (errno == EAGAIN) {
      pollfd poll_request{file, POLLOUT, 0};
      ::poll(&poll_request, 1, -1);
    } else {
      throw_errno_unless(errno == EINTR);
    }
  }
}

void write_content(int file, const content_generator& generate_content) {
  constexpr std::size_t block_size = 1U << 16U;
  std::string block;
  generate_content([&](std::string_view text) {
    block += text;
    if (block.size() >= block_size) write_all(file, std::exchange(block, {}));
  });
  write_all(file, block);
}

/// Unlike `canonical`, this follows a link to a file that does not exist yet.
fs::path resolve_symlinks(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

void replace_atomically(const fs::path& target, const struct stat* old_status,
                        const content_generator& generate_content) {
  replacement_file file{target};
  // The result is ignored: some file systems have no permissions, and the write must still succeed.
  if (old_status != nullptr) ::fchmod(file.get_descriptor(), old_status->st_mode & 0777U);
  write_content(file.get_descriptor(), generate_content);
  file.commit();
}

/// Skips a stream that another thread has locked, so that a blocked thread cannot hang the exit.
void flush_unless_locked(std::FILE* stream) {
  if (::ftrylockfile(stream) != 0) return;
  static_cast<void>(std::fflush(stream));
  ::funlockfile(stream);
}

}  // namespace

void write_stream(std::FILE* stream, std::string_view text) {
  const write_signal_guard signal_guard;
  flush_unless_locked(stdout);
  flush_unless_locked(stderr);
  // Bypasses stdio, so that a failure does not set the `ferror` flag that the program may check.
  write_all(::fileno(stream), text);
}

void write_file(const std::string& path, const content_generator& generate_content) {
  const write_signal_guard signal_guard;
  struct stat old_status{};
  if (::stat(path.c_str(), &old_status) != 0) {
    throw_errno_unless(errno == ENOENT);
    replace_atomically(resolve_symlinks(path), nullptr, generate_content);
  } else if (S_ISREG(old_status.st_mode)) {
    throw_errno_unless(::access(path.c_str(), W_OK) == 0);
    replace_atomically(resolve_symlinks(path), &old_status, generate_content);
  } else {
    // Without O_NONBLOCK, opening a FIFO that has no reader would block indefinitely.
    const file_descriptor file{::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
    write_content(file.get(), generate_content);
  }
}

void write_scratch_file(const std::string& path, const content_generator& generate_content) {
  const write_signal_guard signal_guard;
  const file_descriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
  write_content(file.get(), generate_content);
}

bool should_use_color(std::FILE* stream) {
  return ::isatty(::fileno(stream)) == 1 && detail::get_environment_value("NO_COLOR").empty() &&
         detail::get_environment_value("TERM") != "dumb";
}

}  // namespace gputime::support
