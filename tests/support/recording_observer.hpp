#pragma once

#include <gputime/detail/operation_observer.hpp>

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

namespace test {

struct recorded_call : gputime::detail::observed_call {
  gputime::detail::call_source reported_by{};
  std::optional<bool> has_succeeded;  ///< Empty until the call's exit.
};

/// Stores every call that it is told of. Only one thread at a time may notify it.
class recording_observer final : public gputime::detail::operation_observer {
 public:
  void on_call_enter(const gputime::detail::observed_call& call,
                     gputime::detail::call_source source) noexcept override {
    open_indices_.push_back(calls.size());
    calls.push_back({call, source, std::nullopt});
    if (enter_action) enter_action();
  }

  /// Terminates the process if no call is open.
  void on_call_exit(bool has_succeeded) noexcept override {
    calls.at(open_indices_.at(open_indices_.size() - 1)).has_succeeded = has_succeeded;
    open_indices_.pop_back();
    if (exit_action) exit_action();
  }

  [[nodiscard]] std::size_t get_open_call_count() const { return open_indices_.size(); }

  [[nodiscard]] std::vector<gputime::detail::call_kind> get_kinds() const {
    std::vector<gputime::detail::call_kind> kinds;
    kinds.reserve(calls.size());
    for (const recorded_call& call : calls) kinds.push_back(call.kind);
    return kinds;
  }

  std::vector<recorded_call> calls;  ///< In the order of their entries.
  std::function<void()> enter_action;
  std::function<void()> exit_action;

 private:
  std::vector<std::size_t> open_indices_;
};

}  // namespace test
