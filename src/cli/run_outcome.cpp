#include "cli/run_outcome.hpp"

#include <gputime/detail/error/advice.hpp>

#include <fmt/format.h>

#include <chrono>
#include <cstring>
#include <functional>
#include <iostream>
#include <thread>

#include "analysis/findings/findings.hpp"
#include "output/checkpoint.hpp"
#include "output/publish.hpp"

namespace gputime::cli {
namespace {

using support::process_stage;

std::string describe_signal(int signal) {
  return fmt::format("was killed by signal {} ({})", signal, ::strsignal(signal));
}

/// A signal that ends the program often reaches its workers too, which take time to report and
/// exit.
void wait_for_workers(const support::run_state_directory& state_directory) {
  constexpr std::chrono::milliseconds poll_interval{10};
  constexpr std::chrono::seconds timeout{2};
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  const std::set<pid_t> reported = state_directory.list_processes(process_stage::reported);
  for (const pid_t process : state_directory.list_processes(process_stage::started_cuda)) {
    while (!reported.contains(process) && is_process_running(process) &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(poll_interval);
    }
  }
}

struct abnormal_end {
  std::string description;
  std::string partial_reason;
};

/// Only a process's parent can learn how it ended.
abnormal_end describe_abnormal_end(pid_t process, const std::string& program,
                                   const exit_status& child_exit) {
  if (process != child_exit.pid) {
    return {fmt::format("process {} started CUDA, but was killed or called _exit", process),
            "_exit or signal"};
  }
  if (!child_exit.signal)
    return {program + " called _exit or exec, which skip exit handlers,", "_exit"};
  return {program + " " + describe_signal(*child_exit.signal),
          fmt::format("signal {}", *child_exit.signal)};
}

/// @param has_written_files Whether the process wrote its files, which are newer than its
/// checkpoint.
/// @return Whether the process had a checkpoint, and it was reported.
bool report_checkpoint(const support::run_state_directory& state_directory, pid_t process,
                       const std::string& partial_reason, bool has_written_files) try {
  std::optional<output::checkpoint> saved = output::read_checkpoint(state_directory, process);
  if (!saved) return false;
  if (has_written_files) {
    std::erase_if(saved->destinations, [](const std::string& name) { return name != "stderr"; });
  }
  saved->data.partial = partial_reason;
  saved->data.findings = analysis::compute_findings(saved->data);
  output::publish_for_process(saved->data, saved->destinations, saved->process);
  return true;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return false;
}

std::string describe_unused_gpu(const std::string& program, const exit_status& child_exit,
                                bool started_cuda) {
  if (child_exit.signal) {
    return fmt::format("gputime: {} {} before it used the GPU.\n", program,
                       describe_signal(*child_exit.signal));
  }
  std::string cause = "it did not start CUDA, or did so in a process without this environment.";
  if (started_cuda) {
    cause = "it started CUDA, but ran no kernel, copy or memset.";
  } else if (detail::get_driver_library() == nullptr) {
    cause = "it did not start CUDA. " + detail::get_driver_advice();
  }
  return fmt::format("gputime: {} never used the GPU: {}\n", program, cause);
}

}  // namespace

run_outcome recover_missing_reports(const std::string& program, const exit_status& child_exit,
                                    const support::run_state_directory& state_directory) {
  wait_for_workers(state_directory);
  const std::set<pid_t> started = state_directory.list_processes(process_stage::started_cuda);
  // Listed before the other stages, which are then final for every process that is not running.
  std::set<pid_t> running = started;
  std::erase_if(running, std::not_fn(is_process_running));
  const std::set<pid_t> exited = state_directory.list_processes(process_stage::exited);
  const std::set<pid_t> reporting = state_directory.list_processes(process_stage::started_report);
  const std::set<pid_t> wrote_files = state_directory.list_processes(process_stage::wrote_files);
  const std::set<pid_t> reported = state_directory.list_processes(process_stage::reported);

  run_outcome outcome;
  std::string messages;
  for (const pid_t process : started) {
    if (reported.contains(process)) {
      outcome.profiled_processes.insert(process);
      continue;
    }
    if (running.contains(process)) {
      messages += fmt::format(
          "gputime: process {} is still running, and will report when it exits.\n", process);
      continue;
    }
    const abnormal_end end = describe_abnormal_end(process, program, child_exit);
    const bool is_recovered = report_checkpoint(state_directory, process, end.partial_reason,
                                                wrote_files.contains(process));
    if (is_recovered) outcome.profiled_processes.insert(process);
    if (!is_recovered && exited.contains(process) && !reporting.contains(process)) continue;
    messages += fmt::format("gputime: {} before it could {}. {}\n", end.description,
                            reporting.contains(process) ? "finish writing its report" : "report",
                            is_recovered ? "Its partial report is from its last checkpoint."
                                         : "It left no checkpoint; the first is written about 100 "
                                           "ms after its first GPU operation.");
  }
  if (outcome.profiled_processes.empty() && messages.empty()) {
    messages = describe_unused_gpu(program, child_exit, !started.empty());
    outcome.has_no_profile = !child_exit.signal && reported.empty();
  }
  std::cerr << messages;
  return outcome;
}

}  // namespace gputime::cli
