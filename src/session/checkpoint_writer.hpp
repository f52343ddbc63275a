#pragma once

#include <gputime/profile.hpp>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/launcher.hpp"
#include "support/run_state_directory.hpp"

namespace gputime::session {

/// Writes a process's checkpoints under `gputime run`, and limits their cost. Calls must not
/// overlap.
class checkpoint_writer {
 public:
  static constexpr std::chrono::milliseconds poll_period{50};

  /// Until this is called, and outside `gputime run`, the other functions do nothing. Call it on
  /// one of the program's threads, because it reads environment variables.
  void enable(bool is_forked_child);

  /// Call it every `poll_period`. It writes the result of `build_profile`, unless that would bring
  /// the CPU time of checkpoints above 2% of the elapsed time.
  void write_if_due(const std::function<profile()>& build_profile,
                    const std::vector<std::string>& destinations);

  /// Writes `data` now. If it has no regions, removes the checkpoint instead.
  void write_profile(const profile& data, const std::vector<std::string>& destinations) const;

 private:
  std::optional<support::run_state_directory> directory_;
  support::process_identity process_;
  duration remaining_delay_{};
};

}  // namespace gputime::session
