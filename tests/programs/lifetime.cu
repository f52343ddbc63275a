// Start-up and termination scenarios for a program with regions.
// Usage: lifetime SCENARIO [PATH]
#include <gputime/profile.hpp>
#include <gputime/settings.hpp>
#include <support/workload.cuh>

#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;
using namespace test;
using std::chrono::steady_clock;

constexpr auto longer_than_exit_timeout = 4s;

const char* path_argument = nullptr;

const auto whole_run_timer = std::getenv("TIME_WHOLE_RUN") != nullptr
                                 ? std::make_unique<gputime::scoped_timer>("run")
                                 : nullptr;

void print_value(const char* name, long long value) {
  std::printf("%s %lld\n", name, value);
  static_cast<void>(std::fflush(stdout));
}

long long get_milliseconds_since(steady_clock::time_point start) {
  return (steady_clock::now() - start) / 1ms;
}

// CUDA's teardown may wait for the GPU, so this exit handler runs after gputime's and before
// CUDA's.
steady_clock::time_point exit_start_time;
void initialize_cuda_and_time_exit() {
  GPUTIME_CHECK(cudaFree(nullptr));
  static_cast<void>(
      std::atexit([] { print_value("exit_ms", get_milliseconds_since(exit_start_time)); }));
}

struct steps_in_destructor {
  const char* name;
  ~steps_in_destructor() { run_steps(name, cudaStreamPerThread); }
};

// Constructed before CUDA is initialized, and therefore destroyed after CUDA has shut down.
struct regions_after_shutdown {
  std::optional<gputime::scoped_timer> timer;
  ~regions_after_shutdown() {
    if (!timer) return;
    timer.reset();
    GPUTIME_REGION("after shutdown");
    print_value("survived", 1);
  }
} after_shutdown;

void run_host_region() { GPUTIME_HOST_REGION("read input"); }

void reset_and_exit() {
  run_steps("step", make_stream());
  GPUTIME_CHECK(cudaDeviceReset());
}

void run_irregular_control_flow() {
  cudaStream_t stream = make_prewarmed_stream();
  run_steps("step", stream);
  try {
    GPUTIME_REGION("unwound", stream);
    launch_spin(1ms, stream);
    throw 1;
  } catch (int) {
    GPUTIME_CHECK(cudaStreamSynchronize(stream));
  }
  std::thread{[] {
    GPUTIME_CHECK(cudaSetDevice(0));
    thread_local const steps_in_destructor outer{"after the thread's recorder"};
    enqueue_steps("thread", cudaStreamPerThread);
    thread_local const steps_in_destructor inner{"before the thread's recorder"};
  }}.join();
  static const steps_in_destructor at_exit{"static destructor"};

  std::thread{[idle_stream = make_stream()] {
    for (;; std::this_thread::sleep_for(1ms)) GPUTIME_REGION("never stops", idle_stream);
  }}.detach();
}

void exit_inside_regions() {
  cudaStream_t stream = make_prewarmed_stream();
  run_steps("step", stream);
  after_shutdown.timer.emplace("static timer", stream);
  GPUTIME_REGION("open", stream);
  run_steps("closed", stream);
  std::exit(7);
}

void exit_with_stopped_timer() {
  cudaStream_t stream = make_prewarmed_stream();
  launch_spin(5ms, stream);
  gputime::scoped_timer timer{"stopped", stream};
  launch_spin(2ms, stream);
  timer.stop();
  GPUTIME_CHECK(cudaStreamSynchronize(stream));
  std::exit(0);
}

void exit_with_busy_gpu() {
  initialize_cuda_and_time_exit();
  cudaStream_t stream = make_prewarmed_stream();
  launch_in_region("within timeout", 100ms, stream);
  launch_in_region("beyond timeout", longer_than_exit_timeout, stream);
}

void exit_busy_without_prewarming() {
  initialize_cuda_and_time_exit();
  run_steps("step", make_stream());
  launch_spin(longer_than_exit_timeout, make_stream());
  const auto start = steady_clock::now();
  gputime::snapshot();
  print_value("snapshot_ms", get_milliseconds_since(start));
}

void exit_after_kernel_fault() {
  cudaStream_t stream = make_prewarmed_stream();
  run_steps("step", stream);
  gputime::snapshot();
  {
    GPUTIME_REGION("failing", stream);
    launch_faulting_kernel(stream);
  }
  print_value("synchronize", cudaStreamSynchronize(stream));
  launch_in_region("afterwards", 1ms, stream);
  std::exit(3);
}

void throw_uncaught_error() {
  cudaStream_t stream = make_prewarmed_stream();
  run_steps("step", stream);
  GPUTIME_REGION("failing", stream);
  GPUTIME_CHECK(cudaSetDevice(1'000));
}

void kill_after_periodic_write() {
  GPUTIME_HOST_REGION("open");
  run_steps("step", make_prewarmed_stream());
  // Waits for several writes, because the first may have started before the steps ended. The
  // simulator does not virtualize system_clock.
  const auto deadline = std::chrono::system_clock::now() + 30s;
  for (int write_count = 0; write_count < 3; ++write_count) {
    unlink(path_argument);
    while (access(path_argument, F_OK) != 0 && std::chrono::system_clock::now() < deadline) {
      std::this_thread::sleep_for(10ms);
    }
  }
  kill(getpid(), SIGKILL);
}

// gputime handles SIGINT and SIGTERM where the program does not.
std::vector<void (*)(int)> get_signal_handlers() {
  std::vector<void (*)(int)> handlers;
  for (int signal_number = SIGHUP; signal_number <= SIGSYS; ++signal_number) {
    if (signal_number == SIGINT || signal_number == SIGTERM) continue;
    struct sigaction action{};
    sigaction(signal_number, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  return handlers;
}

// If a gputime thread left SIGTERM unblocked, it would receive the signal and terminate the
// process.
void wait_for_blocked_signal() {
  const auto original_handlers = get_signal_handlers();
  run_host_region();
  gputime::snapshot();
  print_value("same_handlers", get_signal_handlers() == original_handlers ? 1 : 0);
  sigset_t signal_set;
  sigemptyset(&signal_set);
  sigaddset(&signal_set, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signal_set, nullptr);
  kill(getpid(), SIGTERM);
  std::this_thread::sleep_for(100ms);
  int received = 0;
  sigwait(&signal_set, &received);
}

/// Runs steps, and then `end_process` inside an open region.
template <class Function>
void end_inside_region(Function end_process) {
  // A shell starts a background job with SIGINT ignored.
  static_cast<void>(std::signal(SIGINT, SIG_DFL));
  run_steps("step", make_prewarmed_stream());
  GPUTIME_HOST_REGION("open");
  end_process();
}

/// The signal interrupts a thread that records regions as fast as it can.
template <int SignalNumber>
void signal_busy_process() {
  end_inside_region([] {
    std::thread{[] { kill(getpid(), SignalNumber); }}.detach();
    for (;;) run_host_region();
  });
}

void signal_and_exit() {
  end_inside_region([] { static_cast<void>(std::raise(SIGTERM)); });
}

// Nothing reads the pipe, so the report blocks.
template <int Descriptor>
void signal_with_blocked_report() {
  std::array<int, 2> pipe_ends{};
  if (pipe2(pipe_ends.data(), O_NONBLOCK) != 0) std::abort();
  while (write(pipe_ends[1], "x", 1) == 1) continue;
  dup2(pipe_ends[1], Descriptor);
  signal_busy_process<SIGTERM>();
}

void (*previous_handler)(int) = nullptr;
volatile std::sig_atomic_t handled_count = 0;

void count_and_chain_signal(int signal_number) {
  handled_count = handled_count + 1;
  if (previous_handler != nullptr && previous_handler != SIG_DFL) previous_handler(signal_number);
}

// One handler is installed before gputime is first used, and one after.
void handle_own_signals() {
  static_cast<void>(std::signal(SIGINT, count_and_chain_signal));
  run_host_region();
  static_cast<void>(std::raise(SIGINT));
  previous_handler = std::signal(SIGTERM, count_and_chain_signal);
  static_cast<void>(std::raise(SIGTERM));
  print_value("handled_count", handled_count);
}

// The exception is thrown while the settings are locked.
void change_clock_too_late() {
  end_inside_region([] {
    gputime::settings settings = gputime::current_settings();
    settings.clock = settings.clock == gputime::gpu_clock::cupti ? gputime::gpu_clock::events
                                                                 : gputime::gpu_clock::cupti;
    gputime::configure(settings);
  });
}

void configure_other_output() {
  gputime::settings settings = gputime::current_settings();
  settings.output = {path_argument};
  gputime::configure(settings);
  run_host_region();
  _exit(0);
}

void exit_main_thread() {
  run_host_region();
  pthread_exit(nullptr);
}

template <class Body>
void run_in_child(const char* name, Body body) {
  const pid_t child = fork();
  if (child == 0) {
    body();
    std::exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (status != 0) {
    throw std::runtime_error{std::string{name} + " ended with wait status " +
                             std::to_string(status)};
  }
  print_value(name, child);
}

void fork_children() {
  {
    GPUTIME_REGION("before CUDA");
  }
  run_in_child("early_child", [] { run_steps("child", make_prewarmed_stream()); });

  cudaStream_t stream = make_prewarmed_stream();
  enqueue_steps("parent", stream);
  auto inherited_timer = std::make_unique<gputime::scoped_timer>("forking", stream);
  run_in_child("late_child", [&] {
    inherited_timer.reset();
    GPUTIME_REGION("child", stream);
    gputime::snapshot();
  });
  inherited_timer.reset();
  run_steps("parent", stream);
}

template <class Body>
void run_with_plugin(Body body) {
  void* const plugin = dlopen(path_argument, RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr) throw std::runtime_error{dlerror()};
  body(reinterpret_cast<void (*)()>(dlsym(plugin, "solve")));
  dlclose(plugin);
}

void load_plugin_second() {
  const auto count_prewarmed_kernels = [] {
    return static_cast<long long>(gputime::prewarm_current_device().devices.at(0).kernels);
  };
  const long long program_kernel_count = count_prewarmed_kernels();
  for (int load_count = 0; load_count < 2; ++load_count) {
    run_with_plugin([&](void (*solve)()) {
      print_value("plugin_kernels", count_prewarmed_kernels() - program_kernel_count);
      GPUTIME_HOST_REGION("program");
      solve();
    });
  }
  run_steps("after unloading", make_prewarmed_stream());
}

void load_plugin_first() {
  // Otherwise the context would be destroyed when the plugin's CUDA runtime is unloaded.
  GPUTIME_CHECK(cudaFree(nullptr));
  run_with_plugin([](void (*solve)()) { solve(); });
  load_plugin_second();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{
      {"host_only", run_host_region},
      {"reset_and_exit", reset_and_exit},
      {"irregular_control_flow", run_irregular_control_flow},
      {"exit_inside", exit_inside_regions},
      {"exit_after_stop", exit_with_stopped_timer},
      {"busy_exit", exit_with_busy_gpu},
      {"busy_and_never_prewarmed", exit_busy_without_prewarming},
      {"kernel_fault", exit_after_kernel_fault},
      {"uncaught_check", throw_uncaught_error},
      {"killed", kill_after_periodic_write},
      {"abort", [] { end_inside_region([] { std::abort(); }); }},
      {"_exit", [] { end_inside_region([] { _exit(0); }); }},
      {"SIGKILL", [] { end_inside_region([] { kill(getpid(), SIGKILL); }); }},
      {"other_output", configure_other_output},
      {"own_signals", wait_for_blocked_signal},
      {"SIGINT", signal_busy_process<SIGINT>},
      {"SIGTERM", signal_busy_process<SIGTERM>},
      {"signal_and_exit", signal_and_exit},
      {"signal_with_blocked_report", signal_with_blocked_report<STDERR_FILENO>},
      {"signal_with_blocked_stdout", signal_with_blocked_report<STDOUT_FILENO>},
      {"own_handlers", handle_own_signals},
      {"quick_exit", [] { end_inside_region([] { std::quick_exit(5); }); }},
      {"std::terminate", change_clock_too_late},
      {"pthread_exit", exit_main_thread},
      {"forks", fork_children},
      {"plugin_first", load_plugin_first},
      {"plugin_second", load_plugin_second},
  };
  if (argc < 2) return 2;
  path_argument = argv[2];
  scenarios.at(argv[1])();
  exit_start_time = steady_clock::now();
}
