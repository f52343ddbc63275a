#include "support/background_thread.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <string_view>
#include <system_error>
#include <utility>

#include "support/append_only_list.hpp"

namespace gputime::support {
namespace {

std::atomic<int> background_thread_count{0};

struct signal_blocking_scope {
  signal_blocking_scope() noexcept {
    sigset_t all_signals;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask);
  }
  ~signal_blocking_scope() { pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr); }
  sigset_t previous_mask{};
};

struct thread_arguments {
  std::function<void()> function;
  sigset_t creator_mask;
};

void* run_background_thread(void* argument) {
  const auto& arguments = *static_cast<thread_arguments*>(argument);
  ++background_thread_count;
  arguments.function();
  // The last thread runs the program's exit handlers, which must stay interruptible.
  if (have_program_threads_exited()) pthread_sigmask(SIG_SETMASK, &arguments.creator_mask, nullptr);
  --background_thread_count;
  return nullptr;
}

}  // namespace

// Not std::thread: only the thread's own stack points to its state, which a leak checker therefore
// reports in every forked child.
void start_background_thread(std::function<void()> function) {
  static auto* const all_arguments = new append_only_list<thread_arguments>;
  const signal_blocking_scope blocked_signals;  // The new thread inherits the mask.
  thread_arguments& arguments =
      all_arguments->emplace(thread_arguments{std::move(function), blocked_signals.previous_mask});
  pthread_t thread{};
  if (const int status = pthread_create(&thread, nullptr, run_background_thread, &arguments)) {
    throw std::system_error{status, std::generic_category()};
  }
  pthread_detach(thread);
}

// In /proc/self/stat, field 2 is the name in parentheses, field 3 the main thread's state and field
// 20 the number of threads. A main thread that has exited is a zombie, and is still counted.
bool have_program_threads_exited() noexcept {
  std::array<char, 512> buffer{};
  // This link disappears with the main thread. Until then no descriptor is opened, which could race
  // with a program that closes or redirects descriptors by number.
  if (::readlink("/proc/self/exe", buffer.data(), buffer.size()) >= 0) return false;
  const int file = ::open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const ssize_t size = ::read(file, buffer.data(), buffer.size());
  ::close(file);
  if (size <= 0) return false;

  std::string_view fields{buffer.data(), static_cast<std::size_t>(size)};
  fields.remove_prefix(fields.rfind(')') + 2);
  if (!fields.starts_with('Z')) return false;
  for (int field = 3; field < 20; ++field) fields.remove_prefix(fields.find(' ') + 1);
  int thread_count = 0;
  std::from_chars(fields.data(), fields.data() + fields.size(), thread_count);
  return thread_count == background_thread_count + 1;
}

void reset_background_thread_count() noexcept { background_thread_count = 0; }

}  // namespace gputime::support
